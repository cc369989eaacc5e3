"""The Moran process over genotypes that pair a thief gene with a victim gene."""

from collections.abc import Callable
from functools import lru_cache
from math import exp, inf
from typing import NamedTuple

import numpy as np

from mesa_models.core.compiling import Row, RuleError, inlined, kernel, rule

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
    # Workspace
    earnings: np.ndarray  # [role, gene]: against the whole population
    own_match: np.ndarray  # [thief gene, victim gene]: what an agent would earn against itself
    fitness: np.ndarray  # these three follow `living`
    living_counts: np.ndarray
    weights: np.ndarray


def empty_population(genes: np.ndarray, payoffs: np.ndarray) -> Population:
    n_genotypes, n_genes = len(genes), len(payoffs)
    return Population(
        seats=np.zeros(0, np.uint32),
        genes=np.ascontiguousarray(genes, np.uint32),
        counts=np.zeros(n_genotypes, np.int64),
        gene_counts=np.zeros((2, n_genes)),
        living=np.zeros(n_genotypes, np.uint32),
        tally=np.zeros(n_genotypes, np.int64),
        payoffs=np.array(payoffs, np.float64, order="C"),
        earnings=np.zeros((2, n_genes)),
        own_match=np.zeros((n_genes, n_genes)),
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
    population.gene_counts[THIEF, population.genes[genotype, THIEF]] += change
    population.gene_counts[VICTIM, population.genes[genotype, VICTIM]] += change
    if before == 0:
        population.living[progress.n_living] = genotype
        progress.n_living += 1
    elif before + change == 0:
        progress.n_living -= 1
        last = population.living[progress.n_living]
        for k in range(progress.n_living):
            population.living[k] = last if population.living[k] == genotype else population.living[k]


@rule
def compute_fitness(population: Population, n_living: int, rng: np.random.Generator) -> None:
    """An agent's payoffs in both roles against the K - 1 others, over K, from one stored match a pairing."""
    payoffs, earnings, gene_counts = population.payoffs, population.earnings, population.gene_counts
    n_genes, _, n_stored, _ = payoffs.shape
    for victim in range(n_genes):
        earnings[VICTIM, victim] = 0.0
    for thief in range(n_genes):
        if gene_counts[THIEF, thief] == 0:
            continue
        as_thief = 0.0
        for victim in range(n_genes):
            drawn = np.uint32(0)
            if n_stored > 1 and gene_counts[VICTIM, victim] > 0:
                drawn = np.uint32(rng.random() * n_stored)
            to_thief, to_victim = payoffs[thief, victim, drawn, THIEF], payoffs[thief, victim, drawn, VICTIM]
            as_thief += gene_counts[VICTIM, victim] * to_thief
            earnings[VICTIM, victim] += gene_counts[THIEF, thief] * to_victim
            population.own_match[thief, victim] = to_thief + to_victim
        earnings[THIEF, thief] = as_thief
    per_agent = 1 / len(population.seats)
    for k in range(n_living):
        genotype = population.living[k]
        thief, victim = population.genes[genotype, THIEF], population.genes[genotype, VICTIM]
        total = earnings[THIEF, thief] + earnings[VICTIM, victim] - population.own_match[thief, victim]
        population.fitness[k] = total * per_agent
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


def moran_loop(weigh: Callable[..., None]) -> Callable[..., None]:
    """A function that runs the process with this choice of parent, in Python or under Numba.

    An open-ended process gives each mutant an unused genotype, and returns for it to be defined.
    """

    def evolve(
        until: int, population: Population, progress: Row, model: Row, open_ended: bool, rng: np.random.Generator
    ) -> None:
        seats, living, weights = population.seats, population.living, population.weights
        n_genotypes, redrawn = len(population.counts), population.payoffs.shape[2] > 1
        mutation_rate, stale, total = model.mutation_rate, True, 0.0
        for generation in range(progress.generation, until):
            # 1. Fitness, unless nothing that it depends on has changed.
            n_living = progress.n_living
            if stale:
                compute_fitness(population, n_living, rng)
                counts = population.living_counts[:n_living]
                weigh(model, population.fitness[:n_living], counts, weights[:n_living])
                total, stale = accumulate(weights[:n_living], counts), redrawn

            # 2. A death, and a parent. What the seat leaves of a draw is as good as a new one.
            draw = rng.random() * len(seats)
            seat = np.uint32(draw)
            mutates = draw - seat < mutation_rate
            threshold, k = rng.random() * total, 0
            while k < n_living - 1 and weights[k] <= threshold:
                k += 1
            child = parent = living[k]

            # 3. The child.
            if mutates and open_ended:
                child = np.uint32(np.argmin(population.counts))
                progress.mutant, progress.mutant_parent = child, parent
            elif mutates:
                child = np.uint32((parent + 1 + int(rng.random() * (n_genotypes - 1))) % n_genotypes)
            progress.generation = generation + 1
            if child != seats[seat]:
                judged = judged_generations_after(generation, model.max_generations)
                recount(population, progress, child, 1, judged)
                recount(population, progress, seats[seat], -1, judged)
                seats[seat], stale = child, True
                if mutates and open_ended:
                    return

    return evolve


@lru_cache(maxsize=32)
def compiled_moran_loop(weigh: Callable[..., None]) -> Callable[..., None]:
    return kernel(moran_loop(inlined(weigh)), cached=weigh is parent_weights)
