"""How the experiments are done under each reading of the paper."""

from dataclasses import dataclass, replace

from mesa_models.foraging import Birth, Event
from mesa_models.foraging.agents import Inheritance
from mesa_models.foraging.base import ColonyModel
from mesa_models.foraging.events import with_role


@dataclass(frozen=True)
class BirthUpToParents(Birth):
    """A birth of no more children than the parents' role has members."""

    def fire(self, model: ColonyModel) -> tuple[int, int]:
        fewer = replace(self, count=min(self.count, len(with_role(model, self.parent_role))))
        return self.count, Birth.fire(fewer, model)[1]


@dataclass(frozen=True)
class FreshWorld(Event):
    """Wipes the pheromone, and puts everyone at home, empty-handed."""

    def fire(self, model: ColonyModel) -> tuple[int, int]:
        model.pheromone[:] = 0
        for forager in model.foragers:
            forager.go_home()
        return model.population, model.population


@dataclass(frozen=True)
class Reading:
    rests_on: str
    birth: type[Birth] = Birth
    inherit: Inheritance = "copy"
    freezes_in_fresh_world: bool = False
    exploration: str = "initial_exploration_rate"  # the parameter that section 3.6.4 varies


WAYS = {
    "code": Reading(
        "that code's settings, none tuned: a discount of 0.95, and exploration that fades from 0.4. The target at "
        "(5, 4) is from the lab's map of 2019, and that the paper used it is our inference. The experiments follow "
        "the code too: children share one parent's table, frozen tables start in a fresh world, and the exploration "
        "rate that is varied is the rate of fading.",
        BirthUpToParents,
        "shared",
        freezes_in_fresh_world=True,
        exploration="exploration_decay",
    ),
    "table": Reading(
        "the paper's Table 1, with the code's fading exploration and a target at (5, 5), which we calibrated. Children "
        "copy a parent's table, and frozen tables go on where they are."
    ),
    "literal": Reading(
        "the paper's Table 1 alone, with exploration that never fades, and the target at (5, 5). The experiments "
        "are as under table."
    ),
}
