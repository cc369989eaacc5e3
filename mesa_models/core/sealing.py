"""What is assigned on this package's own modules and classes, which compiled code and workers would miss."""

import sys
from importlib import import_module
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from mesa_models.core.errors import RuleError

_stock_members: dict[type, dict[str, Any]] = {}


class _Sealed(ModuleType):
    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("__"):
            raise RuleError(f"{name} cannot be assigned; override the rule in a subclass, or edit {self.__file__}")
        super().__setattr__(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return import_module, (self.__name__,)


def seal(*prefixes: str) -> None:
    """Refuse assignments to the imported modules whose names start so, and remember their classes as they are."""
    for name, module in list(sys.modules.items()):
        if name.startswith(prefixes):
            module.__class__ = _Sealed
            for value in vars(module).values():
                if isinstance(value, np.ndarray):
                    value.flags.writeable = False
                elif isinstance(value, type) and value.__module__ == name:
                    _stock_members[value] = dict(vars(value))


def patches(kind: type) -> dict[str, Any]:
    """The members that have been assigned on one of our classes since it was imported."""
    stock = _stock_members.get(kind)
    return {
        name: value
        for name, value in (vars(kind).items() if stock else ())
        if stock and stock.get(name) is not value and (isinstance(value, FunctionType) or not name.startswith("__"))
    }


def patched_classes() -> list[type]:
    return [kind for kind in _stock_members if patches(kind)]
