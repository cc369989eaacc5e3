"""How two Q-learners play the steal/punish game.

A state is the last two moves, as two bits with the latest lowest. A player has values for acting in
each state on its own turn, and for waiting in each on the other's.
"""

from collections.abc import Callable
from math import exp, isfinite

import numpy as np

from mesa_models.core.compiling import Row, rule
from mesa_models.core.errors import RuleError
from mesa_models.core.learning import best_of, q_update

N_STATES = 4
# Beyond this, a softmax between two actions rounds to certainty.
CERTAIN = 37.0

PLAYER = np.dtype(
    [
        ("acting", np.float64, (N_STATES, 2)),
        ("waiting", np.float64, (N_STATES,)),
        ("inverse_temperature", np.float64),
        ("is_thief", np.bool_),
    ],
    align=True,
)

MATCH_SETTINGS = (
    *("steal_value", "punish_cost", "punish_damage", "perceived_cost", "steal_bias", "punish_bias"),
    *("learning_rate", "discount", "inverse_temperature"),
)
MATCH = np.dtype(
    [
        *((name, np.float64) for name in MATCH_SETTINGS),
        ("rounds", np.int64),
        ("state", np.uint32),
        ("thefts", np.int64),
        ("punishments", np.int64),
        ("early_thefts", np.int64),  # in the rounds that are left out when a match is judged
        ("early_punishments", np.int64),
    ],
    align=True,
)


@rule
def learn(player: Row, value: float, reward: float, next_values: tuple[float, ...], parameters: Row) -> float:
    """The new Q-value of the move just made, or waited out. `next_values` has one entry if it waits next."""
    return q_update(value, reward, best_of(next_values), parameters.learning_rate, parameters.discount)


@rule
def choose(player: Row, values: tuple[float, float], rng: np.random.Generator) -> int:
    """Softmax: 1 to steal or punish, 0 to do nothing."""
    lead = player.inverse_temperature * (values[1] - values[0])
    greedy, gap = int(lead > 0), abs(lead)
    if gap > CERTAIN:
        return greedy
    # The lesser action has chance 1 / (1 + e^gap). The series is below that divisor, so it can spare exp.
    draw = rng.random()
    if draw * (2 + gap + 0.5 * gap * gap) >= 1:
        return greedy
    return greedy ^ int(draw * (1 + exp(gap)) < 1)


@rule
def decide(player: Row, match: Row, rng: np.random.Generator, choose: Callable[..., int]) -> int:
    action = choose(player, (player.acting[match.state, 0], player.acting[match.state, 1]), rng)
    if not 0 <= action <= 1:
        raise RuleError("choose() must return 0 or 1")
    return action


@rule
def thief_moves(thief: Row, victim: Row, match: Row, steals: int, learn: Callable[..., float]) -> None:
    match.thefts += steals
    felt = steals * (match.steal_value + match.steal_bias)
    _both_learn(thief, victim, match, steals, felt, steals * -match.steal_value, learn)


@rule
def victim_moves(thief: Row, victim: Row, match: Row, punishes: int, learn: Callable[..., float]) -> None:
    match.punishments += punishes
    # A taste for punishing is a taste for revenge, but a distaste is for all punishing.
    bias = match.punish_bias if match.state & 1 else min(match.punish_bias, 0.0)
    felt = punishes * (bias - match.perceived_cost)
    _both_learn(victim, thief, match, punishes, felt, punishes * -match.punish_damage, learn)


@rule
def _both_learn(
    mover: Row,
    other: Row,
    match: Row,
    action: int,
    mover_reward: float,
    other_reward: float,
    learn: Callable[..., float],
) -> None:
    state = match.state
    after = (2 * state + action) % N_STATES
    acted = learn(mover, mover.acting[state, action], mover_reward, (mover.waiting[after],), match)
    waited = learn(other, other.waiting[state], other_reward, (other.acting[after, 0], other.acting[after, 1]), match)
    if not isfinite(acted + waited):
        raise RuleError("learn() must return a finite number")
    mover.acting[state, action], other.waiting[state], match.state = acted, waited, after


@rule
def play_together(
    matches: np.ndarray,
    thieves: np.ndarray,
    victims: np.ndarray,
    n_rounds: int,
    rng: np.random.Generator,
    learn: Callable[..., float],
    choose: Callable[..., int],
) -> None:
    """Play some more rounds of a few matches. Each move waits on the one before, so the processor
    gets through several matches, a move from each in turn, faster than one after another.
    """
    for _ in range(n_rounds):
        for i in range(len(matches)):
            thief_moves(thieves[i], victims[i], matches[i], decide(thieves[i], matches[i], rng, choose), learn)
        for i in range(len(matches)):
            victim_moves(thieves[i], victims[i], matches[i], decide(victims[i], matches[i], rng, choose), learn)
