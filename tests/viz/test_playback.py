from mesa_models import ForagingModel
from mesa_models.viz import charts, colony


def test_a_long_run_keeps_a_bounded_history_that_spans_it():
    playback = colony.ColonyPlayback(ForagingModel, {"n_foragers": 2, "rng": 1})
    for tick in range(1, 3000):
        playback.model.run_to(tick)
        playback.observe()
    ticks = [sample.tick for sample in playback._samples]
    assert (ticks[0], ticks[-1]) == (0, 2999)
    assert colony.MAX_SAMPLES // 2 <= len(ticks) <= colony.MAX_SAMPLES


def test_text_in_a_chart_stays_text():
    assert "<script>" not in charts.text(0, 0, "<script>") + charts.keys({"<script>": "red"})
