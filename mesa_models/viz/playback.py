"""A model as Mesa's play controls drive it."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mesa_models.core.files import csv_text
from mesa_models.core.model import Simulation

FRAME_SECONDS = 1 / 30
LONGEST_STEP_SECONDS = 0.1
OPENING_SECONDS = 2.0


class Playback:
    """Stands in for a model: Mesa's `ModelController` calls `step`, reads `running`, and makes a new one to reset.

    It plays on one thread while buttons act on another, so the model is only touched under a lock,
    and the page only reads the pictures that `draw` leaves behind.
    """

    def __init__(self, model_class: type[Simulation], values: dict[str, Any]) -> None:
        self.model: Any = model_class(**values)
        self.values = values
        self.speed = 1  # ticks or generations a frame
        self.error = ""
        self.closed = False
        self._lock = threading.RLock()
        self._affordable = 10  # the step that fits in LONGEST_STEP_SECONDS, which matters for rules in Python
        self._stepped = 0.0
        self.shown = threading.Event()  # set by the page when it has drawn the latest frame
        self.prepare()
        self.draw()

    def prepare(self) -> None:
        """Set up what a subclass keeps beside the model."""

    def observe(self) -> None:
        """Note the model's state after a step."""

    def draw(self) -> None:
        """Make the pictures of the present state."""

    @property
    def running(self) -> bool:
        return not (self.model.finished or self.error or self.closed)

    def step(self) -> None:
        # Solara gives up on a page that changes again and again before it can be drawn.
        self.shown.wait(timeout=1)
        self.shown.clear()
        time.sleep(max(self._stepped + FRAME_SECONDS - time.monotonic(), 0))
        self._stepped = time.monotonic()
        with self.acting():
            self._advance(self.speed)

    def open_at(self, moment: int) -> None:
        """Run ahead, so that the page does not open on an empty picture."""
        self._advance(1)  # This may have to compile, which is not to count.
        deadline = time.monotonic() + OPENING_SECONDS
        while self.running and self.model.elapsed < moment and time.monotonic() < deadline:
            self._advance(min(moment // 100, moment - self.model.elapsed))
        self.draw()

    @contextmanager
    def acting(self) -> Iterator[Any]:
        """The model, to change between two frames."""
        with self._lock:
            yield self.model
            self.draw()

    def csv(self) -> str:
        with self._lock:
            return csv_text(self.model.datacollector.get_model_vars_dataframe())

    def _advance(self, wanted: int) -> None:
        if not self.running:
            return
        model, started, size = self.model, time.monotonic(), min(wanted, self._affordable)
        try:
            model.set_parameter(f"{model.time_unit}s_per_step", model.duration)
            model.run_to(min(model.elapsed + size, model.duration))
            self.observe()
        except Exception as error:  # A user's rule may raise anything, and the page must outlive it.
            self.error = f"{type(error).__name__}: {error}"
        self._affordable = max(int(size * LONGEST_STEP_SECONDS / (time.monotonic() - started + 1e-6)), 1)
