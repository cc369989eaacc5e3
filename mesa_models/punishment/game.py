"""The steal/punish game of Morris, MacGlashan, Littman and Cushman (2017), and its fixed strategies."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

THIEF_STRATEGIES = ("always_steal", "steal_after_punishment", "steal_unless_punished", "never_steal", "flexible_steal")
VICTIM_STRATEGIES = ("punish_anything", "punish_theft", "punish_non_theft", "never_punish", "flexible_punish")
FAMILIAR = ("flexible_steal", "punish_theft")
INVERTED = ("always_steal", "flexible_punish")

# What a rigid strategy does after the other's 0 (nothing) and 1 (a theft or a punishment).
REACTIONS = {
    "always_steal": (1, 1),
    "steal_after_punishment": (0, 1),
    "steal_unless_punished": (1, 0),
    "never_steal": (0, 0),
    "punish_anything": (1, 1),
    "punish_theft": (0, 1),
    "punish_non_theft": (1, 0),
    "never_punish": (0, 0),
}

# Thefts and punishments a round, [thief, victim]. Two reactive strategies get the mean over their
# cycles, and a flexible one its best response. `strategy_moves` fills in the two cells that vary.
_THEFTS = np.array([[1, 1, 1, 1, 1], [1, 0.5, 0.5, 0, 0], [0, 0.5, 0.5, 1, 0], [0, 0, 0, 0, 0], [1, 0, 1, 1, 0]])
_PUNISHMENTS = np.array([[1, 1, 0, 0, 0], [1, 0.5, 0.5, 0, 0], [1, 0.5, 0.5, 0, 0], [1, 0, 1, 0, 0], [1, 0, 0, 0, 0]])


def payoffs(thefts: Any, punishments: Any, steal_value: Any, punish_cost: Any, punish_damage: Any) -> tuple[Any, Any]:
    """The thief's and the victim's objective payoffs."""
    return (thefts * steal_value - punishments * punish_damage, 0.0 - thefts * steal_value - punishments * punish_cost)


def strategy_moves(steal_value: ArrayLike, punish_cost: ArrayLike, theta: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Thefts and punishments a round between the fixed strategies, indexed [..., thief, victim]."""
    worth_punishing = np.less_equal(punish_cost, steal_value)
    zeros = np.zeros((*np.broadcast(worth_punishing, theta).shape, *_THEFTS.shape))
    thefts, punishments = zeros + _THEFTS, zeros + _PUNISHMENTS
    deterrable, flexible = THIEF_STRATEGIES.index("steal_unless_punished"), -1
    thefts[..., deterrable, flexible] = ~worth_punishing
    punishments[..., deterrable, flexible] = worth_punishing
    thefts[..., flexible, flexible] = theta
    return thefts, punishments


def draw_payoffs(n: int, rng: Any = None) -> dict[str, np.ndarray]:
    """The paper's drawn payoffs: s and c from U(0, 10), and p from U(s, s + 20)."""
    steal_value, punish_cost, excess = np.random.default_rng(rng).uniform(0, (10, 10, 20), (n, 3)).T
    return {"steal_value": steal_value, "punish_cost": punish_cost, "punish_damage": steal_value + excess}


def draw_learning(n: int, rng: Any = None) -> dict[str, np.ndarray]:
    """The paper's drawn learning parameters."""
    drawn = np.random.default_rng(rng).uniform((0.05, 10, 0.75), (0.25, 100, 0.99), (n, 3)).T
    return dict(zip(("learning_rate", "inverse_temperature", "discount"), drawn, strict=True))
