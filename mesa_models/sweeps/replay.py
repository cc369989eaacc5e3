"""Running stored runs again: to see one, or to check that the rules still give it."""

import io
import re
import time
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from mesa_models.core.content import is_code, same_content
from mesa_models.core.errors import RuleError
from mesa_models.core.identity import first_difference
from mesa_models.core.model import Simulation
from mesa_models.core.parameters import ParameterError, label
from mesa_models.sweeps.plan import RUN_COLUMNS, Run
from mesa_models.sweeps.pool import Pool
from mesa_models.sweeps.store import Store, as_parquet
from mesa_models.sweeps.tasks import Task
from mesa_models.sweeps.worker import agent_columns

Model = TypeVar("Model", bound=Simulation)

# A resume always does the fewest runs again, goes on to the usual number unless they are slow, and to more if quick.
FEWEST, USUAL, MOST = 3, 16, 500
USUAL_SECONDS, MORE_SECONDS = 60, 5


def change_in_rules(store: Store, pool: Pool) -> str | None:
    """How today's rules differ from those that made a folder's latest runs, in words."""
    runs, plan = store.latest_runs(), store.plan
    if runs.empty:
        return None
    if change := store.change_in_rules():
        return change
    in_doubt = runs["condition"].nunique() if plan.rules.entries else 0
    size = min(max(in_doubt, USUAL if store.is_upgraded else FEWEST), MOST)
    sample = _spread_sample(runs, size).set_index(["condition", "replicate"])
    # A run's stored seed is used, since a value's share in a new seed may have changed with this package.
    again = [(*run, seed) for run, seed in sample["seed"].items()]
    with closing(pool.outcomes(_while_there_is_time(again), few=True)) as outcomes:
        fresh = sorted(outcomes, key=lambda outcome: (sample["part"][outcome[0][:2]], outcome[0]))
    read_part = lru_cache(maxsize=1)(store.read_part)
    for (condition, replicate, seed), columns in fresh:
        part = read_part(sample["part"][condition, replicate])
        stored = part[(part["condition"] == condition) & (part["replicate"] == replicate)]
        if isinstance(columns, str):
            return f"its run with seed {seed} now fails with {columns.splitlines()[-1]}"
        now = pd.read_parquet(io.BytesIO(as_parquet(pd.DataFrame(columns))))
        measures = [name for name in stored if name not in (*plan.names, *RUN_COLUMNS)]
        if difference := first_difference(_arrays(stored[measures]), _arrays(now)):
            return (
                f"in its run with seed {seed}, {difference}. The code, a file or a setting that it reads has changed, "
                "or else it draws on something other than its seed"
            )
    return None


def _while_there_is_time(runs: list[Run]) -> Iterator[Task]:
    started = time.monotonic()
    for number, run in enumerate(runs):
        if number >= FEWEST and time.monotonic() - started > (USUAL_SECONDS if number < USUAL else MORE_SECONDS):
            return
        yield (run,)


def _spread_sample(runs: pd.DataFrame, size: int) -> pd.DataFrame:
    """No condition gets a second run before each has one. A folder that has grown gets another sample."""
    shuffled = runs.sample(frac=1, random_state=len(runs))
    return shuffled.iloc[np.argsort(shuffled.groupby("condition").cumcount().to_numpy(), kind="stable")[:size]]


def _arrays(table: pd.DataFrame) -> dict[str, Any]:
    return {name: table[name].to_numpy() for name in table}


def rerun(model: type[Model], row: Any, *, allow_changed_rules: bool = False, **overrides: Any) -> Model:
    """Run one row of a sweep's table again, and return the model.

    A table holds only the label of a class or an object, so pass any that the design had, as in
    `forager_class=Mine`. If the run no longer gives the row, that is a `RuleError`, unless an override
    has changed a parameter other than a class, or you `allow_changed_rules`.
    """
    row = row._asdict() if hasattr(row, "_asdict") else dict(row)
    if "seed" not in row:
        raise ParameterError("row must be a whole row of a sweep's table, with its parameters and its seed")
    row = {name: None if np.ndim(value) == 0 and pd.isna(value) else value for name, value in row.items()}
    defaults = model.keyword_defaults()
    values = {name: row[name] for name in defaults if name in row}
    values |= {name: default for name, default in defaults.items() if _is_label(values.get(name), default)}
    values |= {"record_agents": True} if "agent_id" in row else {}
    run = model.seeded(row["seed"], values | overrides)
    run.run_model()
    given = defaults | values
    changed = [name for name, value in overrides.items() if not is_code(value)]
    changed = [name for name in changed if name != "record_agents" and not _is_given(overrides[name], given.get(name))]
    if not (changed or allow_changed_rules) and (difference := _difference_from(row, run)):
        raise RuleError(
            f"{model.__name__} does not give this row: {difference}. Pass the classes and values that made it, or "
            "allow_changed_rules=True"
        )
    return run


def _is_label(text: Any, value: Any) -> bool:
    return isinstance(text, str) and not isinstance(value, str) and text == str(label(value))


def _is_given(value: Any, given: Any) -> bool:
    return same_content(value, given) or (isinstance(given, str) and _is_label(re.sub(r" #\d+$", "", given), value))


def _difference_from(row: dict[str, Any], run: Simulation) -> str | None:
    columns = agent_columns(run) if "agent_id" in row else run.datacollector.model_vars
    place = {name: row[name] for name in (run.time_unit, "agent_id") if name in row and name in columns}
    places = zip(*(columns[name] for name in place), strict=True)
    index = next((i for i, found in enumerate(places) if found == tuple(place.values())), -1)
    measures = [name for name in columns if name in row and name != "seed"]
    if not measures and set(row) - {*run.keywords(), *RUN_COLUMNS, "Index"}:
        return "it records none of the row's measures"
    return first_difference({n: [row[n]] for n in measures}, {n: [columns[n][index]] for n in measures})
