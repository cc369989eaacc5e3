"""Parameters, each declared once, and the errors that name what is allowed."""

import difflib
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import copy
from functools import cache, cached_property
from types import FunctionType
from typing import Any, Literal, Self, get_args, get_origin

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from mesa_models.core.bytecode import instructions
from mesa_models.core.content import SCALARS, code_in, is_code, same_content
from mesa_models.core.errors import RuleError
from mesa_models.core.identity import Rules


class ParameterError(ValueError):
    """A parameter is unknown, or has a value that is not allowed."""


class ConflictError(ParameterError):
    """Values that are each allowed do not go together."""


def parameter(
    default: Any,
    description: str,
    low: float | None = None,
    high: float | None = None,
    *,
    slider: tuple[float, float, float] | None = None,
    fixed: bool = False,
    seeding: bool = True,
) -> Any:
    """Declare a parameter that may run from `low` to `high`.

    `slider` is the (min, max, step) of its control in an app. A `fixed` parameter cannot change
    during a run. One that is not `seeding` has no say in the seeds that a sweep gives out.
    """
    options: dict[str, Any] = {"slider": slider, "fixed": fixed, "seeding": seeding}
    return Field(default, description=description, ge=low, le=high, json_schema_extra=options)


def option(field: FieldInfo, name: str, default: Any = None) -> Any:
    """One of the keyword options that `parameter` was given."""
    return field.json_schema_extra.get(name, default) if isinstance(field.json_schema_extra, dict) else default


def bounds(field: FieldInfo) -> tuple[float | None, float | None]:
    low = next((limit.ge for limit in field.metadata if hasattr(limit, "ge")), None)
    high = next((limit.le for limit in field.metadata if hasattr(limit, "le")), None)
    return low, high


def choices(field: FieldInfo) -> tuple[str, ...]:
    return get_args(field.annotation) if get_origin(field.annotation) is Literal else ()


def value_type(field: FieldInfo) -> type | None:
    """bool, int or float, whether or not None is allowed too; otherwise None."""
    kinds = (field.annotation, *get_args(field.annotation))
    return next((kind for kind in (bool, int, float) if kind in kinds), None)


def allowed(field: FieldInfo) -> str:
    """What a parameter may be, in words."""
    if names := choices(field):
        return "one of " + ", ".join(names)
    if get_origin(field.annotation) is type:
        return f"a subclass of {get_args(field.annotation)[0].__name__}"
    kind = value_type(field)
    if kind is None:
        kinds = [kind for kind in get_args(field.annotation) if kind is not type(None)]
        named = kinds[0] if type(None) in get_args(field.annotation) and len(kinds) == 1 else field.annotation
        return f"a {getattr(named, '__name__', named)}"
    if kind is bool:
        return "True or False"
    low, high = bounds(field)
    words = "a whole number" if kind is int else "a number"
    if low is not None:
        words += f" from {low:,}"
    if high is not None:
        words += f" to {high:,}" if low is not None else f" up to {high:,}"
    return words


def unknown(kind: str, name: object, known: Iterable[str]) -> ParameterError:
    """The error for a name that is not among those known, with the nearest one."""
    known = list(known)
    nearest = difflib.get_close_matches(str(name).lower(), known, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"
    return ParameterError(f"unknown {kind} {name!r}; {hint}")


def label(value: Any) -> Any:
    """A value as tables and files hold it: a number, a Boolean, None or text."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, int | float | str):
        return value
    return value.__name__ if is_code(value) else re.sub(r" at 0x[0-9a-fA-F]+", "", str(value))


def refuse_idle_parameters(kind: type, parameters: type["Parameters"]) -> None:
    """Refuse a class of agents that assigns a parameter's name and never reads it, for we never would."""
    members = [
        (name, vars(base)[name]) for base in kind.__mro__ for name in parameters.model_fields.keys() & vars(base)
    ]
    assigned = {name for name, value in members if isinstance(value, SCALARS)}
    if assigned:
        functions = (code for code in Rules(kind).covered if isinstance(code, FunctionType))
        read = {name for function in functions for name in instructions(function.__code__).names}
        for name in sorted(assigned - read):
            raise ParameterError(f"{kind.__name__}.{name} would have no effect; give {name} to the model, as a keyword")


class Parameters(BaseModel):
    """A validated, unchangeable set of values. Subclasses declare theirs with `parameter`."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        defer_build=True,
        validate_default=True,
    )

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        """A parameter that a subclass declares again keeps its nature; with a bare default, its range too."""
        inherited = {n: f for base in cls.__mro__[:0:-1] for n, f in getattr(base, "model_fields", {}).items()}
        for name in inherited.keys() & cls.model_fields.keys():
            new, old = cls.model_fields[name], inherited[name]
            if new.json_schema_extra is None:
                cls.model_fields[name] = copy(old)
                cls.model_fields[name].default = new.default
            elif isinstance(new.json_schema_extra, dict):
                new.json_schema_extra.update(fixed=option(old, "fixed", False), seeding=option(old, "seeding", True))

    @classmethod
    def check(cls, values: Mapping[str, Any]) -> Self:
        """The values, with defaults for the rest, or a `ParameterError` that names the first fault."""
        fields = cls.model_fields
        plain = {}
        for name, value in values.items():
            if name not in fields:
                raise unknown("parameter", name, fields)
            if isinstance(value, np.generic):
                value = value.item()
            if isinstance(value, str) and "\n" not in value.strip():  # Text of several lines keeps their numbers.
                typed = value.strip().lower()
                value = next((c for c in choices(fields[name]) if str(c).lower() == typed), value.strip())
            plain[name] = value
        try:
            return cls(**plain)
        except ValidationError as error:
            fault = error.errors()[0]
        if fault["type"] == "value_error":
            raise (ParameterError if fault["loc"] else ConflictError)(str(fault["ctx"]["error"]))
        name = str(fault["loc"][0])
        got = f"got {plain[name]!r}" if name in plain else f"its default is {fields[name].default!r}"
        raise ParameterError(f"{name} must be {allowed(fields[name])}; {got}")

    @classmethod
    def check_each(cls, values: Mapping[str, Any]) -> None:
        """Check those values that are declared here, each alone, since others may yet join them."""
        with suppress(ConflictError):
            cls.check({name: value for name, value in values.items() if name in cls.model_fields})

    @classmethod
    def check_arrays(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Like `check` and then `as_dict`, but any number may be an array, which comes back as floats."""
        arrays = {}
        for name, value in values.items():
            if np.iterable(value) and not isinstance(value, str):
                try:
                    arrays[name] = array = np.asarray(value, float)
                    # A range is an interval, so the extremes speak for the rest, as does any NaN.
                    suspects = [array.min(), array.max(), array.flat[np.argmax(array != np.floor(array))]]
                except (TypeError, ValueError):
                    raise ParameterError(f"{name} must be a number or an array of some; got {value!r}") from None
                for suspect in suspects:
                    cls.check({name: suspect})
        return cls.check({name: v for name, v in values.items() if name not in arrays}).as_dict() | arrays

    def replace(self, **changes: Any) -> Self:
        return self.check(self.as_dict() | changes)

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in type(self).model_fields}

    def changed(self) -> dict[str, Any]:
        """The values that differ from their defaults."""
        fields = type(self).model_fields
        return {name: value for name, value in self.as_dict().items() if not same_content(value, fields[name].default)}

    def code(self) -> tuple[Any, ...]:
        """The classes and functions among the values."""
        return code_in(vars(self)[name] for name in type(self).model_fields)

    @cached_property
    def as_record(self) -> Any:
        """The numbers and Booleans as compiled rules read them."""
        dtype = _record_dtype(type(self))
        return np.array([tuple(getattr(self, name) for name in dtype.names or ())], dtype)[0]

    @cached_property
    def _values_in_record(self) -> tuple[Any, ...]:
        return tuple(getattr(self, name) for name in self.as_record.dtype.names)

    def refuse_changed_record(self) -> None:
        """Nothing stops a compiled rule from writing to it, where the model would never show the change."""
        if (now := self.as_record.item()) != self._values_in_record:
            pairs = zip(self.as_record.dtype.names, now, self._values_in_record, strict=True)
            name = next(name for name, found, given in pairs if found != given)
            del self.__dict__["as_record"]
            raise RuleError(f"a rule assigned the parameter {name}; use a variable or a layer, or else an event")

    @classmethod
    def describe(cls) -> pd.DataFrame:
        """Each parameter's default, range and meaning."""
        rows = [
            (name, str(label(field.default)), allowed(field), field.description or "")
            for name, field in cls.model_fields.items()
        ]
        return pd.DataFrame(rows, columns=["parameter", "default", "allowed", "meaning"])


@cache
def _record_dtype(parameters: type[Parameters]) -> np.dtype:
    fields = parameters.model_fields.items()
    return np.dtype([(name, f.annotation) for name, f in fields if f.annotation in (bool, int, float)], align=True)
