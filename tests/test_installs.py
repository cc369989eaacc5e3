"""Wherever the dependencies are, and wherever the output goes."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from mesa_models import load
from mesa_models.core.bytecode import is_users
from tests.helpers import ROOT, python

SWEEP = """
import numpy as np, scipy.stats, networkx
from mesa_models import StrategyModel, sweep
class Mine(StrategyModel):
    columns = ("mine",)
    mine = property(lambda self: scipy.stats.norm.cdf(np.float64(0)) * len(networkx.path_graph(2)))
print(sweep(Mine, {"max_generations": 5}, replicates=4, workers=2)["mine"].sum())
"""


def test_a_parallel_sweep_with_its_dependencies_on_pythonpath(tmp_path):
    venv.create(tmp_path / "bare")
    (tmp_path / "libraries").mkdir()
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        (tmp_path / "libraries" / path.name).symlink_to(path)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path / "libraries"), str(ROOT)])}
    done = subprocess.run([tmp_path / "bare/bin/python", "-c", SWEEP], env=environment, capture_output=True, text=True)
    assert done.stdout == "4.0\n", done.stderr


def test_a_package_is_a_library_if_an_installer_put_it_there(tmp_path, monkeypatch):
    for name in ("theirs", "ours"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").touch()
    (tmp_path / "theirs-1.dist-info").mkdir()
    (tmp_path / "theirs-1.dist-info/RECORD").write_text("theirs/__init__.py,,\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert [is_users(name) for name in ("ours.part", "theirs.part", "numpy", "json", "math")] == [True] + [False] * 4


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_output_that_cannot_hold_a_letter_names_it(encoding, tmp_path):
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    done = python(ROOT / "run_batch.py", "reproduce", "ess", "--quick", cwd=tmp_path, env=environment)
    assert "THETA" in done.stdout


def test_a_sweep_finishes_though_nobody_reads_what_it_says(tmp_path):
    command = [sys.executable, ROOT / "run_batch.py", "sweep", "strategy", "--replicates", "9", "--workers", "1"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as sweeping:
        sweeping.stdout.close()
    assert (sweeping.returncode, len(load(tmp_path / "runs/strategy"))) == (0, 9)


def test_a_reader_that_stops_early_is_no_error():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, ROOT / "run_batch.py", "list"], **pipes) as command:
        command.stdout.close()
        assert (command.stderr.read(), command.wait()) == (b"", 0)
