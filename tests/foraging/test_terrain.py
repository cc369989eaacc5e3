import pickle

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from mesa_models import ForagingModel, ParameterError, load, rerun, sweep
from mesa_models.foraging import MAPS, READINGS, Action, Forager, MoveTarget, SetParameter, Site, Terrain
from mesa_models.foraging.state import HEADINGS
from tests.helpers import rows, run

CLEAN = "H..#.\n..#..\n....T"
ROOM = """
    ............
    .HH....###..
    .HH...#...#.
    ......#...#.
    ..T....###..
    ............
"""


@st.composite
def site_arrays(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    walls = draw(st.floats(0, 0.6))
    shape = draw(st.tuples(st.integers(3, 70), st.integers(3, 70)))
    sites = rng.choice([Site.NONE, Site.WALL], shape, p=[1 - walls, walls])
    sites[0, :3] = Site.HOME, Site.NONE, Site.TARGET
    return sites


def test_the_first_line_is_the_top():
    terrain = Terrain.from_text(CLEAN)
    assert (terrain.width, terrain.height) == (5, 3)
    assert [terrain.sites[at] for at in ((0, 2), (3, 2), (4, 0), (0, 0))] == [
        Site.HOME,
        Site.WALL,
        Site.TARGET,
        Site.NONE,
    ]
    assert np.array_equal(ForagingModel(terrain=terrain).grid.site.data, terrain.sites)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("\n", "\r\n") + "\r\n\r\n", "utf-8-sig"),
        ("\n\n" + CLEAN.lower().replace("\n", "  \n\n"), "utf-16"),
        ("\n".join(";".join(line) for line in CLEAN.split()) + "\n;;;;\n", "cp1252"),
        ("\n".join("   " + "\t".join(line) for line in CLEAN.split()), "utf-8"),
    ],
)
def test_a_map_as_people_save_it_reads_as_the_clean_one(tmp_path, text, encoding):
    (tmp_path / "map.txt").write_bytes(text.encode(encoding))
    assert Terrain.from_file(tmp_path / "map.txt") == Terrain.from_text(text) == Terrain.from_text(CLEAN)


def test_arrays_of_sites_and_of_characters_give_the_same_map():
    terrain = Terrain.from_text(CLEAN)
    assert Terrain.from_array(terrain.sites) == Terrain.from_array([list(line) for line in CLEAN.split()]) == terrain


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("\n  H..\n  .x.\n  ..T", "'x' at line 3, column 4"),
        ("My map\n" + CLEAN, "'M' at line 1, column 1"),
        ("H...\n..\n...T", "line 2, column 3"),
        ("H..\n...\n...", "no target"),
        ("H.T\n...", "from 3 to 2,000"),
        ("H#.#\n##T#\n####", "bar every way"),
        (np.zeros((5, 5)), "0 is a home"),
        (np.full((5, 5), 7), r"7 at \[0, 0\]"),
        (np.zeros((5, 5), bool), "Site values"),
        ("no_such_map", "one of arena"),
    ],
)
def test_a_bad_map_is_refused_with_its_cause(given, message):
    with pytest.raises(ParameterError, match=message):
        ForagingModel(terrain=given)


@pytest.mark.parametrize(
    ("values", "message"),
    [({"width": 9}, "terrain is 5x3"), ({"target_dx": 2}, "no effect"), ({"events": MoveTarget(5)}, "MoveTarget")],
)
def test_what_a_map_overrules_is_refused(values, message):
    with pytest.raises(ParameterError, match=message):
        ForagingModel(terrain=CLEAN, **values)


def test_the_papers_world_as_a_map_gives_the_same_run():
    plain = ForagingModel(**READINGS["code"], max_ticks=3000, rng=1)
    mapped = ForagingModel(**READINGS["code"], terrain=plain.layer("site"), max_ticks=3000, rng=1)
    assert rows(run(mapped)).equals(rows(run(plain)))


def can_pass(is_wall, dx, dy):
    def shifted(x, y):
        return np.roll(is_wall, (-x, -y), (0, 1))

    return ~(shifted(dx, dy) | (shifted(dx, 0) & shifted(0, dy)))


@given(site_arrays(), st.floats(0, 1), st.floats(0, 1), st.booleans())
def test_the_field_counts_a_hidden_neighbour_as_the_cell_itself(sites, evaporation, dispersion, sparse):
    model = ForagingModel(terrain=sites, evaporation_rate=evaporation, dispersion_rate=dispersion, ticks_per_step=1)
    model.remove_all_agents()
    is_wall, rng = sites == Site.WALL, np.random.default_rng(0)
    model.pheromone[:] = rng.random(model.pheromone.shape) * (
        rng.random(model.pheromone.shape) < (0.003 if sparse else 1)
    )
    for _ in range(4):
        old = model.pheromone * ~is_wall * 1.0
        around = [np.where(can_pass(is_wall, dx, dy), np.roll(old, (-dx, -dy), (1, 2)), old) for dx, dy in HEADINGS]
        raw = evaporation * (old + dispersion * (np.mean(around, axis=0) - old)) * ~is_wall
        model.step()
        clear = abs(raw - 0.001) > 1e-6
        np.testing.assert_allclose(model.pheromone[clear], np.where(raw < 0.001, 0, raw)[clear], atol=1e-6)


@given(site_arrays(), st.floats(0, 1))
def test_with_no_evaporation_the_total_is_conserved(sites, dispersion):
    model = ForagingModel(terrain=sites, evaporation_rate=1, dispersion_rate=dispersion)
    model.remove_all_agents()
    model.pheromone[:] = np.random.default_rng(0).uniform(0.1, 0.9, model.pheromone.shape) * (sites != Site.WALL)
    before = model.pheromone.sum(dtype=float)
    assert model.run_to(50).pheromone.sum(dtype=float) == pytest.approx(before, rel=1e-5)


@given(site_arrays())
def test_foragers_take_only_open_steps(sites):
    assume(sites.size < 900)
    model = ForagingModel(terrain=sites, n_foragers=10, initial_exploration_rate=1, ticks_per_step=1, rng=0)
    is_wall = sites == Site.WALL
    for _ in range(60):
        before = [forager.coordinate for forager in model.foragers]
        model.step()
        for (x, y), forager in zip(before, model.foragers, strict=True):
            dx, dy = HEADINGS[forager.heading]
            assert not is_wall[forager.coordinate]
            if forager.coordinate != (x, y):
                assert forager.coordinate == ((x + dx) % model.width, (y + dy) % model.height)
                assert can_pass(is_wall, dx, dy)[x, y]


def test_a_room_sealed_only_at_its_corners_stays_empty():
    model = ForagingModel(terrain=ROOM, dispersion_rate=0.5, evaporation_rate=1, rng=0).run_to(2000)
    assert not model.pheromone[:, 7:10, 2:4].any()
    assert model.pheromone[:, 6, 1].all()


@pytest.mark.parametrize("action", [Action.WANDER, Action.FOLLOW_HOME])
def test_at_a_dead_end_a_forager_turns_around_and_stays(action):
    model = ForagingModel(terrain="#####\n#.H.T\n#####", n_foragers=1, initial_exploration_rate=0, rng=0)
    (forager,) = model.foragers
    forager.cell, forager.heading, forager.q_table[:, action] = model.grid[1, 1], 6, 1
    model.run_to(1)
    assert (forager.coordinate, forager.heading) == ((1, 1), 2)


def test_foragers_start_on_every_home_cell_alike():
    model = ForagingModel(terrain="H....\nH..T.\nH...H", n_foragers=4000, rng=0)
    places, counts = np.unique([forager.coordinate for forager in model.foragers], axis=0, return_counts=True)
    assert places.tolist() == [[0, 0], [0, 1], [0, 2], [4, 0]]
    assert abs(counts - 1000).max() < 130


def test_efficiency_is_against_the_shortest_walk():
    model = ForagingModel(terrain="#######\n#H.#.T#\n#..#..#\n#.....#\n#######", rng=0).run_to(1000)
    assert model.efficiency == pytest.approx(model.trip_rate * 8 / 1000)


def test_a_wall_that_is_built_acts_and_moves_foragers_aside():
    walled = ROOM.replace(".HH....###..", ".H#....###..").replace(".HH...#", ".##...#")
    by_event = ForagingModel(terrain=ROOM, events=SetParameter(0, "terrain", walled), max_ticks=300, rng=0)
    by_hand = ForagingModel(terrain=ROOM, max_ticks=300, rng=0)
    by_hand.grid.site.data = Terrain.from_text(walled).sites
    for tick in range(1, 300):
        places = [[forager.coordinate for forager in model.run_to(tick).foragers] for model in (by_event, by_hand)]
        assert places[0] == places[1]
        assert all(by_hand.layer("site")[place] != Site.WALL for place in places[0])
    with pytest.raises(ParameterError, match="no wall"):
        by_hand.foragers[0].cell = by_hand.grid[2, 4]


def test_a_bad_edit_to_the_sites_can_be_undone():
    model = ForagingModel(rng=0)
    model.layer("site")[0, 0] = 9
    with pytest.raises(ParameterError, match="must be a Site"):
        model.step()
    model.layer("site")[0, 0] = Site.NONE
    assert rows(model.run_to(1000)).equals(rows(ForagingModel(rng=0).run_to(1000)))
    model.layer("site")[:] = Site.NONE
    with pytest.raises(ParameterError, match="no home"):
        Forager(model)
    assert model.population == len(model.agents) == 40


def test_maps_in_a_sweep_are_told_apart_by_content(tmp_path):
    first, second = Terrain.from_text(CLEAN), Terrain.from_text(CLEAN.replace("#", "."))
    options = {"fixed": {"max_ticks": 1000}, "seed": 1, "workers": 1, "progress": False}
    runs = sweep(ForagingModel, {"terrain": [first, second, "arena"]}, out=tmp_path, **options)
    assert runs["terrain"].tolist() == ["map of 5x3", "map of 5x3 #2", "arena"]
    assert load(tmp_path).equals(sweep(ForagingModel, {"terrain": [first, second, "arena"]}, out=tmp_path, **options))
    renamed = pickle.loads(pickle.dumps(Terrain.from_text(CLEAN, "mine")))
    assert sweep(ForagingModel, {"terrain": renamed}, **options)["seed"][0] == runs["seed"][0]
    assert rerun(ForagingModel, runs.iloc[1], terrain=second).trip_rate == runs["trip_rate"][1]
    assert rerun(ForagingModel, sweep(ForagingModel, {"terrain": [None, "gate"]}, **options).iloc[0]).terrain is None
    assert rerun(ForagingModel, runs.iloc[2]).trip_rate == runs["trip_rate"][2]


@pytest.mark.parametrize("name", MAPS)
def test_on_each_built_in_map_a_trail_takes_pheromone(name):
    def trails(**values):
        return sum(
            ForagingModel(terrain=name, **READINGS["code"], **values, rng=i).run_to(20_000).trail for i in range(8)
        )

    assert trails(can_drop=False) == 0
    assert trails() >= 2
