"""Checkpoints: a NumPy archive of arrays and one JSON text. They hold no code and no pickle."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from mesa.discrete_space import PropertyLayer

from mesa_models.core import mesa_internals
from mesa_models.core.content import same_content
from mesa_models.core.files import atomic_write
from mesa_models.core.parameters import ParameterError, label
from mesa_models.core.recording import count_rows
from mesa_models.core.variables import Variable
from mesa_models.foraging import aliases, trials
from mesa_models.foraging.agents import Forager
from mesa_models.foraging.base import ColonyModel
from mesa_models.foraging.events import Event
from mesa_models.foraging.ground import NUMBERS
from mesa_models.foraging.measures import Aftermath, Ledger
from mesa_models.foraging.state import ForagerState
from mesa_models.foraging.terrain import Terrain
from mesa_models.foraging.timeline import Timeline

Model = TypeVar("Model", bound=ColonyModel)
Arrays = dict[str, np.ndarray]
Classes = type[Forager] | Sequence[type[Forager]] | None

FORMAT = "mesa_models foraging checkpoint"
VERSION = 2
# These depend on how arrays are laid out, so the file has its own form of each.
_LAID_OUT = ("location", "table", "class_index")
OWN_VARIABLE, OWN_LAYER = "variable:", "layer:"  # before the names of arrays that the user has named
_DEFAULT = {"default": True}  # stands for a value that JSON cannot hold, and that the class supplies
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
        **{_key_of(n): rows[n] for n in rows.dtype.names if n not in _LAID_OUT},
        **{f"{OWN_LAYER}{number}": ground.layers[name] for number, name in enumerate(ground.own_layers)},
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


def _key_of(variable: str) -> str:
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
        values[name] = _DEFAULT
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


def load(model_class: type[Model], path: Path, classes: Classes, allow_changed_rules: bool) -> Model:
    given: list[Any] = [classes] if isinstance(classes, type) else list(classes or ())
    with path.open("rb") as file:
        try:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
            header = json.loads(arrays["header"].tobytes())
            if header["format"] != FORMAT:
                raise KeyError("format")
        except Exception as error:  # Zip, NumPy and JSON each have many ways to refuse bytes.
            raise CheckpointError(f"{path} is not a foraging checkpoint, or is cut short or damaged") from error
    if header.get("version") not in (1, VERSION):
        raise CheckpointError(f"{path} has format version {header.get('version')}; this release reads 1 to {VERSION}")
    try:
        saved_as = header["model"], header["parameters"]["forager_class"]
        usual = model_class.Parameters.model_fields["forager_class"].default
        # A single class that is no other one of the colony's stands for the main one, under whatever name.
        others = {name for name, _ in header.get("classes", ())} - {saved_as[1]}
        stand_ins = [kind for kind in given if kind.__name__ not in others]
        forager_class = next((kind for kind in stand_ins if kind.__name__ == saved_as[1]), (*stand_ins, usual)[0])
        if saved_as != (model_class.__name__, forager_class.__name__) and not allow_changed_rules:
            raise CheckpointError(
                f"{path} was saved under other rules. Open it with {saved_as[0]}.load(path, "
                f"forager_class={saved_as[1]}), or pass allow_changed_rules=True"
            )
        kinds = [
            forager_class if name == saved_as[1] else _class_named(name, module, given)
            for name, module in header.get("classes", [(saved_as[1], "")])
        ]
        model = _restore(model_class, forager_class, kinds, header, arrays)
        change = None if allow_changed_rules else trials.change_since(header, model)
    except CheckpointError:
        raise
    except Exception as error:
        raise CheckpointError(f"{path} is damaged, or does not fit these classes: {error!r}") from error
    if change:
        raise CheckpointError(
            f"{path} was saved under other rules: {change}. Put them back, or pass allow_changed_rules=True to go "
            "on under the new ones"
        )
    return model


def _class_named(name: str, module: str, given: list[type[Forager]]) -> type[Forager]:
    """One that is given, or else the latest of that name to be defined, in the same module if there is one."""
    defined: list[Any] = [Forager]
    for kind in defined:
        defined += kind.__subclasses__()
    named = sorted(
        (kind for kind in defined[::-1] if kind.__name__ == name), key=lambda kind: kind.__module__ != module
    )
    for kind in (*given, *named):
        if kind.__name__ == name:
            return kind
    raise CheckpointError(f"the colony has foragers of the class {name}; define or import it before you load")


def _from_text(values: dict[str, Any], forager_class: type[Forager]) -> dict[str, Any]:
    terrain = values.get("terrain") and Terrain.from_text(*values["terrain"])
    return {name: value for name, value in values.items() if value != _DEFAULT} | {
        "forager_class": forager_class,
        "terrain": terrain,
    }


def _restore(
    model_class: Any, forager_class: type[Forager], kinds: list[type[Forager]], header: dict[str, Any], arrays: Arrays
) -> Any:
    given, latest = (_from_text(header[name], forager_class) for name in ("initial_parameters", "parameters"))
    model = model_class(**given | {"events": None}, rng=header["seed"])
    model.__dict__["initial_parameters"] = model_class.Parameters.check(given)
    for agent in list(model.agents):
        agent.remove()
    _restore_records(model, header)
    changed = {
        name: latest[name]
        for name, value in header["parameters"].items()
        if value != header["initial_parameters"][name]
    }
    if changed.keys() & {"width", "height", "window", "forager_class"}:
        raise ValueError("a fixed parameter has changed")
    model.change(**changed, events=given["events"])
    model.clock["tick"], model.clock["learning"] = header["tick"], header["learning"]
    _restore_foragers(model, kinds, header, arrays)
    _restore_layers(model, header, arrays)
    model.ledger = Ledger(**header["ledger"])
    model.ledger.aftermaths = [Aftermath(**aftermath) for aftermath in header["ledger"]["aftermaths"]]
    model.ledger.role_log = [tuple(entry) for entry in header["ledger"]["role_log"]]
    model.pending_events = list(Timeline.of(header["pending_events"]).events)
    model._repeats = {entry: Timeline.of(text).events[0] for entry, text in header.get("repeats", ())}
    if model.ledger.window != model.window or not 0 < model.ledger.window_end - model.tick <= model.window:
        raise ValueError("the tick does not match the measures")
    if any((event.at or 0) < model.tick for event in (*model.pending_events, *model._repeats.values())):
        raise ValueError("an event is overdue")
    model.events_fired, model.running = header["events_fired"], header["running"]
    model._last_identity = header["last_identity"]
    model.rng.bit_generator.state = header["rng"]
    model.__dict__["seed"] = header.get("latest_seed", header["seed"])
    version, state, spare = header["random"]
    model.random.setstate((version, tuple(state), spare))
    model.__dict__.update(header["model_attributes"])
    return model


def _restore_records(model: Any, header: dict[str, Any]) -> None:
    mesa_internals.restore_rows(model.datacollector, header["model_rows"], header["agent_rows"])
    model.datacollector.tables |= header.get("tables", {})
    steps = int(header["steps"])
    model._set_step_count(steps if header["running"] else min(steps, count_rows(model.datacollector)))


def _restore_layers(model: Any, header: dict[str, Any], arrays: Arrays) -> None:
    """Those that `setup` has made again are filled, since its other attributes may refer to them."""
    ground, names = model.colony.ground, header.get("layers")
    model.pheromone[:] = arrays["pheromone"]
    if names is None:  # Version 1 kept neither edited sites nor layers.
        return
    ground.layers["site"][:] = arrays["sites"]
    ground.survey()
    for name in ground.own_layers.keys() - names:
        model.grid.remove_property_layer(name)
    for number, name in enumerate(names):
        values = arrays[f"{OWN_LAYER}{number}"]
        if name in ground.layers and ground.layers[name].dtype != values.dtype:
            model.grid.remove_property_layer(name)
        if name not in ground.layers:
            model.add_layer(name, values)
        ground.layers[name][:] = values
    vars(model).update({name: ground.layers[layer] for name, layer in header["aliases"]["arrays"].items()})
    vars(model).update({name: getattr(model.grid, layer) for name, layer in header["aliases"]["layers"].items()})


def _restore_foragers(model: Any, kinds: list[type[Forager]], header: dict[str, Any], arrays: Arrays) -> None:
    colony = model.colony
    owners: dict[int, Forager] = {}
    colony.start_again(kinds, model.parameters)
    stored = {n: key for n in colony.variables if (key := _key_of(n)) in arrays and n not in _LAID_OUT}
    # `model.agents` is in order of birth.
    for i in np.argsort(arrays["identity"]).tolist():
        model._last_identity = int(arrays["identity"][i]) - 1
        kind = kinds[arrays["class"][i] if "class" in arrays else 0]
        # All that its own constructor set is in the file.
        Forager.__init__(forager := kind.__new__(kind), model)
        forager.row["location"] = model.world.locate(*arrays["coordinate"][i].tolist())
        for name, key in stored.items():
            if colony.variables[name].kept_by_model:  # which checks that an index is in range
                Variable.__set__(colony.variables[name], forager, arrays[key][i].item())
            else:
                colony.columns[name][forager._slot] = arrays[key][i].item()
        table = int(arrays["table"][i])
        if owners.setdefault(table, forager) is forager:
            forager.q_table = arrays["q_tables"][table, : forager.n_states, : len(forager.actions)]
        else:
            forager.inherit(owners[table], shared=True)
        forager.__dict__.update(_without_internals(header["forager_attributes"][i], colony))
    colony.forget_order()
    model.show_on_grid(*model.foragers)


def _without_internals(attributes: dict[str, Any], colony: Any) -> dict[str, Any]:
    return {n: value for n, value in attributes.items() if n not in ("_slot", "_rows", "model", *colony.variables)}


def _stock_class(model_class: type[Model]) -> type[Model]:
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
