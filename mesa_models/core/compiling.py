"""How rules become machine code, and how that code is cached."""

import re
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, TypeVar

from numba import njit
from numba.core import event
from numba.core.errors import TypingError, UnsupportedBytecodeError
from numba.extending import is_jitted, register_jitable

from mesa_models.core import interrupts
from mesa_models.core.content import digest_of
from mesa_models.core.errors import RuleError
from mesa_models.core.identity import PACKAGE_DIGEST, Rules
from mesa_models.core.notices import say

Function = TypeVar("Function", bound=Callable[..., Any])

# One row of a structured array in compiled code; in Python, any object with the same attributes.
Row = Any


def rule(function: Function) -> Function:
    """Let compiled code inline `function`, which stays plain Python when Python calls it.

    Rules only fill arrays that they are given, so they can do without reference counts.
    """
    return register_jitable(forceinline=True, error_model="numpy", _nrt=False)(function)


def kernel(function: Function, *, cached: bool = True, at_pause: bool = False) -> Function:
    """Compile `function` when it is first called, and keep the machine code on disk while its rules are the same.

    There is no fast-math, so compiled and plain Python rules round alike. One that is only called
    `at_pause` can be interrupted while it compiles.
    """
    compiled = njit(function, nogil=True, error_model="numpy")
    name, compile_here = function.__qualname__, compiled.compile

    def compile_for(signature: Any) -> Any:
        if cached and not compiled.signatures:
            # Numba notices edits only in the function's own file, so the entry's name carries the rest.
            function.__qualname__ = f"{name}_{digest_of(PACKAGE_DIGEST, Rules(function, ours=True).summary)}"
            with suppress(RuntimeError):  # No folder is writable, so each process compiles for itself.
                compiled.enable_caching()
        return compile_here(signature)

    def compile_aside(signature: Any) -> Any:
        with interrupts.allowed() if at_pause else nullcontext():
            return _on_another_thread(compile_for, signature)

    compiled.compile = compile_aside
    return compiled


def _on_another_thread(work: Callable[[Any], Any], argument: Any) -> Any:
    """Ctrl-C then ends only the wait. Inside the compiler it could be swallowed, or leave Numba half set up."""
    outcome: list[Any] = []

    def run() -> None:
        try:
            outcome.append(work(argument))
        except BaseException as error:
            outcome.append(error)

    threading.Thread(target=run).start()
    while not outcome:
        time.sleep(0.005)
    if isinstance(outcome[0], BaseException):
        raise outcome.pop()
    return outcome[0]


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
        lines = re.split(r"Failed in nopython mode pipeline.*", text)[-1].strip().split("\n")
        lines = lines[lines[0].startswith("- Resolution failure") :]
        cause = " ".join([lines[0], *[line.strip() for line in lines[1:3] if ">>>" in line]])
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


def can_compile(rules: Iterable[Callable], built_in: Iterable[Callable]) -> bool:
    """Whether each rule is either the built-in one or under `@njit`."""
    return all(given is ours or is_jitted(given) for given, ours in zip(rules, built_in, strict=True))


class _CompileNotice(event.Listener):
    """Explains the pause, once, when a kernel is not in the cache."""

    said = False

    def on_start(self, started: event.Event) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("mesa_models."):
            self.said = True
            say("mesa_models: compiling the rules, which takes a few seconds ...")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
