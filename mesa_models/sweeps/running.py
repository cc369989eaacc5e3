"""Running a sweep."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from mesa_models.core import interrupts
from mesa_models.core.model import Simulation
from mesa_models.core.parameters import ParameterError
from mesa_models.core.recording import gigabytes
from mesa_models.core.seeds import resolve_seed
from mesa_models.sweeps.designs import Design
from mesa_models.sweeps.parts import FolderError
from mesa_models.sweeps.plan import Plan, Run
from mesa_models.sweeps.pool import Pool
from mesa_models.sweeps.replay import change_in_rules
from mesa_models.sweeps.store import AFRESH, Store, in_order, open_store
from mesa_models.sweeps.tasks import tasks_of
from mesa_models.sweeps.worker import Columns

MAX_TABLE_VALUES = 1_000_000_000
BATCH_ROWS = 50_000
# A batch is saved after a twentieth of the time so far, within these limits in seconds.
BATCH_SECONDS = (1.0, 60.0)


class SweepError(RuntimeError):
    """Some runs did not finish. `results` has the others, and `failures` those that raised an error."""

    results: pd.DataFrame
    failures: pd.DataFrame


class ChangedRulesError(FolderError):
    """A folder's runs were made by other rules."""


@interrupts.insisting()
def sweep(
    model: type[Simulation],
    design: Design | None = None,
    *,
    fixed: Mapping[str, Any] | None = None,
    replicates: int = 1,
    seed: int | None = None,
    paired: bool = False,
    record: str = "final",
    workers: int | None = None,
    cluster: Any = None,
    out: str | Path | None = None,
    load: bool = True,
    progress: bool = True,
    allow_changed_rules: bool = False,
) -> pd.DataFrame:
    """Run a model for every row of a design, and return a tidy table.

    Args:
        model: A model class.
        design: A grid such as {"discount": [0.5, 0.9]}, a DataFrame, a list of dicts, or a CSV file.
        fixed: Values for every run.
        replicates: Runs for each row. A repeated row gives further replicates.
        seed: The root of the runs' seeds. If None it is drawn, and kept in the table's `attrs["seed"]`.
        paired: Give every condition the same seeds, so that `compare` can pair their runs.
        record: A row for each run ("final"), each step ("steps"), or each agent at each step ("agents").
        workers: Processes to use; by default, one for each core.
        cluster: A Dask client or scheduler address, to use in place of local processes.
        out: A folder that results stream to. The same call then does only what is missing.
        load: False returns an empty table, for results in `out` that are too large for memory.
        progress: Whether to show a progress bar.
        allow_changed_rules: Go on in a folder whose runs were made by other rules. Those runs are kept,
            and a column `rules_version` tells them from the new ones.
    """
    plan = Plan(model, {} if design is None else design, fixed or {}, replicates, record, paired)
    if not load and out is None:
        raise ParameterError("load=False needs a folder in out, or the results would be lost")
    if load and plan.n_values > MAX_TABLE_VALUES:
        raise ParameterError(
            f"the table would have {plan.n_values:,} values, and take about {gigabytes(plan.n_values)} to build; the "
            f"limit is {MAX_TABLE_VALUES:,}. Record less, or give a folder in out and load=False"
        )
    with ExitStack() as stack:
        pool = Pool(plan, workers, cluster, stack)
        store = None if out is None else stack.enter_context(open_store(Path(out), plan, seed))
        if store:
            _resume(store, pool, allow_changed_rules)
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
                tasks = tasks_of(plan, root_seed, done, pool.size)
                with closing(pool.outcomes(tasks, few=n_runs - n_done == 1)) as outcomes:
                    for run, outcome in outcomes:
                        collector.add(run, outcome)
                        bar.update()
                        interrupts.pause()
        except (KeyboardInterrupt, BrokenExecutor) as error:
            stopped = error
        finally:
            collector.flush()
        failures = collector.failures()
        if store:
            store.note_failures(failures)
        interrupted = isinstance(stopped, KeyboardInterrupt)
        parts = list(store.planned()) if store and load and not interrupted else kept
        results = in_order(parts, {"seed": root_seed, "record": record, "parameters": plan.names})
    if stopped or len(failures):
        raise _unfinished(stopped, results, failures, n_runs, out)
    return results


def _resume(store: Store, pool: Pool, allow_changed_rules: bool) -> None:
    try:
        change = change_in_rules(store, pool)
    except BrokenExecutor as error:
        raise _unfinished(error, pd.DataFrame(), pd.DataFrame(), 0, store.folder) from error
    if change and not allow_changed_rules:
        raise ChangedRulesError(
            f"{store.folder} was made by other rules: {change}. {AFRESH}. To keep its runs and go on under the new "
            "rules, pass allow_changed_rules=True (--allow-changed-rules on the command line)"
        )
    store.begin(new_rules=bool(change))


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
        with interrupts.held():
            self._save_waiting()

    def _save_waiting(self) -> None:
        # Emptied first: a batch that cannot be saved is run again, and never saved twice.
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
