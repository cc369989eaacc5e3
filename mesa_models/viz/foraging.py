"""The foraging page: watch a colony, and intervene."""

from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

import solara

from mesa_models.core.parameters import option
from mesa_models.foraging import MAPS, READINGS, Birth, Death, ForagingModel, Freeze, Terrain
from mesa_models.foraging.parameters import MAX_TICKS
from mesa_models.plots import pictures, style
from mesa_models.viz import charts
from mesa_models.viz.colony import ColonyPlayback, Policy
from mesa_models.viz.components import (
    FIRST_SEED,
    Alert,
    Bar,
    Button,
    Controls,
    Download,
    Drawing,
    Html,
    Script,
    adjustable,
    controls_for,
    page,
    select,
    use_bench,
)
from mesa_models.viz.playback import Bench

WATCH_FOR = (
    "Blue ants lay a trail, and orange ones learn to ride it for free. Press ▶, then remove the droppers: who "
    "takes over?"
)
CONTROLS = (
    *("evaporation_rate", "dispersion_rate", "scheduler", "initial_exploration_rate", "exploration_decay"),
    *("learning_rate", "discount", "trip_reward", "action_reward"),
    *("n_foragers", "target_dx", "target_dy", "width", "height", "can_drop", "rng"),
)
OPEN_FIELD = "open field"
SET_BY_A_MAP = ("width", "height", "target_dx", "target_dy")
SPEEDS = [1, 3, 10, 30, 100, 300, 1000, 3000]
OPENING_TICK = 20_000
INTERVENTIONS = {
    "Remove half the droppers": (Death(role="dropper", fraction=0.5), "{} droppers removed"),
    "Remove all droppers": (Death(role="dropper", fraction=1), "{} droppers removed"),
    "Remove free-riders": (Death(role="free_rider", fraction=1), "{} free-riders removed"),
    "Add children of droppers": (Birth(parent_role="dropper", count=10), "{} children of droppers added"),
    "Add children of free-riders": (Birth(parent_role="free_rider", count=10), "{} children of free-riders added"),
    "Freeze learning": (Freeze(), "learning frozen"),
}
ROLES = {name: style.ROLE_COLOURS[name] for name in ("dropper", "free_rider")}


def foraging_page(model_class: type[ForagingModel] = ForagingModel, **parameters: Any) -> Any:
    """The page for this model, starting from these parameters, such as `forager_class=Mine`."""
    declared, fields = model_class.Parameters, model_class.Parameters.model_fields
    names = adjustable(declared, ForagingModel.Parameters, CONTROLS)
    live = [name for name in names if name in fields and not option(fields[name], "fixed")]
    first = {name: fields[name].default for name in names if name in fields} | {"max_ticks": MAX_TICKS}
    first |= {"rng": parameters.pop("seed", FIRST_SEED)} | parameters
    own = Terrain.of(first.get("terrain", fields["terrain"].default))
    first["terrain"] = own.name if own else OPEN_FIELD
    maps = {OPEN_FIELD: None} | {name: name for name in MAPS} | {first["terrain"]: own}

    def arguments(values: dict[str, Any]) -> tuple[type[ForagingModel], dict[str, Any]]:
        terrain = maps[values["terrain"]]
        kept = {name: value for name, value in values.items() if not (terrain and name in SET_BY_A_MAP)}
        return model_class, kept | {"terrain": terrain}

    @solara.component
    def Page() -> None:
        bench, redraw = use_bench(lambda: Bench(ColonyPlayback, arguments, first, OPENING_TICK))
        colony = bench.playback

        def on_change(name: str, value: Any) -> None:
            bench.values |= bench.playback.change(name, value) if name in live else {name: value}
            redraw()

        with page("Foraging", WATCH_FOR):
            Bar(bench, redraw, SPEEDS, 100)
            with solara.Div(classes=["columns", "three"]):
                with solara.Div(classes=["stage"]):
                    Drawing(colony.world, "world")
                    Html(charts.keys(style.ROLE_COLOURS | pictures.world_colours(colony.model)))
                    Interventions(bench, redraw)
                    Alert(colony.told)
                with solara.Div(classes=["measures"]):
                    _draw_measures(colony)
                    Details(colony, colony.living, colony.policy, colony.script, redraw)
                with solara.Div(classes=["side"]):
                    Controls("These act at once", controls_for(declared, live, bench.values), on_change)
            with solara.Div(classes=["below"]):
                hidden = () if bench.values["terrain"] == OPEN_FIELD else SET_BY_A_MAP
                waiting = controls_for(declared, [name for name in names if name not in (*live, *hidden)], bench.values)
                titles = {name: style.words(name) for name in maps}
                choice = select("terrain", "map", titles, bench.values["terrain"], "Walls stop foragers and pheromone.")
                Controls("These wait for Reset", [choice, *waiting], on_change)
                Readings(bench, redraw)

    return Page


@solara.component
def Readings(bench: Bench, redraw: Callable[[], None]) -> None:
    def restart(reading: str) -> None:
        fields = ForagingModel.Parameters.model_fields
        defaults = {name: fields[name].default for values in READINGS.values() for name in values}
        bench.reset(defaults | READINGS[reading])
        redraw()

    with solara.Div(classes=["buttons"]):
        Html("<b>Start again with the settings of</b>")
        Button("the paper's table", partial(restart, "table"))
        Button("its authors' likely code", partial(restart, "code"))


@solara.component
def Interventions(bench: Bench, redraw: Callable[[], None]) -> None:
    def intervene(name: str) -> None:
        bench.playback.intervene(*INTERVENTIONS[name])
        redraw()

    def move_target() -> None:
        offsets = {name: bench.playback.values.get(name) for name in ("target_dx", "target_dy")}
        moved = bench.playback.move_target()
        if offsets.items() <= bench.values.items():  # Otherwise the sliders hold a wish for the next Reset.
            bench.values |= moved
        redraw()

    with solara.Div(classes=["buttons"]):
        for name in INTERVENTIONS:
            Button(name, partial(intervene, name))
        Button("Move the target", move_target)


def _draw_measures(colony: ColonyPlayback) -> None:
    rate, counts, raster = colony.charts
    Drawing(rate, "rate", "Trips per forager per 1,000 ticks", colony.rate_colours)
    Html(colony.events, "events")
    Drawing(counts, "counts", "Foragers in each role", ROLES)
    Drawing(raster, "raster", "Each forager's role, by tick", style.ROLE_COLOURS | {"not alive": "white"})


@solara.component
def Details(
    colony: ColonyPlayback, living: list[int], policy: Policy | None, script: str, redraw: Callable[[], None]
) -> None:
    shows_python, show_python = solara.use_state(False)

    def follow(_: str, identity: int) -> None:
        colony.follow(identity)
        redraw()

    with solara.Div():
        with solara.Div(classes=["buttons"]):
            ringed = select("followed", "ringed forager", {i: str(i) for i in living}, colony.followed)
            Controls("", [ringed], follow)
            Button("Show the policy" if shows_python else "Show the Python", lambda: show_python(not shows_python))
            Download("Download the run as CSV", colony.csv, "foraging.csv")
        if shows_python:
            Script(text=script)
        elif policy:
            Html(f"Forager {colony.followed}: {escape(policy.title)}", "followed")
            Drawing(policy.picture, "policy")
            Html(charts.keys(policy.colours))
