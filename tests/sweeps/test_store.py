import errno
import json
import os
import platform
import shutil
import signal
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mesa_models import StrategyModel, SweepError, load, sweep
from mesa_models.sweeps import FolderError, replay, running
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
    assert len(started(tmp_path)) == replay.FEWEST
    more = fickle([0.7, *THETAS], replicates=3)
    assert set(more["seed"]) - set(first["seed"]) <= (again := started(tmp_path))
    assert len(again & set(first["seed"])) == replay.FEWEST
    assert more.equals(fickle([0.7, *THETAS], replicates=3, out=None))
    assert fickle([0.7, *THETAS], replicates=1).equals(fickle([0.7, *THETAS], replicates=1, out=None))


def test_load_and_pandas_read_the_folder_back(fickle, tmp_path):
    table = fickle(record="steps")
    assert load(tmp_path / "runs").equals(table)
    assert pd.read_parquet(tmp_path / "runs").sort_values(["condition", "replicate"], ignore_index=True).equals(table)
    manifest = json.loads((tmp_path / "runs/_manifest.json").read_text())
    assert [manifest[name] for name in ("version", "model", "seed", "runs")] == [2, "Fickle", 1, 6]
    assert manifest["python"] == platform.python_version()
    assert (manifest["defaults"] | manifest["conditions"][0]).items() >= {"theta": 0.1, "rounds": 5000}.items()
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
    [
        ({"seed": 2}, "seed 1, not 2"),
        ({"record": "steps"}, "record final"),
        ({"paired": True}, "paired False"),
        ({"thetas": [0.1, 0.2]}, "lacks its row"),
    ],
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


@given(place=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7))
def test_any_flipped_bit_in_a_part_is_found(fickle, tmp_path, place, bit):
    if not (tmp_path / "runs").exists():
        fickle()
    part = min((tmp_path / "runs").glob("part-*"))
    whole = part.read_bytes()
    flipped = bytearray(whole)
    flipped[int(place * len(whole))] ^= 1 << bit
    part.write_bytes(flipped)
    for read in (fickle, lambda: load(tmp_path / "runs")):
        with pytest.raises(FolderError, match=f"{part.name} is damaged"):
            read()
    part.write_bytes(whole)


def test_a_copy_of_a_part_counts_once_and_a_strangers_part_is_refused(fickle, tmp_path):
    table = fickle()
    part = min((tmp_path / "runs").glob("part-*"))
    for name in (f"{part.stem} (1)", "part-00000077"):
        shutil.copy(part, part.with_stem(name))
    assert load(tmp_path / "runs").equals(table)
    assert fickle().equals(table)
    fickle(seed=2, out=tmp_path / "other")
    shutil.copy(tmp_path / "other" / part.name, part.with_stem("part-00000078"))
    with pytest.raises(FolderError, match=r"part-00000078\.parquet was not written by this sweep"):
        load(tmp_path / "runs")


@pytest.mark.parametrize("which", [min, max])
def test_a_missing_part_is_named_and_its_runs_are_done_again(fickle, tmp_path, which):
    fickle(replicates=1)
    table = fickle()
    (part := which((tmp_path / "runs").glob("part-*"))).unlink()
    with pytest.raises(FolderError, match=f"{part.name} is missing"):
        load(tmp_path / "runs")
    assert fickle().equals(table)
    assert load(tmp_path / "runs").equals(table)


def test_a_folder_that_has_lost_its_list_gets_a_new_one(fickle, tmp_path):
    table = fickle()
    (tmp_path / "runs/_parts.json").unlink()
    with pytest.warns(UserWarning, match="is missing"):
        assert fickle().equals(table)
    assert len(json.loads((tmp_path / "runs/_parts.json").read_bytes())) == len(list(tmp_path.glob("runs/part-*")))


def test_a_changed_default_is_named(fickle, tmp_path):
    fickle()
    manifest = json.loads((tmp_path / "runs/_manifest.json").read_bytes())
    manifest["defaults"]["rounds"] = 4000
    (tmp_path / "runs/_manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(FolderError, match="the default of rounds is 5000, and was 4000"):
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


@pytest.mark.parametrize(("writes", "saved"), [(5, 1), (6, 1), (7, 2), (8, 2)])
def test_a_full_disk_gives_a_clear_error_and_the_folder_resumes(fickle, tmp_path, monkeypatch, writes, saved):
    room = iter([True] * writes)

    def fsync(descriptor):
        if not next(room, False):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        patch.setattr(running, "BATCH_ROWS", 1)
        with pytest.raises(OSError, match="No space left"):
            fickle()
    with pytest.warns(UserWarning, match=f"holds {saved} of 6 runs"):
        assert len(load(tmp_path / "runs")) == saved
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
    with pytest.warns(UserWarning, match="of 900 runs"):
        saved = set(load(tmp_path / "runs")["seed"])
    assert 0 < len(saved) < 900
    (tmp_path / "slow").unlink()
    started(tmp_path)
    resumed = fickle(replicates=300)
    assert len(started(tmp_path)) == 900 - len(saved) + min(replay.FEWEST, len(saved))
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
