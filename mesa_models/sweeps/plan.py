"""From a design to checked runs, each with its seed."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, is_dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from mesa_models.core.fingerprint import Fingerprint, fingerprint
from mesa_models.core.model import Simulation
from mesa_models.core.parameters import ParameterError, label, option, unknown, value_type
from mesa_models.core.seeds import SEED_LIMIT, resolve_seed
from mesa_models.sweeps.designs import Design, design_rows

RECORDS = ("final", "steps", "agents")
MAX_RUNS = 100_000_000


@dataclass(slots=True)
class Condition:
    """One set of parameter values."""

    values: dict[str, Any]
    key: str  # tells it from any other condition
    seeding: str  # the part of that which its seeds depend on
    own_seed: int | None  # if the design has an `rng` column
    repeats: int = 0  # rows of the design that it fills


class Plan:
    """Every run of a sweep. Making one checks every row."""

    def __init__(
        self, model: type[Simulation], design: Design, fixed: Mapping[str, Any], replicates: int, record: str
    ) -> None:
        if not (isinstance(model, type) and issubclass(model, Simulation)):
            raise ParameterError(f"model must be a model class, such as ForagingModel; got {model!r}")
        if record not in RECORDS:
            raise unknown("record", record, RECORDS)
        rows = design_rows(model, design)
        most = MAX_RUNS // len(rows)
        if not (isinstance(replicates, int | np.integer) and 1 <= replicates <= most):
            raise ParameterError(f"replicates must be a whole number from 1 to {most:,}; got {replicates!r}")
        self.model, self.replicates, self.record = model, int(replicates), record
        self._fields = model.Parameters.model_fields
        self._unseeded = {name for name, field in self._fields.items() if not option(field, "seeding", True)}
        self.names = self._check_names(rows, fixed)
        conditions: dict[str, Condition] = {}
        for number, row in enumerate(rows, 1):
            try:
                new = self._condition({**fixed, **row})
                known = conditions.setdefault(new.key, new)
                known.repeats += 1
                self._check_repeat(known, new)
            except ParameterError as error:
                raise ParameterError(f"row {number} of the design: {error}" if len(rows) > 1 else str(error)) from None
        self.conditions = list(conditions.values())

    def runs(self, root_seed: int, done: Mapping[int, np.ndarray]) -> Iterator[tuple[int, int, int]]:
        """(condition, replicate, seed) of each run, but for those that `done` marks by condition."""
        for index, condition in enumerate(self.conditions):
            for replicate in range(condition.repeats * self.replicates):
                if index not in done or not done[index][replicate]:
                    text = f"{root_seed} {replicate} {condition.seeding}"
                    derived = int.from_bytes(hashlib.sha256(text.encode()).digest()[:16]) % SEED_LIMIT
                    yield index, replicate, derived if condition.own_seed is None else condition.own_seed

    @property
    def sizes(self) -> np.ndarray:
        """The number of runs of each condition."""
        return np.array([condition.repeats * self.replicates for condition in self.conditions])

    def table(self) -> pd.DataFrame:
        """A row of labels for each condition. A declared parameter's column has that parameter's type."""
        columns = {}
        for name in self.names:
            labels = [label(condition.values.get(name)) for condition in self.conditions]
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
    def rules(self) -> Fingerprint:
        """That of the model's code, and of any class or function among its values, events included."""
        values = chain((f.default for f in self._fields.values()), *(c.values.values() for c in self.conditions))
        code = {label(found): found for value in values for found in _code_in(value)}
        return fingerprint(self.model, *(code[name] for name in sorted(code)))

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
        # A default that is spelled out is no different from one that is not.
        telling = {n: _canonical(v) for n, v in values.items() if n in extra or v != self._fields[n].default}
        seeding = {name: value for name, value in telling.items() if name not in self._unseeded}
        if own_seed is not None:
            telling["rng"] = own_seed
        return Condition(values, json.dumps(telling, sort_keys=True), json.dumps(seeding, sort_keys=True), own_seed)

    def _check_repeat(self, known: Condition, new: Condition) -> None:
        if known.own_seed is not None and known.repeats * self.replicates > 1:
            raise ParameterError("replicates of a run with its own rng would be identical; leave out one or the other")
        for name, value in new.values.items():
            if callable(value) and value is not known.values.get(name):
                raise ParameterError(f"two different values of {name} are both named {label(value)}")


def _canonical(value: Any) -> Any:
    value = label(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _code_in(value: Any) -> Iterator[Any]:
    if callable(value):
        yield value
    elif isinstance(value, tuple) or is_dataclass(value):
        if not type(value).__module__.startswith(("mesa_models.", "builtins")):
            yield type(value)
        for part in value if isinstance(value, tuple) else vars(value).values():
            yield from _code_in(part)
