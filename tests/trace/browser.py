"""Debian's headless Chromium and Firefox behind one small interface, with no use of the network."""
import base64
import contextlib
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.remote.command import Command

WIDTH, HEIGHT, PATIENCE_SECONDS = 1400, 1000, 120
CHROMIUM_FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                  "--disable-background-networking", "--disable-component-update",
                  "--disable-sync", "--disable-dev-shm-usage", "--disable-smooth-scrolling",
                  f"--window-size={WIDTH},{HEIGHT}"]


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "the browser took too long"
        time.sleep(0.05)
    return result


class Chromium:
    def __init__(self, driver):
        self.driver = driver
        self.open, self.run = driver.get, driver.execute_async_script
        self.screenshot = driver.get_screenshot_as_png

    def act(self, sources):
        self.driver.execute(Command.W3C_ACTIONS, {"actions": sources})

    def click_between_pixels(self, x, y):
        """WebDriver's own actions drop the fractions."""
        for kind in ["mouseMoved", "mousePressed", "mouseReleased"]:
            button = {} if kind == "mouseMoved" else {"button": "left", "clickCount": 1}
            self.driver.execute_cdp_cmd("Input.dispatchMouseEvent",
                                        {"type": kind, "x": x, "y": y, **button})

    def complaints(self):
        return self.driver.get_log("browser")


class Firefox:
    """Speaks Marionette, since Debian has no driver for Firefox."""

    def __init__(self, stream):
        self.stream = stream
        self.receive()
        self.ask("NewSession")
        self.ask("SetWindowRect", width=WIDTH, height=HEIGHT)

    def receive(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def ask(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return result.get("value") if result else None

    def open(self, address):
        self.ask("Navigate", url=address)

    def run(self, script, *arguments):
        return self.ask("ExecuteAsyncScript", script=script, args=arguments)

    def act(self, sources):
        self.ask("PerformActions", actions=sources)

    def screenshot(self):
        return base64.b64decode(self.ask("TakeScreenshot", full=False))

    def complaints(self):
        return []


@contextlib.contextmanager
def chromium(scale=1):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with tempfile.TemporaryDirectory() as profile:
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        for flag in [*CHROMIUM_FLAGS, *as_root, f"--force-device-scale-factor={scale}",
                     f"--user-data-dir={profile}"]:
            options.add_argument(flag)
        driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        try:
            yield Chromium(driver)
        finally:
            driver.quit()


@contextlib.contextmanager
def firefox(scale=1):
    preferences = {"marionette.port": 0, "layout.css.devPixelsPerPx": str(scale),
                   "general.smoothScroll": False, "network.dns.disabled": True,
                   "network.captive-portal-service.enabled": False,
                   "network.connectivity-service.enabled": False}
    with tempfile.TemporaryDirectory() as profile:
        Path(profile, "user.js").write_text("".join(
            f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items()))
        screen = {"MOZ_HEADLESS_WIDTH": str(WIDTH * scale),
                  "MOZ_HEADLESS_HEIGHT": str(HEIGHT * scale)}
        process = subprocess.Popen(
            ["firefox-esr", "--headless", "--marionette", "--no-remote", "--offline", "--profile",
             profile], env={**os.environ, **screen, "HOME": profile}, stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL)
        try:
            port_file = Path(profile, "MarionetteActivePort")
            port = wait_for(lambda: port_file.exists() and port_file.read_text())
            with socket.create_connection(("127.0.0.1", int(port)), PATIENCE_SECONDS) as link, \
                    link.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.terminate()
            process.wait()
