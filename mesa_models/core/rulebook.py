"""The rules that a subclass may override: what each asks for, and whether they can be compiled."""

import inspect
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

from numba.extending import is_jitted

from mesa_models.core.compiling import rule
from mesa_models.core.errors import RuleError
from mesa_models.core.notices import say

# What a loop has at hand. A rule gets any of these by naming it after its usual arguments.
CONTEXT = ("world", "parameters", "rng")

_said: set[str] = set()


class Rulebook:
    def __init__(self, *built_in: Callable) -> None:
        self.built_in = {function.__name__: function for function in built_in}
        self._get = attrgetter(*self.built_in, "__class__")  # which makes a tuple of a single rule too

    def of(self, kind: type) -> tuple[Callable, ...]:
        return self._get(kind)[:-1]

    def first_in_python(self, kind: type) -> str | None:
        """The name of a rule that keeps this class out of compiled loops: one of the user's, not under `@njit`."""
        pairs = zip(self.built_in.items(), self.of(kind), strict=True)
        return next((name for (name, ours), given in pairs if given is not ours and not is_jitted(given)), None)

    def adapted(self, name: str, given: Callable, call: Callable | None = None) -> Callable:
        """The rule as a loop calls it: with its usual arguments, and then the whole `CONTEXT` as one tuple.

        `call` stands in for it, if it must be wrapped.
        """
        usual = list(inspect.signature(self.built_in[name]).parameters)
        extras = [f"context[{CONTEXT.index(extra)}]" for extra in _asked_for(name, given, usual)]
        return generated(name, [*usual, "context"], f"call({', '.join([*usual, *extras])})", call=call or given)


def _asked_for(name: str, given: Callable, usual: list[str]) -> list[str]:
    signature = inspect.signature(given.py_func if is_jitted(given) else given)  # type: ignore[attr-defined]
    further = list(signature.parameters)[len(usual) :]
    extras = further[: next((i for i, extra in enumerate(further) if extra not in CONTEXT), None)]
    try:
        signature.bind(*usual, *extras)
    except TypeError:
        others = ", ".join(extra for extra in CONTEXT if extra not in usual)
        raise RuleError(
            f"{name}{signature} must take (self, {', '.join(usual[1:])}), and after those only {others or 'defaults'}"
        ) from None
    return extras


def generated(name: str, arguments: Sequence[str], result: str, **names: Any) -> Callable:
    """A one-line rule, written out because compiled code needs the length of each call and tuple to be fixed."""
    space: dict[str, Any] = names | {"__name__": __name__}
    exec(f"def {name}({', '.join(arguments)}): return {result}", space)
    return rule(space[name])


def say_in_python(what: str, reason: str) -> None:
    """Once in each process, for each reason."""
    if reason not in _said:
        _said.add(reason)
        say(f"mesa_models: {what} in plain Python, which is about a hundred times slower, because {reason}")
