"""Section 3.6: the number of foragers, evaporation, dispersion and exploration."""

from typing import Any

import pandas as pd

from mesa_models.core.intervals import difference, estimate
from mesa_models.plots import style
from mesa_models.studies.claims import Check, Claim
from mesa_models.studies.foraging.colonies import LITERAL, NO_EVENT, TRIP_RATE, colonies, last, tidy
from mesa_models.studies.lab import Findings, Lab

LABELS = {
    "trip_rate": TRIP_RATE,
    "trail": "share of colonies with a trail",
    "riders_on_trail": "free-riders on a trail",
}
Scan = dict[float, pd.DataFrame]


def _scan(lab: Lab, name: str, values: list[float], **others: Any) -> Scan:
    return {value: last(colonies(lab, NO_EVENT, **others | {name: value})) for value in values}


def _draw(scans: dict[str, Scan], name: str, xlabel: str, evenly: bool = True) -> tuple[pd.DataFrame, style.Plot]:
    tables = {line: tidy(scan, [*LABELS, "droppers"], name) for line, scan in scans.items()}
    values = list(next(iter(scans.values())))
    figure, axes = style.panels(1, 3, (4.4, 3.5))
    for ax, (measure, label) in zip(axes, LABELS.items(), strict=True):
        for look, (line, table) in enumerate(tables.items()):
            rows = table[table["measure"] == measure]
            style.band(ax, rows.assign(x=range(len(values)) if evenly else values), "x", line, look)
        ax.set(xlabel=xlabel, ylabel=label, ylim=(0, None))
        if evenly:
            ax.set_xticks(range(len(values)), [f"{value:g}" for value in values], fontsize=8)
    if len(scans) > 1:
        style.legend(axes[1], below=4)
    return pd.concat(tables, names=["setting"]).reset_index("setting"), figure


def _trail(scan: Scan, value: float, **limit: float) -> Check:
    return Check(f"the share with a trail at {value:g}", estimate(scan[value]["trail"]), **limit)


def _riders(scan: Scan, value: float, **limit: float) -> Check:
    return Check(
        f"the number of free-riders on a trail at {value:g}", estimate(scan[value]["riders_on_trail"]), **limit
    )


def _exceeds(scan: Scan, measure: str, what: str, best: float, others: tuple[float, ...]) -> list[Check]:
    return [
        Check(
            f"{what} at {best:g} less that at {other:g}", difference(scan[best][measure], scan[other][measure]), above=0
        )
        for other in others
    ]


def run_colony_size(lab: Lab) -> Findings:
    scan = _scan(lab, "n_foragers", [1, 2, 3, 5, 10, 15, 20, 25, 30, 35, 40])
    pooled = pd.concat(scan.values()).query("trail")
    check = Check(
        "the share of colonies with a trail in which they do",
        estimate(pooled["droppers"] > pooled["free_riders"]),
        above=0.5,
    )
    claim = Claim("3.6.1", "From 1 to 40 foragers, droppers mostly outnumber free-riders", [check], calibrated=True)
    table, figure = _draw({"defaults": scan}, "n_foragers", "foragers", evenly=False)
    ax = figure.axes[2]
    ax.clear()
    for look, (measure, label) in enumerate(
        {"droppers": "droppers", "riders_on_trail": LABELS["riders_on_trail"]}.items()
    ):
        style.band(ax, table[table["measure"] == measure], "n_foragers", label, look)
    ax.set(xlabel="foragers", ylabel="foragers in the role", ylim=(0, 40))
    style.legend(ax)
    return Findings(table, figure, "The state at tick 100,000.", [claim])


def run_evaporation(lab: Lab) -> Findings:
    scan = _scan(lab, "evaporation_rate", [0.5, 0.8, 0.85, 0.9, 0.92, 0.94, 0.95, 0.98, 0.99, 1.0])
    claims = [
        Claim(
            "3.6.2",
            "Free-riders need evaporation above 0.92 and peak at 0.98; 1.0 fails",
            [
                _riders(scan, 0.9, below=1),
                _riders(scan, 0.94, above=1),
                *_exceeds(scan, "riders_on_trail", "the number of free-riders", 0.98, (0.94, 0.99)),
                _trail(scan, 1.0, below=0.5),
            ],
            calibrated=True,
        ),
        Claim(
            "3.6.2",
            "Foraging is best at evaporation 0.99",
            _exceeds(scan, "trip_rate", "the trip rate", 0.99, (0.95, 0.98)),
            calibrated=True,
        ),
    ]
    table, figure = _draw({"defaults": scan}, "evaporation_rate", "evaporation rate (share kept each tick)")
    return Findings(table, figure, "The state at tick 100,000. The rates are evenly spaced, not to scale.", claims)


def run_dispersion(lab: Lab) -> Findings:
    scan = _scan(lab, "dispersion_rate", [0.0, 0.04, 0.07, 0.1, 0.3, 1.0])
    checks = [
        _trail(scan, 0.0, above=0.5),
        _trail(scan, 0.1, above=0.5),
        _trail(scan, 1.0, below=0.5),
        Check("the number of free-riders at 1", estimate(scan[1.0]["free_riders"]), below=1),
    ]
    claim = Claim("3.6.3", "Dispersion 0 and 0.1 work; 1.0 fails, with no free-riders", checks, calibrated=True)
    table, figure = _draw({"defaults": scan}, "dispersion_rate", "dispersion rate")
    return Findings(table, figure, "The state at tick 100,000. The rates are evenly spaced, not to scale.", [claim])


def run_exploration(lab: Lab) -> Findings:
    rates = [0.0, 0.01, 0.1, 0.5, 1.0]
    scans = {
        "a fading rate": _scan(lab, "initial_exploration_rate", rates),
        "a constant rate": _scan(lab, "initial_exploration_rate", rates, **LITERAL),
    }
    claims = [
        Claim(
            "3.6.4",
            f"Exploration matters little, but 1 fails, with {how}",
            [*(_trail(scan, rate, above=0.5) for rate in (0.0, 0.1, 0.5)), _trail(scan, 1.0, below=0.5)],
            calibrated=True,
        )
        for how, scan in scans.items()
    ]
    table, figure = _draw(scans, "initial_exploration_rate", "exploration rate at birth")
    return Findings(table, figure, "The state at tick 100,000. The rates are evenly spaced, not to scale.", claims)
