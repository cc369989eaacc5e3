"""The punishment page: evolution, one match, the theory, and the experiment."""

from collections.abc import Callable
from html import escape
from typing import Any

import numpy as np
import pandas as pd
import solara

from mesa_models.core.parameters import ParameterError, Parameters
from mesa_models.plots import pictures, style
from mesa_models.plots.punishment import AXES, RATIOS, ess_map
from mesa_models.punishment import PunishmentModel, StrategyModel, theory, trace_match
from mesa_models.punishment.experiment import Assignment
from mesa_models.punishment.matches import judge
from mesa_models.punishment.parameters import MatchParameters, TheoryParameters
from mesa_models.viz import charts
from mesa_models.viz.components import (
    FIRST_SEED,
    Alert,
    Bar,
    Controls,
    Download,
    Drawing,
    Html,
    OnChange,
    adjustable,
    controls_for,
    page,
    select,
    use_bench,
)
from mesa_models.viz.evolution import EvolutionPlayback
from mesa_models.viz.experiment import Experiment
from mesa_models.viz.playback import Bench, describe

POPULATIONS = {"learners": "learners with inherited tastes", "strategies": "fixed strategies"}
WATCH_FOR = {
    "learners": "A taste for revenge wins when punishing is costly. Lower its cost to 1, Reset and ▶: thieves win.",
    "strategies": "The role that gives up first evolves to be rigid. Lower θ to 0.1, Reset and ▶: thieves turn rigid.",
    "One match": "Two learners race to teach each other. Set the cost of punishing to 1, then 8: who gives up?",
    "Theory": "Whichever role gives up more easily when flexible evolves to be rigid. Move θ across the map.",
    "Play it yourself": "The paper's experiment: three short games against hidden opponents.",
}
TABS = ("Evolution", "One match", "Theory", "Play it yourself")
PAYOFFS = ("steal_value", "punish_cost", "punish_damage")
SPEEDS = [1, 3, 10, 30, 100, 300]
OPENING_GENERATION = 1000
MATCH_LENGTHS = {rounds: f"{rounds:,}" for rounds in (30, 100, 300, 1000, 5000)}
THIEVES = {"learner": "a learner", "always_steal": "always steals", "never_steal": "never steals"}
VICTIMS = {"learner": "a learner", "punish_theft": "punishes every theft", "never_punish": "never punishes"}
PAGE_VALUES: dict[str, Any] = {
    "population": "learners",
    "length": 1000,
    "thief": "learner",
    "victim": "learner",
    "axis": next(iter(AXES)),
}

Values = dict[str, Any]


def punishment_page(
    model_class: type[PunishmentModel] = PunishmentModel,
    strategy_class: type[StrategyModel] = StrategyModel,
    **parameters: Any,
) -> Any:
    """The page for these models, starting from these parameters, such as `learner_class=Mine`."""
    models: dict[str, Any] = {"learners": model_class, "strategies": strategy_class}
    learner_class = model_class.Parameters.model_fields["learner_class"].default
    first: Values = (
        PAGE_VALUES | {"rng": parameters.pop("seed", FIRST_SEED), "learner_class": learner_class} | parameters
    )
    assignment = Assignment()  # shared by every visitor, so that a class is spread evenly over the conditions

    def arguments(values: Values) -> tuple[Any, Values]:
        chosen = models[values["population"]]
        return chosen, _for(chosen.Parameters, values)

    @solara.component
    def Page() -> None:
        bench, redraw = use_bench(lambda: Bench(EvolutionPlayback, arguments, first, OPENING_GENERATION))
        number, set_number = solara.use_state(0)
        tab, shown = TABS[number], "strategies" if isinstance(bench.playback.model, StrategyModel) else "learners"

        def on_change(name: str, value: Any) -> None:
            bench.values |= {name: value}
            redraw()

        with page("Punishment", WATCH_FOR.get(tab) or WATCH_FOR[shown]):
            with solara.v.Tabs(v_model=number, on_v_model=set_number):
                for title in TABS:
                    solara.v.Tab(children=[title])
            # These two stay on the page, hidden, so that a run goes on, and a game waits, behind another tab.
            with solara.Div(classes=["hidden"] * (tab != "Evolution")):
                _draw_evolution(bench, redraw, on_change)
            with solara.Div(classes=["hidden"] * (tab != "Play it yourself")):
                Experiment(assignment, first["learner_class"], lambda: set_number(TABS.index("Play it yourself")))
            if tab == "One match":
                OneMatch(dict(bench.values), on_change)
            elif tab == "Theory":
                Theory(dict(bench.values), on_change)

    return Page


def _for(parameters: type[Parameters], values: Values) -> Values:
    return {name: value for name, value in values.items() if name in parameters.model_fields or name == "rng"}


def _draw_evolution(bench: Bench, redraw: Callable[[], None], on_change: OnChange) -> None:
    run, (chosen, values) = bench.playback, bench.arguments(bench.values)
    stock = PunishmentModel if issubclass(chosen, PunishmentModel) else StrategyModel
    names = (
        *("theta",) * (stock is StrategyModel),
        *PAYOFFS,
        "selection_intensity",
        "mutation_rate",
        "population_size",
    )
    controls = controls_for(chosen.Parameters, adjustable(chosen.Parameters, stock.Parameters, (*names, "rng")), values)
    Bar(bench, redraw, SPEEDS, 30)
    with solara.Div(classes=["columns", "three"]):
        with solara.Div(classes=["stage"]):
            Html(escape(run.outcome), "outcome")
            Html("<b>Agents with each way to steal (rows) and to punish (columns)</b>", "caption")
            Html(run.genotypes, "genotypes")
            Html(
                "A flexible agent plays the best reply. When two meet, the thief prevails with chance θ."
                if isinstance(run.model, StrategyModel)
                else "Every agent learns. “Always” is an inherited taste for the act, “never” an inherited distaste, "
                "and “flexible” neither.",
                "note",
            )
            Download("Download the run as CSV", run.csv, "evolution.csv")
        with solara.Div(classes=["measures", "tall"]):
            for chart in run.charts:
                Drawing(*chart)
        with solara.Div(classes=["side"]):
            population = select("population", "population", POPULATIONS, bench.values["population"])
            Controls("These wait for Reset", [population, *controls], on_change)


@solara.component
def OneMatch(values: Values, on_change: OnChange) -> None:
    names = (*PAYOFFS, "steal_bias", "punish_bias", "learning_rate", "discount", "inverse_temperature", "rng")
    controls = [
        select("thief", "thief", THIEVES, values["thief"]),
        select("victim", "victim", VICTIMS, values["victim"]),
        select("length", "rounds", MATCH_LENGTHS, values["length"]),
        *controls_for(MatchParameters, names, values),
    ]
    with solara.Div(classes=["columns", "two"]):
        with solara.Div(classes=["measures", "tall"]):
            try:
                given = _for(MatchParameters, values) | {"rounds": values["length"]}
                trace = trace_match(values["thief"], values["victim"], **given)
            except Exception as error:  # A user's rule may raise anything, and the page must outlive it.
                Alert(describe(error))
            else:
                _draw_trace(trace, values["thief"] == "learner", values["victim"] == "learner")
        with solara.Div(classes=["side"]):
            Controls("Each change plays the match again", controls, on_change)


def match_summary(trace: pd.DataFrame, thief_learns: bool, victim_learns: bool) -> str:
    """Who gave up, by the paper's thresholds, but on the match's end: it may be too short to settle early."""
    judged = trace[-max(len(trace) // 5, 1) :]
    stole, punished = judged["stole"].mean(), judged["punished"].mean()
    verdicts = {
        "thief_steals": "The victim gave up." if victim_learns else "The thief got away with it.",
        "victim_punishes": "The thief gave up." if thief_learns else "There was no theft to punish.",
        "other": "Neither has given up.",
    }
    return (
        f"{verdicts[str(judge(stole, punished))]} In the last fifth of the match, the thief stole in {stole:.0%} "
        f"of rounds and the victim punished in {punished:.0%}."
    )


def _draw_trace(trace: pd.DataFrame, thief_learns: bool, victim_learns: bool) -> None:
    colours, rounds = {"thief": style.ORANGE, "victim": style.BLUE}, trace["round"].to_numpy()
    acts = pictures.pixels(["white", *colours.values()])[[trace["stole"], 2 * trace["punished"]]]
    moves = charts.Chart((0.5, len(trace) + 0.5), (2, 0), y_ticks={0.5: "thief", 1.5: "victim"})
    leads = (trace["q_steal"] - trace["q_abstain"], trace["q_punish"] - trace["q_tolerate"])
    totals = (trace["thief_payoff"].cumsum(), trace["victim_payoff"].cumsum())
    Html(match_summary(trace, thief_learns, victim_learns), "status")
    Drawing(moves.fill(acts).picture(), "moves", "Moves, by round", {"theft": style.ORANGE, "punishment": style.BLUE})
    for name, title, series in (
        ("leads", "How much better acting seems than doing nothing", leads),
        ("totals", "Payoff so far", totals),
    ):
        lines = {colour: values.to_numpy() for colour, values in zip(colours.values(), series, strict=True)}
        Drawing(
            charts.line_chart(rounds, lines).line(rounds[[0, -1]], (0, 0), style.PALE).picture(), name, title, colours
        )


@solara.component
def Theory(values: Values, on_change: OnChange) -> None:
    given = {name: value for name, value in values.items() if name in TheoryParameters.model_fields}
    axes = {name: text.partition(",")[0] for name, text in AXES.items()}
    controls = controls_for(TheoryParameters, ("theta", "epsilon", *PAYOFFS), values)
    with solara.Div(classes=["columns", "two"]):
        with solara.Div(classes=["measures"]):
            try:
                _draw_stability(given, values["axis"], axes[values["axis"]])
            except ParameterError as error:
                Alert(describe(error))
        with solara.Div(classes=["side"]):
            upwards = select("axis", "vertical axis", axes, values["axis"])
            Controls("These act at once", [*controls, upwards], on_change)


def _draw_stability(given: Values, axis: str, axis_title: str) -> None:
    stable, found = theory.ess(**given), ess_map(axis, **given)
    news = f"Stable at the white dot: <b>{escape(stable)}</b>."
    if stable == theory.BISTABLE:
        threshold = theory.risk_dominance_threshold(**given)
        news += f" The familiar pair is the safer bet (it risk-dominates) above θ = {threshold:.2f}, the dashed line."
    Html(news, "status")
    low, high = np.log10(RATIOS[[0, -1]])
    chart = charts.Chart((0, 1), (low, high), y_ticks={p: f"{10.0**p:g}" for p in range(-3, 4) if low <= p <= high})
    chart.fill(found.pixels[::-1]).line(found.boundary[0], np.log10(found.boundary[1]), style.BLACK, dashed=True)
    chart.dot(found.point[0], np.log10(found.point[1]))
    colours = {name: colour for name, colour in style.ESS_COLOURS.items() if name != "none"}
    Drawing(
        chart.picture(), "stability", f"Stable pairs, by θ (across) and {axis_title} ÷ value of a theft (up)", colours
    )
    Html(
        "<b>Familiar:</b> flexible theft and rigid punishment. <b>Inverted:</b> rigid theft and flexible punishment. "
        "A pair is stable if no other strategy can invade it.",
        "note",
    )
