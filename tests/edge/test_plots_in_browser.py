"""The plots under the pointer, on paper, of short recordings, and on the day that clocks change."""

from datetime import UTC, datetime

import pytest
import soundfile

from tests.reports import recording, report_of
from tests.rig import GOOD, RATE_HZ, WORN
from tests.served import Served, tab, trace

A4_PX = 703  # less its margins
NINE_POINTS_PX = 12
PLOTS = """() => [...document.querySelectorAll('.plot .inner')].map((area) => ({
    width: area.x.baseVal.value + area.width.baseVal.value,
    ink: getComputedStyle(area.parentNode.querySelector('.tick')).fill}))"""
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll('body *')]
    .filter((each) => each.checkVisibility() && each.firstChild?.data?.trim())
    .map((each) => parseFloat(getComputedStyle(each).fontSize)))"""


def ticks(page, plot="trends"):
    return page.locator(f"#{plot} .x-axis .tick").all_text_contents()


def opened(page, url):
    page.goto(url)
    page.wait_for_selector("#point:not(.loading) #waveform .inner")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("short")
    recording(folder / "new.wav", (GOOD, 4))
    return folder


def test_a_printed_report_is_whole_and_legible_in_either_scheme(folder):
    worn = recording(folder / "worn.wav", (GOOD, 1), (WORN, 2))
    report = report_of(folder, worn, "--baseline", folder / "new.wav", "--measure", "0.25s")
    with tab(viewport={"width": 1400, "height": 900}) as page:
        # It runs before the page's own listener, and so sees what went to the printer.
        page.add_init_script(f"addEventListener('afterprint', () => window.printed = ({PLOTS})())")
        opened(page, report.as_uri())
        (dark_ink,) = {plot["ink"] for plot in page.evaluate(PLOTS)}
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            page.wait_for_function(
                f"(ink) => (({PLOTS})()[0].ink === ink) === {str(scheme == 'light').lower()}",
                arg=dark_ink,
            )
            on_screen = page.evaluate(PLOTS)
            page.pdf(format="A4")
            printed = page.evaluate("printed")
            assert {plot["ink"] for plot in printed} == {dark_ink}
            assert all(0.9 * A4_PX < plot["width"] <= A4_PX for plot in printed)
            assert page.evaluate(PLOTS) == on_screen

        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        page.emulate_media(media="print")
        page.set_viewport_size({"width": A4_PX, "height": 1000})
        assert page.evaluate("document.documentElement.scrollWidth") == A4_PX  # or all would shrink
        assert page.evaluate(SMALLEST_TEXT) >= NINE_POINTS_PX
        style = "getComputedStyle(document.querySelector('.badge')).printColorAdjust"
        assert page.evaluate(style) == "exact"


def test_a_short_recording_has_distinct_ticks_and_fills_its_waterfall(folder):
    soundfile.write(folder / "undated.wav", WORN.signal(RATE_HZ, 1), RATE_HZ, "FLOAT")
    dated = recording(folder / "dated.wav", (WORN, 1))
    with tab() as page:
        for path, measure, first in [
            (folder / "undated.wav", "1s", "0.0 s"),
            (dated, "0.25s", "22:13:20.02023-11-14"),
        ]:
            report = report_of(folder, path, "--baseline", folder / "new.wav", "--measure", measure)
            opened(page, report.as_uri())
            labels = ticks(page)
            assert labels == ticks(page, "waterfall")
            assert len(set(labels)) == len(labels) >= 5
            assert labels[0] == first
            drawn = page.locator("#waterfall image").bounding_box()
            assert drawn["width"] > 0.9 * page.locator("#waterfall").bounding_box()["width"]
            assert None not in trace(page, "waterfall", 0)["z"][0]


def test_a_zoom_stays_put_while_clocks_change(tmp_path):
    with Served(tmp_path) as site, tab(timezone_id="America/Denver") as page:
        change = datetime(2026, 11, 1, 8, tzinfo=UTC).timestamp()
        site.time = change - 5
        site.feed(24)
        opened(page, f"{site.url}#/ch1")
        labels = [label[:8] for label in ticks(page)]
        assert labels[0].startswith("01:59:5")
        assert labels[-1].startswith("01:00:0")
        page.locator("#waterfall").scroll_into_view_if_needed()
        box = page.locator("#waterfall .inner").bounding_box()
        start, end = page.evaluate("waterfall.figure.x.range")
        with page.expect_request(lambda request: "history" in request.url):
            page.mouse.move(box["x"] + 0.5 * box["width"], box["y"] + 50)
            page.mouse.down()
            page.mouse.move(box["x"] + 0.9 * box["width"], box["y"] + 50, steps=4)
            page.mouse.up()
        page.wait_for_function("(start) => trends.figure.x.range[0] !== start", arg=start)
        wanted = [start + share * (end - start) for share in (0.5, 0.9)]
        assert page.evaluate("trends.figure.x.range") == pytest.approx(wanted, abs=0.2, rel=0)
        assert all(label.startswith("01:00:0") for label in ticks(page))
