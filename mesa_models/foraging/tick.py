"""One tick, put together from the rules that a colony has. Python and compiled code share each part."""

from collections.abc import Callable
from math import isfinite
from typing import Any

import numpy as np

from mesa_models.core.compiling import Row, kernel, rule
from mesa_models.core.errors import RuleError
from mesa_models.core.numba_internals import Handle, generator_at
from mesa_models.core.rulebook import generated
from mesa_models.foraging.field import Field, spread
from mesa_models.foraging.rules import HOME, TARGET, fade_exploration, land_drop
from mesa_models.foraging.state import LONGEST_MEMORY, Scheduler

# The world, the parameters and the generator: what any rule may ask for.
Context = tuple[Any, Row, np.random.Generator]


def ticks_by(take_turn: Callable, update_layers: Callable) -> Callable:
    """`take_turn` is given a slot, and finds the rules of that forager's class."""

    @rule
    def run_ticks(
        until: int, foragers: Any, tables: Any, order: np.ndarray, turns: np.ndarray, field: Field, context: Context
    ) -> None:
        world, parameters, rng = context
        clock = world.clock
        parallel, learning = clock.scheduler == Scheduler.PARALLEL.value, clock.learning
        for tick in range(clock.tick + 1, until + 1):
            # 1. The field.
            begin_tick(field, parameters, clock, order, turns, rng)
            update_layers(parameters, world, context)
            # 2. Each forager, in the scheduler's order.
            for slot in turns:
                take_turn(slot, foragers[slot], tables, learning, context)
                if not parallel:
                    land_drop(foragers[slot], world, tick)
                fade_exploration(foragers[slot], parameters, tick)
            if parallel:
                for slot in turns:
                    land_drop(foragers[slot], world, tick)
            clock.tick, clock.mid_tick = tick, False

    return run_ticks


def turn_by(rules: list[Callable], n_states: int, actions: tuple[int, ...], tables_of: Callable) -> Callable:
    """The turn of a forager with these rules, as `Rulebook.adapted` gives them, and these actions to choose from."""
    arrive, sense, reward, learn, choose, act = rules
    values_in = generated(
        "values_in", ["tables", "table", "state"], "".join(f"tables[table, state, {a}], " for a in actions)
    )
    # Those that are left out lie together.
    gap_at, gap = next(((i, action - i) for i, action in enumerate(actions) if action != i), (0, 0))

    @rule
    def take_turn(slot: int, forager: Row, tables: Any, learning: bool, context: Context) -> None:
        world, parameters, rng = context
        here = forager.location

        # 1. Arrive.
        made_trip = arrive(forager, int(world.sites[here]), context)

        # 2. Sense.
        forager.since_drop = min(forager.since_drop + 1, LONGEST_MEMORY)
        state = sense(forager, world.pheromone[HOME, here], world.pheromone[TARGET, here], context)
        if not 0 <= state < n_states:
            raise RuleError("sense() must return a state from 0 to n_states - 1")
        values = values_in(tables_of(forager, tables), forager.table, state)

        # 3. Learn.
        if learning and forager.has_acted:
            last_state, last_action = forager.state, forager.action
            earned = reward(forager, made_trip, parameters, context)
            value = tables_of(forager, tables)[forager.table, last_state, last_action]
            value = learn(forager, value, earned, values, parameters, context)
            if not isfinite(value):
                raise RuleError("reward() and learn() must return finite numbers")
            tables_of(forager, tables)[forager.table, last_state, last_action] = value
            if last_state == state:
                values = values_in(tables_of(forager, tables), forager.table, state)

        # 4. Choose.
        choice = choose(forager, values, rng, context)
        if not 0 <= choice < len(values):
            raise RuleError("choose() must return an action from 0 to len(values) - 1")
        action = choice + gap * (choice >= gap_at)
        forager.state, forager.action, forager.has_acted = state, action, True

        # 5. Act.
        act(forager, action, world, rng, context)

    return take_turn


@rule
def begin_tick(
    field: Field, parameters: Row, clock: Row, order: np.ndarray, turns: np.ndarray, rng: np.random.Generator
) -> None:
    """Update the field, and under the random scheduler put a fresh shuffle of `order` in `turns`."""
    clock.mid_tick = True
    spread(field, parameters.evaporation_rate, parameters.dispersion_rate)
    if clock.scheduler == Scheduler.RANDOM.value:
        for i in range(len(order)):  # Fisher-Yates, inside out
            j = np.uint32(rng.random() * (i + 1))
            turns[i] = turns[j]
            turns[j] = order[i]


@kernel
def begin_tick_alone(
    field: Field, parameters: Row, clock: Row, order: np.ndarray, turns: np.ndarray, rng: Handle
) -> None:
    """`begin_tick`, for a colony whose foragers then take their turns in Python."""
    begin_tick(field, parameters, clock, order, turns, generator_at(rng))
