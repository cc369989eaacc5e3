"""Where runs are done: here, in local processes, or on a Dask cluster."""

import os
import sys
import uuid
import warnings
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

import joblib
import numpy as np

import mesa_models
from mesa_models.core import interrupts
from mesa_models.core.content import digest_of
from mesa_models.core.identity import PACKAGE_DIGEST
from mesa_models.core.parameters import ParameterError
from mesa_models.core.sealing import patched_classes
from mesa_models.sweeps.packing import Packer, run_here
from mesa_models.sweeps.plan import Plan
from mesa_models.sweeps.tasks import Task
from mesa_models.sweeps.worker import Outcome, follow_parent

MAX_WORKERS = 4096


class Pool:
    """Any client that it has to make is closed with `stack`."""

    def __init__(self, plan: Plan, workers: int | None, cluster: Any, stack: ExitStack) -> None:
        if workers is not None and not (isinstance(workers, int | np.integer) and 1 <= workers <= MAX_WORKERS):
            raise ParameterError(f"workers must be a whole number from 1 to {MAX_WORKERS}, or None; got {workers!r}")
        if (patched := patched_classes()) and (workers != 1 or cluster is not None):
            raise ParameterError(
                f"workers cannot see what was assigned on {patched[0].__name__}; subclass it, or use workers=1"
            )
        self._plan, self._workers, self._cluster, self._stack = plan, workers, cluster, stack

    @property
    def size(self) -> int:
        """How many tasks can be done at once."""
        if self._cluster is not None:
            return sum(self._client.nthreads().values())
        return self._workers or joblib.cpu_count()

    def outcomes(self, tasks: Iterable[Task], *, few: bool = False) -> Generator[Outcome, None, None]:
        """The runs' outcomes as they come. For a `few`, processes are started only if they were asked for."""
        plan = self._plan
        if self._cluster is None and (self._workers == 1 or (few and self._workers is None)):
            yield from (outcome for task in tasks for outcome in run_here(plan, task))
            return
        call, packer = joblib.delayed(_checked_run(mesa_models.__version__, PACKAGE_DIGEST)), self._packer
        with ExitStack() as stack:
            if self._cluster is not None:
                stack.enter_context(joblib.parallel_config("dask", client=self._client))
            # joblib groups short runs into larger tasks.
            pool = joblib.Parallel(
                self._workers if self._workers and self._cluster is None else -1,
                return_as="generator_unordered",
                initializer=follow_parent,
                initargs=(os.getpid(), self._surroundings),
            )
            # Ctrl-C would leave joblib half started, and would make each new worker print a traceback.
            with interrupts.held():
                stack.enter_context(pool)
                with interrupts.kept_from_children():
                    outcomes = pool(call(*packer.arguments(task)) for task in tasks)
                stack.callback(_abandon, outcomes)
            interrupts.pause()  # One that was swallowed must not wait for the first run to end.
            for outcome in outcomes:
                if isinstance(outcome, str):
                    raise ParameterError(outcome)
                yield from outcome

    @cached_property
    def _packer(self) -> Packer:
        return Packer(self._plan)

    @cached_property
    def _surroundings(self) -> str:
        """What a local worker takes from this process as it starts, and would go on using."""
        late_imports = uuid.uuid4() if self._plan.rules.imports_late else None
        return digest_of(sorted(os.environ.items()), Path.cwd(), sys.path, late_imports)

    @cached_property
    def _client(self) -> Any:
        try:
            from distributed import Client
        except ImportError:
            raise ParameterError('cluster needs Dask: in the project\'s folder, run pip install ".[cluster]"') from None
        cluster = self._cluster
        return cluster if isinstance(cluster, Client) else self._stack.enter_context(Client(cluster, timeout=10))


def _abandon(outcomes: Generator[Any, None, None]) -> None:
    with interrupts.held(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\d+ tasks")  # joblib's advice on work that was cancelled
        outcomes.close()


def _checked_run(version: str, digest: str) -> Callable[..., list[Outcome] | str]:
    """What a worker calls. It is sent whole, so that it can speak on one that has any version, or none."""

    def checked(*arguments: Any) -> Any:
        try:
            import mesa_models as theirs
        except ImportError as error:
            return f"a worker cannot import mesa_models ({error}); install version {version} there"
        their_digest = getattr(getattr(theirs.core, "identity", None), "PACKAGE_DIGEST", None)
        if (theirs.__version__, their_digest) != (version, digest):
            has = "other code under this version" if theirs.__version__ == version else f"version {theirs.__version__}"
            return (
                f"a worker's mesa_models has {has}, and this process has {version}. Install the same on every "
                "worker; after an edit or an upgrade, restart Python and any cluster"
            )
        return theirs.sweeps.packing.run_packed(*arguments)

    return checked
