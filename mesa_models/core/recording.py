"""The rows that a model records: which columns, read how, and how many."""

import copy
from collections.abc import Callable, Iterable
from functools import partial
from operator import attrgetter
from types import MethodType
from typing import Any

import mesa
import numpy as np

from mesa_models.core import mesa_internals
from mesa_models.core.parameters import ParameterError

MAX_VALUES = 250_000_000
BYTES_PER_VALUE = 24  # a Python number, and its place in a list
_UNCHANGING = frozenset({bool, int, float, str, type(None)})


def collector_for(
    columns: Iterable[str], agent_columns: Iterable[str], given: mesa.DataCollector | None = None
) -> mesa.DataCollector:
    """A collector of these attributes: a new one, or the user's own with them added, and emptied."""
    collector = given or mesa.DataCollector()
    # Mesa records None where a reporter that is a name raises AttributeError. Partials can also be pickled.
    reporters = {name: name for name in columns} | collector.model_reporters
    collector.model_reporters = {
        name: partial(_read, reporter) if isinstance(reporter, str) else reporter
        for name, reporter in reporters.items()
    }
    collector.model_vars = {name: [] for name in reporters}
    agent_reporters = {name: attrgetter(name) for name in agent_columns} | collector.agent_reporters
    collector.agent_reporters = {name: partial(_copied, name, read) for name, read in agent_reporters.items()}
    for reporters in collector.agenttype_reporters.values():
        reporters.update({name: partial(_copied, name, read) for name, read in reporters.items()})
    mesa_internals.delete_rows(collector, slice(None))
    mesa_internals.skip_validation(collector)
    return collector


def _read(name: str, model: mesa.Model) -> Any:
    value = getattr(model, name)
    if type(value) is MethodType:
        raise _method_error(name)
    return value


def _copied(name: str, read: Callable[[mesa.Agent], Any], agent: mesa.Agent) -> Any:
    """Mesa copies a model's values, but would keep an agent's array itself, which changes later."""
    value = read(agent)
    if type(value) is MethodType:
        raise _method_error(name)
    return value if type(value) in _UNCHANGING else copy.deepcopy(value)


def _method_error(name: str) -> TypeError:
    return TypeError(f"the column {name} is a method; put @property above it")


def refuse_reporters_tied_to(model: mesa.Model) -> None:
    """A function is never copied, so one that holds the model would report on it in a branch's rows too."""
    for name, reporter in model.datacollector.model_reporters.items():
        if any(cell.cell_contents is model for cell in getattr(reporter, "__closure__", None) or ()):
            raise ParameterError(
                f"a branch's {name} would be the original's; let that reporter use its argument, not self"
            )


def count_rows(collector: mesa.DataCollector) -> int:
    return min(map(len, collector.model_vars.values()), default=0)


def row_size(collector: mesa.DataCollector, n_agents: int) -> int:
    """The values in a row like the last, with this many agents. An array counts by the memory that it takes."""
    size = sum(_size(values[-1]) for values in collector.model_vars.values())
    if collector.agent_reporters:
        size += n_agents * sum(map(_size, next(iter(mesa_internals.agent_rows(collector)[-1]), ())))
    return size


def _size(value: Any) -> int:
    if isinstance(value, np.ndarray):
        return 1 + value.nbytes // BYTES_PER_VALUE
    return len(value) if isinstance(value, list | tuple | dict) else 1


def check_size(n_rows: int, size: int, advice: str) -> None:
    if n_rows * size > MAX_VALUES:
        raise ParameterError(
            f"this run would record {n_rows:,} rows of {size:,} values, about {gigabytes(n_rows * size)}, and the "
            f"limit is {MAX_VALUES:,} values; {advice}"
        )


def gigabytes(n_values: int) -> str:
    return f"{n_values * BYTES_PER_VALUE / 1e9:,.0f} GB"
