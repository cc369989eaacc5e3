import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy import ndimage, stats

from mesa_models import ForagingModel, variable
from mesa_models.foraging import Action, Forager, Site, rules
from tests.helpers import run, z_score
from tests.plain.foraging import RING, PlainForaging

EAST = 2


def still(**values):
    """A colony that neither explores nor loses pheromone."""
    quiet = {"initial_exploration_rate": 0, "evaporation_rate": 1, "dispersion_rate": 0, "ticks_per_step": 1, "rng": 0}
    return ForagingModel(**quiet | {"n_foragers": 1} | values)


def put(forager, x, y, action, heading=EAST):
    forager.location, forager.heading = forager.model.world.locate(x, y), heading
    forager.q_table[:, action] = 100
    return forager


@given(st.integers(6, 150), st.integers(3, 150), st.floats(0, 1), st.floats(0, 1), st.integers(0, 99))
def test_the_field_matches_a_wrapped_convolution(width, height, evaporation, dispersion, seed):
    model = still(
        width=width, height=height, target_dx=3, target_dy=0, evaporation_rate=evaporation, dispersion_rate=dispersion
    )
    model.remove_all_agents()
    model.pheromone[:] = 1.4 * np.random.default_rng(seed).random((2, width, height)) ** 6
    for _ in range(3):
        old = model.pheromone.astype(float)
        raw = evaporation * (old + dispersion * (ndimage.convolve(old, RING[None], mode="wrap") - old))
        model.step()
        clear_of_the_floor = abs(raw - 0.001) > 1e-6
        expected = np.where(raw < 0.001, 0, np.minimum(raw, 1))
        np.testing.assert_allclose(model.pheromone[clear_of_the_floor], expected[clear_of_the_floor], atol=1e-6)


def share_who_see_the_drop(scheduler, dropper_first, n=60):
    """Two foragers share a cell, and one drops: how often does the other sense it in that tick?"""
    saw = []
    for seed in range(n):
        model = still(n_foragers=2, scheduler=scheduler, rng=seed)
        dropper, watcher = model.foragers[:: 1 if dropper_first else -1]
        put(dropper, 2, 2, Action.DROP_HOME), put(watcher, 2, 2, Action.WANDER)
        model.step()
        assert model.pheromone[Site.HOME, 2, 2] == pytest.approx(0.2)
        saw.append(watcher.state // 24 == 2)
    return np.mean(saw)


def test_each_scheduler_differs_from_the_other_two():
    assert [share_who_see_the_drop("sequential", first) for first in (True, False)] == [1, 0]
    assert [share_who_see_the_drop("parallel", first) for first in (True, False)] == [0, 0]
    assert all(0.2 < share_who_see_the_drop("random", first) < 0.8 for first in (True, False))


def test_the_random_scheduler_gives_every_order_alike():
    turns = []

    class Logged(Forager):
        def step(self):
            turns.append(self.unique_id)

    run(still(n_foragers=3, scheduler="random", forager_class=Logged, max_ticks=1800, ticks_per_step=1800))
    _, counts = np.unique(np.reshape(turns, (-1, 3)), axis=0, return_counts=True)
    assert len(counts) == 6
    assert stats.chisquare(counts).pvalue > 1e-4


def test_following_turns_to_the_most_pheromone_and_wraps():
    model = still()
    forager = put(model.foragers[0], 29, 29, Action.FOLLOW_TARGET)
    model.pheromone[Site.TARGET, 0, 0], model.pheromone[Site.TARGET, 0, 29] = 0.3, 0.2
    model.pheromone[Site.HOME, 0, 28] = model.pheromone[Site.TARGET, 28, 29] = 0.9
    model.step()
    assert (forager.coordinate, forager.heading) == ((0, 0), EAST - 1)


def test_a_site_smells_stronger_than_pheromone():
    model = still()
    x, y = model.home
    forager = put(model.foragers[0], x - 1, y - 1, Action.FOLLOW_HOME)
    model.pheromone[Site.HOME, x, y - 1] = 0.9
    model.step()
    assert forager.coordinate == (x, y)


def test_a_trip_is_counted_rewarded_and_learned_from():
    model = still()
    forager = put(model.foragers[0], *model.home, Action.DROP_TARGET)
    untaught = forager.q_table.copy()
    model.step()
    first_state = forager.state
    np.testing.assert_array_equal(forager.q_table, untaught)  # a first tick learns nothing
    forager.carrying = True
    model.step()
    assert (forager.trips, forager.carrying, forager.heading, forager.drops) == (1, False, EAST + 4, 2)
    assert forager.q_table[first_state, Action.DROP_TARGET] == pytest.approx(100 + 0.2 * (10 + 0.5 * 100 - 100))


def test_exploration_fades_after_each_hundred_ticks_of_life():
    model = ForagingModel(n_foragers=1, initial_exploration_rate=0.8, exploration_decay=0.5, rng=0).run_to(50)
    elder, child = model.foragers[0], Forager(model)
    assert [(model.run_to(t) and elder.exploration_rate, child.exploration_rate) for t in (99, 100, 150)] == [
        (0.8, 0.8),
        (0.4, 0.8),
        (0.4, 0.4),
    ]


def test_without_the_drop_actions_nobody_drops():
    model = run(ForagingModel(can_drop=False, initial_exploration_rate=1, max_ticks=1000, rng=0))
    assert (model.pheromone.sum(), model.free_riders) == (0, 40)


@pytest.mark.parametrize("scheduler", ["sequential", "random", "parallel"])
def test_it_agrees_with_plain_mesa(scheduler):
    common = {"n_foragers": 8, "max_ticks": 1000, "scheduler": scheduler}
    plain = [run(PlainForaging(size=12, offset=4, rng=seed, **common)) for seed in range(40)]
    ours = [
        run(ForagingModel(width=12, height=12, target_dx=4, target_dy=4, rng=seed, **common)) for seed in range(400)
    ]
    for measure in ("trips", "drops"):
        assert abs(z_score(*([sum(model.agents.get(measure)) for model in models] for models in (plain, ours)))) < 4


def assert_agree(plain, ours, unlike):
    """Ours are like the plain colonies, and those that lack the feature are not."""

    def gaps(models):
        totals = ([[sum(m.agents.get(n)) for m in side] for side in (plain, models)] for n in ("trips", "drops"))
        return max(abs(z_score(*pair)) for pair in totals)

    assert gaps(ours) < 4 < gaps(unlike)


WALLED = """
    ..........
    ..........
    ..#.......
    ...#TT..#.
    ..HH#T..#.
    ..HH.#..#.
    ......#...
    ..........
    .###...T..
    ..........
"""


def test_it_agrees_with_plain_mesa_among_walls():
    common = {"n_foragers": 8, "max_ticks": 1000}
    plain = [run(PlainForaging(size=10, text=WALLED, rng=seed, **common)) for seed in range(40)]
    maps = WALLED, WALLED.replace("#", ".")
    assert_agree(plain, *([run(ForagingModel(terrain=text, rng=i, **common)) for i in range(400)] for text in maps))


class Fined(Forager):
    fines: float = variable(0.0)

    @njit
    def reward(self, made_trip, parameters):
        owed, self.fines = self.fines, 0.0
        return rules.reward(self, made_trip, parameters) - owed


class Punisher(Fined):
    actions = (*Forager.actions, "punish")
    fine: float = variable(5.0)

    @njit
    def act(self, action, world, rng):
        rules.act(self, action, world, rng)
        if action == 5:
            for other in world.near(self, 1):
                other.fines += self.fine * (other.since_drop == 5)


def test_it_agrees_with_plain_mesa_in_a_colony_that_interacts():
    def ours(seed, fine):
        model = ForagingModel(
            n_foragers=6, width=8, height=8, target_dx=4, target_dy=4, max_ticks=1000, forager_class=Fined, rng=seed
        )
        Punisher.create_agents(model, 6).set("fine", fine)
        return run(model)

    plain = [run(PlainForaging(6, 8, 4, max_ticks=1000, punishers=6, rng=seed)) for seed in range(40)]
    assert_agree(plain, *([ours(seed, fine) for seed in range(400)] for fine in (5, 0)))


@njit
def compiled_level(amount):
    return rules.level(amount)


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_a_level_starts_exactly_at_its_bound(precision):
    for level, bound in enumerate(map(precision, (0, 0.1, 0.25))):
        amounts = np.nextafter(bound, precision(-1)), bound, np.nextafter(bound, precision(1))
        expected = [level, level + (level > 0), level + 1]
        assert list(map(compiled_level, amounts)) == [rules.level(float(amount)) for amount in amounts] == expected
