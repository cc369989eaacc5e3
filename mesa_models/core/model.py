"""The Mesa model that every model here builds on."""

import copy
import functools
import inspect
from operator import attrgetter
from typing import Any, ClassVar, Self

import mesa

from mesa_models.core import parameters
from mesa_models.core.parameters import ParameterError, label
from mesa_models.core.seeds import resolve_seed


class Simulation(mesa.Model):
    """A model that runs for a set time, many ticks or generations to a Mesa step.

    Its keywords are the fields of `Parameters`, and `rng` or `seed`. Each step records one row
    of `columns`, which name attributes. The size of a step never changes what happens.
    """

    Parameters: ClassVar[type[Any]] = parameters.Parameters
    # "tick" stands for the attribute `tick` and the parameters `max_ticks` and `ticks_per_step`.
    time_unit: ClassVar[str]
    columns: ClassVar[tuple[str, ...]]
    agent_columns: ClassVar[tuple[str, ...]]
    # The columns that a summary of many runs leads with.
    headline_columns: ClassVar[tuple[str, ...]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        _spell_out_keywords(cls)
        for name in cls.Parameters.model_fields:
            if not isinstance(getattr(cls, name, None), _ParameterAttribute | None):
                raise TypeError(f"{cls.__name__}.{name} hides a parameter; set its default in Parameters")
            if name in getattr(cls, "columns", ()):
                raise TypeError(f"{cls.__name__}: a table cannot have both a parameter and a column named {name}")
            setattr(cls, name, _ParameterAttribute(name))

    def __init__(self, *, rng: Any = None, seed: Any = None, **values: Any) -> None:
        self.parameters = self.initial_parameters = self.Parameters.check(values)
        self.seed = resolve_seed(rng, seed)
        super().__init__(rng=self.seed)
        self._last_identity = 0
        self._pause_at: int | None = None
        self.setup()
        agent_columns = self.agent_columns if self.parameters.record_agents else ()
        # Unlike lambdas and Mesa's own wrappers, names and attrgetters can be pickled.
        self.datacollector = mesa.DataCollector(
            model_reporters={name: name for name in self.columns},
            agent_reporters={name: attrgetter(name) for name in agent_columns},
        )
        self._record()

    @classmethod
    def keywords(cls) -> list[str]:
        """The names that the constructor takes."""
        return list(inspect.signature(cls).parameters)

    @classmethod
    def seeded(cls, seed: int, values: dict[str, Any]) -> Self:
        """A model with this seed, by whichever keyword a subclass's constructor takes it."""
        return cls(**values, **{_seed_keyword(cls): seed})  # type: ignore[arg-type]

    def setup(self) -> None:
        """Build the first state. It is recorded when this returns."""

    def _advance(self, until: int) -> None:
        raise NotImplementedError

    def _record(self) -> None:
        self.datacollector.collect(self)

    @property
    def elapsed(self) -> int:
        return getattr(self, self.time_unit)

    @property
    def duration(self) -> int:
        return getattr(self.parameters, f"max_{self.time_unit}s")

    @property
    def finished(self) -> bool:
        return self.elapsed >= self.duration

    def step(self) -> None:
        """Run to the next recorded row."""
        if self.finished:
            # Mesa 3.3's batch_run reports the row before the last step, so the last step is idle.
            self.running = False
            return
        size = getattr(self.parameters, f"{self.time_unit}s_per_step")
        self._advance(min((self.elapsed // size + 1) * size, self._pause_at or self.duration))
        self._record()

    def run_to(self, time: int) -> Self:
        """Run until that many ticks or generations have passed in all."""
        if not (self.elapsed <= time <= self.duration and time == int(time)):
            raise ParameterError(
                f"the {self.time_unit} to run to must be a whole number from {self.elapsed:,} "
                f"to max_{self.time_unit}s, {self.duration:,}; got {time!r}"
            )
        self._pause_at = int(time)
        try:
            while self.running and self.elapsed < time:
                self.step()
        finally:
            self._pause_at = None
        return self

    def finish(self) -> dict[str, Any]:
        """Run to the end and return the last row. The rows on the way may be left out."""
        self.run_model()
        return {name: values[-1] for name, values in self.datacollector.model_vars.items()}

    def discard(self) -> None:
        """Free a model's memory now, and not when Python next looks for cycles. It cannot be used again."""
        self.__dict__.clear()

    def branch(self) -> Self:
        """An independent copy, which goes on exactly as this model would."""
        return copy.deepcopy(self)

    def set_parameter(self, name: str, value: Any) -> None:
        """What `model.name = value` does."""
        if name != f"{self.time_unit}s_per_step":
            raise ParameterError(f"{name} cannot change during a run; make a new model")
        self.parameters = self.parameters.replace(**{name: value})

    def register_agent(self, agent: mesa.Agent) -> None:
        super().register_agent(agent)
        # Mesa 3.3's counter keeps every model alive, and starts again at 1 in a copy.
        getattr(mesa.Agent, "_ids", {}).pop(self, None)
        agent.unique_id = self._last_identity = self._last_identity + 1

    def __repr__(self) -> str:
        given = [f"{name}={label(value)!r}" for name, value in self.parameters.changed().items()]
        keywords = ", ".join([*given, f"rng={self.seed}"])
        state = ", ".join(f"{name} {_brief(getattr(self, name))}" for name in self.headline_columns)
        return f"<{type(self).__name__}({keywords}) at {self.time_unit} {self.elapsed:,}: {state}>"


@functools.lru_cache(maxsize=32)
def _seed_keyword(model: type[Simulation]) -> str:
    return "rng" if "rng" in model.keywords() else "seed"


def _brief(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


class _ParameterAttribute:
    """Lets `model.discount` read a parameter, and keeps an assignment from being ignored."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, model: Simulation | None, owner: type) -> Any:
        return self if model is None else getattr(model.parameters, self.name)

    def __set__(self, model: Simulation, value: Any) -> None:
        model.set_parameter(self.name, value)


def _spell_out_keywords(model: type[Simulation]) -> None:
    """Give the constructor a signature that names every keyword, for `help` and for Mesa.

    Mesa 3.5's batch_run throws away `rng` unless it finds `seed` there.
    """
    constructor = model.__init__
    own = inspect.signature(constructor).parameters.values()
    keywords = {p.name: p for p in own if p.kind is not p.VAR_KEYWORD}
    if "__init__" in vars(model) and len(keywords) == len(own):
        return
    inherited = inspect.signature(super(model, model).__init__).parameters.values()
    declared = {name: field.default for name, field in model.Parameters.model_fields.items()}
    if "__init__" not in vars(model):
        keywords = {name: p for name, p in keywords.items() if name not in {*declared, "rng", "seed"}}
    defaults = declared | {p.name: p.default for p in inherited if p.default is not p.empty} | declared
    for name, default in defaults.items():
        keywords.setdefault(name, inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default))

    @functools.wraps(constructor)
    def spelled_out(self: Simulation, *args: Any, **values: Any) -> None:
        constructor(self, *args, **values)

    spelled_out.__signature__ = inspect.Signature(list(keywords.values()))  # type: ignore[attr-defined]
    model.__init__ = spelled_out  # type: ignore[method-assign]
