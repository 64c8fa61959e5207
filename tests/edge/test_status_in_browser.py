"""What the overview and a point's page say of each status, in Chromium."""

import re
import time

import pytest
from playwright.sync_api import expect

from hi_edge.commands import Command
from hi_edge.control.client import send
from hi_edge.export.folder import export
from tests.edge.test_views_agree import DEAD, STANDSTILL, WRECKED
from tests.rig import WORN
from tests.served import PHONE, Served, tab, trace

LONGEST = "𠮷" * 64
REFRESH = "document.dispatchEvent(new Event('visibilitychange'))"


@pytest.fixture(autouse=True)
def _no_reading_ages(monkeypatch):
    monkeypatch.setattr("hi_edge.web.present.monotonic", lambda: 1)


def test_the_cards_are_green_only_for_health_and_a_new_bearing_starts_blank(tmp_path):
    with Served(tmp_path) as site, tab(**PHONE) as page:
        site.feed(26)
        site.feed(2, WORN)
        site.feed(1, STANDSTILL, STANDSTILL)
        page.goto(site.url)
        badges = page.locator("#card-ch1 .badge")
        expect(page.locator(".verdict.suspect h1")).to_have_text(
            "No verdict: ch1 may have a fault."
        )
        expect(badges).to_have_text(["Suspect", "Stopped"])
        assert page.locator(".icon path:not([d])").count() == 0

        site.feed(12, WRECKED)
        site.feed(1, STANDSTILL, STANDSTILL)
        expect(badges).to_have_text(["Danger", "Stopped"])
        site.feed(6, DEAD)
        expect(badges).to_have_text(["Danger", "Sensor fault"])
        expect(page.locator("#card-ch1")).to_contain_text("Began")

        site.feed(6, WRECKED)
        page.locator("#card-ch1").click()
        expect(page.locator("#tiles dd").first).to_have_text("0.00")
        trace(page, "spectrum", 0)
        send(tmp_path, "ch1", Command(action="resolve", cause="repaired"), "cli")
        expect(page.locator("#state")).to_contain_text("The new bearing has not been measured yet.")
        expect(page.locator("#tiles dd").first).to_have_text("–")
        expect(page.locator("#spectrum")).to_be_hidden()

        site.time = time.time()
        site.feed(26)
        expect(page.locator("#state .badge")).to_have_text("Healthy")
        page.locator("[data-range=all]").click()
        page.wait_for_function(
            "() => trends.figure.rows[1].marks.at(-1).y.some((y) => (y ?? 1) < 0.5) && "
            "trends.querySelector('[data-id=baseline] path')"
        )
        line, hi = trace(page, "trends", "baseline"), trace(page, "trends", "hi")
        worn = [x for x, y in zip(hi["x"], hi["y"], strict=True) if y is not None and y < 0.5]
        assert line["from"] > max(worn)
        drawn, area = (page.locator(f"#trends {each}") for each in ("[data-id=baseline]", ".inner"))
        assert drawn.bounding_box()["width"] < 0.9 * area.bounding_box()["width"]


def test_a_danger_that_hears_its_neighbour_comes_first_and_turns_the_headline_red(tmp_path):
    limits = {"loud": 60, "frail": 5}
    points = [
        {"name": name, "channel": channel, "alarms": {"danger_db": db}}
        for channel, (name, db) in enumerate(limits.items(), 1)
    ]
    with Served(tmp_path, point=points) as site, tab(**PHONE) as page:
        site.feed(26)
        site.feed(14, WRECKED, WORN)
        page.goto(site.url)
        expect(page.locator(".card h3")).to_have_text(["frail", "loud"])
        expect(page.locator(".card .badge")).to_have_text(["Danger", "Warning"])
        expect(page.locator(".verdict.danger h1")).to_contain_text("hears the fault at loud")


def test_a_frozen_daemon_is_not_live_even_while_a_plot_is_awaited(tmp_path):
    with Served(tmp_path) as site, tab() as page:
        site.feed(12, WRECKED)
        page.clock.install()
        page.goto(site.url)
        expect(page.locator("#card-ch1")).to_contain_text("First seen")
        held = []
        page.route(re.compile("/api/(history|signal)/"), lambda route: held.append(route))
        with page.expect_request("**/api/history/**"):
            page.locator("#card-ch1").click()
        page.clock.pause_at(time.time() + 600)
        # From here on, the page's time passes only as it is told to, and no request times out.
        page.evaluate(REFRESH)
        expect(page.locator("#fresh")).to_contain_text("Live")
        page.evaluate("() => { window.fetch = () => new Promise(() => {}); }")
        page.evaluate(REFRESH)
        page.clock.run_for(6000)
        assert page.locator("#fresh").inner_text() == "Not live"
        assert page.title().startswith("NOT LIVE")


def test_the_longest_name_has_its_page_and_its_export(tmp_path):
    points = [{"name": LONGEST, "channel": 1}, {"name": "b", "channel": 2}]
    with Served(tmp_path / "state", point=points) as site, tab(**PHONE) as page:
        site.feed(26)
        site.feed(12, WORN)
        page.goto(site.url)
        page.locator(".card").first.wait_for()
        assert page.evaluate("document.documentElement.scrollWidth <= screen.width")
        page.locator(".card").first.click()
        expect(page.locator("#state h1")).to_have_text(LONGEST)
        expect(page.locator("#clips")).to_contain_text("Healthy reference")
    export(tmp_path / "state", tmp_path / "out", (), 0)
    assert LONGEST in (tmp_path / "out" / "trends.csv").read_text("utf-8")
    assert len(list(tmp_path.glob("out/clips/*"))) == 2
