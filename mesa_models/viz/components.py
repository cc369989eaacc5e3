"""Solara components that both apps use."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any

import solara
from mesa.visualization.solara_viz import ModelController, UserInputs
from mesa.visualization.utils import update_counter

from mesa_models.core.parameters import ParameterError, Parameters, bounds, choices, option, value_type
from mesa_models.core.seeds import resolve_seed
from mesa_models.plots.style import words
from mesa_models.viz import charts
from mesa_models.viz.playback import Playback

STYLE = Path(__file__).with_name("style.css").read_text(encoding="utf-8")
FIRST_SEED = "1"


@contextmanager
def page(title: str, watch_for: str) -> Iterator[None]:
    with solara.Div(classes=["page"]):
        solara.Style(STYLE)
        with solara.Head():
            solara.Title(title)
        Html(f"<b>{escape(title)}</b>{escape(watch_for)}", "banner")
        yield


def Html(markup: str, name: str = "") -> None:
    solara.HTML(unsafe_innerHTML=markup, classes=[name])


@solara.component
def Drawing(picture: charts.Picture, name: str, title: str = "", colours: Mapping[str, str] | None = None) -> None:
    """A picture that scales with its column. The image is an element of its own, so it never flickers."""
    width, height = picture.size
    with solara.Div(classes=["drawing", name]):
        if title:
            Html(f"<b>{escape(title)}</b>{charts.keys(colours or {})}", "caption")
        with solara.Div(classes=["layers"]):
            if picture.image:
                shares = (100 * length / whole for length, whole in zip(picture.box, picture.size * 2, strict=True))
                place = "left:{}%;top:{}%;width:{}%;height:{}%".format(*shares)
                solara.v.Html(tag="img", attributes={"src": picture.image, "alt": title or name}, style_=place)
            Html(f'<svg viewBox="0 0 {width} {height}">{picture.svg}</svg>', "overlay")


@solara.component
def Controls(
    parameters: type[Parameters], names: tuple[str, ...], values: dict[str, Any], on_change: Callable[[str, Any], None]
) -> None:
    """Mesa's inputs for these parameters, from their declarations. "rng" is a box for the seed."""
    inputs: dict[str, Any] = {}
    for name in names:
        if name == "rng":
            inputs[name] = {"type": "InputText", "label": "seed (empty for a new one)", "value": str(values[name])}
            continue
        field = parameters.model_fields[name]
        value = values.get(name, field.default)
        if choices(field):
            inputs[name] = {"type": "Select", "label": words(name), "value": value, "values": list(choices(field))}
        elif value_type(field) is bool:
            inputs[name] = {"type": "Checkbox", "label": words(name), "value": value}
        else:
            whole, (low, high) = value_type(field) is int, bounds(field)
            low, high, step = option(field, "slider") or (low, high, 1 if whole else ((high or 0) - (low or 0)) / 100)
            kind, label = "SliderInt" if whole else "SliderFloat", f"{words(name)}: {value:g}"
            inputs[name] = {"type": kind, "label": label, "value": value, "min": low, "max": high, "step": step}
    UserInputs(inputs, on_change=on_change)


def adjustable(parameters: type[Parameters], stock: type[Parameters], first: Iterable[str]) -> tuple[str, ...]:
    """A subclass's own parameters that a control can be made for, then those named."""
    added = [
        name
        for name, field in parameters.model_fields.items()
        if name not in stock.model_fields
        and (
            choices(field)
            or field.annotation is bool
            or (field.annotation in (int, float) and None not in bounds(field))
        )
    ]
    return (*added, *first)


def problem_with(parameters: type[Parameters], values: dict[str, Any]) -> str:
    """Why no model can be made from these values; empty if one can."""
    try:
        resolve_seed(values["rng"])
        parameters.check({name: value for name, value in values.items() if name != "rng"})
    except ParameterError as error:
        return str(error).replace("rng must", "the seed must").replace(", a NumPy generator or None", "")
    return ""


@solara.component
def Player(
    playback: solara.Reactive[Any], values: dict[str, Any], speeds: list[int], first_speed: int, note: str
) -> None:
    """Mesa's reset, play and step buttons, and a speed. Reset uses the last values that were sound."""
    current, speed = playback.value, solara.use_reactive(first_speed)
    current.speed, model_class = speed.value, type(current.model)
    problem = problem_with(model_class.Parameters, values)
    arguments = {"model_class": model_class, "values": current.values if problem else values}

    def stop_when_gone() -> Callable[[], None]:
        # Mesa's play loop runs for as long as the model does, even once its page has closed.
        return lambda: setattr(current, "closed", True)

    solara.use_effect(stop_when_gone, [current])
    pause, one, no = solara.use_memo(lambda: (solara.reactive(2), solara.reactive(1), solara.reactive(False)), [])
    ModelController(playback, model_parameters=arguments, play_interval=pause, render_interval=one, use_threads=no)
    unit = current.model.time_unit
    solara.SliderInt(
        f"speed: {speed.value:,} {unit}{'s' * (speed.value > 1)} a frame",
        value=speeds.index(speed.value),
        on_value=lambda index: speed.set(speeds[index]),
        max=len(speeds) - 1,
        thumb_label=False,
    )
    if problem:
        solara.Error(problem, dense=True, icon=False)
    elif note:
        solara.Info(note, dense=True, icon=False)


def use_frames(playback: Playback) -> None:
    """Draw this component again after each step, and tell the playback when that is done."""
    solara.use_effect(playback.shown.set, [playback, update_counter.get()])


def Download(label: str, contents: Callable[[], str], filename: str) -> None:
    with solara.FileDownload(contents, filename, mime_type="text/csv"):
        solara.Button(label, outlined=True, small=True)
