"""Saving a checkpoint: a NumPy archive of arrays and one JSON text. It holds no code and no pickle."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from mesa.discrete_space import PropertyLayer

from mesa_models.core import mesa_internals
from mesa_models.core.content import same_content
from mesa_models.core.files import atomic_write
from mesa_models.core.parameters import ParameterError, label
from mesa_models.foraging import aliases, trials
from mesa_models.foraging.events import Event
from mesa_models.foraging.ground import NUMBERS
from mesa_models.foraging.state import ForagerState
from mesa_models.foraging.timeline import Timeline

FORMAT = "mesa_models foraging checkpoint"
VERSION = 2
# These depend on how arrays are laid out, so the file has its own form of each.
LAID_OUT = ("location", "table", "class_index")
# The starts of the names of arrays that hold what the user has named.
OWN_VARIABLE, OWN_LAYER, BETWEEN_CELLS = "variable:", "layer:", "between:"
DEFAULT = {"default": True}  # stands for a value that JSON cannot hold, and that the class supplies
_PASSING = ("_pause_at", "_skips_rows", "columns", "agent_columns")  # set by a call, or again by setup()
_ONLY_JSON = "a checkpoint holds only numbers, text, and lists and text-keyed dicts of those"


class CheckpointError(ValueError):
    """A model cannot be saved as a checkpoint, or a file cannot be opened as one."""


def save(model: Any, path: Path) -> None:
    _refuse_what_cannot_be_kept(model)
    foragers, ground = model.foragers, model.colony.ground
    rows = model.colony.foragers[model.colony.order]
    tables, table_numbers = np.unique(rows["table"], return_inverse=True)
    plain = _stock_class(type(model))(n_foragers=1, rng=0)
    attributes = aliases.by_name(model, vars(model))
    as_arrays = {name: value.layer for name, value in attributes.items() if isinstance(value, aliases.Alias)}
    as_layers = {name: value.name for name, value in attributes.items() if _is_layer_of(model, value)}
    header = {
        "format": FORMAT,
        "version": VERSION,
        "model": type(model).__name__,
        "code": trials.read_rules(model),
        "initial_parameters": _as_text(model.initial_parameters),
        "parameters": _as_text(model.parameters),
        "seed": model.initial_seed,
        "latest_seed": model.seed,
        "rng": model.rng.bit_generator.state,
        "random": model.random.getstate(),
        "tick": model.tick,
        "learning": model.learning,
        "running": model.running,
        "steps": model.steps,
        "last_identity": model._last_identity,
        "pending_events": _events_as_text(Timeline(*model.pending_events)),
        "repeats": [[entry, _events_as_text(Timeline(event))] for entry, event in model._repeats.items()],
        "classes": [[kind.__name__, kind.__module__] for kind in model.colony.classes],
        "layers": list(ground.own_layers),
        "aliases": {"arrays": as_arrays, "layers": as_layers},
        "events_fired": model.events_fired,
        "ledger": asdict(model.ledger),
        "model_rows": model.datacollector.model_vars,
        "agent_rows": mesa_internals.agent_rows(model.datacollector),
        "tables": model.datacollector.tables,
        "model_attributes": _added_attributes(model, plain, *as_arrays, *as_layers),
        "forager_attributes": [_added_attributes(forager, plain.foragers[0]) for forager in foragers],
        "trial": trials.trial(model),
    }
    arrays: dict[str, Any] = {
        "header": np.frombuffer(json.dumps(header, default=_plain_number).encode(), np.uint8),
        "pheromone": model.pheromone,
        "q_tables": model.colony.tables[tables],
        "table": table_numbers,
        "identity": np.array([forager.unique_id for forager in foragers], np.int64),
        "coordinate": np.array([forager.coordinate for forager in foragers], np.int64),
        "sites": ground.layers["site"],
        "class": rows["class_index"],
        **{key_of(n): rows[n] for n in rows.dtype.names if n not in LAID_OUT},
        **{f"{OWN_LAYER}{number}": ground.layers[name] for number, name in enumerate(ground.own_layers)},
        **{
            f"{BETWEEN_CELLS}{i}": values[ground.between_cells()] for i, values in enumerate(ground.own_layers.values())
        },
    }
    with atomic_write(path) as file:
        np.savez_compressed(file, **arrays)


def _refuse_what_cannot_be_kept(model: Any) -> None:
    if model.clock["mid_tick"] or model._cut_short:
        raise CheckpointError("cannot save in the middle of a tick, or after a step was cut short")
    if not {"rng", *model.Parameters.model_fields} <= set(model.keywords()):
        raise CheckpointError(f"for checkpoints, {type(model).__name__}.__init__ must pass **values on to its parent")
    colony = model.colony
    lost = {
        "a generator other than NumPy's default": type(model.rng.bit_generator) is not np.random.PCG64,
        "a collector that has agenttype_reporters": model.datacollector.agenttype_reporters,
        "agents that are no foragers": len(model.agents) > model.population,
        "Mesa's scheduled events; use an Event, or branch()": model._has_scheduled_events,
        "two classes of one name": len({kind.__name__ for kind in colony.classes}) < len(colony.classes),
        "a layer that does not hold numbers": any(a.dtype.kind not in NUMBERS for a in colony.ground.layers.values()),
        "what is set on a cell; use a layer": model._grid is not None
        and any(c.additions() for c in model.grid.all_cells),
    }
    for what in filter(lost.get, lost):
        raise CheckpointError(f"cannot save {what}")


def key_of(variable: str) -> str:
    return variable if variable in vars(ForagerState) else OWN_VARIABLE + variable


def _is_layer_of(model: Any, value: Any) -> bool:
    return isinstance(value, PropertyLayer) and model.colony.ground.layers.get(value.name) is value.data


def _as_text(parameters: Any) -> dict[str, Any]:
    """The values as `load` will be given them, which must be enough to make them again."""
    values = parameters.as_dict() | {"events": _events_as_text(parameters.events)}
    values["terrain"] = parameters.terrain and [parameters.terrain.text, parameters.terrain.name]
    for name, value in values.items():
        if name in ("forager_class", "terrain") or label(value) is value:
            continue
        if not same_content(value, type(parameters).model_fields[name].default):
            with suppress(TypeError, ValueError):
                values[name] = json.loads(json.dumps(value))
                if same_content(getattr(parameters.replace(**{name: values[name]}), name), value):
                    continue
            raise CheckpointError(f"cannot save the parameter {name}: {_ONLY_JSON}")
        values[name] = DEFAULT
    return values | {"forager_class": label(parameters.forager_class)}


def _events_as_text(timeline: Timeline) -> str:
    for event in timeline.events:
        with suppress(ParameterError):
            (parsed,) = Timeline.of(str(event)).events
            if type(parsed).__name__ == type(event).__name__ and same_content(_fields(parsed), _fields(event)):
                continue
        raise CheckpointError(f"cannot save {type(event).__name__}: its fields must be numbers, text or None")
    return str(timeline)


def _fields(event: Event) -> list[Any]:
    return sorted(vars(event).items())


def _stock_class(model_class: type) -> type:
    return next(base for base in model_class.__mro__ if base.__module__ == "mesa_models.foraging.model")


def _added_attributes(ours: object, stock: object, *kept: str) -> dict[str, Any]:
    """What a subclass or a user has put on an object. It must come back from JSON unchanged."""
    added = {
        name: value for name, value in vars(ours).items() if name not in vars(stock) and name not in (*_PASSING, *kept)
    }
    for name, value in added.items():
        try:
            survives = repr(json.loads(json.dumps(value))) == repr(value) or isinstance(value, float)
        except (TypeError, ValueError):
            survives = isinstance(value, np.integer | np.bool_)
        if not survives:
            raise CheckpointError(f"cannot save {type(ours).__name__}.{name}: {_ONLY_JSON}")
    return added


def _plain_number(value: Any) -> Any:
    if not isinstance(value, np.generic):
        raise CheckpointError(f"cannot save a recorded value of type {type(value).__name__}")
    return value.item()
