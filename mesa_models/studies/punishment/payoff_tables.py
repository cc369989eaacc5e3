"""Figs. 1B, S1, S2 and S4: the payoff tables, and where selection leads."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mesa_models.plots import style
from mesa_models.punishment import game, theory
from mesa_models.punishment.parameters import TheoryParameters
from mesa_models.studies.claims import Check, Claim, exactly
from mesa_models.studies.lab import Findings, Lab


def run(lab: Lab) -> Findings:
    given = lab.keywords(TheoryParameters, rounds=1)
    games = {
        "Figs. 1B and S1: the basic game": (theory.basic_payoffs(**given), theory.THIEVES, theory.VICTIMS),
        "Fig. S2: the epsilon game": (theory.epsilon_payoffs(**given), theory.THIEVES, theory.VICTIMS),
        "Fig. S4: the expanded game": (theory.strategy_payoffs(**given), game.THIEF_STRATEGIES, game.VICTIM_STRATEGIES),
    }
    figure, axes = style.panels(1, 3, (5.4, 4.8), width_ratios=(3, 3, 4.4))
    rows = []
    for ax, (title, ((thief, victim), thieves, victims)) in zip(axes, games.items(), strict=True):
        _draw_table(ax, thief, victim, thieves, victims)
        ax.set_title(title)
        rows += [(title, thieves[i], victims[j], thief[i, j], victim[i, j]) for i, j in np.ndindex(thief.shape)]
    for ax, ((thief, victim), _, _) in zip(axes[:2], games.values(), strict=False):
        _draw_arrows(ax, thief, victim)
    basic, mixed = theory.stable_pairs(**given | {"epsilon": 0}).sum(), theory.ess(**given)
    claim = Claim(
        "SI 1.1",
        "The basic game has no ESS, and the epsilon game has both the familiar and the inverted one",
        f"The basic game has {basic or 'none'}. Stable in the epsilon game: {mixed}.",
        [
            Check("ESSs of the basic game", exactly(basic), below=1),
            Check(
                "the familiar and the inverted ESS in the epsilon game",
                exactly(sum(pair in mixed for pair in ("familiar", "inverted"))),
                above=1,
            ),
        ],
    )
    caption = (
        "Payoffs a round to (thief, victim). Among the always and "
        "flexible strategies, an arrow points to the better reply: the thief's up or down, the victim's sideways. "
        "Blue is the familiar pair and orange the inverted."
    )
    table = pd.DataFrame(rows, columns=["game", "thief", "victim", "thief_payoff", "victim_payoff"])
    return Findings(table, figure, caption, [claim])


def _draw_table(
    ax: Axes, thief: np.ndarray, victim: np.ndarray, thieves: tuple[str, ...], victims: tuple[str, ...]
) -> None:
    for i, j in np.ndindex(thief.shape):
        colour = {game.FAMILIAR: "#B5D9F0", game.INVERTED: "#F9DFA5"}.get((thieves[i], victims[j]), "#F2F2F2")
        box = {"boxstyle": "round,pad=0.5", "facecolor": colour, "edgecolor": "none"}
        ax.text(
            j, i, f"{thief[i, j].round(2):g}, {victim[i, j].round(2):g}", ha="center", va="center", bbox=box, fontsize=9
        )
    ax.set_xticks(range(len(victims)), [textwrap.fill(style.words(name), 9) for name in victims])
    ax.set_yticks(range(len(thieves)), [textwrap.fill(style.words(name), 12) for name in thieves])
    ax.set(xlim=(-0.6, len(victims) - 0.4), ylim=(len(thieves) - 0.4, -0.6), xlabel="victim", ylabel="thief")


def _draw_arrows(ax: Axes, thief: np.ndarray, victim: np.ndarray) -> None:
    rigid, flexible = 0, 2
    for fixed in (rigid, flexible):
        outward = 0.5 if fixed == flexible else -0.5
        for payoffs, vertical in ((thief[:, fixed], True), (victim[fixed], False)):
            worse, better = sorted((rigid, flexible), key=payoffs.__getitem__)
            start, end = (
                (fixed + outward, along) if vertical else (along, fixed + outward) for along in (worse, better)
            )
            ax.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": style.BLACK, "linewidth": 1.5})
