"""What a forager does in one turn. Each rule is also the `Forager` method of the same name."""

from collections.abc import Callable
from math import isfinite
from typing import Any

import numpy as np

from mesa_models.core.compiling import Row, rule
from mesa_models.core.errors import RuleError
from mesa_models.core.learning import best_of, q_update
from mesa_models.foraging.state import N_HEADINGS, Action, Site
from mesa_models.foraging.world import World

Values = tuple[float, ...]

# As plain numbers, which Python reads faster than members of an enum.
HOME, TARGET, _ = map(int, Site)
FOLLOW_HOME, FOLLOW_TARGET, WANDER, DROP_HOME, DROP_TARGET = map(int, Action)

DROP_AMOUNT = np.float32(0.2)
SITE_SCENT = np.float32(1)
WEAK, STRONG = 0.1, 0.25
N_LEVELS = 4
LONGEST_MEMORY = 5
N_STATES = N_LEVELS * N_LEVELS * (LONGEST_MEMORY + 1)
DECAY_PERIOD = 100
# No draw can tell a smaller chance from none.
SMALLEST_CHANCE = 2.0**-53

# A set of up to five options is a bit mask; these give its size and its members in order.
_MEMBERS = [[option for option in range(5) if mask >> option & 1] for mask in range(32)]
SET_SIZE = np.array([len(members) for members in _MEMBERS], np.uint8)
SET_MEMBER = np.array([members + [0] * (8 - len(members)) for members in _MEMBERS], np.uint8)


@rule
def arrive(forager: Row, site: int) -> bool:
    """Pick up at the target or put down at home, and turn around. Returns whether that ends a trip."""
    carrying = forager.carrying
    arrived = site == (HOME if carrying else TARGET)
    made_trip = arrived & carrying
    forager.carrying = carrying ^ arrived
    forager.heading = (forager.heading + int(arrived) * (N_HEADINGS // 2)) % N_HEADINGS
    forager.trips += int(made_trip)
    return made_trip


@rule
def level(amount: float) -> int:
    """How strongly a forager smells this much pheromone, from 0 to 3."""
    return int(amount > 0) + int(amount >= WEAK) + int(amount >= STRONG)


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
    return q_update(value, reward, best_of(next_values), parameters.learning_rate, parameters.discount)


@rule
def choose(forager: Row, values: Values, rng: np.random.Generator) -> int:
    """Any action at the exploration rate, else the best."""
    if forager.exploration_rate > 0 and rng.random() < forager.exploration_rate:
        return int(rng.random() * len(values))
    return any_best(values, rng)


@rule
def any_best(values: Values, rng: np.random.Generator) -> int:
    """The index of the largest of up to five values, with ties broken at random."""
    best = best_of(values)
    tied = 0
    for index, value in enumerate(values):
        tied |= int(value == best) << index
    if tied & (tied - 1):
        return int(SET_MEMBER[tied, np.uint8(rng.random() * SET_SIZE[tied])])
    return int(SET_MEMBER[tied, 0])


@rule
def act(forager: Row, action: int, world: World, rng: np.random.Generator) -> None:
    """Drop pheromone and stay, or turn by at most 45 degrees and step."""
    if action >= DROP_HOME:
        forager.drop_pending = True
        return
    here, ahead = forager.location, forager.heading
    left = (ahead + N_HEADINGS - 1) % N_HEADINGS
    if action == WANDER:
        turn = int(rng.random() * 3)
    else:
        site = action - FOLLOW_HOME
        scents = (
            _scent(world, site, world.neighbours[here, left]),
            _scent(world, site, world.neighbours[here, ahead]),
            _scent(world, site, world.neighbours[here, (ahead + 1) % N_HEADINGS]),
        )
        turn = any_best(scents, rng)
    heading = (left + turn) % N_HEADINGS
    forager.heading = heading
    forager.location = world.neighbours[here, heading]


@rule
def _amount(world: World, site: int, location: int) -> float:
    """In double precision, so that a user's arithmetic on it is the same in Python and compiled."""
    return 1.0 * float(world.pheromone[site, location])


@rule
def _scent(world: World, site: int, location: int) -> Any:
    amount = world.pheromone[site, location]
    return SITE_SCENT if world.sites[location] == site else amount


@rule
def land_drop(forager: Row, world: World, tick: int) -> None:
    """Put the forager's drop, if it made one, on the field."""
    if forager.drop_pending:
        site = TARGET if forager.action == DROP_TARGET else HOME
        world.pheromone[site, forager.location] += DROP_AMOUNT
        forager.drop_pending = False
        forager.since_drop = 0
        forager.drops += 1
        forager.last_drop = tick


@rule
def all_values(table: np.ndarray, state: int) -> Values:
    row = table[state]
    return float(row[0]), float(row[1]), float(row[2]), float(row[3]), float(row[4])


@rule
def moving_values(table: np.ndarray, state: int) -> Values:
    """The values that are left when foragers cannot drop."""
    return all_values(table, state)[:3]


@rule
def take_turn(
    forager: Row,
    table: np.ndarray,
    n_states: int,
    world: World,
    parameters: Row,
    tick: int,
    learning: bool,
    rng: np.random.Generator,
    values_in: Callable[..., Values],
    arrive: Callable[..., bool],
    sense: Callable[..., int],
    reward: Callable[..., float],
    learn: Callable[..., float],
    choose: Callable[..., int],
    act: Callable[..., None],
) -> None:
    """One forager's part in tick number `tick`, by the given rules."""
    here = forager.location

    # 1. Arrive.
    made_trip = arrive(forager, int(world.sites[here]))

    # 2. Sense.
    forager.since_drop = min(forager.since_drop + 1, LONGEST_MEMORY)
    state = sense(forager, _amount(world, HOME, here), _amount(world, TARGET, here))
    if not 0 <= state < n_states:
        raise RuleError("sense() must return a state from 0 to n_states - 1")

    # 3. Learn.
    if learning and forager.has_acted:
        previous = forager.state, forager.action
        earned = reward(forager, made_trip, parameters)
        value = learn(forager, float(table[previous]), earned, values_in(table, state), parameters)
        if not isfinite(value):
            raise RuleError("reward() and learn() must return finite numbers")
        table[previous] = value

    # 4. Choose.
    values = values_in(table, state)
    action = choose(forager, values, rng)
    if not 0 <= action < len(values):
        raise RuleError("choose() must return an action from 0 to len(values) - 1")
    forager.state, forager.action, forager.has_acted = state, action, True

    # 5. Act.
    act(forager, action, world, rng)
    if forager.location >= len(world.sites):
        forager.location = here
        raise RuleError("act() must leave the forager on the grid")

    if tick >= forager.next_decay:
        faded = forager.exploration_rate * parameters.exploration_decay
        forager.exploration_rate = faded if faded >= SMALLEST_CHANCE else 0.0
        forager.next_decay += DECAY_PERIOD
