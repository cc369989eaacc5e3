"""The pictures of a running colony."""

from typing import Any, NamedTuple

import numpy as np

from mesa_models.core.parameters import label
from mesa_models.foraging import Event, ForagingModel, SetParameter
from mesa_models.foraging.measures import DEAD
from mesa_models.foraging.state import ROLE_NAMES
from mesa_models.plots import pictures, style
from mesa_models.plots.foraging import policy_grid
from mesa_models.viz import charts
from mesa_models.viz.playback import Playback

WORLD_SIDE = 480
CHART_SIZE = (560, 108)
MAX_SAMPLES = 300


class Sample(NamedTuple):
    tick: int
    trip_rate: float
    droppers: int
    free_riders: int
    roles: dict[int, int]  # by identity


class ColonyPlayback(Playback):
    model: ForagingModel

    def prepare(self) -> None:
        self.wishes: dict[str, Any] = {}  # slider values that are to take effect before the next step
        self.followed = 1
        # Thinned as it fills, so that drawing costs the same however long the run is.
        self._samples: list[Sample] = []
        self._spacing = 1
        self.observe()

    def observe(self) -> None:
        samples = self._samples
        if len(samples) > 1 and samples[-1].tick - samples[-2].tick < self._spacing:
            samples.pop()
        model = self.model
        roles = {forager.unique_id: ROLE_NAMES.index(forager.role) for forager in model.foragers}
        samples.append(Sample(model.tick, model.trip_rate, model.droppers, model.free_riders, roles))
        if len(samples) > MAX_SAMPLES:
            self._samples, self._spacing = samples[::2], max(2 * model.tick // MAX_SAMPLES, 1)

    def step(self) -> None:
        # A slider that is dragged while the run is paused makes one event, not dozens.
        for name, value in self.wishes.items():
            if value != getattr(self.model, name):
                self.fire(SetParameter(name=name, value=value))
        super().step()

    def fire(self, event: Event) -> int:
        """Apply an event, and return the number of foragers that it affected."""
        with self.acting() as model:
            model.apply(event)
            self.observe()
            return model.ledger.aftermaths[-1].affected

    def draw(self) -> None:
        self.living = list(self._samples[-1].roles)
        self.policy = self._policy()
        self._draw_world()
        self._draw_charts()
        self.script = python_lines(self.model)

    def _draw_world(self) -> None:
        model, roles = self.model, self._samples[-1].roles
        scale = WORLD_SIDE / max(model.width, model.height)
        size, radius = (round(model.width * scale), round(model.height * scale)), max(0.3 * scale, 3)
        marks = []
        for (identity, role), (x, y) in zip(roles.items(), pictures.forager_points(model).tolist(), strict=False):
            at = f'cx="{(x + 0.5) * scale:.0f}" cy="{size[1] - (y + 0.5) * scale:.0f}"'
            marks.append(
                f'<circle {at} r="{radius:.1f}" fill="{style.ROLE_COLOURS[ROLE_NAMES[role]]}" stroke="white"/>'
            )
            if identity == self.followed:
                marks.append(f'<circle {at} r="{radius + 5:.1f}" fill="none" stroke="black" stroke-width="2"/>')
        self.world = charts.Picture(size, "".join(marks), charts.data_uri(pictures.world_pixels(model)), (0, 0, *size))
        trail = "a trail" if model.trail else "no trail"
        self.status = f"Tick {model.tick:,}: {trail}, {model.droppers} droppers, {model.free_riders} free-riders"
        self.status += f" of {model.population}" + ("" if model.learning else ", frozen")

    def _draw_charts(self) -> None:
        ticks, rates, droppers, riders, roles = zip(*self._samples, strict=True)
        events = [aftermath.tick for aftermath in self.model.ledger.aftermaths]
        counts = {style.ROLE_COLOURS["dropper"]: droppers, style.ROLE_COLOURS["free_rider"]: riders}
        identities = sorted(set().union(*roles))
        raster = np.array([[sample.get(identity, DEAD) for sample in roles] for identity in identities])
        columns = np.searchsorted(ticks, np.linspace(0, ticks[-1], MAX_SAMPLES), "right") - 1
        drawn = (
            charts.line_chart(CHART_SIZE, ticks, {style.BLACK: rates}),
            charts.line_chart(CHART_SIZE, ticks, counts),
            charts.Chart(CHART_SIZE, (0, ticks[-1]), (len(identities), 0)).fill(
                pictures.ROLE_PIXELS[raster[:, columns]]
            ),
        )
        self.charts = tuple(chart.marks(events).picture() for chart in drawn)

    def _policy(self) -> tuple[str, charts.Picture] | None:
        if not self.living:
            return None
        if self.followed not in self.living:
            self.followed = self.living[0]
        forager = next(forager for forager in self.model.foragers if forager.unique_id == self.followed)
        grid, built_in = policy_grid(forager)
        chart = charts.Chart(CHART_SIZE, (0, 16), (len(grid), 0))
        layout = "state % 16 across; state // 16 down"
        if built_in:
            levels = {i + 0.5: f"{i // 4},{i % 4}" for i in range(16)}
            chart = charts.Chart(CHART_SIZE, (0, 16), (5, 0), levels, {i + 0.5: str(i + 1) for i in range(5)})
            layout = "pheromone levels (home, target) across; ticks since a drop down"
        title = f"{style.words(forager.role)}, {forager.trips:,} trips. Best action by {layout}."
        return title, chart.fill(pictures.ACTION_PIXELS[grid]).picture()


def python_lines(model: ForagingModel) -> str:
    """A script that repeats the run so far, with all that was done to it."""
    events = [aftermath.event for aftermath in model.ledger.aftermaths] + list(map(str, model.pending_events))
    given = model.initial_parameters.changed() | {"rng": model.initial_seed}
    given.pop("events", None)
    classes = [type(model), *(value for value in given.values() if isinstance(value, type))]
    lines = [f"from {_home_of(kind)} import {kind.__name__}" for kind in classes]
    if events:
        lines.append(f"from mesa_models.foraging import {', '.join(sorted({e.partition('(')[0] for e in events}))}")
        lines += ["", "events = [", *(f"    {event}," for event in events), "]"]
    keywords = [f"{name}={label(value) if isinstance(value, type) else repr(value)}" for name, value in given.items()]
    keywords += ["events=events"] * bool(events)
    return "\n".join([*lines, f"model = {type(model).__name__}({', '.join(keywords)})", f"model.run_to({model.tick})"])


def _home_of(kind: type) -> str:
    return (
        "mesa_models" if kind is ForagingModel else "your_module" if kind.__module__ == "__main__" else kind.__module__
    )
