"""The paper's central thesis, which it never tests: does learning avert the collapse that evolution brings?"""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from mesa_models.core.intervals import estimate
from mesa_models.core.measures import AMOUNT, SHARE
from mesa_models.foraging import Forager, ForagingModel, Freeze, Timeline, Turnover
from mesa_models.plots import style
from mesa_models.studies.claims import MATTERS, MOST, OURS, Check, Claim, percent, tally
from mesa_models.studies.foraging.colonies import Colonies, established, halfway, setting, tidy, treated
from mesa_models.studies.foraging.figures import draw_courses, draw_final
from mesa_models.studies.lab import Findings, Lab

REPLACED = 2  # in each window
# A free-rider then has about as many more children than a dropper as it makes more trips.
SELECTION = 0.01
LINES = {"rider_line": "free-riders", "home_line": "droppers of home pheromone", "target_line": "of target pheromone"}


def _size_of(line: str) -> Any:
    return property(lambda model: list((model.line_by_identity or {}).values()).count(line))


class Descended(ForagingModel):
    """Counts the living by what their ancestors did when the generations began."""

    columns = (*ForagingModel.columns, *LINES)
    column_kinds = dict.fromkeys(LINES, AMOUNT) | {"late_trail": SHARE}
    line_by_identity: dict[int, str] | None = None

    rider_line, home_line, target_line = map(_size_of, LINES)


def _line_founded_by(forager: Forager) -> str:
    if forager.role == "free_rider":
        return "rider_line"
    return "target_line" if 2 * forager.target_drops > forager.drops else "home_line"


@dataclass(frozen=True)
class Generations(Turnover):
    """Turnover in which the parents are "anyone", only of the lines of "droppers", or of the dead one's "own line"."""

    parents: str = "anyone"

    def replace(self, model: Any, victims: list[Forager], adults: list[Forager]) -> int:
        line_of = model.line_by_identity or {f.unique_id: _line_founded_by(f) for f in model.foragers}
        barred = {"anyone": set(), "droppers": {"rider_line"}}
        replaced = 0
        for victim in victims:
            lines = LINES.keys() - barred[self.parents] if self.parents in barred else {line_of[victim.unique_id]}
            fit = [adult for adult in adults if adult.died is None and line_of[adult.unique_id] in lines]
            replaced += super().replace(model, [victim], fit)
        model.line_by_identity = {
            f.unique_id: line_of.get(f.unique_id) or line_of.get(f.parent_id) or _line_founded_by(f)
            for f in model.foragers
        }
        return replaced


def run(lab: Lab) -> Findings:
    at, window, n_windows = halfway(lab), setting(lab, "window"), lab.size(200, 20)
    drift = Generations(at, window, REPLACED, selection_intensity=0)
    selection = replace(drift, selection_intensity=SELECTION)
    events = {
        "learning, drift": Timeline(drift),
        "learning, selection": Timeline(selection),
        "frozen, drift": Timeline(Freeze(at), drift),
        "frozen, selection": Timeline(Freeze(at), selection),
        "frozen, only droppers breed": Timeline(Freeze(at), replace(selection, parents="droppers")),
        "frozen, each line keeps its size": Timeline(Freeze(at), replace(selection, parents="own line")),
    }
    everyone = treated(lab, events, model=Descended, max_ticks=at + n_windows * window)
    late = at + 3 * n_windows // 4 * window
    runs = {name: _with_late_trail(colonies, late) for name, colonies in established(everyone).items()}
    collapses = _at_first_collapse(runs["frozen, selection"])

    table = tidy(runs, ["trail", "trip_rate", *LINES], over_time=True)
    figure, (courses, ends, census) = style.panels(1, 3, (5.2, 4.4), width_ratios=(5, 3, 4))
    draw_courses(courses, table, "trail")
    style.legend(courses, below=4, ncols=2)
    draw_final(ends, runs, "late_trail", "share of the last quarter with a trail")
    ends.set_xlim(-0.03, 1.03)
    census.plot(collapses["rider_line"], collapses["rarer"], "o", color=style.PALETTE[3], alpha=0.5)
    census.set(
        xlabel="descendants of free-riders", ylabel="of the rarer kind of dropper", xlim=(-1, None), ylim=(-0.5, None)
    )
    census.set_title("frozen, selection: at a colony's first collapse", size=11)
    caption = (
        f"From halfway, {REPLACED} foragers die in each window, and children with copies of their parents' tables take "
        f"their places. Under selection a parent's weight is exp({SELECTION} x its trip rate). A line is the "
        "descendants of the free-riders, or of the droppers of one pheromone: a dropper lays mostly one of the two. "
        "The last two treatments are under selection too. (C) Each colony's lines, in its first window with no "
        "trail. "
    )
    table = pd.concat([table, tidy(runs, ["late_trail"])])
    return Findings(table, figure, caption + everyone["frozen, drift"].left_out(), _answers(runs, collapses))


def _with_late_trail(colonies: Colonies, late: int) -> Colonies:
    steps = colonies.steps
    shares = steps[steps["tick"] > late].groupby("seed")["trail"].mean()
    return replace(colonies, steps=steps.assign(late_trail=steps["seed"].map(shares).astype(float)))


def _at_first_collapse(colonies: Colonies) -> pd.DataFrame:
    steps = colonies.steps[colonies.steps["tick"] > colonies.halfway]
    first_without = steps[~steps["trail"]].drop_duplicates("seed")
    # A row shows the colony that lived through its window, before the turnover at its end.
    return first_without.assign(rarer=first_without[["home_line", "target_line"]].min(axis=1))


def _answers(runs: dict[str, Colonies], collapses: pd.DataFrame) -> list[Claim]:
    _, learning, drifting, selected, no_riders, kept = runs.values()

    def trail(colonies: Colonies) -> str:
        return percent(colonies.mean("late_trail"))

    def saves(colonies: Colonies) -> list[Check]:
        return [
            Check("late share of the time with a trail", colonies.mean("late_trail"), above=MOST),
            Check(
                "that share, less that of frozen colonies under selection",
                colonies.less(selected, "late_trail"),
                above=MATTERS,
            ),
        ]

    return [
        Claim(
            OURS,
            "With frozen tables, does selection destroy the trail?",
            f"Late in the run a trail stands {trail(selected)} of the time, against {trail(drifting)} under drift.",
            [
                Check(
                    "late share of the time with a trail, less that under drift",
                    selected.less(drifting, "late_trail"),
                    below=-MATTERS,
                )
            ],
        ),
        Claim(
            OURS,
            "Does learning avert that?",
            f"With learning it stands {trail(learning)} of the time.",
            saves(learning),
        ),
        Claim(
            OURS,
            "If free-riders cannot breed, does the trail mostly stand?",
            f"It then stands {trail(no_riders)} of the time.",
            saves(no_riders),
        ),
        Claim(
            OURS,
            "If each line keeps its size, does the trail mostly stand?",
            f"It then stands {trail(kept)} of the time. Under plain selection, a colony first collapses with "
            f"{estimate(collapses['rider_line'])} descendants of free-riders and {estimate(collapses['rarer'])} of "
            f"the rarer kind of dropper, which has died out in {tally(estimate(collapses['rarer'] == 0))}.",
            saves(kept),
        ),
    ]
