"""Evolution of reward biases without the paper's shortcut of three values for each."""

from typing import Any

import numpy as np

from mesa_models.core import interrupts
from mesa_models.core.measures import SHARE, SIGNED
from mesa_models.core.parameters import ParameterError
from mesa_models.punishment.models import RATES, play_pairings, unplayed_matches
from mesa_models.punishment.moran import NOBODY, THIEF, VICTIM
from mesa_models.punishment.parameters import MatchParameters, OpenEndedParameters
from mesa_models.punishment.population import MoranModel


class OpenEndedModel(MoranModel):
    """Biases are real numbers that start at zero, and a mutation adds a small normal step to each.

    A new genotype plays every living one when it appears, and takes over the storage of an extinct
    one, so memory does not grow. `OpenEndedModel.Parameters.describe()` lists the keywords.
    """

    Parameters = OpenEndedParameters
    parameters: OpenEndedParameters
    open_ended = True
    columns = (
        *("generation", "seed", "finished", "genotypes", "mean_steal_bias", "mean_punish_bias"),
        *("vengeful", "theft_rate", "punishment_rate"),
    )
    column_kinds = dict.fromkeys(("vengeful", *RATES), SHARE) | {"mean_steal_bias": SIGNED, "mean_punish_bias": SIGNED}
    headline_columns = ("mean_steal_bias", "mean_punish_bias", "vengeful", "theft_rate")

    def setup(self) -> None:
        size = self.parameters.population_size
        room = size + 1  # a mutant is born before its seat's occupant is gone
        self.gene_values = [0.0] * room, [0.0] * room
        self.moves = np.zeros((2, room, room))
        genes = np.arange(room).repeat(2).reshape(room, 2)
        self.populate(genes, np.zeros((room, room, self.parameters.match_samples, 2)), np.zeros(size, int))
        self._define(0, 0.0, 0.0)

    def _define_mutant(self) -> None:
        before = self.rng.bit_generator.state
        try:
            with interrupts.allowed():
                steps = self.rng.normal(0, self.parameters.mutation_step, 2)
                biases = self.genes_of(self.progress["mutant_parent"]) + steps
                self._define(int(self.progress["mutant"]), *biases.tolist())
        except BaseException:
            self.rng.bit_generator.state = before  # so that the same matches are played next time
            raise
        self.progress["mutant"] = NOBODY

    def _define(self, genotype: int, steal_bias: float, punish_bias: float) -> None:
        """Give an unused genotype its biases, and play it against itself and the living in both roles."""
        steal_biases, punish_biases = self.gene_values
        steal_biases[genotype], punish_biases[genotype] = steal_bias, punish_bias
        others = [other for other in np.flatnonzero(self.population.counts).tolist() if other != genotype]
        thieves = [genotype] * (len(others) + 1) + others
        victims = others + [genotype] * (len(others) + 1)
        biases = [steal_biases[g] for g in thieves], [punish_biases[g] for g in victims]
        records = unplayed_matches(self.parameters, *biases, self.parameters.match_samples)
        payoffs, moves = play_pairings(records, self.parameters.learner_class, self.rng)
        self.population.payoffs[thieves, victims], self.moves[:, thieves, victims] = payoffs, moves

    def genotype_of(self, genes: tuple[Any, Any]) -> int:
        given = MatchParameters.check({"steal_bias": genes[0], "punish_bias": genes[1]})
        genes = given.steal_bias, given.punish_bias
        for genotype in np.flatnonzero(self.population.counts).tolist():
            if self.genes_of(genotype) == genes:
                return genotype
        unused = int(self.population.counts.argmin())
        self._define(unused, *genes)
        return unused

    def add_seat(self, player: Any, genes: tuple[Any, Any] | None) -> int:
        if not self._making_players and len(self.population.seats) >= self.parameters.population_size:
            raise ParameterError("this model has room for population_size agents; remove one first")
        return super().add_seat(player, genes)

    @property
    def genotypes(self) -> int:
        return int(self.progress["n_living"])

    @property
    def mean_steal_bias(self) -> float:
        return self._mean(self.gene_values[THIEF])

    @property
    def mean_punish_bias(self) -> float:
        return self._mean(self.gene_values[VICTIM])

    @property
    def vengeful(self) -> float:
        """The share whose punish bias outweighs the cost that they feel, so that revenge is its own reward."""
        return self._mean(np.greater(self.gene_values[VICTIM], self.parameters.felt_cost))

    def _mean(self, by_genotype: Any) -> float:
        size = len(self.population.seats)
        return float(self.population.counts @ by_genotype) / size if size else np.nan
