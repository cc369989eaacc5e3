"""Section 3.2: does the order of updating decide whether roles last?"""

from dataclasses import replace

import numpy as np
import pandas as pd

from mesa_models.core.intervals import estimate
from mesa_models.plots import foraging as plots
from mesa_models.plots import style
from mesa_models.studies.claims import Check, Claim, shown_by_one_run, tally
from mesa_models.studies.foraging.colonies import ONE_FORAGER, Colonies, setting, tidy, untouched
from mesa_models.studies.foraging.figures import draw_example, role_legend, share_y
from mesa_models.studies.lab import Findings, Lab

SCHEDULERS = ("sequential", "random", "parallel")
# Switches per forager per window. Below this, a role lasts more than twenty windows.
LASTING = 0.05


def run(lab: Lab) -> Findings:
    everyone = {
        # The usual scheduler's runs are those of the other studies.
        name: untouched(lab) if name == setting(lab, "scheduler") else untouched(lab, scheduler=name)
        for name in SCHEDULERS
    }
    lab.usage.applied.discard("scheduler")
    runs = {name: _with_switching(colonies.established()) for name, colonies in everyone.items()}
    lasting = {name: estimate(colonies.ends["switching"] < LASTING) for name, colonies in runs.items()}
    switching = estimate(runs["random"].ends["switching"] >= LASTING)
    naive = {name: colonies.mean("naive_free_riders") for name, colonies in runs.items()}
    excess = runs["sequential"].less(runs["random"], "naive_free_riders")
    claims = [
        Claim(
            "3.2",
            "Roles persist under sequential and parallel updating",
            f"They last in {tally(lasting['sequential'])} colonies under sequential updating, and in "
            f"{tally(lasting['parallel'])} under parallel.",
            [
                check
                for name in ("sequential", "parallel")
                for check in shown_by_one_run(f"whose roles last under {name} updating", lasting[name])
            ],
        ),
        Claim(
            "3.2.2",
            "Roles keep switching under random updating",
            f"They do in {tally(switching)} colonies.",
            shown_by_one_run("whose roles keep switching", switching),
        ),
        Claim(
            "5",
            "Naive free-riding is likelier under sequential updating than under random",
            f"A colony ends with {naive['sequential']} naive free-riders under sequential updating, and "
            f"{naive['random']} under random.",
            [Check("extra naive free-riders under sequential updating", excess, above=ONE_FORAGER)],
        ),
    ]

    figure, axes = style.panels(2, 4, (3.7, 2.9), height_ratios=(2, 3))
    models = {name: draw_example(axes[i], axes[4 + i], name, runs[name], "switching") for i, name in enumerate(runs)}
    share_y(axes[:3])
    if model := models["random"]:
        ticks = np.arange(0, model.tick + 1, model.window)
        plots.draw_raster(axes[7], lab.rng("positions").permuted(model.ledger.role_raster(ticks)[1], axis=0), ticks)
    axes[7].legend([]).remove()
    role_legend(figure)
    axes[7].set_ylabel("position in the shuffled list")
    axes[7].set_title("random, read by position", size=11)
    by_position = tidy({"random, by position": runs["random"]}, ["switching_by_position"])
    style.dots(axes[3], pd.concat([tidy(runs, ["switching"]), by_position]), "condition")
    axes[3].set_xlabel("switches per forager per window")
    table = tidy(runs, ["switching", "switching_by_position", "trip_rate", "naive_free_riders", "crafty_free_riders"])
    caption = (
        "(A-C, E-G) The colony with the median rate of switching under each scheduler. (D) That rate in the second "
        f"half of the run, over all colonies; roles last if it is below {LASTING}. (H) Colony F, shuffled at each "
        "reading, as it would look if roles were recorded by position in the list and not by identity. "
    ) + " ".join(f"{name.capitalize()}: {colonies.left_out()}" for name, colonies in everyone.items())
    return Findings(table, figure, caption, claims)


def _with_switching(colonies: Colonies) -> Colonies:
    """With the switching rate since halfway, and the rate that shuffling alone would give."""
    late = colonies.steps[colonies.steps["tick"] >= colonies.halfway]
    colony = late.groupby("seed")
    switches = late["role_switches"] - colony["role_switches"].transform("first")
    riders = late["free_riders"] / late["population"]
    steps = late.assign(
        switching=switches / colony.cumcount() / late["population"],
        switching_by_position=(2 * riders * (1 - riders)).groupby(late["seed"]).transform("mean"),
    )
    return replace(colonies, steps=steps)
