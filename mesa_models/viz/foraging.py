"""The foraging page: watch a colony, and intervene."""

from html import escape
from typing import Any

import solara
from mesa.visualization.utils import force_update

from mesa_models.core.parameters import ParameterError, option
from mesa_models.foraging import Birth, Death, Event, ForagingModel, Freeze, MoveTarget
from mesa_models.foraging.parameters import MAX_TICKS
from mesa_models.plots import pictures, style
from mesa_models.viz import charts
from mesa_models.viz.colony import ColonyPlayback
from mesa_models.viz.components import (
    FIRST_SEED,
    Controls,
    Download,
    Drawing,
    Html,
    Player,
    adjustable,
    page,
    use_frames,
)

WATCH_FOR = (
    "Blue ants lay a trail, and orange ones learn to ride it for free. Press ▶, then remove the droppers: who "
    "takes over?"
)
CONTROLS = (
    *("scheduler", "evaporation_rate", "dispersion_rate", "n_foragers", "target_dx", "target_dy"),
    *("initial_exploration_rate", "exploration_decay", "learning_rate", "discount"),
    *("trip_reward", "action_reward", "width", "height", "can_drop", "rng"),
)
SPEEDS = [1, 3, 10, 30, 100, 300, 1000, 3000]
OPENING_TICK = 20_000
LITTER = 10
MAX_POPULATION = 200


def foraging_page(model_class: type[ForagingModel] = ForagingModel, **parameters: Any) -> Any:
    """The page for this model, starting from these parameters, such as `forager_class=Mine`."""
    first = {"max_ticks": MAX_TICKS, "rng": FIRST_SEED} | parameters
    names = adjustable(model_class.Parameters, ForagingModel.Parameters, CONTROLS)
    fields = model_class.Parameters.model_fields

    def opening() -> ColonyPlayback:
        playback = ColonyPlayback(model_class, first)
        playback.open_at(OPENING_TICK)
        return playback

    @solara.component
    def Page() -> None:
        playback = solara.use_reactive(solara.use_memo(opening, []))
        values = solara.use_reactive(first)

        def on_change(name: str, value: Any) -> None:
            values.value = values.value | {name: value}
            if name in fields and not option(fields[name], "fixed"):
                playback.value.wishes = playback.value.wishes | {name: value}

        started = playback.value.values | playback.value.wishes
        note = "" if values.value == started else "Press Reset to start with these values."
        with page("Foraging", WATCH_FOR), solara.Div(classes=["columns"]):
            with solara.Div():
                Player(playback, values.value, SPEEDS, 100, note)
                with solara.Div(classes=["inputs"]):
                    Controls(model_class.Parameters, names, values.value, on_change)
            with solara.Div():
                World(playback.value)
                Interventions(playback.value)
            Measures(playback.value)

    return Page


@solara.component
def World(playback: ColonyPlayback) -> None:
    use_frames(playback)
    Html(escape(playback.status), "status")
    if playback.error:
        solara.Error(playback.error, dense=True)
    Drawing(playback.world, "world")
    Html(charts.keys(style.ROLE_COLOURS) + "<br>" + charts.keys(pictures.INK_COLOURS))


@solara.component
def Interventions(playback: ColonyPlayback) -> None:
    told, tell = solara.use_state("")
    solara.use_effect(lambda: tell(""), [playback])

    def button(name: str, event: Event | None = None) -> None:
        def press() -> None:
            model = playback.model
            chosen = event or MoveTarget(dx=-model.target_dy, dy=model.target_dx)  # a quarter turn about the home
            try:
                if isinstance(chosen, Birth) and model.population + LITTER > MAX_POPULATION:
                    raise ParameterError(f"this page shows at most {MAX_POPULATION} foragers")
                tell(f"{name}: {playback.fire(chosen)} foragers affected, at tick {model.tick:,}.")
            except ParameterError as error:
                tell(f"{name}: not done, as {error}.")
            force_update()

        solara.Button(name, on_click=press, small=True, outlined=True, color="primary")

    with solara.Div(classes=["buttons"]):
        button("Remove half the droppers", Death(role="dropper", fraction=0.5))
        button("Remove all droppers", Death(role="dropper", fraction=1))
        button("Remove free-riders", Death(role="free_rider", fraction=1))
        button("Add children of droppers", Birth(parent_role="dropper", count=LITTER))
        button("Add children of free-riders", Birth(parent_role="free_rider", count=LITTER))
        button("Freeze learning", Freeze())
        button("Move the target")
    Html(escape(told), "note")


@solara.component
def Measures(playback: ColonyPlayback) -> None:
    use_frames(playback)
    rate, counts, raster = playback.charts
    roles = {name: style.ROLE_COLOURS[name] for name in ("dropper", "free_rider")}
    with solara.Div():
        Drawing(rate, "rate", "Trips per forager per 1,000 ticks", {"event": style.RED})
        Drawing(counts, "counts", "Foragers in each role", roles)
        Drawing(raster, "raster", "Each forager's role, by tick", roles | {"not alive": "white"})
        Details(playback, playback.living, playback.policy, playback.script)


@solara.component
def Details(
    playback: ColonyPlayback, living: list[int], policy: tuple[str, charts.Picture] | None, script: str
) -> None:
    tab = solara.use_reactive("Policy")

    def follow(identity: int) -> None:
        with playback.acting():
            playback.followed = identity
        force_update()

    with solara.Div(classes=["buttons"]):
        solara.ToggleButtonsSingle(tab, ["Policy", "Python"], dense=True)
        with solara.Div(style_="width: 150px; margin: 0 16px"):
            solara.Select("forager (ringed)", living, playback.followed, follow, dense=True)
        Download("Download the run as CSV", playback.csv, "foraging.csv")
    if tab.value == "Python":
        Html(f"<pre>{escape(script)}</pre>", "script")
    elif policy:
        Html(f"Forager {playback.followed}: {escape(policy[0])}", "followed")
        Drawing(policy[1], "policy")
        Html(charts.keys(style.ACTION_COLOURS))
