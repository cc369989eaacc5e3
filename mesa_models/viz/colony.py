"""A running colony, what was done to it, and its pictures."""

from contextlib import suppress
from html import escape
from math import nan
from typing import Any, NamedTuple

import numpy as np

from mesa_models.core.parameters import ParameterError, label
from mesa_models.foraging import MAPS, Birth, Event, ForagingModel, Freeze, MoveTarget, SetParameter, Terrain
from mesa_models.foraging.measures import DEAD
from mesa_models.foraging.state import ROLE_NAMES
from mesa_models.plots import pictures, style
from mesa_models.plots.foraging import policy_grid
from mesa_models.viz import charts
from mesa_models.viz.playback import Playback, describe
from mesa_models.viz.wording import OPTIONS, title_of

MAX_SAMPLES = 300
MAX_POPULATION = 200
EVENTS_LISTED = 30
FAINT = "#BBBBBB"


class Sample(NamedTuple):
    tick: int
    trip_rate: float
    untouched_rate: float
    droppers: int
    free_riders: int
    roles: dict[int, int]  # by identity
    at_event: bool  # just before or after one, and so never thinned away


class Policy(NamedTuple):
    title: str
    picture: charts.Picture
    colours: dict[str, str]


class ColonyPlayback(Playback):
    model: ForagingModel

    def prepare(self) -> None:
        self.followed = 1
        self.told = ""  # why the last intervention was not made
        self._untouched: ForagingModel | None = None
        self._captions: dict[int, str] = {}  # of the page's own events, by their place in the model's log
        # Thinned as it fills, so that drawing costs the same however long the run is.
        self._samples: list[Sample] = []
        self._spacing = 1
        self.observe()

    def observe(self, at_event: bool = False) -> None:
        model, samples, untouched = self.model, self._samples, self._untouched
        if untouched and untouched.running:
            untouched.run_to(model.tick)
        if "trail" in (recorded := model.datacollector.model_vars):
            recorded["trail"][-1] = self.has_trail  # so that the download says what the page does
        if len(samples) > 1 and not samples[-1].at_event and samples[-1].tick - samples[-2].tick < self._spacing:
            samples.pop()
        roles = {forager.unique_id: ROLE_NAMES.index(forager.role) for forager in model.foragers}
        rates = model.trip_rate, untouched.trip_rate if untouched else nan
        samples.append(Sample(model.tick, *rates, model.droppers, model.free_riders, roles, at_event))
        if sum(not sample.at_event for sample in samples) > MAX_SAMPLES:
            self._samples = [s for i, s in enumerate(samples) if i % 2 == 0 or s.at_event or s is samples[-1]]
            self._spacing = max(2 * model.tick // MAX_SAMPLES, 1)

    @property
    def has_trail(self) -> bool:
        """The model's measure looks back a window, to a trail that may since have gone."""
        model = self.model
        measured_from = model.ledger.window_end - 2 * model.window
        wiped = any(a.tick > measured_from and a.event.startswith("MoveTarget") for a in model.ledger.aftermaths)
        return bool(model.trail and model.population and not wiped and model.pheromone.any())

    def intervene(self, event: Event, caption: str) -> bool:
        """Apply an event now, and return whether it could be. The caption may have {} for the number affected."""
        model = self.model
        try:
            self._refuse_if_idle(event)
            model.parameters.check_event(event)
            if not self._captions:
                with suppress(Exception):  # A user's model may hold what cannot be copied.
                    self._untouched = model.branch()
            if not (self._samples[-1].at_event and self._samples[-1].tick == model.tick):
                self.observe(at_event=True)
            model.apply(event)
            model.datacollector.collect(model)
            self.observe(at_event=True)
        except Exception as error:
            self.told = f"That cannot be done: {describe(error)}."
            return False
        aftermaths, self.told = model.ledger.aftermaths, ""
        self._captions[len(aftermaths) - 1] = caption.replace("{}", str(aftermaths[-1].affected))
        self.draw()
        return True

    def _refuse_if_idle(self, event: Event) -> None:
        model, role = self.model, getattr(event, "role", None) or getattr(event, "parent_role", "any")
        if isinstance(event, Birth) and model.population + event.count > MAX_POPULATION:
            raise ParameterError(f"this page shows at most {MAX_POPULATION} foragers")
        if isinstance(event, Freeze) and not model.learning:
            raise ParameterError("it is frozen already")
        if role != "any" and not any(forager.role == role for forager in model.foragers):
            raise ParameterError(f"there are no {style.words(role)}s at the moment")

    def change(self, name: str, value: Any) -> dict[str, Any]:
        """Set a parameter of the running colony. Returns the values that have changed."""
        shown = OPTIONS.get(value, value) if isinstance(value, str) else f"{value:g}"
        event = SetParameter(name=name, value=value)
        if value == getattr(self.model, name) or self.intervene(event, f"{title_of(name)} set to {shown}"):
            return self._note_values(name)
        return {}

    def move_target(self) -> dict[str, Any]:
        """By a quarter turn about the home. Returns the values that have changed."""
        if self.model.terrain:
            self.told = "A map places its own targets. Choose the open field to move one."
            return {}
        event = MoveTarget(dx=-self.model.target_dy, dy=self.model.target_dx)
        if self.intervene(event, "target moved, and all pheromone wiped"):
            return self._note_values("target_dx", "target_dy")
        self.told = "The target cannot move a quarter turn about the home in a world of this shape."
        return {}

    def _note_values(self, *names: str) -> dict[str, Any]:
        changed = {name: getattr(self.model, name) for name in names}
        self.values = self.values | changed
        return changed

    def follow(self, identity: int) -> None:
        self.followed = identity
        self.draw()

    def draw(self) -> None:
        self.living = list(self._samples[-1].roles)
        self.policy = self._policy()
        self._draw_world()
        self._draw_charts()
        self.script = python_lines(self.model)

    def _draw_world(self) -> None:
        model, roles = self.model, self._samples[-1].roles
        width, height = model.width, model.height
        radius, marks = max(0.3, max(width, height) / 120), []
        for (identity, role), (x, y) in zip(roles.items(), pictures.forager_points(model).tolist(), strict=False):
            at = f'cx="{x + 0.5:.2f}" cy="{height - y - 0.5:.2f}"'
            marks.append(f'<circle {at} r="{radius:.2f}" fill="{style.ROLE_COLOURS[ROLE_NAMES[role]]}"/>')
            if identity == self.followed:
                marks.append(f'<circle {at} r="{2 * radius:.2f}" class="ring"/>')
        self.world = charts.Picture(
            f'<svg viewBox="0 0 {width} {height}">{"".join(marks)}</svg>',
            charts.data_uri(pictures.world_pixels(model)),
            f"--shape: {width / height:.4f}",
        )
        trail = "a trail" if self.has_trail else "no trail"
        self.status = f"Tick {model.tick:,}: {trail}, {model.droppers} droppers, {model.free_riders} free-riders"
        self.status += f" of {model.population}" + ("" if model.learning else ", frozen")

    def _draw_charts(self) -> None:
        ticks, rates, untouched, droppers, riders, roles, _ = zip(*self._samples, strict=True)
        aftermaths = self.model.ledger.aftermaths
        events = [aftermath.tick for aftermath in aftermaths]
        counts = {style.ROLE_COLOURS["dropper"]: droppers, style.ROLE_COLOURS["free_rider"]: riders}
        identities = sorted(set().union(*roles))
        raster = np.array([[sample.get(identity, DEAD) for sample in roles] for identity in identities])
        columns = np.searchsorted(ticks, np.linspace(0, ticks[-1], MAX_SAMPLES), "right") - 1
        drawn = (
            charts.line_chart(ticks, {FAINT: untouched, style.BLACK: rates}, thin=False),
            charts.line_chart(ticks, counts, thin=False),
            charts.Chart((0, ticks[-1]), (len(identities), 0)).fill(pictures.ROLE_PIXELS[raster[:, columns]]),
        )
        self.charts = tuple(chart.marks(events, numbered=chart is drawn[0]).picture() for chart in drawn)
        self.rate_colours = {"this colony": style.BLACK, "if left alone": FAINT} if self._untouched else {}
        self.events = "".join(
            f"<span><b>{i + 1}</b> {escape(self._captions.get(i) or aftermath.event)}, tick {aftermath.tick:,}</span>"
            for i, aftermath in list(enumerate(aftermaths))[-EVENTS_LISTED:]
        )

    def _policy(self) -> Policy | None:
        if not self.living:
            return None
        if self.followed not in self.living:
            self.followed = self.living[0]
        forager = next(forager for forager in self.model.foragers if forager.unique_id == self.followed)
        grid, built_in = policy_grid(forager)
        chart, layout = charts.Chart((0, 16), (len(grid), 0)), "in each state, 16 to a row"
        if built_in:
            levels = {i + 0.5: f"{i // 4},{i % 4}" for i in range(16)}
            chart = charts.Chart((0, 16), (5, 0), levels, {i + 0.5: str(i + 1) for i in range(5)})
            layout = (
                "by how strongly it smells home and target (0 to 3, across) and the ticks since its last drop (down)"
            )
        title = f"{style.words(forager.role)}, {forager.trips:,} trips. Its best action, {layout}."
        colours = pictures.action_colours(forager)
        return Policy(title, chart.fill(pictures.pixels(list(colours.values()))[grid]).picture(), colours)


def python_lines(model: ForagingModel) -> str:
    """A script that repeats the run so far, with all that was done to it."""
    events = [aftermath.event for aftermath in model.ledger.aftermaths] + list(map(str, model.pending_events))
    given = model.initial_parameters.changed() | {"rng": model.initial_seed}
    given.pop("events", None)
    if terrain := given.get("terrain"):
        given = {name: value for name, value in given.items() if name not in ("width", "height")}
        given["terrain"] = (
            terrain.name if terrain.name in MAPS and terrain == Terrain.of(terrain.name) else terrain.text
        )
    classes = [type(model), *(value for value in given.values() if isinstance(value, type))]
    lines = [f"from {_home_of(kind)} import {kind.__name__}" for kind in classes]
    lines = [line + "  # put your own file's name here" * ("your_module" in line) for line in lines]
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
