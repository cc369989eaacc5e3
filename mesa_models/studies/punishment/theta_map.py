"""Theory, learning and evolution in one figure, over the cost and the damage of punishing."""

import numpy as np
import pandas as pd

from mesa_models.core.intervals import estimate
from mesa_models.plots import style
from mesa_models.punishment import PunishmentModel, theory
from mesa_models.studies.claims import MOST, OURS, Check, Claim, tally
from mesa_models.studies.lab import Findings, Lab
from mesa_models.studies.punishment.biases import GENES
from mesa_models.studies.punishment.learners import COST_LABEL, play
from mesa_models.sweeps import summarise


def run(lab: Lab) -> Findings:
    steal_value = lab.settings.values.get("steal_value", 5.0)
    costs, damages = np.linspace(0.5, 9.5, 19), steal_value + np.linspace(1, 19, 19)
    cost, damage = (axis.ravel().repeat(lab.size(100, 5)) for axis in np.meshgrid(costs, damages))
    matches = play(lab, lab.rng("theta map"), punish_cost=cost, punish_damage=damage)
    place = ["punish_cost", "punish_damage"]
    learned = summarise(matches.assign(theta=matches["outcome"] == "thief_steals"), "theta", place)
    learned["margin"] = learned["mean"] - theory.risk_dominance_threshold(steal_value=steal_value, **learned[place])

    every = lab.size(3, 9)
    runs = lab.sweep(
        PunishmentModel, {"punish_cost": costs[::every], "punish_damage": damages[::every]}, lab.size(8, 1)
    )
    evolved = summarise(runs, list(GENES), place)
    shares = (
        evolved.pivot(index=place, columns="measure", values="mean").reset_index().merge(learned[[*place, "margin"]])
    )
    lead = shares["evolved_punish_bias"] - shares["evolved_steal_bias"]
    predicted = estimate(lead * shares["margin"] > 0)
    claim = Claim(
        OURS,
        "Does risk dominance at the learners' own θ predict which taste evolves?",
        f"It predicts the commoner taste at {tally(predicted)} points.",
        [Check("share of points at which it does", predicted, above=MOST)],
    )

    figure, (ax,) = style.panels(size=(7.4, 6))
    grids = learned.pivot(index="punish_damage", columns="punish_cost")
    shading = ax.pcolormesh(costs, damages, grids["mean"].to_numpy(float), cmap="Greys", vmin=0, vmax=1.8)
    figure.colorbar(
        shading,
        label="θ: share of matches won by a learning thief",
        boundaries=np.linspace(0, 1, 51),
        ticks=(0, 0.5, 1),
    )
    ax.contour(costs, damages, grids["margin"].to_numpy(float), [0], colors=style.BLACK, linestyles="--")
    ax.plot([], [], "--", color=style.BLACK, label="θ equals the risk-dominance threshold")
    for chosen, colour, marker, label in (
        (lead > 0, style.BLUE, "o", "a taste for punishing evolves more often"),
        (lead < 0, style.ORANGE, "D", "a taste for stealing evolves more often"),
        (lead == 0, "white", "s", "neither"),
    ):
        ax.scatter(*shares.loc[chosen, place].to_numpy().T, 80, colour, marker=marker, edgecolors="black", label=label)
    ax.set(xlabel=COST_LABEL, ylabel="damage of punishing, p")
    style.legend(ax, below=4, ncols=2)
    caption = (
        f"Shading: {lab.size(100, 5)} matches a cell. Markers: {lab.size(8, 1)} evolutionary runs a "
        "point, each with its own stored matches. Theory predicts rigid punishment where θ exceeds c / (c + p - s)."
    )
    return Findings(pd.concat([learned.drop(columns="margin"), evolved]), figure, caption, [claim])
