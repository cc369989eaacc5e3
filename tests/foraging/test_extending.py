"""Variables, actions, neighbours, layers and mixed colonies."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from mesa_models import ForagingModel, ParameterError, RuleError, parameter, sweep, trait, variable
from mesa_models.foraging import Action, Birth, Forager, Site, Turnover, rules
from mesa_models.foraging.running import why_in_python
from tests.foraging.kinds import PUNISH, Eater, Orchard, PlainEater, PlainOrchard, PlainWarden, Warden
from tests.foraging.strategies import SMALL
from tests.helpers import rows, run


def state_of(model):
    foragers = [(f.row.tolist()[:2], f.trips, f.q_table.tobytes()) for f in model.foragers]
    return rows(model).to_csv(), model.pheromone.tobytes(), foragers


def with_wardens(kind, **values):
    model = ForagingModel(**SMALL | values, rng=3)
    kind.create_agents(model, 4)
    return model


# Variables


class Slow(Forager):
    learning_rate = 0.05


def test_a_rate_is_the_agents_else_its_classs_else_the_models():
    model = ForagingModel(n_foragers=2, learning_rate=0.3, rng=0)
    plain, own = model.foragers
    slow, own.learning_rate = Slow(model), 0.0
    assert [f.learning_rate for f in model.foragers] == [0.3, 0, 0.05]
    model.run_to(2)
    assert [f.q_table.sum() for f in model.foragers] == pytest.approx([-0.3, 0, -0.05])
    model.learning_rate = 0.9
    assert [f.learning_rate for f in (plain, own, slow, Forager(model), Slow(model))] == [0.9, 0.9, 0.05, 0.9, 0.05]


def test_a_rate_on_a_class_gives_the_run_of_that_rate_on_the_model():
    by_class = type("Far", (Forager,), {"discount": 0.9})
    by_class.exploration_rate = 0.3
    expected = ForagingModel(**SMALL, discount=0.9, initial_exploration_rate=0.3, rng=1)
    model = ForagingModel(**SMALL, forager_class=by_class, rng=1)
    assert state_of(run(model.branch())) == state_of(run(expected))
    by_class.discount = 0.1
    with pytest.raises(ParameterError, match="after it had joined"):
        model.step()


def test_a_variable_has_its_annotations_type_and_can_be_recorded():
    class Counter(Forager):
        spent: float = variable(0)
        turns = variable(0)
        tired: bool = variable(False)

        @njit
        def reward(self, made_trip, parameters):
            self.spent, self.turns, self.tired = self.spent + 0.5, self.turns + 1, self.turns > 5
            return 0.0

    class Recorded(ForagingModel):
        agent_columns = ("class_name", "spent", "turns", "tired")

    model = Recorded(n_foragers=1, max_ticks=10, forager_class=Counter, record_agents=True)
    Forager(model)
    last = run(model).datacollector.get_agent_vars_dataframe().tail(2)
    assert last.to_numpy().tolist() == [["Counter", 4.5, 9, True], ["Forager", 0, 0, False]]


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"learning_rate": 2}, "from 0 up to 1"),
        ({"trips": 5}, "overwritten at birth"),
        ({"cell": variable(0)}, "taken"),
        ({"model": variable(0)}, "taken"),
        ({"memory": variable([0, 1])}, "one float, int or bool"),
        ({"mood": variable("no_such")}, "no such numeric parameter"),
        ({"actions": ("punish",)}, "actions must be"),
        ({"sense": lambda self, home, target, neighbours: 0}, "only world, parameters, rng"),
    ],
)
def test_a_bad_declaration_is_refused(members, message):
    with pytest.raises((TypeError, ParameterError, RuleError), match=message):
        ForagingModel(forager_class=type("Bad", (Forager,), members)).step()


@pytest.mark.parametrize(("name", "value"), [("discount", 1.5), ("discount", np.nan), ("trips", 0.5), ("pos", (1, 1))])
def test_a_bad_value_is_refused(name, value):
    with pytest.raises(ParameterError, match=name):
        setattr(ForagingModel().foragers[0], name, value)


def test_two_classes_must_agree_on_a_variable():
    model = with_wardens(Warden)
    for members in ({"fines": variable(0)}, {"fines": 3.0}):
        with pytest.raises(ParameterError, match="another class"):
            type("Other", (Forager,), members)(model)
    assert model.population == len(model.agents) == 12


def test_a_child_has_its_parents_traits_plus_a_step_and_its_other_variables_afresh():
    class Heir(Forager):
        purse: float = variable(1.0)
        taste: float = trait("first_taste", mutation="mutation_size")
        learning_rate = trait(0.5, mutation=10)
        bold: bool = trait(False, mutation=0.25)

    class Tasted(ForagingModel):
        class Parameters(ForagingModel.Parameters):
            first_taste: float = parameter(2.0, "")
            mutation_size: float = parameter(0.5, "")

    model = Tasted(n_foragers=1, forager_class=Heir, rng=0)
    (parent,) = model.foragers
    parent.purse, parent.taste = 9, parent.taste + 1
    model.apply(Birth(count=2000, inherit="blank"))
    purse, taste, rate, bold = np.array(model.agents.get(["purse", "taste", "learning_rate", "bold"])[1:]).T
    assert set(purse) == {1}
    assert (taste.mean(), taste.std(), bold.mean()) == pytest.approx((3, 0.5, 0.25), abs=0.05)
    assert (rate.min(), rate.max()) == (0, 1)


# Mixed colonies, actions and neighbours


@pytest.mark.parametrize("scheduler", ["sequential", "random", "parallel"])
def test_a_mixed_colony_that_interacts_is_compiled_and_runs_as_in_python(scheduler):
    values = {"scheduler": scheduler, "events": Turnover(100, every=70, count=2), "initial_exploration_rate": 0.5}
    compiled, plain = with_wardens(Warden, **values), with_wardens(PlainWarden, **values)
    assert (why_in_python(compiled), why_in_python(plain)) == (None, "PlainWarden.reward is not under @njit")
    assert state_of(run(compiled)) == state_of(run(plain))
    assert compiled.agents.get("fines") == plain.agents.get("fines")
    assert any(compiled.agents.get("fines"))


def test_compiled_rules_do_the_same_in_a_colony_that_steps_in_python():
    compiled, plain = with_wardens(Warden), with_wardens(Warden)
    plain.foragers[0].advance = lambda: None
    assert state_of(run(compiled)) == state_of(run(plain))


def test_in_a_worker_too_a_forager_has_another_classs_variable():
    class Giver(Forager):
        gifts_from_afar: int = variable(0)

        def advance(self):
            self.model.foragers[0].gifts_from_afar += 1

    class Gifted(ForagingModel):
        agent_columns = ("gifts_from_afar",)

        def setup(self):
            super().setup()
            Giver(self)

    runs = sweep(Gifted, {"n_foragers": 1, "max_ticks": 5}, replicates=4, record="agents", workers=2, progress=False)
    assert runs.query("tick == 5")["gifts_from_afar"].tolist() == [5, 0] * 4


def test_python_is_announced_once_and_left_when_its_cause_has_died(capsys):
    class Chatty(Forager):
        def sense(self, home, target):
            return 0

    model = ForagingModel(**SMALL)
    chatty = Chatty(model)
    model.run_to(3)
    assert capsys.readouterr().err.count("because Chatty.sense is not under @njit") == 1
    chatty.remove()
    assert why_in_python(model) is None
    assert run(model).finished


def test_without_drops_an_own_action_keeps_its_number():
    class Resting(Forager):
        actions = (*Forager.actions, *(f"rest {i}" for i in range(9)))

    model = ForagingModel(forager_class=Resting, n_foragers=3000, can_drop=False, initial_exploration_rate=0, rng=0)
    starts = model.agents.get("location")
    counts = np.bincount(model.run_to(1).agents.get("action"))
    assert not counts[[Action.DROP_HOME, Action.DROP_TARGET]].any()
    assert abs(np.delete(counts, [3, 4]) - 250).max() < 70
    assert [f.location == start for f, start in zip(model.agents, starts, strict=True)] == [
        f.action >= PUNISH for f in model.agents
    ]
    assert not model.pheromone.any()


def test_an_act_that_drops_in_place_of_its_action_drops_what_it_says():
    class Contrary(Forager):
        def act(self, action, world, rng):
            super().act(Action.DROP_TARGET, world, rng)

    model = ForagingModel(forager_class=Contrary, n_foragers=5).run_to(5)
    assert (model.pheromone[Site.HOME].any(), model.agents.get("target_drops")) == (False, [5] * 5)


class Looker(Forager):
    radius: int = variable(1)
    seen: float = variable(0.0)

    @njit
    def act(self, action, world, rng):
        others, self.seen = world.near(self, radius=self.radius), 0.0
        for i in range(len(others)):
            self.seen += (i + 1) * others[i].place


@given(st.integers(6, 12), st.integers(3, 9), st.integers(1, 60), st.integers(0, 7), st.integers(0, 99))
def test_near_gives_those_within_reach_in_their_order(width, height, n, radius, seed):
    model = ForagingModel(width=width, height=height, target_dx=3, target_dy=0, n_foragers=n, rng=seed).run_to(9)
    model.foragers[0].take_place_of(model.foragers[-1])
    looker = Looker(model)
    looker.radius = radius
    model.run_to(20)
    gaps = abs(np.array([f.coordinate for f in model.foragers]) - looker.coordinate)
    is_near = np.minimum(gaps, (width, height) - gaps).max(axis=1) <= radius
    expected = [f for f, near in zip(model.foragers, is_near, strict=True) if near and f is not looker]
    assert model.world.near(looker, radius) == expected
    assert looker.seen == sum(i * f.place for i, f in enumerate(expected, 1))


def gossips(self, action, world, rng):
    rules.act(self, action, world, rng)
    for other in world.near(self, 2):
        self.seen += len(world.near(other, 1))


def test_near_sees_a_move_that_the_same_rule_has_just_made():
    ways = {"act": gossips}, {"act": njit(gossips)}, {"act": njit(gossips), "advance": lambda self: None}
    models = (ForagingModel(n_foragers=6, forager_class=type("Gossip", (Looker,), way), rng=1) for way in ways)
    plain, compiled, compiled_in_python = (model.run_to(30).agents.get("seen") for model in models)
    assert plain == compiled == compiled_in_python != [0] * 6


def test_an_exploration_rate_is_inherited_as_it_was_at_birth():
    curious = type("Curious", (Forager,), {"exploration_rate": trait(0.3, mutation=0.01)})
    model = ForagingModel(n_foragers=1, forager_class=curious, rng=0)
    for tick in (1000, 2000):
        assert model.run_to(tick).foragers[-1].give_birth().exploration_rate == pytest.approx(0.3, abs=0.1)


def cheats(self, action, world, rng, parameters):
    parameters.trip_reward += 1


def overreaches(self, action, world, rng):
    self.exploration_rate += 1


def pushes(self, action, world, rng):
    for other in world.near(self, 3):
        other.location += 10**6


def builds(self, action, world, rng):
    world.sites[world.locate(0, 0)] = Site.WALL.value


def climbs(self, action, world, rng):
    self.location = world.locate(0, 0)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (cheats, "parameter trip_reward"),
        (overreaches, "exploration_rate out of its range"),
        (pushes, "only its own"),
        (builds, "walls; do that"),
        (climbs, "out of walls"),
    ],
)
def test_a_compiled_rule_cannot_break_the_world(act, message):
    terrain = "arena" if act is climbs else None
    with pytest.raises(RuleError, match=message):
        ForagingModel(forager_class=type("Bad", (Forager,), {"act": njit(act)}), terrain=terrain).step()


def test_a_compiled_rule_can_find_its_way():
    class Eastbound(Forager):
        @njit
        def act(self, action, world, rng):
            self.location = world.neighbour(self.location, 2)
            self.trips = world.coordinates(self.location)[0] + 100 * world.tick

    model = ForagingModel(terrain="H...#\n.....\n.T...", forager_class=Eastbound, n_foragers=1).run_to(9)
    assert (model.foragers[0].coordinate, model.foragers[0].trips) == ((3, 2), 803)


# Layers


def test_food_runs_out_and_grows_back_alike_in_python_and_compiled():
    bare = run(Orchard(**SMALL | {"max_ticks": 20_000}, rng=1))
    assert sum(bare.agents.get("trips")) == 27
    assert np.array_equal(bare.grid.food.data == 0, bare.layer("site") == Site.TARGET)
    models = [
        run(model(**SMALL, forager_class=kind, growth=0.1, rng=1))
        for model, kind in ((Orchard, Eater), (PlainOrchard, Eater), (Orchard, PlainEater))
    ]
    assert [why_in_python(model) is None for model in models] == [True, False, False]
    assert len({(repr(state_of(model)), model.food.tobytes()) for model in models}) == 1
    assert models[0].food.max() == pytest.approx(9)


def test_mesas_own_ways_to_make_and_change_a_layer_reach_the_rules():
    model = ForagingModel(**SMALL, rng=1)
    food = model.grid.create_property_layer("food", 1.0)
    food.modify_cells(lambda amount: amount + 2)
    model.grid.home_pheromone.modify_cells(lambda amount: amount + 0.5)
    model.grid[2, 3].food += 1
    assert (model.world.food[model.world.locate(2, 3)], model.layer("food").min()) == (4, 3)
    assert (model.pheromone[Site.HOME] == 0.5).all()
    model.grid.remove_property_layer("food")
    assert not hasattr(model.world, "food")


@pytest.mark.parametrize(("name", "values"), [("near", 0), ("site", 0), ("agents", 0), ("food", np.zeros((3, 3)))])
def test_a_bad_layer_is_refused(name, values):
    with pytest.raises(ParameterError, match=name):
        ForagingModel().add_layer(name, values)


def test_a_rule_that_reads_a_missing_layer_names_it():
    class Hungry(Forager):
        @njit
        def sense(self, home, target, world):
            return rules.sense(self, home, world.honey[self.location])

    with pytest.raises(RuleError, match="honey"):
        ForagingModel(forager_class=Hungry).step()
