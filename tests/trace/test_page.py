"""The HTML report, in real browsers at a device scale of 2."""
import json
import math
import re
import shutil

import pytest

from conftest import SANITIZED, SOURCE, full_size
from programs import write_job
from sample_traces import (AWKWARD_NAMES, PHASES, made_up, minimal, pipeline_on_two_chips, save,
                           tile_total)

pytest.importorskip("selenium")
from selenium.webdriver.common.keys import Keys  # noqa: E402

from browser import chromium, firefox, wait_for  # noqa: E402
from page import Page  # noqa: E402

BROWSERS = {"chromium": (chromium, "chromedriver"), "firefox": (firefox, "firefox-esr")}
in_both = pytest.mark.parametrize("name", ["chromium"] if SANITIZED else BROWSERS)


@pytest.fixture(scope="module")
def browsers():
    """Starts each when it is first asked for."""
    started = {}

    def browser(name):
        start, program = BROWSERS[name]
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
        if name not in started:
            manager = start(scale=2)
            started[name] = manager, manager.__enter__()
        return started[name][1]
    yield browser
    for manager, _ in started.values():
        manager.__exit__(None, None, None)


@pytest.fixture
def show(browsers, ipusim, tmp_path):
    pages = []

    def run(trace, name="chromium"):
        path = trace if isinstance(trace, str) else save(trace, tmp_path / "t.json")
        ipusim("report", path, "--html", "page.html")
        pages.append(Page(browsers(name), tmp_path / "page.html"))
        return pages[-1]
    yield run
    for page in pages:
        assert page.browser.complaints() == []
        assert page.evaluate("return performance.getEntriesByType('resource')") == []


def step_figures(page):
    return [page.numbers(f"#step-{phase}")[0] for phase in PHASES]


@in_both
def test_zooming_clicking_and_sorting(show, name):
    trace = made_up(40, 12, AWKWARD_NAMES)
    page, cycles = show(trace, name), trace["cycles"]
    assert page.evaluate("return devicePixelRatio") == 2
    assert page.numbers("#figures .value") == [cycles]
    assert page.numbers("#view") == [0, cycles, 0, 39]

    page.click("#zoom-in")
    page.click("#tiles-in")
    assert page.numbers("#view") == pytest.approx([cycles / 4, 3 * cycles / 4, 10, 29], abs=0.6)
    step = trace["supersteps"][5]
    middle = (step["start"] + step["end"]) / 2
    page.click("#timeline", (middle - cycles / 4) / (cycles / 2), 3.5 / 20)
    assert page.numbers("#tile-number") == [13] and page.numbers("#step-title") == [5]
    assert step_figures(page) == [step[phase][13] for phase in PHASES]
    assert ", ".join(f"{phase} {step[phase][13]:,}" for phase in PHASES) in page.text("#tip")
    for key in [*PHASES, "instructions", "flop"]:
        assert page.numbers(f"#tile-{key}") == [tile_total(trace, key, 13)]
    assert page.numbers("#worker-4") == [trace["workers"][key][13][4]
                                         for key in ["cycles", "launches"]]
    page.press(Keys.DOWN)
    assert page.numbers("#view")[2:] == [14, 33] and page.text("#tip").startswith("Tile 17\n")

    # Tile 0 is next to the spine, at the west end of the upper half.
    page.click("#floor", 0.5 / 35.5, 22.5 / 48)
    assert page.numbers("#tile-number") == [0]
    page.hover("#traffic", 39.5 / 40, 0.5 / 40)
    assert page.numbers("#tip") == [0, 39, 12 * 64]
    page.click("#steps th")
    assert page.texts("#steps td:first-child") == sorted(AWKWARD_NAMES)

    assert page.texts("#title") == AWKWARD_NAMES[:1]
    assert page.texts("#tile-symbols td:first-child") == AWKWARD_NAMES
    assert len(page.texts("script, img")) == 2
    for table in ["#tile-symbols .scroller", "#symbols .scroller"]:
        assert page.property(table, "scrollWidth") <= page.property(table, "clientWidth")


@in_both
def test_the_keyboard_alone_reaches_every_view(show, name):
    trace = made_up(4, 40)
    page, steps = show(trace, name), trace["supersteps"]
    page.tab_to("#timeline")
    page.press(Keys.UP * 3 + Keys.DOWN * 2 + Keys.RIGHT * 7, holding=Keys.SHIFT)
    assert page.numbers("#tile-number") == [2]
    assert step_figures(page) == [steps[7][phase][2] for phase in PHASES]
    page.tab_to("#tile-choice")
    page.press("0" + Keys.ENTER)
    page.tab_to("#floor")
    page.press(Keys.END)
    tile, compute = page.numbers("#tip")
    assert compute == tile_total(trace, "compute", tile) and page.numbers("#tile-number") == [tile]
    page.tab_to("#traffic")
    page.press(Keys.RIGHT)
    assert page.numbers("#tip") == [0, 3, 40 * 64]
    page.tab_to("#roofline")
    names = set()
    for _ in range(3):
        page.press(Keys.RIGHT)
        names.add(page.text("#tip").split("\n")[0])
        assert "% of fp" in page.text("#tip")
    assert names == {step["name"] for step in steps}

    page.tab_to("#grouping")
    page.press(Keys.DOWN)
    page.tab_to("#steps th:nth-child(4) button")
    page.evaluate("find('#steps .scroller').scrollTop = 200")
    page.press(Keys.ENTER)
    by_length = sorted(steps, key=lambda step: step["start"] - step["end"])
    assert page.texts("#steps td:nth-child(4)") == [f"{s['end'] - s['start']:,}" for s in by_length]
    assert page.has_focus("#steps th[aria-sort=descending] button")
    assert page.property("#steps .scroller", "scrollTop") == 200
    page.tab_to("#steps tbody tr")
    page.press(Keys.DOWN + Keys.ENTER)
    assert page.has_focus("#steps tr:nth-child(2)[aria-selected=true]")
    assert page.numbers("#step-title") == [steps.index(by_length[1])]
    assert page.numbers("#tile-number") == [by_length[1]["straggler"]["tile"]]
    page.tab_to("#memory")
    page.press(Keys.END)
    assert page.text("#tip").startswith("Tile 3: ")


def test_a_click_picks_the_tile_that_the_tip_names(show):
    page = show(made_up(1472, 1))
    x, y = page.locate("#timeline")
    tiles = []
    for offset in [0, 0.5]:
        page.browser.click_between_pixels(round(x), round(y) + offset)
        tiles += page.numbers("#tile-number")
        assert page.numbers("#tip")[0] == tiles[-1]
    assert tiles[0] != tiles[1]


def test_touch_and_the_wheel(show):
    page = show(minimal())
    blue, orange = [0x2f, 0x74, 0xd0], [0xf0, 0x91, 0x3f]
    assert page.colour_at(700 / 1100, 0.25) == blue
    assert page.colour_at(1050 / 1100, 0.75) == orange
    assert page.colour_at(700 / 1100, 0.75) == page.colour_at(1050 / 1100, 0.25) != blue
    page.click("#timeline", 0.95, 0.75, kind="touch")
    assert step_figures(page) == [180, 20, 0] and not page.property("#tip", "hidden")
    assert "pan-y" in page.evaluate("return getComputedStyle(find('#timeline')).touchAction")
    before = page.evaluate("return scrollY")
    page.scroll("#timeline", 200)
    wait_for(lambda: page.evaluate("return scrollY") > before)
    assert page.numbers("#view")[:2] == [0, 1100]
    page.evaluate("find('#timeline').dispatchEvent(new WheelEvent('wheel', {deltaY: -200,"
                  "ctrlKey: true, clientX: 400}))")
    start, end = page.numbers("#view")[:2]
    assert end - start == pytest.approx(550, abs=1)


@in_both
def test_a_pod_whose_chips_differ(show, name):
    trace = pipeline_on_two_chips()
    trace["target"].update(ipus=3, parameters={"memory.bytes": 624 * 1024})
    trace["memory"] = {"code": [0] * 4, "data": [kib * 1024 for kib in [106, 50, 20, 594]],
                       "stack": [0] * 4, "layout": [0] * 4, "layouts": [[]], "symbols": []}
    page = show(trace, name)
    assert page.numbers("#pipeline") == [1000, 2000, 1000]
    assert page.texts("#steps td")[1:4] == ["4", "4,000", "100.0%"]
    assert page.texts("#fullest td")[:3] == ["3", "1", "594.0 KiB"]
    for chip, kib, compute in [(0, 106, 900), (1, 594, 2400)]:
        page.enter("#tile-choice", str(2 * chip))
        assert page.text("#memory-note") == (
            "The fullest tile of the run, tile 3 on chip 1, uses 594.0 KiB of its 624.0 KiB. "
            f"On chip {chip} the fullest uses {kib}.0 KiB.")
        assert set(page.texts(".of-chip")) == {f" \u00b7 chip {chip}"}
        assert page.numbers("#view")[2:] == [2 * chip, 2 * chip + 1]
        assert page.numbers("#tile-compute") == [compute]
    for box, text, kept, refusal in [("chip", "2", "1", "No program ran on chip 2."),
                                     ("chip", "7", "1", "There is no chip 7; the last is 2."),
                                     ("tile-choice", "5", "2", "No program ran on tile 5.")]:
        page.enter(f"#{box}", text)
        assert (page.property(f"#{box}", "value"), page.text(f"#{box}-refusal")) == (kept, refusal)
    page.enter("#chip", "0")
    assert page.numbers("#tile-number") == [0]


def test_tiles_that_send_only_over_links_and_arrive_together(show, ipusim):
    ipusim("run", SOURCE / "docs/examples/allreduce/small.json", "--trace", "sum.json")
    page = show("sum.json")
    assert "960.0 KiB to other chips" in page.text("#traffic-note")  # 32 tiles of 30,720 bytes
    assert page.text("#stragglers .note").startswith("None")
    assert page.numbers("#tile-barriers") == [0] and page.text("#step-straggler") == "none"


def test_every_link_can_be_sorted(show):
    trace = pipeline_on_two_chips()
    trace["target"]["ipus"] = 60
    trace["links"] = [{"from": a, "to": b, "bytes": 1 + 60 * a + b, "busy_cycles": 1 + 60 * a + b}
                      for a in range(60) for b in range(60)]
    page = show(trace)
    assert page.numbers("#links .note") == [300, 3600]
    page.click("#links th:nth-child(3)")
    page.click("#links th:nth-child(3)")
    assert page.texts("#links td")[:3] == ["0", "0", "1 B"]


def test_the_roofline_names_the_nearest_step_and_a_peak_that_can_apply(show):
    steps = [{"start": 1000 * n, "end": 1000 * n + 1000, "name": name, "exchange": [0],
              "compute": [1000], "sync": [0], "flop": [flop], "bytes_received": [flop // 10]}
             for n, (name, flop) in enumerate([("mm/multiply", 64000), ("mm/sum/tiles", 56000)])]
    page = show({**minimal(), "tiles": [0], "supersteps": steps, "cycles": 2000})
    assert page.texts("#figures .note")[2] == "46.9% of fp16 peak"  # 60 of 128 FLOP a cycle
    assert "169.6 GFLOP/s for fp16" in page.text("#roofline-note")
    assert page.texts("#nodes td:first-child") == ["mm"]
    for name, per_cycle in [("mm/multiply", 64), ("mm/sum/tiles", 56)]:
        # The axes run from 0.1 to 1,000 FLOP a byte, and from 100 MFLOP/s to 1 TFLOP/s.
        page.hover("#roofline", 0.5, (12 - math.log10(per_cycle * 1.325e9)) / 4)
        assert page.text("#tip").split("\n")[0] == name


def test_a_deadlock_says_who_waits_for_whom(show, ipusim, tmp_path):
    job = write_job(tmp_path, "_start: get $m0, $TILE_ID\nbrz $m0, 1f\nsync 3\n1: br $lr\n", "0-2")
    ipusim("run", job, "--trace", "stuck.json", status=1)
    page = show("stuck.json")
    assert "2 tiles (1-2) wait for tile 0, which has halted" in page.text("#diagnosis")
    assert page.text("#title") == "stuck: _start"


@full_size
def test_long_runs_merge_their_supersteps(show):
    count = 16384 + 2
    steps = [{"start": 10 * n, "end": 10 * n + 10, "exchange": [1], "compute": [2], "sync": [7]}
             for n in range(count)]
    page = show({**minimal(), "tiles": [0], "supersteps": steps, "cycles": 10 * count})
    page.hover("#timeline")
    assert re.search("2 supersteps from .*exchange 2, compute 4, sync 14", page.text("#tip"),
                     re.DOTALL)


def test_the_data_is_plain_json(ipusim, tmp_path):
    ipusim("report", save(made_up(2, 4, AWKWARD_NAMES), tmp_path / "t.json"), "--html", "p.html")
    data = re.search('id="data">([^<]*)</script>', (tmp_path / "p.html").read_text())
    assert set(AWKWARD_NAMES) <= set(json.loads(data[1])["names"])
