import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from mesa_models.foraging import READINGS, Freeze, Site
from mesa_models.punishment import human
from mesa_models.studies import STUDIES, reproduce
from mesa_models.studies.foraging import colonies, dilemma, readings
from mesa_models.studies.lab import Lab
from tests.helpers import ROOT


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
    assert set(re.findall(r'href="#(.*?)"', page)) <= set(re.findall(r'id="(.*?)"', page))
    assert page.count('class="verdict ') == (claims["source"] != "ours").sum()
    assert "far smaller samples" in page
    assert "likely, but not certain" in page
    assert claims.groupby("study")["reading"].first()[["fig3", "death"]].tolist() == ["", "code"]


def test_a_second_reading_stands_beside_the_first(tmp_path):
    both, alone = (
        reproduce("emergence", tmp_path, quick=True, workers=1, reading=given) for given in (["code", "table"], "table")
    )
    assert both["measured_under_table"].tolist() == alone["measured"].tolist() != both["measured"].tolist()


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


@pytest.mark.slow
def test_the_headline_verdicts_are_those_of_the_manual(tmp_path):
    manual = (ROOT / "docs/reproducing.md").read_text(encoding="utf-8")
    rows = [row.split(" | ") for row in re.findall(r"^\| (`[\w-]+` \| .*) \|$", manual, re.M)]
    headline = {f"`{name}`" for name, study in STUDIES.items() if study.headline}
    pinned = [
        (study.strip("`"), claim, verdict) for study, _, claim, verdict, *_ in (r for r in rows if r[0] in headline)
    ]
    assert list(reproduce(out=tmp_path)[["study", "claim", "verdict"]].itertuples(index=False)) == pinned


def test_the_example_colony_is_the_median_one(tmp_path):
    runs = colonies.conditions(Lab(tmp_path, workers=1), {0: {"max_ticks": 3000}}, replicates=5, **READINGS["code"])[0]
    assert runs.ends["trip_rate"].nunique() == 5
    assert runs.median().finish()["trip_rate"] == runs.ends["trip_rate"].median()


@pytest.fixture(scope="module")
def trained():
    model = dilemma.Recast(**READINGS["code"], rng=1).run_to(20_000)
    assert model.trail
    assert 5 < model.free_riders < 35
    return model


def test_the_codes_births_are_no_more_than_the_parents(trained):
    born = trained.branch(readings.BirthUpToParents(None, "free_rider", 40, "shared"))
    assert born.population == 40 + trained.free_riders
    assert born.event_log[["asked", "affected"]].to_numpy().tolist() == [[40, trained.free_riders]]


def test_a_fresh_world_keeps_only_the_tables(trained):
    fresh = trained.branch(readings.FreshWorld())
    assert not fresh.pheromone.any()
    for forager, before in zip(fresh.foragers, trained.foragers, strict=True):
        assert (forager.cell.site, forager.carrying) == (Site.HOME, False)
        assert np.array_equal(forager.q_table, before.q_table)


@pytest.mark.parametrize("count", [0, 5, 35, 40, None])
def test_casting_gives_each_role_its_tables_and_its_own_trips(trained, count):
    cast = trained.branch(Freeze(), dilemma.CastRoles(count=count))
    assert cast.cast_as_free_riders == (trained.free_riders if count is None else count)
    foragers = {forager.unique_id: forager for forager in cast.foragers}
    for identity, role, _ in cast.cast:
        assert any(np.array_equal(foragers[identity].q_table, f.q_table) for f in trained.foragers if f.role == role)
    assert cast.run_to(21_000).colony_trips == pytest.approx(cast.trip_rate)


def test_a_colony_with_no_trail_is_not_cast():
    model = dilemma.Recast(events=dilemma.CastRoles(0, 5), max_ticks=1000, rng=0)
    assert np.isnan(model.finish()["colony_trips"])
