"""Running a colony's ticks: compiled if its rules allow, and otherwise in Python."""

import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from numba.extending import is_jitted

from mesa_models.core.compiling import explaining_rules
from mesa_models.core.errors import RuleError
from mesa_models.core.identity import refresh
from mesa_models.core.interrupts import Pace
from mesa_models.core.numba_internals import handle_of
from mesa_models.core.rulebook import say_in_python
from mesa_models.foraging.agents import Forager, behaviour_of, parts_of, reason_for_python, reason_in_an_agent
from mesa_models.foraging.base import ColonyModel
from mesa_models.foraging.loops import MODEL_RULES, Behaviour, asks_who_is_near, compiled_loop, python_update
from mesa_models.foraging.state import Site
from mesa_models.foraging.tick import begin_tick_alone

TURN_WORK = 50  # a forager's turn takes as long as this many cells' update
MOST_WORK = 10**9  # in one compiled call


class _Rules(NamedTuple):
    """What a colony's classes and its model's amount to."""

    by_class: tuple[Behaviour | None, ...]  # None where it cannot be compiled
    reasons: dict[type, str]  # why not
    jitted: tuple[Callable, ...]


def _rules_in(model: ColonyModel) -> _Rules:
    kind: Any = type(model)
    classes = tuple(model.colony.classes)
    return _read_rules(kind, classes, MODEL_RULES.of(kind), *map(parts_of, classes), model.colony.tables.shape[1:])


@lru_cache(maxsize=64)
def _read_rules(model_class: type, classes: tuple[type[Forager], ...], *as_of: object) -> _Rules:
    reasons: dict[type, str] = {kind: reason for kind in classes if (reason := reason_for_python(kind))}
    if name := MODEL_RULES.first_in_python(model_class):
        reasons[model_class] = f"{model_class.__name__}.{name} is not under @njit"
    behaviours = {kind: behaviour_of(kind) for kind in classes}
    by_class = tuple(None if kind in reasons else behaviours[kind] for kind in classes)
    rules = *MODEL_RULES.of(model_class), *(rule for behaviour in behaviours.values() for rule in behaviour.rules)
    return _Rules(by_class if any(by_class) else (behaviour_of(Forager),), reasons, tuple(filter(is_jitted, rules)))


def why_in_python(model: ColonyModel) -> str | None:
    return _reason(model, _rules_in(model))


def _reason(model: ColonyModel, rules: _Rules) -> str | None:
    if "update_layers" in vars(model):
        raise RuleError("update_layers cannot be set on one model; override it in a subclass")
    in_an_agent = reason_in_an_agent(model.colony)
    for kind, reason in rules.reasons.items():
        if kind is type(model) or len(model.agents_by_type.get(kind, ())):
            return reason
    return in_an_agent


def run_ticks(model: ColonyModel, until: int, pace: Pace) -> None:
    """Run towards that tick: by one in Python, and compiled, by as many as Ctrl-C can wait for."""
    colony, rules = model.colony, _rules_in(model)
    _clear_walls(model)
    colony.rules_digest = refresh(*rules.jitted)
    colony.keeps_crowd = asks_who_is_near(rules.jitted, colony.rules_digest)
    if "crowd" in vars(colony):  # A row may have been written to directly.
        colony.forget("crowd", "_world")
    if reason := _reason(model, rules):
        say_in_python("this colony steps", reason)
        refresh(*colony.classes)
        _tick_in_python(model)
    else:
        _run_compiled(model, rules, until, pace)
    if rules.jitted and model.tick == model.ledger.window_end:
        colony.check_ranges()


def _run_compiled(model: ColonyModel, rules: _Rules, until: int, pace: Pace) -> None:
    colony, ground, order, parameters = model.colony, model.colony.ground, model.colony.order, model.parameters
    run = compiled_loop(
        rules.by_class, *MODEL_RULES.of(type(model)), parameters.can_drop, colony.keeps_crowd,
        colony.tables.shape[1:], colony.rules_digest,
    )  # fmt: skip
    work, first, started = ground.blocked + TURN_WORK * len(order), model.tick, time.perf_counter()
    until = min(until, first + 1 + pace.size // work)
    world = colony.world if rules.jitted else ground.bare_world
    with explaining_rules():
        run(
            until, colony.foragers, colony.tables, order, order.copy(), ground.field, world, parameters.as_record,
            handle_of(model.rng),
        )  # fmt: skip
    pace.note((until - first) * work, started)
    if ground.survey():
        raise RuleError("a compiled rule may not build or remove walls; do that in an event")


def _clear_walls(model: ColonyModel) -> None:
    """Move aside anyone on whom a wall has been built."""
    colony, ground = model.colony, model.colony.ground
    ground.survey()
    if ground.has_walls:
        sites = ground.sites.take(colony.foragers["location"][colony.order], mode="clip")
        for slot in colony.order[sites == Site.WALL].tolist():
            colony.members[slot].location = ground.nearest_open(colony.members[slot].location)


def _tick_in_python(model: ColonyModel) -> None:
    update_layers = python_update(*MODEL_RULES.of(type(model)))
    colony, clock, parameters = model.colony, model.clock, model.parameters
    turns = colony.order.copy()
    begin_tick_alone(colony.ground.field, parameters.as_record, clock, colony.order, turns, handle_of(model.rng))
    foragers = [colony.members[slot] for slot in turns.tolist()]
    with explaining_rules():
        update_layers(model, model.world, (model.world, parameters, model.rng))
        for method in ("step", "advance"):
            for forager in foragers:
                if forager.died is None:
                    getattr(forager, method)()
    clock["tick"], clock["mid_tick"] = model.tick + 1, False
