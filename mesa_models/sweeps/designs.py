"""Designs: the rows of parameter values that a sweep runs."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from mesa_models.core.content import is_graph
from mesa_models.core.files import FileError
from mesa_models.core.model import Simulation
from mesa_models.core.parameters import ParameterError, unknown, value_type
from mesa_models.core.reading import read_csv
from mesa_models.core.seeds import resolve_seed

MAX_ROWS = 1_000_000

Bounds = Mapping[str, tuple[float, float]]
Design: TypeAlias = Mapping[str, Any] | pd.DataFrame | Iterable[Mapping[str, Any]] | str | Path


def design_rows(model: type[Simulation], design: Design) -> list[dict[str, Any]]:
    """The rows of a grid ({name: values}), a table, a list of dicts or a CSV file."""
    if isinstance(design, str | Path):
        rows = read_design(model, design)
    elif isinstance(design, pd.DataFrame):
        if design.columns.has_duplicates:
            raise ParameterError("the design has two columns of one name")
        rows = design.astype(object).where(design.notna(), None).to_dict("records")
    elif isinstance(design, Mapping):
        rows = grid(design)
    else:
        rows = list(itertools.islice(design, MAX_ROWS + 1))  # type: ignore[arg-type]
        if not all(isinstance(row, Mapping) for row in rows):
            raise ParameterError("a design is a dict of values, a DataFrame, a list of dicts or a CSV file's path")
    _check_size(len(rows))
    return rows


def grid(values: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Every combination. A value that is text, a mapping, a graph or not iterable is the only one for its parameter."""
    axes = {}
    for name, given in values.items():
        if isinstance(given, set | frozenset):
            given = sorted(given, key=str)
        # A mapping or a graph is iterable too, but is one value.
        single = isinstance(given, str | Mapping) or is_graph(given) or not np.iterable(given)
        axes[name] = [given] if single else list(itertools.islice(given, MAX_ROWS + 1))
        if not axes[name]:
            raise ParameterError(f"{name} has an empty list of values")
    _check_size(math.prod(map(len, axes.values())))
    return [dict(zip(axes, row, strict=True)) for row in itertools.product(*axes.values())]


def read_design(model: type[Simulation], path: str | Path) -> list[dict[str, Any]]:
    """The rows of a CSV file that has a column for each parameter."""
    known = model.keywords()
    fields = model.Parameters.model_fields
    text = [name for name, field in fields.items() if field.annotation is str]
    table = read_csv(Path(path), known, text=text, optional=[name for name in known if _may_be_none(model, name)])
    for name in table:
        if name not in known:
            raise FileError(f"{path}: {unknown('parameter', name, known)}")
    rows = []
    for line, row in zip(table.index, table.to_dict("records"), strict=True):
        try:
            rows.append({name: from_text(model, name, text) for name, text in row.items()})
            model.Parameters.check_each(rows[-1])
        except ParameterError as error:
            raise FileError(f"{path}, line {line}: {error}") from None
    return rows


def _may_be_none(model: type[Simulation], name: str) -> bool:
    try:
        model.Parameters.check_each({name: None})
    except ParameterError:
        return False
    return True


def from_text(model: type[Simulation], name: str, text: str) -> Any:
    """A typed value, as far as it needs reading before the model's own check."""
    field = model.Parameters.model_fields.get(name)
    if field and field.annotation is str:
        return text
    if re.fullmatch(r"[-+]?[\d.]*\d,\d+([eE][-+]?\d+)?", text):
        raise ParameterError(f"{name} is {text!r}; write decimals with a point, and thousands with no comma")
    if field and value_type(field) is int and re.fullmatch(r"-?[1-9]\d{0,2}(\.\d{3})+", text):
        raise ParameterError(f"{name} is {text!r}, where the point may mark thousands; write only its digits")
    if text.lower() in ("", "none", "na"):
        return None
    if text.lower() in ("true", "false") and not field:
        return text.lower() == "true"
    try:
        return int(text) if text.lstrip("+-").isdecimal() else float(text)
    except ValueError:
        return text


def latin_hypercube(model: type[Simulation], bounds: Bounds, n: int, seed: int | None = None) -> pd.DataFrame:
    """`n` rows that put one value in each of `n` equal slices of every parameter's (low, high)."""
    from scipy.stats import qmc  # slow to import

    check_bounds(model, bounds, n)
    return scaled(model, bounds, qmc.LatinHypercube(len(bounds), rng=resolve_seed(seed=seed)).random(n))


def sobol_sample(model: type[Simulation], bounds: Bounds, n: int, seed: int | None = None) -> pd.DataFrame:
    """The first `n` rows of a scrambled Sobol sequence. It is evenest where `n` is a power of two."""
    from scipy.stats import qmc

    check_bounds(model, bounds, n)
    return scaled(model, bounds, qmc.Sobol(len(bounds), rng=resolve_seed(seed=seed)).random(n))


def scaled(model: type[Simulation], bounds: Bounds, unit_points: np.ndarray) -> pd.DataFrame:
    """Points of the unit cube as parameter values. Whole numbers are equally likely, both bounds included."""
    columns = {}
    for (name, (low, high)), unit in zip(bounds.items(), unit_points.T, strict=True):
        field = model.Parameters.model_fields.get(name)
        whole = field is not None and value_type(field) is int
        columns[name] = np.floor(low + unit * (high - low + 1)).astype(int) if whole else low + unit * (high - low)
    return pd.DataFrame(columns)


def check_bounds(model: type[Simulation], bounds: Bounds, n: int) -> None:
    _check_size(n)
    if not bounds:
        raise ParameterError("bounds must name at least one parameter")
    for name, limits in bounds.items():
        if name not in model.keywords():
            raise unknown("parameter", name, model.keywords())
        if np.shape(limits) != (2,) or np.asarray(limits).dtype.kind not in "iuf" or not limits[0] < limits[1]:
            raise ParameterError(f"the bounds of {name} must be (low, high); got {limits!r}")
        for limit in limits:
            model.Parameters.check_each({name: limit})


def _check_size(n_rows: int) -> None:
    if not (isinstance(n_rows, int | np.integer) and 1 <= n_rows <= MAX_ROWS):
        raise ParameterError(f"a design must have from 1 to {MAX_ROWS:,} rows; got {n_rows!r}")
