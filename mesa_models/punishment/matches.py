"""Many matches between two learners, at once."""

import time
from collections.abc import Callable, Mapping
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from mesa_models.core.compiling import can_compile, explaining_rules, inlined, kernel, rule
from mesa_models.core.identity import refresh
from mesa_models.core.interrupts import Pace, insisting
from mesa_models.core.numba_internals import Handle, generator_at, handle_of
from mesa_models.core.parameters import ParameterError
from mesa_models.core.seeds import resolve_seed
from mesa_models.punishment import game
from mesa_models.punishment.learners import BUILT_IN_RULES, Learner, players, python_rules
from mesa_models.punishment.parameters import MAX_STORED_MATCHES, MatchParameters
from mesa_models.punishment.rules import MATCH, MATCH_SETTINGS, PLAYER, play_together

OUTCOMES = ("thief_steals", "victim_punishes", "other")
LANES = 8  # matches played together
BATCH = 64 * LANES  # matches whose players are in memory at once
# Rounds of a group of lanes: in our own rules' first compiled call, and in any.
FIRST_CALL, LONGEST_CALL = 200_000, 2_000_000


@insisting()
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
    thief_payoff, victim_payoff = match_payoffs(matches)
    table = pd.DataFrame(
        {name: matches[name] for name in (*MATCH_SETTINGS, "rounds")}
        | {"thief_payoff": thief_payoff, "victim_payoff": victim_payoff}
        | {"theft_rate": theft_rate, "punishment_rate": punishment_rate, "outcome": judge(theft_rate, punishment_rate)}
    )
    table.attrs.update(seed=seed, record="final", varied=[])
    return table


def judge(theft_rate: Any, punishment_rate: Any) -> Any:
    """The outcome of a match, or of each, from its rates of theft and punishment."""
    return np.array(OUTCOMES)[np.select([(theft_rate > 0.95) & (punishment_rate < 0.05), theft_rate < 0.05], [0, 1], 2)]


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
    refresh(learner_class)
    pace = Pace(FIRST_CALL if learner_rules == BUILT_IN_RULES else 1, LONGEST_CALL)
    for rounds in np.unique(matches["rounds"]).tolist():
        alike = np.flatnonzero(matches["rounds"] == rounds)
        for start in range(0, len(alike), BATCH):
            batch = matches[alike[start : start + BATCH]]
            if compiled:
                _play_compiled(batch, learner_rules, rounds, rng, pace)
            else:
                _play_in_python(batch, learner_class, rounds, rng)
            matches[alike[start : start + BATCH]] = batch


def as_namespace(match: Any) -> SimpleNamespace:
    """A match record in a form that Python reads quickly."""
    return SimpleNamespace(**dict(zip(match.dtype.names, match.item(), strict=True)))


def _play_in_python(batch: np.ndarray, learner_class: type[Learner], rounds: int, rng: np.random.Generator) -> None:
    matches = [as_namespace(match) for match in batch]
    thieves, victims = zip(*(players(learner_class, match.inverse_temperature) for match in matches), strict=True)
    _play_part(matches, thieves, victims, rounds, 0, _length(batch, rounds), rng, *python_rules(learner_class))
    batch[:] = [tuple(getattr(match, name) for name in MATCH.names or ()) for match in matches]


def _play_compiled(
    batch: np.ndarray, learner_rules: tuple[Callable, ...], rounds: int, rng: np.random.Generator, pace: Pace
) -> None:
    thieves, victims = both = np.zeros((2, len(batch)), PLAYER)
    both["inverse_temperature"], thieves["is_thief"] = batch["inverse_temperature"], True
    run, start, end = _compiled_loop(learner_rules, refresh(*learner_rules)), 0, _length(batch, rounds)
    while start < end:
        stop, started = min(start + pace.size, end), time.perf_counter()
        with explaining_rules():
            run(batch, thieves, victims, rounds, start, stop, handle_of(rng))
        pace.note(stop - start, started)
        start = stop


def _length(batch: np.ndarray, rounds: int) -> int:
    return -(-len(batch) // LANES) * rounds


@rule
def _play_part(
    matches: Any,
    thieves: Any,
    victims: Any,
    rounds: int,
    start: int,
    stop: int,
    rng: np.random.Generator,
    learn: Callable[..., float],
    choose: Callable[..., int],
) -> None:
    """Play from `start` to `stop`, which count through the rounds of one group of lanes after another."""
    early = rounds // 5
    while start < stop:
        group, played = divmod(start, rounds)
        lanes = slice(group * LANES, (group + 1) * LANES)
        n_rounds = min((early if played < early else rounds) - played, stop - start)
        play_together(matches[lanes], thieves[lanes], victims[lanes], n_rounds, rng, learn, choose)
        if played + n_rounds == early:
            for match in matches[lanes]:
                match.early_thefts, match.early_punishments = match.thefts, match.punishments
        start += n_rounds


@lru_cache(maxsize=32)
def _compiled_loop(learner_rules: tuple[Callable, ...], digest: str) -> Callable[..., None]:
    """`_play_part` as a kernel, with these rules as of this `refresh`."""
    learn, choose = map(inlined, learner_rules)

    def run(
        matches: np.ndarray, thieves: np.ndarray, victims: np.ndarray, rounds: int, start: int, stop: int, rng: Handle
    ) -> None:
        _play_part(matches, thieves, victims, rounds, start, stop, generator_at(rng), learn, choose)

    return kernel(run, cached=learner_rules == BUILT_IN_RULES)
