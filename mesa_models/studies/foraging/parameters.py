"""Section 3.6: the number of foragers, evaporation, dispersion and exploration."""

import pandas as pd

from mesa_models.core.intervals import Estimate, estimate
from mesa_models.core.measures import SIGNED
from mesa_models.plots import style
from mesa_models.studies.claims import MATTERS, MOST, Check, Claim, onset, tally
from mesa_models.studies.foraging.colonies import ONE_FORAGER, Colonies, reading_of, scan, tidy
from mesa_models.studies.foraging.figures import LABELS
from mesa_models.studies.lab import Findings, Lab

Scan = dict[float, Colonies]
UNEVEN = "The values are evenly spaced, not to scale."


def _findings(runs: Scan, name: str, xlabel: str, claims: list[Claim], note: str = UNEVEN) -> Findings:
    table = tidy(runs, ["trip_rate", "trail", "riders_on_trail", "free_riders", "droppers"], name)
    figure, axes = style.panels(1, 3, (4.4, 3.7))
    lines = (["trip_rate"], ["trail"], ["droppers", "riders_on_trail"])
    for ax, measures in zip(axes, lines, strict=True):
        for look, measure in enumerate(measures):
            rows = table[table["measure"] == measure].assign(x=range(len(runs)))
            style.band(ax, rows, "x", LABELS.get(measure, measure), look)
        ax.set(xlabel=xlabel, ylabel=LABELS.get(measures[0], "foragers"), ylim=(0, None))
        ax.set_xticks(range(len(runs)), [f"{value:g}" for value in runs], fontsize=8)
    axes[1].set_ylim(-0.03, 1.03)
    style.legend(axes[2], below=4)
    return Findings(table, figure, f"Means of {len(next(iter(runs.values())))} colonies at the end. {note}", claims)


def _trail(runs: Scan, value: float, **limit: float) -> Check:
    return Check(f"share with a trail at {value:g}", runs[value].mean("trail"), **limit)


def _trails(runs: Scan, values: tuple[float, ...]) -> str:
    return ", ".join(f"{tally(runs[value].mean('trail'))} at {value:g}" for value in values)


def _best(runs: Scan, measure: str) -> float:
    return max(runs, key=lambda value: runs[value].mean(measure).mean)


def run_colony_size(lab: Lab) -> Findings:
    runs = scan(lab, "n_foragers", [1, *range(5, 41, 5)])
    leads = [Check("", estimate(c.ends["droppers"] - c.ends["free_riders"], SIGNED), above=0) for c in runs.values()]
    # The sizes at which droppers lead: on average, surely, and perhaps.
    counts = [sum(c.found.mean > 0 for c in leads), sum(c.holds for c in leads), sum(not c.fails for c in leads)]
    share = Estimate(counts[0] / len(runs), counts[1] / len(runs), counts[2] / len(runs), len(runs))
    behind = ", ".join(str(size) for size, lead in zip(runs, leads, strict=True) if lead.found.mean <= 0)
    ends = pd.concat(colonies.ends for colonies in runs.values()).query("trail")
    single = estimate(ends["droppers"] > ends["free_riders"])
    claim = Claim(
        "3.6.1",
        "From 1 to 40 foragers, droppers mostly outnumber free-riders",
        f"On average they do at {tally(share)} sizes{f' (not at {behind})' * bool(behind)}. They do in "
        f"{tally(single)} single colonies that have a trail.",
        [
            Check("share of the sizes at which they do on average", share, above=MOST),
            Check("share of the colonies with a trail in which they do", single, above=MOST),
        ],
    )
    return _findings(runs, "n_foragers", "foragers", [claim])


def run_evaporation(lab: Lab) -> Findings:
    runs = scan(lab, "evaporation_rate", [0.5, 0.8, 0.85, 0.9, 0.92, 0.93, 0.94, 0.96, 0.97, 0.98, 0.99, 1.0])
    riders = {rate: colonies.mean("riders_on_trail") for rate, colonies in runs.items()}
    first, peak, best = onset(riders, ONE_FORAGER), _best(runs, "riders_on_trail"), _best(runs, "trip_rate")
    rival = _best({rate: colonies for rate, colonies in runs.items() if rate != 0.98}, "riders_on_trail")
    rates = {rate: colonies.mean("trip_rate") for rate, colonies in runs.items()}
    claims = [
        Claim(
            "3.6.2",
            "Free-riders appear only at evaporation rates above 0.92",
            f"A colony has {riders[0.9].mean:.1f} of them on a trail at 0.9, {riders[0.92].mean:.1f} at 0.92 and "
            f"{riders[0.94].mean:.1f} at 0.94.",
            [Check("lowest rate with more than one free-rider on a trail", first, 0.925, 0.945)],
        ),
        Claim(
            "3.6.2",
            "Free-riders are commonest at 0.98, and then decline",
            f"The peak is at {peak:g}, with {riders[peak]}. At 0.99 there are {riders[0.99]}.",
            [
                Check(
                    f"extra free-riders at {rival:g}, the nearest rival",
                    runs[rival].less(runs[0.98], "riders_on_trail"),
                    below=ONE_FORAGER,
                ),
                Check("extra free-riders at 0.99", runs[0.99].less(runs[0.98], "riders_on_trail"), below=-ONE_FORAGER),
            ],
        ),
        Claim(
            "3.6.2",
            "Foraging is better at 0.99 than at 0.9 or below, and fails at 1",
            f"The trip rate is {rates[0.99]} at 0.99, {rates[0.9]} at 0.9 and {rates[1.0]} at 1. Of all the rates "
            f"tried, it is highest at {best:g}.",
            [
                *(
                    Check(
                        f"relative change in trip rate at {rate:g}",
                        runs[rate].change_from(runs[0.99], "trip_rate"),
                        below=-MATTERS,
                    )
                    for rate in (0.5, 0.8, 0.9)
                ),
                _trail(runs, 1.0, below=MOST),
            ],
        ),
    ]
    return _findings(runs, "evaporation_rate", "evaporation rate (share kept each tick)", claims)


def run_dispersion(lab: Lab) -> Findings:
    runs = scan(lab, "dispersion_rate", [0.0, 0.04, 0.07, 0.1, 0.3, 1.0])
    riders = runs[1.0].mean("free_riders")
    claim = Claim(
        "3.6.3",
        "Dispersion of 0 and 0.1 works; 1 fails, with no free-riders",
        f"Colonies with a trail: {_trails(runs, (0.0, 0.1, 1.0))}. At 1, a colony has {riders.mean:.1f} free-riders.",
        [
            *(_trail(runs, rate, above=MOST) for rate in (0.0, 0.1)),
            _trail(runs, 1.0, below=MOST),
            Check("free-riders at 1", riders, below=ONE_FORAGER),
        ],
    )
    return _findings(runs, "dispersion_rate", "dispersion rate", [claim])


def run_exploration(lab: Lab) -> Findings:
    name = reading_of(lab).exploration
    runs = scan(lab, name, [0.0, 0.01, 0.1, 0.5, 1.0])
    claim = Claim(
        "3.6.4",
        "The exploration rate matters little, but 1 fails",
        f"Colonies with a trail, by {name}: {_trails(runs, (0.0, 0.1, 0.5, 1.0))}.",
        [*(_trail(runs, rate, above=MOST) for rate in (0.0, 0.1, 0.5)), _trail(runs, 1.0, below=MOST)],
    )
    if name == "exploration_decay":
        note = " The public code logs the decay under the name of the exploration rate. At 1, exploration never fades."
    else:
        note = " This is a newborn's rate, which then fades by exploration_decay."
    return _findings(runs, name, style.words(name), [claim], UNEVEN + note)
