"""The punishment page: evolution, one match, the theory, and a game to play."""

from collections.abc import Callable
from html import escape
from typing import Any

import numpy as np
import solara

from mesa_models.core.parameters import ParameterError, Parameters
from mesa_models.plots import pictures, style
from mesa_models.plots.punishment import AXES, RATIOS, ess_map
from mesa_models.punishment import PunishmentModel, StrategyModel, theory, trace_match
from mesa_models.punishment.parameters import MatchParameters, TheoryParameters
from mesa_models.punishment.population import MoranModel
from mesa_models.viz import charts
from mesa_models.viz.components import (
    FIRST_SEED,
    Controls,
    Download,
    Drawing,
    Html,
    Player,
    adjustable,
    page,
    problem_with,
    use_frames,
)
from mesa_models.viz.evolution import EvolutionPlayback
from mesa_models.viz.play import Play

TABS = {
    "Evolution": "A taste for punishing takes over when punishing is costly. Lower the cost to 1, Reset and "
    "▶: thieves win.",
    "One match": "Two learners race to teach each other. Move the cost of punishing past 4, and see who "
    "gives up first.",
    "Theory": "Whichever role gives up more easily when flexible evolves to be rigid. Move θ across the map.",
    "Play it yourself": "Twenty rounds against a hidden opponent. If it never gives in, will you?",
}
PAYOFFS = ("steal_value", "punish_cost", "punish_damage")
SPEEDS = [1, 3, 10, 30, 100, 300]
OPENING_GENERATION = 1000
MATCH_LENGTHS = [30, 100, 300, 1000, 5000]
WIDE = (1000, 160)

Values = dict[str, Any]
OnChange = Callable[[str, Any], None]


def punishment_page(
    model_class: type[PunishmentModel] = PunishmentModel,
    strategy_class: type[StrategyModel] = StrategyModel,
    **parameters: Any,
) -> Any:
    """The page for these models, starting from these parameters, such as `learner_class=Mine`."""
    models = {"learners with heritable biases": model_class, "fixed strategies": strategy_class}
    first = {
        "rng": FIRST_SEED,
        "learner_class": model_class.Parameters.model_fields["learner_class"].default,
    } | parameters

    @solara.component
    def Page() -> None:
        values, tab = solara.use_reactive(first), solara.use_reactive(0)
        on_change = solara.use_memo(lambda: lambda name, value: values.set(values.value | {name: value}), [])
        name = list(TABS)[tab.value]
        with page("Punishment", TABS[name]):
            with solara.v.Tabs(v_model=tab.value, on_v_model=tab.set):
                for title in TABS:
                    solara.v.Tab(children=[title])
            # These two stay on the page, hidden, so that a run or a game outlasts a look at another tab.
            with solara.Div(classes=["hidden"] * (name != "Evolution")):
                Evolution(models, values.value, on_change)
            with solara.Div(classes=["hidden"] * (name != "Play it yourself")):
                Play(first["learner_class"])
            if name == "One match":
                OneMatch(values.value, on_change)
            elif name == "Theory":
                Theory(values.value, on_change)

    return Page


def _for(parameters: type[Parameters], values: Values) -> Values:
    return {name: value for name, value in values.items() if name in parameters.model_fields or name == "rng"}


@solara.component
def Evolution(models: dict[str, type[MoranModel]], values: Values, on_change: OnChange) -> None:
    chosen = solara.use_reactive(next(iter(models)))
    Population(models[chosen.value], values, on_change, solara.Select("population", list(models), chosen)).key(
        chosen.value
    )


@solara.component
def Population(model_class: type[MoranModel], values: Values, on_change: OnChange, chooser: Any) -> None:
    parameters, learners = model_class.Parameters, issubclass(model_class, PunishmentModel)
    values = _for(parameters, values)

    def opening() -> EvolutionPlayback:
        playback = EvolutionPlayback(model_class, {} if problem_with(parameters, values) else values)
        playback.open_at(OPENING_GENERATION)
        return playback

    playback = solara.use_reactive(solara.use_memo(opening, []))
    names = (*PAYOFFS, *("theta",) * (not learners), "selection_intensity", "mutation_rate", "population_size", "rng")
    names = adjustable(parameters, (PunishmentModel if learners else StrategyModel).Parameters, names)
    with solara.Div(classes=["columns"]):
        with solara.Div():
            Player(
                playback,
                values,
                SPEEDS,
                30,
                "" if values == playback.value.values else "Press Reset to start with these values.",
            )
            with solara.Div(classes=["inputs"]):
                solara.Div(children=[chooser])
                Controls(parameters, names, values, on_change)
        Genotypes(playback.value, learners)
        Shares(playback.value)


@solara.component
def Genotypes(playback: EvolutionPlayback, learners: bool) -> None:
    use_frames(playback)
    with solara.Div():
        Html(playback.status, "status")
        if playback.error:
            solara.Error(playback.error, dense=True)
        Drawing(playback.genotypes, "genotypes", "Agents of each genotype")
        Html(
            "Every agent learns. “Always” is an inherited reward for the act, “never” an inherited distaste, "
            "and “flexible” neither."
            if learners
            else "A flexible agent plays the best reply. When two meet, the thief prevails with chance θ.",
            "note",
        )
        Download("Download the run as CSV", playback.csv, "evolution.csv")


@solara.component
def Shares(playback: EvolutionPlayback) -> None:
    use_frames(playback)
    with solara.Div():
        for chart in playback.charts:
            Drawing(*chart)


@solara.component
def OneMatch(values: Values, on_change: OnChange) -> None:
    length, thief, victim = solara.use_reactive(1000), solara.use_reactive("learner"), solara.use_reactive("learner")
    given = _for(MatchParameters, values) | {"rounds": length.value}
    names = (*PAYOFFS, "steal_bias", "punish_bias", "learning_rate", "discount", "inverse_temperature", "rng")
    with solara.Div(classes=["columns", "two"]):
        with solara.Div(classes=["inputs"]):
            solara.Select("rounds", MATCH_LENGTHS, length)
            solara.Select("thief", ["learner", "always_steal", "never_steal"], thief)
            solara.Select("victim", ["learner", "punish_theft", "never_punish"], victim)
            Controls(MatchParameters, names, values, on_change)
        with solara.Div():
            if problem := problem_with(MatchParameters, given):
                solara.Error(problem, dense=True)
                return
            try:
                _draw_trace(trace_match(thief.value, victim.value, **given))
            except Exception as error:  # A user's rule may raise anything, and the page must outlive it.
                solara.Error(f"{type(error).__name__}: {error}", dense=True)


def _draw_trace(trace: Any) -> None:
    colours, rounds = {"thief": style.ORANGE, "victim": style.BLUE}, trace["round"].to_numpy()
    acts = pictures.pixels(["white", *colours.values()])[[trace["stole"], 2 * trace["punished"]]]
    moves = charts.Chart((WIDE[0], 100), (0.5, len(trace) + 0.5), (2, 0), y_ticks={0.5: "steals", 1.5: "punishes"})
    leads = (trace["q_steal"] - trace["q_abstain"], trace["q_punish"] - trace["q_tolerate"])
    totals = (trace["thief_payoff"].cumsum(), trace["victim_payoff"].cumsum())
    end = trace[-max(len(trace) // 5, 1) :]
    Html(
        f"In the last fifth, the thief stole in {end['stole'].mean():.0%} of rounds and the victim punished "
        f"in {end['punished'].mean():.0%}.",
        "status",
    )
    Drawing(moves.fill(acts).picture(), "moves", "Moves, round by round")
    for name, title, series in (
        ("leads", "Preference for acting: Q(act) - Q(do not), in the state met", leads),
        ("totals", "Payoff so far", totals),
    ):
        lines = {colour: values.to_numpy() for colour, values in zip(colours.values(), series, strict=True)}
        chart = charts.line_chart((WIDE[0], 200), rounds, lines)
        Drawing(chart.line(rounds[[0, -1]], (0, 0), style.PALE).picture(), name, title, colours)


@solara.component
def Theory(values: Values, on_change: OnChange) -> None:
    axes = {label: name for name, label in AXES.items()}
    axis = solara.use_reactive(next(iter(axes)))
    given = {name: value for name, value in values.items() if name in TheoryParameters.model_fields}
    with solara.Div(classes=["columns", "two"]):
        with solara.Div(classes=["inputs"]):
            solara.Select("upwards", list(axes), axis)
            Controls(TheoryParameters, ("theta", *PAYOFFS, "epsilon"), values, on_change)
            Html("Familiar: flexible theft, rigid punishment.<br>Inverted: rigid theft, flexible punishment.", "note")
        with solara.Div():
            try:
                stable, found = theory.ess(**given), ess_map(axes[axis.value], **given)
            except ParameterError as error:
                solara.Error(str(error), dense=True)
                return
            threshold = theory.risk_dominance_threshold(**given)
            dominance = f" The familiar pair risk-dominates above θ = {threshold:.2f}, the dashed line." * (
                stable == theory.BISTABLE
            )
            Html(f"Stable at the white dot: <b>{escape(stable)}</b>.{dominance}", "status")
            low, high = np.log10(RATIOS[[0, -1]])
            chart = charts.Chart(
                (800, 500), (0, 1), (low, high), y_ticks={power: f"{10.0**power:g}" for power in range(-3, 4)}
            )
            chart.fill(found.pixels[::-1]).line(
                found.boundary[0], np.log10(found.boundary[1]), style.BLACK, dashed=True
            )
            chart.dot(found.point[0], np.log10(found.point[1]))
            colours = {name: colour for name, colour in style.ESS_COLOURS.items() if name != "none"}
            Drawing(chart.picture(), "stability", f"Stable pairs: θ across; {axis.value}, up", colours)
