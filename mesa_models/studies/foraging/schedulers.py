"""Section 3.2: does the order of updating decide whether roles last?"""

import numpy as np
import pandas as pd

from mesa_models.core.intervals import difference
from mesa_models.plots import foraging as plots
from mesa_models.plots import style
from mesa_models.studies.claims import Check, Claim
from mesa_models.studies.foraging.colonies import (
    EVENT_TICK,
    colonies,
    draw_example,
    established,
    final,
    last,
    left_out,
    tidy,
)
from mesa_models.studies.lab import Findings, Lab

SCHEDULERS = ("sequential", "random", "parallel")
# Switches per forager per window. Below this, a role lasts more than twenty windows.
LASTING = 0.05


def run(lab: Lab) -> Findings:
    everyone = {name: colonies(lab, scheduler=name) for name in SCHEDULERS}
    runs = {name: _with_switching(established(table)) for name, table in everyone.items()}
    switching = {
        name: (f"switches per forager per window under {name} updating", final(table, "switching"))
        for name, table in runs.items()
    }
    naive = [last(runs[name])["naive_free_riders"] for name in ("sequential", "random")]
    claims = [
        Claim(
            "3.2",
            "Roles persist under sequential and parallel updating",
            [Check(*switching[name], below=LASTING) for name in ("sequential", "parallel")],
            calibrated=True,
        ),
        Claim(
            "3.2.2",
            "Roles keep switching under random updating",
            [Check(*switching["random"], above=LASTING)],
            calibrated=True,
        ),
        Claim(
            "5",
            "Naive free-riding is likelier under sequential updating than under random",
            [Check("the excess of naive free-riders under sequential updating", difference(*naive), above=0)],
            calibrated=True,
        ),
    ]

    figure, axes = style.panels(2, 4, (3.7, 2.9), height_ratios=(2, 3))
    models = {name: draw_example(axes[i], axes[4 + i], everyone[name], name) for i, name in enumerate(SCHEDULERS)}
    ticks = np.arange(0, models["random"].tick + 1, models["random"].window)
    plots.draw_raster(
        axes[7], lab.rng("positions").permuted(models["random"].ledger.role_raster(ticks)[1], axis=0), ticks
    )
    axes[7].set(ylabel="position in the shuffled list", title="random, recorded by position")
    rates = tidy(runs, ["switching"])
    by_position = tidy({"random, by position": runs["random"]}, ["switching_by_position"])
    style.dots(axes[3], pd.concat([rates, by_position]), "condition")
    axes[3].set_xlabel("switches per forager per window")
    table = tidy(runs, ["switching", "switching_by_position", "trip_rate", "naive_free_riders", "crafty_free_riders"])
    caption = (
        f"The first established colony under each scheduler, and the switching rate after tick {EVENT_TICK:,} over all "
        "of them. The last raster is the random colony again, shuffled at each reading, as it would look if roles were "
        "recorded by position in the list and not by identity. "
    ) + " ".join(f"{name.capitalize()}: {left_out(table)}" for name, table in everyone.items())
    return Findings(table, figure, caption, claims)


def _with_switching(runs: pd.DataFrame) -> pd.DataFrame:
    """Add the switching rate since the halfway tick, and the rate that shuffling alone would give."""
    late = runs[runs["tick"] >= EVENT_TICK]
    colony = late.groupby("replicate")
    switches = late["role_switches"] - colony["role_switches"].transform("first")
    riders = late["free_riders"] / late["population"]
    return late.assign(
        switching=switches / colony.cumcount() / late["population"],
        switching_by_position=(2 * riders * (1 - riders)).groupby(late["replicate"]).transform("mean"),
    )
