import os
import shutil

from tests.helpers import ROOT, python

SCRIPT = "import mesa_models as m; print(m.__file__, m.play_matches(4, rounds=200, rng=1).thief_payoff.sum())"


def test_an_edited_rule_is_compiled_afresh_and_an_unedited_one_is_not(tmp_path):
    shutil.copytree(ROOT / "mesa_models", tmp_path / "mesa_models", ignore=shutil.ignore_patterns("__pycache__"))
    cold, warm = (python("-c", SCRIPT, cwd=tmp_path) for _ in range(2))
    assert str(tmp_path) in cold.stdout
    assert "compiling" in cold.stderr
    assert (warm.stdout, warm.stderr) == (cold.stdout, "")
    # The edit is in another file than the kernel, where Numba would not see it.
    update = tmp_path / "mesa_models/core/learning.py"
    update.write_text(update.read_text().replace("value + learning_rate *", "value + 0.1 * learning_rate *"))
    assert python("-c", SCRIPT, cwd=tmp_path).stdout != cold.stdout


def test_it_runs_where_no_cache_can_be_written(tmp_path):
    shutil.copytree(ROOT / "mesa_models", tmp_path / "mesa_models", ignore=shutil.ignore_patterns("__pycache__"))
    # Files in the way of the cache's folders stop even root.
    for package in tmp_path.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    blocked = str(tmp_path / "mesa_models/__pycache__")
    environment = os.environ | {"HOME": blocked, "XDG_CACHE_HOME": blocked, "NUMBA_CACHE_DIR": blocked}
    assert str(tmp_path) in python("-c", SCRIPT, cwd=tmp_path, env=environment).stdout
    assert not list(tmp_path.rglob("*.nbi"))
