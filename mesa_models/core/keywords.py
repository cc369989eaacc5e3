"""A model's parameters as its constructor's keywords and as its attributes."""

import functools
import inspect
from typing import Any

from mesa_models.core.parameters import ParameterError

_PARAMETER_REMEDY = "a parameter; pass it as a keyword, or declare its default, with its type, in Parameters"
_REMEDIES = {
    "seed": "the model's seed; pass it as a keyword",
    "rng": "the model's generator; pass a seed as a keyword",
    "datacollector": "the model's collector; make yours in setup()",
}


class ParameterAttribute:
    """Lets `model.discount` read a parameter, and keeps an assignment from being ignored."""

    is_generated = True  # so it is no part of a subclass's rules

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, model: Any, owner: type) -> Any:
        return self if model is None else getattr(model.parameters, self.name)

    def __set__(self, model: Any, value: Any) -> None:
        if "parameters" not in vars(model):
            raise ParameterError(f"{self.name} is a parameter; pass it on, as in super().__init__({self.name}=...)")
        model.set_parameter(self.name, value)


def refuse_hidden_parameters(model: Any) -> None:
    """A value that is assigned on the class would be read back, but never used."""
    names = {*model.Parameters.model_fields, "seed", "rng", "datacollector"}
    for base in (*model.__mro__, *model.Parameters.__mro__):
        for name in names.intersection(vars(base)):
            if not isinstance(vars(base)[name], ParameterAttribute):
                raise TypeError(f"{base.__name__}.{name} hides {_REMEDIES.get(name, _PARAMETER_REMEDY)}")


def spell_out_keywords(model: Any) -> None:
    """Give the constructor a signature that names every keyword, for `help` and for Mesa.

    Mesa 3.5's batch_run throws away `rng` unless it finds `seed` there.
    """
    constructor, is_own = _written_constructor(model.__mro__), "__init__" in vars(model)
    own = inspect.signature(constructor).parameters.values()
    keywords = {p.name: p for p in own if p.kind is not p.VAR_KEYWORD}
    if is_own and len(keywords) == len(own):
        return
    inherited = inspect.signature(_written_constructor(model.__mro__[1:])).parameters.values()
    declared = {name: field.default for name, field in model.Parameters.model_fields.items()}
    if not is_own:
        keywords = {name: p for name, p in keywords.items() if name not in {*declared, "rng", "seed"}}
    defaults = declared | {p.name: p.default for p in inherited if p.default is not p.empty} | declared
    for name, default in defaults.items():
        keywords.setdefault(name, inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default))

    @functools.wraps(constructor)
    def spelled_out(self: Any, *args: Any, **values: Any) -> None:
        if is_own:
            constructor(self, *args, **values)
        else:  # With several parents, the next constructor depends on the class of `self`.
            super(model, self).__init__(*args, **values)

    vars(spelled_out).update(__signature__=inspect.Signature(list(keywords.values())), passes_on=not is_own)
    model.__init__ = spelled_out


def _written_constructor(classes: tuple[type, ...]) -> Any:
    constructors = (vars(base)["__init__"] for base in classes if "__init__" in vars(base))
    return next(constructor for constructor in constructors if not getattr(constructor, "passes_on", False))
