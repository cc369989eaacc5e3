"""A model that a page plays, a frame at a time. Nothing here knows of Solara."""

import time
from collections.abc import Callable
from typing import Any

from mesa_models.core.content import same_content
from mesa_models.core.files import csv_text
from mesa_models.core.model import Simulation
from mesa_models.core.parameters import ParameterError
from mesa_models.core.seeds import resolve_seed
from mesa_models.viz.wording import in_words

LONGEST_FRAME_SECONDS = 0.1
OPENING_SECONDS = 2.0

Values = dict[str, Any]


class Playback:
    """One run. The page reads only what `draw` leaves behind."""

    def __init__(self, model_class: type[Simulation], values: dict[str, Any]) -> None:
        self.model: Any = model_class(**values)
        self.model.set_parameter(f"{model_class.time_unit}s_per_step", self.model.duration)  # so a frame is one row
        self.values = values  # those that it now runs under
        self.error = ""
        self._affordable = 10  # the frame that fits in LONGEST_FRAME_SECONDS, which matters for rules in Python
        self.prepare()
        self.draw()

    def prepare(self) -> None:
        """Set up what a subclass keeps beside the model."""

    def observe(self) -> None:
        """Note the model's state after it has run."""

    def draw(self) -> None:
        """Make the pictures of the present state."""

    @property
    def running(self) -> bool:
        return self.model.running and not (self.model.finished or self.error)

    def frame(self, size: int) -> None:
        """Run that many ticks or generations, or as many as there is time for."""
        self._advance(size)
        self.draw()

    def open_at(self, moment: int) -> None:
        """Run ahead, so that the page does not open on an empty picture."""
        self._advance(1)  # This may have to compile, which is not to count.
        deadline = time.monotonic() + OPENING_SECONDS
        while self.running and self.model.elapsed < moment and time.monotonic() < deadline:
            self._advance(min(moment // 100, moment - self.model.elapsed))
        self.draw()

    def csv(self) -> str:
        return csv_text(self.model.datacollector.get_model_vars_dataframe())

    def _advance(self, wanted: int) -> None:
        if not self.running:
            return
        # By the processor's time, so that a busy server has fewer frames, and not shorter ones.
        model, started, size = self.model, time.thread_time(), max(min(wanted, self._affordable), 1)
        try:
            model.run_to(min(model.elapsed + size, model.duration))
            self.observe()
        except Exception as error:  # A user's rule may raise anything, and the page must outlive it.
            self.error = describe(error)
        self._affordable = int(size * LONGEST_FRAME_SECONDS / (time.thread_time() - started + 1e-6))


class Bench:
    """A page's settings, and the run that it shows. `arguments` gives the class and keywords for any settings."""

    def __init__(
        self, kind: type[Playback], arguments: Callable[[Values], tuple[Any, Values]], values: Values, opening: int
    ) -> None:
        self._kind, self.arguments, self.values = kind, arguments, dict(values)
        self.playback: Any = kind(*arguments(dict(values)))
        self.playback.open_at(opening)
        self.answered = 0  # the number of the player's last request
        self._refused: tuple[Values, str] = {}, ""

    def reset(self, changes: Values | None = None) -> None:
        """Start again with the settings, and any changes to them. If that cannot be, all stays as it is."""
        values = self.values | (changes or {})
        try:
            self.playback, self.values = self._kind(*self.arguments(dict(values))), values
        except Exception as error:
            self._refused = dict(self.values), describe(error)

    @property
    def is_waiting(self) -> bool:
        """Whether any setting differs from the run's."""
        (model_class, wanted), running = self.arguments(self.values), self.playback.values
        if model_class is not type(self.playback.model):
            return True
        defaults = model_class.keyword_defaults()
        return not all(same_content(value, running.get(name, defaults.get(name))) for name, value in wanted.items())

    @property
    def problem(self) -> str:
        """Why the run has stopped, or why Reset cannot start another."""
        refused, reason = self._refused
        reason = reason if reason and same_content(refused, self.values) else ""
        if not reason and self.is_waiting:
            model_class, values = self.arguments(self.values)
            try:
                resolve_seed(values["rng"])
                model_class.Parameters.check({name: value for name, value in values.items() if name != "rng"})
            except ParameterError as error:
                reason = describe(error)
        return f"Reset cannot start with these settings: {reason}" if reason else self.playback.error


def describe(error: Exception) -> str:
    return in_words(error) if isinstance(error, ParameterError) else f"{type(error).__name__}: {error}"
