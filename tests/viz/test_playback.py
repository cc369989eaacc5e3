import io

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from mesa_models import ForagingModel
from mesa_models.foraging import Death
from mesa_models.viz import charts, colony, foraging
from tests.foraging.strategies import SMALL
from tests.helpers import as_status


def test_a_long_run_keeps_a_bounded_history_that_spans_it_and_shows_each_event():
    playback = colony.ColonyPlayback(ForagingModel, {"n_foragers": 2, "window": 10, "rng": 1})
    for tick in range(1, 3000):
        playback.model.run_to(tick)
        playback.observe()
        if tick == 777:
            playback.intervene(Death(fraction=1), "")
    ticks = [sample.tick for sample in playback._samples]
    assert (ticks[0], ticks[-1]) == (0, 2999)
    assert colony.MAX_SAMPLES // 2 <= len(ticks) <= colony.MAX_SAMPLES + 2
    assert [len(sample.roles) for sample in playback._samples if sample.tick == 777] == [2, 0]


@given(st.lists(st.integers(1, 10) | st.sampled_from([*foraging.INTERVENTIONS, "move", "discount"]), max_size=12))
def test_the_download_is_the_page_and_the_faint_line_is_the_colony_left_alone(acts):
    values = SMALL | {"window": 5, "rng": 1}
    playback = colony.ColonyPlayback(ForagingModel, values)
    for act in acts:
        if isinstance(act, int):
            playback.frame(act)
        elif act in foraging.INTERVENTIONS:
            playback.intervene(*foraging.INTERVENTIONS[act])
        else:
            playback.move_target() if act == "move" else playback.change(act, 0.9)
    row = pd.read_csv(io.StringIO(playback.csv())).iloc[-1]
    assert playback.status.removesuffix(", frozen") == as_status(row)
    if playback.events:
        alone = ForagingModel(**values).run_to(row["tick"])
        assert str(playback._samples[-1].untouched_rate) == str(alone.trip_rate)


def test_there_is_no_trail_without_foragers():
    colonies = (colony.ColonyPlayback(ForagingModel, {"rng": seed}) for seed in range(20))
    playback = next(p for p in colonies if p.model.run_to(20_000).trail)
    assert playback.has_trail
    playback.intervene(Death(fraction=1), "")
    assert "no trail" in playback.status


def test_text_in_a_chart_stays_text():
    assert "<script>" not in charts.text(0, 0, "<script>") + charts.keys({"<script>": "red"})
