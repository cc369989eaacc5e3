"""Whatever is changed on a live colony is carried by a branch, a pickle and a checkpoint, or refused."""

import pickle
from contextlib import suppress

import mesa
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mesa.discrete_space import CellAgent

from mesa_models import ForagingModel, ParameterError
from mesa_models.foraging import CheckpointError, Forager, Site, Turnover
from tests.foraging.kinds import Orchard, Warden
from tests.foraging.strategies import SMALL, events
from tests.helpers import rows, run

CLOCK = hasattr(mesa.Model, "schedule_event")


def anyone(model, rng):
    return model.foragers[rng.integers(model.population)] if model.population else Forager(model)


def anywhere(model, rng):
    return rng.integers(model.width), rng.integers(model.height)


def set_site(model, rng):
    for _ in range(rng.integers(1, 15)):
        if model.layer("site")[place := anywhere(model, rng)] != Site.HOME:
            model.layer("site")[place] = rng.integers(4)


def move(model, rng):
    with suppress(ParameterError):  # into a wall
        anyone(model, rng).cell = model.grid[anywhere(model, rng)]


EDITS = [
    set_site,
    move,
    lambda model, rng: model.run_to(min(model.tick + int(rng.integers(150)), 500)),
    lambda model, rng: model.layer("food").__setitem__(anywhere(model, rng), 9 * rng.random()),
    lambda model, rng: model.grid.food.modify_cells(lambda amount: amount / 2),
    lambda model, rng: model.pheromone.__setitem__((0, *anywhere(model, rng)), rng.random()),
    lambda model, rng: Warden(model),
    lambda model, rng: anyone(model, rng).remove(),
    lambda model, rng: anyone(model, rng).give_birth("shared"),
    lambda model, rng: anyone(model, rng).take_place_of(anyone(model, rng)),
    lambda model, rng: setattr(
        anyone(model, rng), rng.choice(["fines", "zeal", "discount", "learning_rate"]), rng.random()
    ),
    lambda model, rng: setattr(anyone(model, rng), "nickname", "ant"),
    lambda model, rng: setattr(model, rng.choice(["growth", "discount", "exploration_rate"]), rng.random()),
    lambda model, rng: model.apply(Turnover(every=int(rng.integers(30, 90)))),
    lambda model, rng: model.reset_rng(int(rng.integers(9))),
]


def everything_in(model):
    foragers = [
        (type(f), f.coordinate, f.fines, f.zeal, f.discount, f.q_table.tobytes(), vars(f).get("nickname"))
        for f in model.foragers
    ]
    assert model.food is model.layer("food")
    assert all(forager in model.grid[forager.coordinate].agents for forager in model.foragers)
    layers = [getattr(model.grid, name).data.tobytes() for name in ("food", "site", "home_pheromone")]
    return model.world.food.tobytes(), rows(model).to_csv(), model.event_log.to_csv(), foragers, layers


@settings(max_examples=100)
@given(st.lists(st.sampled_from(EDITS) | events, max_size=12), st.integers(0, 99))
def test_every_copy_of_an_edited_colony_goes_on_as_it_does(tmp_path, edits, seed):
    model, rng = Orchard(**SMALL, rng=seed), np.random.default_rng(seed)
    Warden(model)
    for edit in edits:
        with suppress(ParameterError):  # A birth needs a home, and a moved target may have covered it.
            edit(model, rng) if callable(edit) else model.apply(edit)
    model.save(tmp_path / "colony")
    copies = [model.branch(), pickle.loads(pickle.dumps(model)), Orchard.load(tmp_path / "colony")]
    expected = everything_in(run(model))
    for twin in copies:
        assert everything_in(run(twin)) == expected


def test_a_terrain_and_a_later_one_survive_a_checkpoint(tmp_path):
    later = ForagingModel(terrain="arena").layer("site").copy()
    later[5, 2:9] = Site.WALL
    model = ForagingModel(terrain="arena", max_ticks=900, rng=1).run_to(100)
    model.terrain = later
    model.run_to(200).save(tmp_path / "colony")
    loaded = ForagingModel.load(tmp_path / "colony")
    assert (loaded.initial_parameters.terrain.name, loaded.terrain) == ("arena", model.terrain)
    assert run(loaded).pheromone.tobytes() == run(model).pheromone.tobytes()


def test_a_layer_that_was_added_later_is_kept_with_its_type(tmp_path):
    model = ForagingModel(**SMALL)
    model.visits = model.grid.create_property_layer("visits", 3, int)
    model.save(tmp_path / "colony")
    for twin in (model.branch(), pickle.loads(pickle.dumps(model)), ForagingModel.load(tmp_path / "colony")):
        twin.visits.data[1, 1] += 1
        assert (twin.grid[1, 1].visits, twin.layer("visits").dtype, model.grid[1, 1].visits) == (4, int, 3)


def test_a_checkpoint_names_a_class_that_it_cannot_find(tmp_path):
    model = ForagingModel(**SMALL)
    kind = type("Fleeting", (Forager,), {})
    kind(model)
    model.save(tmp_path / "colony")
    kind.__name__ = "Gone"
    with pytest.raises(CheckpointError, match="class Fleeting"):
        ForagingModel.load(tmp_path / "colony")


def test_other_agents_and_what_is_on_cells_are_branched_and_never_saved(tmp_path):
    model = ForagingModel(**SMALL)
    model.grid[1, 1].properties["note"] = "here"
    with pytest.raises(CheckpointError, match="on a cell"):
        model.save(tmp_path / "colony")
    CellAgent(model).cell = model.grid[1, 1]
    with pytest.raises(CheckpointError, match="no foragers"):
        model.save(tmp_path / "colony")
    for twin in (model.branch(), pickle.loads(pickle.dumps(model))):
        (other,) = twin.agents_by_type[CellAgent]
        assert other.cell is twin.grid[1, 1] is not model.grid[1, 1]
        assert (other in other.cell.agents, other.cell.properties) == (True, {"note": "here"})


def test_what_cannot_be_copied_or_cannot_act_is_refused():
    model = ForagingModel(**SMALL)
    with pytest.raises(ParameterError, match=r"Site\.WALL"):
        model.grid[0, 0].disconnect(model.grid[0, 1])
    model.corner = model.pheromone[0, :2]
    with pytest.raises(ParameterError, match="corner"):
        model.branch()


class Rained(ForagingModel):
    def rain(self):
        self.pheromone[:] = 0


def drizzle():
    pass


if CLOCK:

    @pytest.mark.parametrize("recurring", [False, True])
    def test_mesas_scheduled_events_are_branched_or_refused(tmp_path, recurring):
        def scheduled(function):
            model = Rained(**SMALL, rng=1)
            if recurring:
                model.schedule_recurring(function(model), mesa.time.Schedule(interval=2, start=2.5))
            else:
                model.schedule_event(function(model), at=3.5)
            return model.run_to(100)

        model = scheduled(lambda model: model.rain)
        with pytest.raises(CheckpointError, match="scheduled"):
            model.save(tmp_path / "colony")
        twins = [model.branch(), pickle.loads(pickle.dumps(model)), model]
        assert len({run(twin).pheromone.tobytes() for twin in twins}) == 1
        assert model.pheromone.tobytes() != run(Rained(**SMALL, rng=1)).pheromone.tobytes()
        with pytest.raises(ParameterError, match="drizzle"):
            scheduled(lambda model: drizzle).branch()
