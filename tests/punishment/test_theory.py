from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mesa_models import ParameterError
from mesa_models.punishment import game, theory


def play_out(thief, victim, s, c, p):
    """The mean payoffs a round over the cycles that two reactive strategies can fall into."""
    cycles = set()
    for punished in (0, 1):
        history = []
        for _ in range(6):
            stole = game.REACTIONS[thief][punished]
            punished = game.REACTIONS[victim][stole]
            history.append((stole, punished))
        cycles.add(tuple(sorted(history[-2:])))
    stole, punished = np.mean(list(cycles), axis=(0, 1))
    return stole * s - punished * p, -stole * s - punished * c


@given(st.integers(1, 20), st.integers(1, 20), st.integers(1, 20), st.floats(0, 1))
def test_the_table_follows_from_playing_the_strategies_out(s, c, excess, theta):
    p, thieves, victims = s + excess, game.THIEF_STRATEGIES[:4], game.VICTIM_STRATEGIES[:4]
    derived = np.zeros((5, 5, 2))
    derived[:4, :4] = [[play_out(thief, victim, s, c, p) for victim in victims] for thief in thieves]
    for i in range(4):
        # A flexible player settles on whichever of acting always and never does better.
        derived[4, i] = max(derived[[0, 3], i], key=lambda cell: cell[0])
        derived[i, 4] = max(derived[i, [0, 3]], key=lambda cell: cell[1])
    derived[4, 4] = theta * derived[0, 3] + (1 - theta) * derived[3, 1]
    found = theory.strategy_payoffs(steal_value=s, punish_cost=c, punish_damage=p, theta=theta, rounds=1)
    np.testing.assert_allclose(np.stack(found, axis=-1), derived)


@pytest.fixture(scope="module")
def games():
    rng, n = np.random.default_rng(0), 30_000
    s, (r_c, r_p) = rng.uniform(1, 10, n), 10 ** rng.uniform(-3, 3, (2, n))
    return {
        "steal_value": s,
        "punish_cost": s * r_c,
        "punish_damage": s * (1 + r_p),
        "theta": rng.random(n),
        "epsilon": rng.uniform(0.01, 0.6, n),
    }


def test_the_papers_six_cases_agree_with_best_responses(games):
    s, c, p, theta, epsilon = games.values()
    k, r_c, r_p = epsilon / (2 * (1 - epsilon)), c / s, p / s - 1
    lower, upper = np.maximum(k * r_c, 1 - r_p / k), np.minimum(1 - k * r_p, r_c / k)
    stated = {
        1: np.select([theta > upper, theta < lower], ["familiar", "inverted"], "familiar and inverted"),
        2: np.select([theta > 1 - r_p / k, theta < r_c / k], ["familiar", "inverted"], "both rigid"),
        3: np.select([theta > k * r_c, theta < 1 - k * r_p], ["familiar", "inverted"], "both flexible"),
        4: np.where(theta > k * r_c, "familiar", "both flexible"),
        5: np.where(theta < 1 - k * r_p, "inverted", "both flexible"),
        6: np.full(len(s), "both flexible"),
    }
    cases, found = theory.ess_case(**games), theory.ess(**games)
    for case, expected in stated.items():
        assert (cases == case).sum() > 200
        np.testing.assert_array_equal(found[cases == case], expected[cases == case])
    np.testing.assert_allclose(theory.theta_limits(**games), (lower, upper))
    assert (theory.stable_pairs(**games).sum(axis=(1, 2)) == 1 + (found == theory.BISTABLE)).all()


def test_risk_dominance_is_the_larger_product_of_deviation_losses(games):
    thief, victim = theory.epsilon_payoffs(**games)
    familiar = (thief[:, 2, 0] - thief[:, 0, 0]) * (victim[:, 2, 0] - victim[:, 2, 2])
    inverted = (thief[:, 0, 2] - thief[:, 2, 2]) * (victim[:, 0, 2] - victim[:, 0, 0])
    both = theory.ess(**games) == theory.BISTABLE
    assert both.sum() > 1000
    np.testing.assert_array_equal(
        (familiar > inverted)[both], (games["theta"] > theory.risk_dominance_threshold(**games))[both]
    )


def test_epsilon_payoffs_mix_the_basic_ones():
    thief, _ = theory.epsilon_payoffs(epsilon=0.2, theta=0.5, rounds=1)
    basic, mix = ([[-10, 5, 5], [0, 0, 0], [0, 5, Fraction(5, 2)]], [Fraction(1, 10), Fraction(1, 10), Fraction(8, 10)])
    assert thief[2, 2] == pytest.approx(float(sum(mix[i] * mix[j] * basic[i][j] for i, j in np.ndindex(3, 3))))


def test_ties_are_not_stable():
    assert theory.ess(epsilon=0) == "none"
    assert theory.ess(punish_cost=1000, punish_damage=1000, theta=1) == "none"


def test_scalars_give_scalars_and_arrays_broadcast():
    assert (theory.ess(theta=1), theory.ess_case()) == ("familiar", 1)
    assert theory.ess(theta=[0, 1], punish_cost=[[1], [2], [3]]).shape == (3, 2)
    with pytest.raises(ParameterError, match="punish_damage above steal_value"):
        theory.ess(punish_damage=[20, 5])
    with pytest.raises(ParameterError, match="broadcast"):
        theory.ess(theta=[0, 1], punish_cost=[1, 2, 3])
