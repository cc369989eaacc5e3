"""Evolution without sampling error: rare mutation, and infinite populations."""

import numpy as np
import pandas as pd

from mesa_models.core.intervals import Estimate, estimate
from mesa_models.core.measures import Measure
from mesa_models.plots import style
from mesa_models.punishment import PunishmentModel, StrategyModel, dynamics, game, theory
from mesa_models.punishment.models import ALWAYS
from mesa_models.punishment.moran import THIEF, VICTIM, parent_weights
from mesa_models.studies.claims import MATTERS, OURS, Check, Claim, exactly
from mesa_models.studies.lab import Findings, Lab
from mesa_models.studies.punishment.learners import COST_LABEL, PAYOFFS


def run(lab: Lab) -> Findings:
    rows = []
    strategies, biases = lab.model(StrategyModel), lab.model(PunishmentModel)
    if any(kind.parent_weights is not parent_weights for kind in (strategies, biases)):
        lab.usage.models.clear()
        return Findings(None, None, "Not run: exact results are for the built-in choice of parent.")
    for theta in np.linspace(0, 1, lab.size(41, 5)):
        model = strategies.seeded(0, lab.keywords(strategies, ["theta"]) | {"theta": theta})
        for limit, shares in _limits(model).items():
            rows += [
                ("strategies", limit, "theta", theta, n, shares[pair])
                for n, pair in (("familiar", game.FAMILIAR), ("inverted", game.INVERTED))
            ]
    rng = lab.rng("exact")
    for cost in np.linspace(0.5, 10, lab.size(20, 3)):
        learners = biases(punish_cost=cost, rng=rng, **lab.keywords(biases, ["punish_cost"]))
        for limit, shares in _limits(learners).items():
            for name, level, gene in (
                ("punishing", 1, learners.gene_values[VICTIM]),
                ("stealing", 0, learners.gene_values[THIEF]),
            ):
                rows.append(
                    (
                        "learners",
                        limit,
                        "punish_cost",
                        cost,
                        f"a taste for {name}",
                        shares.xs(gene[ALWAYS], level=level).sum(),
                    )
                )
    lab.usage.forget("mutation_rate", "max_generations")
    table = pd.DataFrame(rows, columns=["model", "limit", "parameter", "value", "measure", "share"])

    figure, axes = style.panels(2, 2, (5, 3.5), sharey=True)
    threshold = theory.risk_dominance_threshold(**{name: getattr(model, name) for name in PAYOFFS})
    for ax, ((kind, limit), part) in zip(axes, table.groupby(["model", "limit"], sort=False), strict=True):
        for look, (measure, line) in enumerate(part.groupby("measure", sort=False)):
            ax.plot(line["value"], line["share"], color=style.PALETTE[look], linestyle=style.LINES[look], label=measure)
        if kind == "strategies":
            ax.axvline(threshold, color=style.GREY, linestyle=":", label="risk dominance")
        ax.set(
            xlabel="θ" if kind == "strategies" else COST_LABEL,
            ylabel="share",
            ylim=(-0.02, 1.02),
            title=f"{kind}: {limit}",
        )
        style.legend(ax, below=4)

    def lead(measure: str, rival: str, values: str) -> Estimate:
        rare = table[(table["limit"] == "rare mutation") & table["measure"].isin([measure, rival])].query(values)
        shares = rare.pivot(index="value", columns="measure", values="share")
        leads = shares[measure] - shares[rival]
        # Each cost has its own stored matches, so the learners' values do have a sampling error.
        return exactly(leads.mean()) if measure == "familiar" else estimate(leads, Measure(-1, 1))

    # The ranges are those by which Figs. 3 and 4B are judged.
    tastes = "a taste for punishing", "a taste for stealing"
    high, low = (lead("familiar", "inverted", values) for values in ("value >= 0.75", "value <= 0.25"))
    dear, cheap = (lead(*tastes, values) for values in ("value >= 5", "value <= 1.5"))
    claims = [
        Claim(
            OURS,
            "Does the pattern of Fig. 3 hold when mutation is rare?",
            f"The familiar pair's share of the time, less the inverted pair's, is {high} at θ of 0.75 or more, and "
            f"{low} at 0.25 or less.",
            [
                Check("the familiar pair's lead at θ of 0.75 or more", high, above=MATTERS),
                Check("its lead at θ of 0.25 or less", low, below=-MATTERS),
            ],
        ),
        Claim(
            OURS,
            "Does the pattern of Fig. 4B hold when mutation is rare?",
            f"The share of the time with a taste for punishing, less that with one for stealing, is {dear} at a cost "
            f"of 5 or more, and {cheap} at 1.5 or less.",
            [
                Check("the lead of the taste for punishing at a cost of 5 or more", dear, above=MATTERS),
                Check("its lead at a cost of 1.5 or less", cheap, below=-MATTERS),
            ],
        ),
    ]
    caption = (
        "(A, C) The stationary distribution of this very Moran process as mutation becomes rare. (B, D) Where "
        "replicator dynamics lead from equal shares. The learners' values are exact for one set of stored "
        "matches at each cost."
    )
    return Findings(table, figure, caption, claims)


def _limits(model: StrategyModel | PunishmentModel) -> dict[str, pd.Series]:
    return {
        "rare mutation": dynamics.stationary_distribution(model),
        "replicator dynamics": dynamics.replicator_dynamics(model, duration=200, points=2).iloc[-1],
    }
