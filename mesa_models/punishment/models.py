"""The two evolutionary models of Morris, MacGlashan, Littman and Cushman (2017)."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from mesa_models.core.identity import Rules
from mesa_models.core.measures import SHARE
from mesa_models.core.sealing import patches
from mesa_models.core.seeds import SEED_LIMIT
from mesa_models.punishment import game, matches
from mesa_models.punishment.learners import Learner
from mesa_models.punishment.moran import THIEF, VICTIM
from mesa_models.punishment.parameters import LearningParameters, PunishmentParameters, StrategyParameters
from mesa_models.punishment.population import MoranModel, share_of
from mesa_models.punishment.rules import MATCH

STEAL_GENES = ("flexible_steal", "always_steal", "never_steal")
PUNISH_GENES = ("flexible_punish", "always_punish", "never_punish")
RATES = ("theft_rate", "punishment_rate")
ALWAYS = STEAL_GENES.index("always_steal")


class StrategyModel(MoranModel):
    """Five fixed ways to steal and five to punish evolve (Fig. 3).

    `StrategyModel.Parameters.describe()` lists the keywords.
    """

    Parameters = StrategyParameters
    parameters: StrategyParameters
    gene_values = (game.THIEF_STRATEGIES, game.VICTIM_STRATEGIES)
    columns = (
        *("generation", "seed", "finished", *game.THIEF_STRATEGIES, *game.VICTIM_STRATEGIES),
        *("theft_rate", "punishment_rate", "outcome"),
    )
    column_kinds = dict.fromkeys((*game.THIEF_STRATEGIES, *game.VICTIM_STRATEGIES, *RATES), SHARE)
    headline_columns = ("outcome", "theft_rate", "punishment_rate")

    always_steal, steal_after_punishment, steal_unless_punished, never_steal, flexible_steal = (
        share_of(THIEF, gene) for gene in range(5)
    )
    punish_anything, punish_theft, punish_non_theft, never_punish, flexible_punish = (
        share_of(VICTIM, gene) for gene in range(5)
    )

    def setup(self) -> None:
        given = self.parameters
        thefts, punishments = game.strategy_moves(given.steal_value, given.punish_cost, given.theta)
        self.moves = np.array([thefts, punishments])
        per_round = game.payoffs(thefts, punishments, given.steal_value, given.punish_cost, given.punish_damage)
        self.populate_at_random(given.rounds * np.array(per_round).transpose(1, 2, 0)[:, :, None])

    @property
    def outcome(self) -> str:
        """The pair that the run has converged on: familiar, inverted, other or none."""
        shares = self.mean_shares()
        leader = int(shares.argmax())
        if not self.has_converged(shares[leader]):
            return "none"
        return {game.FAMILIAR: "familiar", game.INVERTED: "inverted"}.get(self.genes_of(leader), "other")


class PunishmentModel(MoranModel):
    """Q-learners inherit a reward bias for stealing and one for punishing (Fig. 4B).

    `PunishmentModel.Parameters.describe()` lists the keywords.
    """

    Parameters = PunishmentParameters
    parameters: PunishmentParameters
    columns = (
        *("generation", "seed", "finished", *STEAL_GENES, *PUNISH_GENES),
        *("theft_rate", "punishment_rate", "evolved_steal_bias", "evolved_punish_bias"),
    )
    column_kinds = dict.fromkeys((*STEAL_GENES, *PUNISH_GENES, *RATES), SHARE)
    headline_columns = ("evolved_steal_bias", "evolved_punish_bias", "theft_rate", "punishment_rate")

    flexible_steal, always_steal, never_steal = (share_of(THIEF, gene) for gene in range(3))
    flexible_punish, always_punish, never_punish = (share_of(VICTIM, gene) for gene in range(3))

    def setup(self) -> None:
        given = self.parameters
        self.gene_values = given.steal_biases, given.punish_biases
        drawn_seed = int(self.rng.random() * SEED_LIMIT)
        match_seed = drawn_seed if given.match_seed is None else given.match_seed
        settings = tuple(getattr(given, name) for name in LearningParameters.model_fields), *self.gene_values
        sample = given.match_samples, given.varied_learning, match_seed
        if given.learner_class is Learner and not patches(Learner):
            payoffs, moves = _stored(None, *settings, *sample)
        elif given.match_seed is None:
            payoffs, moves = _play_all_pairings(*settings, *sample)
        else:
            # Matches that an earlier run has stored serve only if the rules still read and act the same.
            trial, _ = _play_all_pairings(*settings, 1, *sample[1:])
            payoffs, moves = _stored((Rules(given.learner_class).summary, trial.tobytes()), *settings, *sample)
        self.moves = moves.copy()
        self.populate_at_random(payoffs)

    @classmethod
    def shares_setup(cls, given: PunishmentParameters) -> bool:
        return given.match_seed is not None

    @property
    def evolved_steal_bias(self) -> bool:
        return self.has_converged(self.mean_shares().reshape(3, 3)[ALWAYS].sum())

    @property
    def evolved_punish_bias(self) -> bool:
        return self.has_converged(self.mean_shares().reshape(3, 3)[:, ALWAYS].sum())


def unplayed_matches(
    given: LearningParameters, steal_biases: Sequence[float], punish_biases: Sequence[float], samples: int
) -> np.ndarray:
    """`samples` match records for each (steal bias, punish bias) in turn, indexed [pairing, sample]."""
    records = np.zeros((len(steal_biases), samples), MATCH)
    for name in LearningParameters.model_fields.keys() & set(MATCH.names or ()):
        records[name] = given.felt_cost if name == "perceived_cost" else getattr(given, name)
    records.T["steal_bias"], records.T["punish_bias"] = steal_biases, punish_biases
    return records


def play_pairings(
    records: np.ndarray, learner_class: type[Learner], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Play them. Returns payoffs [pairing, sample, role], and mean moves a round [role, pairing]."""
    matches.play(records.reshape(-1), learner_class, rng)
    moves = [(records[name] / records["rounds"]).mean(axis=1) for name in ("thefts", "punishments")]
    return np.stack(matches.match_payoffs(records), axis=-1), np.array(moves)


@lru_cache(maxsize=256)
def _stored(rules: Any, *arguments: Any) -> tuple[np.ndarray, np.ndarray]:
    return _play_all_pairings(*arguments)


def _play_all_pairings(
    learning: tuple,
    steal_biases: tuple[float, ...],
    punish_biases: tuple[float, ...],
    samples: int,
    varied_learning: bool,
    match_seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    given = LearningParameters.check(dict(zip(LearningParameters.model_fields, learning, strict=True)))
    rng = np.random.default_rng(match_seed)
    records = unplayed_matches(given, np.repeat(steal_biases, 3).tolist(), punish_biases * 3, samples)
    if varied_learning:
        drawn = game.draw_learning(records.size, rng)
        for name in ("learning_rate", "inverse_temperature"):
            records[name] = drawn[name].reshape(records.shape)
    payoffs, moves = play_pairings(records, given.learner_class, rng)
    return payoffs.reshape(3, 3, samples, 2), moves.reshape(2, 3, 3)
