"""What recipients hear when the config, the file of URLs or the state has changed."""

import shutil

import pytest

from hi_edge.commands import Command
from hi_edge.control.client import send
from hi_edge.daemon.renames import Renames
from hi_edge.judging.point import PointState
from hi_edge.store.backup import back_up
from hi_edge.store.records import write_state
from hi_edge.store.writer import Store
from tests.broker import wait_until
from tests.edge.test_notify import urls
from tests.edge.test_notify_rules import SHAKING
from tests.recipients import Webhook
from tests.rig import WORN
from tests.running import running, settings


def site(folder, *lines, point="de", device="sim"):
    own = {"point": [{"name": point, "channel": 1}], "capture": {"device": device}}
    return settings(folder / "state", notify={"urls_file": urls(folder, *lines)}, **own)


@pytest.fixture(scope="module")
def in_danger(tmp_path_factory):
    """An acknowledged danger, which `day` has been told of and `night` has not."""
    folder = tmp_path_factory.mktemp("site")
    with Webhook() as day, Webhook() as night:
        night.status = 503
        with running(site(folder, f"day = {day.url}", f"night = {night.url}")) as box:
            box.feed(22)
            box.feed(10, WORN)
            send(folder / "state", "de", Command(action="acknowledge"), "cli")
            day.wait_for("acknowledged")
            wait_until(lambda: box.daemon.status().backlogs == {"notify": 2}, "night's two")
            back_up(folder / "state", folder / "backup")
    return folder


@pytest.fixture
def folder(in_danger, tmp_path):
    return shutil.copytree(in_danger, tmp_path / "site")


def heard(config, hook):
    """The titles of one run that are a point's, once nothing waits."""
    with running(config) as box:
        box.feed(1, WORN)
        wait_until(lambda: box.daemon.status().backlogs == {"notify": 0}, "all to be sent")
    return [title for title in hook.titles if not title.startswith("box:")]


def test_a_new_name_is_told_what_stands_once_and_the_old_ones_loss_is_logged(folder, caplog):
    with Webhook() as hook:
        for _ in range(2):
            titles = heard(site(folder, f"late = {hook.url}"), hook)
            assert titles == ["box de: Danger, still standing"]
    assert "Inspect the bearing now" in hook.notes[0].body
    assert "night has left the urls_file, and is never told: box de: Danger, raised" in caplog.text


def test_a_new_name_hears_nothing_of_a_muted_point(folder):
    send(folder / "state", "de", Command(action="mute", duration=600), "cli")
    with Webhook() as hook:
        assert heard(site(folder, f"late = {hook.url}"), hook) == []


def test_a_renamed_point_pages_nobody(folder):
    with Webhook() as hook:
        assert heard(site(folder, f"day = {hook.url}", point="drive"), hook) == []


def test_a_point_that_is_removed_in_alarm_is_told_of_once(folder):
    with Webhook() as hook:
        config = site(folder, f"day = {hook.url}", point="fan", device="audio:other")
        for _ in range(2):
            assert heard(config, hook) == ["box de: No longer monitored"]
        assert "alarm (danger) still stood" in hook.wait_for("No longer monitored").body


def test_the_log_names_a_removed_point_whose_alarm_is_the_machines(tmp_path, caplog):
    with Store(tmp_path, config := settings(tmp_path)) as store, store.transaction() as db:
        write_state(db, "fan", PointState(episodes=[SHAKING]), None)
    with Store(tmp_path, config) as store:
        Renames(config, store)
    assert "fan is no longer monitored, and its alarm was never resolved" in caplog.text


def test_turning_it_off_says_what_is_dropped(folder, caplog):
    Store(folder / "state", settings(folder)).close()
    assert "[notify] is off, so its" in caplog.text


def test_a_backup_is_told_once_as_restored_and_never_as_a_failure(folder):
    shutil.rmtree(folder / "state")
    (folder / "backup").rename(folder / "state")
    send(folder / "state", "de", Command(action="mute", duration=600), "cli")
    with Webhook() as hook:
        config = site(folder, f"day = {hook.url}")
        for causes in (["restored"], []):
            with running(config) as box:
                box.feed(1, WORN)
                assert "forgotten" in hook.wait_for("from a backup").body
            assert [each.evidence["cause"] for each in box.told("event", kind="gap")] == causes
    assert not any("failure" in title for title in hook.titles)
