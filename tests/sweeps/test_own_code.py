"""A sweep runs the user's code as it now is, and a folder knows when that has changed."""

import importlib

import pytest

from mesa_models import ForagingModel, ParameterError, RuleError, StrategyModel, load, rerun, sweep
from mesa_models.core.fingerprint import fingerprint
from mesa_models.foraging import Forager, Freeze, rules
from mesa_models.sweeps import FolderError

QUIET = {"seed": 1, "workers": 1, "progress": False}


def cell(code, names=None):
    exec(code, names := {"__name__": "__main__"} if names is None else names)
    return names


def test_workers_run_a_module_as_it_was_last_loaded(tmp_path, monkeypatch):
    source = "from mesa_models import StrategyModel\nclass Mine(StrategyModel):\n    columns = ('mark',)\n    mark = {}"
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_model.py").write_text(source.format(1))
    module = importlib.import_module("my_model")

    def marks():
        return set(sweep(module.Mine, replicates=4, **QUIET | {"workers": 2})["mark"])

    (tmp_path / "my_model.py").write_text(source.format(222))
    assert marks() == {1}
    importlib.reload(module)
    assert marks() == {222}


def test_a_patch_that_workers_would_miss_is_refused(monkeypatch):
    monkeypatch.setattr(Forager, "choose", lambda self, values, rng: 0)
    with pytest.raises(ParameterError, match="assigned on Forager"):
        sweep(ForagingModel, replicates=2)
    with pytest.raises(RuleError, match="cannot be assigned"):
        rules.DROP_AMOUNT = 0


def test_a_compiled_rule_follows_a_changed_global():
    names = cell(
        "from numba import njit\nfrom mesa_models.foraging import Forager\nACTION = 2\n"
        "class Mine(Forager):\n    choose = njit(lambda self, values, rng: ACTION)"
    )
    for names["ACTION"] in (2, 3):
        assert ForagingModel(forager_class=names["Mine"]).run_to(5).foragers[0].action == names["ACTION"]


def test_a_changed_event_is_refused_by_the_folder(tmp_path):
    source = (
        "from mesa_models.foraging import Event\nclass Storm(Event):\n    def fire(self, model):\n        return {}, 0"
    )
    sweep(ForagingModel, {"events": cell(source.format(1))["Storm"](1), "max_ticks": 2}, out=tmp_path, **QUIET)
    with pytest.raises(FolderError, match="other rules"):
        sweep(ForagingModel, {"events": cell(source.format(2))["Storm"](1), "max_ticks": 2}, out=tmp_path, **QUIET)


@pytest.mark.parametrize(
    "value",
    [
        "functools.cache(lambda: {})",
        "functools.partial(max, {})",
        "types.SimpleNamespace(a={})",
        "range({})",
        "pd.Series([0] * 99 + [{}] + [0] * 99)",
    ],
)
def test_the_digest_follows_what_a_rule_uses_and_nothing_else(value):
    def digest(number, more=""):
        source = (
            f"import functools, types, pandas as pd\nused = {value.format(number)}\nrule = lambda self: (used, "
            "self.model)\n"
        )
        return fingerprint(cell(source + more)["rule"]).digest

    assert digest(1) == digest(1, "model = 5") != digest(2)


class Shorter(ForagingModel):
    class Parameters(ForagingModel.Parameters):
        max_ticks: int = 1000
        ticks_per_step: int = 500
        events: object = Freeze(950)


def test_a_new_default_keeps_the_parameters_range_and_nature(tmp_path):
    assert sweep(Shorter, {"ticks_per_step": [100, 500], "events": [None, Freeze(5)]}, **QUIET)["seed"].nunique() == 1
    with pytest.raises(ParameterError, match="ticks_per_step must be"):
        Shorter(ticks_per_step=0)
    with pytest.raises(ParameterError, match="cannot change"):
        Shorter().max_ticks = 2000
    Shorter().save(tmp_path / "saved")
    assert Shorter.load(tmp_path / "saved").finish()["events_fired"] == "Freeze(at=950)"


def test_a_constructor_in_mesas_usual_style_can_be_swept_and_rerun():
    class Usual(StrategyModel):
        def __init__(self, tenths=1, seed=None):
            super().__init__(theta=len(range(tenths)) / 10, max_generations=10, seed=seed)

    (row,) = sweep(Usual, {"tenths": 3}, **QUIET).itertuples()
    again = rerun(Usual, row)
    assert (again.theta, again.seed) == (0.3, row.seed)


def test_a_final_row_has_had_all_its_steps_if_the_users_code_could_tell():
    class Counting(StrategyModel):
        columns = ("rows",)
        rows = property(lambda self: self.steps)

    assert sweep(Counting, {"max_generations": 500}, **QUIET)["rows"].item() == 5
    plain = StrategyModel(max_generations=500)
    assert (plain.finish()["generation"], plain.steps) == (500, 2)


def test_some_columns_of_a_folder_still_say_what_was_run(tmp_path):
    sweep(StrategyModel, {"theta": 0.1}, out=tmp_path, **QUIET)
    assert list(load(tmp_path, ["outcome"])) == ["theta", "condition", "replicate", "seed", "outcome"]
    with pytest.raises(ParameterError, match="did you mean 'outcome'"):
        load(tmp_path, ["outcom"])
