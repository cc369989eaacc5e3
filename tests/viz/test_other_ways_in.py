import sys
from pathlib import Path

import pytest

from tests.viz.browser import press, serve, slider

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


def test_a_rule_of_ones_own_runs_in_the_app_and_its_error_is_shown(tmp_path, expect):
    (tmp_path / "my_app.py").write_text(OWN_RULES)
    with serve(tmp_path / "log", "-m", "solara", "run", "my_app.py", cwd=tmp_path) as app, app.open() as page:
        expect(page.locator(".status")).to_contain_text("of 5")
        slider(page, "mischief").press("End")
        press(page, "▶")
        expect(page.locator(".v-alert")).to_contain_text("sense() must return a state")
