"""Classes such as a researcher would write, each compiled and in plain Python."""

from numba import njit

from mesa_models import ForagingModel, parameter, trait, variable
from mesa_models.foraging import Forager, Site, rules

PUNISH = len(Forager.actions)


def act(self, action, world, rng):
    if action == PUNISH:
        for other in world.near(self, 1):
            other.fines += 1 + rng.random()
    else:
        rules.act(self, action, world, rng)


def reward(self, made_trip, parameters, world):
    owed, self.fines = self.fines, 0.0
    return (
        rules.reward(self, made_trip, parameters)
        - owed
        + self.zeal * (self.action == PUNISH)
        + 0.01 * len(world.near(self, 2))
    )


class PlainWarden(Forager):
    actions = (*Forager.actions, "punish")
    learning_rate = 0.1
    fines: float = variable(0.0)
    zeal: float = trait(0.0, mutation=0.5)
    act, reward = act, reward


class Warden(PlainWarden):
    act, reward = njit(act), njit(reward)


def arrive(self, site, world, parameters):
    if site == Site.TARGET and not self.carrying:
        if world.food[self.location] < parameters.bite:
            return False
        world.food[self.location] -= parameters.bite
    return rules.arrive(self, site)


def update_layers(self, world):
    if world.tick % 10 == 0:
        world.food[:] += self.growth * (world.food.mean() < 50)


class PlainEater(Forager):
    arrive = arrive


class Eater(Forager):
    arrive = njit(arrive)


class PlainOrchard(ForagingModel):
    class Parameters(ForagingModel.Parameters):
        bite: float = parameter(1.0, "Food taken for a trip", 0)
        growth: float = parameter(0.0, "Food that a cell gains in ten ticks", 0)
        forager_class: type[Forager] = Eater

    update_layers = update_layers

    def setup(self):
        super().setup()
        self.add_layer("food", 3.0)
        self.food = self.layer("food")


class Orchard(PlainOrchard):
    update_layers = njit(update_layers)
