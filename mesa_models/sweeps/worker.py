"""A task, in this process or in a worker's."""

import copy
import os
import signal
import threading
import time
import traceback
from contextlib import suppress
from typing import Any

from mesa_models.core import interrupts, mesa_internals
from mesa_models.core.content import SCALARS
from mesa_models.core.model import Simulation
from mesa_models.sweeps.plan import Run
from mesa_models.sweeps.tasks import Task

Columns = dict[str, list[Any]]
Outcome = tuple[Run, Columns | str]


def run_task(model_class: type[Simulation], values: list[dict[str, Any]], record: str, task: Task) -> list[Outcome]:
    """Each run's columns, or the traceback of its error. There are `values` for each run."""
    if len(task) > 1:
        with suppress(Exception):  # Each run is then done alone, to get its own outcome.
            return list(
                zip(task, interrupts.unheld(_run_together, model_class, values, record, task[0][2]), strict=True)
            )
    outcomes: list[Outcome] = []
    for given, run in zip(values, task, strict=True):
        try:
            outcomes.append((run, interrupts.unheld(_run_alone, model_class, given, record, run[2])))
        except Exception:
            outcomes.append((run, traceback.format_exc()))
    return outcomes


def _run_alone(model_class: type[Simulation], values: dict[str, Any], record: str, seed: int) -> Columns:
    return _finish(model_class.seeded(seed, _own_copy(values, record)), record)


def _run_together(model_class: type[Simulation], values: list[dict[str, Any]], record: str, seed: int) -> list[Columns]:
    """Run the common history once, and branch from it as late as each run allows."""
    name = str(model_class.parts_by)
    trunk, outcomes = model_class.seeded(seed, _own_copy(values[0], record) | {name: None}), []
    for given in values:
        value = copy.deepcopy(given[name])
        branch = trunk.run_to(trunk.common_time(trunk.parameters.replace(**{name: value}))).branch()
        branch.part_with(value)
        outcomes.append(_finish(branch, record))
    trunk.discard()
    return outcomes


def _own_copy(values: dict[str, Any], record: str) -> dict[str, Any]:
    """A run that changed a value would otherwise reach the next in its process, so results would depend on workers."""
    values = {name: value if isinstance(value, SCALARS) else copy.deepcopy(value) for name, value in values.items()}
    return values | ({"record_agents": True} if record == "agents" else {})


def _finish(model: Simulation, record: str) -> Columns:
    if record == "final":
        columns = {name: [value] for name, value in model.finish().items()}
    else:
        model.run_model()
        columns = model.datacollector.model_vars if record == "steps" else agent_columns(model)
    model.discard()
    return columns


def agent_columns(model: Simulation) -> Columns:
    collector = model.datacollector
    if model.time_unit not in collector.model_vars:
        raise ValueError(f'record="agents" needs {model.time_unit} among the columns')
    steps = zip(collector.model_vars[model.time_unit], mesa_internals.agent_rows(collector), strict=True)
    rows = [(when, *row[1:]) for when, agents in steps for row in agents]
    names = (model.time_unit, "agent_id", *collector.agent_reporters)
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


def follow_parent(parent: int, surroundings: str) -> None:
    """Leave Ctrl-C to the parent process, and exit when it does, even if it is killed.

    joblib starts new workers when these arguments change, which is all that `surroundings` is for.
    """

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
