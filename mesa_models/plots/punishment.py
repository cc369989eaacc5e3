"""Plots of one match, and of the game's theory."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mesa_models.core.parameters import unknown
from mesa_models.plots import pictures, style
from mesa_models.punishment import theory
from mesa_models.punishment.parameters import TheoryParameters

THETAS, RATIOS = (np.arange(160) + 0.5) / 160, np.geomspace(1e-3, 1e3, 160)
AXES = {"punish_cost": "cost of punishing, c / s", "punish_damage": "net damage of punishing, p / s - 1"}


def plot_trace(trace: pd.DataFrame) -> Figure:
    """A `trace_match` table: the moves, each learner's preference for acting, and the running payoffs."""
    figure, (moves, leads, totals) = style.panels(3, 1, (7, 2), sharex=True)
    span, rounds = max(len(trace) // 100, 1), trace["round"]
    for role, move, lead, look in (
        ("thief", "stole", trace["q_steal"] - trace["q_abstain"], {"color": style.ORANGE}),
        ("victim", "punished", trace["q_punish"] - trace["q_tolerate"], {"color": style.BLUE, "ls": "--"}),
    ):
        moves.plot(rounds, trace[move].rolling(span, min_periods=1).mean(), label=f"{role} {move}", **look)
        leads.plot(rounds, lead.rolling(span, min_periods=1).mean(), **look)
        totals.plot(rounds, trace[f"{role}_payoff"].cumsum(), **look)
    moves.set(ylabel=f"share of the last\n{span} rounds" if span > 1 else "move", ylim=(-0.05, 1.05))
    leads.axhline(0, color=style.GREY, linewidth=0.6)
    leads.set_ylabel("Q(act) - Q(do not)")
    totals.set(ylabel="payoff so far", xlabel="round")
    style.legend(moves, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return figure


class EssMap(NamedTuple):
    """Which pairs are stable, over `THETAS` and the `RATIOS` of one payoff to s."""

    pixels: np.ndarray  # [ratio, theta, channel]
    boundary: tuple[np.ndarray, np.ndarray]  # of risk dominance, where both pairs are stable
    point: tuple[float, float]  # the parameters given


def ess_map(along: str, **parameters: Any) -> EssMap:
    if along not in AXES:
        raise unknown("axis", along, AXES)
    given, offset = TheoryParameters.check(parameters), int(along == "punish_damage")
    values = given.as_dict() | {along: given.steal_value * (RATIOS + offset)[:, None], "theta": THETAS}
    found = theory.ess(**values)
    codes = np.argmax([found == name for name in style.ESS_COLOURS], axis=0)
    threshold = theory.risk_dominance_threshold(**values | {"theta": 0.5})
    applies = theory.ess(**values | {"theta": threshold})[:, 0] == theory.BISTABLE
    return EssMap(
        pictures.pixels(list(style.ESS_COLOURS.values()))[codes],
        (threshold[applies, 0], RATIOS[applies]),
        (given.theta, getattr(given, along) / given.steal_value - offset),
    )


def plot_ess(along: str = "punish_cost", ax: Axes | None = None, *, mark: bool = False, **parameters: Any) -> Figure:
    """Which pairs are stable, over theta and `along` one payoff. `mark` shows the parameters given."""
    found = ess_map(along, **parameters)
    own_legend, ax = ax is None, style.axes_for(ax, (5.6, 4.8))
    ax.pcolormesh(THETAS, RATIOS, found.pixels, rasterized=True)
    ax.plot(*found.boundary, color=style.BLACK, linestyle="--")
    if mark:
        ax.plot(*found.point, "o", mfc="white", mec="black", mew=2, ms=10)
    ax.set(
        yscale="log",
        xlim=(0, 1),
        ylim=RATIOS[[0, -1]],
        xlabel="θ: chance that a flexible thief prevails",
        ylabel=AXES[along],
    )
    if own_legend:
        ess_legend(ax.figure)
    return style.figure_of(ax)


def ess_legend(figure: Any, columns: int = 3) -> None:
    handles = style.patches({name: colour for name, colour in style.ESS_COLOURS.items() if name != "none"})
    handles.append(Line2D([], [], color=style.BLACK, linestyle="--", label="familiar risk-dominates\nto the right"))
    figure.legend(handles=handles, loc="outside lower center", ncols=columns, frameon=False, fontsize=9)
