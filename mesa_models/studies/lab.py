"""What a study is, and what it works with."""

import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from mesa_models.core.model import Simulation
from mesa_models.core.notices import is_terminal
from mesa_models.core.parameters import Parameters
from mesa_models.plots.style import Plot
from mesa_models.studies.claims import Claim
from mesa_models.studies.settings import Settings, Usage
from mesa_models.sweeps import sweep
from mesa_models.sweeps.designs import Design, design_rows
from mesa_models.sweeps.plan import Plan
from mesa_models.sweeps.running import ChangedRulesError
from mesa_models.sweeps.store import folders_holding

Model = TypeVar("Model", bound=Simulation)


@dataclass
class Findings:
    table: pd.DataFrame | None
    figure: Plot | None
    caption: str
    claims: list[Claim] = field(default_factory=list)


@dataclass
class Lab:
    """What one study is given. Its sweeps are kept in `out`, so it resumes.

    A study gets every model from `model` and all keywords from `keywords`, which is how a user's reach it.
    """

    out: Path
    quick: bool = False
    seed: int = 0
    workers: int | None = None
    data: Path | None = None  # the folder of the authors' participants' files
    settings: Settings = field(default_factory=Settings)
    usage: Usage = field(default_factory=Usage)
    tables: dict[Path, pd.DataFrame] = field(default_factory=dict)  # of the sweeps so far, which studies share

    def size(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    def rng(self, purpose: str) -> np.random.Generator:
        """A generator that no other study shares, so that no study changes another's result."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    def model(self, ours: type[Model]) -> type[Model]:
        """That class, under the rules of the user's if there is one for it."""
        for stock, theirs in self.settings.models.items():
            if issubclass(ours, stock):
                self.usage.models.add(theirs)
                return theirs if ours is stock else _combined(ours, theirs)  # type: ignore[arg-type]
        return ours

    def keywords(self, taker: type[Simulation | Parameters], varied: Iterable[str] = (), **own: Any) -> dict[str, Any]:
        """The settings that it takes and the study does not vary, with the study's `own` values over them."""
        defaults = taker.keyword_defaults() if issubclass(taker, Simulation) else taker().as_dict()
        varied = set(varied)
        given = {name: value for name, value in self.settings.values.items() if name in defaults.keys() - varied}
        self.usage.note(defaults | given | own, varied, applied=given.keys() - own.keys())
        return given | own

    def sweep(
        self,
        model: type[Simulation],
        design: Design,
        replicates: int = 1,
        record: str = "final",
        *,
        paired: bool = False,
        **own: Any,
    ) -> pd.DataFrame:
        """A sweep in the folder that holds it, or in a new one if there is none or the rules have changed."""
        model = self.model(model)
        rows = design_rows(model, design)
        fixed = self.keywords(model, {name for row in rows for name in row}, **own)
        run = partial(
            sweep, model, rows, fixed=fixed, replicates=replicates, seed=self.seed, paired=paired, record=record,
            workers=self.workers, progress=is_terminal(),
        )  # fmt: skip
        held = folders_holding(self.out / "runs", Plan(model, rows, fixed, replicates, record, paired), self.seed)
        for folder in held:
            with suppress(ChangedRulesError):
                return self._table(folder, run)
        return self._table(self.out / "runs" / f"{model.__name__}-{uuid.uuid4().hex[:16]}", run)

    def _table(self, folder: Path, run: Callable[..., pd.DataFrame]) -> pd.DataFrame:
        if folder not in self.tables:
            self.tables[folder] = run(out=folder)
        return self.tables[folder]


@cache
def _combined(ours: Any, theirs: Any) -> Any:
    columns = tuple(dict.fromkeys((*theirs.columns, *ours.columns)))
    return type(ours.__name__ + theirs.__name__, (ours, theirs), {"columns": columns})


@dataclass(frozen=True)
class Study:
    name: str
    title: str
    run: Callable[[Lab], Findings]
    headline: bool = False  # part of the main job
