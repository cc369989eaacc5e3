"""What version 0.1.0 stored opens whole, and goes on."""

import shutil

import pandas as pd
import pytest

from mesa_models import load
from mesa_models.foraging import CheckpointError, Forager
from mesa_models.sweeps import FolderError
from tests.released.cases import FOLDERS, HERE, QUIET, Costly, Thrifty, digests, rows_of, saved_colony


def copy_of(name, tmp_path):
    return shutil.copytree(HERE / "folders" / name.replace(" ", "_"), tmp_path / "runs")


@pytest.mark.parametrize("name", FOLDERS)
def test_a_folder_opens_and_resumes(name, tmp_path):
    folder = copy_of(name, tmp_path)
    old = load(folder)
    assert digests(old) == digests(pd.read_parquet(folder))
    more = FOLDERS[name](replicates=3, out=folder, **QUIET)
    assert digests(more[more["replicate"] < 2][list(old)]) == digests(old)
    assert digests(load(folder)) == digests(more)
    if name != "array":  # whose seeds came from its text, and now come from its content
        assert digests(more) == digests(FOLDERS[name](replicates=3, **QUIET))


def test_a_folder_is_checked_as_far_as_its_format_allows(tmp_path, monkeypatch):
    folder = copy_of("own classes", tmp_path)
    first, whole = min(folder.glob("part-*")), load(folder)
    shutil.copy(first, first.with_stem(first.stem + " (1)"))
    assert load(folder).equals(whole)
    whole[:1].to_parquet(folder / "part-00000009.parquet")
    with pytest.raises(FolderError, match="repeats runs"):
        load(folder)
    (folder / "part-00000009.parquet").unlink()
    monkeypatch.setattr(Thrifty, "reward", Forager.reward)
    with pytest.raises(FolderError, match="other rules"):
        FOLDERS["own classes"](replicates=3, out=folder, **QUIET)


def test_a_checkpoint_of_ones_own_classes_goes_on_exactly(monkeypatch):
    assert digests(rows_of(Costly.load(HERE / "own_classes_v1.npz"))) == digests(rows_of(saved_colony()))
    monkeypatch.setattr(Thrifty, "reward", Forager.reward)
    with pytest.raises(CheckpointError, match="other rules"):
        Costly.load(HERE / "own_classes_v1.npz")
