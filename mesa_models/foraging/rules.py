"""What a forager does in one turn. Each of the six rules is also the `Forager` method of the same name."""

from math import ulp
from typing import Any

import numpy as np

from mesa_models.core.bits import count_bits, equal_bits, lowest_bit, reaches
from mesa_models.core.compiling import Row, rule
from mesa_models.core.learning import best_of, q_update
from mesa_models.foraging.state import LONGEST_MEMORY, N_HEADINGS, Action, Site
from mesa_models.foraging.world import World

Values = tuple[float, ...]

# As plain numbers, which Python reads faster than members of an enum.
HOME, TARGET, NO_SITE, WALL = map(int, Site)
FOLLOW_HOME, FOLLOW_TARGET, WANDER, DROP_HOME, DROP_TARGET = map(int, Action)

DROP_AMOUNT = np.float32(0.2)
SITE_SCENT = np.float32(1)
ANY, WEAK, STRONG = ulp(0), 0.1, 0.25
N_LEVELS = 4
N_STATES = N_LEVELS * N_LEVELS * (LONGEST_MEMORY + 1)
ABOUT_TURN = N_HEADINGS // 2
DECAY_PERIOD = 100
# No draw can tell a smaller chance from none.
SMALLEST_CHANCE = 2.0**-53
# Among this many options, a table finds the nth of any set of them.
FEW = 8
NTH_BIT = np.array([sorted(range(FEW), key=lambda bit: not bits >> bit & 1) for bits in range(2**FEW)], np.uint8)


@rule
def arrive(forager: Row, site: int) -> bool:
    """Pick up at the target or put down at home, and turn around. Returns whether that ends a trip."""
    carrying = forager.carrying
    if site != (HOME if carrying else TARGET):
        return False
    forager.carrying = not carrying
    forager.heading ^= ABOUT_TURN
    forager.trips += int(carrying)
    return carrying


@rule
def level(amount: float) -> int:
    """How strongly a forager smells this much pheromone, from 0 to 3."""
    return reaches(amount, ANY) + reaches(amount, WEAK) + reaches(amount, STRONG)


@rule
def sense(forager: Row, home: float, target: float) -> int:
    """The state, below `n_states`, given the amount of each pheromone on the forager's cell."""
    return (level(home) * N_LEVELS + level(target)) * (LONGEST_MEMORY + 1) + forager.since_drop


@rule
def reward(forager: Row, made_trip: bool, parameters: Row) -> float:
    """The reward for the previous action, which is still in `forager.action`."""
    return parameters.trip_reward if made_trip else parameters.action_reward


@rule
def learn(forager: Row, value: float, reward: float, next_values: Values, parameters: Row) -> float:
    """The new Q-value of the previous state and action, given the values of the present state."""
    return q_update(value, reward, best_of(next_values), forager.learning_rate, forager.discount)


@rule
def choose(forager: Row, values: Values, rng: np.random.Generator) -> int:
    """Any action at the exploration rate, else the best."""
    if forager.exploration_rate > 0 and rng.random() < forager.exploration_rate:
        return int(rng.random() * len(values))
    return any_best(values, rng)


@rule
def any_best(values: Values, rng: np.random.Generator) -> int:
    """The index of the largest value, with ties broken at random."""
    return _any_of(equal_bits(values, best_of(values)), len(values), rng)


@rule
def _any_of(options: int, n: int, rng: np.random.Generator) -> int:
    """The index of a random one of the bits that are set, out of the lowest `n`; the last if none is."""
    if options & (options - 1):
        passed_over = int(rng.random() * count_bits(options))
        if n <= FEW:
            return int(NTH_BIT[options, np.uint8(passed_over)])
        for _ in range(passed_over):
            options &= options - 1
    return lowest_bit(options | 1 << (n - 1))


@rule
def act(forager: Row, action: int, world: World, rng: np.random.Generator) -> None:
    """Turn by at most 45 degrees and step, or drop pheromone and stay. Any other action does nothing."""
    if action <= WANDER:
        _step(forager, action, world, rng)
    elif action == DROP_TARGET:
        forager.drop_pending, forager.drop_site = True, TARGET
    elif action == DROP_HOME:
        forager.drop_pending, forager.drop_site = True, HOME


@rule
def _step(forager: Row, action: int, world: World, rng: np.random.Generator) -> None:
    here, heading = forager.location, forager.heading
    left, ahead, right = world.ahead[here, heading], world.ahead[here, heading + 1], world.ahead[here, heading + 2]
    if action == WANDER:
        wall = world.blocked
        turn = _any_of(int(left != wall) + 2 * int(ahead != wall) + 4 * int(right != wall), 3, rng)
    else:
        site = action - FOLLOW_HOME
        turn = any_best((_scent(world, site, left), _scent(world, site, ahead), _scent(world, site, right)), rng)
    there = world.ahead[here, heading + turn]
    if there == world.blocked:
        forager.heading = heading ^ ABOUT_TURN
    else:
        forager.location, forager.heading = there, (heading + turn - 1) % N_HEADINGS


@rule
def _scent(world: World, site: int, location: int) -> Any:
    amount = world.pheromone[site, location]
    return SITE_SCENT if world.sites[location] == site else amount


@rule
def land_drop(forager: Row, world: World, tick: int) -> None:
    """Put the forager's drop, if it made one, on the field."""
    if forager.drop_pending:
        site = forager.drop_site
        # As a branch, the processor can guess where this writes, and need not hold back the next forager's reads.
        if site == TARGET or (site != HOME and forager.action == DROP_TARGET):
            world.pheromone[TARGET, forager.location] += DROP_AMOUNT
            forager.target_drops += 1
        else:
            world.pheromone[HOME, forager.location] += DROP_AMOUNT
        forager.drop_pending, forager.drop_site, forager.since_drop = False, NO_SITE, 0
        forager.drops += 1
        forager.last_drop = tick


@rule
def fade_exploration(forager: Row, parameters: Row, tick: int) -> None:
    if tick >= forager.next_decay:
        faded = forager.exploration_rate * parameters.exploration_decay
        forager.exploration_rate = faded if faded >= SMALLEST_CHANCE else 0.0
        forager.next_decay += DECAY_PERIOD


@rule
def update_layers(model: Any, world: World) -> None:
    """Called in each tick after the pheromone has spread, to let layers of your own grow or fade."""
