"""A colony's rules, made ready to run: as one compiled loop, or as turns that Python takes."""

from collections.abc import Callable
from functools import lru_cache, reduce
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numba.extending import is_jitted

from mesa_models.core.bytecode import instructions
from mesa_models.core.compiling import Row, inlined, kernel, rule
from mesa_models.core.errors import RuleError
from mesa_models.core.identity import Rules
from mesa_models.core.numba_internals import Handle, borrowed, generator_at
from mesa_models.core.parameters import Parameters
from mesa_models.core.rulebook import Rulebook
from mesa_models.foraging import rules
from mesa_models.foraging.crowd import logged, n_logged, note_turn
from mesa_models.foraging.field import Field
from mesa_models.foraging.state import N_HEADINGS, Action
from mesa_models.foraging.tick import Context, ticks_by, turn_by
from mesa_models.foraging.world import World

FORAGER_RULES = Rulebook(rules.arrive, rules.sense, rules.reward, rules.learn, rules.choose, rules.act)
MODEL_RULES = Rulebook(rules.update_layers)


class Behaviour(NamedTuple):
    """All that a forager's turn is made from. Classes that share it share their code."""

    rules: tuple[Callable, ...]
    n_states: int
    n_actions: int


def _actions(behaviour: Behaviour, can_drop: bool) -> tuple[int, ...]:
    return tuple(a for a in range(behaviour.n_actions) if can_drop or a not in (Action.DROP_HOME, Action.DROP_TARGET))


def _adapted(name: str, given: Callable, call: Callable) -> Callable:
    """A user's `sense` gets double precision, so that its arithmetic is the same in Python and compiled."""
    adapted = FORAGER_RULES.adapted(name, given, call)

    @rule
    def sense(forager: Row, home: Any, target: Any, context: Context) -> int:
        return adapted(forager, 1.0 * float(home), 1.0 * float(target), context)

    return sense if name == "sense" else adapted


@lru_cache(maxsize=64)
def asks_who_is_near(functions: tuple[Callable, ...], digest: str) -> bool:
    """Whether compiled rules among these do, as of this `refresh`."""
    covered = Rules(*filter(is_jitted, functions)).covered
    return any("near" in instructions(code.__code__).names for code in covered if isinstance(code, FunctionType))


# Compiled


@lru_cache(maxsize=32)
def compiled_loop(
    by_class: tuple[Behaviour | None, ...],
    update_layers: Callable,
    can_drop: bool,
    keeps_crowd: bool,
    shape: tuple[int, int],
    digest: str,
) -> Callable[..., None]:
    """A kernel for these classes, by `class_index`, as of this `refresh`. None is for one that has died out."""
    turns = {behaviour: _compiled_turn(behaviour, can_drop) for behaviour in by_class if behaviour}
    first, *others = turns
    take_turn = reduce(
        lambda rest, index: _either(index, turns[by_class[index]], rest),  # type: ignore[index]
        [index for index, behaviour in enumerate(by_class) if behaviour in others],
        turns[first],
    )
    run_ticks = ticks_by(
        _among_neighbours(take_turn) if keeps_crowd else take_turn,
        MODEL_RULES.adapted("update_layers", update_layers, inlined(update_layers)),
    )

    def run(
        until: int, foragers: Any, tables: Any, order: Any, turns: Any, field: Field, world: World,
        parameters: Row, rng: Handle,
    ) -> None:  # fmt: skip
        if tables.shape[1:] != shape or world.ahead.shape[1] != N_HEADINGS + 2:  # The compiler then knows them.
            raise RuleError("this loop is for other arrays")
        for slot in order:
            _check_indices(foragers[slot], tables, world)
        run_ticks(until, foragers, tables, order, turns, field, (borrowed(world), parameters, generator_at(rng)))

    is_stock = not any(map(is_jitted, (update_layers, *(given for behaviour in turns for given in behaviour.rules))))
    return kernel(run, cached=is_stock, at_pause=True)


def _compiled_turn(behaviour: Behaviour, can_drop: bool) -> Callable:
    adapted = [
        _adapted(name, given, _guarded(given, name)) if is_jitted(given) else FORAGER_RULES.adapted(name, given)
        for name, given in zip(FORAGER_RULES.built_in, behaviour.rules, strict=True)
    ]
    return turn_by(adapted, behaviour.n_states, _actions(behaviour, can_drop), _same_tables)


@rule
def _same_tables(forager: Row, tables: np.ndarray) -> np.ndarray:
    return tables


def _either(index: int, its_turn: Callable, other_turn: Callable) -> Callable:
    @rule
    def take_turn(slot: int, forager: Row, tables: Any, learning: bool, context: Context) -> None:
        if forager.class_index == index:
            its_turn(slot, forager, tables, learning, context)
        else:
            other_turn(slot, forager, tables, learning, context)

    return take_turn


def _among_neighbours(plain_turn: Callable) -> Callable:
    @rule
    def take_turn(slot: int, forager: Row, tables: Any, learning: bool, context: Context) -> None:
        world = context[0]
        note_turn(world.crowd, slot)
        plain_turn(slot, forager, tables, learning, context)
        if world.crowd.counts.shown:
            _check_others(slot, world.crowd, tables, world)

    return take_turn


@rule
def _check_others(own_slot: int, crowd: Any, tables: np.ndarray, world: World) -> None:
    count, crowd.counts.shown = crowd.counts.shown, 0
    for index in range(n_logged(crowd, count)):
        slot = logged(crowd, crowd.shown, count, index)
        if slot != own_slot and crowd.foragers[slot].location != crowd.links[slot].location:
            crowd.foragers[slot].location = crowd.links[slot].location
            raise RuleError("a compiled rule may move only its own forager")
        _check_indices(crowd.foragers[slot], tables, world)


@rule
def _check_indices(forager: Row, tables: np.ndarray, world: World) -> None:
    """The loop does not check its reads, and anyone can write to a row between calls."""
    n_tables, n_states, n_actions = tables.shape
    in_table = forager.table < n_tables and forager.state < n_states and forager.action < n_actions
    if not (in_table and forager.location < world.blocked and forager.heading < N_HEADINGS):
        raise RuleError("a forager's row holds a location, table, state, action or heading that is out of range")


def _guarded(jitted: Callable, name: str) -> Callable:
    """A user's rule, kept from the indices that the loop trusts. It costs nothing if they are left alone."""
    user_rule, may_move = inlined(jitted), name == "act"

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

    @njit(forceinline=True)
    def guarded_act(forager: Row, action: int, world: World, *arguments: Any) -> None:
        before = forager.location
        guarded(forager, action, world, *arguments)
        if forager.location >= world.blocked or world.sites[forager.location] >= rules.WALL:
            forager.location = before
            raise RuleError("act() must leave the forager on the grid, and out of walls")

    return guarded_act if may_move else guarded


# In Python


@lru_cache(maxsize=64)
def python_turn(behaviour: Behaviour, can_drop: bool, digest: str) -> Callable:
    """The turn, for the agent itself. Its rules under `@njit` are given records."""
    adapted = [
        _adapted(name, given, _on_row(_guarded(given, name)) if is_jitted(given) else given)
        for name, given in zip(FORAGER_RULES.built_in, behaviour.rules, strict=True)
    ]
    # A birth in the middle of a turn may move the tables, so the agent is asked each time.
    return turn_by(adapted, behaviour.n_states, _actions(behaviour, can_drop), lambda forager, _: forager._rows.values)


@lru_cache(maxsize=64)
def python_update(given: Callable) -> Callable:
    def on_parameters(model: Any, *rest: Any) -> None:
        given(*map(_as_record, (model.parameters, *rest)))

    return MODEL_RULES.adapted("update_layers", given, on_parameters if is_jitted(given) else given)


def _on_row(jitted: Callable) -> Callable:
    def call(forager: Any, *rest: Any) -> Any:
        world = forager.model.world  # afresh, since an earlier rule of this turn may have brought a birth
        if world.crowd is not None and forager.died is None:
            note_turn(world.crowd, forager._slot)
        return jitted(forager.row, *(world if isinstance(given, World) else _as_record(given) for given in rest))

    return call


def _as_record(given: Any) -> Any:
    return given.as_record if isinstance(given, Parameters) else given
