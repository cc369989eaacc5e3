"""The foraging model's parameters."""

from typing import Annotated, Any, Literal, Self

from pydantic import PlainValidator, model_validator

from mesa_models.core.parameters import ParameterError, Parameters, option, parameter, refuse_idle_parameters, unknown
from mesa_models.core.variables import declared_by
from mesa_models.foraging.agents import Forager
from mesa_models.foraging.colony import MAX_FORAGERS
from mesa_models.foraging.events import Birth, Event, MoveTarget, Replace, SetParameter, Turnover
from mesa_models.foraging.terrain import MAX_SIDE, SITE_SIZE, Terrain, squares_overlap
from mesa_models.foraging.timeline import Timeline

MAX_TICKS = 10**9
MAX_REWARD = 10**6
SHARE = (0, 1, 0.01)

# Ways to read the paper, as keywords. Its own code is what very likely made its figures; see the manual.
READINGS: dict[str, dict[str, Any]] = {
    "code": {"discount": 0.95, "initial_exploration_rate": 0.4, "target_dx": 5, "target_dy": 4},
    "table": {},
    "literal": {"exploration_decay": 1.0},
}


class ForagingParameters(Parameters):
    n_foragers: int = parameter(40, "Foragers at the start", 1, MAX_FORAGERS, slider=(1, 100, 1), fixed=True)
    width: int = parameter(30, "Width of the torus", SITE_SIZE, MAX_SIDE, slider=(10, 60, 1), fixed=True)
    height: int = parameter(30, "Height of the torus", SITE_SIZE, MAX_SIDE, slider=(10, 60, 1), fixed=True)
    target_dx: int = parameter(
        5, "Cells from the home to the target along x", -MAX_SIDE, MAX_SIDE, slider=(-12, 12, 1), fixed=True
    )
    target_dy: int = parameter(
        5, "Cells from the home to the target along y", -MAX_SIDE, MAX_SIDE, slider=(-12, 12, 1), fixed=True
    )
    terrain: Annotated[Terrain | None, PlainValidator(Terrain.of)] = parameter(
        None, "A map of walls and sites, in place of the four above"
    )
    scheduler: Literal["sequential", "random", "parallel"] = parameter(
        "sequential", "Order of turns, and when drops are seen"
    )
    learning_rate: float = parameter(0.2, "Step size of Q-learning", 0, 1, slider=SHARE)
    discount: float = parameter(0.5, "Weight of the next state's value", 0, 1, slider=SHARE)
    initial_exploration_rate: float = parameter(0.01, "A newborn's chance of a random action", 0, 1, slider=SHARE)
    exploration_decay: float = parameter(
        0.01, "Factor on that chance after each 100 ticks of life; 1 keeps it constant", 0, 1, slider=SHARE
    )
    evaporation_rate: float = parameter(
        0.99, "Share of the pheromone that is kept each tick", 0, 1, slider=(0.5, 1, 0.005)
    )
    dispersion_rate: float = parameter(0.04, "Pull of a cell towards its neighbours' mean", 0, 1, slider=SHARE)
    trip_reward: float = parameter(10.0, "Reward for a trip", -MAX_REWARD, MAX_REWARD, slider=(0, 50, 1))
    action_reward: float = parameter(-1.0, "Reward for any other tick", -MAX_REWARD, MAX_REWARD, slider=(-5, 0, 0.1))
    can_drop: bool = parameter(True, "False removes both drop actions, as a control", fixed=True)
    window: int = parameter(1000, "Ticks over which roles and rates are measured", 1, MAX_TICKS, fixed=True)
    max_ticks: int = parameter(100_000, "Length of the run", 1, MAX_TICKS, fixed=True)
    events: Annotated[Timeline, PlainValidator(Timeline.of)] = parameter(
        Timeline(), "One event, a list of them, or a Timeline", fixed=True, seeding=False
    )
    forager_class: type[Forager] = parameter(Forager, "The foragers' rules", fixed=True)
    ticks_per_step: int = parameter(1000, "Ticks between recorded rows", 1, MAX_TICKS, seeding=False)
    record_agents: bool = parameter(False, "Also record a row for each forager", fixed=True, seeding=False)

    @model_validator(mode="before")
    @classmethod
    def _size_from_terrain(cls, values: dict[str, Any]) -> dict[str, Any]:
        terrain = Terrain.of(values.get("terrain", cls.model_fields["terrain"].default))
        return {"width": terrain.width, "height": terrain.height} | values | {"terrain": terrain} if terrain else values

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.terrain:
            self._check_terrain(self.terrain)
        else:
            self._check_offset(self.target_dx, self.target_dy, "target_dx", "target_dy")
        for declared in declared_by(self.forager_class).values():
            declared.first_value(self)
        refuse_idle_parameters(self.forager_class, type(self))
        for event in self.events.events:
            self.check_event(event)
        if (most := self.most_foragers) > MAX_FORAGERS:
            raise ParameterError(f"events: n_foragers and births may total {MAX_FORAGERS:,}; got {most:,}")
        return self

    @property
    def most_foragers(self) -> int:
        return self.n_foragers + sum(event.count for event in self.events.events if isinstance(event, Birth))

    def check_event(self, event: Event) -> None:
        """Refuse an event that could not fire in this run."""
        if (event.at or 0) > self.max_ticks:
            raise ParameterError(f"events: at must be from 0 to max_ticks, {self.max_ticks:,}; got {event}")
        if isinstance(event, MoveTarget):
            if self.terrain:
                raise ParameterError(
                    'MoveTarget cannot move a terrain\'s targets; use SetParameter(at, "terrain", new_map)'
                )
            self._check_offset(event.dx, event.dy, "MoveTarget's dx", "dy")
        elif isinstance(event, Birth | Replace | Turnover) and event.count is None:
            raise ParameterError(f"events: count must be a whole number; got {event}")
        elif isinstance(event, SetParameter):
            fields = type(self).model_fields
            changeable = [name for name, field in fields.items() if not option(field, "fixed")]
            if event.name not in fields:
                raise unknown("parameter", event.name, changeable)
            if event.name not in changeable:
                raise ParameterError(f"{event.name} cannot change during a run; these can: {', '.join(changeable)}")
            self.replace(events=None, **{event.name: event.value})

    def _check_terrain(self, terrain: Terrain) -> None:
        if (self.width, self.height) != (terrain.width, terrain.height):
            raise ParameterError(
                f"the terrain is {terrain.width}x{terrain.height}, but width and height are {self.width} and "
                f"{self.height}"
            )
        for name in ("target_dx", "target_dy"):  # A reading's may stay, so that one can be used on any map.
            usual = type(self).model_fields[name].default, *(reading.get(name) for reading in READINGS.values())
            if getattr(self, name) not in usual:
                raise ParameterError(f"{name} has no effect with a terrain, which places the sites itself")

    def _check_offset(self, dx: int, dy: int, x_name: str, y_name: str) -> None:
        for name, offset, side in ((x_name, dx, self.width), (y_name, dy, self.height)):
            if abs(offset) >= side:
                raise ParameterError(
                    f"{name} must be from {1 - side} to {side - 1} at this width and height; got {offset}"
                )
        if squares_overlap(dx, dy, self.width, self.height):
            raise ParameterError(
                f"{x_name} and {y_name} make the target overlap the home: one of them must be {SITE_SIZE} "
                f"or more cells, either way round the {self.width}x{self.height} torus; got ({dx}, {dy})"
            )
