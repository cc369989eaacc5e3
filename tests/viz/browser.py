"""An app on a server of its own, in headless Chromium."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pandas as pd
import pytest

from tests.helpers import ROOT

COUNT_FRAMES = """async (seconds) => {
    const picture = document.querySelector('.world .overlay');
    let frames = 0, shown = picture.innerHTML;
    const end = performance.now() + 1000 * seconds;
    while (performance.now() < end) {
        await new Promise(requestAnimationFrame);
        const now = picture.innerHTML;
        frames += now !== shown;
        shown = now;
    }
    return frames / seconds;
}"""


# The smallest text as it is drawn, and whatever scrolls or sticks out but the page itself.
LAYOUT = """() => {
    const all = [...document.querySelectorAll('.page *')].filter(e => e.checkVisibility());
    const texts = all.filter(e => [...e.childNodes].some(n => n.nodeType === 3 && n.data.trim()));
    const size = e => parseFloat(getComputedStyle(e).fontSize) * (e.getScreenCTM ? e.getScreenCTM().a : 1);
    const scrolls = e => /auto|scroll/.test(getComputedStyle(e).overflowY) && e.scrollHeight > e.clientHeight + 1;
    return {
        smallest: Math.min(...texts.map(size)),
        boxes: all.filter(scrolls).length,
        outside: texts.filter(e => e.getBoundingClientRect().right > innerWidth + 1).map(e => e.textContent),
    };
}"""
SCREENS = [(390, 720), (1366, 650), (1920, 1080)]


class App:
    def __init__(self, browser, url):
        self.browser, self.url, self.errors = browser, url, []

    def open(self, width=1366, height=768, ready=".status"):
        page = self.browser.new_page(viewport={"width": width, "height": height})
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        page.goto(self.url)
        page.locator(ready).first.wait_for(timeout=90_000)
        return page


@contextmanager
def serve(log_path, *command, cwd=ROOT):
    """Start `python COMMAND`, and check at the end that neither it nor any page reported an error."""
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("needs chromium on the PATH")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--host", "127.0.0.1", "--port", str(port), "--no-open", "--production", "--no-check-version"]
    environment = os.environ | {"SOLARA_TELEMETRY_MIXPANEL_ENABLE": "False", "PYTHONUNBUFFERED": "1"}
    with log_path.open("w") as log:
        server = subprocess.Popen(
            [sys.executable, *command, *options], cwd=cwd, stdout=log, stderr=log, env=environment
        )
    try:
        while True:
            assert server.poll() is None, log_path.read_text()
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.2)
        with playwright.sync_playwright() as driver:
            playwright.expect.set_options(timeout=30_000)
            browser = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
            app = App(browser, f"http://127.0.0.1:{port}")
            yield app
            assert app.errors == []
            assert not re.search("Traceback|ERROR|Error", log_path.read_text()), log_path.read_text()
            browser.close()
    finally:
        server.kill()
        server.wait()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).locator("visible=true").click()


def control(page, title):
    return page.get_by_label(title, exact=True).locator("visible=true")


def choose(page, title, option):
    control(page, title).select_option(label=option)


def status(page):
    return page.locator(".status:visible")


def moment(page):
    """The tick or generation that the page shows."""
    return int(re.search(r"[\d,]+", status(page).inner_text())[0].replace(",", ""))


def settle(page):
    """Wait until the server has answered all that was asked: it answers in order."""
    return pd.read_csv(download(page, "Download the run as CSV"))


def download(page, name, folder=None):
    with page.expect_download() as started:
        press(page, name)
    if folder:
        started.value.save_as(folder / started.value.suggested_filename)
    return started.value.path()


def check_layout(page, *on_first_screen):
    found = page.evaluate(LAYOUT)
    assert (found["smallest"] >= 11, found["boxes"], found["outside"]) == (True, 0, []), found
    assert "Solara" not in (text := page.locator("body").inner_text())
    assert not re.findall(r"[a-z]_[a-z]", text)
    for selector in on_first_screen:
        box = page.locator(selector).locator("visible=true").bounding_box()
        assert 0 <= box["y"] < box["y"] + box["height"] <= page.viewport_size["height"], selector


def frames_a_second(page, seconds=4):
    return page.evaluate(COUNT_FRAMES, seconds)
