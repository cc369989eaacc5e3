import re

import pandas as pd
import pytest

from mesa_models.punishment import human
from tests.viz.browser import SCREENS, check_layout, choose, control, download, moment, press, serve, settle, status

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    log = tmp_path_factory.mktemp("server") / "log"
    with serve(log, "-m", "solara", "run", "mesa_models/punishment_viz.py") as app:
        yield app


def go_to(page, tab):
    page.get_by_role("tab", name=tab).click()


def test_evolution_plays_to_its_end_and_says_what_it_converged_on(app, page, expect):
    expect(status(page)).to_have_text("Generation 1,000 of 10,000")
    press(page, "▶")
    expect(status(page)).not_to_contain_text("1,000 of")
    press(page, "❚❚")
    with app.open() as other:
        expect(status(other)).to_have_text("Generation 1,000 of 10,000")
    control(page, "cost of punishing").press("Home")
    page.locator(".speed input").press("End")
    expect(page.locator(".alert")).to_contain_text("Press Reset")
    press(page, "Reset")
    expect(status(page)).to_contain_text("Generation 0 ")
    press(page, "▶")
    expect(status(page)).to_have_text("Generation 10,000 of 10,000")
    last, said = settle(page).iloc[-1], page.locator(".outcome").inner_text()
    assert said.startswith("The run converged on")
    assert ["stealing" in said, "revenge" in said] == [last["evolved_steal_bias"], last["evolved_punish_bias"]]


def test_another_population_or_a_bad_seed_leaves_the_run_until_reset_can_start(page, expect):
    choose(page, "population", "fixed strategies")
    control(page, "seed").fill("x")
    press(page, "Reset")
    expect(page.locator(".problem")).to_contain_text("“seed” must be")
    assert ("evolved_steal_bias" in settle(page), moment(page)) == (True, 1000)
    expect(page.locator(".banner")).to_contain_text("taste for revenge")
    control(page, "seed").fill("2")
    press(page, "Reset")
    expect(page.locator(".genotypes td")).to_have_count(25)
    expect(page.locator(".banner")).not_to_contain_text("taste")


def test_one_match_follows_its_controls_and_keeps_them(page, expect):
    go_to(page, "One match")
    choose(page, "thief", "never steals")
    expect(status(page)).to_contain_text("stole in 0%")
    choose(page, "thief", "always steals")
    expect(status(page)).to_contain_text("The victim gave up.")
    control(page, "taste for revenge").press("End")
    for tab in ("Theory", "One match"):
        go_to(page, tab)
    expect(status(page)).to_contain_text("stole in 100% of rounds and the victim punished in 100%")


def test_the_theory_marks_the_parameters_and_explains_a_bad_combination(page, expect):
    go_to(page, "Theory")
    expect(status(page)).to_contain_text("familiar and inverted")
    control(page, "thief's advantage, θ").press("Home")
    expect(status(page)).to_contain_text("dot: inverted.")
    expect(page.locator(".stability circle")).to_have_attribute("cx", "0.0%")
    choose(page, "vertical axis", "net damage of punishing")
    control(page, "damage of punishment").press("Home")
    expect(page.locator(".problem:visible")).to_contain_text("“damage of punishment” above “value of a theft”")


def start(page, name):
    go_to(page, "Play it yourself")
    page.get_by_label("Your name or number").fill(name)
    press(page, "Start")


def test_a_class_plays_the_experiment_and_its_downloads_go_through_the_papers_test(app, expect, tmp_path):
    pages = {name: app.open() for name in ("Ada", "Zoë K", "17", "d-4")}
    made = {name: [] for name in pages}
    for name, page in pages.items():
        start(page, name)
        expect(status(page)).to_contain_text("Game 1 of 3, round 1.")
    while playing := [name for name, page in pages.items() if "last round" not in status(page).inner_text()]:
        for name in playing:
            page, before = pages[name], status(pages[name]).inner_text()
            acts = "is over" in before or (len(made[name]) * (len(name) + 2)) % 7 < 4
            made[name] += [] if "is over" in before else [int(acts)]
            page.locator(".choice").nth(0 if acts else 1).click()
            expect(status(page)).not_to_have_text(before)
    for page in pages.values():
        rounds = pd.read_csv(download(page, "Download your rounds", tmp_path))
        expect(page.locator(".score")).to_contain_text(f"over all games: {rounds['score'].iloc[-1]:g}.")
        page.close()
    table = human.read_participants(tmp_path)
    assert table.groupby("subject")["choice"].agg(list).to_dict() == made
    assert len(human.read_participants(tmp_path / "rounds-Ada.csv")) == len(made["Ada"])
    assert human.persistence_test(table)["chi_squared"] > -0.01


def test_a_double_click_plays_one_round_and_nothing_loses_a_game(page, expect):
    start(page, "=evil")
    expect(page.locator(".problem")).to_contain_text("Give a name")
    start(page, "Ada")
    page.locator(".choice").first.dblclick(delay=80)
    expect(page.locator(".choice").first).to_be_enabled()
    expect(status(page)).to_contain_text("round 2.")
    shown = status(page).inner_text(), page.locator(".score").inner_text()
    page.reload()
    expect(status(page)).to_have_text(shown[0])
    press(page, "Let someone else play")
    start(page, "ada")
    expect(page.locator(".problem")).to_contain_text("Ada has already played")
    start(page, "अनिल")
    expect(status(page)).to_contain_text("round 1.")
    press(page, "Let someone else play")
    press(page, "Go on as Ada")
    expect(status(page)).to_have_text(shown[0])
    expect(page.locator(".score")).to_have_text(shown[1])


@pytest.mark.parametrize("end", ["Home", "End"])
def test_no_position_of_the_sliders_stops_the_page(page, expect, end):
    for tab, title in (("One match", "decisiveness"), ("Theory", "vertical axis"), ("Evolution", "agents")):
        go_to(page, tab)
        expect(control(page, title)).to_be_visible()
        for slider in page.get_by_role("slider").all():
            slider.press(end)
    press(page, "Reset")
    expect(status(page)).to_contain_text("Generation 0 ")
    press(page, "▶")
    expect(status(page)).to_contain_text(re.compile(r"Generation (\d\d|\d+,)"))


@pytest.mark.parametrize(("width", "height"), SCREENS)
def test_each_tabs_picture_is_on_the_first_screen(app, expect, width, height):
    with app.open(width, height) as page:
        check_layout(page, ".play", ".genotypes")
        for tab, picture in (("One match", ".moves"), ("Theory", ".stability"), ("Play it yourself", ".history")):
            start(page, "Ada") if tab == "Play it yourself" else go_to(page, tab)
            expect(page.locator(picture)).to_be_visible()
            check_layout(page, picture)
