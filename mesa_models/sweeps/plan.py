"""From a design to checked runs, each with its seed."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from mesa_models.core.content import SCALARS, code_in, same_content
from mesa_models.core.identity import Rules
from mesa_models.core.model import Simulation
from mesa_models.core.parameters import ParameterError, option, unknown, value_type
from mesa_models.core.seeds import SEED_LIMIT, resolve_seed
from mesa_models.sweeps.designs import Design, design_rows
from mesa_models.sweeps.values import Labels, Values

RECORDS = ("final", "steps", "agents")
RUN_COLUMNS = ("condition", "replicate", "seed")
MAX_RUNS = 100_000_000

Run = tuple[int, int, int]  # condition, replicate, seed


@dataclass(slots=True)
class Condition:
    """One set of parameter values."""

    values: dict[str, Any]
    changed: list[str]  # the names whose values are not the defaults
    seeding: str  # what its seeds depend on
    own_seed: int | None  # if the design has an `rng` column
    rows: int  # that one run adds to the table
    common_share: float  # of a run that is over before the model's `parts_by` has any effect
    shares_setup: bool
    repeats: int = 0  # rows of the design that it fills


class Plan:
    """Every run of a sweep. Making one checks every row."""

    def __init__(
        self,
        model: type[Simulation],
        design: Design,
        fixed: Mapping[str, Any],
        replicates: int,
        record: str,
        paired: bool = False,
    ) -> None:
        if not (isinstance(model, type) and issubclass(model, Simulation)):
            raise ParameterError(f"model must be a model class, such as ForagingModel; got {model!r}")
        if record not in RECORDS:
            raise unknown("record", record, RECORDS)
        if taken := {"condition", "replicate", "agent_id"} & {*model.columns, *model.agent_columns, *model.keywords()}:
            raise ParameterError(f"a sweep has a column {min(taken)} of its own; give {model.__name__}'s another name")
        rows = design_rows(model, design)
        most = MAX_RUNS // len(rows)
        if not (isinstance(replicates, int | np.integer) and 1 <= replicates <= most):
            raise ParameterError(f"replicates must be a whole number from 1 to {most:,}; got {replicates!r}")
        self.model, self.replicates, self.record, self.paired = model, int(replicates), record, bool(paired)
        self._fields = model.Parameters.model_fields
        self._unseeded = {name for name, field in self._fields.items() if not option(field, "seeding", True)}
        self.names = self._check_names(rows, fixed)
        self._values = {name: Values(name) for name in self.names}
        conditions: dict[tuple[Any, ...], Condition] = {}
        for number, row in enumerate(rows, 1):
            try:
                new = self._condition({**fixed, **row})
                key = new.own_seed, *((name, self._values[name].key(new.values[name])) for name in new.changed)
                known = conditions.setdefault(key, new)
                known.repeats += 1
                if known.own_seed is not None and known.repeats * self.replicates > 1:
                    raise ParameterError(
                        "replicates of a run with its own rng would be identical; leave out one or the other"
                    )
            except ParameterError as error:
                raise ParameterError(f"row {number} of the design: {error}" if len(rows) > 1 else str(error)) from None
        self.conditions = list(conditions.values())
        self.assign_labels({})

    def run(self, root_seed: int, index: int, replicate: int) -> Run:
        condition = self.conditions[index]
        text = f"{root_seed} {replicate} {condition.seeding}"
        derived = int.from_bytes(hashlib.sha256(text.encode()).digest()[:16]) % SEED_LIMIT
        return index, replicate, derived if condition.own_seed is None else condition.own_seed

    @property
    def sizes(self) -> np.ndarray:
        """The number of runs of each condition."""
        return np.array([condition.repeats * self.replicates for condition in self.conditions])

    @property
    def n_values(self) -> int:
        """About how many the whole table will have."""
        measures = self.model.agent_columns if self.record == "agents" else self.model.columns
        n_rows = sum(condition.rows * condition.repeats for condition in self.conditions) * self.replicates
        return n_rows * (len(self.names) + len(RUN_COLUMNS) + len(measures))

    def assign_labels(self, kept: Mapping[str, Labels], *, loosely: bool = False) -> dict[str, Labels]:
        """Label every value, as a folder has `kept` them. Returns all the labels; see `Values.assign_labels`."""
        return {name: values.assign_labels(kept.get(name, {}), loosely) for name, values in self._values.items()}

    def describe(self, condition: Condition) -> dict[str, Any]:
        """Its labels, where they are not the defaults. They tell it from any other condition."""
        labels = {name: self._values[name].label(condition.values[name], whole=True) for name in condition.changed}
        return dict(sorted((labels | ({} if condition.own_seed is None else {"rng": condition.own_seed})).items()))

    def table(self) -> pd.DataFrame:
        """A row of labels for each condition. A declared parameter's column has that parameter's type."""
        columns = {}
        for name in self.names:
            labels = [self._values[name].label(condition.values.get(name)) for condition in self.conditions]
            field = self._fields.get(name)
            kind = value_type(field) if field else None
            if kind and field.annotation is not kind:  # it may be None
                columns[name] = pd.Series(labels, dtype={bool: "boolean", int: "Int64", float: "float64"}[kind])
            elif kind or not any(isinstance(value, str) for value in labels):
                columns[name] = pd.Series(labels, dtype=kind)
            else:
                columns[name] = pd.Series(map(str, labels))
        return pd.DataFrame(columns, index=range(len(self.conditions)))

    @cached_property
    def code(self) -> tuple[Any, ...]:
        """The model, and every class or function among its values, events included."""
        defaults = code_in(field.default for field in self._fields.values())
        return tuple(dict.fromkeys(chain([self.model], defaults, *(values.code for values in self._values.values()))))

    @cached_property
    def rules(self) -> Rules:
        return Rules(*self.code)

    def _check_names(self, rows: list[dict[str, Any]], fixed: Mapping[str, Any]) -> list[str]:
        varied = list(dict.fromkeys(name for row in rows for name in row))
        known = self.model.keywords()
        for name in (*varied, *fixed):
            if name not in known:
                raise unknown("parameter", name, known)
            if name in varied and name in fixed:
                raise ParameterError(f"{name} is given twice: in the design, and as fixed")
        return [name for name in (*varied, *fixed) if name not in ("rng", "seed")]

    def _condition(self, row: dict[str, Any]) -> Condition:
        rng, seed = row.pop("rng", None), row.pop("seed", None)
        own_seed = None if rng is None and seed is None else resolve_seed(rng, seed)
        if own_seed is not None and own_seed >= 2**63:
            raise ParameterError(f"a seed in a table must be below 2**63; got {own_seed}")
        extra = {name: value for name, value in row.items() if name not in self._fields}
        checked = self.model.Parameters.check({name: row[name] for name in row.keys() - extra})
        values = {name: getattr(checked, name) for name in self.names if name in self._fields} | extra
        for name, value in values.items():
            if not isinstance(value, SCALARS):
                self._values[name].key(value)
        # A default that is spelled out is no different from one that is not.
        changed = sorted(n for n, v in values.items() if n in extra or not same_content(v, self._fields[n].default))
        seeding = {name: self._values[name].seeding(values[name]) for name in changed if name not in self._unseeded}
        return Condition(
            values, changed, json.dumps({} if self.paired else seeding), own_seed, self._count_rows(checked),
            self.model.common_time(checked) / getattr(checked, f"max_{self.model.time_unit}s"),
            self.model.shares_setup(checked),
        )  # fmt: skip

    def _count_rows(self, given: Any) -> int:
        if self.record == "agents":
            given = given.model_copy(update={"record_agents": True})
        self.model.check_recording(given)
        n_rows = 1 if self.record == "final" else self.model.count_rows(given)
        return n_rows * self.model.most_agents(given) if self.record == "agents" else n_rows
