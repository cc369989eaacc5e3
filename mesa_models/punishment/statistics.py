"""Logistic regressions, with and without random effects, and effect sizes."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special, stats


class Fit(NamedTuple):
    log_likelihood: float
    converged: bool


class EffectSize(NamedTuple):
    """Generalized eta squared, and a 95% interval for the share of variance, from the noncentral F."""

    eta_squared: float
    low: float
    high: float


def logistic_regression(predictors: np.ndarray, outcomes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and their standard errors, by Newton's method."""

    def information(coefficients: np.ndarray) -> np.ndarray:
        chance = special.expit(predictors @ coefficients)
        return (predictors.T * chance * (1 - chance)) @ predictors

    solution = optimize.root(
        lambda coefficients: predictors.T @ (special.expit(predictors @ coefficients) - outcomes),
        np.zeros(predictors.shape[1]),
        jac=information,
    )
    if not solution.success:
        raise ArithmeticError("the logistic regression did not converge")
    return solution.x, np.sqrt(np.diag(np.linalg.inv(information(solution.x))))


def fit_mixed_logistic(
    fixed: np.ndarray, random: np.ndarray, groups: np.ndarray, outcomes: np.ndarray, max_iterations: int = 500
) -> Fit:
    """Maximise the Laplace approximation to a logistic model with correlated random effects by group.

    Writing a group's effects as L u with u standard normal, its log likelihood is
    log p(y | u) - u'u / 2 - log det(H) / 2 at the most likely u, where H is the curvature there.
    """
    # Orthogonal columns leave the likelihood as it is, and make its peak much easier to find.
    fixed, random = (
        np.linalg.svd(x, full_matrices=False)[0][:, : np.linalg.matrix_rank(x)] * len(x) ** 0.5 for x in (fixed, random)
    )
    n_fixed, n_random = fixed.shape[1], random.shape[1]
    order = np.argsort(groups, kind="stable")
    fixed, random, outcomes = fixed[order], random[order], outcomes[order]
    _, starts, group = np.unique(groups[order], return_index=True, return_inverse=True)
    lower, modes = np.tril_indices(n_random), np.zeros((len(starts), n_random))

    def loss(estimates: np.ndarray) -> float:
        factor = np.zeros((n_random, n_random))
        factor[lower] = estimates[n_fixed:]
        offset, loadings = fixed @ estimates[:n_fixed], random @ factor

        def joint(u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            logit = offset + np.einsum("ij,ij->i", loadings, u[group])
            return logit, np.add.reduceat(outcomes * logit - np.logaddexp(0, logit), starts) - (u**2).sum(1) / 2

        logit, height = joint(modes)
        for _ in range(200):
            chance = special.expit(logit)
            slope = np.add.reduceat(loadings * (outcomes - chance)[:, None], starts) - modes
            weighted = np.einsum("i,ij,ik->ijk", chance * (1 - chance), loadings, loadings)
            curvature = np.add.reduceat(weighted, starts) + np.eye(n_random)
            step = np.linalg.solve(curvature, slope[..., None])[..., 0]
            if np.abs(step).max() < 1e-10:
                break
            for _ in range(60):  # Halve any step that overshoots.
                logit, reached = joint(modes + step)
                if not (overshot := reached < height - 1e-9).any():
                    break
                step[overshot] /= 2
            modes[:], height = modes + step, reached
        return float(np.linalg.slogdet(curvature)[1].sum() / 2 - height.sum())

    start = np.append(np.zeros(n_fixed), np.eye(n_random)[lower])
    best = optimize.minimize(
        loss, start, method="BFGS", jac="3-point", options={"gtol": 1e-4, "maxiter": max_iterations}
    )
    # Where choices are perfectly predictable, the slope vanishes only because estimates run off to infinity.
    return Fit(-best.fun, bool(np.abs(best.jac).max() < 1e-3 and np.abs(best.x).max() < 30))


def interaction_effect_size(first: np.ndarray, last: np.ndarray, in_group: np.ndarray) -> EffectSize:
    """For group x time in a mixed ANOVA, with two groups of subjects each measured twice."""
    change, level = (last - first) / 2**0.5, (last + first) / 2**0.5
    effect, within = _explained(change, in_group)
    _, between = _explained(level, in_group)
    if not within > 1e-12:  # too few people, or all alike
        return EffectSize(np.nan, np.nan, np.nan)
    return EffectSize(float(effect / (effect + within + between)), *_variance_interval(effect / within, len(first)))


def slope_effect_size(outcomes: np.ndarray, predictor: np.ndarray) -> EffectSize:
    """For one predictor, with one outcome for each subject."""
    effect, error = _explained(outcomes, predictor)
    return EffectSize(effect / (effect + error), *_variance_interval(effect / error, len(outcomes)))


def _explained(outcomes: np.ndarray, predictor: np.ndarray) -> tuple[float, float]:
    """The sums of squares that a straight line does and does not account for."""
    x, y = predictor - predictor.mean(), outcomes - outcomes.mean()
    explained = (x @ y) ** 2 / (x @ x)
    return explained, y @ y - explained


def _variance_interval(ratio: float, n: int) -> tuple[float, float]:
    def limit(tail: float) -> float:
        def excess(shift: float) -> float:
            return stats.ncf.cdf(ratio * (n - 2), 1, n - 2, shift) - tail

        if not np.isfinite(ratio):
            return np.nan
        shift = optimize.brentq(excess, 1e-9, 100 + 10 * ratio * n) if excess(1e-9) > 0 else 0.0
        return shift / (shift + n)

    return limit(0.975), limit(0.025)
