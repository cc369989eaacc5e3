"""The tick loop, built from a forager's rules."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numba import njit

from mesa_models.core.compiling import Row, inlined, kernel, rule
from mesa_models.core.errors import RuleError
from mesa_models.core.numba_internals import Handle, generator_at
from mesa_models.foraging import rules
from mesa_models.foraging.state import N_HEADINGS, Scheduler
from mesa_models.foraging.world import World, spread

RULE_NAMES = ("arrive", "sense", "reward", "learn", "choose", "act")
BUILT_IN_RULES = tuple(getattr(rules, name) for name in RULE_NAMES)


@rule
def begin_tick(
    world: World, parameters: Row, clock: Row, order: np.ndarray, turns: np.ndarray, rng: np.random.Generator
) -> None:
    """Update the field, and under the random scheduler put a fresh shuffle of `order` in `turns`."""
    clock.mid_tick = True
    spread(world, parameters.evaporation_rate, parameters.dispersion_rate)
    if clock.scheduler == Scheduler.RANDOM.value:
        for i in range(len(order)):  # Fisher-Yates, inside out
            j = np.uint32(rng.random() * (i + 1))
            turns[i] = turns[j]
            turns[j] = order[i]


@kernel
def begin_tick_alone(
    world: World, parameters: Row, clock: Row, order: np.ndarray, turns: np.ndarray, rng: Handle
) -> None:
    """`begin_tick`, for a colony whose foragers then take their turns in Python."""
    begin_tick(world, parameters, clock, order, turns, generator_at(rng))


@rule
def _check_indices(forager: Row, tables: np.ndarray, world: World) -> None:
    """The loop does not check its reads, and anyone can write to a row between calls."""
    n_tables, n_states, n_actions = tables.shape
    in_table = forager.table < n_tables and forager.state < n_states and forager.action < n_actions
    if not (in_table and forager.location < len(world.sites) and forager.heading < N_HEADINGS):
        raise RuleError("a forager's row holds a location, table, state, action or heading that is out of range")


@rule
def run_ticks(
    until: int,
    foragers: np.ndarray,
    order: np.ndarray,
    turns: np.ndarray,
    tables: np.ndarray,
    n_states: int,
    world: World,
    parameters: Row,
    clock: Row,
    rng: np.random.Generator,
    values_in: Callable,
    arrive: Callable,
    sense: Callable,
    reward: Callable,
    learn: Callable,
    choose: Callable,
    act: Callable,
) -> None:
    """Run the foragers in the slots `order`, by these rules, until that tick."""
    for slot in order:
        _check_indices(foragers[slot], tables, world)
    parallel, learning = clock.scheduler == Scheduler.PARALLEL.value, clock.learning
    for tick in range(clock.tick + 1, until + 1):
        begin_tick(world, parameters, clock, order, turns, rng)
        for slot in turns:
            forager = foragers[slot]
            rules.take_turn(
                forager, tables[forager.table], n_states, world, parameters, tick, learning, rng,
                values_in, arrive, sense, reward, learn, choose, act,
            )  # fmt: skip
            if not parallel:
                rules.land_drop(forager, world, tick)
        if parallel:
            for slot in turns:
                rules.land_drop(foragers[slot], world, tick)
        clock.tick, clock.mid_tick = tick, False


@lru_cache(maxsize=32)
def tick_loop(forager_rules: tuple[Callable, ...], can_drop: bool, digest: str) -> Callable[..., None]:
    """A kernel that runs a colony by these rules, in the order of `RULE_NAMES`, as of this `refresh`."""
    arrive, sense, reward, learn, choose, act = (
        given if given is ours else _guarded(given, may_move=ours is rules.act)
        for given, ours in zip(forager_rules, BUILT_IN_RULES, strict=True)
    )
    values_in = rules.all_values if can_drop else rules.moving_values

    def run(
        until: int,
        foragers: np.ndarray,
        order: np.ndarray,
        turns: np.ndarray,
        tables: np.ndarray,
        n_states: int,
        world: World,
        parameters: Row,
        clock: Row,
        rng: Handle,
    ) -> None:
        run_ticks(
            until, foragers, order, turns, tables, n_states, world, parameters, clock, generator_at(rng),
            values_in, arrive, sense, reward, learn, choose, act,
        )  # fmt: skip

    return kernel(run, cached=forager_rules == BUILT_IN_RULES, at_pause=True)


def _guarded(jitted: Callable, may_move: bool) -> Callable:
    """A user's rule, kept from the indices that the loop trusts. It costs nothing if they are left alone."""
    user_rule = inlined(jitted)

    @njit(forceinline=True)
    def guarded(forager: Row, *arguments: Any) -> Any:
        before = forager.location, forager.table, forager.state, forager.action, forager.heading
        result = user_rule(forager, *arguments)
        location, table, state, action, heading = before
        if (
            (forager.table, forager.state, forager.action) != (table, state, action)
            or (forager.heading != heading and forager.heading >= N_HEADINGS)
            or (forager.location != location and not may_move)
        ):
            forager.location, forager.table, forager.state, forager.action, forager.heading = before
            raise RuleError("a rule may not set table, state or action, nor a heading above 7; only act() may move")
        return result

    return guarded
