import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace
from urllib.request import urlopen

from playwright.sync_api import expect

from hi_daq.simulator import Bearing
from tests.served import MEASURE_S, PHONE, Served, tab


@contextmanager
def turning(site, bearing):
    """Feed the site at a card's pace, with a bearing that may be changed meanwhile."""
    machine, ended = SimpleNamespace(bearing=bearing), threading.Event()

    def feed():
        while not ended.wait(MEASURE_S / 2):
            site.feed(1, machine.bearing)

    with ThreadPoolExecutor(1) as pool:
        feeding = pool.submit(feed)
        try:
            yield machine
        finally:
            ended.set()
        feeding.result()


def test_a_technician_walks_a_greasing_from_the_advice_to_the_log(tmp_path):
    dry = Bearing(dry_db=10)
    alarms = {"friction_delay": 2, "clear_after": 10_000}  # only the greasing ends the alarm
    with Served(tmp_path, alarms=alarms) as site, tab(**PHONE) as page:
        site.feed(24)
        site.feed(10, dry)
        page.goto(f"{site.url}#/ch1")
        expect(page.locator("#state")).to_contain_text("Check the lubrication first")
        page.get_by_role("link", name="Grease this bearing").click()
        step = page.locator("#step h2")
        with turning(site, dry) as machine:
            expect(step).to_have_text("Give one shot")
            shot = page.get_by_role("button", name="Shot given")
            shot.click()
            expect(shot).to_have_text("Shot given (1)")
            machine.bearing = Bearing()
            expect(page.locator("#step p")).to_have_text("The level is back at its baseline.")
            expect(step).to_have_text("Stop")
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

            # In one go, or a busy computer may withdraw the level between the look and the tap.
            page.wait_for_function(
                """() => document.querySelector("#step h2").textContent === "Stop"
                    && !document.getElementById("finish").click()"""
            )
            expect(page.get_by_label("Shots")).to_have_value("1")
            page.get_by_label("Grams").fill("2.5")
            page.get_by_label("Note").fill("<b>EP2</b>")
            page.get_by_role("button", name="Log it").click()
            expect(page.locator("#logged")).to_contain_text("The alarm of friction is closed.")
            expect(shot).to_have_text("Shot given")

            # The level comes back. A view that has heard it rise says "getting worse",
            # so begin afresh, as on a later visit.
            machine.bearing = dry
            expect(page.locator("#rise")).to_have_text(re.compile(r"^\+([5-9]|1\d)\."))
            page.locator("#again").dblclick()
            expect(step).to_have_text("Add no more")
        site.feed(10, dry)
        expect(step).to_have_text("No live level")
        expect(shot).to_be_enabled()
        page.get_by_role("link", name="Back").click()
        expect(page.locator("#state")).to_contain_text("grease was not the cure")
        for logged in ("Greased with 1 shot, 2.5 g.", "It is back at its baseline.", "<b>EP2</b>"):
            expect(page.locator("#log")).to_contain_text(logged)


def test_a_device_that_pauses_between_bursts_says_why_there_is_no_level(tmp_path):
    with (
        Served(tmp_path, capture={"measure": MEASURE_S, "every": 600}) as site,
        urlopen(f"{site.url}api/grease/ch1") as answer,
    ):
        look = json.load(answer)
    assert (look["headline"], look["level_db"]) == ("No live level", None)
    assert "no signal between bursts" in look["advice"]
