"""One person's part in the paper's experiment: a focal game against the rigid opponent, and two in the background."""

import re
import threading
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from mesa_models.core.parameters import ParameterError
from mesa_models.core.seeds import resolve_seed
from mesa_models.punishment import game, human
from mesa_models.punishment.learners import Learner
from mesa_models.punishment.moran import THIEF, VICTIM
from mesa_models.punishment.trace import Match

SHORTEST = 10  # rounds in a background game; the longest is as long as the focal one


class Game(NamedTuple):
    role: int
    opponent: int
    rounds: int


class Assignment:
    """Deals the role in the focal game, and whether it comes last, so that every four people cover all four cases."""

    def __init__(self, rng: Any = None) -> None:
        self._rng, self._lock = np.random.default_rng(rng), threading.Lock()
        self._left: list[tuple[int, int]] = []

    def deal(self) -> tuple[int, int]:
        with self._lock:
            if not self._left:  # Each two in a row also have both roles.
                orders = self._rng.permutation(2).tolist()
                self._left = [(role, order) for order in orders for role in self._rng.permutation(2).tolist()]
            return self._left.pop()


class Participant:
    """All but the choices follows from the seed, so a short `record` is enough to bring one back."""

    def __init__(self, subject: str, role: int, order: int, seed: int, learner_class: type[Learner]) -> None:
        if not re.fullmatch(r'[^\W_][^\\/:*?"<>|,;]{0,39}', subject) or not subject.isprintable():
            raise ParameterError("Give a name or number of up to 40 letters, digits, spaces and dashes.")
        if role not in (THIEF, VICTIM) or order not in (0, 1):
            raise ParameterError("role and order must each be 0 or 1")
        self.subject, self._role, self._order, self._seed = subject, role, order, seed
        self._rng, self._learner_class = np.random.default_rng(seed), learner_class
        roles, opponents = self._rng.permutation(2), self._rng.permutation([human.NEVER_ACTS, human.FLEXIBLE])
        lengths = self._rng.integers(SHORTEST, human.ROUNDS + 1, 2)
        self.games = [Game(*map(int, drawn)) for drawn in zip(roles, opponents, lengths, strict=True)]
        self.games.insert(2 * order, Game(role, human.RIGID, human.ROUNDS))
        self.matches: list[Match] = []
        self.choices: list[tuple[int, int, str]] = []  # (action, milliseconds taken, when)
        self.next_game()

    @classmethod
    def new(cls, subject: str, assignment: Assignment, learner_class: type[Learner] = Learner) -> Self:
        subject = " ".join(subject.split())
        cls(subject, THIEF, 0, 0, Learner)  # A name that is refused uses up no place in the assignment.
        return cls(subject, *assignment.deal(), resolve_seed(), learner_class)

    def record(self) -> dict[str, Any]:
        names = {"subject": self.subject, "role": self._role, "order": self._order, "seed": self._seed}
        return names | {"games": len(self.matches), "choices": [list(choice) for choice in self.choices]}

    @classmethod
    def restored(cls, record: Any, learner_class: type[Learner] = Learner) -> Self:
        try:
            person = cls(record["subject"], record["role"], record["order"], record["seed"], learner_class)
            for choice in record["choices"]:
                person.next_game()
                person.choose(*choice)
            if record["games"] > len(person.matches):
                person.next_game()
        except (KeyError, TypeError, ValueError) as error:
            raise ParameterError("The game that this browser kept cannot be read. Start under another name.") from error
        return person

    @property
    def match(self) -> Match:
        return self.matches[-1]

    @property
    def game(self) -> Game:
        return self.games[len(self.matches) - 1]

    @property
    def finished(self) -> bool:
        return len(self.matches) == len(self.games) and self.match.finished

    def next_game(self) -> None:
        """Start it, if the last is over and one is left."""
        if not self.matches or (self.match.finished and not self.finished):
            role, opponent, rounds = self.games[len(self.matches)]
            match = human.new_match(role, opponent, rounds=rounds, learner_class=self._learner_class, rng=self._rng)
            if role == VICTIM:
                match.move()
            self.matches.append(match)

    def choose(self, action: int, milliseconds: int, when: str = "") -> None:
        """Make the person's move, and the opponent's next."""
        choice = action, int(milliseconds), str(when) or datetime.now(UTC).isoformat(" ", "milliseconds")
        self.match.move(int(action))
        self.choices.append(choice)
        if not self.match.finished:
            self.match.move()

    def scores(self) -> tuple[float, float]:
        """The person's over all games and the present opponent's, with any theft that is still to be answered."""
        payoffs = [game.payoffs(sum(m.moves[::2]), sum(m.moves[1::2]), **human.PAYOFFS) for m in self.matches]
        total = sum(both[played.role] for both, played in zip(payoffs, self.games, strict=False))
        return total, payoffs[-1][1 - self.game.role]

    def rounds(self) -> pd.DataFrame:
        """Every whole round so far, in the authors' columns. The person's score runs on through the games."""
        tables = [
            human.as_experiment(match, played.role, played.opponent, self.subject, self._order).assign(matchNum=number)
            for number, (match, played) in enumerate(zip(self.matches, self.games, strict=False))
        ]
        for earlier, later in pairwise(tables):
            later["score"] += earlier["score"].iloc[-1]
        table = pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)
        _, times, stamps = zip(*self.choices, strict=True) if self.choices else ((), (), ())
        return table.assign(globalRound=table.index, rt=times, stamp=stamps)
