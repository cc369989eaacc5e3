"""Against an independent implementation of the same rules."""

import numpy as np
import pytest

from mesa_models import ForagingModel, sweep
from mesa_models.foraging import READINGS, Birth, Death, Freeze, MoveTarget
from tests.helpers import reference

EVENTS = {
    "none": [],
    "death of all droppers": [Death(role="dropper", fraction=1)],
    "death of half the droppers": [Death(role="dropper", fraction=0.5)],
    "death of all free-riders": [Death(role="free_rider", fraction=1)],
    "birth of 20 from droppers": [Birth(parent_role="dropper", count=20)],
    "birth of 20 from free-riders": [Birth(parent_role="free_rider", count=20)],
    "freeze": [Freeze()],
    "freeze and move target to (-6, 6)": [Freeze(), MoveTarget(dx=-6, dy=6)],
    "move target to (-6, 6)": [MoveTarget(dx=-6, dy=6)],
}


def z_against(row, measure, values):
    variance = np.var(values, ddof=1) / len(values) + row[f"{measure}_std"] ** 2 / row["n"] + 0.01
    return (np.mean(values) - row[f"{measure}_mean"]) / np.sqrt(variance)


@pytest.mark.parametrize(
    "settings", [slice(1), pytest.param(slice(1, None), marks=pytest.mark.slow)], ids=["defaults", "others"]
)
def test_settings(settings):
    scores = {}
    for _, row in reference("foraging/settings")[settings].iterrows():
        values = dict(pair.split("=") for pair in row["setting"].split() if pair != "defaults")
        runs = sweep(ForagingModel, values, replicates=100, seed=1, progress=False)
        scores |= {(row["setting"], name): z_against(row, name, runs[name]) for name in ("trip_rate", "free_riders")}
    print(f"largest |z| of {len(scores)}: {max(map(abs, scores.values())):.2f}")
    assert not {key: z for key, z in scores.items() if not abs(z) < 4}


@pytest.mark.slow
def test_events():
    table = reference("foraging/events").set_index("event")
    colonies = (ForagingModel(rng=seed).run_to(50_000) for seed in range(100))
    established = [colony for colony in colonies if colony.trail and colony.free_riders]
    scores = {}
    for name, row in table.iterrows():
        found = []
        for colony in established:
            branch = colony.branch(*EVENTS[name])
            found.append(
                (
                    branch.run_to(52_000).trip_rate,
                    branch.run_to(100_000).trip_rate,
                    branch.free_riders,
                    branch.population,
                )
            )
        measures = ("trip_rate_52k", "trip_rate_100k", "free_riders_100k", "foragers_100k")
        scores |= {
            (name, m): z_against(row, m, values) for m, values in zip(measures, np.transpose(found), strict=True)
        }
    print(f"largest |z| of {len(scores)}: {max(map(abs, scores.values())):.2f}")
    assert not {key: z for key, z in scores.items() if not abs(z) < 4}


def test_the_labs_own_code():
    fixed = READINGS["code"] | {"max_ticks": 10_000}
    runs = sweep(ForagingModel, fixed=fixed, replicates=200, seed=1, record="steps", workers=1, progress=False)
    scores = [
        z_against(row, name, runs[name][runs["tick"] == row["tick"]])
        for _, row in reference("foraging/lab_code").iterrows()
        for name in ("trip_rate", "free_riders")
    ]
    print(f"largest |z| of {len(scores)}: {np.abs(scores).max():.2f}")
    assert np.abs(scores).max() < 4


def test_no_trail_forms_without_evaporation():
    runs = sweep(ForagingModel, {"evaporation_rate": 1}, replicates=10, seed=1, workers=1, progress=False)
    assert runs["efficiency"].mean() < 0.05
