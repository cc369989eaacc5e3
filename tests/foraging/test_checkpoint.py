import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mesa_models import ForagingModel
from mesa_models.foraging import CheckpointError, Forager, rules
from tests.foraging.strategies import SMALL, timelines
from tests.helpers import ROOT, rows, run


@pytest.fixture
def saved(tmp_path):
    ForagingModel(**SMALL, rng=1).run_to(250).save(tmp_path / "colony.npz")
    return tmp_path / "colony.npz"


def rewrite(path, **changes):
    arrays = dict(np.load(path))
    header = json.loads(arrays["header"].tobytes()) | changes.pop("header", {})
    np.savez(path, **arrays | changes | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})


@given(timeline=timelines, tick=st.integers(0, 600))
def test_a_reloaded_run_goes_on_exactly(tmp_path, timeline, tick):
    original = ForagingModel(**SMALL, events=timeline, record_agents=True, rng=5).run_to(tick)
    original.save(tmp_path / "colony")
    loaded = ForagingModel.load(tmp_path / "colony")
    assert loaded.parameters.as_dict() == original.parameters.as_dict()
    pd.testing.assert_frame_equal(rows(run(loaded)), rows(run(original)), check_exact=True)
    assert loaded.datacollector.get_agent_vars_dataframe().equals(original.datacollector.get_agent_vars_dataframe())
    assert loaded.event_log.equals(original.event_log)
    assert loaded.steps == original.steps
    assert [f.q_table.tobytes() for f in loaded.foragers] == [f.q_table.tobytes() for f in original.foragers]


def test_a_finished_run_reloads_as_finished(tmp_path):
    original = run(ForagingModel(**SMALL, rng=1))
    original.step()
    original.save(tmp_path / "colony")
    loaded = ForagingModel.load(tmp_path / "colony")
    assert not loaded.running
    assert rows(loaded).equals(rows(original))


def test_a_file_of_format_version_1_opens_and_goes_on():
    loaded = ForagingModel.load(ROOT / "tests/released/checkpoint_v1.npz")
    assert (loaded.tick, loaded.population) == (250, 10)
    expected = ForagingModel(**loaded.initial_parameters.as_dict(), rng=loaded.seed).run_to(250)
    assert rows(run(loaded)).equals(rows(run(expected)))


class Thrifty(Forager):
    def __init__(self, model):
        super().__init__(model)
        self.spent = 0.0

    def reward(self, made_trip, parameters):
        self.spent += 0.001
        return super().reward(made_trip, parameters) - self.spent


def test_a_subclass_keeps_its_own_attributes(tmp_path):
    original = ForagingModel(**SMALL, forager_class=Thrifty, rng=1).run_to(200)
    original.save(tmp_path / "colony")
    with pytest.raises(CheckpointError, match="forager_class=Thrifty"):
        ForagingModel.load(tmp_path / "colony")
    assert rows(run(ForagingModel.load(tmp_path / "colony", Thrifty))).equals(rows(run(original)))
    original.foragers[0].memory = {1, 2}
    with pytest.raises(CheckpointError, match=r"Thrifty\.memory"):
        original.save(tmp_path / "colony")


def test_changed_rules_are_refused(saved, monkeypatch):
    monkeypatch.setattr(Forager, "reward", lambda *arguments: rules.reward(*arguments) - 0.1)
    with pytest.raises(CheckpointError, match="other rules"):
        ForagingModel.load(saved)


@pytest.mark.parametrize("keep", [0, 0.1, 0.5, 0.99])
def test_a_truncated_file_is_refused(saved, keep):
    saved.write_bytes(saved.read_bytes()[: int(keep * saved.stat().st_size)])
    with pytest.raises(CheckpointError, match="cut short"):
        ForagingModel.load(saved)


def test_foreign_files_are_refused_and_never_unpickled(tmp_path):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "unpickled",)

    (tmp_path / "a").write_bytes(pickle.dumps(Touches()))
    np.savez(tmp_path / "b.npz", header=np.array([Touches()]))
    np.savez(tmp_path / "c.npz", other=np.zeros(3))
    for name in ("a", "b.npz", "c.npz"):
        with pytest.raises(CheckpointError, match="not a foraging checkpoint"):
            ForagingModel.load(tmp_path / name)
    assert not (tmp_path / "unpickled").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"header": {"version": 3}}, "format version 3"),
        ({"state": np.full(8, 10**6)}, "damaged"),
        ({"table": np.full(8, 99)}, "damaged"),
        ({"pheromone": np.zeros((2, 3, 3))}, "damaged"),
        ({"header": {"tick": 10**6}}, "damaged"),
    ],
)
def test_a_file_that_does_not_add_up_is_refused(saved, changes, message):
    rewrite(saved, **changes)
    with pytest.raises(CheckpointError, match=message):
        ForagingModel.load(saved)
