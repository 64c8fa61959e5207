"""A daemon with its clips and its page, on a card that is fed by hand; and a browser to see it."""

import shutil
import threading
import time
from contextlib import ExitStack, closing, contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from hi_daq.source import Block
from hi_edge.capture.thread import Capture
from hi_edge.clips.recorder import ClipRecorder
from hi_edge.config.overrides import place_points
from hi_edge.config.settings import Config
from hi_edge.daemon.loop import Daemon
from hi_edge.store.spectra import keep_spectra
from hi_edge.store.speeds import keep_speeds
from hi_edge.web.fresh_trends import fresh_trends
from hi_edge.web.grease import grease_routes
from hi_edge.web.server import Page
from tests.rig import GOOD
from tests.running import Card

CHROMIUM = shutil.which("chromium-headless-shell") or shutil.which("chromium")
MEASURE_S = 0.5
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


class Served(Card):
    """Two points on one machine, which learn from their first 20 measurements."""

    channels = (1, 2)

    def __init__(self, folder, rate_hz=25_600, **settings):
        super().__init__()
        self.rate_hz, self.time = rate_hz, time.time() - 300
        self._judged = threading.Semaphore(0)
        settings = {
            "node": "mill",
            "state_dir": folder,
            "capture": {"measure": MEASURE_S},
            "learning": {"run_in": 0, "learn": "10s"},
            "clips": {"margin": 2},
            "web": {"port": 0},
        } | settings
        config = Config.model_validate(settings)
        config = place_points(config, self.channels, rpm=1800, bearing="6205")
        with ExitStack() as stack:
            capture = stack.enter_context(Capture(self, config.capture, reopen=self._reopen))
            plot_tables = [keep_spectra, keep_speeds]
            self.daemon = stack.enter_context(Daemon(config, capture, plot_tables=plot_tables))
            clips = stack.enter_context(closing(ClipRecorder(config, folder, live=False)))
            loop = threading.Thread(target=self.daemon.run)
            beside = grease_routes(self.daemon), fresh_trends(self.daemon.store)
            page = Page(self.daemon.config, folder, *beside)
            self.daemon.observers += [clips.add, page.add, self._count]
            loop.start()
            stack.callback(loop.join)
            stack.callback(self.daemon.stop)
            stack.callback(page.close)
            self.url, self.stop = page.url, stack.pop_all().close

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()

    def feed(self, count, bearing=GOOD, second=GOOD):
        """Measure those bearings on the two points."""
        for _ in range(count):
            self.time += MEASURE_S
            self.seconds += MEASURE_S
            rows = [
                each.signal(self.rate_hz, MEASURE_S, seed=seed, start_s=self.seconds)
                for seed, each in enumerate((bearing, second))
            ]
            self.put(Block(np.stack(rows), self.rate_hz, self.time))
            assert self._judged.acquire(timeout=120)

    def fail(self, error):
        """Have the card raise an error, now and whenever it is opened again."""
        self._error = error
        self.put(error)

    def _reopen(self):
        raise self._error

    def _count(self, outcomes):
        if outcomes[0].analysis:
            self._judged.release()


@contextmanager
def tab(**options):
    """A page in Chromium. It must end with no script error and no breach of the content policy."""
    if not CHROMIUM:
        pytest.skip("chromium is not on the PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page, said = browser.new_page(**options), []
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: said.append(str(error)))
        page.on("console", lambda line: "Security Policy" in line.text and said.append(line.text))
        yield page
        browser.close()
    assert said == [], said


def press(page, label, within="body"):
    page.locator(within).get_by_role("button", name=label, exact=True).first.click()


def trace(page, plot, index):
    """A mark of a plot, by its place or, for a trend, by its field."""
    page.wait_for_selector(f"#{plot} .area", state="attached")
    pick = f"at({index})" if isinstance(index, int) else f"find((each) => each.id === '{index}')"
    return page.evaluate(f"{plot}.figure.rows.flatMap((row) => row.marks).{pick}")


def tip(page, plot, mark, across=0.5, down=0.5):
    """What a plot says when the pointer is that far across and down the box around a mark."""
    page.locator(f"#{plot}").scroll_into_view_if_needed()
    box = page.locator(f"#{plot} {mark}").first.bounding_box()
    page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"])
    return page.locator(f"#{plot} .tip")


def plays(page):
    """Wait until the player has played something, and return how long that is."""
    page.wait_for_function("() => document.getElementById('player').currentTime > 0")
    return page.evaluate("document.getElementById('player').duration")
