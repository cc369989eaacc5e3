"""Making a model again from a checkpoint."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from mesa_models.core import mesa_internals
from mesa_models.core.recording import count_rows
from mesa_models.core.variables import Variable
from mesa_models.foraging import trials
from mesa_models.foraging.agents import Forager
from mesa_models.foraging.base import ColonyModel
from mesa_models.foraging.checkpoint import (
    BETWEEN_CELLS,
    DEFAULT,
    FORMAT,
    LAID_OUT,
    OWN_LAYER,
    VERSION,
    CheckpointError,
    key_of,
)
from mesa_models.foraging.measures import Aftermath, Ledger
from mesa_models.foraging.terrain import Terrain
from mesa_models.foraging.timeline import Timeline

Model = TypeVar("Model", bound=ColonyModel)
Arrays = dict[str, np.ndarray]
Classes = type[Forager] | Sequence[type[Forager]] | None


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
    return {name: value for name, value in values.items() if value != DEFAULT} | {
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
        ground.layers[name][:], ground.own_layers[name][ground.between_cells()] = (
            values,
            arrays[f"{BETWEEN_CELLS}{number}"],
        )
    vars(model).update({name: ground.layers[layer] for name, layer in header["aliases"]["arrays"].items()})
    vars(model).update({name: getattr(model.grid, layer) for name, layer in header["aliases"]["layers"].items()})


def _restore_foragers(model: Any, kinds: list[type[Forager]], header: dict[str, Any], arrays: Arrays) -> None:
    colony = model.colony
    owners: dict[int, Forager] = {}
    colony.start_again(kinds, model.parameters)
    stored = {n: key for n in colony.variables if (key := key_of(n)) in arrays and n not in LAID_OUT}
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
        for name, value in header["forager_attributes"][i].items():
            if name in colony.variables:  # It was a plain attribute when the file was saved.
                setattr(forager, name, value)
            elif name not in ("_slot", "_rows", "model"):
                forager.__dict__[name] = value
    colony.forget_order()
    model.show_on_grid(*model.foragers)
