import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mesa_models.core.files import atomic_write, csv_text
from mesa_models.core.intervals import difference, estimate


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


def test_a_mean_has_students_interval_and_leaves_out_nan():
    values = [1.0, 4.0, 2.0, 8.0]
    assert estimate([*values, np.nan])[1:] == pytest.approx((*stats.ttest_1samp(values, 0).confidence_interval(), 4))


def test_the_interval_of_a_difference_covers_the_truth():
    rng = np.random.default_rng(0)
    found = [difference(rng.normal(1, 1, 40), rng.normal(0, 3, 50)) for _ in range(1000)]
    assert 0.92 < np.mean([d.low < 1 < d.high for d in found]) < 0.98
