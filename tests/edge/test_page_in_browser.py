from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from hi_daq.errors import CardLostError
from hi_daq.simulator import Bearing
from tests.rig import WORN
from tests.served import PHONE, Served, plays, press, tab, tip, trace

ULTRASONIC = Bearing("outer_race", 2, band_hz=(30_000, 42_000))
NAME = "<img src=x onerror=alert(1)> & <a href='/'>Öl</a>"


def test_a_technician_walks_the_loop(tmp_path):
    with Served(tmp_path, rate_hz=96_000) as site, tab() as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(site.url)
        site.feed(10)
        expect(page.locator("#card-ch1")).to_contain_text("Learning")
        site.feed(16)
        expect(page.locator("h1")).to_have_text("No bearing needs attention.")

        # A fault appears, and is acknowledged.
        site.feed(12, ULTRASONIC)
        expect(page.locator("h1")).to_have_text("ch1 needs attention. Damage to the outer race.")
        expect(page.locator("#card-ch2")).to_contain_text("Healthy")
        page.locator("#card-ch1").click()
        press(page, "Acknowledge…")
        page.locator("dialog[open]").get_by_label("Note").fill("Heard it on my round")
        press(page, "Acknowledge", "dialog[open]")
        expect(page.locator("body")).to_contain_text("Heard it on my round")
        expect(page.locator("#state")).to_contain_text("✓ Acknowledged")
        expect(page.locator("#tiles dt")).to_contain_text(["Health index", "Severity", "Speed"])
        assert trace(page, "envelope", 0)["name"].endswith("found")

        # Its clip plays, tuned to where the fault rings.
        assert 30_000 <= int(page.locator("#tuning").input_value()) <= 40_000
        press(page, "Play", "#groups")
        assert plays(page) > 2

        # It is named, while readings go on arriving.
        press(page, "Name…")
        page.get_by_label("Name of the fault").fill(NAME[:10])
        shown = page.locator("#groups").inner_text()
        site.feed(2, ULTRASONIC)
        expect(page.locator("#groups")).not_to_have_text(shown, use_inner_text=True)
        page.keyboard.type(NAME[10:])
        page.keyboard.press("Enter")
        expect(page.locator("#groups")).to_contain_text(NAME)

        # It goes, returns, and is recognised.
        site.feed(12)
        press(page, "Resolve…")
        page.get_by_label("Something else").check()
        press(page, "Resolve", "dialog[open]")
        expect(page.locator("#state .badge")).to_have_text("Suspect")
        site.feed(1)  # a damaged part holds the HI down for as long as its alarm stands
        expect(page.locator("#state .badge")).to_have_text("Healthy")
        site.feed(10, ULTRASONIC)
        expect(page.locator("#state .finding")).to_contain_text(f"Known fault: {NAME}.")
        expect(page.locator("#state")).to_contain_text("Not acknowledged")
        page.locator("#trends .legend", has_text="Known fault").wait_for()
        told = tip(page, "trends", "[data-id=known_fault] .symbol")
        expect(told).to_contain_text("<a href='/'>Öl</a>")

        # It is resolved, and a new life begins.
        press(page, "Resolve…")
        page.get_by_label("Repaired or replaced").check()
        page.locator("dialog[open]").get_by_label("Note").fill("<b>New</b> bearing")
        press(page, "Resolve", "dialog[open]")
        expect(page.locator("#log q").first).to_have_text("<b>New</b> bearing")
        site.feed(2)
        expect(page.locator("#state .badge")).to_have_text("Learning")
        expect(page.locator("#state")).to_contain_text("life 2")
        assert page.locator("main img, main b, main a[href='/']").count() == 0
        assert all(url.startswith((site.url, "data:", "blob:")) for url in asked)


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_the_page_fits_zooms_works_by_keyboard_and_shows_silence(tmp_path, device):
    with Served(tmp_path) as site, tab(timezone_id="Asia/Kolkata", **device) as page:
        site.feed(26)
        site.feed(12, WORN)
        page.goto(site.url)
        page.locator("#card-ch1").focus()
        page.keyboard.press("Enter")
        whole = len(trace(page, "trends", "hi")["x"])
        assert trace(page, "envelope", -1)["y"]
        assert page.evaluate("document.documentElement.scrollWidth <= screen.width")

        with page.expect_response("**/api/history/**") as answer:
            page.get_by_label("Zoom in").press("Enter")
        assert 0.4 * whole < len(answer.value.json()["time"]) < 0.6 * whole
        if not device:
            page.get_by_role("button", name="Life").click()
            page.wait_for_function(f"() => trends.figure.rows[1].marks.at(-1).x.length === {whole}")
            box = page.locator("#trends").bounding_box()
            with page.expect_response("**/api/history/**") as answer:
                page.mouse.move(box["x"] + 0.5 * box["width"], box["y"] + 0.2 * box["height"])
                page.mouse.down()
                page.mouse.move(box["x"] + 0.7 * box["width"], box["y"] + 130, steps=4)
                page.mouse.up()
            assert 0.1 * whole < len(answer.value.json()["time"]) < 0.3 * whole

        page.get_by_role("button", name="Call normal…").first.press("Enter")
        page.get_by_role("button", name="Call it normal").press("Enter")
        expect(page.locator("#groups")).to_contain_text("Called normal")
        page.get_by_role("button", name="Undo…").press("Enter")
        page.get_by_role("button", name="Undo", exact=True).press("Enter")
        expect(page.locator("#groups")).not_to_contain_text("Called normal")
        page.get_by_role("button", name="Mute…").press("Enter")
        page.get_by_role("button", name="Mute", exact=True).press("Enter")
        expect(page.locator("#state")).to_contain_text("Muted until")

        site.fail(CardLostError("The card was unplugged."))
        expect(page.locator("#trouble")).to_contain_text("The card was unplugged.")
        expect(page.locator("#fresh")).to_have_text("Not live")
        site.stop()
        expect(page.locator("#trouble")).to_contain_text("has not answered")
        assert page.title().startswith("NOT LIVE")


def test_good_news_is_withdrawn_while_the_daemon_is_gone_and_the_page_recovers(tmp_path):
    with tab() as page:
        with Served(tmp_path) as site:
            page.goto(f"{site.url}#/no such point%")
            site.feed(26)
            expect(page.locator("#overview h1")).to_have_text("No bearing needs attention.")
            port = urlsplit(site.url).port
        expect(page.locator("#trouble")).to_contain_text("has not answered")
        expect(page.locator("#overview h1")).to_be_hidden()
        mark = "(badge) => getComputedStyle(badge, '::before').content"
        assert page.locator("#card-ch1 .badge").evaluate(mark) == '"Was:"'
        with Served(tmp_path, web={"port": port}, capture={"every": "1h", "measure": 0.5}) as site:
            site.feed(1)
            expect(page.locator("#overview h1")).to_be_visible()
            expect(page.locator("#fresh")).to_contain_text("Live")
