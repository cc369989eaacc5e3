"""Whether rules are the same as they were, for compiled code, workers, sweep folders and checkpoints alike.

Rules are the same if they read the same and act the same. `Rules` reads them, which finds an edit
wherever it acts, but cannot see a data file or the environment. So whatever stores results also runs
a few again, and compares them by `first_difference`.
"""

import inspect
import random
import sys
from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import isclose
from numbers import Real
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import mesa
import numpy as np
import pandas as pd
from numba.extending import is_jitted
from pydantic import BaseModel

from mesa_models.core.bytecode import Reference, imported_by, instructions, is_users, references
from mesa_models.core.content import ContentReader, NoContentError, digest_of, is_code
from mesa_models.core.errors import RuleError
from mesa_models.core.sealing import patches

PACKAGE = Path(__file__).parent.parent
# Of the source that decides results, as it was when it was imported.
PACKAGE_DIGEST = digest_of(
    *(
        path.read_text(encoding="utf-8")
        for name in ("core", "foraging", "punishment", "sweeps")
        for path in sorted((PACKAGE / name).glob("*.py"))
    )
)
# Readings compare only if this is the same. Raise the number with any change to how code is read.
READER = f"1 {sys.implementation.cache_tag}"
EMPTY = "empty"
# Objects of other libraries, such as figures and progress bars, count by their type alone.
_DATA_PACKAGES = {
    *("builtins", "collections", "datetime", "decimal", "fractions", "functools", "operator", "pathlib", "re", "types"),
    *("mesa_models", "networkx", "numpy", "pandas", "scipy"),
}
_ALWAYS_CHANGING = (np.random.Generator, np.random.RandomState, random.Random, mesa.Model, mesa.Agent)
# Added to a class by Python, Mesa or pydantic, and not always alike in two processes.
_BOOKKEEPING = ("__", "_abc_", "_datasets", "observables", "model_config", "model_fields", "model_computed_fields")


class Rules(ContentReader):
    """A reading of these classes and functions, and of every helper and constant that they use.

    It covers the user's code, and with `ours` this package's too. Other code counts by its name.
    """

    def __init__(self, *things: Any, ours: bool = False) -> None:
        super().__init__()
        self.entries: list[tuple[str, str]] = []  # (name, digest)
        self.covered: list[Any] = []  # the code that was read, each after the code that it uses
        self.references: list[Reference] = []
        self.arrays: list[np.ndarray] = []
        self.modules: set[str] = set()
        self.imports_late = False
        self._seen: set[int] = set()
        self._written: set[str] = set()  # members of classes that the code itself keeps up, such as counters
        # The user's models and rules may be in an installed package of their own.
        self._packages = {_module_of(thing).partition(".")[0] for thing in things if _is_rule(thing)} - {"mesa_models"}
        self._packages |= {"mesa_models"} if ours else set()
        for thing in things:
            self._read(thing)

    @property
    def summary(self) -> str:
        return digest_of(self.entries)

    def stored(self) -> dict[str, Any]:
        """The reading as a file keeps it, for `changes`."""
        digests: dict[str, set[str]] = {}
        for name, digest in self.entries:
            if name not in self._written:
                digests.setdefault(name, set()).add(digest)
        return {"reader": READER, "digests": {name: sorted(found) for name, found in sorted(digests.items())}}

    def _readable(self, module: str) -> bool:
        return module.partition(".")[0] in self._packages or is_users(module)

    def _note(self, name: str, value: Any) -> None:
        start = len(self.code)
        try:
            digest = self.digest(value)
        except RecursionError:
            digest = type(value).__name__
        self.entries.append((name, EMPTY if type(value) in (list, dict, set) and not value else digest))
        for code in sorted(self.code[start:], key=lambda code: getattr(code, "__name__", "")):
            self._read(code)

    def _read(self, thing: Any) -> None:
        if id(thing) in self._seen:
            return
        self._seen.add(id(thing))
        readable = self._readable(_module_of(thing))
        if isinstance(thing, type):
            self._read_class(thing) if readable else self._read_patches(thing)
        elif isinstance(thing, FunctionType) and readable:
            self._read_function(thing)
        elif is_code(thing) and not isinstance(thing, ModuleType):
            if is_jitted(thing) and readable and thing.targetoptions.get("fastmath"):
                self._note(f"{thing.__name__} fastmath", thing.targetoptions["fastmath"])
            if not isinstance(thing, FunctionType) and self._readable(type(thing).__module__):
                self._note(type(thing).__name__, (type(thing), vars(thing)))
            if wrapped := getattr(thing, "__wrapped__", None):
                self._read(wrapped)
        if isinstance(thing, FunctionType) and self._readable(thing.__module__ or ""):
            for name in [name for name in vars(thing) if not name.startswith("_")]:  # such as singledispatch's registry
                self._note(f"{thing.__name__}.{name}", vars(thing)[name])
        if readable:
            self.modules.add(_module_of(thing))
            self.covered.append(thing)

    def _read_function(self, function: FunctionType) -> None:
        code = function.__code__
        self._note(
            _name_of(code.co_qualname), (instructions(code).digest, function.__defaults__, function.__kwdefaults__)
        )
        self._written |= {name for name in instructions(code).writes if "." in name}
        self.imports_late |= bool(imported_by(function))
        for reference in references(function, self._readable):
            self.references.append(reference)
            self._note(reference.name, reference.value)

    def _read_class(self, kind: type) -> None:
        members = {name: value for name, value in vars(kind).items() if self._is_written(name, value)}
        if issubclass(kind, BaseModel):
            own = inspect.get_annotations(kind)
            members |= {name: field.default for name, field in kind.model_fields.items() if name in own}
        self._note(_name_of(kind.__qualname__), (kind.__bases__, sorted(members)))
        for name in sorted(members):
            self._note(f"{_name_of(kind.__qualname__)}.{name}", members[name])

    def _is_written(self, name: str, value: Any) -> bool:
        """Whether a class's member is its author's work."""
        if name.startswith(_BOOKKEEPING):
            function = inspect.unwrap(value) if is_code(value) else None
            return isinstance(function, FunctionType) and self._readable(_module_of(function))
        return not getattr(type(value), "is_generated", False)

    def _read_patches(self, kind: type) -> None:
        for base in kind.__mro__:
            for name, value in patches(base).items():
                self._note(f"{base.__name__}.{name}", value)

    def parts(self, value: Any) -> list[Any]:
        module = type(value).__module__
        if isinstance(value, _ALWAYS_CHANGING) or not (
            module.partition(".")[0] in _DATA_PACKAGES or self._readable(module)
        ):
            return []
        if isinstance(value, np.ndarray):
            self.arrays.append(value)
        try:
            return super().parts(value)
        except NoContentError:
            return []


def _module_of(thing: Any) -> str:
    if isinstance(thing, FunctionType):  # A decorator's wrapper takes the `__module__` of what it wraps.
        return thing.__globals__.get("__name__") or thing.__module__ or ""
    return thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", None) or ""


def _name_of(qualified_name: str) -> str:
    return qualified_name.rpartition("<locals>.")[2]


def _is_rule(thing: Any) -> bool:
    return is_jitted(thing) or any(base.__module__.startswith("mesa_models.") for base in getattr(thing, "__mro__", ()))


def changes(was: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """The names whose code or value differs between two stored readings. Another Python's cannot tell.

    A container that is empty in either is taken for a log or a cache, which runs fill.
    """
    if was.get("reader") != now["reader"]:
        return []
    common = ((name, {*old}, {*now["digests"][name]}) for name, old in was["digests"].items() if name in now["digests"])
    return [name for name, old, new in common if not old <= new and EMPTY not in old | new]


def first_difference(was: Mapping[str, Sequence[Any]], now: Mapping[str, Sequence[Any]]) -> str | None:
    """How a run's columns differ from those stored, in words. The last digits of a number may differ."""
    for name, old in was.items():
        if name not in now:
            return f"{name} is no longer recorded"
        if len(old) != len(now[name]):
            return f"it has {len(now[name]):,} rows, and had {len(old):,}"
        for first, second in zip(old, now[name], strict=True) if not _same(old, now[name]) else ():
            if not _same(first, second):
                return f"{name} is {second}, and was {first}"
    return None


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, dict) and isinstance(second, dict):
        return all(_same(first.get(key), second.get(key)) for key in {*first, *second})
    if isinstance(first, str) or isinstance(second, str):
        return str(first) == str(second)
    if all(isinstance(side, np.ndarray) and side.dtype.kind in "biuf" for side in (first, second)):
        return first.shape == second.shape and bool(np.allclose(first, second, 1e-9, 0, equal_nan=True))
    if all(map(np.iterable, (first, second))):
        return len(first) == len(second) and all(map(_same, first, second))
    if any(missing := [pd.isna(side) is True for side in (first, second)]):
        return all(missing)
    if all(isinstance(side, Real) for side in (first, second)):
        return isclose(first, second, rel_tol=1e-9)
    return bool(np.all(first == second))


# Numba fixes the globals that a function reads when it compiles it.

_compiled_as: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def refresh(*things: Any) -> str:
    """Compile again any `@njit` function that these use, if a value that it fixed has changed.

    Returns a digest of those functions, which tells compiled loops apart.
    """
    watch = _watch(things)
    if not watch.holds():
        watch.renew(things)
    return watch.digest


class _Watch:
    """The values that were fixed, which are far quicker to check than code is to read."""

    def __init__(self) -> None:
        self.digest = ""
        self._references: list[Reference] | None = None
        self._arrays: list[tuple[np.ndarray, bytes]] = []

    def holds(self) -> bool:
        return (
            self._references is not None
            and all(reference.look_up() is reference.value for reference in self._references)
            and all(array.tobytes() == contents for array, contents in self._arrays)
        )

    def renew(self, things: tuple[Any, ...]) -> None:
        whole = Rules(*things)
        watched, digests = [found for found in whole.references if is_code(found.value)], []
        arrays: dict[int, tuple[np.ndarray, bytes]] = {}
        for jitted in filter(is_jitted, whole.covered):
            reading = Rules(jitted)
            _refuse_stale_helpers(reading)
            if _compiled_as.get(jitted) != reading.summary:
                jitted.recompile()
                _compiled_as[jitted] = reading.summary
            watched += reading.references
            # Numba reads a larger array where it lies, and so sees any change.
            arrays |= {id(a): (a, a.tobytes()) for a in reading.arrays if a.nbytes <= 10**6 or not a.flags.forc}
            digests.append(reading.summary)
        self.digest, self._arrays, self._references = digest_of(digests), list(arrays.values()), watched


def _refuse_stale_helpers(reading: Rules) -> None:
    """Numba has no way to compile again what is under `@vectorize`, `@overload` or `@register_jitable`."""
    under_njit = {helper.py_func for helper in filter(is_jitted, reading.covered)}
    for helper in reading.covered:
        if isinstance(helper, FunctionType) and helper not in under_njit:
            summary = Rules(helper).summary
            if _compiled_as.setdefault(helper, summary) != summary:
                raise RuleError(
                    f"a value that {helper.__name__} reads has changed since it was compiled; define it again, "
                    "or put it under @njit"
                )


@lru_cache(maxsize=256)
def _watch(things: tuple[Any, ...]) -> _Watch:
    return _Watch()
