"""Whether a checkpoint is being opened under the rules that saved it."""

import copy
import hashlib
from typing import Any

import numpy as np

from mesa_models.core.content import code_in
from mesa_models.core.identity import Rules, changes
from mesa_models.core.interrupts import Pace
from mesa_models.foraging.running import MOST_WORK, run_ticks

TRIAL_TICKS = 300
TRIAL_TURNS = 200_000  # which shortens the trial of a large colony, where 50 cells count as a turn


def read_rules(model: Any) -> dict[str, Any]:
    events = code_in([*model.pending_events, *model._repeats.values()])
    return Rules(type(model), *model.parameters.code(), *model.colony.classes, *events).stored()


def trial(model: Any) -> dict[str, Any]:
    """What the foragers' rules make of the next ticks, in a copy.

    No event fires and no `step` runs, since a user's may write files, this checkpoint among them.
    """
    ticks = max(min(TRIAL_TURNS // (1 + model.population + model.width * model.height // 50), TRIAL_TICKS), 3)
    return {"ticks": ticks, "digest": _digest_after(model, ticks)}


def change_since(header: dict[str, Any], model: Any) -> str | None:
    """How the rules of a restored model differ from those that its header describes, in words."""
    if header["version"] == 1:
        same = header["rules"] == _version_1_digest(type(model), model.parameters.forager_class)
    elif names := changes(header["code"], read_rules(model)):
        return f"{', '.join(names)} changed"
    else:
        same = header["trial"]["digest"] == _digest_after(model, min(header["trial"]["ticks"], TRIAL_TICKS))
    return None if same else "its foragers no longer do what they did"


def _digest_after(model: Any, ticks: int) -> str:
    twin = copy.deepcopy(model, {id(model.datacollector): model.datacollector})
    until, pace = twin.tick + ticks, Pace(1, MOST_WORK)
    try:
        while twin.tick < until:
            run_ticks(twin, until, pace)
    except Exception as error:  # That a rule is about to fail is no reason to lose the run so far.
        return type(error).__name__
    return _digest(twin, np.array([(*forager.coordinate, forager.trips) for forager in twin.foragers]))


def _version_1_digest(model_class: type, forager_class: type) -> str:
    """That format holds no reading of the code, and its trial is of a small new colony."""
    model = model_class(
        n_foragers=6, width=9, height=8, target_dx=4, target_dy=3, initial_exploration_rate=0.5,
        exploration_decay=0.5, max_ticks=900, ticks_per_step=300, forager_class=forager_class,
        events=None, rng=0,
    )  # fmt: skip
    for scheduler in ("random", "parallel", "sequential"):
        model.scheduler = scheduler
        model.step()
    return _digest(model)


def _digest(model: Any, *more: np.ndarray) -> str:
    arrays = model.pheromone, *(forager.q_table for forager in model.foragers), *more
    # Single precision hides the last digit, in which maths libraries differ.
    return hashlib.sha256(b"".join(array.astype("<f4").tobytes() for array in arrays)).hexdigest()
