"""Checkpoints: a NumPy archive of arrays and one JSON text. They hold no code and no pickle."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from mesa_models.core import mesa_internals
from mesa_models.core.content import same_content
from mesa_models.core.files import atomic_write
from mesa_models.core.parameters import ParameterError, label
from mesa_models.core.recording import count_rows
from mesa_models.foraging import trials
from mesa_models.foraging.agents import Forager
from mesa_models.foraging.events import Event, Timeline
from mesa_models.foraging.measures import Aftermath, Ledger
from mesa_models.foraging.state import FORAGER

if TYPE_CHECKING:
    from mesa_models.foraging.model import ForagingModel

Model = TypeVar("Model", bound="ForagingModel")

FORMAT = "mesa_models foraging checkpoint"
VERSION = 2
# A location and a table number depend on how arrays are laid out, so the file has its own of each.
STORED_FIELDS = [name for name in FORAGER.names or () if name not in ("location", "table")]
_DEFAULT = {"default": True}  # stands for a value that JSON cannot hold, and that the class supplies
_PASSING = ("_pause_at", "_skips_rows", "columns", "agent_columns")  # set by a call, or again by setup()
_ONLY_JSON = "a checkpoint holds only numbers, text, and lists and text-keyed dicts of those"


class CheckpointError(ValueError):
    """A model cannot be saved as a checkpoint, or a file cannot be opened as one."""


def save(model: "ForagingModel", path: Path) -> None:
    forager_class, foragers = model.parameters.forager_class, model.foragers
    if model.clock["mid_tick"] or model._cut_short:
        raise CheckpointError("cannot save in the middle of a tick, or after a step was cut short")
    if not {"rng", *model.Parameters.model_fields} <= set(model.keywords()):
        raise CheckpointError(f"for checkpoints, {type(model).__name__}.__init__ must pass **values on to its parent")
    if type(model.rng.bit_generator) is not np.random.PCG64:
        raise CheckpointError("cannot save a generator other than NumPy's default")
    if model.datacollector.agenttype_reporters:
        raise CheckpointError("cannot save a collector that has agenttype_reporters")
    if any(type(agent) is not forager_class for agent in model.agents):
        raise CheckpointError(f"cannot save a colony with agents of a class other than {forager_class.__name__}")
    rows = model.colony.foragers[model.colony.order]
    tables, table_numbers = np.unique(rows["table"], return_inverse=True)
    plain = _stock_class(type(model))(n_foragers=1, rng=0)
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
        "events_fired": model.events_fired,
        "ledger": asdict(model.ledger),
        "model_rows": model.datacollector.model_vars,
        "agent_rows": mesa_internals.agent_rows(model.datacollector),
        "tables": model.datacollector.tables,
        "model_attributes": _added_attributes(model, plain),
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
        **{name: rows[name] for name in STORED_FIELDS},
    }
    with atomic_write(path) as file:
        np.savez_compressed(file, **arrays)


def _as_text(parameters: Any) -> dict[str, Any]:
    """The values as `load` will be given them, which must be enough to make them again."""
    values = parameters.as_dict() | {"events": _events_as_text(parameters.events)}
    for name, value in values.items():
        if name == "forager_class" or label(value) is value:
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


def load(model_class: type[Model], path: Path, forager_class: type[Forager] | None, allow_changed_rules: bool) -> Model:
    forager_class = forager_class or model_class.Parameters.model_fields["forager_class"].default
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
        if saved_as != (model_class.__name__, forager_class.__name__) and not allow_changed_rules:
            raise CheckpointError(
                f"{path} was saved under other rules. Open it with {saved_as[0]}.load(path, "
                f"forager_class={saved_as[1]}), or pass allow_changed_rules=True"
            )
        model = _restore(model_class, forager_class, header, arrays)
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


def _restore(
    model_class: type[Model], forager_class: type[Forager], header: dict[str, Any], arrays: dict[str, np.ndarray]
) -> Model:
    given = {name: value for name, value in header["initial_parameters"].items() if value != _DEFAULT}
    given["forager_class"] = forager_class
    model = model_class(**given | {"events": None}, rng=header["seed"])
    model.__dict__["initial_parameters"] = model_class.Parameters.check(given)
    for forager in model.foragers:
        forager.remove()
    _restore_records(model, header)
    changed = {
        name: value for name, value in header["parameters"].items() if value != header["initial_parameters"][name]
    }
    if changed.keys() & {"width", "height", "window", "forager_class"}:
        raise ValueError("a fixed parameter has changed")
    model.change(**changed, events=given["events"])
    model.pheromone[:] = arrays["pheromone"]
    model.clock["tick"], model.clock["learning"] = header["tick"], header["learning"]
    _restore_foragers(model, header, arrays)
    model.ledger = Ledger(**header["ledger"])
    model.ledger.aftermaths = [Aftermath(**aftermath) for aftermath in header["ledger"]["aftermaths"]]
    model.ledger.role_log = [tuple(entry) for entry in header["ledger"]["role_log"]]
    model.pending_events = list(Timeline.of(header["pending_events"]).events)
    if model.ledger.window != model.window or not 0 < model.ledger.window_end - model.tick <= model.window:
        raise ValueError("the tick does not match the measures")
    if any((event.at or 0) < model.tick for event in model.pending_events):
        raise ValueError("an event is overdue")
    model.events_fired, model.running = header["events_fired"], header["running"]
    model._last_identity = header["last_identity"]
    model.rng.bit_generator.state = header["rng"]
    model.__dict__["seed"] = header.get("latest_seed", header["seed"])
    version, state, spare = header["random"]
    model.random.setstate((version, tuple(state), spare))
    model.__dict__.update(header["model_attributes"])
    return model


def _restore_records(model: "ForagingModel", header: dict[str, Any]) -> None:
    mesa_internals.restore_rows(model.datacollector, header["model_rows"], header["agent_rows"])
    model.datacollector.tables |= header.get("tables", {})
    steps = int(header["steps"])
    model._set_step_count(steps if header["running"] else min(steps, count_rows(model.datacollector)))


def _restore_foragers(model: "ForagingModel", header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    owners: dict[int, Forager] = {}
    # `model.agents` is in order of birth.
    for i in np.argsort(arrays["identity"]).tolist():
        model._last_identity = int(arrays["identity"][i]) - 1
        forager = model.parameters.forager_class(model)
        forager.location = model.world.locate(*arrays["coordinate"][i].tolist())
        for name in STORED_FIELDS:
            if hasattr(Forager, name):  # the attribute checks that an index is in range
                setattr(forager, name, arrays[name][i].item())
            else:
                forager.row[name] = arrays[name][i]
        table = int(arrays["table"][i])
        if owners.setdefault(table, forager) is forager:
            forager.q_table = arrays["q_tables"][table, : forager.n_states]
        else:
            forager.inherit(owners[table], shared=True)
        forager.__dict__.update(_without_internals(header["forager_attributes"][i]))
    model.colony.forget_order()


def _without_internals(attributes: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if name not in ("_slot", "_colony", "model")}


def _stock_class(model_class: type[Model]) -> type[Model]:
    return next(base for base in model_class.__mro__ if base.__module__ == "mesa_models.foraging.model")


def _added_attributes(ours: object, stock: object) -> dict[str, Any]:
    """What a subclass or a user has put on an object. It must come back from JSON unchanged."""
    added = {name: value for name, value in vars(ours).items() if name not in vars(stock) and name not in _PASSING}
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
