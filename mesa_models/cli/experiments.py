"""An experiment as it is typed: `--set` options, a design file, a TOML file."""

import re
import tomllib
from pathlib import Path
from typing import Any, Literal

from mesa_models.core.files import FileError
from mesa_models.core.model import Simulation
from mesa_models.core.parameters import ParameterError, Parameters, parameter, unknown
from mesa_models.core.reading import read_text, straight_quotes
from mesa_models.foraging import ForagingModel
from mesa_models.punishment import OpenEndedModel, PunishmentModel, StrategyModel
from mesa_models.sweeps import designs

MODELS: dict[str, type[Simulation]] = {
    "foraging": ForagingModel,
    "punishment": PunishmentModel,
    "strategy": StrategyModel,
    "open-ended": OpenEndedModel,
}
SAMPLERS = {"latin_hypercube": designs.latin_hypercube, "sobol": designs.sobol_sample}


class Experiment(Parameters):
    """The keys of a TOML file."""

    model: Literal["foraging", "punishment", "strategy", "open-ended"]
    set: dict = parameter({}, "Values of parameters; every combination is run")
    design: Path | None = parameter(None, "A CSV file of rows, each run with every such combination")
    bounds: dict = parameter({}, "[low, high] of parameters, to sample rows from in place of a design")
    sampler: Literal["latin_hypercube", "sobol"] = "latin_hypercube"
    samples: int = parameter(64, "Rows to sample", 1, designs.MAX_ROWS)
    replicates: int = parameter(1, "Runs of each row", 1)
    paired: bool = False
    record: Literal["final", "steps", "agents"] = "final"
    seed: int | None = parameter(None, "Root of the runs' seeds", 0)
    out: Path | None = None

    def rows(self) -> list[dict[str, Any]]:
        model = MODELS[self.model]
        if self.design and self.bounds:
            raise ParameterError("give a design or bounds, not both")
        rows = designs.design_rows(model, self.design) if self.design else [{}]
        if self.bounds:
            rows = SAMPLERS[self.sampler](model, self.bounds, self.samples, self.seed).to_dict("records")
        if twice := rows[0].keys() & self.set.keys():
            raise ParameterError(f"{min(twice)} is both set and in the design")
        combinations = designs.grid(self.set)
        return designs.design_rows(model, (row | combination for row in rows for combination in combinations))


def read_experiment(config: Path | None, settings: list[str], options: dict[str, Any]) -> Experiment:
    """The TOML file's experiment, if there is one, with the options and settings laid over it."""
    values = _read_toml(config) if config else {}
    values |= {name: value for name, value in options.items() if value is not None}
    if "model" not in values:
        raise ParameterError(f"name a model ({', '.join(MODELS)}), or give --config with one in it")
    experiment = Experiment.check(values)
    return experiment.replace(
        # A sample must be the same each time, or its folder could not resume.
        seed=0 if experiment.bounds and experiment.seed is None else experiment.seed,
        set=experiment.set | parse_settings(MODELS[experiment.model], settings),
        out=experiment.out or Path("runs", config.stem if config else experiment.model),
    )


def parse_settings(model: type[Simulation] | None, settings: list[str]) -> dict[str, list[Any]]:
    """NAME=A,B as {name: [a, b]}. A comma inside brackets belongs to an event. With no model, any name passes."""
    values: dict[str, list[Any]] = {}
    for setting in settings:
        name, _, text = setting.partition("=")
        name = name.strip().lower().replace("-", "_")
        if model and name not in model.keywords():
            raise unknown("parameter", name, model.keywords())
        if name in values:
            raise ParameterError(f"{name} is set twice; list its values once, with commas")
        parts, depth = [""], 0
        for character in text:
            depth += (character in "([") - (character in ")]")
            if character == "," and not depth:
                parts.append("")
            else:
                parts[-1] += character
        if not all(part.strip() for part in parts):
            raise ParameterError(f"{name} has an empty value; write --set {name}=A,B")
        if any(re.fullmatch(r"0\d+", part.strip()) for part in parts):
            raise ParameterError(f"{name} is {text!r}, but a comma separates values; write numbers without one")
        reader = model or next((known for known in MODELS.values() if name in known.keywords()), Simulation)
        values[name] = [designs.from_text(reader, name, part.strip()) for part in parts]
    return values


def single_values(values: dict[str, list[Any]], reason: str) -> dict[str, Any]:
    for name, given in values.items():
        if len(given) > 1:
            raise ParameterError(f"{reason}, so {name} takes one value")
    return {name: given[0] for name, given in values.items()}


def _is_file(folder: Path, name: Any) -> bool:
    return isinstance(name, str) and "\n" not in name and (folder / name).is_file()


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(straight_quotes(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise FileError(f"{path} is not TOML: {error}") from None
    for name in values:
        if name not in Experiment.model_fields:
            raise FileError(f"{path}: {unknown('key', name, Experiment.model_fields)} (parameters go under [set])")
    if not values.get("bounds") and (idle := values.keys() & {"samples", "sampler"}):
        raise FileError(f"{path}: {min(idle)} needs [bounds] to sample; for more runs of each row, set replicates")
    if isinstance(values.get("design"), str):
        values["design"] = path.parent / values["design"]
    if isinstance(settings := values.get("set"), dict) and "terrain" in settings:
        maps = settings["terrain"] if isinstance(settings["terrain"], list) else [settings["terrain"]]
        settings["terrain"] = [path.parent / given if _is_file(path.parent, given) else given for given in maps]
    return values
