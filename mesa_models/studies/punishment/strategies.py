"""Figs. 3 and S5: fixed strategies evolve, over theta."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mesa_models.core.intervals import estimate, unpaired_difference
from mesa_models.plots import style
from mesa_models.punishment import StrategyModel, game
from mesa_models.studies.claims import MATTERS, MOST, Check, Claim, percent
from mesa_models.studies.lab import Findings, Lab
from mesa_models.sweeps import summarise

# The settings that Figs. S5 and S6 vary.
VARIANTS: dict[str, dict[str, Any]] = {
    "w = 0.01": {"selection_intensity": 0.01},
    "w = 0.0001": {"selection_intensity": 0.0001},
    "mutation 0.01": {"mutation_rate": 0.01},
    "mutation 0.2": {"mutation_rate": 0.2},
}
DRAWN = "w and mutation drawn"


def evolve(lab: Lab, variant: str = "defaults") -> pd.DataFrame:
    """100 runs at each theta, each with its own drawn payoffs."""
    thetas, rng = np.repeat(np.arange(101) / 100, lab.size(100, 4)), lab.rng(f"strategies, {variant}")
    design = pd.DataFrame({"theta": thetas} | game.draw_payoffs(len(thetas), rng))
    if variant == DRAWN:
        design["selection_intensity"] = rng.uniform(0.0001, 0.01, len(design))
        design["mutation_rate"] = rng.uniform(0, 2 / 3, len(design))
    runs = lab.sweep(StrategyModel, design, 1, "final", **VARIANTS.get(variant, {}))
    return runs.assign(**{name: runs["outcome"] == name for name in ("familiar", "inverted", "other", "none")})


def _claim(source: str, text: str, runs: pd.DataFrame, *, of_most: bool) -> Claim:
    """That θ decides which pair evolves, and perhaps that it does so in most runs."""
    low, high = runs[runs["theta"] <= 0.25], runs[runs["theta"] >= 0.75]
    checks = []
    for pair, where, there, elsewhere in (
        ("familiar", "0.75 or more", high, low),
        ("inverted", "0.25 or less", low, high),
    ):
        gap = unpaired_difference(there[pair].to_numpy(), elsewhere[pair].to_numpy())
        checks.append(Check(f"share that end {pair} at θ of {where}, less that at the other end", gap, above=MATTERS))
        checks += [Check(f"share that end {pair} at θ of {where}", estimate(there[pair]), above=MOST)] * of_most
    finding = (
        f"Rigid punishment evolves in {percent(estimate(high['familiar']))} of runs at θ of 0.75 or more, and rigid "
        f"theft in {percent(estimate(low['inverted']))} at 0.25 or less."
    )
    return Claim(source, text, finding, checks)


def _draw(ax: Axes, runs: pd.DataFrame) -> pd.DataFrame:
    table = summarise(runs, ["familiar", "inverted", "other", "none"], "theta")
    labels = {
        "familiar": "familiar: flexible theft, rigid punishment",
        "inverted": "inverted: rigid theft, flexible punishment",
    }
    for look, (outcome, label) in enumerate(labels.items()):
        style.band(ax, table[table["measure"] == outcome], "theta", label, look)
    ax.set(xlabel="θ: chance that a flexible thief prevails", ylabel="share of runs that converge", ylim=(0, 1))
    return table


def run_fig3(lab: Lab) -> Findings:
    runs = evolve(lab)
    figure, (ax,) = style.panels(size=(6.4, 4.6))
    table = _draw(ax, runs)
    style.legend(ax, below=4, ncols=1)
    claim = _claim("Fig. 3", "The role that is more vulnerable when flexible evolves rigidity", runs, of_most=True)
    return Findings(table, figure, f"{len(runs):,} runs, each with its own drawn payoffs.", [claim])


def run_fig_s5(lab: Lab) -> Findings:
    figure, axes = style.panels(2, 3, (4, 3.2), sharey=True)
    tables, claims = {}, []
    for ax, variant in zip(axes, (*VARIANTS, DRAWN), strict=False):
        runs = evolve(lab, variant)
        tables[variant] = _draw(ax, runs)
        ax.set_title(variant)
        claims.append(_claim("Fig. S5", f"The trend of Fig. 3 holds with {variant}", runs, of_most=False))
    axes[-1].axis("off")
    style.legend(axes[-1], handles=axes[0].get_legend_handles_labels()[0], loc="center")
    caption = (
        "As Fig. 3, with one setting changed. Drawn: w from U(0.0001, 0.01) and mutation from U(0, 2/3). The paper "
        "itself notes that at w = 0.0001 and low θ a population often fails to converge. We also ask a winner for a "
        "share above one half, which the paper does not; that matters only at mutation above 0.4."
    )
    return Findings(pd.concat(tables, names=["variant"]).reset_index("variant"), figure, caption, claims)
