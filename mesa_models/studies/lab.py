"""What a study is, and what it works with."""

import hashlib
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mesa_models.core.model import Simulation
from mesa_models.plots.style import Plot
from mesa_models.studies.claims import Claim
from mesa_models.sweeps import sweep
from mesa_models.sweeps.designs import Design
from mesa_models.sweeps.plan import Plan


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
        """A sweep in a folder named for what it runs: studies share it, and edited rules get a new one."""
        plan = Plan(model, design, fixed, replicates, record)
        identity = repr([plan.rules.digest, self.seed, record, plan.names, [c.key for c in plan.conditions]])
        folder = self.out / "runs" / f"{model.__name__}-{hashlib.sha256(identity.encode()).hexdigest()[:16]}"
        return sweep(
            model, design, fixed=fixed, replicates=replicates, seed=self.seed, record=record,
            workers=self.workers, out=folder, progress=sys.stderr.isatty(),
        )  # fmt: skip


@dataclass(frozen=True)
class Study:
    name: str
    title: str
    run: Callable[[Lab], Findings]
    headline: bool = False  # part of the main job
