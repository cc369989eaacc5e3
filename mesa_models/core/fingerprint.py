"""A digest of the code that decides a result, to tell when stored results have gone stale."""

import ast
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.extending import is_jitted
from pydantic import BaseModel

from mesa_models.core.compiling import source_files

_INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
# Added to a class by Python, Mesa or pydantic, and not always alike in two processes.
_BOOKKEEPING = ("__", "_abc_", "_datasets", "model_")


def fingerprint(*things: Any) -> str:
    """Changes when the code of these classes or functions does, or a constant or helper that they use.

    It reads compiled code, because a class defined in a notebook has no source to read. Comments
    do not count, and other installed packages count by name alone.
    """
    seen: dict[int, Any] = {}
    parts = (part for thing in things for part in _describe(thing, seen))
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]


def _describe(thing: Any, seen: dict[int, Any]) -> Iterator[str]:
    thing = thing.py_func if is_jitted(thing) else thing
    if thing is None or isinstance(thing, int | float | str | bytes | np.generic):
        yield repr(thing)
    elif isinstance(thing, np.ndarray):
        yield hashlib.sha256(repr(thing.tolist()).encode()).hexdigest()
    elif isinstance(thing, set | frozenset):
        yield from sorted(part for item in thing for part in _describe(item, seen))
    elif id(thing) not in seen:
        seen[id(thing)] = thing
        for part in _parts(thing):
            yield from _describe(part, seen)


def _parts(thing: Any) -> list[Any]:
    """What this is made of."""
    if isinstance(thing, tuple | list):
        return list(thing)
    if isinstance(thing, dict):
        return list(thing.items())
    if isinstance(thing, CodeType):
        return [thing.co_code, thing.co_names, thing.co_consts]
    if isinstance(thing, property):
        return [thing.fget, thing.fset]
    if isinstance(thing, staticmethod | classmethod):
        return [thing.__func__]
    if not isinstance(thing, type | FunctionType | ModuleType):
        own = vars(thing) if hasattr(thing, "__dict__") and _is_users(type(thing).__module__) else None
        return [type(thing), own, getattr(thing, "func", None)]
    module = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__ or ""
    if module.startswith("mesa_models."):
        bases = getattr(thing, "__bases__", ())
        return [thing.__name__, _package_digest(module.split(".")[1]), bases, *_reassigned(thing)]
    if not _is_users(module) or isinstance(thing, ModuleType):
        return [thing.__name__]
    if isinstance(thing, type):
        members = {n: v for n, v in vars(thing).items() if n == "__init__" or not n.startswith(_BOOKKEEPING)}
        defaults = [(n, f.default) for n, f in thing.model_fields.items()] if issubclass(thing, BaseModel) else []
        return [thing.__name__, thing.__bases__, sorted(members.items()), defaults]
    function = inspect.unwrap(thing)
    names = sorted(_names_in(function.__code__))
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    modules = [value for value in used if isinstance(value, ModuleType) and _is_users(value.__name__)]
    used += [vars(value)[name] for value in modules for name in names if name in vars(value)]
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, used, cells]


def _reassigned(ours: Any) -> list[Any]:
    """A user's functions that have been put on one of our classes."""
    if not isinstance(ours, type):
        return []
    members = [value.py_func if is_jitted(value) else value for value in vars(ours).values()]
    return [member for member in members if isinstance(member, FunctionType) and _is_users(member.__module__)]


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(const) for const in code.co_consts if isinstance(const, CodeType)))


def _is_users(module: str) -> bool:
    package = module.partition(".")[0]
    if package == "mesa_models" or package in sys.stdlib_module_names:
        return False
    return module == "__main__" or not (getattr(sys.modules.get(module), "__file__", None) or "").startswith(_INSTALLED)


@cache
def _package_digest(subpackage: str) -> str:
    code = "".join(ast.unparse(ast.parse(path.read_bytes())) for path in source_files(subpackage))
    return hashlib.sha256(code.encode()).hexdigest()
