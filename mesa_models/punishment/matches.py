"""Many matches between two learners, at once."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from mesa_models.core.compiling import can_compile, explaining_rules, inlined, kernel
from mesa_models.core.fingerprint import rules_digest
from mesa_models.core.parameters import ParameterError
from mesa_models.core.seeds import resolve_seed
from mesa_models.punishment import game
from mesa_models.punishment.learners import BUILT_IN_RULES, Learner, players, python_rules
from mesa_models.punishment.parameters import MAX_STORED_MATCHES, MatchParameters
from mesa_models.punishment.rules import MATCH, MATCH_SETTINGS, PLAYER, play_together

OUTCOMES = ("thief_steals", "victim_punishes", "other")
LANES = 8  # matches played together
BATCH = 64 * LANES  # matches in one compiled call, which Ctrl-C has to wait for


def play_matches(n: int | None = None, *, rng: Any = None, seed: Any = None, **parameters: Any) -> pd.DataFrame:
    """Play `n` matches between new learners, and return a row for each.

    The keywords are those of `MatchParameters.describe()`. Any number may be an array with one value
    for each match, and then `n` may be left out. Rates and the outcome leave out the first fifth of
    the rounds. The seed that repeats the whole table is in its `attrs["seed"]`.
    """
    learner_class = MatchParameters.check({"learner_class": parameters.pop("learner_class", Learner)}).learner_class
    matches = new_matches(n, parameters)
    seed = resolve_seed(rng, seed)
    play(matches, learner_class, np.random.default_rng(seed))
    judged = matches["rounds"] - matches["rounds"] // 5
    theft_rate = (matches["thefts"] - matches["early_thefts"]) / judged
    punishment_rate = (matches["punishments"] - matches["early_punishments"]) / judged
    outcome = np.select([(theft_rate > 0.95) & (punishment_rate < 0.05), theft_rate < 0.05], [0, 1], 2)
    thief_payoff, victim_payoff = match_payoffs(matches)
    table = pd.DataFrame(
        {name: matches[name] for name in (*MATCH_SETTINGS, "rounds")}
        | {"thief_payoff": thief_payoff, "victim_payoff": victim_payoff}
        | {"theft_rate": theft_rate, "punishment_rate": punishment_rate, "outcome": np.array(OUTCOMES)[outcome]}
    )
    table.attrs["seed"] = seed
    return table


def new_matches(n: int | None, parameters: Mapping[str, Any]) -> np.ndarray:
    """Checked `MATCH` records, not yet played."""
    arrays = MatchParameters.check_arrays(parameters)
    if arrays["perceived_cost"] is None:
        arrays["perceived_cost"] = arrays["punish_cost"]
    shapes = {name: array.shape for name, array in arrays.items() if np.ndim(array)}
    if n is None:
        n = next(iter(shapes.values()), (1,))[0]
    if not (isinstance(n, int | np.integer) and 1 <= n <= MAX_STORED_MATCHES):
        raise ParameterError(f"n must be a whole number from 1 to {MAX_STORED_MATCHES:,}; got {n!r}")
    for name, shape in shapes.items():
        if shape != (n,):
            raise ParameterError(f"{name} must be one number, or one for each of the {n} matches; got shape {shape}")
    matches = np.zeros(n, MATCH)
    for name in (*MATCH_SETTINGS, "rounds"):
        matches[name] = arrays[name]
    return matches


def match_payoffs(matches: Any) -> tuple[np.ndarray, np.ndarray]:
    return game.payoffs(*(matches[n] for n in ("thefts", "punishments", "steal_value", "punish_cost", "punish_damage")))


def play(matches: np.ndarray, learner_class: type[Learner], rng: np.random.Generator) -> None:
    """Play new matches to their ends, in place."""
    learner_rules = (learner_class.learn, learner_class.choose)
    compiled = can_compile(learner_rules, BUILT_IN_RULES) and learner_class.__init__ is Learner.__init__
    for rounds in np.unique(matches["rounds"]).tolist():
        alike = np.flatnonzero(matches["rounds"] == rounds)
        for start in range(0, len(alike), BATCH):
            batch = matches[alike[start : start + BATCH]]
            if compiled:
                thieves, victims = both = np.zeros((2, len(batch)), PLAYER)
                both["inverse_temperature"], thieves["is_thief"] = batch["inverse_temperature"], True
                with explaining_rules():
                    _compiled_loop(learner_rules, rules_digest(*learner_rules))(batch, thieves, victims, rounds, rng)
            else:
                _play_in_python(batch, learner_class, rounds, rng)
            matches[alike[start : start + BATCH]] = batch


def as_namespace(match: Any) -> SimpleNamespace:
    """A match record in a form that Python reads quickly."""
    return SimpleNamespace(**dict(zip(match.dtype.names, match.item(), strict=True)))


def _play_in_python(batch: np.ndarray, learner_class: type[Learner], rounds: int, rng: np.random.Generator) -> None:
    matches = [as_namespace(match) for match in batch]
    thieves, victims = zip(*(players(learner_class, match.inverse_temperature) for match in matches), strict=True)
    _loop(*python_rules(learner_class))(matches, thieves, victims, rounds, rng)
    batch[:] = [tuple(getattr(match, name) for name in MATCH.names or ()) for match in matches]


def _loop(learn: Callable, choose: Callable) -> Callable[..., None]:
    def play_batch(matches: Any, thieves: Any, victims: Any, rounds: int, rng: np.random.Generator) -> None:
        for start in range(0, len(matches), LANES):
            lanes = slice(start, start + LANES)
            for early in (True, False):
                n_rounds = rounds // 5 if early else rounds - rounds // 5
                play_together(matches[lanes], thieves[lanes], victims[lanes], n_rounds, rng, learn, choose)
                if early:
                    for match in matches[lanes]:
                        match.early_thefts, match.early_punishments = match.thefts, match.punishments

    return play_batch


@lru_cache(maxsize=32)
def _compiled_loop(learner_rules: tuple[Callable, ...], digest: str) -> Callable[..., None]:
    return kernel(_loop(*map(inlined, learner_rules)), cached=learner_rules == BUILT_IN_RULES)
