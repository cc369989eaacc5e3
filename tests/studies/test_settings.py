"""A user's settings and models reach the studies, or are refused."""

import pandas as pd
import pytest
from numba import njit

from mesa_models import ForagingModel, ParameterError, PunishmentModel, StrategyModel, parameter
from mesa_models.foraging import Forager, Freeze
from mesa_models.punishment import Learner
from mesa_models.studies import STUDIES, reproduce
from mesa_models.studies.catalogue import PAPERS

SHORT = {"max_ticks": 8000}


class Impatient(ForagingModel):
    class Parameters(ForagingModel.Parameters):
        discount: float = 0.5


class Rained(ForagingModel):
    class Parameters(ForagingModel.Parameters):
        rain: float = parameter(0.5, "Share of the pheromone that each step washes away", 0, 1)

    def step(self):
        self.pheromone[:] *= 1 - self.rain
        super().step()


class Lazy(Forager):
    @njit
    def choose(self, values, rng):
        return 2


class Timid(Learner):
    @njit
    def choose(self, values, rng):
        return 0


@pytest.fixture
def run(tmp_path):
    return lambda names, **options: reproduce(names, tmp_path, quick=True, workers=1, **options)


def test_a_setting_stands_over_the_reading_and_is_named_in_the_report(run, tmp_path):
    table = {"discount": 0.5, "initial_exploration_rate": 0.01, "target_dy": "5"}
    claims = run("emergence", settings=SHORT | table)
    assert "discount=0.5" in claims["settings"][0]
    assert "your own settings" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert claims["measured"][0] == run("emergence", settings=SHORT, reading="table")["measured"][0]
    assert claims["measured"][0] != run("emergence", settings=SHORT)["measured"][0]


def test_a_models_own_defaults_stand_over_the_reading(run):
    by_model = run("emergence", model=Impatient, settings=SHORT)
    assert by_model["measured"][0] == run("emergence", settings=SHORT | {"discount": 0.5})["measured"][0]


def test_a_models_own_rules_and_parameters_act(run):
    dry, wet = (run("emergence", model=Rained, settings=SHORT | {"rain": rain})["measured"][0] for rain in (0, 1))
    assert run("emergence", settings=SHORT)["measured"][0] == dry != wet


def test_agents_rules_act_in_both_papers(run, tmp_path):
    claims = run(["fig4a", "emergence"], settings=SHORT | {"forager_class": Lazy, "learner_class": Timid})
    assert claims["verdict"].tolist() == ["partly", "not reproduced"]  # A thief who never steals has lost.
    assert pd.read_csv(tmp_path / "emergence.csv").query("measure == 'droppers'")["mean"].max() == 0


def test_a_run_too_short_to_recover_in_is_not_a_failure(tmp_path):
    claims = reproduce("death", tmp_path, workers=1, settings={"max_ticks": 8000})
    assert claims["verdict"][:2].tolist() == ["reproduced", "inconclusive"]


@pytest.mark.parametrize("name", ["death-share", "crafty", "dilemma"])
def test_with_no_colony_to_measure_a_claim_is_inconclusive(run, name):
    last = run(name, settings={"max_ticks": 4000, "can_drop": False}).iloc[-1]
    assert last["verdict"] in ("inconclusive", "unclear")
    assert last["finding"].startswith("No run")


def test_on_a_terrain_the_studies_that_move_the_target_are_left_out(run, tmp_path):
    claims = run(["emergence", "freezing", "offsets"], settings=SHORT | {"terrain": "gate"})
    assert claims[["study", "settings"]].to_numpy().tolist() == [["emergence", "terrain=gate, max_ticks=8000"]]
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("Not run") == 2


def test_a_study_that_varies_a_setting_says_so(run, tmp_path):
    claims = run(["payoffs", "fig4a"], settings={"punish_cost": 2})
    assert claims["settings"].tolist() == ["punish_cost=2.0", ""]
    assert "does not use your punish_cost" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        ("death", {"settings": {"discont": 1}}, "did you mean 'discount'"),
        ("fig3", {"settings": {"evaporation_rate": 1}}, "'evaporation_rate'"),
        ("death", {"settings": {"discount": [0.1, 0.2]}}, "discount must be a number"),
        ("death", {"settings": {"events": Freeze(1)}}, "each study sets its own"),
        ("death", {"settings": {"max_ticks": 1500}}, "four windows"),
        ("death", {"reading": "cod"}, "did you mean 'code'"),
        ("death", {"model": StrategyModel}, "subclass of ForagingModel"),
        ("death", {"model": [Rained, Impatient]}, "both stand for ForagingModel"),
        ("fig4a", {"settings": {"punish_cost": 1}}, "punish_cost has no effect on fig4a"),
        ("literal", {"settings": SHORT | {"discount": 0.8}}, "discount has no effect"),
        ("exact", {"settings": {"mutation_rate": 0.3}}, "mutation_rate has no effect"),
        ("fig4a", {"model": type("Mine", (PunishmentModel,), {})}, "Mine has no effect on fig4a"),
    ],
)
def test_what_cannot_act_is_refused(run, tmp_path, names, options, message):
    with pytest.raises(ParameterError, match=message):
        run(names, **options)
    assert not (tmp_path / "report.html").exists()


@pytest.mark.slow
def test_every_foraging_study_copes_with_colonies_that_find_no_trail(run):
    names = [study.name for study in PAPERS[1].studies]
    claims = run(names, settings={"max_ticks": 2000, "window": 500, "forager_class": Lazy}, model=Rained)
    assert claims.groupby("study")["verdict"].agg(set)["death"] == {"inconclusive"}
    assert claims["settings"].str.contains("Rained").all()


@pytest.mark.slow
def test_a_setting_changes_every_punishment_study_that_it_is_said_to_reach(run, tmp_path):
    names = [study.name for study in PAPERS[0].studies if study is not STUDIES["human"]]
    tables = []
    for settings in ({}, {"steal_value": 4, "learning_rate": 0.1, "population_size": 50, "epsilon": 0.1}):
        claims = run(names, settings=settings)
        tables.append({name: (tmp_path / f"{name}.csv").read_bytes() for name in names})
    assert claims["settings"].all()
    assert [name for name in names if tables[0][name] == tables[1][name]] == []
