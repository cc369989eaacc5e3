"""Figs. 4B and S6: reward biases evolve among learners, over the cost of punishing."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mesa_models.core.intervals import Estimate, share_in_clusters
from mesa_models.core.seeds import SEED_LIMIT
from mesa_models.plots import style
from mesa_models.punishment import PunishmentModel
from mesa_models.studies.claims import MOST, Check, Claim, percent
from mesa_models.studies.lab import Findings, Lab
from mesa_models.studies.punishment.learners import COST_LABEL, COSTS
from mesa_models.studies.punishment.strategies import VARIANTS

GENES = {"evolved_punish_bias": "a taste for punishing", "evolved_steal_bias": "a taste for stealing"}
VARIED_LEARNING, PERCEIVED = "drawn learning parameters", "only the perceived cost varied"
NEIGHBOURS = 5
INTERVALS = (
    "Runs at one cost share their stored matches and so are not independent: dots are single costs, and lines and "
    f"intervals are over {NEIGHBOURS} neighbouring costs."
)


def evolve(lab: Lab, variant: str = "defaults") -> pd.DataFrame:
    """The share of 100 runs that evolve each bias, at each cost."""
    name = "perceived_cost" if variant == PERCEIVED else "punish_cost"
    costs = np.linspace(0.5, 10, 100).round(6) if variant == PERCEIVED else COSTS
    # As in the paper, the variants of selection and mutation reuse the matches of Fig. 4B.
    seeds = lab.rng("stored matches").integers(SEED_LIMIT, size=len(costs))
    design = pd.DataFrame({name: costs, "match_seed": seeds})[:: lab.size(1, 4)]
    fixed: dict[str, Any] = {"varied_learning": True} if variant == VARIED_LEARNING else VARIANTS.get(variant, {})
    runs = lab.sweep(PunishmentModel, design, lab.size(100, 4), "final", **fixed)
    return runs.groupby(name)[list(GENES)].mean().reset_index(names="cost").assign(runs=lab.size(100, 4))


def _share(costs: pd.DataFrame, gene: str) -> Estimate:
    return share_in_clusters(costs[gene], costs["runs"].iloc[0])


def _claim(source: str, text: str, shares: pd.DataFrame) -> Claim:
    punishing = _share(shares[shares["cost"] >= 5], "evolved_punish_bias")
    stealing = _share(shares[shares["cost"] <= 1.5], "evolved_steal_bias")
    finding = (
        f"A taste for punishing evolves in {percent(punishing)} of runs at a cost of 5 or more, and one for stealing "
        f"in {percent(stealing)} at 1.5 or less."
    )
    checks = [
        Check("share that evolve a taste for punishing at a cost of 5 or more", punishing, above=MOST),
        Check("share that evolve a taste for stealing at a cost of 1.5 or less", stealing, above=MOST),
    ]
    return Claim(source, text, finding, checks)


def _draw(ax: Axes, shares: pd.DataFrame) -> pd.DataFrame:
    blocks = shares.assign(
        block=shares.groupby(np.arange(len(shares)) // NEIGHBOURS)["cost"].transform("mean").round(6)
    )
    rows = [(block, gene, *_share(costs, gene)) for block, costs in blocks.groupby("block") for gene in GENES]
    table = pd.DataFrame(rows, columns=["block", "measure", *Estimate._fields])
    for look, (gene, label) in enumerate(GENES.items()):
        ax.plot(shares["cost"], shares[gene], ".", color=style.PALETTE[look], alpha=0.35, markersize=4)
        style.band(ax, table[table["measure"] == gene], "block", label, look)
    ax.set(xlabel=COST_LABEL, ylabel="share of runs that evolve it", ylim=(-0.02, 1.02))
    points = blocks.melt(["cost", "block"], list(GENES), var_name="measure", value_name="share")
    return points.merge(table.rename(columns={name: f"block_{name}" for name in Estimate._fields}))


def run_fig4b(lab: Lab) -> Findings:
    shares = evolve(lab)
    figure, (ax,) = style.panels(size=(6.4, 4.4))
    table = _draw(ax, shares)
    style.legend(ax, below=4)
    claim = _claim(
        "Fig. 4B", "A taste for punishing evolves when punishing is costly, and for stealing when it is cheap", shares
    )
    return Findings(table, figure, f"{lab.size(100, 4)} runs at each of {len(shares)} costs. {INTERVALS}", [claim])


def run_fig_s6(lab: Lab) -> Findings:
    figure, axes = style.panels(2, 3, (4, 3.4), sharex=True, sharey=True)
    tables, claims = {}, []
    for ax, variant in zip(axes, (*VARIANTS, VARIED_LEARNING, PERCEIVED), strict=True):
        shares = evolve(lab, variant)
        tables[variant] = _draw(ax, shares)
        ax.set_title(variant)
        claims.append(_claim("Fig. S6", f"The pattern of Fig. 4B holds with {variant}", shares))
    axes[-1].set_xlabel("perceived cost, with c fixed")
    style.legend(axes[4], below=4)
    caption = f"As Fig. 4B, with one setting changed. {INTERVALS}"
    return Findings(pd.concat(tables, names=["variant"]).reset_index("variant"), figure, caption, claims)
