"""An app on a server of its own, in headless Chromium."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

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


class App:
    def __init__(self, browser, url):
        self.browser, self.url, self.errors = browser, url, []

    def open(self):
        page = self.browser.new_page(viewport={"width": 1366, "height": 768})
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        page.goto(self.url)
        page.locator(".status").first.wait_for(timeout=90_000)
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


def slider(page, label):
    return page.locator(".v-input__slider:visible", has_text=label).locator(".v-slider__thumb-container")


def choose(page, label, option):
    page.locator(".v-select:visible", has=page.get_by_text(label, exact=True)).click()
    page.locator(".menuable__content__active").get_by_role("option", name=option, exact=True).click()


def download(page, name):
    with page.expect_download() as started:
        press(page, name)
    return started.value.path()


def frames_a_second(page, seconds=4):
    return page.evaluate(COUNT_FRAMES, seconds)
