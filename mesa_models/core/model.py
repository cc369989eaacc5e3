"""The Mesa model that every model here builds on."""

import copy
import functools
import inspect
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import mesa
import numpy as np

from mesa_models.core import interrupts, mesa_internals, parameters, recording
from mesa_models.core.errors import RuleError
from mesa_models.core.identity import refresh
from mesa_models.core.keywords import ParameterAttribute, refuse_hidden_parameters, spell_out_keywords
from mesa_models.core.measures import Measure
from mesa_models.core.parameters import ParameterError, label
from mesa_models.core.seeds import resolve_seed, seed_of

_READ_ONLY = {
    "seed": "give it to the constructor, or call reset_rng(seed) to go on from here with a new one",
    "parameters": "assign a parameter by its own name",
    "initial_parameters": "make a new model",
}
_GUARDED = frozenset({*_READ_ONLY, "rng", "datacollector", "columns", "agent_columns"})


class Simulation(mesa_internals.MesaModel):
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

    # The kind of number in each column, where it is known.
    column_kinds: ClassVar[Mapping[str, Measure]] = {}
    # A parameter, if any, whose values all give the same run up to a time; see `common_time`.
    parts_by: ClassVar[str | None] = None

    parameters: Any
    initial_parameters: Any
    seed: int | None  # that the generator was last given; None if no whole number makes it
    initial_seed: int
    datacollector: mesa.DataCollector

    _is_set_up = False
    _pause_at: int | None = None
    _skips_rows = False
    _cut_short = ""  # the error that left a step half done

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        spell_out_keywords(cls)
        refuse_hidden_parameters(cls)
        for name in cls.Parameters.model_fields:
            if name in getattr(cls, "columns", ()):
                raise TypeError(f"{cls.__name__}: a table cannot have both a parameter and a column named {name}")
            setattr(cls, name, ParameterAttribute(name))

    def __init__(self, *, rng: Any = None, seed: Any = None, **values: Any) -> None:
        refuse_hidden_parameters(type(self))
        given, resolved = self.Parameters.check(values), resolve_seed(rng, seed)
        self.check_recording(given)
        self._was_seeded = rng is not None or seed is not None
        if not self._was_seeded and vars(self).get("seed") is not None:
            raise ParameterError("the seed was assigned, and not passed on; call super().__init__(rng=seed)")
        self.__dict__.update(parameters=given, initial_parameters=given, seed=resolved, initial_seed=resolved)
        with interrupts.insisting():
            super().__init__(resolved)
            self._code = (type(self), *given.code())
            refresh(*self._code)
            self.setup()
            self._collect_with(vars(self).get("datacollector"))
            self._is_set_up = True
            self._record()
            self._check_recorded_size(given)

    @classmethod
    def keywords(cls) -> list[str]:
        """The names that the constructor takes."""
        return list(inspect.signature(cls).parameters)

    @classmethod
    def keyword_defaults(cls) -> dict[str, Any]:
        """The default of each keyword but the seed; None if it has none."""
        keywords = inspect.signature(cls).parameters.values()
        return {p.name: None if p.default is p.empty else p.default for p in keywords if p.name not in ("rng", "seed")}

    @classmethod
    def measure_named(cls, name: str) -> Measure | None:
        """A table does not say which model made it, so this asks them all."""
        kinds = {cls.column_kinds.get(name), *(model.measure_named(name) for model in cls.__subclasses__())} - {None}
        return kinds.pop() if len(kinds) == 1 else None

    @classmethod
    def seeded(cls, seed: int, values: dict[str, Any]) -> Self:
        """A model with this seed, by whichever keyword a subclass's constructor takes it."""
        model = cls(**values, **{_seed_keyword(cls): seed})  # type: ignore[arg-type]
        if not model._was_seeded:
            raise RuleError(f"{cls.__name__}.__init__ drops its seed; pass it on, as in super().__init__(rng=rng)")
        return model

    def setup(self) -> None:
        """Build the first state. It is recorded when this returns."""

    def _advance(self, until: int) -> None:
        """Run to that time. Wherever it calls `interrupts.pause`, some of the way must be left."""
        raise NotImplementedError

    # Running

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
        size = self.duration if self._skips_rows else getattr(self.parameters, f"{self.time_unit}s_per_step")
        try:
            self._advance(min((self.elapsed // size + 1) * size, self._pause_at or self.duration))
            self.parameters.refuse_changed_record()
            with interrupts.held():
                self._record()
        except BaseException as error:
            self._note_failure(error)
            raise

    def _take_step(self, *arguments: Any, **options: Any) -> None:
        interrupts.pause()
        if self._cut_short:
            raise RuleError(f"this run cannot go on, since a step was cut short by {self._cut_short}")
        refresh(*self._code)
        step, was_running, before = type(self).step, self.running, self.elapsed
        if step is Simulation.step:
            step(self, *arguments, **options)
        else:
            self._take_own_step(*arguments, **options)
        if was_running and not self.running and self.elapsed > before:
            self._show_last_row_to_batch_run()

    def _take_own_step(self, *arguments: Any, **options: Any) -> None:
        """A subclass's `step`. Its own lines can be neither skipped nor run twice, so it has no pauses."""
        before, n_rows = self.elapsed, recording.count_rows(self.datacollector)
        with interrupts.held():
            try:
                type(self).step(self, *arguments, **options)
            except KeyboardInterrupt as error:
                self._note_failure(error)
                raise
        # In Mesa, a step calls collect itself. Its row then stands in place of ours.
        if self.elapsed > before:
            mesa_internals.delete_rows(self.datacollector, slice(n_rows, -1))
            return
        mesa_internals.delete_rows(self.datacollector, slice(n_rows, None))
        mesa_internals.delete_agent_rows(self.datacollector, self)
        self.running = self.running and not self.finished
        if self.running:
            self._cut_short = f"a step() that ran no {self.time_unit}"
            raise RuleError(f"{type(self).__name__}.step ran no {self.time_unit}; it must call super().step()")

    def _note_failure(self, error: BaseException) -> None:
        if not interrupts.came_at_pause(error):
            self._cut_short = repr(error)
            mesa_internals.delete_rows(self.datacollector, slice(recording.count_rows(self.datacollector), None))

    def run_to(self, time: int) -> Self:
        """Run until that many ticks or generations have passed in all."""
        if not (self.elapsed <= time <= self.duration and time == int(time)):
            raise ParameterError(
                f"the {self.time_unit} to run to must be a whole number from {self.elapsed:,} "
                f"to max_{self.time_unit}s, {self.duration:,}; got {time!r}"
            )
        try:
            self._pause_at = int(time)
            while self.running and self.elapsed < time:
                self.step()
        finally:
            self.__dict__["_pause_at"] = None  # with no call, in which Ctrl-C could land
        return self

    def finish(self) -> dict[str, Any]:
        """Run to the end and return the last row. The rows on the way may be left out."""
        try:
            self._skips_rows = self._can_skip_rows()
            self.run_model()
        finally:
            self.__dict__["_skips_rows"] = False
        return {name: values[-1] for name, values in self.datacollector.model_vars.items()}

    def _can_skip_rows(self) -> bool:
        return False

    # Recording

    def _collect_with(self, given: mesa.DataCollector | None) -> None:
        if given is not None and not isinstance(given, mesa.DataCollector):
            raise TypeError(f"datacollector must be a mesa.DataCollector; got {given!r}")
        agent_columns = self.agent_columns if self.parameters.record_agents else ()
        collector = recording.collector_for(self.columns, agent_columns, given)
        self.__dict__.update(datacollector=collector, _has_own_collector=given is not None)

    def _record(self) -> None:
        self.datacollector.collect(self)

    def _prepare_steps(self) -> None:
        # In Mesa, a constructor may end by making a collector, and may or may not call collect.
        if not self.steps and (n_rows := recording.count_rows(self.datacollector)) != 1:
            if not n_rows:
                self.datacollector.collect(self)
                self._check_recorded_size(self.parameters)
            mesa_internals.delete_rows(self.datacollector, slice(0, -1))

    @classmethod
    def most_agents(cls, given: Any) -> int:
        """How many agents a run with these parameters can have at once."""
        raise NotImplementedError

    @classmethod
    def count_rows(cls, given: Any) -> int:
        """How many rows a run with these parameters records."""
        return 1 - getattr(given, f"max_{cls.time_unit}s") // -getattr(given, f"{cls.time_unit}s_per_step")

    @classmethod
    def check_recording(cls, given: Any, row_size: int | None = None) -> None:
        """Refuse a run whose rows would fill the memory."""
        agents = cls.most_agents(given) * (2 + len(cls.agent_columns)) if given.record_agents else 0
        advice = f"raise {cls.time_unit}s_per_step, or lower max_{cls.time_unit}s"
        advice += ", or leave out record_agents" * given.record_agents
        recording.check_size(cls.count_rows(given), row_size or len(cls.columns) + agents, advice)

    def _check_recorded_size(self, given: Any) -> None:
        self.check_recording(given, recording.row_size(self.datacollector, self.most_agents(given)))

    # Changing and copying

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _GUARDED and "rng" in vars(self):
            self._assign_guarded(name, value)
        else:
            object.__setattr__(self, name, value)

    def _assign_guarded(self, name: str, value: Any) -> None:
        if name in _READ_ONLY:
            repeats_seed = name == "seed" and (value == self.seed or (value is None and not self._was_seeded))
            if not repeats_seed:
                raise ParameterError(f"{name} cannot be assigned; {_READ_ONLY[name]}")
        elif name == "rng":
            if not isinstance(value, np.random.Generator):
                raise ParameterError(f"rng must be a NumPy Generator; for a seed, call reset_rng({value!r})")
            self.__dict__.update(rng=value, seed=seed_of(value, self.seed))
        elif not self._is_set_up:
            object.__setattr__(self, name, value)
        elif name == "datacollector" and not self.steps:
            if value is not self.datacollector:
                self._collect_with(value)
        else:
            raise ParameterError(f"{name} cannot change once rows are recorded; set it on the class, or in setup()")

    def set_parameter(self, name: str, value: Any) -> None:
        """What `model.name = value` does."""
        if name != f"{self.time_unit}s_per_step":
            raise ParameterError(f"{name} cannot change during a run; make a new model")
        self._replace_parameters(**{name: value})

    def _replace_parameters(self, **values: Any) -> None:
        self.parameters.refuse_changed_record()
        given = self.parameters.replace(**values)
        self.check_recording(given)
        self.__dict__.update(parameters=given, _code=(type(self), *given.code()))

    def discard(self) -> None:
        """Free a model's memory now, and not when Python next looks for cycles. It cannot be used again."""
        self.__dict__.clear()

    def branch(self) -> Self:
        """An independent copy, which goes on exactly as this model would."""
        recording.refuse_reporters_tied_to(self)
        return copy.deepcopy(self)

    # For sweeps, so that they do no work twice

    @classmethod
    def common_time(cls, given: Any) -> int:
        """The last recorded time before the value of `parts_by` has any effect."""
        return 0

    def part_with(self, value: Any) -> None:
        """Go on as if this had been the value of `parts_by` from the start. Its `common_time` must not have passed."""
        raise NotImplementedError

    @classmethod
    def shares_setup(cls, given: Any) -> bool:
        """Whether runs with these parameters reuse costly work that the first in their process has done."""
        return False

    def __repr__(self) -> str:
        given = [f"{name}={label(value)!r}" for name, value in self.parameters.changed().items()]
        keywords = ", ".join([*given, f"rng={self.initial_seed}"])
        state = ", ".join(f"{name} {_brief(getattr(self, name))}" for name in self.headline_columns)
        return f"<{type(self).__name__}({keywords}) at {self.time_unit} {self.elapsed:,}: {state}>"


@functools.lru_cache(maxsize=32)
def _seed_keyword(model: type[Simulation]) -> str:
    return "rng" if "rng" in model.keywords() else "seed"


def _brief(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
