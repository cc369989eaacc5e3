"""One match, a move at a time, between any two of a learner, a fixed strategy and a person."""

from typing import Any

import numpy as np
import pandas as pd

from mesa_models.core.identity import refresh
from mesa_models.core.interrupts import insisting
from mesa_models.core.parameters import ParameterError, unknown
from mesa_models.core.seeds import resolve_seed
from mesa_models.punishment import game, rules
from mesa_models.punishment.learners import players, python_rules
from mesa_models.punishment.matches import as_namespace, match_payoffs, new_matches
from mesa_models.punishment.parameters import MatchParameters

LEARNER = "learner"
MAX_TRACED_ROUNDS = 1_000_000


class Match:
    """A match in progress. Each player is "learner" or the name of a rigid strategy."""

    def __init__(
        self, thief: str = LEARNER, victim: str = LEARNER, *, rng: Any = None, seed: Any = None, **parameters: Any
    ) -> None:
        for role, name, strategies in (
            ("thief", thief, game.THIEF_STRATEGIES),
            ("victim", victim, game.VICTIM_STRATEGIES),
        ):
            known = [LEARNER, *(strategy for strategy in strategies if strategy in game.REACTIONS)]
            if name not in known:
                raise unknown(role, name, known)
        self.parameters = given = MatchParameters.check(parameters)
        if given.rounds > MAX_TRACED_ROUNDS:
            raise ParameterError(f"rounds must be at most {MAX_TRACED_ROUNDS:,} in a trace; got {given.rounds:,}")
        self.seed = resolve_seed(rng, seed)
        self.strategies = thief, victim
        self.thief, self.victim = players(given.learner_class, given.inverse_temperature)
        self._rng = np.random.default_rng(self.seed)
        self._match = as_namespace(new_matches(1, given.as_dict())[0])
        refresh(given.learner_class)
        self._learn, self._choose = python_rules(given.learner_class)
        self._moves: list[tuple[int, Any, Any]] = []

    @property
    def moves(self) -> list[int]:
        """The thief's and the victim's moves in turn: 1 for a theft or a punishment."""
        return [action for action, _, _ in self._moves]

    @property
    def thiefs_turn(self) -> bool:
        return len(self._moves) % 2 == 0

    @property
    def finished(self) -> bool:
        return len(self._moves) >= 2 * self.parameters.rounds

    def move(self, action: int | None = None) -> int:
        """Make the next move: the one given, or else the player's own."""
        if self.finished:
            raise ParameterError(f"the match is over: rounds is {self.parameters.rounds}")
        player, strategy = (self.thief, self.strategies[0]) if self.thiefs_turn else (self.victim, self.strategies[1])
        state = self._match.state
        if action is None and strategy == LEARNER:
            action = rules.decide(player, self._match, self._rng, self._choose)
        elif action is None:
            action = game.REACTIONS[strategy][state & 1]
        elif action not in (0, 1):
            raise ParameterError(f"action must be 0 or 1; got {action!r}")
        passing, acting = player.acting[state].tolist() if strategy == LEARNER else (np.nan, np.nan)
        apply = rules.thief_moves if self.thiefs_turn else rules.victim_moves
        apply(self.thief, self.victim, self._match, int(action), self._learn)
        self._moves.append((int(action), passing, acting))
        return int(action)

    def trace(self) -> pd.DataFrame:
        """Each whole round's moves and payoffs, and the Q-values that each learner chose between."""
        whole = np.array(self._moves[: len(self._moves) // 2 * 2]).reshape(-1, 6)
        names = ["stole", "q_abstain", "q_steal", "punished", "q_tolerate", "q_punish"]
        table = pd.DataFrame(whole, columns=names).astype({"stole": int, "punished": int})
        table.insert(0, "round", np.arange(1, len(table) + 1))
        moves = {"thefts": table["stole"], "punishments": table["punished"]}
        table["thief_payoff"], table["victim_payoff"] = match_payoffs(vars(self._match) | moves)
        table.attrs["seed"] = self.seed
        return table


@insisting()
def trace_match(thief: str = LEARNER, victim: str = LEARNER, **parameters: Any) -> pd.DataFrame:
    """Play one match and return its `Match.trace`. Between learners it is that of `play_matches(1)`."""
    match = Match(thief, victim, **parameters)
    while not match.finished:
        match.move()
    return match.trace()
