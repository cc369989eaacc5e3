import re

import pytest

from tests.helpers import as_status
from tests.viz.browser import SCREENS, check_layout, choose, control, moment, press, serve, settle, status

pytestmark = pytest.mark.browser

BUTTONS = (
    *("Add children of free-riders", "Add children of droppers", "Remove half the droppers", "Remove free-riders"),
    *("Freeze learning", "Move the target", "Remove all droppers"),
)


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("server") / "log", "-m", "solara", "run", "mesa_models/foraging_viz.py") as app:
        yield app


def test_play_pause_step_and_reset(page, expect):
    expect(status(page)).to_contain_text("Tick 20,000")
    assert page.locator(".world circle").count() == 41  # one is ringed
    press(page, "▶")
    expect(status(page)).to_contain_text(re.compile(r"Tick (2[3-9]|[3-9]\d),"))
    press(page, "❚❚")
    paused = settle(page)["tick"].iloc[-1]
    press(page, "Step")
    expect(status(page)).to_contain_text(f"Tick {paused + 100:,}")
    press(page, "Reset")
    expect(status(page)).to_contain_text("Tick 0:")


@pytest.mark.parametrize("playing", [False, True])
def test_the_download_the_page_and_the_python_agree_after_each_intervention(page, expect, playing):
    acts = [
        lambda: choose(page, "order of turns", "shuffled every tick"),
        lambda: control(page, "pheromone kept").press("ArrowLeft"),
        *(lambda name=name: press(page, name) for name in BUTTONS),
    ]
    for act in acts:
        if playing:
            press(page, "▶")
        act()
        if playing:
            press(page, "❚❚")
        last = settle(page).iloc[-1]
        assert status(page).inner_text().removesuffix(", frozen") == as_status(last)
        assert last["events_fired"].count("(at=") == page.locator(".events b").count()
    # One for a role that has just died out is refused, which only time can bring about.
    assert page.locator(".events b").count() >= len(acts) - 2 * playing
    press(page, "Show the Python")
    page.context.grant_permissions(["clipboard-read"])
    press(page, "Copy the Python")
    exec(page.evaluate("navigator.clipboard.readText()"), made := {})
    model = made["model"]
    assert (model.scheduler, model.evaporation_rate, model.learning) == ("random", 0.985, False)
    names = ("tick", "population", "droppers", "role_switches", "trip_rate")
    assert [getattr(model, name) for name in names] == pytest.approx([last[name] for name in names], nan_ok=True)


def test_one_drag_is_one_event_even_while_playing(page, expect):
    press(page, "▶")
    box = control(page, "learning rate").bounding_box()
    page.mouse.move(box["x"] + 0.2 * box["width"], box["y"] + 8)
    page.mouse.down()
    for share in (0.3, 0.5, 0.7, 1):
        page.mouse.move(box["x"] + share * box["width"], box["y"] + 8)
        page.wait_for_timeout(100)
    page.mouse.up()
    expect(page.locator(".events")).to_have_text(re.compile(r"^1 learning rate set to 1, tick [\d,]+$"))
    expect(page.locator(".rate .mark")).to_have_text("1")
    expect(page.locator(".rate .caption")).to_contain_text("if left alone")


def test_moving_the_target_moves_its_sliders_and_ends_the_trail(page, expect):
    expect(status(page)).to_contain_text("a trail")
    press(page, "Move the target")
    expect(control(page, "target east of home")).to_have_value("-5")
    expect(status(page)).to_contain_text("no trail")
    expect(page.locator(".alert")).to_have_count(0)


def test_either_reading_of_the_paper_can_be_started(page, expect):
    for name, discount, north in (("its authors' likely code", "0.95", "4"), ("the paper's table", "0.5", "5")):
        press(page, name)
        expect(control(page, "weight of the future")).to_have_value(discount)
        expect(control(page, "target north of home")).to_have_value(north)
        assert (moment(page), page.locator(".alert").count()) == (0, 0)


def test_picking_a_forager_shows_its_policy(page, expect):
    before = page.locator(".policy img").get_attribute("src")
    choose(page, "ringed forager", "3")
    expect(page.locator(".followed")).to_contain_text("Forager 3:")
    expect(page.locator(".policy img")).not_to_have_attribute("src", before)


def test_reset_refuses_bad_settings_and_keeps_the_colony(page, expect):
    control(page, "foragers").press("Home")
    expect(page.locator(".alert")).to_contain_text("Press Reset")
    for title in ("target east of home", "target north of home"):
        control(page, title).fill("2")
    expect(page.locator(".problem")).to_contain_text("“target north of home” make the target overlap")
    press(page, "Reset")
    assert (settle(page)["tick"].iloc[-1], moment(page)) == (20_000, 20_000)
    control(page, "target east of home").press("End")
    control(page, "seed").fill("<b>seven")
    press(page, "Reset")
    expect(page.locator(".problem")).to_contain_text("'<b>seven'")
    assert moment(page) == 20_000
    control(page, "seed").fill("7")
    press(page, "Reset")
    expect(status(page)).to_contain_text(re.compile("Tick 0:.* of 1$"))
    assert settle(page)["seed"].tolist() == [7]


@pytest.mark.parametrize("end", ["Home", "End"])
def test_no_position_of_the_sliders_stops_the_page(page, expect, end):
    press(page, "▶")
    for slider in page.get_by_role("slider").all():
        slider.press(end)
    for title in ("target east of home", "target north of home"):  # They must fit the smallest world.
        control(page, title).fill("4")
    press(page, "Reset")
    expect(status(page)).to_contain_text("Tick 0:")
    for name in ("Step", *BUTTONS, "▶"):
        press(page, name)
    expect(status(page)).to_contain_text(re.compile(r"Tick (\d\d|\d+,)"))


def test_two_tabs_do_not_share_a_model(app, page, expect):
    press(page, "Remove all droppers")
    expect(status(page)).to_contain_text(" 0 droppers")
    with app.open() as other:
        press(other, "Step")
        expect(status(other)).to_contain_text(re.compile("Tick 20,100.*of 40"))
    assert moment(page) == 20_000


@pytest.mark.parametrize(("width", "height"), SCREENS)
def test_the_picture_and_play_are_on_the_first_screen_whatever_the_worlds_shape(app, expect, width, height):
    with app.open(width, height) as page:
        check_layout(page, ".play", ".world")
        for across, up in (("10", "60"), ("60", "10")):
            control(page, "width").fill(across)
            control(page, "height").fill(up)
            press(page, "Reset")
            expect(page.locator(".world svg")).to_have_attribute("viewBox", f"0 0 {across} {up}")
            page.locator(".banner").scroll_into_view_if_needed()
            check_layout(page, ".play", ".world")


def test_a_map_waits_for_reset_and_reaches_the_script(page, expect):
    choose(page, "map", "two targets")
    expect(control(page, "width")).to_have_count(0)
    press(page, "Reset")
    expect(page.locator(".world svg")).to_have_attribute("viewBox", "0 0 24 24")
    press(page, "Move the target")
    expect(page.locator(".problem")).to_contain_text("places its own targets")
    choose(page, "map", "double bridge")
    press(page, "Reset")
    expect(page.locator(".stage")).to_contain_text("wall")
    press(page, "Show the Python")
    expect(page.locator(".measures")).to_contain_text("terrain='double_bridge'")
