"""An agent's numbers, each declared once: as a field of its record, an attribute, and what a child inherits."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import inf, isfinite
from numbers import Real
from typing import Any

import numpy as np

from mesa_models.core.parameters import ParameterError

_TYPES = {"bool": np.bool_, "int": np.int64, "float": np.float64}
Number = float | str  # or the name of the model's parameter that gives it


@dataclass(frozen=True, eq=False)
class Variable:
    default: Number
    low: float = -inf
    high: Any = inf  # or a function of the agent that gives it
    mutation: Number | None = None  # None if it is not inherited
    dtype: Any = None
    kept_by_model: bool = False  # so that a class cannot give it another default
    name: str = ""

    def __get__(self, agent: Any, owner: type) -> Any:
        return self if agent is None else agent._rows.columns[self.name][agent._slot]

    def __set__(self, agent: Any, value: Any) -> None:
        try:
            high = self.high
            if (high is inf and self.low == -inf) or self.low <= value <= (high(agent) if callable(high) else high):
                agent._rows.columns[self.name][agent._slot] = value
                return None
        except (TypeError, ValueError):
            if isinstance(value, float | np.bool_) and float(value).is_integer():
                return self.__set__(agent, int(value))
        except AttributeError:
            raise ParameterError(f"set {self.name} after super().__init__(model), which makes the variables") from None
        raise ParameterError(f"{self.name} must be {self._allowed(agent)}; got {value!r}")

    def _allowed(self, agent: Any) -> str:
        high = self.high(agent) if callable(self.high) else self.high
        words = {"b": "True or False", "f": "a number"}.get(np.dtype(self.dtype).kind, "a whole number")
        return words + f" from {self.low:g}" * (self.low > -inf) + f" up to {high:g}" * (high < inf)

    def first_value(self, parameters: Any) -> Any:
        return self._resolved(self.default, parameters)

    def inherited(self, value: Any, parameters: Any, rng: np.random.Generator) -> Any:
        """A trait's value in a child whose parent has this one."""
        size = self._resolved(self.mutation, parameters)
        kind = np.dtype(self.dtype).kind
        if not size:
            return value
        if kind == "b":
            return value != (rng.random() < size)
        mutated = value + rng.normal(0, size)
        return min(max(mutated if kind == "f" else round(mutated), self.low), self.high)

    def _resolved(self, number: Any, parameters: Any) -> Any:
        if isinstance(number, str) and not isinstance(getattr(parameters, number, None), Real):
            raise ParameterError(f"{self.name} is declared by {number!r}, but the model has no such numeric parameter")
        return getattr(parameters, number) if isinstance(number, str) else number


def variable(default: Number, *, low: float = -inf, high: float = inf) -> Any:
    """Declare a number that each agent of a class has, as in `fines: float = variable(0.0)`.

    Compiled rules can read and write it, and branches and checkpoints keep it.

    Args:
        default: Every newborn's value, or the name of the model's parameter that gives it.
        low: The least value that it may be given.
        high: The greatest.

    Its type is the annotation's (float, int or bool), or else the default's.
    """
    return Variable(default, low, high)


def trait(default: Number, mutation: Number = 0.0, *, low: float = -inf, high: float = inf) -> Any:
    """Declare a `variable` that a child inherits, as in `taste: float = trait(0.0, mutation=0.5)`.

    Args:
        default: The value of an agent with no parent, or the name of the model's parameter that gives it.
        mutation: The standard deviation of the normal step that is added to the parent's value, or for a
            bool the chance that it flips. It too may be the name of a parameter.
        low: The least value. A mutation past it stops there.
        high: The greatest.
    """
    if not (isinstance(mutation, str) or (isinstance(mutation, Real) and 0 <= float(mutation) < inf)):
        raise ParameterError(f"mutation must be a number from 0, or a parameter's name; got {mutation!r}")
    return Variable(default, low, high, mutation)


def declared_by(kind: type) -> dict[str, Variable]:
    """A class's variables, its parents' first. A number that it sets in place of one becomes that one's default."""
    found: dict[str, Variable] = {}
    for base in reversed(kind.__mro__):
        for name, member in list(vars(base).items()):
            if isinstance(member, Variable) and member.name:
                found[name] = member
            elif isinstance(member, Variable) or (name in found and isinstance(member, Real | np.bool_)):
                found[name] = _completed(base, name, member, found.get(name))
                setattr(base, name, found[name])
    for name in found.keys() - vars(HasVariables).keys():
        setattr(HasVariables, name, _Guest(name))  # which any other class's agents find last
    return found


def _completed(owner: type, name: str, new: Any, old: Variable | None) -> Variable:
    """With its name and type. One that is declared again keeps its type, and stays within its range."""
    where = f"{owner.__name__}.{name}"
    if old is None:
        if name.startswith("_") or _is_taken(owner, name):
            raise TypeError(f"{where}: that name is private or taken; give the variable another")
        new = replace(new, name=name, dtype=new.dtype or _type_of(owner, name, new.default))
    elif old.kept_by_model:
        raise TypeError(f"{where} would be overwritten at birth; set self.{name} in __init__")
    elif isinstance(new, Variable):
        new = replace(new, name=name, dtype=old.dtype, low=max(old.low, new.low), high=min(old.high, new.high))
    else:
        new = replace(old, default=new)
    if not (isinstance(new.default, str) or new.kept_by_model or _fits(new)):
        raise ParameterError(f"{where} must be {new._allowed(None)}; got {new.default!r}")
    return new


def _is_taken(owner: type, name: str) -> bool:
    """By a parent's member, unless that is only a stand-in for such a variable."""
    members = (vars(base)[name] for base in owner.__mro__[1:] if name in vars(base))
    return not all(getattr(type(member), "gives_way", False) for member in members)


def _type_of(owner: type, name: str, default: Any) -> Any:
    annotation: Any = inspect.get_annotations(owner).get(name, "float" if isinstance(default, str) else type(default))
    if isinstance(annotation, type) and issubclass(annotation, np.generic):
        annotation = type(annotation(0).item())
    if (found := _TYPES.get(getattr(annotation, "__name__", annotation))) is None:
        raise TypeError(f"{owner.__name__}.{name} must be one float, int or bool")
    return found


def _fits(declared: Any) -> bool:
    value = declared.default
    if not isinstance(value, Real | np.bool_):
        return False
    if not isfinite(value):
        return declared.dtype is np.float64 and (declared.low, declared.high) == (-inf, inf)
    return declared.low <= value <= declared.high and declared.dtype(value) == value


def record_type(variables: Mapping[str, Variable]) -> np.dtype:
    return np.dtype([(name, declared.dtype) for name, declared in variables.items()], align=True)


class HasVariables:
    """An agent whose variables are its row of an array, which agents of several classes may share.

    `_rows` has `variables`, those of every class in it, and `columns`, a view of each by slot. As in compiled
    code, an agent also has the variables that only the other classes declare.
    """

    _rows: Any
    _slot: int

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        declared_by(cls)


class _Guest:
    """Another class's variable, on an agent that may share an array with it. For any other it is a plain attribute."""

    gives_way = True

    def __init__(self, name: str) -> None:
        self.name = name

    def _variable(self, agent: Any) -> Variable | None:
        return agent._rows.variables.get(self.name) if hasattr(agent, "_rows") else None

    def __get__(self, agent: Any, owner: type) -> Any:
        if declared := self._variable(agent):
            return declared.__get__(agent, owner)
        if agent is None or self.name not in vars(agent):
            raise AttributeError(f"{owner.__name__!r} object has no attribute {self.name!r}")
        return vars(agent)[self.name]

    def __set__(self, agent: Any, value: Any) -> None:
        if declared := self._variable(agent):
            declared.__set__(agent, value)
        else:
            vars(agent)[self.name] = value

    def __delete__(self, agent: Any) -> None:
        del vars(agent)[self.name]
