"""What a function does and which outside values it reads, from its compiled code: a notebook's has no source."""

import dis
import importlib
import importlib.util
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from mesa_models.core.content import ContentReader, digest_of

_FILLING = {"append", "extend", "add", "update", "setdefault", "clear", "pop"}


class Instructions(NamedTuple):
    digest: str  # the same whatever the comments, the docstring and the names of local variables
    reads: tuple[str, ...]  # globals
    names: tuple[str, ...]  # those, and attributes
    writes: frozenset[str]  # outside names that it assigns or fills
    imports: tuple[tuple[str, tuple[str, ...]], ...]  # (module, the names taken from it)


class Reference(NamedTuple):
    """A value that a function gets from outside itself."""

    name: str
    value: Any
    look_up: Callable[[], Any]  # its value now


@lru_cache(maxsize=4096)
def instructions(code: CodeType) -> Instructions:
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    text: list[Any] = [code.co_varnames[: code.co_argcount + code.co_kwonlyargcount], code.co_exceptiontable]
    reads, writes, imports, inner = [], set(), [], []
    for i, step in enumerate(steps):
        if step.opcode in dis.hasconst and isinstance(constant := code.co_consts[step.arg or 0], CodeType):
            inner.append(instructions(constant))
            text.append(inner[-1].digest)
        elif step.opcode in dis.hasconst:
            text.append(ContentReader().digest(constant) if isinstance(constant, frozenset) else repr(constant))
        else:
            text.append((step.opname, step.arg))
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            reads.append(step.argval)
        writes.update(_written(steps[i : i + 3]))
        if step.opname == "IMPORT_NAME":
            imports.append(("." * steps[i - 2].argval + step.argval, steps[i - 1].argval or ()))
    return Instructions(
        digest_of(text, code.co_names, code.co_freevars),
        tuple(dict.fromkeys([*reads, *(name for found in inner for name in found.reads)])),
        tuple(dict.fromkeys([*code.co_names, *(name for found in inner for name in found.names)])),
        frozenset(writes.union(*(found.writes for found in inner))),
        (*imports, *(module for found in inner for module in found.imports)),
    )


def _written(steps: list[dis.Instruction]) -> list[str]:
    """The name, such as LOG or Model.count, if these steps start by assigning or filling something outside."""
    name, kinds = steps[0].argval, [step.opname.replace("LOAD_METHOD", "LOAD_ATTR") for step in steps]
    if kinds[0] in ("STORE_GLOBAL", "STORE_DEREF"):
        return [name]
    if kinds[0] not in ("LOAD_GLOBAL", "LOAD_DEREF"):
        return []
    if kinds[1] == "LOAD_ATTR" and steps[1].argval in _FILLING:
        return [name]
    if kinds[1] == "STORE_ATTR" or (kinds[1:] == ["LOAD_ATTR"] * 2 and steps[2].argval in _FILLING):
        return [f"{name}.{steps[1].argval}"]
    return [f"{name}.{steps[2].argval}"] if kinds[1:] == ["COPY", "LOAD_ATTR"] else []  # as in +=


def references(function: FunctionType, readable: Callable[[str], bool]) -> Iterator[Reference]:
    """Its globals and free variables, and what it names in any module that is `readable`."""
    read, space = instructions(function.__code__), function.__globals__
    found = [Reference(name, space[name], partial(space.get, name)) for name in read.reads if name in space]
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            found.append(Reference(name, cell.cell_contents, partial(getattr, cell, "cell_contents")))
    modules = [reference.value for reference in found if isinstance(reference.value, ModuleType)]
    modules += imported_by(function)
    # A log or a counter that it keeps is its state, and none of its rules.
    yield from (r for r in found if r.name not in read.writes or isinstance(r.value, ModuleType))
    for module in modules:
        names = read.names if readable(module.__name__) else ()
        if names and ("getattr" in names or vars(module).keys().isdisjoint(names)):  # It may use anything in it.
            names = tuple(name for name in vars(module) if not name.startswith("__"))
        for name in names:
            if name in vars(module):
                value = vars(module)[name]
                yield Reference(name, value, partial(vars(module).get, name))
                if isinstance(value, ModuleType) and value not in modules:
                    modules.append(value)


def imported_by(function: FunctionType) -> list[ModuleType]:
    """The user's own modules that it imports as it runs."""
    modules = []
    for name, taken in instructions(function.__code__).imports:
        with suppress(ImportError):
            name = importlib.util.resolve_name(name, function.__globals__.get("__package__"))
            if is_users(name):
                importlib.__import__(name, fromlist=taken)
                modules += [sys.modules[name], sys.modules[name.partition(".")[0]]]
    return modules


def is_users(module: str) -> bool:
    """Whether a module is neither ours, nor Python's, nor an installed library's."""
    package = module.partition(".")[0]
    if package in ("", "__main__"):
        return True
    if package == "mesa_models":
        return False
    try:
        spec = importlib.util.find_spec(package)
    except ValueError:  # made by hand, and not imported
        return True
    if spec is None:
        return True
    folder = next(iter(spec.submodule_search_locations or ()), None)
    return bool(folder or spec.has_location) and not _is_installed(folder or spec.origin)


@cache
def _is_installed(location: str) -> bool:
    path = Path(location).resolve()
    if path.parent.name in ("site-packages", "dist-packages", "lib-dynload", "DLLs"):
        return True
    if path.parent == Path(sysconfig.get_path("stdlib")).resolve():
        return True
    # Anywhere else, as after `pip install --target`, the installer's record lies beside it.
    records = (record.read_text(encoding="utf-8") for record in path.parent.glob("*.dist-info/RECORD"))
    return any(line.startswith((f"{path.name}/", f"{path.name},")) for text in records for line in text.splitlines())
