import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"


def shared(name):
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"needs ../shared/{name}, which is not distributed")
    return path


def reference(name):
    return pd.read_csv(shared(f"reference/{name}.csv"))


def rows(model):
    return model.datacollector.get_model_vars_dataframe()


def run(model):
    model.run_model()
    return model


def as_status(row):
    """What the foraging app should say of a row of its download."""
    roles = f"{row['droppers']} droppers, {row['free_riders']} free-riders of {row['population']}"
    return f"Tick {row['tick']:,}: {'a trail' if row['trail'] else 'no trail'}, {roles}"


def z_score(a, b):
    a, b = np.asarray(a, float), np.asarray(b, float)
    return (a.mean() - b.mean()) / np.sqrt(a.var(ddof=1) / len(a) + b.var(ddof=1) / len(b))


def python(*arguments, cwd=ROOT, check=True, **options):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, timeout=900, **options
    )
    assert not check or done.returncode == 0, done.stderr
    return done
