import re
import time

import pandas as pd
import pytest

from tests.viz.browser import choose, download, frames_a_second, press, serve, slider

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("server") / "log", "-m", "solara", "run", "mesa_models/foraging_viz.py") as app:
        yield app


def tick(page):
    return int(re.search(r"Tick ([\d,]+)", page.locator(".status").inner_text())[1].replace(",", ""))


def test_play_pause_step_and_reset(page, expect):
    expect(page.locator(".status")).to_contain_text("Tick 20,000")
    assert page.locator(".world circle").count() == 41  # one is ringed
    press(page, "▶")
    expect(page.locator(".status")).to_contain_text(re.compile(r"Tick (2[3-9]|[3-9]\d),"))
    print(f"{frames_a_second(page):.0f} frames a second")
    press(page, "❚❚")
    expect(page.get_by_role("button", name="Step")).to_be_enabled()
    time.sleep(1)
    paused = tick(page)
    press(page, "Step")
    expect(page.locator(".status")).to_contain_text(f"Tick {paused + 100:,}")
    press(page, "Reset")
    expect(page.locator(".status")).to_contain_text("Tick 0:")


def test_each_button_acts_and_the_python_lines_repeat_the_run(page, expect):
    choose(page, "scheduler", "random")
    slider(page, "evaporation rate").press("ArrowLeft")
    expect(page.get_by_text("evaporation rate: 0.985")).to_be_visible()
    press(page, "▶")
    for name in (
        *("Add children of free-riders", "Add children of droppers", "Remove half the droppers", "Remove free-riders"),
        *("Freeze learning", "Move the target", "Remove all droppers"),
    ):
        press(page, name)
        expect(page.locator(".note")).to_contain_text(re.compile(f"{name}: \\d+ foragers affected"))
    press(page, "❚❚")
    press(page, "Python")
    time.sleep(1)
    script = page.locator("pre").inner_text()
    shown = pd.read_csv(download(page, "Download the run as CSV")).iloc[-1]
    exec(script, made := {})
    model = made["model"]
    assert (len(model.event_log), model.scheduler, model.evaporation_rate, model.learning) == (
        9,
        "random",
        0.985,
        False,
    )
    assert model.tick == tick(page) == shown["tick"]
    assert (
        f"{model.droppers} droppers, {model.free_riders} free-riders of {model.population}"
        in page.locator(".status").inner_text()
    )
    assert (model.role_switches, model.trip_rate) == pytest.approx(
        (shown["role_switches"], shown["trip_rate"]), nan_ok=True
    )


def test_picking_a_forager_shows_its_policy(page, expect):
    before = page.locator(".policy img").get_attribute("src")
    choose(page, "forager (ringed)", "3")
    expect(page.locator(".followed")).to_contain_text("Forager 3:")
    expect(page.locator(".policy img")).not_to_have_attribute("src", before)


def test_a_bad_combination_gets_a_message_and_a_good_one_starts_on_reset(page, expect):
    for axis in ("target dx", "target dy"):
        for offset in (4, 3, 2):
            slider(page, axis).press("ArrowLeft")
            expect(page.get_by_text(f"{axis}: {offset}")).to_be_visible()
    expect(page.locator(".v-alert")).to_contain_text("overlap the home")
    press(page, "Reset")
    slider(page, "target dx").press("End")
    slider(page, "n foragers").press("Home")
    expect(page.locator(".v-alert")).to_contain_text("Press Reset")
    expect(page.get_by_text("n foragers: 1", exact=True)).to_be_visible()
    press(page, "Reset")
    expect(page.locator(".status")).to_contain_text("of 1")
    page.get_by_label("seed").fill("<b>seven")
    page.get_by_label("seed").press("Enter")
    expect(page.locator(".v-alert")).to_contain_text("'<b>seven'")


@pytest.mark.parametrize("end", ["Home", "End"])
def test_no_position_of_the_sliders_stops_the_page(page, expect, end):
    press(page, "▶")
    for thumb in page.locator(".v-slider__thumb-container").all():
        thumb.press(end)
    press(page, "Reset")
    expect(page.locator(".status")).to_contain_text("Tick 0:")
    for name in (
        "Step",
        "Remove all droppers",
        "Remove free-riders",
        "Add children of droppers",
        "Move the target",
        "▶",
    ):
        press(page, name)
    expect(page.locator(".status")).to_contain_text(re.compile(r"Tick (\d\d|\d+,)"))


def test_two_tabs_do_not_share_a_model(app, page, expect):
    press(page, "Remove all droppers")
    expect(page.locator(".status")).to_contain_text(" 0 droppers")
    with app.open() as other:
        press(other, "Step")
        expect(other.locator(".status")).to_contain_text(re.compile("Tick 20,100.*of 40"))
    assert tick(page) == 20_000
