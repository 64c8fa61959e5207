"""Dialogs and signing in, on a phone."""

import time

import pytest
from playwright.sync_api import expect

from hi_daq.simulator import Bearing
from hi_edge.commands import Command
from hi_edge.control.client import send
from tests.rig import WORN
from tests.served import PHONE, Served, press, tab

DIALOG = "dialog[open]"
WAIT_S = "async () => (await import('point')).shownPoint().choices.wait_s"


class Dead:
    def signal(self, *arguments, **options):
        return 0 * WORN.signal(*arguments, **options)


@pytest.fixture(scope="module")
def phone():
    with tab(**PHONE) as page:
        yield page


@pytest.fixture
def site(tmp_path, phone):
    with Served(tmp_path) as site:
        site.feed(24)
        site.feed(10, Bearing("outer_race", 0.7))
        phone.goto(site.url)
        phone.locator("#card-ch1").click()
        expect(phone.locator("#state")).to_contain_text("Damage to the outer race")
        yield site
        phone.goto("about:blank")


def state(site):
    return site.daemon.monitor.states["ch1"]


def test_a_dialog_opened_at_a_warning_does_not_dismiss_a_danger(site, phone):
    press(phone, "Resolve…")
    dialog = phone.locator(DIALOG)
    dialog.locator("[value=false_alarm]").check()
    dialog.get_by_label("Note").fill("Only the pump")
    site.feed(8, Bearing("outer_race", 30))
    press(phone, "Resolve", DIALOG)
    expect(dialog.get_by_role("alert")).to_contain_text("has changed since you saw it")
    expect(dialog.locator("#ask-standing")).to_contain_text("DANGER")
    expect(dialog.locator("[value=false_alarm]")).not_to_be_checked()
    expect(dialog.get_by_label("Note")).to_have_value("Only the pump")
    assert state(site).false_alarms == ()

    # Chosen again, it is done, listed, and can be undone.
    dialog.locator("[value=false_alarm]").check()
    press(phone, "Resolve", DIALOG)
    expect(phone.locator("#false-alarms")).to_contain_text("DANGER")
    expect(phone.locator("#state button:focus")).to_have_count(1)
    press(phone, "Undo…", "#false-alarms")
    press(phone, "Undo", DIALOG)
    expect(phone.locator("#dismissed")).to_be_hidden()
    expect(phone.locator("#point :focus")).to_have_count(1)
    site.feed(6, Bearing("outer_race", 30))
    expect(phone.locator("#state")).to_contain_text("Inspect the bearing now")

    # Someone else logs the replacement first.
    press(phone, "Resolve…")
    dialog.get_by_label("Bearing repaired or replaced").check()
    send(site.daemon.folder, "ch1", Command(action="resolve", cause="repaired"), "cli")
    press(phone, "Resolve", DIALOG)
    expect(dialog.get_by_role("alert")).to_contain_text("in life 2")
    assert state(site).life.number == 2


def test_a_dialog_says_what_stays_and_offers_what_applies(site, phone):
    dialog = phone.locator(DIALOG)
    press(phone, "Name…")
    dialog.get_by_label("Name of the fault").fill("Normal")
    assert "Call normal" in dialog.locator(":invalid").last.evaluate("e => e.validationMessage")
    press(phone, "Cancel", DIALOG)
    press(phone, "Call normal…")
    expect(dialog).to_contain_text("Stays: damage to the outer race.")
    expect(dialog.get_by_role("heading")).to_be_focused()
    press(phone, "Call it normal", DIALOG)
    expect(phone.locator("#groups").get_by_role("button", name="Undo…")).to_be_focused()
    assert [each.kind for each in state(site).standing] == ["defect"]
    press(phone, "Resolve…")
    dialog.get_by_label("Something else").check()
    press(phone, "Resolve", DIALOG)
    expect(dialog).to_be_hidden()

    site.feed(4, Dead())
    expect(phone.locator("#state")).to_contain_text("Sensor fault")
    press(phone, "Resolve…")
    expect(dialog.locator("fieldset b")).to_have_text(["Sensor mended", "Something else"])
    dialog.get_by_label("Sensor mended").check()
    press(phone, "Resolve", DIALOG)
    expect(phone.locator("#log")).to_contain_text("Resolved (sensor mended)")
    assert (state(site).baseline.ready, state(site).life.number) == (True, 1)


def test_a_cancelled_dialog_is_forgotten_and_a_sent_one_waits_and_expires(site, phone):
    dialog = phone.locator(DIALOG)
    press(phone, "Resolve…")
    dialog.locator("[value=false_alarm]").check()
    dialog.get_by_label("Note").fill("No")
    press(phone, "Cancel", DIALOG)
    expect(phone.get_by_role("button", name="Resolve…")).to_be_focused()
    press(phone, "Resolve…")
    expect(dialog.get_by_label("Note")).to_have_value("")
    assert dialog.locator("input:checked").count() == 0
    phone.go_back()
    expect(dialog).to_be_hidden()
    phone.go_forward()

    held = []
    phone.route("**/api/action/*", lambda route: held.append(route), times=1)
    press(phone, "Acknowledge…")
    press(phone, "Acknowledge", DIALOG)
    expect(dialog.get_by_role("status")).to_contain_text("Waiting for the monitor")
    expect(dialog.get_by_role("button", name="Cancel")).to_be_disabled()
    phone.keyboard.press("Escape")
    phone.keyboard.press("Escape")
    assert dialog.is_visible()
    held.pop().continue_()
    expect(phone.locator("#state")).to_contain_text("✓ Acknowledged")
    expect(phone.locator("#state button:focus")).to_have_count(1)

    # What arrives after the page has given up does nothing.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hi_edge.web.choices.PATIENCE_S", 0.2)
        while phone.evaluate(WAIT_S) != 0.2:
            time.sleep(0.1)
        phone.route("**/api/action/*", lambda route: held.append(route), times=1)
        press(phone, "Relearn…")
        press(phone, "Relearn", DIALOG)
        expect(dialog.get_by_role("alert")).to_contain_text("did not answer")
        press(phone, "Cancel", DIALOG)
        with phone.expect_response("**/api/action/*") as answer:
            held.pop().continue_()
    assert "expired" in answer.value.json()["error"]
    assert state(site).baseline.ready


@pytest.mark.parametrize(
    ("link", "heading"),
    [("#/ch2", "ch2"), ("grease/ch2", "Greasing ch2"), ("login", "No ")],
    ids=["point", "grease", "login"],
)
def test_signing_in_keeps_the_link_and_lasts_until_signing_out(guarded, phone, link, heading):
    phone.goto(guarded.url + link)
    phone.get_by_label("secret").fill("a guess")
    press(phone, "Sign in")
    expect(phone.get_by_role("alert")).to_have_text("That is not the secret.")
    phone.get_by_label("secret").fill("sixteen Öl letters")
    press(phone, "Sign in")
    expect(phone.locator("h1:visible")).to_contain_text(heading)
    phone.reload()
    expect(phone.locator("h1:visible")).to_contain_text(heading)
    assert phone.evaluate("document.documentElement.scrollWidth <= screen.width")
    phone.goto(guarded.url + "grease/ch9")
    expect(phone.get_by_role("alert")).to_have_text("There is no point 'ch9'.")
    press(phone, "Sign out")
    expect(phone.locator("h1")).to_have_text("Sign in")
    assert phone.request.get(guarded.url + "api/overview").status == 401
    phone.goto("about:blank")


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    (folder / "secret").write_text("sixteen Öl letters\n", "utf-8")
    web, capture = {"port": 0, "secret_file": folder / "secret"}, {"every": "1h", "measure": 0.5}
    with Served(folder, web=web, capture=capture) as site:  # one reading stays fresh for all tests
        site.feed(1)
        yield site
