"""The HTML report, in a real browser."""
import json
import re
import shutil

import pytest

from conftest import full_size
from sample_traces import (AWKWARD_NAMES, PHASES, made_up, minimal, pipeline_on_two_chips, save,
                           tile_total)

pytest.importorskip("selenium")
from selenium.webdriver import ActionChains  # noqa: E402
from selenium.webdriver.common.by import By  # noqa: E402

from browser import chromium, load  # noqa: E402


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium") or not shutil.which("chromedriver"):
        pytest.skip("chromium and chromedriver are not installed")
    with chromium() as driver:
        yield driver


class Page:
    def __init__(self, driver):
        self.driver = driver

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        """After the next frame, when pending drawing is done."""
        return self.driver.execute_async_script(
            "const [selector, done] = arguments; requestAnimationFrame(() => done("
            "[...document.querySelectorAll(selector)].map((found) => found.textContent)))",
            selector)

    def numbers(self, selector):
        return [int(digits.replace(",", ""))
                for digits in re.findall(r"\d[\d,]*", self.texts(selector)[0])]

    def point_at(self, selector, x, y):
        """Moves to a place in a canvas's plot, from 0 to 1 each way."""
        canvas = self.find(selector)
        offset = self.driver.execute_script(
            "const [canvas, x, y] = arguments, {left, top, width, height} = canvas.area;"
            "canvas.scrollIntoView({block: 'center'});"
            "return [left + x * width - canvas.clientWidth / 2,"
            "        top + y * height - canvas.clientHeight / 2]", canvas, x, y)
        return ActionChains(self.driver, 0).move_to_element_with_offset(canvas, *map(round, offset))

    def colour_at(self, x, y):
        return self.driver.execute_script(
            "const [canvas, x, y] = arguments, {left, top, width, height} = canvas.area;"
            "const pen = new OffscreenCanvas(1, 1).getContext('2d');"
            "pen.drawImage(canvas, -Math.round(left + x * width), -Math.round(top + y * height));"
            "return [...pen.getImageData(0, 0, 1, 1).data].slice(0, 3)",
            self.find("#timeline"), x, y)


@pytest.fixture
def show(browser, ipusim, tmp_path):
    def run(trace):
        ipusim("report", save(trace, tmp_path / "t.json"), "--html", "page.html")
        load(browser, tmp_path / "page.html")
        return Page(browser)
    yield run
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_zooming_clicking_and_sorting(show):
    trace = made_up(40, 12, AWKWARD_NAMES)
    page, cycles = show(trace), trace["cycles"]
    assert page.numbers("#figures .value") == [cycles]
    assert page.numbers("#view") == [0, cycles, 0, 39]

    page.find("#zoom-in").click()
    assert page.numbers("#view")[:2] == pytest.approx([cycles / 4, 3 * cycles / 4], abs=1)
    page.driver.execute_script(
        "const {left, top} = arguments[0].getBoundingClientRect();"
        "arguments[0].dispatchEvent(new WheelEvent('wheel', {deltaY: -200, shiftKey: true,"
        "clientX: left + 300, clientY: top}))", page.find("#timeline"))
    assert page.numbers("#view")[2:] == [0, 19]

    step = trace["supersteps"][5]
    x = ((step["start"] + step["end"]) / 2 - cycles / 4) / (cycles / 2)
    page.point_at("#timeline", x, 13.5 / 20).click().perform()
    assert page.numbers("#tile-number") == [13]
    assert ", ".join(f"{phase} {step[phase][13]:,}" for phase in PHASES) in page.texts("#tip")[0]
    for key in [*PHASES, "instructions", "flop"]:
        assert page.numbers(f"#tile-{key}") == [tile_total(trace, key, 13)]
    assert page.numbers("#worker-4") == [trace["workers"][key][13][4]
                                         for key in ["cycles", "launches"]]

    # Tile 0 is next to the spine, at the west end of the upper half.
    page.point_at("#floor", 0.5 / 35.5, 22.5 / 48).click().perform()
    assert page.numbers("#tile-number") == [0]
    page.point_at("#traffic", 39.5 / 40, 0.5 / 40).perform()
    assert page.numbers("#tip") == [0, 39, 12 * 64]

    page.find("#steps th").click()
    assert page.texts("#steps td:first-child") == sorted(AWKWARD_NAMES)
    page.find("#grouping option[value=superstep]").click()
    page.find("#steps th:nth-child(4)").click()
    lengths = sorted((s["end"] - s["start"] for s in trace["supersteps"]), reverse=True)
    assert page.texts("#steps td:nth-child(4)") == [f"{length:,}" for length in lengths]

    assert page.texts("#title") == AWKWARD_NAMES[:1]
    assert page.texts("#tile-symbols td:first-child") == AWKWARD_NAMES
    assert len(page.texts("script, img")) == 2


def test_the_picture_shows_the_phases(show):
    page = show(minimal())
    blue, orange = [0x2f, 0x74, 0xd0], [0xf0, 0x91, 0x3f]
    assert page.colour_at(700 / 1100, 0.25) == blue
    assert page.colour_at(1050 / 1100, 0.75) == orange
    assert page.colour_at(700 / 1100, 0.75) == page.colour_at(1050 / 1100, 0.25) != blue


def test_pods(show):
    page = show(pipeline_on_two_chips())
    assert page.numbers("#pipeline") == [1000, 2000, 1000]
    page.find("#chip").send_keys("1\t")
    assert page.numbers("#view")[2:] == [2, 3] and page.numbers("#tile-compute") == [2400]


@full_size
def test_long_runs_merge_their_supersteps(show):
    count = 16384 + 2
    steps = [{"start": 10 * n, "end": 10 * n + 10, "exchange": [1], "compute": [2], "sync": [7]}
             for n in range(count)]
    page = show({**minimal(), "tiles": [0], "supersteps": steps, "cycles": 10 * count})
    page.point_at("#timeline", 0.5, 0.5).perform()
    assert re.search("2 supersteps from .*exchange 2, compute 4, sync 14", page.texts("#tip")[0],
                     re.DOTALL)


def test_the_data_is_plain_json(ipusim, tmp_path):
    ipusim("report", save(made_up(2, 4, AWKWARD_NAMES), tmp_path / "t.json"), "--html", "p.html")
    data = re.search('id="data">([^<]*)</script>', (tmp_path / "p.html").read_text())
    assert set(AWKWARD_NAMES) <= set(json.loads(data[1])["names"])
