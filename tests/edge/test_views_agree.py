"""One daemon through many situations, seen by the page, `status`, `watch`, `/health` and more."""

import json
import urllib.error
import urllib.request
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import count
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from hi_daq.simulator import Bearing
from hi_edge.commands import Command
from hi_edge.control.client import send
from hi_edge.fleet.nodes import Fleet
from hi_edge.fleet.table import FleetTable
from hi_edge.mqtt.connection import Message
from hi_edge.terminal import status as terminal
from hi_edge.web import health_check, present
from hi_edge.web.endpoints import endpoints
from hi_edge.web.server import Page
from hi_edge.web.views import Views
from tests.broker import wait_until
from tests.rig import GOOD, WORN
from tests.running import running, settings

WRECKED = Bearing("outer_race", 8)


@dataclass
class Scaled:
    gain: float

    def signal(self, *args, **options):
        return GOOD.signal(*args, **options) * self.gain


STANDSTILL, DEAD = Scaled(0.02), Scaled(0)


class Site:
    """All views go by one clock, which only the test moves."""

    def __init__(self, folder, monkeypatch, capsys):
        self.folder, self.capsys, self.fleet, self.now = folder, capsys, Fleet(), 1.7e9
        self.asked = count()
        for module in (present, health_check):
            monkeypatch.setattr(module, "monotonic", lambda: self.now)
        monkeypatch.setattr(terminal, "time", SimpleNamespace(time=lambda: self.now))

    @contextmanager
    def running(self):
        config = settings(self.folder, web={"port": 0})
        with (
            running(config) as self.box,
            closing(Page(config, self.folder, endpoints(self.box.daemon))) as self.page,
        ):
            self.box.card.seconds = round(self.now - 1.7e9)
            self.report, self.seen = Views(config, self.folder, live=False), []
            self.box.daemon.observers += [self.page.add, self.report.add, self.seen.append]
            self.box.daemon.listeners.append(self.hear)
            self.hear(self.box.daemon.status())
            yield self

    def hear(self, payload):
        sent = Message.of(payload, "box")
        self.fleet.hear(Message(sent.topic, sent.payload, False), self.now)

    def feed(self, times, bearing=GOOD):
        for _ in range(times):
            self.now = 1.7e9 + self.box.card.seconds
            self.awaiting(lambda: self.box.card.play(1, bearing))

    def resolve(self, cause):
        command = Command(action="resolve", cause=cause)
        self.awaiting(lambda: send(self.folder, "ch1", command, "cli"))

    def awaiting(self, deed):
        before = len(self.seen)
        deed()
        wait_until(lambda: len(self.seen) > before)

    def fetch(self, path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            answer = opener.open(f"{self.page.url}{path}?{next(self.asked)}")
        except urllib.error.HTTPError as error:
            answer = error
        with answer:
            return answer.read().decode()

    def overview(self):
        return json.loads(self.fetch("api/overview"))

    def shows(self, status, label, *, stale=False, report=None):
        """A report is on the last usable measurement, and so differs while there is none."""
        page = self.overview()
        terminal.show_status(self.folder, as_json=True)
        views = {
            "page": page["points"][0],
            "status": json.loads(self.capsys.readouterr().out.splitlines()[-1]),
            "watch": json.loads(FleetTable(0, self.fleet.rows(self.now), 0, 0, None).json())[
                "points"
            ][0],
            "health": json.loads(self.fetch("health"))["points"][0],
        }
        told = {name: (v["status"], v["label"], v["stale"]) for name, v in views.items()}
        assert told == dict.fromkeys(views, (status, label, stale))
        assert (page["verdict"]["tone"], page["header"]["stale"]) == (status, stale)
        assert self.report.overview()["verdict"].tone == (report or status)
        families = text_string_to_metric_families(self.fetch("metrics"))
        (family,) = (each for each in families if each.name == "hi_edge_status")
        assert [each.labels["status"] for each in family.samples if each.value] == [status]
        return views


@pytest.fixture
def site(tmp_path, monkeypatch, capsys):
    return Site(tmp_path, monkeypatch, capsys)


def test_all_views_agree_through_a_bearing_s_life(site):
    situations = [
        (2, GOOD, "learning", "Learning", None),
        (23, GOOD, "ok", "Healthy", None),
        (2, STANDSTILL, "stopped", "Stopped", "ok"),
        (4, GOOD, "ok", "Healthy", None),
        (1, DEAD, "sensor", "Bad signal", "ok"),
        (5, DEAD, "sensor", "Sensor fault", None),
        (6, GOOD, "ok", "Healthy", None),
        (1, WORN, "suspect", "Suspect", None),
        (5, GOOD, "ok", "Healthy", None),
        (8, Bearing("outer_race", 1), "warning", "Warning", None),
        (8, WRECKED, "danger", "Danger", None),
        (2, STANDSTILL, "danger", "Danger", None),
        (5, DEAD, "danger", "Danger", None),
    ]
    with site.running():
        for times, bearing, status, label, report in situations:
            site.feed(times, bearing)
            site.shows(status, label, report=report)
        site.now += 60
        site.shows("danger", "Danger", stale=True)


def test_all_views_go_stale_at_the_same_moment(site):
    with site.running():
        site.feed(25)
        site.now += 11.9
        site.shows("ok", "Healthy")
        assert json.loads(site.fetch("health"))["health"] == "ok"
        site.now += 0.2
        site.shows("silent", "No data", stale=True, report="ok")
        assert json.loads(site.fetch("health"))["health"] == "down"


def test_two_worn_measurements_outlast_a_stop_and_a_restart(site):
    with site.running():
        site.feed(25)
        site.feed(2, WORN)
        site.feed(3, STANDSTILL)
        views = site.shows("suspect", "Suspect")
        assert views["watch"]["alarm"] == "none"
        assert views["watch"]["notes"] == ["The last usable measurement showed signs of wear."]
        assert views["page"]["unwatched"]["label"] == "Stopped"
    with site.running():
        assert site.overview()["verdict"]["headline"] == "No verdict: ch1 may have a fault."
        assert json.loads(site.fetch("health"))["points"][0]["status"] == "suspect"
        site.feed(1, STANDSTILL)
        site.shows("suspect", "Suspect")


def test_a_false_alarm_is_not_health_and_a_new_bearing_has_no_reading(site):
    with site.running():
        site.feed(25)
        site.feed(10, WORN)
        site.resolve("false_alarm")
        for times in (0, 6):
            site.feed(times, WORN)
            assert "dismissed" in site.shows("suspect", "Suspect")["page"]["advice"]
        site.resolve("repaired")
        views = site.shows("silent", "No data")
        assert (views["page"]["reading"], views["watch"]["hi"]) == (None, None)
        assert set(views["page"]["spark"]) == {None}
        assert "hi_edge_health_index{" not in site.fetch("metrics")
        assert "hz" not in json.loads(site.fetch("api/signal/ch1/latest"))
        terminal.show_status(site.folder, as_json=False)
        assert " dB" not in site.capsys.readouterr().out
        site.feed(1)
        site.shows("learning", "Learning")


def test_ages_keep_their_pace_while_the_card_is_lost(site):
    with site.running():
        site.feed(1)
        site.now += 100
        site.page.add(site.box.daemon.monitor.absent(site.now, "The card is unplugged."))
        site.now += 1
        header = site.overview()["header"]
        assert (header["now"], header["age_s"]) == (site.now, 101)
