"""What every Moran model does: keep the seats, run the process, and measure shares."""

import time
from functools import lru_cache
from types import FunctionType
from typing import Any, ClassVar

import mesa
import numpy as np

from mesa_models.core import interrupts
from mesa_models.core.compiling import can_compile, explaining_rules
from mesa_models.core.identity import refresh
from mesa_models.core.model import Simulation
from mesa_models.core.numba_internals import handle_of
from mesa_models.core.parameters import ParameterError
from mesa_models.punishment import moran
from mesa_models.punishment.agents import Player
from mesa_models.punishment.parameters import MAX_POPULATION, MoranParameters

# Generations between two pauses: in our own rule's first compiled call, in any, and in Python.
FIRST_CALL, LONGEST_CALL, PYTHON_CALL = 20_000, 1_000_000, 100
PLAYERS_AT_ONCE = 1000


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
        is_ours = type(self).parent_weights is moran.parent_weights
        self._pace = interrupts.Pace(FIRST_CALL if is_ours else 1, LONGEST_CALL)
        self._players: list[Player] = []
        self._making_players = False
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

    @classmethod
    def most_agents(cls, given: MoranParameters) -> int:
        return given.population_size

    def _can_skip_rows(self) -> bool:
        # Recording takes ten times as long as the process, so leave it out unless a user's code could tell.
        is_watched = (
            self._has_scheduled_events or self._has_own_collector or self._has_own_step or "steps" in self.columns
        )
        return not (is_watched or _has_users_methods(type(self)))  # type: ignore[arg-type]

    def _advance(self, until: int) -> None:
        while self.generation < until:
            interrupts.pause()
            if self.progress["mutant"] != moran.NOBODY:
                self._define_mutant()
            elif len(self.population.seats):
                self._evolve(until)
            else:
                self.progress["generation"] = until

    def _evolve(self, until: int) -> None:
        """Run towards that generation, for as long as Ctrl-C can wait."""
        weigh, first, rng = getattr(self.parent_weights, "__func__", None), self.generation, self.rng
        if not (weigh and can_compile([weigh], [moran.parent_weights])):
            until, progress = min(until, first + PYTHON_CALL), self._progress_for_rules()
            with explaining_rules():
                moran.evolve(
                    until, self.population, progress, self, self.open_ended, rng,
                    lambda _, *arrays: self.parent_weights(*arrays),
                )  # fmt: skip
            return
        evolve, started = moran.compiled_moran_loop(weigh, refresh(weigh)), time.perf_counter()
        until, record = min(until, first + self._pace.size), self.parameters.as_record
        with explaining_rules():
            evolve(until, self.population, self.progress, record, self.open_ended, handle_of(rng))
        self._pace.note(self.generation - first, started)

    def _progress_for_rules(self) -> Any:
        """A view with attributes, as compiled code has them. It is too slow to use for everything."""
        return self.progress.base.view(np.recarray)[0]

    def _define_mutant(self) -> None:
        """For an open-ended process."""

    # Measures

    @property
    def generation(self) -> int:
        """One whose mutant has yet to play its matches is not over."""
        generation, _, mutant, _ = self.progress.item()
        return generation - (mutant != moran.NOBODY)

    @property
    def _judged_to_come(self) -> int:
        return moran.judged_generations_after(int(self.progress["generation"]), self.parameters.max_generations)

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
        while len(self._players) < len(self.population.seats) and not self._making_players:
            with interrupts.held():
                self._making_players = True
                for _ in range(min(len(self.population.seats) - len(self._players), PLAYERS_AT_ONCE)):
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
