"""Evolutionary stability and risk dominance in the steal/punish game (the paper's SI, section 1).

Every function takes the keywords of `TheoryParameters.describe()`, as numbers or as arrays that
broadcast together. With r_c = c / s and r_p = p / s - 1, write k = epsilon / (2 (1 - epsilon)).
"""

from types import SimpleNamespace
from typing import Any

import numpy as np

from mesa_models.core.parameters import ParameterError
from mesa_models.punishment import game
from mesa_models.punishment.parameters import TheoryParameters

THIEVES = ("always_steal", "never_steal", "flexible_steal")
VICTIMS = ("punish_theft", "never_punish", "flexible_punish")
EQUILIBRIA = {
    "familiar": game.FAMILIAR,
    "inverted": game.INVERTED,
    "both rigid": ("always_steal", "punish_theft"),
    "both flexible": ("flexible_steal", "flexible_punish"),
}
BISTABLE = "familiar and inverted"


def strategy_payoffs(**parameters: Any) -> tuple[np.ndarray, np.ndarray]:
    """The thief's and the victim's payoffs for a match, [..., thief, victim], among the 5 x 5 strategies."""
    given = _checked(parameters, deterrent=False)
    moves = game.strategy_moves(given.steal_value, given.punish_cost, given.theta)
    s, c, p, rounds = (
        value[..., None, None] for value in (given.steal_value, given.punish_cost, given.punish_damage, given.rounds)
    )
    return game.payoffs(moves[0] * rounds, moves[1] * rounds, s, c, p)


def basic_payoffs(**parameters: Any) -> tuple[np.ndarray, np.ndarray]:
    """The same among `THIEVES` and `VICTIMS`."""
    rows, columns = np.ix_(
        [game.THIEF_STRATEGIES.index(t) for t in THIEVES], [game.VICTIM_STRATEGIES.index(v) for v in VICTIMS]
    )
    thief, victim = strategy_payoffs(**parameters)
    return thief[..., rows, columns], victim[..., rows, columns]


def epsilon_payoffs(**parameters: Any) -> tuple[np.ndarray, np.ndarray]:
    """The same when each player uses its strategy with chance 1 - epsilon, and each other with epsilon / 2."""
    epsilon = _checked(parameters, deterrent=False).epsilon[..., None, None]
    mix = np.where(np.eye(3, dtype=bool), 1 - epsilon, epsilon / 2)
    thief, victim = basic_payoffs(**parameters)
    return mix @ thief @ mix, mix @ victim @ mix


def stable_pairs(**parameters: Any) -> np.ndarray:
    """Which pairs, [..., thief, victim], are an ESS of the epsilon game: strict best responses to each other."""
    _checked(parameters)
    thief, victim = epsilon_payoffs(**parameters)
    return _strictly_best(thief, axis=-2) & _strictly_best(victim, axis=-1)


def _strictly_best(payoffs: np.ndarray, axis: int) -> np.ndarray:
    runner_up = np.take(np.sort(payoffs, axis), [-2], axis)
    # Mixing rounds off, and must not turn a tie into a win.
    return payoffs - runner_up > 1e-13 * np.abs(payoffs).max(axis, keepdims=True)


def ess(**parameters: Any) -> Any:
    """The ESS set by name: one of `EQUILIBRIA`, "familiar and inverted", or "none"."""
    stable = stable_pairs(**parameters)
    found = {name: stable[..., THIEVES.index(t), VICTIMS.index(v)] for name, (t, v) in EQUILIBRIA.items()}
    found = {BISTABLE: found["familiar"] & found["inverted"]} | found
    return _unwrapped(np.select(list(found.values()), list(found), "none"))


def theta_limits(**parameters: Any) -> tuple[Any, Any]:
    """In closed form: the familiar pair is an ESS above the first theta, the inverted below the second.

    They are max(k r_c, 1 - r_p / k) and min(r_c / k, 1 - k r_p).
    """
    k, r_c, r_p = _ratios(parameters)
    return _unwrapped(np.maximum(k * r_c, 1 - r_p / k)), _unwrapped(np.minimum(r_c / k, 1 - k * r_p))


def ess_case(**parameters: Any) -> Any:
    """Which of the paper's six cases the payoffs fall in. Case 1 is the one in its main text."""
    k, r_c, r_p = _ratios(parameters)
    costly, damaging = r_c > 1 / k, r_p > 1 / k
    cases = {6: costly & damaging, 5: costly, 4: damaging, 3: r_c + r_p > 1 / k, 2: r_c + r_p < k}
    return _unwrapped(np.select(list(cases.values()), list(cases), 1))


def risk_dominance_threshold(**parameters: Any) -> Any:
    """Where both are stable, the familiar pair risk-dominates above this theta: r_c / (r_c + r_p)."""
    given = _checked(parameters)
    return _unwrapped(given.punish_cost / (given.punish_cost + given.punish_damage - given.steal_value))


def _ratios(parameters: dict[str, Any]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    given = _checked(parameters)
    if not np.all(given.epsilon > 0):
        raise ParameterError("epsilon must be above 0 for the closed forms")
    k = given.epsilon / (2 * (1 - given.epsilon))
    return k, given.punish_cost / given.steal_value, given.punish_damage / given.steal_value - 1


def _checked(parameters: dict[str, Any], deterrent: bool = True) -> SimpleNamespace:
    values = TheoryParameters.check_arrays(parameters)
    try:
        given = SimpleNamespace(**dict(zip(values, np.broadcast_arrays(*values.values()), strict=True)))
    except ValueError:
        shapes = ", ".join(f"{name} {np.shape(value)}" for name, value in values.items() if np.ndim(value))
        raise ParameterError(f"the arrays must broadcast together; got {shapes}") from None
    if deterrent and not np.all((given.punish_damage > given.steal_value) & (given.steal_value > 0)):
        raise ParameterError("the theory needs punish_damage above steal_value, and steal_value above 0")
    return given


def _unwrapped(values: np.ndarray) -> Any:
    return values if values.ndim else values.item()
