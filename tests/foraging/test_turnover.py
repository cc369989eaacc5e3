import numpy as np
import pytest
from scipy import stats

from mesa_models import ForagingModel, ParameterError, RuleError, trait
from mesa_models.foraging import Death, Forager, Timeline, Turnover
from tests.foraging.strategies import SMALL
from tests.helpers import rows, run


class Bred(Forager):
    merit: float = trait(0.0)

    @property
    def fitness(self):
        return self.merit


def test_it_fires_on_time_and_keeps_one_entry_in_the_log():
    model = run(ForagingModel(**SMALL, events=Turnover(50, every=150, count=2), rng=0))
    assert model.event_log[["tick", "asked", "affected"]].to_numpy().tolist() == [
        [50, 8, 6]
    ]  # none was old enough at 50
    assert {forager.born for forager in model.foragers} - {0} <= {200, 350, 500}
    assert set(rows(model)["population"]) == {8}
    assert Timeline.of(model.events_fired).events == (Turnover(50, 150, 2),)


def test_applying_it_is_scheduling_it_whatever_the_step_size():
    scheduled = run(ForagingModel(**SMALL, events=[Turnover(130, 70), Death(200, count=1)], rng=0))
    applied = ForagingModel(**SMALL | {"ticks_per_step": 7}, rng=0).run_to(130)
    applied.apply(Turnover(every=70))
    applied.run_to(200).apply(Death(count=1))
    assert run(applied).pheromone.tobytes() == scheduled.pheromone.tobytes()


def test_parents_are_drawn_by_exponential_fitness_and_the_dead_uniformly():
    model = ForagingModel(n_foragers=3000, forager_class=Bred, window=1, rng=0).run_to(1)
    for i, forager in enumerate(model.foragers):
        forager.merit = 1000 + i % 3
    elders = model.foragers
    model.apply(Turnover(count=1500, selection_intensity=0.7))
    weights = np.exp(0.7 * np.arange(3))
    born, died = (
        [f.merit - 1000 for f in group]
        for group in (model.agents.select(lambda f: f.born), (f for f in elders if f.died))
    )
    assert stats.chisquare(np.bincount(np.int64(born)), 1500 * weights / weights.sum()).pvalue > 1e-4
    assert stats.chisquare(np.bincount(np.int64(died))).pvalue > 1e-4


def test_a_fitter_class_takes_over():
    model = ForagingModel(**SMALL | {"max_ticks": 20_000}, events=Turnover(100, 100, selection_intensity=1), rng=0)
    Bred.create_agents(model, 8).set("merit", 10_000)
    assert set(run(model).agents.get("class_name")) == {"Bred"}


def test_bad_arguments_and_a_bad_fitness_are_refused():
    with pytest.raises(ParameterError, match="every"):
        Turnover(0, every=0)
    muddled = type("Muddled", (Forager,), {"fitness": lambda self: 1})
    with pytest.raises(RuleError, match="@property"):
        run(ForagingModel(**SMALL, forager_class=muddled, events=Turnover(100)))
