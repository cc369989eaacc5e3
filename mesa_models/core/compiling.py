"""How rules become machine code, and how that code is cached."""

import hashlib
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from numba import njit
from numba.core import event
from numba.core.errors import TypingError, UnsupportedBytecodeError
from numba.extending import is_jitted, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# One row of a structured array in compiled code; in Python, any object with the same attributes.
Row = Any

PACKAGE = Path(__file__).parent.parent


class RuleError(ValueError):
    """A replaced rule gave a result that the model cannot use."""


def rule(function: Function) -> Function:
    """Let compiled code inline `function`, which stays plain Python when Python calls it.

    Rules only fill arrays that they are given, so they can do without reference counts. A kernel
    cannot: it would never let go of the generator that it is passed.
    """
    return register_jitable(forceinline=True, error_model="numpy", _nrt=False)(function)


def kernel(function: Function, *, cached: bool = True) -> Function:
    """Compile `function`, and keep the machine code on disk until a rule that it may use is edited.

    Numba notices edits only in the function's own file, so the name of the cache entry carries a
    digest of the rest. There is no fast-math, so compiled and plain Python rules round alike.
    """
    function.__qualname__ += f"_{_source_digest(function.__module__.split('.')[1])}"
    compiled = njit(function, nogil=True, error_model="numpy")
    if cached:
        try:
            compiled.enable_caching()
        except RuntimeError:  # No folder is writable, so each process compiles for itself.
            return compiled
    return compiled


def inlined(jitted: Any) -> Callable[..., Any]:
    """A user's `@njit` rule as a kernel calls it: inlined, bounds-checked, and free to allocate."""
    if not is_jitted(jitted):
        return jitted  # one of ours
    options = {name: value for name, value in jitted.targetoptions.items() if name != "nopython"}
    return njit(jitted.py_func, **options | {"forceinline": True, "boundscheck": True, "_nrt": True})


@contextmanager
def explaining_rules() -> Iterator[None]:
    """Cut Numba's pages about a rule that it cannot compile down to the cause and the line."""
    try:
        yield
    except KeyError as error:
        if traceback.extract_tb(error.__traceback__)[-1].name != "typeof":
            raise
        raise RuleError(f"an @njit rule uses the attribute {error}, which its records do not have") from None
    except (TypingError, UnsupportedBytecodeError) as error:
        text = re.sub(r"\x1b\[\d+m", "", str(error))
        cause = re.split(r"Failed in nopython mode pipeline.*", text)[-1].strip().splitlines()[0]
        cause = re.sub(r"Record\(.*", "a record", cause)[:300]
        if "pyobject" in cause:
            raise RuleError(
                "an @njit rule takes records: in place of super(), call Parent.sense(self.row, ...), with "
                "parameters.as_record for parameters"
            ) from None
        place = re.search(r'File ".*", line \d+', text)
        raise RuleError(
            f"Numba cannot compile a rule: {cause}"
            f"{f' ({place[0]})' if place else ''}. Without @njit it runs as plain Python"
        ) from None


def seal(module: str) -> None:
    """Refuse assignments to a module of rules. Compiled code would miss them, or keep them in its cache."""

    class Sealed(ModuleType):
        def __setattr__(self, name: str, value: Any) -> None:
            if not name.startswith("__"):
                raise RuleError(f"{name} cannot be assigned; override the rule in a subclass, or edit {self.__file__}")
            super().__setattr__(name, value)

        def __reduce__(self) -> tuple[Any, ...]:
            return import_module, (module,)

    sys.modules[module].__class__ = Sealed


def can_compile(rules: Iterable[Callable], built_in: Iterable[Callable]) -> bool:
    """Whether each rule is either the built-in one or under `@njit`."""
    return all(given is ours or is_jitted(given) for given, ours in zip(rules, built_in, strict=True))


def source_files(subpackage: str) -> list[Path]:
    """The files that decide what a subpackage computes: its own and the core's."""
    return [path for name in sorted({"core", subpackage}) for path in sorted((PACKAGE / name).rglob("*.py"))]


@cache
def _source_digest(subpackage: str) -> str:
    sources = b"".join(path.read_bytes() for path in source_files(subpackage))
    return hashlib.sha256(sources).hexdigest()[:12]


class _CompileNotice(event.Listener):
    """Explains the pause, once, when a kernel is not in the cache."""

    said = False

    def on_start(self, started: event.Event) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("mesa_models."):
            self.said = True
            sys.stderr.write("mesa_models: compiling the rules, which takes a few seconds ...\n")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
