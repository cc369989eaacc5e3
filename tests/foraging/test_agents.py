"""Foragers as Mesa agents, and replacing their rules."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from mesa.visualization import SpaceRenderer
from mesa.visualization.components import AgentPortrayalStyle
from numba import njit

from mesa_models import ForagingModel, ParameterError, RuleError
from mesa_models.foraging import Action, Birth, Death, Forager, Replace, Site, rules
from mesa_models.foraging.running import why_in_python
from tests.helpers import rows, run

SMALL = {
    "n_foragers": 6,
    "max_ticks": 600,
    "window": 100,
    "ticks_per_step": 100,
    "target_dx": 3,
    "target_dy": 3,
    "rng": 2,
}


class Unchanged(Forager):
    pass


class SameStep(Forager):
    def step(self):
        super().step()


class SameSense(Forager):
    def sense(self, home, target):
        return super().sense(home, target)


def laden(self, home, target):
    return 2 * rules.sense(self, home, target) + self.carrying


def wary(self, value, reward, next_values, parameters):
    return rules.learn(self, value, reward, ((max(next_values) + min(next_values)) / 2,), parameters)


class Plain(Forager):
    n_states, sense, learn = 192, laden, wary


class Compiled(Forager):
    n_states, sense, learn = 192, njit(laden), njit(wary)


class Mixed(Compiled):
    learn = wary


def outcome(forager_class, **values):
    model = run(ForagingModel(**SMALL | values, forager_class=forager_class))
    return rows(model).to_csv(), model.pheromone.tobytes(), [f.q_table.tobytes() for f in model.foragers]


@pytest.mark.parametrize("scheduler", ["sequential", "random", "parallel"])
def test_a_subclass_that_changes_nothing_gives_the_same_run(scheduler):
    values = {
        "scheduler": scheduler,
        "events": [Death(150, count=2), Birth(200, count=3, inherit="shared"), Replace(300, count=2)],
    }
    expected = outcome(Forager, **values)
    for forager_class in (Unchanged, SameStep, SameSense):
        assert outcome(forager_class, **values) == expected
        assert (why_in_python(ForagingModel(forager_class=forager_class)) is None) == (forager_class is Unchanged)


def test_a_rule_does_the_same_in_python_and_compiled():
    assert outcome(Plain) == outcome(Compiled) == outcome(Mixed) != outcome(Forager)
    in_the_loop = [why_in_python(ForagingModel(forager_class=kind)) is None for kind in (Plain, Compiled, Mixed)]
    assert in_the_loop == [False, True, False]


def test_a_compiled_rule_may_allocate_and_return_an_action_by_name():
    class Restless(Forager):
        @njit
        def choose(self, values, rng):
            return Action.WANDER.value + int(np.zeros(3).sum())

    assert run(ForagingModel(**SMALL, forager_class=Restless)).pheromone.sum() == 0


def test_no_override_is_ignored():
    class Idle(Forager):
        def step(self):
            pass

    model = ForagingModel(**SMALL)
    idle = Idle(model)
    start = idle.coordinate
    model.step()
    assert (idle.coordinate, idle.has_acted, model.foragers[0].has_acted) == (start, False, True)

    model = ForagingModel(**SMALL)
    model.foragers[0].choose = lambda values, rng: Action.DROP_HOME
    assert run(model).foragers[0].drops == 600


def moves_off_the_grid(self, action, world, rng):
    self.location = 10**6


def turns_too_far(self, site):
    self.heading = 9
    return False


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(
    ("name", "broken", "message"),
    [
        ("sense", lambda self, home, target: 96, "must return a state"),
        ("sense", lambda self, home, target: -1, "must return a state"),
        ("choose", lambda self, values, rng: 5, "must return an action"),
        ("reward", lambda self, made_trip, parameters: np.nan, "must return finite numbers"),
        ("act", moves_off_the_grid, "location must be|must leave the forager on the grid"),
        ("arrive", turns_too_far, "heading must be|a heading above 7"),
    ],
)
def test_a_result_out_of_range_raises_and_is_not_stored(name, broken, message, compiled):
    model = ForagingModel(
        **SMALL, forager_class=type("Broken", (Forager,), {name: njit(broken) if compiled else broken})
    )
    with pytest.raises((RuleError, ParameterError), match=message):
        model.step()
    assert np.isfinite(model.colony.tables).all()
    assert all(f.state < 96 and f.action < 5 and f.heading < 8 and max(f.coordinate) < 30 for f in model.foragers)
    with pytest.raises(RuleError, match="cannot go on"):
        model.step()


def test_a_compiled_rule_cannot_read_outside_an_array():
    class Peeking(Forager):
        @njit
        def act(self, action, world, rng):
            self.trips = world.sites[10**9]

    with pytest.raises(IndexError):
        ForagingModel(forager_class=Peeking).step()


@pytest.mark.parametrize(
    ("sense", "cause"),
    [(lambda self, home, target: self.mood, "mood"), (lambda self, home, target: outcome(home), "outcome")],
)
def test_a_rule_that_numba_cannot_compile_gets_a_short_error(sense, cause):
    with pytest.raises(RuleError, match=cause) as caught:
        ForagingModel(forager_class=type("Muddled", (Forager,), {"sense": njit(sense)})).step()
    assert len(str(caught.value)) < 600


@pytest.mark.parametrize(
    ("name", "value"), [("heading", 8), ("state", -1), ("action", 5), ("location", 10**7), ("q_table", np.nan)]
)
def test_an_attribute_refuses_what_would_corrupt_the_run(name, value):
    with pytest.raises(ParameterError, match=name):
        setattr(ForagingModel().foragers[0], name, value)


@pytest.mark.parametrize("field", ["location", "table", "state", "action", "heading"])
def test_a_row_written_by_hand_is_checked_before_it_is_used(field):
    model = ForagingModel()
    model.foragers[0].row[field] = np.iinfo(model.foragers[0].row[field].dtype).max
    with pytest.raises(RuleError, match="out of range"):
        model.step()


def test_calling_a_compiled_rule_through_super_says_what_to_do():
    class Heir(Compiled):
        def sense(self, home, target):
            return super().sense(home, target)

    with pytest.raises(RuleError, match=r"self\.row"):
        ForagingModel(forager_class=Heir).step()


def test_too_many_states_are_refused_before_they_are_allocated():
    with pytest.raises(ParameterError, match="n_states"):
        ForagingModel(forager_class=type("Vast", (Forager,), {"n_states": 10**10}))


def test_a_dead_forager_never_shows_a_newborns_row():
    model = ForagingModel(**SMALL).run_to(300)
    dead = model.foragers[0]
    remembered = dead.trips, dead.drops, dead.role, dead.q_table.tolist()
    dead.remove()
    newborn = Forager(model)
    run(model)
    assert (dead.trips, dead.drops, dead.role, dead.q_table.tolist()) == remembered
    assert (newborn.unique_id, model.foragers[-1], dead.cell) == (7, newborn, None)


def test_the_grid_is_the_world():
    model = ForagingModel(**SMALL, width=20, height=9)
    model.grid[2, 7].home_pheromone = 0.5
    assert model.pheromone[Site.HOME, 2, 7] == 0.5
    model.foragers[0].cell = model.grid[19, 0]
    assert model.foragers[0].coordinate == (19, 0)
    run(model)
    np.testing.assert_array_equal(model.grid.target_pheromone.data, model.pheromone[Site.TARGET])
    assert all(forager in model.grid[forager.coordinate].agents for forager in model.agents)


@pytest.mark.filterwarnings("ignore")
def test_mesas_own_renderer_draws_the_foragers():
    renderer, ax = (SpaceRenderer(ForagingModel(**SMALL).run_to(200), backend="matplotlib"), Figure().subplots())
    renderer.backend_renderer.initialize_canvas(ax)
    renderer.draw_agents(agent_portrayal=lambda agent: AgentPortrayalStyle(color="red"))
    assert sum(len(points.get_offsets()) for points in ax.collections) == 6
