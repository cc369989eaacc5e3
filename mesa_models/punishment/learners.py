"""The learner whose rules a user replaces."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mesa_models.punishment import rules


class Learner:
    """A thief or a victim, for the length of one match.

    Override `learn` or `choose` to change a rule. If every override is under `@njit`, it runs in the
    compiled loop, where `self` is a record of the attributes below. Otherwise matches run in Python.
    """

    learn = rules.learn
    choose = rules.choose

    def __init__(self, *, is_thief: bool, inverse_temperature: float) -> None:
        self.is_thief = is_thief
        self.inverse_temperature = inverse_temperature
        self.acting = np.zeros((rules.N_STATES, 2))
        self.waiting = np.zeros(rules.N_STATES)


BUILT_IN_RULES = (rules.learn, rules.choose)


def python_rules(learner_class: type[Learner]) -> tuple[Callable[..., Any], ...]:
    """`learn` and `choose` as Python calls them, whether or not they are under `@njit`."""
    return tuple(getattr(given, "py_func", given) for given in (learner_class.learn, learner_class.choose))


def players(learner_class: type[Learner], inverse_temperature: float) -> tuple[Learner, Learner]:
    """A new thief and a new victim."""
    thief, victim = (learner_class(is_thief=role, inverse_temperature=inverse_temperature) for role in (True, False))
    return thief, victim
