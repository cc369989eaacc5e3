"""What happens in a worker process."""

import os
import signal
import threading
import time
import traceback
from typing import Any

from mesa_models.core.model import Simulation

Run = tuple[int, int, int]  # condition, replicate, seed
Columns = dict[str, list[Any]]


def run_one(model_class: type[Simulation], values: dict[str, Any], record: str, run: Run) -> tuple[Run, Columns | str]:
    """The run's columns, or the traceback of its error."""
    try:
        recording = {"record_agents": True} if record == "agents" else {}
        model = model_class.seeded(run[2], values | recording)
        if record == "final":
            columns = {name: [value] for name, value in model.finish().items()}
        else:
            model.run_model()
            columns = model.datacollector.model_vars if record == "steps" else _agent_columns(model)
        model.discard()
    except Exception:
        return run, traceback.format_exc()
    return run, columns


def _agent_columns(model: Simulation) -> Columns:
    collector = model.datacollector
    steps = zip(collector.model_vars[model.time_unit], collector._agent_records.values(), strict=True)
    rows = [(when, *row[1:]) for when, agents in steps for row in agents]
    names = (model.time_unit, "agent_id", *collector.agent_reporters)
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


def follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent process, and exit when it does, even if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
