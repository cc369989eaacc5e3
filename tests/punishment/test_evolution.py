import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy import linalg, stats

from mesa_models import OpenEndedModel, ParameterError, PunishmentModel, RuleError, StrategyModel
from mesa_models.punishment import Player, dynamics, game
from tests.helpers import rows, run, z_score
from tests.plain import punishment as plain

LEARNERS = {"rounds": 300, "match_samples": 20, "match_seed": 1, "punish_cost": 3}


def count_fixations(model_class, resident, mutant, n, **values):
    model = model_class(**values, mutation_rate=0, max_generations=10**9, generations_per_step=3000, rng=0)
    first, *others = model.agents
    fixed = 0
    for _ in range(n):
        for agent in others:
            agent.genotype = resident
        first.genotype = mutant
        model.step()
        assert model.progress["n_living"] == 1
        fixed += first.genotype == mutant
    return fixed, dynamics.fixation_probabilities(model).loc[resident, mutant]


def test_a_neutral_mutant_fixes_one_time_in_k():
    fixed, exact = count_fixations(
        StrategyModel, game.FAMILIAR, game.INVERTED, 3000, population_size=8, selection_intensity=0
    )
    assert exact == pytest.approx(1 / 8)
    assert stats.binomtest(fixed, 3000, 1 / 8).pvalue > 1e-4


@pytest.mark.parametrize(
    ("model", "resident", "mutant", "values"),
    [
        (StrategyModel, game.INVERTED, game.FAMILIAR, {"population_size": 6, "selection_intensity": 1e-4}),
        (StrategyModel, game.FAMILIAR, game.INVERTED, {"population_size": 2, "selection_intensity": 1e-4}),
        (PunishmentModel, (0, 0), (-6, 11), LEARNERS | {"population_size": 5, "selection_intensity": 0.001}),
        (PunishmentModel, (0, 11), (0, 0), LEARNERS | {"population_size": 5, "selection_intensity": 0.02}),
    ],
)
def test_exact_fixation_agrees_with_the_process(model, resident, mutant, values):
    fixed, exact = count_fixations(model, resident, mutant, 3000, **values)
    assert stats.binomtest(fixed, 3000, exact).pvalue > 1e-4
    assert stats.binomtest(fixed, 3000, 1 / values["population_size"]).pvalue < 1e-4  # drift alone would not do


def test_exact_fixation_averages_over_every_draw_of_the_stored_matches():
    model = PunishmentModel(**LEARNERS | {"match_samples": 3}, population_size=2, selection_intensity=0.004, rng=0)
    stored = model.population.payoffs
    # Played matches are so alike that their mean would give the same answer.
    stored[1, 0], stored[0, 1] = [(900, 0), (0, 400), (2000, -100)], [(0, 0), (300, -600), (-200, 100)]
    # With two agents, the mutant (1, 1) meets the resident (0, 0) once in each role.
    lead = np.subtract.outer(stored[1, 0, :, 0] - stored[1, 0, :, 1], stored[0, 1, :, 0] - stored[0, 1, :, 1]) / 2
    assert dynamics.fixation_probabilities(model).iloc[0, 4] == pytest.approx(
        np.mean(1 / (1 + np.exp(-0.004 * lead))), rel=2e-3
    )


def test_the_stationary_distribution_solves_the_chain_of_fixations():
    model = StrategyModel(population_size=10, selection_intensity=1e-4)
    rates = dynamics.fixation_probabilities(model).to_numpy()
    (expected,) = linalg.null_space((rates - np.diag(rates.sum(axis=1))).T).T
    np.testing.assert_allclose(dynamics.stationary_distribution(model), expected / expected.sum(), rtol=1e-8)


def test_replicator_dynamics_follow_their_equation():
    model, start = StrategyModel(theta=0.5), np.zeros(25)
    start[[3, 23]] = 0.3, 0.7  # always and flexible thieves who never punish earn alike
    assert dynamics.replicator_dynamics(model, start).iloc[-1].to_numpy() == pytest.approx(start)
    start = np.zeros(25)
    start[[3, 18]] = 0.1, 0.9  # stealing from those who never punish gains s = 5 a round
    path = dynamics.replicator_dynamics(model, start, duration=1)["always_steal", "never_punish"]
    np.testing.assert_allclose(path, 1 / (1 + 9 * np.exp(-5 * path.index)), rtol=1e-6)


@pytest.mark.parametrize(
    "values",
    [
        {"selection_intensity": 1e308},
        {"mutation_rate": 0},
        {"mutation_rate": 1},
        {"population_size": 2},
        {"population_size": 100_000},
    ],
)
def test_extreme_values_give_finite_results(values):
    for model in (StrategyModel(**values, rng=0), PunishmentModel(**values, **LEARNERS, rng=0)):
        table = rows(run(model)).select_dtypes("number")
        assert np.isfinite(table).all(axis=None)
        np.testing.assert_allclose(table.iloc[:, 2:-2].sum(axis=1), 2)
    shares = dynamics.stationary_distribution(StrategyModel(**values))
    assert shares.sum() == pytest.approx(1)


def test_under_overwhelming_selection_the_fittest_is_always_the_parent():
    model = StrategyModel(population_size=40, selection_intensity=1e308, mutation_rate=0, generations_per_step=1, rng=0)
    model.agents.set("genotype", ("never_steal", "never_punish"))
    for agent in list(model.agents)[:2]:
        agent.thief_gene = "always_steal"
    assert rows(model.run_to(1000))["always_steal"][1:].is_monotonic_increasing
    assert model.always_steal == 1


def test_a_mutant_is_any_genotype_but_its_parents():
    children = Counter()
    model = StrategyModel(population_size=2, mutation_rate=1, generations_per_step=1, rng=0)
    for _ in range(1500):
        model.agents.set("genotype", game.FAMILIAR)
        model.step()
        children.update(model.agents.get("genotype"))
    assert children.pop(game.FAMILIAR) == 1500
    assert len(children) == 24
    assert stats.chisquare(list(children.values())).pvalue > 1e-4


def test_drift_is_not_called_convergence():
    assert {run(StrategyModel(mutation_rate=0.95, rng=seed)).outcome for seed in range(3)} == {"none"}


@given(st.integers(2, 30), st.floats(0, 1), st.integers(0, 99))
def test_mean_shares_are_over_the_generations_after_the_first_tenth(size, mutation, seed):
    model = StrategyModel(
        population_size=size, mutation_rate=mutation, max_generations=55, generations_per_step=1, rng=seed
    )
    shares = rows(run(model)).query("generation > 5")[list(game.THIEF_STRATEGIES)].mean()
    np.testing.assert_allclose(model.mean_shares().reshape(5, 5).sum(axis=1), shares)


@pytest.mark.parametrize("learners", [False, True])
def test_it_agrees_with_plain_mesa(learners):
    source, common = random.Random(0), {"population_size": 12, "mutation_rate": 0.1, "max_generations": 200}
    if learners:
        kind, values, intensity = (PunishmentModel, {"rounds": 40, "match_samples": 150, "punish_cost": 3}, 0.01)
        matches, genes = (
            plain.learner_matches(source, c=3, samples=150, rounds=40),
            {"always_steal": (0, 1), "always_punish": (1, 1)},
        )
    else:
        kind, values, intensity = StrategyModel, {"theta": 0.4}, 0.0002
        matches, genes = plain.strategy_matches(theta=0.4), {"always_steal": (0, 0), "punish_theft": (1, 1)}
    theirs = [run(plain.PlainMoran(matches, 12, intensity, 0.1, 200, rng=seed)) for seed in range(150)]
    ours = [kind(**common, **values, selection_intensity=intensity, rng=seed).finish() for seed in range(600)]
    for name, (role, gene) in genes.items():
        shares = [np.mean([person.genotype[role] == gene for person in model.agents]) for model in theirs]
        assert abs(z_score(shares, [row[name] for row in ours])) < 4


def test_biases_follow_the_payoffs_unless_given():
    tiny = {"rounds": 1, "match_samples": 1}
    assert PunishmentModel(**tiny).gene_values == ((0, 11, -6), (0, 11, -52))
    changed = PunishmentModel(
        **tiny, steal_value=2.5, punish_damage=30, perceived_cost=20, discount=0.5, never_steal_bias=-9
    )
    assert changed.gene_values == ((0, 28, -9), (0, 21, -4))


def test_runs_share_stored_matches_only_through_their_match_seed():
    def stored(**values):
        return PunishmentModel(rounds=50, match_samples=5, **values).population.payoffs.tobytes()

    assert stored(rng=1, match_seed=9) == stored(rng=2, match_seed=9) != stored(rng=1, match_seed=8)
    assert stored(rng=1) == stored(rng=1) != stored(rng=2)


@pytest.mark.parametrize("kind", [StrategyModel, PunishmentModel, OpenEndedModel])
def test_agents_can_be_read_written_removed_and_added(kind):
    model = kind(population_size=10, rounds=20, rng=0).run_to(300)
    gone, *kept = model.agents
    # By now all may be alike, which would hide a mix-up of seats.
    genes = [(1, 2), (3, 4), (5, 6)] if kind is OpenEndedModel else list(zip(*model.gene_values, strict=True))
    genotypes = [genes[1]] * 8 + [genes[2]]
    for agent, genotype in zip(model.agents, [genes[0], *genotypes], strict=True):
        agent.genotype = genotype
    gone.remove()
    assert [agent.genotype for agent in model.agents] == genotypes
    assert Player(model, gone.genotype).genotype == genes[0]
    model.run_to(600)
    counted = {model.genes_of(g): n for g, n in enumerate(model.population.counts) if n}
    assert Counter(model.agents.get("genotype")) == counted
    with pytest.raises(ParameterError):
        kept[0].thief_gene = "cunning"
    model.remove_all_agents()
    assert np.isnan(run(model).theft_rate)


def test_rates_are_means_over_pairs_of_different_agents():
    model = StrategyModel(population_size=2)
    thief, victim = model.agents
    thief.genotype, victim.genotype = ("always_steal", "never_punish"), ("never_steal", "punish_theft")
    assert (model.theft_rate, model.punishment_rate) == (0.5, 0.5)


def least_fit(self, fitness, counts, weights):
    weights[:] = fitness == fitness.min()


def test_a_choice_of_parent_does_the_same_in_python_and_compiled():
    kinds = [type("Perverse", (StrategyModel,), {"parent_weights": rule}) for rule in (least_fit, njit(least_fit))]
    in_python, compiled, built_in = (rows(run(kind(max_generations=500, rng=1))) for kind in (*kinds, StrategyModel))
    assert in_python.equals(compiled)
    assert not compiled.equals(built_in)
    with pytest.raises(ParameterError, match="built-in parent_weights"):
        dynamics.stationary_distribution(kinds[0]())


@pytest.mark.parametrize("wrap", [lambda rule: rule, njit])
@pytest.mark.parametrize("weight", [0.0, -1.0, np.nan])
def test_bad_weights_raise_and_change_nothing(wrap, weight):
    def broken(self, fitness, counts, weights):
        weights[:] = weight

    model = type("Broken", (StrategyModel,), {"parent_weights": wrap(broken)})(rng=1)
    before = model.population.seats.copy()
    with pytest.raises(RuleError, match="parent_weights"):
        model.step()
    assert model.generation == 0
    assert np.array_equal(model.population.seats, before)


def test_open_ended_biases_start_at_zero_and_need_no_more_memory():
    model = OpenEndedModel(population_size=6, rounds=30, mutation_rate=0.5, mutation_step=0.1, match_samples=1, rng=0)
    assert set(model.agents.get("genotype")) == {(0, 0)}
    sizes = [np.size(array) for array in (*model.population, model.moves, *model.gene_values)]
    model.run_to(2000)
    assert [np.size(array) for array in (*model.population, model.moves, *model.gene_values)] == sizes
    assert 0 < abs(model.mean_steal_bias) < 20


def test_an_open_ended_genotype_is_judged_on_its_own_matches():
    # With no discount, abstaining never gains a value, so a thief is sure to try stealing.
    model = OpenEndedModel(population_size=4, rounds=500, discount=0, mutation_rate=0.3, rng=0)
    model.run_to(200)  # so that storage has been reused
    thief, *victims = model.agents
    for victim in victims:
        victim.genotype = (-99, -99)
    thief.genotype = (99, -99)
    assert model.theft_rate == pytest.approx(1 / 4, abs=0.02)
    ours, theirs = (model.genotype_of(agent.genotype) for agent in (thief, victims[0]))
    assert model.population.payoffs[ours, theirs].mean(axis=0) == pytest.approx([2500, -2500], abs=150)
