import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mesa_models.core.files import atomic_write, csv_text
from mesa_models.core.intervals import difference, estimate, relative_change, share_in_clusters
from mesa_models.core.measures import AMOUNT, SHARE


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("file", "old")]


def test_text_stays_text_in_a_spreadsheet():
    assert csv_text(pd.DataFrame({"=a": ["=1+1", "plain"], "b": [-1, 2]})) == "'=a,b\n'=1+1,-1\nplain,2\n"


@pytest.mark.parametrize("successes", [0, 7, 20])
def test_a_share_has_wilsons_interval(successes):
    expected = stats.binomtest(successes, 20).proportion_ci(method="wilson")
    assert estimate(np.arange(20) < successes)[1:3] == pytest.approx(tuple(expected))


@pytest.mark.parametrize("n", [3, 10, 50, 200])
def test_a_shares_interval_covers_the_truth_even_near_0_and_1(n):
    low, high = np.array([estimate(np.arange(n) < k)[1:3] for k in range(n + 1)]).T
    shares = np.linspace(0.001, 0.999, 999)[:, None]
    coverage = (stats.binom.pmf(np.arange(n + 1), n, shares) * ((low <= shares) & (shares <= high))).sum(axis=1)
    assert coverage.min() > 0.91
    assert 0.945 < coverage.mean() < 0.99


@pytest.mark.parametrize("n", [2, 4, 8])
@pytest.mark.parametrize("centre", [-0.2, 0.5, 3])
def test_a_means_interval_covers_the_truth_at_small_n(n, centre):
    samples = np.random.default_rng(n).normal(centre, 1, (3000, n))
    assert 0.93 < np.mean([(found := estimate(values)).low < centre < found.high for values in samples]) < 0.97


@given(st.lists(st.floats(0, 1) | st.sampled_from([0.0, 1.0]), min_size=1, max_size=9))
def test_a_shares_interval_is_never_impossible_or_empty(values):
    found = estimate(values, SHARE)
    assert np.isnan(found.low) or 0 <= found.low <= found.mean <= found.high <= 1
    assert found.low != found.high or np.ptp(values) < 1e-12


def test_the_ends_of_an_interval_are_printed_apart():
    assert str(estimate(np.ones(20_000, bool))) == "1 [0.9998, 1]"
    assert str(estimate([40, 40, 40])) == "40"


def test_a_mean_has_students_interval_and_leaves_out_nan():
    values = [1.0, 4.0, 2.0, 8.0]
    assert estimate([*values, np.nan])[1:] == pytest.approx((*stats.ttest_1samp(values, 0).confidence_interval(), 4))


def test_the_interval_of_a_difference_covers_the_truth():
    rng = np.random.default_rng(0)
    found = [difference(rng.normal(1, 1, 40), rng.normal(0, 3, 50)) for _ in range(1000)]
    assert 0.92 < np.mean([d.low < 1 < d.high for d in found]) < 0.98


@pytest.mark.parametrize("n", [10, 50])
def test_the_interval_of_a_relative_change_covers_the_truth(n):
    rng = np.random.default_rng(n)
    amounts = rng.gamma(8, size=(2000, 1, n)) * rng.gamma(20, size=(2000, 2, n)) * [[0.7], [1]]
    assert 0.92 < np.mean([(found := relative_change(*pair)).low < -0.3 < found.high for pair in amounts]) < 0.97


@pytest.mark.parametrize("n", [5, 50])
@pytest.mark.parametrize("share", [0.002, 0.5, 0.97])
def test_the_interval_of_a_share_in_clusters_covers_the_truth(n, share):
    rng = np.random.default_rng(n)
    shares = rng.binomial(100, rng.beta(100 * share, 100 * (1 - share), (2000, n))) / 100
    assert np.mean([(found := share_in_clusters(row, 100)).low <= share <= found.high for row in shares]) > 0.92
    assert share_in_clusters(np.ones(n), 100).low > 0.98


def test_a_count_that_is_always_zero_is_no_share():
    assert np.isnan(estimate([0, 0, 0], AMOUNT).high)
