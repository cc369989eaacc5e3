"""Solara components that both apps use.

The server starts no thread. It only answers the browser's requests, each page's in the order that
they came, so no change can fall in the middle of another or of a drawing.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any

import solara
import solara.server.settings

from mesa_models.core.parameters import Parameters, bounds, choices, option, value_type
from mesa_models.plots.style import words
from mesa_models.viz import charts
from mesa_models.viz.playback import Bench
from mesa_models.viz.wording import OPTIONS, meaning_of, title_of

solara.server.settings.theme.show_banner = False  # It is fixed to the corner, over whatever is there.

STYLE = Path(__file__).with_name("style.css").read_text(encoding="utf-8")
FIRST_SEED = "1"
WAITING = "Some settings have changed. Press Reset to start again with them."

Control = dict[str, Any]  # as controls.vue takes it
OnChange = Callable[[str, Any], None]


@contextmanager
def page(title: str, watch_for: str) -> Iterator[None]:
    with solara.Div(classes=["page"]):
        solara.Style(STYLE)
        with solara.Head():
            solara.Title(title)
        Html(f"<b>{escape(title)}</b> {escape(watch_for)}", "banner")
        yield


def Html(markup: str, name: str = "") -> None:
    solara.HTML(unsafe_innerHTML=markup, classes=name.split())


def Alert(problem: str, note: str = "") -> None:
    Html(escape(problem or note), "alert problem" if problem else "alert" if note else "hidden")


def Button(label: str, on_click: Callable[[], None]) -> None:
    solara.v.use_event(solara.v.Html(tag="button", children=[label]), "click", lambda *_: on_click())


def use_requests(handle: Callable[..., None]) -> tuple[int, Callable[[list[Any]], None]]:
    """For a Vue component that numbers its requests: the number last answered, and the handler of the next."""
    answered, set_answered = solara.use_state(0)

    def on_request(request: list[Any]) -> None:
        handle(*request[1:])
        set_answered(request[0])

    return answered, on_request


@solara.component
def Drawing(picture: charts.Picture, name: str, title: str = "", colours: Mapping[str, str] | None = None) -> None:
    """The image is an element of its own, so it never flickers."""
    with solara.Div(classes=["drawing", name]):
        if title:
            Html(f"<b>{escape(title)}</b>{charts.keys(colours or {})}", "caption")
        with solara.Div(classes=["layers"], style_=picture.css):
            if picture.image:
                solara.v.Html(tag="img", attributes={"src": picture.image, "alt": title or name})
            Html(picture.svg, "overlay")


@solara.component_vue("vue/controls.vue", vuetify=False)
def _Controls(title: str, controls: list[Control], answered: int, event_request: Callable) -> None: ...


@solara.component
def Controls(title: str, controls: list[Control], on_change: OnChange) -> None:
    answered, on_request = use_requests(on_change)
    _Controls(title=title, controls=controls, answered=answered, event_request=on_request)


def select(name: str, title: str, options: Mapping[Any, str], value: Any, meaning: str = "") -> Control:
    listed = [list(pair) for pair in options.items()]
    return {"name": name, "title": title, "meaning": meaning, "kind": "select", "options": listed, "value": value}


def controls_for(parameters: type[Parameters], names: Iterable[str], values: Mapping[str, Any]) -> list[Control]:
    """From the parameters' declarations. "rng" is a box for the seed."""
    controls = []
    for name in names:
        field = parameters.model_fields.get(name)
        value = values.get(name, field and field.default)
        control = {"name": name, "title": title_of(name), "meaning": meaning_of(name, field), "value": value}
        if field is None:
            control |= {"kind": "text", "value": "" if value is None else str(value)}
        elif choices(field):
            options = {choice: OPTIONS.get(choice, words(str(choice))) for choice in choices(field)}
            control = select(name, title_of(name), options, value, meaning_of(name, field))
        elif value_type(field) is bool:
            control |= {"kind": "checkbox"}
        else:
            low, high = bounds(field)
            step = 1 if value_type(field) is int else ((high or 0) - (low or 0)) / 100
            low, high, step = option(field, "slider") or (low, high, step)
            control |= {"kind": "range", "low": min(low, value), "high": max(high, value), "step": step}
        controls.append(control)
    return controls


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


@solara.component_vue("vue/player.vue", vuetify=False)
def _Player(
    speeds: list[int], first_speed: int, unit: str, running: bool, answered: int, event_request: Callable
) -> None: ...


def use_bench(make: Callable[[], Bench]) -> tuple[Bench, Callable[[], None]]:
    """This page's bench, and a function that draws the calling component again once that has changed."""
    _, set_changes = solara.use_state(0)
    return solara.use_memo(lambda: (make(), lambda: set_changes(lambda count: count + 1)), [])


def Bar(bench: Bench, redraw: Callable[[], None], speeds: list[int], first_speed: int) -> None:
    """Reset, play, Step and the speed, with the run's status and anything that is amiss."""
    playback = bench.playback

    def on_request(request: list[Any]) -> None:
        bench.answered, action, size = request
        bench.reset() if action == "reset" else bench.playback.frame(size)
        redraw()

    with solara.Div(classes=["bar"]):
        _Player(
            speeds=speeds, first_speed=first_speed, unit=playback.model.time_unit, running=playback.running,
            answered=bench.answered, event_request=on_request,
        )  # fmt: skip
        Html(escape(playback.status), "status")
        Alert(bench.problem, WAITING * bench.is_waiting)


@solara.component_vue("vue/download.vue", vuetify=False)
def _Download(label: str, file: dict[str, Any], event_request: Callable) -> None: ...


@solara.component
def Download(label: str, contents: Callable[[], str], filename: str) -> None:
    """Solara's own would read the model on another thread."""
    file, set_file = solara.use_state({"number": 0, "name": "", "text": ""})
    _Download(
        label=label,
        file=file,
        event_request=lambda request: set_file({"number": request[0], "name": filename, "text": contents()}),
    )


@solara.component_vue("vue/script.vue", vuetify=False)
def Script(text: str) -> None:
    """Code, with a button that copies it."""
