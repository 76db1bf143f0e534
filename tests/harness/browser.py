"""Drives a real Chromium through the console of a server on loopback."""

import os
import shutil
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from tests.harness.server import ROOT, until

AXE = ROOT / "tests/console/node_modules/axe-core/axe.min.js"
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --no-proxy-server --hide-scrollbars"""
PATIENCE = 60


class Browser:
    def __init__(self, folder: Path) -> None:
        self.downloads = folder / "downloads"
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium") or "chromium"
        # Chromium will not start as root with its sandbox.
        for flag in FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.add_argument(f"--user-data-dir={folder / 'profile'}")
        options.add_experimental_option(
            "prefs", {"download.default_directory": str(self.downloads)}
        )
        options.set_capability("goog:loggingPrefs", {"browser": "INFO"})
        service = Service(shutil.which("chromedriver") or "chromedriver")
        self.driver = webdriver.Chrome(service=service, options=options)
        self.emulate()

    def emulate(self, width: int = 1280, dark: bool = False) -> None:
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})

    def run(self, script: str, *arguments: Any) -> Any:
        return self.driver.execute_script(script, *arguments)

    def open(self, url: str) -> None:
        """Loads the page afresh."""
        self.driver.get("about:blank")
        self.driver.get(url)
        self.settle()

    def settle(self) -> None:
        """Waits until nothing is loading, and every chart is drawn."""
        script = """return document.querySelector("h1")
            && !document.querySelector(".loading, [aria-busy], canvas:not([width])")"""
        until(lambda: self.run(script), PATIENCE)

    def find(self, selector: str) -> Any:
        return until(lambda: self.driver.find_elements(By.CSS_SELECTOR, selector), PATIENCE)[0]

    def text(self, selector: str = "main") -> str:
        script = "return document.querySelector(arguments[0])?.innerText ?? ''"
        return str(self.run(script, selector))

    def wait_for(self, words: str, selector: str = "main") -> None:
        try:
            until(lambda: words in self.text(selector), PATIENCE)
        except TimeoutError:
            raise AssertionError(f"never saw {words!r} in: {self.text()}") from None

    def control(self, name: str) -> Any:
        """The last button, link or field that a screen reader would call `name`."""
        script = """return [...document.querySelectorAll("a, button, input, select, summary")]
            .findLast((e) => (e.ariaLabel ?? (e.labels?.[0] ?? e).textContent) === arguments[0])"""
        return until(lambda: self.run(script, name), PATIENCE)

    def click(self, name: str) -> None:
        try:
            self.control(name).click()
        except StaleElementReferenceException:  # the view was drawn again meanwhile
            self.control(name).click()

    def choose(self, name: str, option: str) -> None:
        Select(self.control(name)).select_by_visible_text(option)

    def enter(self, name: str, text: str) -> None:
        """Types over a field's text, and presses Enter."""
        keys = webdriver.Keys
        self.control(name).send_keys(keys.CONTROL, "a", keys.NULL, text, keys.ENTER)

    def error_beside(self, name: str) -> str:
        script = "return arguments[0].parentElement.querySelector('.error')?.textContent"
        return str(until(lambda: self.run(script, self.control(name)), PATIENCE))

    def table(self, label: str) -> list[list[str]]:
        script = """
            const rows = document.querySelectorAll(`[aria-label="${arguments[0]}"] tbody tr`);
            return [...rows].map((row) => [...row.cells].map((cell) => cell.textContent))"""
        return list(self.run(script, label))

    def downloaded(self, ending: str) -> bytes:
        path = until(lambda: list(self.downloads.glob("*" + ending)), PATIENCE)[0]
        content = until(path.read_bytes, PATIENCE)
        path.unlink()
        return bytes(content)

    def complaints(self) -> list[str]:
        """What reached the browser's console since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def barriers(self) -> list[str]:
        """What axe finds serious or critical."""
        script = """const { violations } = await axe.run();
            return violations.filter((v) => ["serious", "critical"].includes(v.impact))
                .map((v) => `${v.id}: ${v.nodes[0].html.slice(0, 200)}`)"""
        if not self.run("return 'axe' in window"):
            self.run(AXE.read_text())
        return list(self.run(f"return (async () => {{ {script} }})()"))
