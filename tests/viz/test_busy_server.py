"""However slow the server is, play and pause take effect and no page crashes."""

import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pytest

from tests.viz.browser import frames_a_second, moment, press, serve, settle, status

pytestmark = pytest.mark.browser

# From a click on Step until the page shows its frame, as the browser times it.
TIME_A_STEP = """() => new Promise(resolve => {
    const started = performance.now();
    new MutationObserver(() => resolve((performance.now() - started) / 1000))
        .observe(document.querySelector('.bar .status'), {childList: true, subtree: true, characterData: true});
    [...document.querySelectorAll('.player button')].pop().click();
})"""


@pytest.fixture(scope="module", params=["foraging", "punishment"])
def app(request, tmp_path_factory):
    log = tmp_path_factory.mktemp("server") / "log"
    with serve(log, "-m", "solara", "run", f"mesa_models/{request.param}_viz.py") as app:
        yield app


@contextmanager
def busy_processes(_):
    with ExitStack() as stack:
        for _ in range(10):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(process.kill)
        yield


@contextmanager
def playing_pages(app):
    with ExitStack() as stack:
        pages = [stack.enter_context(app.open()) for _ in range(10)]
        for page in pages:
            page.locator(".speed input").press("Home")  # so that a run lasts
        for page in pages:
            press(page, "▶")
        before = [moment(page) for page in pages]
        yield
        assert all(moment(page) > then for page, then in zip(pages, before, strict=True))


@pytest.mark.parametrize("load", [busy_processes, playing_pages])
def test_twenty_presses_each_take_effect(app, page, expect, load):
    page.locator(".speed input").press("Home")
    with load(app):
        for _ in range(20):
            before = status(page).inner_text()
            press(page, "▶")
            expect(status(page)).not_to_have_text(before)
            press(page, "❚❚")
            seen = moment(page)
            time.sleep(0.2)
            assert settle(page).iloc[-1, 0] - seen <= 2  # a frame that was being drawn, and one that was asked for
            assert moment(page) - seen <= 2


def test_figures_on_a_quiet_machine(page, expect):
    """It prints them, and checks only that frames come."""
    print(f"a step shows after at most {max(page.evaluate(TIME_A_STEP) for _ in range(20)):.3f} s")
    for key in ("Home", "End") if page.locator(".world").count() else ():
        page.locator(".speed input").press(key)
        press(page, "▶")
        print(f"{(rate := frames_a_second(page)):.1f} frames a second at {page.locator('.speed').inner_text()}")
        press(page, "❚❚")
        assert rate > 0
    assert moment(page) > 1000
