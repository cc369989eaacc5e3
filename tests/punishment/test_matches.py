import random

import numpy as np
import pytest
from numba import njit
from scipy import special, stats

from mesa_models import ParameterError, PunishmentModel, RuleError, play_matches, trace_match
from mesa_models.punishment import Learner, Match, game, rules
from tests.helpers import z_score
from tests.plain.punishment import play_match

STOLE_UNPUNISHED, UNPUNISHED_THEN_STOLE, PUNISHED_THEN_STOLE = 0b10, 0b01, 0b11


def played(*players, **values):
    match = Match(*players, rounds=6000, rng=1, **values)
    while not match.finished:
        match.move()
    return match


def test_a_thief_who_is_never_punished_reaches_its_fixed_point():
    match = Match("learner", "never_punish", steal_bias=2)
    while not match.finished:
        match.move(1 if match.thiefs_turn else None)  # Left to itself, it may settle on stealing every other round.
    thief = match.thief
    assert thief.acting[STOLE_UNPUNISHED, 1] == pytest.approx(7 / (1 - 0.95**2))
    assert thief.waiting[UNPUNISHED_THEN_STOLE] == pytest.approx(0.95 * 7 / (1 - 0.95**2))


def test_a_vengeful_victim_of_a_rigid_thief_reaches_its_fixed_point():
    victim = played("always_steal", "learner", punish_bias=11, perceived_cost=3).victim
    assert victim.acting[PUNISHED_THEN_STOLE, 1] == pytest.approx((11 - 3 - 0.95 * 5) / (1 - 0.95**2))


@pytest.mark.parametrize(("bias", "stole", "felt"), [(11, 1, 6), (11, 0, -5), (-52, 1, -57), (-52, 0, -57)])
def test_a_positive_punish_bias_counts_only_after_a_theft(bias, stole, felt):
    match = Match(punish_bias=bias, learning_rate=1)
    match.move(stole), match.move(1)
    assert match.victim.acting[stole, 1] == felt
    assert match.trace()["victim_payoff"].item() == -5 * stole - 5


@pytest.mark.parametrize("lead", [-3, -0.5, 0, 1.2, 5])
def test_choice_is_a_softmax(lead):
    rng, player = np.random.default_rng(0), Learner(is_thief=True, inverse_temperature=2)
    acted = sum(rules.choose(player, (1.0, 1 + lead / 2), rng) for _ in range(20_000))
    assert stats.binomtest(acted, 20_000, special.expit(lead)).pvalue > 1e-4


def test_a_trace_is_the_match_that_play_matches_plays():
    values = {"punish_cost": 3, "inverse_temperature": 0.1, "rng": 4}  # so that the thief never settles
    trace, (row,) = trace_match(**values), play_matches(**values).itertuples()
    assert (trace["thief_payoff"].sum(), trace["victim_payoff"].sum()) == (row.thief_payoff, row.victim_payoff)
    assert 0 < trace["stole"][1000:].mean() == row.theft_rate < 1


@pytest.mark.parametrize(("steal_bias", "punish_bias"), [(0, 0), (11, 0), (0, 11), (-6, -52)])
def test_it_agrees_with_plain_python(steal_bias, punish_bias):
    common, source = {"steal_bias": steal_bias, "punish_bias": punish_bias, "rounds": 200}, random.Random(0)
    plain = np.array([play_match(source, c=3, **common) for _ in range(250)])
    ours = play_matches(4000, punish_cost=3, rng=0, **common)
    assert abs(z_score(plain[:, 0], ours["thief_payoff"])) < 4
    assert abs(z_score(plain[:, 1], ours["victim_payoff"])) < 4


def test_the_thief_wins_73_percent_of_drawn_payoff_matches():
    matches = play_matches(**game.draw_payoffs(20_000, 1), rng=2)
    assert (matches["outcome"] == "thief_steals").mean() == pytest.approx(0.73, abs=0.02)


def test_any_parameter_may_be_an_array():
    # With no discount, abstaining never gains a value, so the thief cannot settle on stealing every other round.
    values = {"rounds": [10, 500, 10], "steal_value": [1, 2, 3], "punish_bias": -99, "discount": 0}
    matches = play_matches(**values, steal_bias=[99, 99, 99], rng=0)
    assert matches["thief_payoff"][1] > 900 > 30 >= matches["thief_payoff"].drop(1).max()
    assert matches.equals(play_matches(**values, steal_bias=99, rng=matches.attrs["seed"]))


@pytest.mark.parametrize("inverse_temperature", [0, 1e308])
def test_extreme_temperatures_are_finite_and_right(inverse_temperature):
    matches = play_matches(50, inverse_temperature=inverse_temperature, steal_bias=-9999, rng=0)
    assert matches["theft_rate"].mean() == pytest.approx(0 if inverse_temperature else 0.5, abs=0.01)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"punish_cost": [1, np.nan]}, "punish_cost must be"),
        ({"punish_cost": [1, -1, 2]}, "punish_cost must be"),
        ({"punish_cost": []}, "punish_cost must be"),
        ({"rounds": [1, 2.5, 3]}, "rounds must be a whole number"),
        ({"n": 3, "discount": [0.1, 0.2]}, "one for each of the 3 matches"),
        ({"n": 10**9}, "n must be"),
        ({"cost": 1}, "unknown parameter 'cost'"),
    ],
)
def test_a_bad_parameter_is_named(values, message):
    with pytest.raises(ParameterError, match=message):
        play_matches(**values)


def wolf(self, value, reward, next_values, parameters):
    new = rules.learn(self, value, reward, next_values, parameters)
    return new if new < value or not self.is_thief else (new + value) / 2


def test_a_learning_rule_does_the_same_in_python_and_compiled():
    plain, compiled = (type("Wolf", (Learner,), {"learn": rule}) for rule in (wolf, njit(wolf)))
    tables = [play_matches(20, rounds=100, learner_class=kind, rng=1) for kind in (plain, compiled, Learner)]
    assert tables[0].equals(tables[1])
    assert not tables[0].equals(tables[2])
    stored = [
        PunishmentModel(rounds=50, match_samples=2, learner_class=kind, rng=1).population.payoffs
        for kind in (plain, compiled, Learner)
    ]
    assert np.array_equal(stored[0], stored[1])
    assert not np.array_equal(stored[0], stored[2])


@pytest.mark.parametrize("wrap", [lambda rule: rule, njit])
@pytest.mark.parametrize(
    ("name", "broken"), [("choose", lambda self, values, rng: 2), ("learn", lambda self, v, r, n, p: np.inf)]
)
def test_a_result_out_of_range_raises(name, broken, wrap):
    with pytest.raises(RuleError, match=name):
        play_matches(learner_class=type("Broken", (Learner,), {name: wrap(broken)}))
