import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from mesa_models.core.intervals import Estimate
from mesa_models.punishment import human
from mesa_models.studies import STUDIES, reproduce
from mesa_models.studies.claims import Check, Claim

HOLDS, UNCLEAR, FAILS, MISSING = (
    Check("x", Estimate(mean, mean - 1, mean + 1, 9), above=0) for mean in (2, 0.5, -1, np.nan)
)


@pytest.mark.parametrize(
    ("checks", "verdict", "sentence"),
    [
        ([HOLDS, HOLDS], "reproduced", "X is 2 [1, 3], which is above 0."),
        ([HOLDS, UNCLEAR], "partly", "X is 0.5 [-0.5, 1.5], which is not clearly above 0."),
        ([HOLDS, UNCLEAR, FAILS], "partly", "X is -1 [-2, 0], which is not above 0."),
        ([UNCLEAR], "not reproduced", "X is 0.5 [-0.5, 1.5], which is not clearly above 0."),
        ([MISSING], "not reproduced", "X could not be measured."),
    ],
)
def test_a_verdict_follows_from_the_intervals(checks, verdict, sentence):
    claim = Claim("", "", checks)
    assert (claim.verdict, claim.sentence) == (verdict, sentence)


@pytest.mark.parametrize("everything", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_each_study_gives_a_figure_a_table_and_its_place_in_the_report(tmp_path, everything):
    names = [name for name, study in STUDIES.items() if everything or study.headline]
    people = human.simulate_participants(40, rng=0).assign(
        **{n: lambda t, k=k: 1 + t["subject"] // k % 4 for k, n in enumerate("scp", 2)}
    )
    for file in ("fixed_payoffs.csv", "random_payoffs.csv"):
        people.to_csv(tmp_path / file)
    claims = reproduce(names if everything else [], tmp_path / "out", quick=True, workers=1, data=tmp_path)
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    for name in names:
        assert np.asarray(Image.open(tmp_path / f"out/{name}.png").convert("L")).std() > 10
        assert len(pd.read_csv(tmp_path / f"out/{name}.csv")) > 0
    assert page.count('src="data:image/png') == len(names)
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert page.count('class="verdict ') == 2 * len(claims)
    assert "far smaller samples" in page
    assert claims.groupby("study")["calibrated"].all()[["fig3", "death"]].tolist() == [False, True]


def test_a_second_call_resumes_and_gives_the_same_report(tmp_path):
    def made():
        reproduce("FIG3", tmp_path, quick=True, workers=1)
        return (tmp_path / "report.html").read_bytes(), {
            path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.parquet")
        }

    report, runs = made()
    assert runs
    assert made() == (report, runs)


def test_without_the_participants_data_the_report_says_where_to_get_it(tmp_path):
    assert reproduce("human", tmp_path).empty
    assert human.DATA_SOURCE in (tmp_path / "report.html").read_text(encoding="utf-8")
