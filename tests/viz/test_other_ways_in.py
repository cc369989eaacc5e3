import sys
from pathlib import Path

import pytest

from mesa_models.core.mesa_internals import HAS_CLOCK
from tests.viz.browser import control, press, serve

pytestmark = pytest.mark.browser

OWN_RULES = """
from mesa_models import ForagingModel, parameter
from mesa_models.foraging import Forager
from mesa_models.viz import foraging_page

class Fussy(Forager):
    def sense(self, home, target):
        return super().sense(home, target) + self.model.mischief

class Mine(ForagingModel):
    class Parameters(ForagingModel.Parameters):
        mischief: int = parameter(0, "Added to the state", 0, 100)

Page = foraging_page(Mine, forager_class=Fussy, n_foragers=5)
"""


@pytest.mark.parametrize(("name", "opening"), [("foraging", "Tick"), ("punishment", "Generation")])
def test_the_installed_command_serves_each_app_from_any_folder(tmp_path, expect, name, opening):
    command = Path(sys.executable).with_name("mesa-models")
    with serve(tmp_path / "log", command, "app", name, cwd=tmp_path) as app, app.open() as page:
        press(page, "Reset")
        expect(page.locator(".status:visible")).to_contain_text(f"{opening} 0")


MESAS_OWN = """
from mesa.visualization import SolaraViz, make_plot_component
from mesa_models import {0}

Page = SolaraViz({0}(rng=1), components=[make_plot_component("{1}")], model_params={{"rng": 1}}, play_interval=300)
"""


@pytest.mark.parametrize(("model", "measure"), [("ForagingModel", "droppers"), ("StrategyModel", "theft_rate")])
def test_the_models_work_in_mesas_own_page(tmp_path, expect, model, measure):
    (tmp_path / "my_app.py").write_text(MESAS_OWN.format(model, measure))
    clock = "Time" if HAS_CLOCK else "Step"
    with (
        serve(tmp_path / "log", "-m", "solara", "run", "my_app.py", cwd=tmp_path) as app,
        app.open(ready=f"text={clock}: 0") as page,
    ):
        for step in (1, 2):
            press(page, "Step")
            expect(page.get_by_text(f"{clock}: {step}")).to_be_visible()
        press(page, "Reset")
        expect(page.get_by_text(f"{clock}: 0")).to_be_visible()


def test_a_rule_of_ones_own_runs_in_the_app_and_its_error_is_shown(tmp_path, expect):
    (tmp_path / "my_app.py").write_text(OWN_RULES)
    with serve(tmp_path / "log", "-m", "solara", "run", "my_app.py", cwd=tmp_path) as app, app.open() as page:
        expect(page.locator(".status")).to_contain_text("of 5")
        control(page, "mischief").press("End")
        press(page, "▶")
        expect(page.locator(".problem")).to_contain_text("sense() must return a state")
