import numpy as np
import pytest
from PIL import Image

from mesa_models import ForagingModel, StrategyModel, plots, rerun, summarise, sweep, trace_match
from mesa_models.foraging import Action, Birth, Death, Forager, Site, Timeline
from mesa_models.plots import pictures, style
from mesa_models.sweeps import latin_hypercube

OPTIONS = {"seed": 1, "workers": 1, "progress": False}


def test_the_world_is_drawn_with_north_up():
    model = ForagingModel(width=20, height=12, rng=1)
    model.pheromone[Site.HOME, 1, 0] = 1
    (ax,) = plots.plot_world(model).axes
    assert (ax.images[0].origin, ax.get_xlim(), ax.get_ylim()) == ("upper", (-0.5, 19.5), (-0.5, 11.5))
    image = ax.images[0].get_array()
    assert image.shape == (12, 20, 3)
    assert (image[-1, 1] < 255).all() and (image[0, 1] == 255).all()


def test_a_raster_is_the_same_from_a_model_and_from_a_table():
    events = Timeline(Death(2000, count=5), Birth(3000, count=2))
    # Each of the 1,000 columns is a row of the table, and every 37th is the end of a window.
    values = {"events": events, "max_ticks": 6 * 999, "ticks_per_step": 6, "window": 6 * 37}
    values |= {"width": 12, "height": 10, "target_dx": 4, "target_dy": 3}  # so that free-riders appear in time
    table = sweep(ForagingModel, values, record="agents", **OPTIONS)
    from_table, from_model = (
        plots.plot_roles(source).axes[-1].images[0].get_array()
        for source in (table, rerun(ForagingModel, table.iloc[0]))
    )
    assert from_model.shape == (42, 1000, 3)
    assert len(np.unique(from_model.reshape(-1, 3), axis=0)) == len(pictures.ROLE_PIXELS)
    # A table shows a switch at once, and the model's log at the end of the window.
    np.testing.assert_array_equal(from_table[:, ::37], from_model[:, ::37])
    assert (from_table == from_model).all(axis=2).mean() > 0.9


def test_a_policy_shows_the_best_action_in_its_states_place():
    forager = ForagingModel().foragers[0]
    forager.q_table[(2 * 4 + 1) * 6 + 3, Action.WANDER] = 1
    image = plots.plot_policy(forager).axes[0].images[0].get_array()
    assert np.argwhere((image == pictures.pixels([style.ACTION_COLOURS["wander"]])).all(axis=2)).tolist() == [[2, 9]]
    wider = ForagingModel(forager_class=type("Wider", (Forager,), {"n_states": 100})).foragers[0]
    assert plots.plot_policy(wider).axes[0].images[0].get_array().shape == (7, 16, 3)


def test_an_empty_colony_and_a_new_one_can_be_drawn():
    for model in (ForagingModel(), ForagingModel(events=Death(0, fraction=1)).run_to(2000)):
        assert all(plot(model).png(30).startswith(b"\x89PNG") for plot in (plots.plot_world, plots.plot_roles))


def test_a_gif_has_its_frames_and_leaves_the_model_alone(tmp_path):
    model = ForagingModel(max_ticks=500, rng=1)
    plots.save_gif(model, tmp_path / "run.gif", frames=6)
    assert (Image.open(tmp_path / "run.gif").n_frames, model.tick) == (6, 0)


def test_a_trace_is_plotted_with_its_running_payoffs():
    trace = trace_match("always_steal", rounds=50, rng=1)
    assert plots.plot_trace(trace).axes[2].lines[1].get_ydata()[-1] == trace["victim_payoff"].sum()


def test_a_grid_of_two_numbers_is_a_heat_map():
    runs = sweep(StrategyModel, {"theta": [1, 0, 0.5], "punish_cost": [1, 2]}, replicates=2, **OPTIONS)
    ax = plots.plot_summary(summarise(runs, "theft_rate")).axes[0]
    expected = runs.pivot_table("theft_rate", "punish_cost", "theta")
    np.testing.assert_allclose(ax.images[0].get_array(), expected)
    assert ([label.get_text() for label in ax.get_xticklabels()], len(ax.texts)) == (["0", "0.5", "1"], 6)


@pytest.mark.parametrize(
    ("design", "panels"),
    [
        ({}, 1),
        ({"theta": [0, 0.5, 1], "record_agents": [True, False]}, 1),
        ({"record_agents": [True, False]}, 1),
        (latin_hypercube(StrategyModel, {"theta": (0, 1), "punish_cost": (0, 5)}, 12, seed=1), 2),
    ],
)
def test_any_summary_can_be_plotted(design, panels):
    summary = summarise(sweep(StrategyModel, design, replicates=2, **OPTIONS), "theft_rate")
    figure = plots.plot_summary(summary)
    assert len(figure.axes) == panels
    for ax in figure.axes:
        assert set(summary["mean"]) <= {value for line in ax.lines for value in line.get_xydata().flat}
    assert figure.png(30)
