import errno
import json
import os
import signal
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest

from mesa_models import ForagingModel, StrategyModel, SweepError, load, sweep
from mesa_models.sweeps import FolderError, running
from tests.helpers import ROOT, python
from tests.sweeps.models import Fickle

THETAS = [0.1, 0.5, 0.9]


@pytest.fixture
def fickle(tmp_path):
    def run(thetas=THETAS, **options):
        usual = {"replicates": 2, "seed": 1, "workers": 1, "progress": False, "out": tmp_path / "runs"}
        return sweep(Fickle, {"theta": thetas, "notes": str(tmp_path)}, **usual | options)

    return run


def started(tmp_path):
    """The seeds of the runs begun since the last call."""
    log = tmp_path / "started"
    seeds = log.read_text().split() if log.exists() else []
    log.unlink(missing_ok=True)
    return set(map(int, seeds))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != "_lock"}


def test_only_what_is_missing_is_run(fickle, tmp_path):
    first = fickle()
    assert len(started(tmp_path)) == 6
    assert fickle(seed=None).equals(first)
    assert not started(tmp_path)
    more = fickle([0.7, *THETAS], replicates=3)
    assert started(tmp_path) == set(more["seed"]) - set(first["seed"])
    assert more.equals(fickle([0.7, *THETAS], replicates=3, out=None))
    assert fickle([0.7, *THETAS], replicates=1).equals(fickle([0.7, *THETAS], replicates=1, out=None))


def test_load_and_pandas_read_the_folder_back(fickle, tmp_path):
    table = fickle(record="steps")
    assert load(tmp_path / "runs").equals(table)
    assert pd.read_parquet(tmp_path / "runs").equals(table)
    manifest = json.loads((tmp_path / "runs/_manifest.json").read_text())
    assert (manifest["version"], manifest["model"], manifest["seed"], len(manifest["conditions"])) == (
        1,
        "Fickle",
        1,
        3,
    )
    assert {"mesa", "numba", "numpy"} <= manifest["packages"].keys()


def test_a_folder_of_format_version_1_opens():
    table = load(ROOT / "tests/released/folder_v1")
    assert (list(table["theta"]), list(table["replicate"]), table.attrs["seed"]) == (
        [0.2, 0.2, 0.8, 0.8],
        [0, 1, 0, 1],
        1,
    )


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"seed": 2}, "seed 1, not 2"), ({"record": "steps"}, "record final"), ({"thetas": [0.1, 0.2]}, "lacks its row")],
)
def test_another_experiments_folder_is_refused_and_left_alone(fickle, tmp_path, options, reason):
    fickle()
    before = contents(tmp_path / "runs")
    with pytest.raises(FolderError, match=f"{reason}.*To start afresh"):
        fickle(**options)
    assert contents(tmp_path / "runs") == before


def test_a_folder_of_other_files_is_refused(fickle, tmp_path):
    (tmp_path / "thesis.txt").touch()
    with pytest.raises(FolderError, match="not a sweep's folder"):
        fickle(out=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


RULES = """
from mesa_models.foraging import Forager, rules
COST = {cost}
def extra(forager):  # {comment}
    return COST * (forager.action > {action})
class Mine(Forager):
    def reward(self, made_trip, parameters):
        return rules.reward(self, made_trip, parameters) - extra(self)
"""


def test_changed_rules_are_refused_but_a_changed_comment_is_not(tmp_path):
    def run(**changes):
        cell = {"__name__": "__main__"}
        exec(RULES.format(**{"cost": 1, "action": 2, "comment": ""} | changes), cell)
        sweep(ForagingModel, {"forager_class": cell["Mine"], "max_ticks": 2}, out=tmp_path, progress=False)

    run()
    run(comment="a remark\n")
    for changes in ({"cost": 2}, {"action": 3}):
        with pytest.raises(FolderError, match="other rules"):
            run(**changes)


def test_a_damaged_batch_is_named(fickle, tmp_path):
    fickle()
    (part,) = (tmp_path / "runs").glob("part-*")
    part.write_bytes(part.read_bytes()[:100])
    with pytest.raises(FolderError, match=part.name):
        fickle()


def test_failed_runs_are_listed_and_tried_again(fickle, tmp_path):
    (tmp_path / "fail").touch()
    with pytest.raises(SweepError):
        fickle()
    assert list(pd.read_csv(tmp_path / "runs/_failures.csv")["error"]) == ["ZeroDivisionError: on purpose"] * 2
    (tmp_path / "fail").unlink()
    assert fickle().equals(fickle(out=None))
    assert not (tmp_path / "runs/_failures.csv").exists()


def test_a_dead_worker_is_noticed_and_the_sweep_resumes(fickle, tmp_path):
    (tmp_path / "die").touch()
    with pytest.raises(SweepError, match="worker process died"):
        fickle(workers=2, replicates=20)
    (tmp_path / "die").unlink()
    assert fickle(workers=2, replicates=20).equals(fickle(replicates=20, out=None))


def test_a_full_disk_gives_a_clear_error_and_the_folder_resumes(fickle, tmp_path, monkeypatch):
    room = iter([True] * 3)

    def fsync(descriptor):
        if not next(room, False):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        patch.setattr(running, "BATCH_ROWS", 1)
        with pytest.raises(OSError, match="No space left"):
            fickle()
    assert len(load(tmp_path / "runs")) == 2
    assert fickle().equals(fickle(out=None))


@pytest.mark.parametrize("how", ["ctrl-c", "kill"])
def test_a_stopped_sweep_loses_no_batch_repeats_none_and_leaves_no_process(fickle, tmp_path, how):
    (tmp_path / "slow").touch()
    script = f"""
import signal
from mesa_models import sweep
from tests.sweeps.models import Fickle
signal.signal(signal.SIGINT, signal.default_int_handler)
design = dict(theta={THETAS}, notes={str(tmp_path)!r})
sweep(Fickle, design, replicates=300, seed=1, workers=2, out={str(tmp_path / "runs")!r})
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=ROOT, start_new_session=True, stderr=subprocess.DEVNULL
    ) as parent:
        while len(list(tmp_path.glob("runs/part-*"))) < 2:
            assert parent.poll() is None
            time.sleep(0.05)
        with pytest.raises(FolderError, match="in use"):
            fickle(replicates=300)
        children = psutil.Process(parent.pid).children(recursive=True)
        os.killpg(parent.pid, signal.SIGINT) if how == "ctrl-c" else parent.kill()
    _, left = psutil.wait_procs(children, timeout=10)
    assert len(children) >= 2
    assert [child for child in left if child.status() != psutil.STATUS_ZOMBIE] == []
    saved = set(load(tmp_path / "runs")["seed"])
    assert 0 < len(saved) < 900
    (tmp_path / "slow").unlink()
    started(tmp_path)
    resumed = fickle(replicates=300)
    assert started(tmp_path) == set(resumed["seed"]) - saved
    assert resumed.equals(fickle(replicates=300, out=None))


@pytest.mark.slow
def test_many_short_runs_make_few_files(tmp_path):
    table = sweep(StrategyModel, {"max_generations": 10}, replicates=100_000, out=tmp_path, progress=False)
    assert table["seed"].nunique() == 100_000
    assert len(list(tmp_path.iterdir())) < 300


@pytest.mark.slow
def test_memory_is_flat_as_runs_grow(tmp_path):
    script = """
import sys, psutil
from mesa_models import ForagingModel, sweep
for replicates in (3000, 10_000):
    design = dict(max_ticks=40, ticks_per_step=1, width=100, n_foragers=5)
    sweep(ForagingModel, design, replicates=replicates, record="steps", workers=1, out=sys.argv[1], load=False)
    print(psutil.Process().memory_info().rss)
"""
    few, many = map(int, python("-c", script, tmp_path).stdout.split())
    assert many < 1.2 * few
