"""Several events as one value, and events from their text."""

import ast
from dataclasses import dataclass
from typing import Any

from mesa_models.core.parameters import ParameterError, unknown
from mesa_models.core.reading import straight_quotes
from mesa_models.foraging.events import Event


@dataclass(frozen=True, init=False, repr=False)
class Timeline:
    """Several events as one value. It is not iterable, so that no sweep takes it apart."""

    events: tuple[Event, ...]

    def __init__(self, *events: Event) -> None:
        for event in events:
            if not isinstance(event, Event) or event.at is None:
                raise ParameterError(f"events must be events with a tick, such as Freeze(at=100); got {event!r}")
        # Sorting is stable: events that share a tick keep the order given.
        object.__setattr__(self, "events", tuple(sorted(events, key=lambda event: event.at or 0)))

    @classmethod
    def of(cls, value: Any) -> "Timeline":
        """The timeline of None, an event, a list of events, or the text of any of these."""
        if isinstance(value, Timeline):
            return value
        if isinstance(value, str):
            return cls() if value.strip().lower() in ("", "none") else cls.of(_parse(value))
        if isinstance(value, list | tuple):
            return cls(*(event for part in value for event in cls.of(part).events))
        return cls() if value is None else cls(value)

    def __repr__(self) -> str:
        return f"Timeline({', '.join(map(str, self.events))})"

    def __str__(self) -> str:
        return repr(self) if len(self.events) > 1 else str(self.events[0]) if self.events else "none"


def _kinds(base: type[Event] = Event) -> dict[str, type]:
    found: dict[str, type] = {}
    for kind in base.__subclasses__():
        found |= {kind.__name__.lower(): kind} | _kinds(kind)
    return found


def _parse(text: str) -> Any:
    """Read events from their text. Nothing is run: only their names and literal values are understood."""
    kinds = _kinds() | {"timeline": Timeline}

    def build(node: Any) -> Any:
        if isinstance(node, ast.List | ast.Tuple):
            return [build(item) for item in node.elts]
        if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)):
            return ast.literal_eval(node)
        if node.func.id.lower() not in kinds:
            raise unknown("event", node.func.id, (kind.__name__ for kind in kinds.values()))
        return kinds[node.func.id.lower()](
            *map(build, node.args), **{str(k.arg): build(k.value) for k in node.keywords}
        )

    try:
        return build(ast.parse(straight_quotes(text).strip(), mode="eval").body)
    except ParameterError:
        raise
    except (SyntaxError, TypeError, ValueError, RecursionError, MemoryError) as error:
        cause = f" ({error})" if isinstance(error, TypeError) else ""
        raise ParameterError(
            f"events must read like Death(at=50000, role='dropper', count=20); got {text!r}{cause}"
        ) from None
