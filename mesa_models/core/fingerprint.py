"""A digest of the code that decides a result, to tell when stored results have gone stale."""

import ast
import dis
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache, lru_cache, partial
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from numba.extending import is_jitted
from pydantic import BaseModel

from mesa_models.core.compiling import source_files

_INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
# Added to a class by Python, Mesa or pydantic, and not always alike in two processes.
_BOOKKEEPING = ("__", "_abc_", "_datasets", "model_")


class Fingerprint(NamedTuple):
    digest: str
    modules: set[str]  # the user's own that it covers
    patched: set[str]  # our classes on which the user has put functions


def fingerprint(*things: Any) -> Fingerprint:
    """Its digest changes when the code of these classes or functions does, or a constant or helper that they use.

    It reads compiled code, because a class defined in a notebook has no source to read. Comments
    do not count, and other installed packages count by name alone.
    """
    reader = _Reader({(getattr(thing, "__module__", None) or "").partition(".")[0] for thing in things})
    digest = hashlib.sha256("\n".join(reader.describe(things)).encode()).hexdigest()[:16]
    return Fingerprint(digest, reader.modules, reader.patched)


def rules_digest(*rules: Any) -> str:
    """Tells compiled loops apart: Numba fixes the globals that a rule reads, and they may have changed since."""
    jitted = [rule for rule in rules if is_jitted(rule)]
    return fingerprint(*jitted).digest if jitted else ""


class _Reader:
    def __init__(self, own_packages: set[str]) -> None:
        self.own_packages = own_packages | {"__main__"}
        self.seen: dict[int, Any] = {}
        self.modules: set[str] = set()
        self.patched: set[str] = set()

    def describe(self, thing: Any) -> Iterator[str]:
        thing = _uncompiled(thing)
        if thing is None or isinstance(thing, int | float | str | bytes | np.generic):
            yield repr(thing)
        elif isinstance(thing, np.ndarray):
            yield repr(thing.tolist())
        elif isinstance(thing, set | frozenset):
            yield from sorted(part for item in thing for part in self.describe(item))
        elif isinstance(thing, tuple):  # Python may or may not share equal ones, so identity must not count.
            yield f"({len(thing)}"
            for part in thing:
                yield from self.describe(part)
        elif id(thing) not in self.seen:
            self.seen[id(thing)] = thing
            yield from self.describe(tuple(self.parts(thing)))

    def parts(self, thing: Any) -> list[Any]:
        """What this is made of."""
        if isinstance(thing, type | FunctionType | ModuleType):
            return self.parts_of_code(thing)
        if isinstance(thing, list | dict):
            return list(thing.items() if isinstance(thing, dict) else thing)
        if isinstance(thing, CodeType):
            return [thing.co_code, thing.co_names, thing.co_consts]
        if isinstance(thing, property):
            return [thing.fget, thing.fset]
        if hasattr(thing, "to_numpy"):
            return [thing.to_numpy()]
        if isinstance(thing, partial):
            return [thing.func, thing.args, thing.keywords]
        if wrapped := getattr(thing, "__wrapped__", None) or getattr(thing, "__func__", None):
            return [wrapped]
        if self.is_users(type(thing).__module__):
            return [type(thing), getattr(thing, "__dict__", None)]
        return [type(thing), None if " at 0x" in repr(thing) else repr(thing)]

    def parts_of_code(self, thing: Any) -> list[Any]:
        module = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__ or ""
        if module.startswith("mesa_models.") and not hasattr(thing, "__wrapped__"):
            members = map(_uncompiled, vars(thing).values()) if isinstance(thing, type) else ()
            patches = [m for m in members if isinstance(m, FunctionType) and self.is_users(m.__module__)]
            self.patched |= {thing.__name__} if patches else set()
            return [thing.__name__, _package_digest(module.split(".")[1]), getattr(thing, "__bases__", ()), patches]
        if not self.is_users(module):
            return [thing.__name__]
        self.modules.add(module)
        if isinstance(thing, ModuleType):
            return [thing.__name__]
        if isinstance(thing, type):
            own = {n: v for n, v in vars(thing).items() if n == "__init__" or not n.startswith(_BOOKKEEPING)}
            fields = thing.model_fields if issubclass(thing, BaseModel) else {}
            return [thing.__name__, thing.__bases__, sorted(own.items()), {n: f.default for n, f in fields.items()}]
        function = inspect.unwrap(thing)
        global_names, names = map(sorted, _names_in(function.__code__))
        used = [function.__globals__[name] for name in global_names if name in function.__globals__]
        modules = [value for value in used if isinstance(value, ModuleType) and self.is_users(value.__name__)]
        used += [vars(value)[name] for value in modules for name in names if name in vars(value)]
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        return [function.__code__, function.__defaults__, function.__kwdefaults__, used, cells]

    def is_users(self, module: str) -> bool:
        package = module.partition(".")[0]
        if package == "mesa_models" or package in sys.stdlib_module_names - {"__main__"}:
            return False
        path = getattr(sys.modules.get(module), "__file__", None) or ""
        return package in self.own_packages or not path.startswith(_INSTALLED)


def _uncompiled(thing: Any) -> Any:
    return thing.py_func if is_jitted(thing) else thing


@lru_cache(maxsize=1024)
def _names_in(code: CodeType) -> tuple[set[str], set[str]]:
    """The globals that it reads, and all the names that it uses, attributes included."""
    inner = [_names_in(const) for const in code.co_consts if isinstance(const, CodeType)]
    read = {step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    return read.union(*(found for found, _ in inner)), set(code.co_names).union(*(found for _, found in inner))


@cache
def _package_digest(subpackage: str) -> str:
    code = "".join(ast.unparse(ast.parse(path.read_bytes())) for path in source_files(subpackage))
    return hashlib.sha256(code.encode()).hexdigest()
