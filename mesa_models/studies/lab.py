"""What a study is, and what it works with."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mesa_models.core.model import Simulation
from mesa_models.core.notices import is_terminal
from mesa_models.plots.style import Plot
from mesa_models.studies.claims import Claim
from mesa_models.sweeps import sweep
from mesa_models.sweeps.designs import Design
from mesa_models.sweeps.plan import Plan
from mesa_models.sweeps.running import ChangedRulesError
from mesa_models.sweeps.store import folders_holding


@dataclass
class Findings:
    table: pd.DataFrame | None
    figure: Plot | None
    caption: str
    claims: list[Claim] = field(default_factory=list)


@dataclass
class Lab:
    """The settings of one reproduction. Its sweeps are kept in `out`, so it resumes."""

    out: Path
    quick: bool = False
    seed: int = 0
    workers: int | None = None
    data: Path | None = None  # the folder of the authors' participants' files

    def size(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    def rng(self, purpose: str) -> np.random.Generator:
        """A generator that no other study shares, so that no study changes another's result."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    def sweep(
        self, model: type[Simulation], design: Design, replicates: int = 1, record: str = "final", **fixed: Any
    ) -> pd.DataFrame:
        """A sweep in the folder that holds it, which studies share, or in a new one if the rules have changed."""
        run = partial(
            sweep, model, design, fixed=fixed, replicates=replicates, seed=self.seed, record=record,
            workers=self.workers, progress=is_terminal(),
        )  # fmt: skip
        for folder in folders_holding(self.out / "runs", Plan(model, design, fixed, replicates, record), self.seed):
            with suppress(ChangedRulesError):
                return run(out=folder)
        return run(out=self.out / "runs" / f"{model.__name__}-{uuid.uuid4().hex[:16]}")


@dataclass(frozen=True)
class Study:
    name: str
    title: str
    run: Callable[[Lab], Findings]
    headline: bool = False  # part of the main job
