import re
import signal
import subprocess
import time
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest
from pydantic import ValidationError

from hi_daq.errors import CardLostError
from hi_edge.checks.brokers import check_sparkplug
from hi_edge.commands import Command
from hi_edge.config.settings import Config
from hi_edge.control.client import send
from hi_edge.errors import EdgeError
from hi_edge.messages import Alarm, Reading, Standing, Status, utc
from hi_edge.mqtt.credentials import read_password
from hi_edge.outputs import output
from hi_edge.outputs.feed import Current
from hi_edge.sparkplug import metrics
from hi_edge.sparkplug.devices import Devices
from hi_edge.sparkplug.session import Session
from hi_edge.status.point import point_status
from tests.broker import Mosquitto, wait_until
from tests.commands import BIN
from tests.rig import WORN
from tests.running import Card, running, settings
from tests.sparkplug_host import BAD, GOOD, STALE, Host

STATE = "spBv1.0/STATE/scada"
GUIDE = (Path(__file__).parents[2] / "docs" / "sparkplug.md").read_text()


@pytest.fixture(autouse=True)
def quick_retries_and_no_point_stale_on_a_slow_machine(monkeypatch):
    monkeypatch.setattr("hi_edge.status.point.overdue_s", lambda _: 1000)
    monkeypatch.setattr(output, "BACKOFF_S", (0.05, 0.1))


@pytest.fixture
def host(broker):
    with Host(broker) as host:
        yield host


def config(folder, broker, **keys):
    return settings(folder, sparkplug={"group": "plant", "broker": {"url": broker.url}, **keys})


def shows(host, **tags):
    wanted = {name.replace("_", "/"): tag for name, tag in tags.items()}
    wait_until(lambda: wanted.items() <= host.tags().items(), wanted)


def assert_well_formed(host):
    """Numbers without a gap, and no data that a living birth has not announced."""
    born, seq, bd_seq = {}, None, None
    for each in host.told():
        if each.kind == "NDEATH":
            assert (each.seq, list(each.metrics)) == (None, ["bdSeq"])
            born = {} if each.values["bdSeq"] == bd_seq else born
            continue
        if each.kind == "NBIRTH":
            assert each.values["Node Control/Rebirth"] is False
            born, seq, bd_seq = {}, -1, each.values["bdSeq"]
        assert each.seq == (seq := (seq + 1) % 256)
        types = {name: metric["type"] for name, metric in each.metrics.items()}
        if each.kind.endswith("BIRTH"):
            assert each.device not in born
            born[each.device] = types
        assert None in born
        assert types.items() <= born[each.device].items()
        assert all(v is not None or each.property(n) != GOOD for n, v in each.values.items())
        if each.kind == "DDEATH":
            del born[each.device]
    assert born == {}


def reading(**fields):
    usual = {"point": "ch1", "measurement": 1, "state": "running", "hi": 1, "level_db": -40}
    return Reading(time=utc(1), **usual | fields)


def alarm(kind=None):
    standing = (Standing(kind=kind, episode="e", since=utc(0), summary="Worn."),) if kind else ()
    level = "warning" if kind else "none"
    return Alarm(time=utc(1), point="ch1", measurement=1, level=level, standing=standing)


def test_a_host_sees_a_fault_raised_acknowledged_and_cleared(tmp_path, broker, host, caplog):
    with running(config(tmp_path, broker)) as box:
        (birth,) = host.wait_for("DBIRTH")
        assert birth.values["Status"] == "silent"
        assert all(birth.property(name) != GOOD for name in birth.metrics)
        units = [birth.property(name, "engUnit") for name in ("Velocity", "Level", "Speed")]
        assert units == ["mm/s", "dB", "rpm"]
        healthy = box.feed(25)
        shows(host, HealthIndex=(healthy.hi, GOOD), Status=("ok", GOOD), Alarm_Active=(False, GOOD))
        box.feed(6, WORN)
        shows(host, Alarm_Active=(True, GOOD), Alarm_Acknowledged=(False, GOOD))
        send(tmp_path, "ch1", Command(action="acknowledge"), "cli")
        shows(host, Alarm_Active=(True, GOOD), Alarm_Acknowledged=(True, GOOD))
        box.feed(45)
        shows(host, Alarm_Active=(False, GOOD), Alarm_Level=("none", GOOD), Status=("ok", GOOD))
    host.wait_for("NDEATH", {"bdSeq": host.told("NBIRTH")[0].values["bdSeq"]})
    wear = host.told("DDATA", {"Event/Kind": "initial_fault"}, historical=False)
    assert [wear[at].values["Event/Phase"] for at in (0, -1)] == ["raised", "cleared"]
    assert host.event_ids() == {each.id for each in box.told("event")}
    assert "wait in the store" not in caplog.text
    assert_well_formed(host)
    named = {name for each in host.told() for name in each.metrics}
    assert [name for name in named if f"`{name}`" not in GUIDE] == []


def test_an_outage_is_sent_as_history_and_the_birth_has_the_present(tmp_path, broker):
    broker.stop()
    with running(config(tmp_path, broker)) as box:
        box.feed(25)
        box.feed(6, WORN)
        box.problem("Sparkplug: The broker at 127.0.0.1")
    broker.start()
    with Host(broker) as host, running(config(tmp_path, broker)) as again:
        stored = box.told("hi")
        host.wait_for("DDATA", {"Measurement": stored[-1].measurement}, historical=True)
        wait_until(lambda: host.event_ids() >= {each.id for each in box.told("event")})
        shows(host, Alarm_Active=(True, GOOD), HealthIndex=(None, STALE))
        history = [each for each in host.told("DDATA", historical=True) if "Level" in each.metrics]
        assert [(e.values["Level"], e.metrics["Level"]["timestamp"]) for e in history] == [
            (each.level_db, 1000 * each.time.timestamp()) for each in stored
        ]
        assert all(metric["isHistorical"] for e in history for metric in e.metrics.values())
        shows(host, HealthIndex=(again.feed(1, WORN).hi, GOOD))


def test_a_rebirth_keeps_bdseq_and_only_a_true_and_new_request_asks_for_it(tmp_path, broker, host):
    host.ask_rebirth(retain=True)
    with running(config(tmp_path, broker)) as box:
        host.wait_for("DBIRTH")
        host.ask_rebirth(value=False)
        host.publish("spBv1.0/plant/NCMD/box", b"\xff no protobuf")
        level_db = box.feed(2).level_db
        shows(host, Level=(level_db, GOOD))
        assert len(host.told("NBIRTH")) == 1
        host.ask_rebirth()
        assert host.wait_for("DBIRTH", count=2)[1].values["Level"] == level_db
    with running(config(tmp_path, broker)):
        births = host.wait_for("NBIRTH", count=3)
    first, reborn, restarted = (each.values["bdSeq"] for each in births)
    assert first == reborn < restarted
    host.wait_for("NDEATH", {"bdSeq": restarted})
    assert_well_formed(host)


def test_the_node_follows_its_primary_host_and_repeats_what_it_may_have_missed(
    tmp_path, broker, host
):
    def state(online, timestamp):
        host.publish(STATE, {"online": online, "timestamp": timestamp}, retain=True)

    host.publish(STATE, "ONLINE", retain=True)  # as before version 3.0
    with running(config(tmp_path, broker, primary_host="scada")) as box:
        box.problem("waits for its primary host scada")
        box.feed(1)
        assert not host.told("NBIRTH")
        state(True, 2000)
        host.wait_for("DDATA", {"Measurement": 0}, historical=True)
        bd_seq = host.told("NBIRTH")[0].values["bdSeq"]
        state(False, 1000)  # the late will of an earlier session
        send(tmp_path, "ch1", Command(action="mute", duration=60), "cli")
        host.wait_for("DDATA", {"Event/Kind": "action"}, historical=False)
        assert not host.told("NDEATH", {"bdSeq": bd_seq})
        state(False, 2000)
        host.wait_for("NDEATH", {"bdSeq": bd_seq})
        box.problem("waits for its primary host scada")
        state(True, 3000)
        host.wait_for("DDATA", {"Event/Kind": "action"}, historical=True)
        state(True, 4000)  # it has connected anew, and its death was never told
        births = host.wait_for("NBIRTH", count=3)
    assert [each.values["bdSeq"] - bd_seq for each in births] == [0, 1, 1]
    host.wait_for("NDEATH", {"bdSeq": bd_seq + 1})
    assert_well_formed(host)


def test_a_lost_card_tells_its_alarm_and_is_the_death_of_its_devices(tmp_path, broker, host):
    plugged = []

    def reopen():
        if not plugged:
            raise CardLostError("The card is unplugged.")
        return plugged[0]

    with running(config(tmp_path, broker), reopen=reopen) as box:
        host.wait_for("DBIRTH")
        box.feed(1)
        box.card.put(CardLostError("The card is unplugged."))
        host.wait_for("DDEATH")
        host.wait_for("NDATA", {"Capturing": False})
        shows(host, Alarm_Active=(True, GOOD), Level=(None, BAD))
        plugged.append(card := Card())
        card.play(1)
        shows(host, State=("learning", GOOD))
    host.wait_for("NDEATH", {"bdSeq": host.told("NBIRTH")[0].values["bdSeq"]})
    assert_well_formed(host)


def test_a_point_that_falls_silent_goes_stale_and_dies_and_seq_wraps(tmp_path, broker, host):
    status = Status(time=utc(0), online=True, period_s=1)
    now = Current(status, {"ch1": reading()}, {"ch1": alarm()}, heard={"ch1": time.time()})
    session = Session(config(tmp_path, broker), 255)
    devices = Devices(session, ["ch1"], now)
    for number in range(2, 300):
        devices.tell(reading(measurement=number), number, now)
    devices.refresh(replace(now, heard={"ch1": time.time() - 2000}))
    session.die()
    host.wait_for("NDEATH", {"bdSeq": 255})
    assert [each.kind for each in host.told()[300:302]] == ["DDATA", "DDEATH"]
    shows(host, HealthIndex=(None, STALE), Alarm_Active=(False, STALE), Status=("silent", STALE))
    stamps = [each.metrics["Measurement"]["timestamp"] for each in host.told()[1:301]]
    assert all(before <= after for before, after in pairwise(stamps))
    assert_well_formed(host)


@pytest.mark.parametrize("kind", [None, "initial_fault"])
@pytest.mark.parametrize(
    ("latest", "age_s", "quality"),
    [
        (reading(state="stopped", velocity_mm_s=0.1), 0, BAD),
        (reading(state="sensor_fault"), 0, BAD),
        (None, 0, BAD),
        (reading(), 2000, STALE),
    ],
)
def test_only_a_standing_alarm_is_good_while_the_bearing_is_not_heard(latest, age_s, quality, kind):
    status = point_status("ch1", {"ch1": alarm(kind)}, latest, age_s, 1)
    tags = {each.name: each for each in metrics.of_a_point(status, alarm(kind))}
    for name in ("HealthIndex", "Level", "Velocity"):
        assert (tags[name].value, tags[name].quality) == (None, quality)
    assert tags["Alarm/Active"].quality == (GOOD if kind else quality)
    assert tags["Status"].value != "ok"


def test_a_killed_daemon_with_the_guides_config_is_seen_to_die(tmp_path, broker):
    toml = re.search(r"```toml\n(.*?)```", GUIDE, re.S)[1]
    toml = toml.replace("mqtt://localhost:1883", broker.url) + "[web]\nenabled = false\n"
    (tmp_path / "plant.toml").write_text(toml)
    options = "--config plant.toml --state-dir state --device sim --rate 25600 --channel 1"
    with (
        Host(broker, "scada") as host,
        subprocess.Popen([BIN / "hi-edge", "run", *options.split()], cwd=tmp_path) as daemon,
    ):
        try:
            bd_seq = host.wait_for("NBIRTH")[0].values["bdSeq"]
            assert not host.told("NDEATH", {"bdSeq": bd_seq})
        finally:
            daemon.send_signal(signal.SIGKILL)
        host.wait_for("NDEATH", {"bdSeq": bd_seq})


def test_an_event_leaves_the_queue_in_its_time(tmp_path, broker, monkeypatch):
    monkeypatch.setattr("hi_edge.sparkplug.node.KEEP_S", 0.1)
    with running(config(tmp_path, broker)) as box:
        box.feed(1)
        wait_until(lambda: box.daemon.status().backlogs == {"sparkplug": 0})


def test_a_birth_over_the_brokers_limit_is_named_and_the_queue_is_kept(tmp_path):
    with (
        Mosquitto(tmp_path, lines=["max_packet_size 600"]) as broker,
        running(config(tmp_path, broker)) as box,
    ):
        box.feed(1)
        box.problem("too few for a message to spBv1.0/plant/DBIRTH/box/ch1")
    last = box.told("status")[-1]
    assert (last.backlogs, last.lost_messages) == ({"sparkplug": 2}, 0)


def test_an_acl_that_drops_sparkplug_is_named_and_loses_nothing(tmp_path, broker, host):
    plant = config(tmp_path, broker, primary_host="scada")
    assert [each.grade for each in check_sparkplug(plant)] == ["ok", "note", "note"]
    host.publish(STATE, {"online": True, "timestamp": 1}, retain=True)
    assert [each.grade for each in check_sparkplug(plant)] == ["ok", "note", "ok"]
    broker.deny("spBv1.0/plant/#")
    with running(plant) as box:
        box.feed(1)
        box.problem("ACL")
        broker.deny()
        host.wait_for("DDATA", {"Measurement": 0}, historical=True)
        assert len(host.told("NBIRTH")) == 1


def test_check_from_another_state_folder_leaves_the_live_node_alone(tmp_path, broker, host):
    own = {"group": "plant", "broker": {"url": broker.url}}
    with running(settings(tmp_path / "state", sparkplug=own)) as box:
        host.wait_for("DBIRTH")
        deaths = len(host.told("NDEATH"))
        assert next(check_sparkplug(settings(tmp_path / "other", sparkplug=own))).grade == "ok"
        host.wait_for("DDATA", {"Measurement": box.feed(1).measurement})
        assert (len(host.told("NBIRTH")), len(host.told("NDEATH"))) == (1, deaths)


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ({"group": "a/b"}, "level of a topic"),
        ({"group": "a", "primary_host": "#"}, "level of a topic"),
        ({"group": "STATE"}, "another group"),
        ({"primary_host": "scada"}, "without a group"),
        ({"group": "a", "broker": {"username": "b"}}, "needs a url"),
    ],
)
def test_a_section_that_cannot_work_is_refused(section, cause):
    with pytest.raises(ValidationError, match=cause):
        Config(sparkplug=section)


def test_it_needs_a_broker_and_another_broker_never_gets_the_firsts_password(tmp_path, monkeypatch):
    with pytest.raises(EdgeError, match="has no broker"):
        list(check_sparkplug(settings(tmp_path, sparkplug={"group": "plant"})))
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    (tmp_path / "mqtt-password").write_text("first")
    own = Config(sparkplug={"group": "a", "broker": {"url": "mqtt://localhost", "username": "b"}})
    assert read_password(own.sparkplug.broker) is None
    (tmp_path / "sparkplug.broker-password").write_text("second")
    assert read_password(own.sparkplug.broker) == b"second"
