"""Digests of values by what they hold, whatever they print as."""

import hashlib
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cached_property, partialmethod
from pathlib import PurePath
from types import FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

SCALARS = (type(None), int, float, str, np.generic)


class NoContentError(TypeError):
    """A value does not show what it holds, as an open file does not."""


def is_code(thing: Any) -> bool:
    """Whether it is a class, a module or a function, decorated or not."""
    if isinstance(thing, type | FunctionType | ModuleType):
        return True
    return callable(thing) and not isinstance(thing, MethodType) and "__wrapped__" in getattr(thing, "__dict__", ())


def is_graph(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("networkx"), "Graph", ()))  # It is slow to import.


def is_plain(value: Any) -> bool:
    """Whether its text is whole, and is the same in every process."""
    if isinstance(value, (*SCALARS, bytes, range, PurePath, Enum, type)):
        return True
    if isinstance(value, list | tuple | dict):
        return all(map(is_plain, value.items() if isinstance(value, dict) else value))
    return is_dataclass(value) and all(is_plain(getattr(value, field.name)) for field in fields(value))


def digest_of(*texts: Any) -> str:
    return hashlib.sha256(repr(texts).encode()).hexdigest()[:16]


class ContentReader:
    """Classes and functions count by name, and are listed in `code` as they are met."""

    def __init__(self) -> None:
        self.code: list[Any] = []
        self._known: dict[int, tuple[Any, str, list[Any]]] = {}

    def digest(self, value: Any, depth: int = 0) -> str:
        if isinstance(value, (*SCALARS, complex)) and not isinstance(value, Enum | np.void):
            return repr(value.item() if isinstance(value, np.generic) else value)
        if isinstance(value, bytes):
            return hashlib.sha256(value).hexdigest()
        if is_code(value):
            self.code.append(value)
            return f"<{getattr(value, '__name__', '')}>"
        if id(value) not in self._known:
            self._known[id(value)] = value, f"cycle {depth}", []
            start = len(self.code)
            parts = [self.digest(part, depth + 1) for part in self.parts(value)]
            digest = digest_of(self.digest(type(value)), sorted(parts) if isinstance(value, set | frozenset) else parts)
            self._known[id(value)] = value, digest, list(dict.fromkeys(self.code[start:]))
            del self.code[start:]
        _, digest, code = self._known[id(value)]
        self.code += code
        return digest

    def parts(self, value: Any) -> list[Any]:
        """What it is made of: for most objects, what a pickle of it would hold."""
        if type(value) in (list, tuple, set, frozenset):
            return list(value)
        if type(value) in (dict, MappingProxyType):
            return [part for item in value.items() for part in item]
        if type(value) is np.ndarray:
            return [str(value.dtype), value.shape, value.tobytes() if value.dtype.kind in "biufc" else value.tolist()]
        if isinstance(value, pd.Series | pd.DataFrame):
            return [*(axis.to_numpy() for axis in value.axes), value.to_numpy()]
        if is_graph(value):
            return [value.graph, list(value.nodes(data=True)), list(value.edges(data=True))]
        if type(value).__module__.startswith("scipy.sparse") and hasattr(value, "tocoo"):
            return [value.shape, *(entries := value.tocoo()).coords, entries.data]
        if isinstance(value, BaseModel):
            return [(name, getattr(value, name)) for name in type(value).model_fields]
        if isinstance(value, PurePath):
            return [str(value)]
        if isinstance(value, Enum):
            return [value.name, value.value]
        if isinstance(value, MethodType):
            return [value.__self__, value.__func__]
        if isinstance(value, property):
            return [value.fget, value.fset]
        if isinstance(value, staticmethod | classmethod):
            return [value.__func__]
        if isinstance(value, cached_property | partialmethod):
            return [value.func, getattr(value, "args", ()), getattr(value, "keywords", {})]
        if value is np.random.random.__self__:  # type: ignore[attr-defined]
            return []  # NumPy's global generator, to which every SciPy distribution refers
        return _pickled_parts(value)


def _pickled_parts(value: Any) -> list[Any]:
    try:
        if type(value) is object:
            raise TypeError
        reduced = [value.__name__] if isinstance(value, np.ufunc) else value.__reduce_ex__(4)
    except Exception:
        raise NoContentError(f"an object of type {type(value).__name__} does not show what it holds") from None
    if isinstance(reduced, str):
        return [reduced]
    parts = [list(part) if isinstance(part, Iterator) else part for part in reduced]
    if len(parts) > 2 and type(parts[2]) is dict:  # Using an object fills its caches, and does not change it.
        cached = {name for name in parts[2] if isinstance(getattr(type(value), str(name), None), cached_property)}
        parts[2] = {name: part for name, part in parts[2].items() if name not in cached}
    return parts


class _CodeFinder(ContentReader):
    def parts(self, value: Any) -> list[Any]:
        is_data = type(value).__module__.startswith(("numpy", "pandas", "scipy", "networkx"))
        with suppress(NoContentError):
            return [] if is_data else super().parts(value)
        return []


def code_in(values: Iterable[Any]) -> tuple[Any, ...]:
    """The classes and functions that these values are, hold, or are instances of."""
    finder = _CodeFinder()
    for value in values:
        if not isinstance(value, SCALARS):
            finder.digest(value)
    return tuple(dict.fromkeys(finder.code))


def same_content(first: Any, second: Any) -> bool:
    if first is second or (isinstance(first, SCALARS) and isinstance(second, SCALARS)):
        return bool(first is second or first == second)
    if isinstance(first, list | tuple) and type(first) is type(second):
        return len(first) == len(second) and all(map(same_content, first, second))
    one, other = ContentReader(), ContentReader()
    try:
        return one.digest(first) == other.digest(second) and one.code == other.code
    except NoContentError:
        return False
