"""A user's settings and models: checking them, and keeping track of which studies they reach."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from mesa_models.core.content import same_content
from mesa_models.core.model import Simulation
from mesa_models.core.parameters import ParameterError, Parameters, label

# The studies' designs rest on these.
RESERVED = ("events", "ticks_per_step", "generations_per_step", "record_agents", "match_seed")


@dataclass(frozen=True)
class Settings:
    """How one paper is to be tested."""

    reading: str | None = None
    values: Mapping[str, Any] = field(default_factory=dict)  # the reading's, with the user's over them
    users: Mapping[str, Any] = field(default_factory=dict)  # the user's alone
    models: Mapping[type[Simulation], type[Simulation]] = field(default_factory=dict)  # the user's, by ours


def names_taken(takers: Iterable[type[Simulation | Parameters]]) -> list[str]:
    lists = (taker.keyword_defaults() if issubclass(taker, Simulation) else taker.model_fields for taker in takers)
    return [name for name in dict.fromkeys(name for names in lists for name in names) if name not in RESERVED]


def checked_settings(
    reading: str | None,
    base: Mapping[str, Any],
    takers: Sequence[type[Simulation | Parameters]],
    models: Mapping[type[Simulation], type[Simulation]],
    given: Mapping[str, Any],
) -> Settings:
    """The user's part is those `given` that any of `takers` takes, and the defaults that their models change."""
    users = {name: value for stock, model in models.items() for name, value in _changed_defaults(stock, model).items()}
    users |= {name: given[name] for name in names_taken(takers) if name in given}
    for taker in takers:
        declared = taker.Parameters if issubclass(taker, Simulation) else taker
        checked = declared.check({n: value for n, value in {**base, **users}.items() if n in declared.model_fields})
        users |= {name: getattr(checked, name) for name in users if name in declared.model_fields}
    return Settings(reading, {**base, **users}, users, models)


def _changed_defaults(stock: type[Simulation], model: type[Simulation]) -> dict[str, Any]:
    ours, theirs = stock.keyword_defaults(), model.keyword_defaults()
    if missing := [name for name in ours if name not in theirs]:
        raise ParameterError(f"{model.__name__}.__init__ does not take {missing[0]}; pass **values on to its parent")
    own_classes = set(model.Parameters.__mro__) - set(stock.Parameters.__mro__)
    declared = {name for kind in own_classes for name in inspect.get_annotations(kind)}
    changed = {name: theirs[name] for name in ours if name in declared or not same_content(theirs[name], ours[name])}
    if not same_content(theirs.get("events"), ours.get("events")):
        raise ParameterError(f"{model.__name__} has events by default, but the studies set their own")
    return {name: value for name, value in changed.items() if name not in RESERVED}


@dataclass
class Usage:
    """What one study has run with."""

    values: dict[str, Any] = field(default_factory=dict)
    varied: set[str] = field(default_factory=set)
    applied: set[str] = field(default_factory=set)  # the settings that reached a run
    models: set[type] = field(default_factory=set)  # and the user's models that did

    def note(self, values: Mapping[str, Any], varied: Iterable[str], applied: Iterable[str]) -> None:
        self.varied.update(varied, (n for n in values if not same_content(self.values.get(n, values[n]), values[n])))
        self.values.update(values)
        self.applied.update(applied)

    def forget(self, *names: str) -> None:
        """For parameters that a model was given, but that play no part in the study."""
        self.values = {name: value for name, value in self.values.items() if name not in names}
        self.applied.difference_update(names)

    def describe(self) -> str:
        """Every parameter that has one value throughout, and the names of the others."""
        shown = {n: label(value) for n, value in self.values.items() if n not in RESERVED and value is not None}
        if "terrain" in shown:
            shown = {n: value for n, value in shown.items() if n not in ("width", "height", "target_dx", "target_dy")}
        fixed = [
            f"{n}={value:g}" if isinstance(value, float) else f"{n}={value}"
            for n, value in shown.items()
            if n not in self.varied
        ]
        varied = [name for name in self.values if name in self.varied and name not in RESERVED]
        names = [*sorted(model.__name__ for model in self.models), *fixed]
        return ", ".join(names) + f"; varied: {', '.join(varied)}" * bool(varied)
