"""What the plots draw where, and what a pointer and a finger do to them."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from hi_daq.source import Block
from hi_daq.wav import write_wav
from tests.reports import report_of
from tests.rig import GOOD, RATE_HZ, WORN
from tests.served import PHONE, tab, tip, trace

START = 1.7e9
DRAW = """async ([x, y]) => {
  const [{ draw }, { line }] = await Promise.all([import("drawing"), import("marks")]);
  const marks = [line({ id: "made", x, y, tone: "accent" })];
  const rows = [{ y: { range: [-1, 1] }, marks }];
  draw(waveform, { subject: "made", x: { range: [0, 10] }, rows });
}"""
LONG_STEPS = """async () => {
  const [{ drawTrends }, { view }] = await Promise.all([import("charts"), import("source")]);
  const [{ name }] = (await view(["overview"])).points;
  const [history, point] = await Promise.all([view(["history", name]), view(["point", name])]);
  history.hi.fill(0.9);
  history.worst_hi.fill(0.2);
  drawTrends(trends, history, point, trends.figure.x.range, () => {});
}"""
PIXEL = """async ([across, down]) => {
  const image = new Image();
  image.src = document.querySelector("#waterfall image").href.baseVal;
  await image.decode();
  const sheet = new OffscreenCanvas(image.width, image.height).getContext("2d");
  sheet.drawImage(image, 0, 0);
  return [...sheet.getImageData(across * image.width, down * image.height, 1, 1).data];
}"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Ten seconds to learn from, five of health, and five of wear with a tone at 8 kHz."""
    folder = tmp_path_factory.mktemp("pointing")
    tone = np.sin(2 * np.pi * 8000 * np.arange(5 * RATE_HZ) / RATE_HZ, dtype="f4") / 4
    samples = np.concatenate([GOOD.signal(RATE_HZ, 15), WORN.signal(RATE_HZ, 5) + tone])
    write_wav(folder / "fan.wav", [Block(samples[None], RATE_HZ, START)])
    options = "--run-in 0 --learn 10s --measure 0.5s --rpm 1800 --bearing 6205 --unit g"
    return report_of(folder, folder / "fan.wav", *options.split()).as_uri()


@pytest.fixture(scope="module")
def page(report):
    """Each test leaves it unzoomed, and with every mark shown."""
    with tab() as page:
        page.goto(report)
        page.wait_for_selector("#point:not(.loading)")
        yield page


def place(page, plot, across, down):
    """The pixel that far across and down a plot's area."""
    page.locator(f"#{plot}").scroll_into_view_if_needed()
    box = page.locator(f"#{plot} .inner").bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def drag(page, plot, start, end):
    page.mouse.move(*place(page, plot, *start))
    page.mouse.down()
    page.mouse.move(*place(page, plot, *end), steps=2)
    page.mouse.up()


def sides(page, plot):
    """The left, right, bottom and top of a plot's area, in its own pixels."""
    area = page.locator(f"#{plot} .inner")
    x, y, width, height = (float(area.get_attribute(key)) for key in ("x", "y", "width", "height"))
    return x, x + width, y + height, y


def shown(page, plot):
    """The ranges of x and y, as a reader would work them out from the labels."""
    box = sides(page, plot)
    ranges = []
    for axis, ends, lift in (("x", box[:2], 0), ("y", box[2:], 4)):
        labels = page.locator(f"#{plot} .{axis}-axis .tick")
        values = [float(text.replace("−", "-")) for text in labels.all_text_contents()]
        pixels = labels.evaluate_all(
            f"(all) => all.map((each) => +(each.firstElementChild ?? each).getAttribute('{axis}'))"
        )
        ranges += np.polyval(np.polyfit(np.subtract(pixels, lift), values, 1), ends).tolist()
    return ranges


def test_a_line_lies_at_its_values_and_breaks_at_gaps(page):
    page.evaluate(DRAW, [[1, 2, 3, 5, 6, 8, 9], [0, 0.5, None, -0.5, None, 1, -1]])
    assert shown(page, "waveform") == pytest.approx([0, 10, -1, 1], abs=0.01)
    left, right, bottom, top = sides(page, "waveform")

    def steps(kind):
        path = page.locator(f"[data-id=made] .{kind}").get_attribute("d")
        return [
            (step, round(10 * (float(x) - left) / (right - left), 2),
             round(2 * (float(y) - bottom) / (top - bottom) - 1, 2))
            for step, x, y in re.findall(r"([ML])([\d.]+) ([\d.]+)", path)
        ]  # fmt: skip

    assert steps("stroke") == [
        ("M", 1, 0), ("L", 2, 0.5), ("M", 5, -0.5), ("M", 8, 1), ("L", 9, -1),
    ]  # fmt: skip
    assert steps("dots") == [("M", 5, -0.5)]


@pytest.mark.parametrize(
    ("start", "end", "shift", "wanted"),
    [
        pytest.param((0.2, 0.5), (0.6, 0.51), False, [2, 6, -1, 1], id="along x"),
        pytest.param((0.5, 0.75), (0.5, 0.25), False, [0, 10, -0.5, 0.5], id="along y"),
        pytest.param((0.7, 0.5), (0.3, 0.25), False, [3, 7, 0, 0.5], id="a box"),
        pytest.param((0.5, 0.5), (1.02, 0.5), False, [5, 10, -1, 1], id="past the edge"),
        pytest.param((0.5, 0.5), (0.505, 0.5), False, [0, 10, -1, 1], id="a shaky click"),
        pytest.param((0.5, 0.5), (0.3, 0.75), True, [2, 12, -0.5, 1.5], id="panned"),
        pytest.param((0.5, 1.05), (0.7, 1.05), False, [-2, 8, -1, 1], id="the x axis"),
        pytest.param((-0.03, 0.5), (-0.03, 0.25), False, [0, 10, -1.5, 0.5], id="the y axis"),
        pytest.param((0.95, 1.05), (0.475, 1.05), False, [0, 20, -1, 1], id="an axis's end"),
    ],
)
def test_a_drag_zooms_or_pans_until_a_double_click(page, start, end, shift, wanted):
    line = [[0, 10], [-1, 1]]
    page.evaluate(DRAW, line)
    if shift:
        page.keyboard.down("Shift")
    drag(page, "waveform", start, end)
    page.keyboard.up("Shift")
    page.evaluate(DRAW, line)  # as a new measurement does
    assert shown(page, "waveform") == pytest.approx(wanted, abs=0.15)
    page.mouse.dblclick(*place(page, "waveform", 0.5, 0.5))
    assert shown(page, "waveform") == pytest.approx([0, 10, -1, 1], abs=0.01)


def test_the_plots_over_time_zoom_pan_and_go_back_together(page):
    def expect_range(*wanted):
        page.wait_for_function(
            "([from, to]) => [trends, waterfall].every(({ figure: { x: { range } } }) => "
            "Math.abs(range[0] - from) < 0.1 && Math.abs(range[1] - to) < 0.1)",
            arg=wanted,
        )

    start, end = page.evaluate("trends.figure.x.range")
    quarter = (end - start) / 4
    drag(page, "waterfall", (0.5, 0.2), (0.75, 0.8))
    expect_range(end - 2 * quarter, end - quarter)
    drag(page, "waterfall", (0.7, 1.05), (0.2, 1.05))
    expect_range(end - 1.5 * quarter, end - 0.5 * quarter)
    page.mouse.dblclick(*place(page, "waterfall", 0.5, 0.5))
    expect_range(start, end)
    assert place(page, "trends", 0, 0)[0] == place(page, "waterfall", 0, 0)[0]


def test_the_waterfall_is_bright_where_the_tone_is_and_blank_while_it_learns(page):
    low, *_, high = trace(page, "waterfall", 0)["y"]
    down = (high - 8) / (high - low)
    learning, healthy, loud = (page.evaluate(PIXEL, [at, down]) for at in (0.2, 0.6, 0.9))
    assert learning[3] == 0
    assert sum(healthy[:3]) < 150 < 600 < sum(loud[:3])
    told = re.compile(r"^\d\d\.\d dB over the baseline at [78]\.\d kHz2023-11-14 22:13:3[78]$")
    expect(tip(page, "waterfall", "image", 0.9, down)).to_have_text(told)
    expect(tip(page, "waterfall", "image", 0.2, down)).to_be_hidden()
    expect(tip(page, "trends", ".shade")).to_have_text("Learning")


def test_a_trend_tells_its_worst_reading_beside_the_mean(page, report):
    with page.context.browser.new_page() as page:
        page.goto(report)
        page.wait_for_selector("#point:not(.loading)")
        page.evaluate(LONG_STEPS)
        expect(tip(page, "trends", "[data-id=hi]")).to_contain_text("Mean 0.90, worst 0.20")
        expect(tip(page, "trends", "[data-id=rpm]")).to_have_text(re.compile("^18002023"))


def test_the_legend_hides_a_mark_or_shows_it_alone(page):
    ball = page.locator("#envelope").get_by_role("button", name="Ball")
    marks = page.locator("#envelope .mark")
    expect(marks).to_have_count(6)
    ball.press("Enter")
    expect(marks).to_have_count(5)
    ball.click()
    expect(marks).to_have_count(6)
    page.mouse.move(0, 0)
    ball.dblclick()
    expect(marks).to_have_count(2)  # with the spectrum itself
    ball.dblclick()
    expect(marks).to_have_count(6)


def test_a_plot_follows_the_width_of_the_window(page):
    before = page.viewport_size
    page.set_viewport_size({"width": 600, "height": 700})
    page.wait_for_function("() => waterfall.querySelector('.inner').getBBox().width < 600")
    page.set_viewport_size(before)


def test_a_tap_reads_a_value_and_a_swipe_scrolls_past(page, report):
    browser = page.context.browser
    with browser.new_page(**PHONE) as page:
        page.goto(report)
        trace(page, "spectrum", 0)
        x, y = place(page, "spectrum", 0.5, 0.5)
        page.touchscreen.tap(x, y)
        expect(page.locator("#spectrum .tip")).to_contain_text("Healthy baseline")
        page.locator("#spectrum-note").tap()
        expect(page.locator("#spectrum .tip")).to_be_hidden()

        x, y = place(page, "spectrum", 0.5, 0.5)
        ranges, scrolled = shown(page, "spectrum"), page.evaluate("scrollY")
        touch = page.context.new_cdp_session(page)
        for kind, up in [("Start", 0), ("Move", 40), ("Move", 80), ("End", None)]:
            points = [] if up is None else [{"x": x, "y": y - up}]
            touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        page.wait_for_function(f"() => scrollY > {scrolled} + 30")
        assert shown(page, "spectrum") == pytest.approx(ranges)
