import re

import pandas as pd
import pytest

from tests.viz.browser import choose, download, press, serve, slider

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with serve(
        tmp_path_factory.mktemp("server") / "log", "-m", "solara", "run", "mesa_models/punishment_viz.py"
    ) as app:
        yield app


def status(page):
    return page.locator(".status:visible")


def test_evolution_plays_pauses_resets_and_takes_a_new_cost(app, page, expect):
    expect(status(page)).to_have_text("Generation 1,000 of 10,000")
    press(page, "▶")
    expect(status(page)).not_to_contain_text("1,000 of")
    press(page, "❚❚")
    with app.open() as other:
        expect(status(other)).to_have_text("Generation 1,000 of 10,000")
    slider(page, "punish cost").press("Home")
    slider(page, "speed").press("End")
    expect(page.locator(".v-alert")).to_contain_text("Press Reset")
    press(page, "Reset")
    expect(status(page)).to_contain_text("Generation 0 ")
    press(page, "▶")
    expect(status(page)).to_have_text("Generation 10,000 of 10,000")
    assert pd.read_csv(download(page, "Download the run as CSV"))["evolved_steal_bias"].iloc[-1]
    choose(page, "population", "fixed strategies")
    expect(page.locator(".genotypes rect")).to_have_count(25)
    press(page, "Step")
    expect(status(page)).to_contain_text("Generation 1,030")


def test_one_match_follows_its_controls(page, expect):
    page.get_by_role("tab", name="One match").click()
    choose(page, "thief", "never_steal")
    expect(status(page)).to_contain_text("stole in 0%")
    choose(page, "thief", "always_steal")
    slider(page, "punish bias").press("End")
    expect(status(page)).to_contain_text("stole in 100% of rounds and the victim punished in 100%")


def test_the_theory_marks_the_parameters_and_explains_a_bad_combination(page, expect):
    page.get_by_role("tab", name="Theory").click()
    expect(status(page)).to_contain_text("familiar and inverted")
    before = page.locator(".stability circle").get_attribute("cx")
    slider(page, "theta").press("Home")
    expect(status(page)).to_contain_text("dot: inverted.")
    assert int(page.locator(".stability circle").get_attribute("cx")) < int(before)
    choose(page, "upwards", "net damage of punishing, p / s - 1")
    slider(page, "punish damage").press("Home")
    expect(page.locator(".v-alert:visible")).to_contain_text("punish_damage above steal_value")


@pytest.mark.parametrize(("role", "act"), [("victim", "Punish"), ("thief", "Steal")])
def test_twenty_rounds_against_a_hidden_opponent(page, expect, role, act):
    page.get_by_role("tab", name="Play it yourself").click()
    if role == "thief":
        press(page, role)
    for number in range(20):
        expect(status(page)).to_contain_text(f"Round {number + 1} of")
        press(page, act if number % 2 == 0 else "Do nothing")
    expect(status(page)).to_contain_text("Your opponent was")
    rounds = pd.read_csv(download(page, "Download your rounds"))
    assert (list(rounds["choice"]), set(rounds["role"])) == ([1, 0] * 10, {int(role == "victim")})
    assert ("never", "learner", "rigid")[rounds["oppType"][0]] in status(page).inner_text()
    expect(page.locator(".score")).to_contain_text(f"Your score: {rounds['score'].iloc[-1]:g}.")
    press(page, "New opponent")
    expect(status(page)).to_contain_text("Round 1 of")


@pytest.mark.parametrize("end", ["Home", "End"])
def test_no_position_of_the_sliders_stops_the_page(page, expect, end):
    for tab in ("One match", "Theory", "Evolution"):
        page.get_by_role("tab", name=tab).click()
        expect(
            page.get_by_text({"One match": "discount:", "Theory": "epsilon:", "Evolution": "speed:"}[tab])
        ).to_be_visible()
        for thumb in page.locator(".v-slider__thumb-container:visible").all():
            thumb.press(end)
    press(page, "Reset")
    expect(status(page)).to_contain_text("Generation 0 ")
    press(page, "▶")
    expect(status(page)).to_contain_text(re.compile(r"Generation (\d\d|\d+,)"))
