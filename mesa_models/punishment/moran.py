"""The Moran process over genotypes that pair a thief gene with a victim gene."""

from collections.abc import Callable
from functools import lru_cache
from math import exp, frexp, inf, nan
from typing import NamedTuple

import numpy as np

from mesa_models.core.compiling import Row, inlined, kernel, rule
from mesa_models.core.errors import RuleError
from mesa_models.core.numba_internals import Handle, generator_at

THIEF, VICTIM = 0, 1
NOBODY = -1

PROGRESS = np.dtype(
    [
        ("generation", np.int64),
        ("n_living", np.int64),  # genotypes, not agents
        ("mutant", np.int64),  # in an open-ended process: a genotype that has yet to be defined
        ("mutant_parent", np.int64),
    ]
)


class Population(NamedTuple):
    """All the state of the process."""

    seats: np.ndarray  # [seat]: its occupant's genotype
    genes: np.ndarray  # [genotype, role]
    counts: np.ndarray  # [genotype]
    gene_counts: np.ndarray  # [role, gene]
    living: np.ndarray  # the genotypes with any agents, in the first `n_living` places
    # [genotype]: its count summed over the judged generations, if no count were to change again
    tally: np.ndarray
    payoffs: np.ndarray  # [thief gene, victim gene, stored match, role]
    # Workspace. Payoffs are summed as whole numbers of a tiny `unit`, so running sums never drift.
    unit: float
    drawn: np.ndarray  # [thief gene, victim gene, role]: this generation's matches
    against: np.ndarray  # [the opponent's genotype, own genotype]: both roles together
    earnings: np.ndarray  # [genotype]: against all the others
    fitness: np.ndarray  # these three follow `living`
    living_counts: np.ndarray
    weights: np.ndarray


def empty_population(genes: np.ndarray, payoffs: np.ndarray, largest_payoff: float) -> Population:
    n_genotypes, n_genes = len(genes), len(payoffs)
    return Population(
        seats=np.zeros(0, np.uint16),
        genes=np.ascontiguousarray(genes, np.uint32),
        counts=np.zeros(n_genotypes, np.int64),
        gene_counts=np.zeros((2, n_genes), np.int64),
        living=np.zeros(n_genotypes, np.uint32),
        tally=np.zeros(n_genotypes, np.int64),
        payoffs=np.array(payoffs, np.float64, order="C"),
        # 41 bits for a payoff leave room for two roles and a million opponents.
        unit=2.0 ** max(frexp(largest_payoff)[1] - 41, -1000),
        drawn=np.zeros((n_genes, n_genes, 2), np.int64),
        against=np.zeros((n_genotypes, n_genotypes), np.int64),
        earnings=np.zeros(n_genotypes, np.int64),
        fitness=np.zeros(n_genotypes),
        living_counts=np.zeros(n_genotypes, np.int64),
        weights=np.zeros(n_genotypes),
    )


@rule
def judged_generations_after(generation: int, max_generations: int) -> int:
    """How many generations are still to count towards the outcome, which leaves out the first tenth."""
    return max_generations - max(generation, max_generations // 10)


@rule
def recount(population: Population, progress: Row, genotype: int, change: int, judged: int) -> None:
    """Add `change` agents of a genotype, who are there for `judged` generations unless they die."""
    before = population.counts[genotype]
    population.counts[genotype] = before + change
    population.tally[genotype] += change * judged
    if before == 0:
        population.living[progress.n_living] = genotype
        progress.n_living += 1
    elif before + change == 0:
        progress.n_living -= 1
        last = population.living[progress.n_living]
        for k in range(progress.n_living):
            population.living[k] = last if population.living[k] == genotype else population.living[k]


@rule
def count_genes(population: Population, n_living: int) -> None:
    population.gene_counts[:] = 0
    for genotype in population.living[:n_living]:
        for role in (THIEF, VICTIM):
            population.gene_counts[role, population.genes[genotype, role]] += population.counts[genotype]


@kernel
def mean_over_pairs(by_pairing: np.ndarray, genes: np.ndarray, counts: np.ndarray, living: np.ndarray) -> float:
    """The mean of a value, indexed [thief gene, victim gene], over all pairs of different agents."""
    total, pairs = 0.0, 0
    for thief in living:
        for victim in living:
            n = counts[thief] * (counts[victim] - (thief == victim))
            total, pairs = total + n * by_pairing[genes[thief, THIEF], genes[victim, VICTIM]], pairs + n
    return total / pairs if pairs else nan


@rule
def draw_matches(population: Population, n_living: int, rng: np.random.Generator) -> None:
    """Pick one stored match for each pairing of genes, for both roles, and total the earnings afresh.

    Where there is only one match to pick, this lasts, so it covers genotypes that have yet to appear.
    """
    payoffs, drawn, genes, against = (population.payoffs, population.drawn, population.genes, population.against)
    n_genes, _, n_stored, _ = payoffs.shape
    lasting, per_unit, living = n_stored == 1, 1 / population.unit, population.living[:n_living]
    count_genes(population, n_living)
    for thief in range(n_genes):
        if lasting or population.gene_counts[THIEF, thief]:
            for victim in range(n_genes):
                if lasting or population.gene_counts[VICTIM, victim]:
                    match = np.uint32(0 if lasting else rng.random() * n_stored)
                    for role in (THIEF, VICTIM):
                        drawn[thief, victim, role] = int(payoffs[thief, victim, match, role] * per_unit)
    n_covered = len(genes) if lasting else n_living
    for i in range(n_covered):
        own, total = np.uint32(i if lasting else living[i]), 0
        for j in range(n_covered):
            other = np.uint32(j if lasting else living[j])
            as_thief = drawn[genes[own, THIEF], genes[other, VICTIM], THIEF]
            against[other, own] = as_thief + drawn[genes[other, THIEF], genes[own, VICTIM], VICTIM]
            total += population.counts[other] * against[other, own]
        population.earnings[own] = total - against[own, own]


@rule
def swap_opponent(population: Population, old: int, new: int) -> None:
    """Bring the earnings up to date after one agent has changed its genotype."""
    earnings, gained, lost = population.earnings, population.against[new], population.against[old]
    for genotype in range(len(earnings)):
        earnings[genotype] += gained[genotype] - lost[genotype]


@rule
def compute_fitness(population: Population, n_living: int) -> None:
    """An agent's payoffs in both roles against the K - 1 others, over K."""
    scale = population.unit / len(population.seats)
    for k in range(n_living):
        genotype = population.living[k]
        population.fitness[k] = scale * population.earnings[genotype]
        population.living_counts[k] = population.counts[genotype]


@rule
def parent_weights(model: Row, fitness: np.ndarray, counts: np.ndarray, weights: np.ndarray) -> None:
    """Fill `weights`: for each living genotype, how likely one of its agents is to be the parent."""
    best = -inf
    for k in range(len(fitness)):
        best = best if best > fitness[k] else fitness[k]
    for k in range(len(fitness)):
        weights[k] = exp(model.selection_intensity * (fitness[k] - best))


@rule
def accumulate(weights: np.ndarray, counts: np.ndarray) -> float:
    """Turn each agent's weight into a running total over genotypes, and return the sum."""
    total, any_negative = 0.0, False
    for k in range(len(weights)):
        any_negative |= weights[k] < 0
        total += counts[k] * weights[k]
        weights[k] = total
    if any_negative or not 0 < total < inf:
        raise RuleError("parent_weights() must give finite weights, none negative and not all zero")
    return total


@rule
def evolve(
    until: int,
    population: Population,
    progress: Row,
    model: Row,
    open_ended: bool,
    rng: np.random.Generator,
    weigh: Callable[..., None],
) -> None:
    """Run the process, with `weigh` as the choice of parent.

    An open-ended process gives each mutant an unused genotype, and returns for it to be defined.
    """
    seats, living, weights = population.seats, population.living, population.weights
    n_genotypes, redrawn = len(population.counts), population.payoffs.shape[2] > 1
    mutation_rate, start, stale, total = model.mutation_rate, progress.generation, True, 0.0
    for generation in range(start, until):
        # 1. Fitness, unless nothing that it depends on has changed.
        n_living = progress.n_living
        if stale:
            if redrawn or generation == start:
                draw_matches(population, n_living, rng)
            compute_fitness(population, n_living)
            counts = population.living_counts[:n_living]
            weigh(model, population.fitness[:n_living], counts, weights[:n_living])
            total, stale = accumulate(weights[:n_living], counts), redrawn

        # 2. A death, and a parent.
        seat = np.uint32(rng.random() * len(seats))
        dead = seats[seat]
        threshold, k = rng.random() * total, 0
        while k < n_living - 1 and weights[k] <= threshold:
            k += 1
        child = parent = living[k]

        # 3. The child.
        mutates = rng.random() < mutation_rate
        if mutates and open_ended:
            child = np.uint32(np.argmin(population.counts))
            progress.mutant, progress.mutant_parent = child, parent
        elif mutates:
            child = np.uint32(rng.random() * (n_genotypes - 1))
            child = np.uint32(child + (child >= parent))
        progress.generation = generation + 1
        if child != dead:
            seats[seat], stale = child, True
            judged = judged_generations_after(generation, model.max_generations)
            recount(population, progress, child, 1, judged)
            recount(population, progress, dead, -1, judged)
            swap_opponent(population, dead, child)
            if mutates and open_ended:
                break
    count_genes(population, progress.n_living)


@lru_cache(maxsize=32)
def compiled_moran_loop(parent_rule: Callable[..., None], digest: str) -> Callable[..., None]:
    """`evolve` as a kernel, with this choice of parent as of this `refresh`."""
    weigh = inlined(parent_rule)

    def run(until: int, population: Population, progress: Row, model: Row, open_ended: bool, rng: Handle) -> None:
        evolve(until, population, progress, model, open_ended, generator_at(rng), weigh)

    return kernel(run, cached=parent_rule is parent_weights, at_pause=True)
