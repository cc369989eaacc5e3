"""Running a sweep, and any one of its runs again."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle
import joblib
import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from mesa_models.core.model import Simulation
from mesa_models.core.parameters import ParameterError
from mesa_models.core.seeds import resolve_seed
from mesa_models.sweeps.designs import Design
from mesa_models.sweeps.plan import Plan
from mesa_models.sweeps.store import in_order, open_store
from mesa_models.sweeps.worker import Columns, Run, follow_parent, run_one

Model = TypeVar("Model", bound=Simulation)

MAX_WORKERS = 4096
BATCH_ROWS = 50_000
# A batch is saved after a twentieth of the time so far, within these limits in seconds.
BATCH_SECONDS = (1.0, 60.0)


class SweepError(RuntimeError):
    """Some runs did not finish. `results` has the others, and `failures` those that raised an error."""

    results: pd.DataFrame
    failures: pd.DataFrame


def sweep(
    model: type[Simulation],
    design: Design | None = None,
    *,
    fixed: Mapping[str, Any] | None = None,
    replicates: int = 1,
    seed: int | None = None,
    record: str = "final",
    workers: int | None = None,
    cluster: Any = None,
    out: str | Path | None = None,
    load: bool = True,
    progress: bool = True,
) -> pd.DataFrame:
    """Run a model for every row of a design, and return a tidy table.

    Args:
        model: A model class.
        design: A grid such as {"discount": [0.5, 0.9]}, a DataFrame, a list of dicts, or a CSV file.
        fixed: Values for every run.
        replicates: Runs for each row. A repeated row gives further replicates.
        seed: The root of the runs' seeds. If None it is drawn, and kept in the table's `attrs["seed"]`.
        record: A row for each run ("final"), each step ("steps"), or each agent at each step ("agents").
        workers: Processes to use; by default, one for each core.
        cluster: A Dask client or scheduler address, to use in place of local processes.
        out: A folder that results stream to. The same call then does only what is missing.
        load: False returns an empty table, for results in `out` that are too large for memory.
        progress: Whether to show a progress bar.
    """
    plan = Plan(model, {} if design is None else design, fixed or {}, replicates, record)
    if workers is not None and not (isinstance(workers, int | np.integer) and 1 <= workers <= MAX_WORKERS):
        raise ParameterError(f"workers must be a whole number from 1 to {MAX_WORKERS}, or None; got {workers!r}")
    if plan.rules.patched and (workers != 1 or cluster is not None):
        raise ParameterError(
            f"workers cannot see what was assigned on {min(plan.rules.patched)}; subclass it, or use workers=1"
        )
    if not load and out is None:
        raise ParameterError("load=False needs a folder in out, or the results would be lost")
    with ExitStack() as stack:
        store = None if out is None else stack.enter_context(open_store(Path(out), plan, seed))
        root_seed, done = (store.seed, store.done()) if store else (resolve_seed(seed=seed), {})
        kept: list[pd.DataFrame] = []
        collector = _Collector(plan, store.append if store else kept.append)
        n_runs, n_done = int(plan.sizes.sum()), sum(int(marks.sum()) for marks in done.values())
        bar = stack.enter_context(
            tqdm(desc=model.__name__, total=n_runs, initial=n_done, unit="run", leave=False, disable=not progress)
        )
        stopped: BaseException | None = None
        try:
            if n_done < n_runs:
                n_jobs = workers or (1 if n_runs - n_done == 1 else -1)
                with closing(_outcomes(plan, plan.runs(root_seed, done), n_jobs, cluster)) as outcomes:
                    for run, outcome in outcomes:
                        collector.add(run, outcome)
                        bar.update()
        except (KeyboardInterrupt, BrokenExecutor) as error:
            stopped = error
        finally:
            collector.flush()
        failures = collector.failures()
        if store:
            store.note_failures(failures)
        interrupted = isinstance(stopped, KeyboardInterrupt)
        results = in_order(list(store.planned()) if store and load and not interrupted else kept)
    results.attrs["seed"] = root_seed
    if stopped or len(failures):
        raise _unfinished(stopped, results, failures, n_runs, out)
    return results


def _outcomes(plan: Plan, runs: Iterator[Run], n_jobs: int, cluster: Any) -> Any:
    """A generator of `run_one`'s results as they come. joblib groups short runs into larger tasks."""
    task = joblib.delayed(run_one)
    tasks = (task(plan.model, plan.conditions[run[0]].values, plan.record, run) for run in runs)
    with ExitStack() as stack:
        # A worker that imported the user's module itself might have an older or a newer version of it.
        for name in plan.rules.modules & sys.modules.keys() - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        if cluster is not None:
            stack.enter_context(joblib.parallel_config("dask", client=_client(cluster, stack)))
            n_jobs = -1
        pool = joblib.Parallel(
            n_jobs, return_as="generator_unordered", initializer=follow_parent, initargs=(os.getpid(),)
        )
        yield from pool(tasks)


def _client(cluster: Any, stack: ExitStack) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise ParameterError('cluster needs Dask: in the project\'s folder, run pip install ".[cluster]"') from None
    return cluster if isinstance(cluster, Client) else stack.enter_context(Client(cluster, timeout=10))


class _Collector:
    """Gathers runs into batches, and hands each to `save`."""

    def __init__(self, plan: Plan, save: Callable[[pd.DataFrame], None]) -> None:
        self._labels, self._save = plan.table(), save
        self._waiting: list[tuple[Run, Columns]] = []
        self._failed: list[tuple[Run, str]] = []
        self._rows = 0
        self._started = self._saved = time.monotonic()

    def add(self, run: Run, outcome: Columns | str) -> None:
        if isinstance(outcome, str):
            self._failed.append((run, outcome))
            return
        self._waiting.append((run, outcome))
        self._rows += _length(outcome)
        shortest, longest = BATCH_SECONDS
        patience = min(max((self._saved - self._started) / 20, shortest), longest)
        if self._rows >= BATCH_ROWS or time.monotonic() - self._saved >= patience:
            self.flush()

    def flush(self) -> None:
        # Emptied first: a batch that is interrupted is run again, and never saved twice.
        waiting, self._waiting, self._rows, self._saved = self._waiting, [], 0, time.monotonic()
        if waiting:
            runs, outcomes = zip(*waiting, strict=True)
            table = self._describe(np.repeat(runs, [_length(outcome) for outcome in outcomes], axis=0))
            names = [name for name in outcomes[0] if name not in table]
            measures = pd.DataFrame({name: [v for outcome in outcomes for v in outcome[name]] for name in names})
            self._save(pd.concat([table, measures], axis=1))

    def failures(self) -> pd.DataFrame:
        failed = sorted(self._failed)
        table = self._describe(np.array([run for run, _ in failed], np.int64).reshape(-1, 3))
        return table.assign(error=[text.splitlines()[-1] for _, text in failed], traceback=[text for _, text in failed])

    def _describe(self, runs: np.ndarray) -> pd.DataFrame:
        condition, replicate, seed = runs.T
        labels = self._labels.take(condition).reset_index(drop=True)
        return labels.assign(condition=condition, replicate=replicate, seed=seed)


def _length(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def _unfinished(
    stopped: BaseException | None, results: pd.DataFrame, failures: pd.DataFrame, n_runs: int, out: Any
) -> BaseException:
    safe = (
        f"Finished runs are in {out}, and the same call resumes"
        if out
        else "Finished runs are in this error's .results"
    )
    error: Any
    if isinstance(stopped, KeyboardInterrupt):
        error = stopped
        error.add_note(safe)
    elif stopped:
        error = SweepError(f"a worker process died, perhaps for want of memory. {safe}")
        error.__cause__ = stopped
    else:
        first = failures.iloc[0].drop(["condition", "traceback"])
        where = ", ".join(f"{name}={value}" for name, value in first.drop("error").items())
        error = SweepError(
            f"{len(failures)} of {n_runs} runs failed, the first ({where}) with {first['error']}. {safe}"
        )
    error.results, error.failures = results, failures
    return error


def rerun(model: type[Model], row: Any, **overrides: Any) -> Model:
    """Run one row of a sweep's table again, and return the model.

    A table holds only the name of a class, so pass any that the design had, as in `forager_class=Mine`.
    """
    row = row._asdict() if hasattr(row, "_asdict") else dict(row)
    if "seed" not in row:
        raise ParameterError("row must be a whole row of a sweep's table, with its parameters and its seed")
    classes = {name: f.default for name, f in model.Parameters.model_fields.items() if isinstance(f.default, type)}
    values = {name: None if pd.isna(row[name]) else row[name] for name in model.keywords() if name in row}
    values |= {name: kind for name, kind in classes.items() if values.get(name) == kind.__name__}
    values.pop("seed", None)
    run = model.seeded(row["seed"], values | overrides)
    run.run_model()
    return run
