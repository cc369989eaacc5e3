"""What a Moran model will do, worked out rather than simulated.

Each function takes a `StrategyModel` or a `PunishmentModel`, and uses its payoffs, its population
size and its selection intensity. Genotypes are labelled by (thief gene, victim gene).
"""

from collections import defaultdict
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.integrate import solve_ivp
from scipy.special import log_expit, logsumexp, softmax

from mesa_models.core.parameters import ParameterError
from mesa_models.punishment.moran import THIEF, VICTIM, parent_weights
from mesa_models.punishment.population import MoranModel

MAX_SIZE_WITH_STORED_MATCHES = 1000
# Values of w x fitness this close are merged, which changes a chance by about 0.04%.
RESOLUTION = 0.1
MAX_VALUES = 2000


def fixation_probabilities(model: MoranModel, *, log: bool = False) -> pd.DataFrame:
    """The chance that one mutant (column) takes over from a resident (row), with no further mutation.

    With T+(i) and T-(i) the chances that i mutants become one more and one fewer, it is
    1 / (1 + sum over j of the product up to j of T-(i) / T+(i)).
    """
    _check(model)
    n_genotypes, size = len(model.population.genes), model.parameters.population_size
    logs = np.full((n_genotypes, n_genotypes), -np.log(size))
    for resident, mutant in combinations(range(n_genotypes), 2):
        ratios = _log_ratios(model, resident, mutant)
        logs[resident, mutant] = -logsumexp(np.append(0, ratios.cumsum()))
        logs[mutant, resident] = -logsumexp(np.append(0, -ratios[::-1].cumsum()))
    return pd.DataFrame(logs if log else np.exp(logs), _labels(model), _labels(model))


def stationary_distribution(model: MoranModel) -> pd.Series:
    """The share of time for which each genotype is fixed, as mutation becomes rare."""
    rates = fixation_probabilities(model, log=True).to_numpy(copy=True)
    # Grassmann, Taksar and Heyman's elimination never subtracts, so it works on logarithms.
    for last in range(len(rates) - 1, 0, -1):
        rates[:last, last] -= logsumexp(rates[last, :last])
        rates[:last, :last] = np.logaddexp(rates[:last, :last], rates[:last, last, None] + rates[last, :last])
    weights = np.zeros(len(rates))
    for state in range(1, len(rates)):
        weights[state] = logsumexp(weights[:state] + rates[:state, state])
    return pd.Series(softmax(weights), _labels(model), name="share")


def replicator_dynamics(
    model: MoranModel, start: ArrayLike | None = None, duration: float = 20.0, points: int = 201
) -> pd.DataFrame:
    """Shares over time in an infinite population: dx/dt = x (f - mean f), with f the mean payoff a round."""
    _check(model)
    thieves, victims = model.population.genes.T
    mean = model.population.payoffs.mean(axis=2)[np.ix_(thieves, victims)] / model.parameters.rounds
    against = mean[..., THIEF] + mean[..., VICTIM].T
    shares = np.ones(len(against)) if start is None else np.asarray(start, float)
    if shares.shape != (len(against),) or not (np.all(shares >= 0) and 0 < shares.sum() < np.inf):
        raise ParameterError(f"start must be {len(against)} shares, none negative and not all zero")
    if not 0 < duration <= 10**6:
        raise ParameterError(f"duration must be above 0 and at most 1,000,000; got {duration!r}")
    present, times = shares > 0, np.linspace(0, duration, points)
    against = against[np.ix_(present, present)]
    # On logarithms, a share can become tiny without going negative.
    solution = solve_ivp(
        lambda _, logs: against @ softmax(logs),
        (0, duration),
        np.log(shares[present]),
        t_eval=times,
        rtol=1e-10,
        atol=1e-10,
    )
    path = np.zeros((points, len(shares)))
    path[:, present] = softmax(solution.y, axis=0).T
    return pd.DataFrame(path, pd.Index(times, name="time"), _labels(model))


def _log_ratios(model: MoranModel, resident: int, mutant: int) -> np.ndarray:
    """log T-(i) / T+(i) for 1 to K - 1 mutants, over every draw of the stored matches."""
    size, payoffs = model.parameters.population_size, model.population.payoffs
    genes = model.population.genes.tolist()
    mutants = np.arange(1.0, size)
    residents = size - mutants
    # How often each role's payoff in each pairing counts towards the mutant's lead in fitness.
    uses: dict[tuple[int, int], np.ndarray] = defaultdict(lambda: np.zeros((size - 1, 2)))
    for own, other, times in (
        (mutant, mutant, mutants - 1),
        (mutant, resident, residents),
        (resident, mutant, -mutants),
        (resident, resident, 1 - residents),
    ):
        uses[genes[own][THIEF], genes[other][VICTIM]][:, THIEF] += times
        uses[genes[other][THIEF], genes[own][VICTIM]][:, VICTIM] += times
    # Beyond this intensity nothing changes but that sums overflow.
    scale = min(model.parameters.selection_intensity, 1e200) / size
    leads = [times @ payoffs[pairing].T for pairing, times in uses.items()]  # each [i, stored match]
    if payoffs.shape[2] == 1:
        return -scale * np.sum(leads, axis=0)[:, 0]
    if size > MAX_SIZE_WITH_STORED_MATCHES:
        raise ParameterError(
            f"with stored matches, population_size must be at most {MAX_SIZE_WITH_STORED_MATCHES:,}; got {size:,}"
        )
    ratios = np.log(mutants / residents)
    for i, odds in enumerate(ratios.tolist()):
        values, chances = _sum_of_draws([scale * lead[i] for lead in leads])
        # A mutant is the parent with chance expit(w lead + log(mutants / residents)).
        fewer, more = (_log_mean_expit(sign * (values + odds), chances) for sign in (-1, 1))
        ratios[i] += fewer - more
    return ratios


def _log_mean_expit(values: np.ndarray, chances: np.ndarray) -> float:
    logs = log_expit(values)
    return float(logs.max() + np.log(chances @ np.exp(logs - logs.max())))


def _sum_of_draws(terms: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The values, and their chances, of the sum of one uniform draw from each array."""
    values, chances = np.zeros(1), np.ones(1)
    for term in terms:
        more, odds = _merged(term, np.full(len(term), 1 / len(term)))
        values, chances = _merged(np.add.outer(values, more).ravel(), np.outer(chances, odds).ravel())
    return values, chances


def _merged(values: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    bins = ((values - values.min()) / max(RESOLUTION, np.ptp(values) / MAX_VALUES)).astype(int)
    totals = np.bincount(bins, chances)
    used = totals > 0
    return np.bincount(bins, chances * values)[used] / totals[used], totals[used]


def _check(model: MoranModel) -> None:
    if not isinstance(model, MoranModel) or model.open_ended:
        raise ParameterError(f"model must be a StrategyModel or a PunishmentModel; got {model!r}")
    if getattr(model.parent_weights, "__func__", None) is not parent_weights:
        raise ParameterError("exact results are for the built-in parent_weights, which this model replaces")


def _labels(model: MoranModel) -> pd.MultiIndex:
    genotypes = map(model.genes_of, range(len(model.population.genes)))
    return pd.MultiIndex.from_tuples(genotypes, names=["thief_gene", "victim_gene"])
