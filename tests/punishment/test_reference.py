"""Against the authors' own results, at their sample sizes, by the code that makes our figures."""

import numpy as np
import pytest

from mesa_models import play_matches
from mesa_models.studies.lab import Lab
from mesa_models.studies.punishment import biases, learners, strategies
from tests.helpers import reference

VARIANTS = {"w=0.01": "w = 0.01", "w=0.0001": "w = 0.0001", "mu=0.01": "mutation 0.01", "perceived": biases.PERCEIVED}


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path, seed=1)


def assert_agrees(ours, theirs, columns, largest):
    """Pool blocks of ten neighbouring x values, and compare the largest and the mean gap."""
    blocks = np.minimum(np.arange(len(theirs)) // 10, 9)
    shares = theirs[list(columns.values())].div(theirs["n"], axis=0)
    gaps = np.abs(ours[list(columns)].groupby(blocks).mean().to_numpy() - shares.groupby(blocks).mean().to_numpy())
    print(f"largest gap {gaps.max():.3f}, mean {gaps.mean():.3f}")
    assert gaps.max() < largest
    assert gaps.mean() < 0.03


def assert_strategies_agree(lab, variant, theirs):
    columns = {"familiar": "familiar", "inverted": "inverted"}
    assert_agrees(strategies.evolve(lab, variant).groupby("theta")[list(columns)].mean(), theirs, columns, 0.08)


def assert_biases_agree(lab, variant, theirs):
    assert_agrees(
        biases.evolve(lab, variant),
        theirs,
        {"evolved_steal_bias": "steal_bias", "evolved_punish_bias": "punish_bias"},
        0.2,
    )


def test_fig3(lab):
    assert_strategies_agree(lab, "defaults", reference("punishment/fig3"))


def test_fig4a(lab):
    theirs, columns = (
        reference("punishment/fig4a"),
        {"thief_steals": "thief_steals", "victim_punishes": "victim_punishes"},
    )
    assert_agrees(learners.over_cost(lab).groupby("punish_cost")[list(columns)].mean(), theirs, columns, 0.08)


def test_fig4b(lab):
    assert_biases_agree(lab, "defaults", reference("punishment/fig4b"))


@pytest.mark.slow
def test_fig_s5(lab):
    for name, theirs in reference("punishment/figS5").groupby("variant"):
        assert_strategies_agree(lab, VARIANTS[name], theirs)


@pytest.mark.slow
def test_fig_s6(lab):
    for name, theirs in reference("punishment/figS6").groupby("variant"):
        assert_biases_agree(lab, VARIANTS[name], theirs)


def test_stored_match_payoffs():
    scores, rng = [], np.random.default_rng(1)
    for (cost, steal, punish), roles in reference("punishment/match_payoffs").groupby(
        ["cost", "steal_bias", "punish_bias"]
    ):
        matches = play_matches(100, punish_cost=cost, steal_bias=steal, punish_bias=punish, rng=rng)
        for row in roles.itertuples():
            ours = matches[f"{row.role}_payoff"]
            scores.append((ours.mean() - row.mean) / np.sqrt(ours.var() / 100 + row.sd**2 / row.n + 1e-9))
    print(f"largest |z| of {len(scores)}: {np.abs(scores).max():.2f}")
    assert np.abs(scores).max() < 5


def test_drawn_payoffs_and_their_regression(lab):
    counts, theirs = (reference("punishment/random_learners_counts"), reference("punishment/random_learners_logit"))
    matches, ours = learners.drawn_payoffs(lab)
    assert matches["thief_steals"].mean() == pytest.approx(counts["thief_steals"].item() / counts["n"].item(), abs=0.02)
    errors = (ours["high"] - ours["mean"]).to_numpy() / 1.96
    assert (np.abs(ours["mean"].to_numpy() - theirs["coefficient"]) < 4 * np.hypot(errors, theirs["se"])).all()
    np.testing.assert_allclose(errors, theirs["se"], rtol=0.15)
