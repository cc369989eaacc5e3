"""What every Moran model does: keep the seats, run the process, and measure shares."""

from functools import lru_cache, partial
from types import FunctionType
from typing import Any, ClassVar

import mesa
import numpy as np

from mesa_models.core.compiling import can_compile, explaining_rules
from mesa_models.core.fingerprint import rules_digest
from mesa_models.core.model import Simulation
from mesa_models.core.parameters import ParameterError
from mesa_models.punishment import moran
from mesa_models.punishment.agents import Player
from mesa_models.punishment.parameters import MAX_POPULATION, MoranParameters

GENERATIONS_PER_CALL = 1_000_000  # Ctrl-C has to wait for a compiled call


class MoranModel(Simulation):
    """A population in which, each generation, one agent dies and one is born.

    Override `parent_weights` to change the choice of parent. Under `@njit` it runs in the compiled
    loop, where `self` holds the model's numeric parameters. In plain Python, so does the loop.
    """

    Parameters: ClassVar[type[MoranParameters]] = MoranParameters
    time_unit = "generation"
    agent_columns = ("thief_gene", "victim_gene")
    open_ended = False

    parent_weights = moran.parent_weights

    # For the thief and for the victim, what each gene's number stands for.
    gene_values: tuple[Any, Any]
    # Thefts and punishments a round, indexed [0 or 1, thief gene, victim gene].
    moves: np.ndarray

    def populate(self, genes: np.ndarray, payoffs: np.ndarray, seats: np.ndarray) -> None:
        """For `setup`: the arguments are the fields of `moran.Population`."""
        given = self.parameters
        largest_payoff = given.rounds * (given.steal_value + given.punish_cost + given.punish_damage)
        population = moran.empty_population(genes, payoffs, largest_payoff)
        self.population = population._replace(seats=seats.astype(np.uint16))
        self.progress = np.zeros(1, moran.PROGRESS)[0]
        self.progress["mutant"] = moran.NOBODY
        self._rules_digest = rules_digest(type(self).parent_weights)
        self._players: list[Player] = []
        self._making_players = self._has_players = False
        counts = population.counts
        counts[:] = np.bincount(seats, minlength=len(genes))
        population.tally[:] = counts * self._judged_to_come
        for role in (moran.THIEF, moran.VICTIM):
            population.gene_counts[role] = np.bincount(genes[:, role], counts, len(payoffs))
        living = np.flatnonzero(counts)
        population.living[: len(living)], self.progress["n_living"] = living, len(living)

    def populate_at_random(self, payoffs: np.ndarray) -> None:
        """For `setup`: every pairing of genes is a genotype, and all are equally likely."""
        n_genes = len(payoffs)
        genes = np.indices((n_genes, n_genes)).reshape(2, -1).T
        self.populate(genes, payoffs, (self.rng.random(self.parameters.population_size) * len(genes)).astype(int))

    def finish(self) -> dict[str, Any]:
        # Recording takes ten times as long as the process, so leave it out unless a user's code could tell.
        if not _has_users_methods(type(self)):  # type: ignore[arg-type]
            self.set_parameter("generations_per_step", self.duration)
        return super().finish()

    def _advance(self, until: int) -> None:
        weigh = getattr(self.parent_weights, "__func__", None)
        if weigh and can_compile([weigh], [moran.parent_weights]):
            evolve = moran.compiled_moran_loop(weigh, self._rules_digest)
            model, progress = self.parameters.as_record, self.progress
        else:
            evolve = partial(moran.evolve, weigh=lambda _, *arrays: self.parent_weights(*arrays))
            model, progress = self, self._progress_for_rules()
        if not len(self.population.seats):
            self.progress["generation"] = until
        self._define_mutant()
        while self.generation < until:
            stop = min(until, self.generation + GENERATIONS_PER_CALL)
            with explaining_rules():
                evolve(stop, self.population, progress, model, self.open_ended, self.rng)
            self._define_mutant()

    def _progress_for_rules(self) -> Any:
        """A view with attributes, as compiled code has them. It is too slow to use for everything."""
        return self.progress.base.view(np.recarray)[0]

    def _define_mutant(self) -> None:
        """For an open-ended process."""

    # Measures

    @property
    def generation(self) -> int:
        return int(self.progress["generation"])

    @property
    def _judged_to_come(self) -> int:
        return moran.judged_generations_after(self.generation, self.parameters.max_generations)

    def gene_share(self, role: int, gene: int) -> float:
        size = len(self.population.seats)
        return self.population.gene_counts.item(role, gene) / size if size else np.nan

    @property
    def theft_rate(self) -> float:
        """The share of rounds with a theft, over all pairs of agents and all stored matches."""
        return self._rate(self.moves[0])

    @property
    def punishment_rate(self) -> float:
        return self._rate(self.moves[1])

    def _rate(self, moves: np.ndarray) -> float:
        population = self.population
        living = population.living[: self.progress["n_living"]]
        return moran.mean_over_pairs(moves, population.genes, population.counts, living)

    def mean_shares(self) -> np.ndarray:
        """Each genotype's mean share so far, after the first tenth of the run; until then, zeros."""
        tally = self.population.tally - self.population.counts * self._judged_to_come
        return tally / max(tally.sum(), 1)

    def has_converged(self, mean_share: float) -> bool:
        # The paper's threshold alone would call pure drift convergence at a high mutation rate.
        return bool(mean_share > max(0.9 - self.parameters.mutation_rate, 0.5))

    # Seats

    def genes_of(self, genotype: int) -> tuple[Any, Any]:
        genes, (thieves, victims) = self.population.genes, self.gene_values
        return thieves[genes.item(genotype, moran.THIEF)], victims[genes.item(genotype, moran.VICTIM)]

    def genotype_of(self, genes: tuple[Any, Any]) -> int:
        for name, gene, values in zip(self.agent_columns, genes, self.gene_values, strict=False):
            if gene not in values:
                raise ParameterError(f"{name} must be one of {', '.join(map(str, values))}; got {gene!r}")
        thieves, victims = self.gene_values
        return thieves.index(genes[0]) * len(victims) + victims.index(genes[1])

    def add_seat(self, player: Player, genes: tuple[Any, Any] | None) -> int:
        if not self._making_players:
            if type(player).step is not mesa.Agent.step:
                raise TypeError("a Moran process never calls Player.step; override the model's parent_weights")
            self._make_players()
            seats = self.population.seats
            if len(seats) >= MAX_POPULATION:
                raise ParameterError(f"a population may have at most {MAX_POPULATION:,} agents")
            if genes is None and not len(seats):
                raise ParameterError("the population is empty, so a new agent needs a genotype")
            genotype = int(self.rng.choice(seats)) if genes is None else self.genotype_of(genes)
            self.population = self.population._replace(seats=np.append(seats, np.uint16(genotype)))
            self._recount(genotype, 1)
        self._players.append(player)
        return len(self._players) - 1

    def reseat(self, seat: int, genes: tuple[Any, Any]) -> None:
        genotype = self.genotype_of(genes)
        self._recount(genotype, 1)
        self._recount(self.population.seats[seat], -1)
        self.population.seats[seat] = genotype

    def remove_seat(self, seat: int) -> None:
        """The last seat's agent moves into the gap."""
        seats, last = self.population.seats, self._players.pop()
        self._recount(seats[seat], -1)
        if last.seat != seat:
            self._players[seat], last.seat, seats[seat] = last, seat, seats[-1]
        self.population = self.population._replace(seats=seats[:-1])

    def _recount(self, genotype: int, change: int) -> None:
        moran.recount(self.population, self._progress_for_rules(), genotype, change, self._judged_to_come)
        moran.count_genes(self.population, self.progress["n_living"])

    # Making the Mesa agents takes longer than a whole run, so it waits until they are asked for.

    def _make_players(self) -> None:
        if not self._has_players:
            self._making_players = self._has_players = True
            for _ in self.population.seats:
                Player(self)
            self._making_players = False

    @property
    def agents(self) -> Any:
        self._make_players()
        return super().agents

    @property
    def agents_by_type(self) -> Any:
        self._make_players()
        return super().agents_by_type

    @property
    def agent_types(self) -> list[type]:
        return list(self.agents_by_type)

    def remove_all_agents(self) -> None:
        self._make_players()
        super().remove_all_agents()

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A record that stands alone is read-only.
        self.__dict__.update(state, progress=np.array([state["progress"].item()], moran.PROGRESS)[0])


@lru_cache(maxsize=32)
def _has_users_methods(model_class: type) -> bool:
    members = (
        member for base in model_class.__mro__ for name, member in vars(base).items() if name != "parent_weights"
    )
    functions = (member.fget if isinstance(member, property) else member for member in members)
    packages = {(f.__module__ or "").partition(".")[0] for f in functions if isinstance(f, FunctionType)}
    return not packages <= {"mesa", "mesa_models", "typing"}


def share_of(role: int, gene: int) -> property:
    """An attribute for the present share of one gene."""
    return property(lambda model: model.gene_share(role, gene))
