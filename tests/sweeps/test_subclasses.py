"""Subclasses in a sweep."""

import pytest

from mesa_models import ForagingModel, ParameterError, StrategyModel, load, rerun, sweep
from mesa_models.foraging import Freeze

QUIET = {"seed": 1, "workers": 1, "progress": False}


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
