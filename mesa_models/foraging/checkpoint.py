"""Checkpoints: a NumPy archive of arrays and one JSON text. They hold no code and no pickle."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from mesa_models.core.files import atomic_write
from mesa_models.core.parameters import label
from mesa_models.foraging.agents import Forager
from mesa_models.foraging.events import Timeline
from mesa_models.foraging.measures import Aftermath, Ledger
from mesa_models.foraging.state import FORAGER

if TYPE_CHECKING:
    from mesa_models.foraging.model import ForagingModel

Model = TypeVar("Model", bound="ForagingModel")

FORMAT = "mesa_models foraging checkpoint"
VERSION = 1
# A location and a table number depend on how arrays are laid out, so the file has its own of each.
STORED_FIELDS = [name for name in FORAGER.names or () if name not in ("location", "table")]


class CheckpointError(ValueError):
    """A model cannot be saved as a checkpoint, or a file cannot be opened as one."""


def save(model: "ForagingModel", path: Path) -> None:
    forager_class, foragers = model.parameters.forager_class, model.foragers
    if model.clock["mid_tick"]:
        raise CheckpointError("cannot save in the middle of a tick")
    if any(type(agent) is not forager_class for agent in model.agents):
        raise CheckpointError(f"cannot save a colony with agents of a class other than {forager_class.__name__}")
    rows = model.colony.foragers[model.colony.order]
    tables, table_numbers = np.unique(rows["table"], return_inverse=True)
    plain = _stock_class(type(model))(n_foragers=1, rng=0)
    header = {
        "format": FORMAT,
        "version": VERSION,
        "model": type(model).__name__,
        "rules": _behaviour(type(model), forager_class),
        "initial_parameters": {name: label(value) for name, value in model.initial_parameters.as_dict().items()},
        "parameters": {name: label(value) for name, value in model.parameters.as_dict().items()},
        "seed": model.seed,
        "rng": model.rng.bit_generator.state,
        "random": model.random.getstate(),
        "tick": model.tick,
        "learning": model.learning,
        "running": model.running,
        "steps": model.steps,
        "last_identity": model._last_identity,
        "pending_events": str(Timeline(*model.pending_events)),
        "events_fired": model.events_fired,
        "ledger": asdict(model.ledger),
        "model_rows": model.datacollector.model_vars,
        "agent_rows": list(model.datacollector._agent_records.values()),
        "model_attributes": _added_attributes(model, plain),
        "forager_attributes": [_added_attributes(forager, plain.foragers[0]) for forager in foragers],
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


def load(model_class: type[Model], path: Path, forager_class: type[Forager] | None) -> Model:
    forager_class = forager_class or model_class.Parameters.model_fields["forager_class"].default
    with path.open("rb") as file:
        try:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
            header = json.loads(arrays["header"].tobytes())
            if header["format"] != FORMAT:
                raise KeyError("format")
        except Exception as error:  # Zip, NumPy and JSON each have many ways to refuse bytes.
            raise CheckpointError(f"{path} is not a foraging checkpoint, or is cut short or damaged") from error
    if header.get("version") != VERSION:
        raise CheckpointError(f"{path} has format version {header.get('version')}; this release reads {VERSION}")
    behaviour = _behaviour(model_class, forager_class)
    try:
        saved_as = header["model"], header["parameters"]["forager_class"]
        if header["rules"] != behaviour or saved_as != (model_class.__name__, forager_class.__name__):
            raise CheckpointError(
                f"{path} was saved under other rules. Open it with {saved_as[0]}.load(path, "
                f"forager_class={saved_as[1]}), with their rules as they were then"
            )
        return _restore(model_class, forager_class, header, arrays)
    except CheckpointError:
        raise
    except Exception as error:
        raise CheckpointError(f"{path} is damaged: {error!r}") from error


def _restore(
    model_class: type[Model], forager_class: type[Forager], header: dict[str, Any], arrays: dict[str, np.ndarray]
) -> Model:
    given = header["initial_parameters"] | {"forager_class": forager_class}
    model = model_class(**given | {"events": None}, rng=header["seed"])
    model.initial_parameters = model_class.Parameters.check(given)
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
    version, state, spare = header["random"]
    model.random.setstate((version, tuple(state), spare))
    model.__dict__.update(header["model_attributes"])
    return model


def _restore_records(model: "ForagingModel", header: dict[str, Any]) -> None:
    """Bring Mesa's clock and data collector to where they were, in a way that suits any Mesa."""
    collector, n_rows = model.datacollector, len(header["model_rows"]["tick"])
    if not header["running"]:
        header["steps"] = min(header["steps"], n_rows)
    if not n_rows - 1 <= header["steps"] <= 2 * n_rows:
        raise ValueError("the steps do not match the rows")
    real_step, reporters = model._user_step, collector.model_reporters
    collector.model_reporters = {}
    model._user_step = lambda: model.steps < n_rows and collector.collect(model)
    for _ in range(header["steps"]):
        model.step()
    model._user_step, collector.model_reporters = real_step, reporters
    collector.model_vars = {name: header["model_rows"].get(name, [None] * n_rows) for name in reporters}
    for step, rows in zip(list(collector._agent_records), header["agent_rows"], strict=True):
        collector._agent_records[step] = [tuple(row) for row in rows]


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
    added = {name: value for name, value in vars(ours).items() if name not in vars(stock)}
    for name, value in added.items():
        try:
            survives = repr(json.loads(json.dumps(value))) == repr(value) or isinstance(value, float)
        except (TypeError, ValueError):
            survives = isinstance(value, np.integer | np.bool_)
        if not survives:
            raise CheckpointError(
                f"cannot save {type(ours).__name__}.{name}: a checkpoint holds only numbers, text, "
                "and lists and text-keyed dicts of those"
            )
    return added


def _plain_number(value: Any) -> Any:
    if not isinstance(value, np.generic):
        raise CheckpointError(f"cannot save a recorded value of type {type(value).__name__}")
    return value.item()


def _behaviour(model_class: type["ForagingModel"], forager_class: type[Forager]) -> str:
    """A digest of what the rules do in a short trial. Unlike their source, it outlasts a rewording."""
    if not {"rng", *model_class.Parameters.model_fields} <= set(model_class.keywords()):
        raise CheckpointError(f"for checkpoints, {model_class.__name__}.__init__ must pass **values on to its parent")
    trial = model_class(
        n_foragers=6, width=9, height=8, target_dx=4, target_dy=3, initial_exploration_rate=0.5,
        exploration_decay=0.5, max_ticks=900, ticks_per_step=300, forager_class=forager_class,
        events=None, rng=0,
    )  # fmt: skip
    for scheduler in ("random", "parallel", "sequential"):
        trial.scheduler = scheduler
        trial.step()
    tables = [forager.q_table for forager in trial.foragers]
    # Single precision hides the last digit, in which maths libraries differ.
    return hashlib.sha256(b"".join(a.astype("<f4").tobytes() for a in (trial.pheromone, *tables))).hexdigest()
