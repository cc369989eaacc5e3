"""Every use of Mesa's private names. Mesa 3.3 counts steps; 3.5 also has a clock, on which a step is an event."""

import sys
from collections.abc import Callable
from typing import Any

import mesa
import numpy as np
from mesa.discrete_space import PropertyLayer

from mesa_models.core import interrupts
from mesa_models.core.parameters import ParameterError

HAS_CLOCK = hasattr(mesa.Model, "_advance_time")
BATCH_RUN_STEPS = 1000  # the default of its max_steps


class MesaModel(mesa.Model):
    """A model whose steps Ctrl-C cannot tear, and that reads the same in either Mesa."""

    def __init__(self, seed: int) -> None:
        super().__init__(rng=seed)
        self._user_step = self._step_for_mesa
        self._last_identity = 0

    def _prepare_steps(self) -> None:
        """Called before Mesa moves on."""

    def _take_step(self, *arguments: Any, **options: Any) -> None:
        """Called once Mesa has counted the step."""
        raise NotImplementedError

    def _step_for_mesa(self, *arguments: Any, **options: Any) -> None:
        try:
            self._take_step(*arguments, **options)
        except BaseException as error:
            if interrupts.came_at_pause(error) and HAS_CLOCK:
                self._step_event = self._default_schedule._current_event
            raise

    def _wrapped_step(self, *arguments: Any, **options: Any) -> None:
        if HAS_CLOCK:
            super()._wrapped_step(*arguments, **options)
        else:
            self._move_on(super()._wrapped_step, *arguments, **options)
        if self.steps == BATCH_RUN_STEPS and _is_batch_run_at_its_default(sys._getframe(1)):
            self.run_model()

    def _advance_time(self, until: float) -> None:
        self._move_on(super()._advance_time, until)

    def _move_on(self, move: Callable[..., None], *arguments: Any, **options: Any) -> None:
        started = self.time if HAS_CLOCK else 0
        with interrupts.held():
            self._prepare_steps()
            try:
                move(*arguments, **options)
            except BaseException as error:
                if interrupts.came_at_pause(error):
                    self._uncount_step(started)
                raise

    def _uncount_step(self, earliest: float) -> None:
        """So that the next step finishes the interrupted one, under the same number and at the same time."""
        self.steps -= 1
        if HAS_CLOCK:
            schedule, event = self._default_schedule, self.__dict__.pop("_step_event")
            if schedule._current_event is not event:
                schedule._current_event.cancel()
            schedule._current_event = event
            self._event_list.add_event(event)
            self.time: float = max(event.time - 1, earliest)

    def _show_last_row_to_batch_run(self) -> None:
        """Mesa 3.3's reports the row before the last step's, so a run that has stopped counts an idle step."""
        self.steps += not HAS_CLOCK

    def _set_step_count(self, steps: int) -> None:
        """For a restored model, which has nothing else scheduled."""
        self.steps = steps
        if HAS_CLOCK:
            self.time = float(steps)
            self._default_schedule._current_event.cancel()
            self._default_schedule._schedule_next(self.time + 1)

    @property
    def _has_scheduled_events(self) -> bool:
        return HAS_CLOCK and len(self._event_list) > 1

    def __getstate__(self) -> dict[str, Any]:
        """A scheduled function is never copied, so in a copy's run it would act on the original."""
        if self._has_scheduled_events:
            functions = [event.fn() for event in self._event_list.peek_ahead(len(self._event_list))]
            owned = {id(owner) for owner in (self, *self.agents, *vars(self).values())}
            for function in filter(None, functions):
                if isinstance(generator := getattr(function, "__self__", None), mesa.time.EventGenerator):
                    function = generator.function() or self.step
                if id(getattr(function, "__self__", function)) not in owned or not hasattr(function, "__self__"):
                    raise ParameterError(
                        f"a copy cannot carry the scheduled {getattr(function, '__name__', 'function')}; schedule a "
                        "method of the model, or of one of its agents"
                    )
        return self.__dict__

    @property
    def _has_own_step(self) -> bool:
        """Whether `step` has been replaced on this very model."""
        return self.step != self._wrapped_step

    def register_agent(self, agent: mesa.Agent) -> None:
        super().register_agent(agent)
        # Mesa 3.3's counter keeps every model alive, and starts again at 1 in a copy.
        getattr(mesa.Agent, "_ids", {}).pop(self, None)
        agent.unique_id = self._last_identity = self._last_identity + 1


def _is_batch_run_at_its_default(caller: Any) -> bool:
    """`batch_run` would cut a longer run short without a word, and tells the model nothing."""
    return (
        caller.f_globals.get("__name__") == "mesa.batchrunner" and caller.f_locals.get("max_steps") == BATCH_RUN_STEPS
    )


class _LayerOver(PropertyLayer):
    """Some of Mesa's methods replace a layer's array. Here they fill it."""

    grid: Any

    def __setattr__(self, name: str, value: Any) -> None:
        data: Any = self.data
        if name in vars(self) and vars(self)[name] is data:
            converted = np.asarray(value).astype(data.dtype)
            if data.dtype.kind != "f" and not np.array_equal(converted, value):
                raise ParameterError(f"the layer {self.name} holds {data.dtype}, which these values do not fit")
            data[:] = converted
        else:
            super().__setattr__(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self.grid, self.name)


def layer_over(values: np.ndarray, grid: Any, name: str, layer: PropertyLayer | None = None) -> PropertyLayer:
    """A layer for this grid, new or given, whose data are these very values. Mesa would copy them."""
    layer = layer or PropertyLayer(name, grid.dimensions)
    storage = next(attribute for attribute, value in vars(layer).items() if value is layer.data)
    vars(layer).update({storage: values, "grid": grid})
    layer.__class__ = _LayerOver
    return layer


def skip_validation(collector: mesa.DataCollector) -> None:
    """Mesa would call each reporter twice for the first row, and hide the type of any error."""
    collector._validated = True


def agent_rows(collector: mesa.DataCollector) -> list[list[tuple[Any, ...]]]:
    """For each recorded row, a (step, identity, *values) for each agent."""
    return list(collector._agent_records.values())


def delete_rows(collector: mesa.DataCollector, rows: slice) -> None:
    for values in (*collector.model_vars.values(), getattr(collector, "_collection_steps", [])):
        del values[rows]


def delete_agent_rows(collector: mesa.DataCollector, model: mesa.Model) -> None:
    """Those of the present step."""
    for records in (collector._agent_records, collector._agenttype_records):
        records.pop(model.time if HAS_CLOCK else model.steps, None)


def restore_rows(collector: mesa.DataCollector, columns: dict[str, list[Any]], agents: list[list[Any]]) -> None:
    """Replace all that was recorded, by a checkpoint's `model_vars` and `agent_rows` from either Mesa."""
    n_rows, as_step = len(next(iter(columns.values()))), float if HAS_CLOCK else int
    collector.model_vars = {name: columns.get(name, [None] * n_rows) for name in collector.model_reporters}
    collector._agent_records, step = {}, -1
    for rows in agents:
        step = rows[0][0] if rows else step + 1
        collector._agent_records[as_step(step)] = [(as_step(step), *row[1:]) for row in rows]
    if HAS_CLOCK:
        collector._collection_steps = list(map(float, range(n_rows)))
