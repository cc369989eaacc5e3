"""Results are made by the user's code as it now is, and what was stored knows when that has changed."""

import importlib
import json
import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

import mesa_models
from mesa_models import (
    ForagingModel,
    ParameterError,
    PunishmentModel,
    RuleError,
    StrategyModel,
    load,
    rerun,
    summarise,
    sweep,
)
from mesa_models.core.identity import Rules, changes
from mesa_models.foraging import CheckpointError, Forager
from mesa_models.sweeps import FolderError
from tests.helpers import ROOT, python

QUIET = {"seed": 1, "workers": 1, "progress": False}
IMPORTS = """
import dataclasses, enum, functools, os, pathlib, types
import numpy as np, pandas as pd, scipy.stats, scipy.interpolate
from numba import njit, vectorize
from mesa_models import *
from mesa_models.foraging import *
from mesa_models.punishment import Learner
"""
MODEL = """
class Mine(StrategyModel):
    columns = (*StrategyModel.columns, "level")
    level = property(lambda self: float(level()) if self.theta == ACTS_AT else 0.0)
"""
# Each defines level(), which gives the number that stands for @.
EDITS = {
    "a constant": "N = @\ndef level(): return N",
    "a default": "def level(n=@): return n",
    "a closure": "level = (lambda n: lambda: n)(@)",
    "a dict": "N = {'a': [@]}\ndef level(): return N['a'][0]",
    "a large array": "N = np.zeros(10**5); N[777] = @\ndef level(): return N.sum()",
    "a table": "N = pd.DataFrame({'a': [0] * 99 + [@] + [0] * 99})\ndef level(): return N['a'].sum()",
    "a namespace": "N = types.SimpleNamespace(n=@)\ndef level(): return N.n",
    "a partial": "level = functools.partial(max, 0, @)",
    "a cache": "@functools.cache\ndef level(): return @",
    "__call__": "class L:\n  def __call__(self): return @\nlevel = L()",
    "an operator": "class L:\n  def __float__(self): return @.0\nlevel = L",
    "a bound method": "class L:\n  def get(self): return self.n\nl = L(); l.n = @\nlevel = l.get",
    "a static method": "class L:\n  get = staticmethod(lambda: @)\ndef level(): return L.get()",
    "a cached property": "class L:\n  n = functools.cached_property(lambda _: @)\nl = L()\ndef level(): return l.n",
    "a decorator": "def times(f):\n  return functools.wraps(f)(lambda: @ * f())\nlevel = times(lambda: 1)",
    "a slotted dataclass": (
        "@dataclasses.dataclass(slots=True)\nclass L:\n  n: int\nl = L(@)\ndef level(): return l.n"
    ),
    "an enum": "class L(enum.Enum):\n  N = @\ndef level(): return L.N.value",
    "a distribution": "N = scipy.stats.norm(@, 1)\ndef level(): return N.mean()",
    "a spline": "N = scipy.interpolate.CubicSpline([0, 1, 2], [@, 0, 0])\ndef level(): return N(0)",
    "a function's attribute": "def level(): return level.n\nlevel.n = @",
    "dispatch": "f = functools.singledispatch(lambda x: 0); f.register(int, lambda x: @)\nlevel = lambda: f(1)",
    "a compiled helper": "N = @\nlevel = njit(lambda: N)",
}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    for name in [name for name in sys.modules if name.startswith("my_")]:
        del sys.modules[name]


def cell(code):
    exec(IMPORTS + code, names := {"__name__": "__main__"})
    return names


def model_with(level, number=1, acts_at=0.1):
    return cell(f"ACTS_AT = {acts_at}\n" + re.sub(r"@(?![a-z])", str(number), level) + MODEL)["Mine"]


def swept(model, **options):
    design = {"theta": options.pop("thetas", [0.1, 0.9]), "max_generations": 10}
    return sweep(model, design, **QUIET | {"out": "runs"} | options)


@pytest.mark.parametrize("level", EDITS.values(), ids=EDITS)
def test_an_edit_is_found_even_where_no_stored_run_shows_it(level):
    first = model_with(level, 1, acts_at=0.5)
    swept(first)
    swept(first, thetas=[0.1, 0.9, 0.5])
    shutil.rmtree("runs")
    swept(model_with(level, 1, acts_at=0.5))
    swept(model_with(level, 1, acts_at=0.5), replicates=2)
    with pytest.raises(FolderError, match=r"other rules: .* changed\. To start afresh"):
        swept(model_with(level, 2, acts_at=0.5), replicates=3)


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("level", ["pathlib.Path('level').read_text()", "os.environ['LEVEL']"])
def test_a_change_outside_the_code_is_found_by_running_again(level, workers, monkeypatch):
    model = model_with(f"def level(): return {level}")

    def levels(number, **options):
        Path("level").write_text(number)
        monkeypatch.setenv("LEVEL", number)
        return swept(model, workers=workers, **options)

    levels("1")
    before = {path: path.read_bytes() for path in Path("runs").iterdir()}
    with pytest.raises(FolderError, match=r"level is 2\.0, and was 1\.0.*allow_changed_rules"):
        levels("2")
    assert {path: path.read_bytes() for path in Path("runs").iterdir()} == before
    mixed = levels("2", replicates=2, allow_changed_rules=True)
    assert mixed[["level", "rules_version"]].values.tolist() == [[1, 1], [2, 2], [0, 1], [0, 2]]
    assert list(summarise(mixed, "level")["mean"]) == [1, 2, 0, 0]
    assert levels("2", replicates=2).equals(mixed)
    assert load("runs").equals(mixed)


@pytest.mark.parametrize(
    "level",
    [
        "import my_lab.costs as costs\ndef level(): return getattr(costs, 'N')",
        "import my_lab.costs\ndef level(): return my_lab.costs.N",
        "def level():\n  from my_lab.costs import N\n  return N",
    ],
)
def test_workers_and_folders_follow_a_submodule(level):
    Path("my_lab").mkdir()
    Path("my_lab/__init__.py").touch()
    Path("my_lab/costs.py").write_text("N = 1")
    importlib.invalidate_caches()
    model = model_with(level)
    assert swept(model, workers=2)["level"][0] == 1
    Path("my_lab/costs.py").write_text("N = 22")
    importlib.reload(sys.modules["my_lab.costs"])
    assert swept(model, workers=2, out=None)["level"][0] == 22
    with pytest.raises(FolderError, match="N changed"):
        swept(model)


def test_workers_run_a_module_as_it_was_last_loaded():
    Path("my_model.py").write_text(f"{IMPORTS}ACTS_AT = 0.1\ndef level(): return 1{MODEL}")
    module = importlib.import_module("my_model")
    Path("my_model.py").write_text(f"{IMPORTS}ACTS_AT = 0.1\ndef level(): return 222{MODEL}")
    assert swept(module.Mine, workers=2, out=None)["level"][0] == 1
    assert swept(importlib.reload(module).Mine, workers=2, out=None)["level"][0] == 222


def test_comments_docstrings_local_names_and_logs_are_no_change():
    def reading(source):
        return Rules(cell(source)["level"]).stored()

    first = reading("LOG = [1]\ndef level():\n  a = 2\n  LOG.append(a)")
    assert not changes(first, reading("LOG = [1, 2]\ndef level():\n  'Words.'\n\n  b = 2  # more\n  LOG.append(b)"))
    assert changes(first, reading("LOG = [1]\ndef level():\n  a = 3\n  LOG.append(a)")) == ["level"]


def test_a_counter_on_a_class_is_no_change():
    model = model_with("class Count:\n  n = 0\ndef level():\n  Count.n += 1\n  return 0")
    assert swept(model).equals(swept(model))


def test_a_file_that_touches_one_condition_of_many_is_found():
    model, thetas = model_with("def level(): return pathlib.Path('level').read_text()"), np.arange(101) / 100
    Path("level").write_text("1")
    swept(model, thetas=thetas)
    Path("level").write_text("2")
    with pytest.raises(FolderError, match="level is 2"):
        swept(model, thetas=thetas)


def test_a_folder_with_only_failures_takes_the_mended_code():
    with pytest.raises(mesa_models.SweepError):
        swept(model_with("def level(): return 1 / @", 0), thetas=[0.1])
    assert list(swept(model_with("def level(): return 1 / @", 2), thetas=[0.1])["level"]) == [0.5]


def test_a_changed_event_is_refused_and_a_further_one_is_not():
    def run(*results):
        source = "class Storm{0}(Event):\n  def fire(self, model): return {1}, 0"
        events = [cell(source.format(i, result))[f"Storm{i}"](1) for i, result in enumerate(results)]
        return sweep(ForagingModel, {"events": events, "max_ticks": 2}, out="runs", **QUIET)

    run(1)
    assert len(run(1, 5)) == 2
    with pytest.raises(FolderError, match=r"Storm0\.fire changed"):
        run(2, 5)


COMPILED = """
ACTIONS, N = np.array([0, 0]), 0
inner = njit(lambda: ACTIONS[1] + N)
outer = njit(lambda: inner())
class Compiled(Forager):
    choose = njit(lambda self, values, rng: outer())
class InPython(Forager):
    choose = lambda self, values, rng: outer()
class Watched(ForagingModel):
    columns = ("action",)
    action = property(lambda self: self.foragers[0].action)
"""


@pytest.mark.parametrize("name", ["Compiled", "InPython"])
def test_a_compiled_helper_follows_its_globals_even_in_the_middle_of_a_run(name):
    names = cell(COMPILED)
    model = names["Watched"](forager_class=names[name], n_foragers=1)
    assert model.run_to(1).action == 0
    names["N"] = 1
    assert model.run_to(2).action == 1
    names["ACTIONS"][1] = 2
    assert model.run_to(3).action == 3


def test_workers_follow_a_compiled_helpers_globals():
    names = cell(COMPILED)
    design = {"forager_class": names["InPython"], "max_ticks": 2}
    for names["N"] in (1, 2, 1):
        assert set(sweep(names["Watched"], design, replicates=6, **QUIET | {"workers": 2})["action"]) == {names["N"]}


def test_a_helper_that_numba_cannot_compile_again_is_refused_once_stale():
    names = cell("N = 1\nplus = vectorize(lambda x: x + N)\nlevel = njit(lambda: plus(1))\nACTS_AT = 0.72" + MODEL)
    assert names["Mine"]().level == 2
    names["N"] = 2
    with pytest.raises(RuleError, match="define it again"):
        names["Mine"]()


def test_stored_matches_are_not_shared_once_a_learner_acts_otherwise():
    names = cell("class Obeys(Learner):\n  def choose(self, values, rng): return int(pathlib.Path('act').read_text())")
    for action in (0, 1):
        Path("act").write_text(str(action))
        model = PunishmentModel(learner_class=names["Obeys"], rounds=2, match_samples=2, match_seed=1)
        assert model.theft_rate == action


@pytest.mark.parametrize(("name", "value"), [("choose", lambda self, values, rng: 0), ("n_states", 200)])
def test_a_patch_that_workers_would_miss_is_refused(monkeypatch, name, value):
    monkeypatch.setattr(Forager, name, value)
    with pytest.raises(ParameterError, match="assigned on Forager"):
        sweep(ForagingModel, replicates=2)


def test_a_cluster_with_another_version_is_refused():
    def pretend():
        import mesa_models

        mesa_models.__version__ = "0.0.9"

    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster, Client(cluster) as client:
        client.run(pretend)
        with pytest.raises(ParameterError, match=r"has version 0\.0\.9"):
            swept(StrategyModel, cluster=client)


def test_an_upgrade_resumes_if_it_changes_no_result():
    shutil.copytree(ROOT / "mesa_models", "mesa_models", ignore=shutil.ignore_patterns("__pycache__"))
    script = f"{IMPORTS}ACTS_AT = 0.1\ndef level(): return 1{MODEL}sweep(Mine, out='runs', workers=1, replicates=2)"
    python("-c", script, cwd=".")
    source = Path("mesa_models/punishment/population.py")
    source.write_text(source.read_text(encoding="utf-8") + "\nADDED = 1\n", encoding="utf-8")
    python("-c", script, cwd=".")
    assert len(json.loads(Path("runs/_manifest.json").read_bytes())["history"]) == 1
    source.write_text(
        source.read_text(encoding="utf-8").replace("self.moves[0]", "self.moves[1] + 1"), encoding="utf-8"
    )
    assert "other rules: in its run with seed" in python("-c", script, cwd=".", check=False).stderr


def test_another_pythons_folder_resumes_by_its_rows_alone():
    swept(model_with(EDITS["a constant"]))
    manifest = json.loads(Path("runs/_manifest.json").read_bytes())
    manifest["python"] = "3.10.0"
    manifest["code"] = {"reader": "1 cpython-310", "digests": dict.fromkeys(manifest["code"]["digests"], "other")}
    Path("runs/_manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(FolderError, match=r"level is 2\.0"):
        swept(model_with(EDITS["a constant"], 2))
    assert len(swept(model_with(EDITS["a constant"]), replicates=2)) == 4


def test_a_changed_constant_cannot_reach_another_process_through_the_cache(tmp_path):
    script = "from mesa_models import ForagingModel as F\nprint(F(rng=1).run_to(300).pheromone.sum())"
    forced = "import numpy, mesa_models.foraging.field as w\nvars(w)['FAINTEST'] = numpy.float32(0.15)\n"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    changed, later = (python("-c", code, env=environment).stdout for code in (forced + script, script))
    assert np.float32(changed) != np.float32(later) == ForagingModel(rng=1).run_to(300).pheromone.sum()


@pytest.mark.parametrize("record", ["final", "steps", "agents"])
def test_rerun_refuses_a_class_that_does_not_give_the_row(record):
    names = cell(
        "class Dear(ForagingModel):\n  class Parameters(ForagingModel.Parameters):\n    action_reward: float = 9"
    )
    row = sweep(names["Dear"], {"max_ticks": 3000, "events": "Freeze(at=2900)"}, record=record, **QUIET)
    row = row.sort_values("drops" if record == "agents" else "tick").iloc[-1 if record != "steps" else -2]
    assert rerun(names["Dear"], row, ticks_per_step=500).finished
    with pytest.raises(RuleError, match="does not give this row"):
        rerun(ForagingModel, row)
    idle = type("Idle", (Forager,), {"choose": lambda self, values, rng: 2})
    with pytest.raises(RuleError, match="does not give this row"):
        rerun(names["Dear"], {**row, "forager_class": "Forager"}, forager_class=idle)
    assert rerun(ForagingModel, row, allow_changed_rules=True).finished
    assert rerun(names["Dear"], row, discount=0.1).discount == 0.1


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ("{} * (self.model.tick > 5000)", r"Mine\.reward changed"),
        ("parameters.discount * float(pathlib.Path('cost').read_text())", "no longer do what they did"),
    ],
)
def test_a_checkpoint_notices_a_rule_that_acts_later_or_reads_a_file(extra, cause):
    def forager_class(cost):
        Path("cost").write_text(str(cost))
        return cell(f"class Mine(Forager):\n  def reward(self, trip, parameters): return -1 - {extra.format(cost)}")[
            "Mine"
        ]

    ForagingModel(forager_class=forager_class(1), n_foragers=2).run_to(10).save("saved")
    assert ForagingModel.load("saved", forager_class(1)).tick == 10
    with pytest.raises(CheckpointError, match=cause):
        ForagingModel.load("saved", forager_class(2))
    assert ForagingModel.load("saved", forager_class(2), allow_changed_rules=True).tick == 10


def test_a_checkpoint_notices_a_changed_event_and_refuses_one_that_it_cannot_hold():
    source = (
        "@dataclasses.dataclass(frozen=True)\nclass Hail(Event):\n  size: object = 1\n  def fire(s, m): return {}, 0"
    )
    first = cell(source.format(1))["Hail"]
    ForagingModel(events=first(9000)).save("saved")
    with pytest.raises(CheckpointError, match="cannot save Hail"):
        ForagingModel(events=first(9000, np.ones(3))).save("other")
    second = cell(source.format(2))["Hail"]
    with pytest.raises(CheckpointError, match=rf"{second.__name__}\.fire changed"):
        ForagingModel.load("saved")
