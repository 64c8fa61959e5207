"""Brokers that cannot do everything, and others that use the node's name."""

import time

import pytest
import soundfile

from hi_edge.checks.brokers import check_broker
from hi_edge.config.broker import Mqtt
from hi_edge.daemon import status_reporter
from hi_edge.errors import EdgeError
from hi_edge.messages import Alarm, Status, utc
from hi_edge.mqtt import namesakes
from hi_edge.mqtt.connection import BrokerError, Connection, Message
from hi_edge.mqtt.publisher import Publisher
from hi_edge.outputs import output
from tests.broker import FussyBroker, Mosquitto, Subscriber, wait_until
from tests.commands import refusal
from tests.rig import GOOD, RATE_HZ
from tests.running import running, settings

CONNECT, PUBLISH, SUBSCRIBE, UNSUBSCRIBE = 1, 3, 8, 10
NO_RETAIN, NO_QOS = {"lines": ["retain_available false"]}, {"limits": ["max_qos 0"]}


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(output, "BACKOFF_S", (0.05, 0.1))


@pytest.mark.parametrize(
    ("limits", "named"),
    [(NO_RETAIN, ["retains"]), (NO_QOS, ["QoS 0"]), (NO_RETAIN | NO_QOS, ["retains", "QoS 0"])],
)
def test_check_and_the_daemon_follow_and_name_a_brokers_limits(tmp_path, caplog, limits, named):
    with Mosquitto(tmp_path, **limits) as broker, Subscriber(broker, "hi-edge/box/ch1/#") as heard:
        config = settings(tmp_path, broker)
        passed, *notes = check_broker(config)
        with running(config) as box:
            box.feed(3)
            assert [each["measurement"] for each in heard.wait_for("hi", count=3)] == [0, 1, 2]
        assert (box.told("status")[-1].backlog, box.told("status")[-1].problems) == (0, ())
        with pytest.raises(EdgeError, match="must also allow retained messages and QoS 1"):
            list(check_broker(settings(tmp_path, broker, mqtt={"protocol": "3.1.1"})))
    assert passed.grade == "ok"
    for words, note in zip(named, notes, strict=True):
        assert words in note.text
        assert note.text in caplog.text


def test_where_nothing_is_retained_the_alarm_comes_with_each_heartbeat(tmp_path, monkeypatch):
    monkeypatch.setattr(status_reporter, "HEARTBEAT_S", 0)
    with Mosquitto(tmp_path, **NO_RETAIN) as broker, running(settings(tmp_path, broker)) as box:
        box.feed(1)
        wait_until(lambda: not box.daemon.status().backlog)
        with Subscriber(broker) as late:
            assert late.wait_for("ch1/alarm")[0]["level"] == "none"


def test_with_qos_0_a_message_is_not_delivered_until_the_broker_has_read_it(tmp_path):
    with Mosquitto(tmp_path, **NO_QOS) as broker, Connection(Mqtt(url=broker.url)) as link:
        broker.freeze()
        link.publish(Message("a", b"1"), 7)
        link.poll(0.1)
        assert link.receipts == []
        broker.thaw()
        link.flush()
        assert [(each.ticket, each.refusal) for each in link.receipts] == [(7, None)]


def test_a_refusal_blames_the_login_only_where_that_is_the_cause(tmp_path):
    with (
        Mosquitto(tmp_path, login=("box", "word")) as broker,
        pytest.raises(BrokerError, match=r"Not authorized.*password_file"),
    ):
        Connection(Mqtt(url=broker.url))
    with Mosquitto(tmp_path) as broker, Connection(Mqtt(url=broker.url)) as link:
        link.publish(Message("a/\x01", b""))
        with pytest.raises(BrokerError, match="closed the connection") as closed:
            link.flush()
    assert "password" not in str(closed.value)
    assert "box" not in str(closed.value)


@pytest.mark.parametrize("commands", [False, True])
def test_no_packet_has_nine_filters_and_cmd_is_asked_for_only_if_it_is_on(
    tmp_path, broker, commands
):
    asked = []

    def minds(kind, body):
        asked.append(body * (kind == SUBSCRIBE))
        return kind in (SUBSCRIBE, UNSUBSCRIBE) and body.count(b"plc/") + body.count(b"/cmd") > 8

    machines = [{"name": f"m{n}", "rpm_topic": f"plc/{n}"} for n in range(9)]
    plant = {"machine": machines, "point": [{"name": "ch1", "channel": 1, "machine": "m8"}]}
    with FussyBroker(broker, minds) as aws, Subscriber(broker, "hi-edge/box/ch1/#") as heard:
        config = settings(tmp_path, aws, mqtt={"allow_commands": commands}, **plant)
        for topic in config.report_topics:
            heard.publish(topic, "1480", retain=True)
        assert {each.grade for each in check_broker(config)} == {"ok"}
        with Connection(config.mqtt) as link:
            link.unsubscribe(*config.report_topics)
        with running(config) as box:
            wait_until(lambda: box.feed(1).rpm == 1480)
            heard.wait_for("hi", rpm=1480)
    assert any(b"/cmd" in body for body in asked) == commands


def test_an_account_that_may_only_publish_under_its_own_client_id_works(tmp_path, broker):
    def minds(kind, body):
        return kind == SUBSCRIBE or (kind == CONNECT and b"\x00\x0bhi-edge-box" not in body)

    with FussyBroker(broker, minds) as aws, Subscriber(broker, "hi-edge/box/ch1/#") as heard:
        assert [each.grade for each in check_broker(settings(tmp_path, aws))] == ["ok"]
        with running(settings(tmp_path, aws)) as box:
            box.feed(1)
            heard.wait_for("ch1/hi")


def test_check_leaves_a_running_daemon_and_its_topics_alone(tmp_path, broker):
    with Subscriber(broker, "hi-edge/+/status") as heard, running(settings(tmp_path, broker)):
        heard.wait_for("status", online=True)
        assert [each.grade for each in check_broker(settings(tmp_path, broker))] == ["ok"]
        *_, note = check_broker(settings(tmp_path / "other box", broker))
        assert "A daemon named box is online" in note.text
        with Subscriber(broker) as late:
            late.publish("end", {})
            late.wait_for("end")
        assert not late.payloads("check")
        assert not heard.payloads("status", online=False)


def test_a_replay_or_route_under_a_daemons_name_is_refused_and_sends_nothing(tmp_path, broker):
    (tmp_path / "route").mkdir()
    soundfile.write(file := tmp_path / "route" / "ch1.wav", GOOD.signal(RATE_HZ, 2), RATE_HZ)
    options = "--node", "box", "--mqtt", broker.url
    with Subscriber(broker) as heard:
        with running(settings(tmp_path, broker)):
            heard.wait_for("status", online=True)
            assert "a daemon named box" in refusal("hi-edge", "replay", file, *options)
        assert "a daemon named box" in refusal("hi-edge", "route", file.parent, *options)
        assert not heard.payloads("status", replay=True)
        assert not heard.payloads("alarm", replay=True)
        heard.publish(
            "hi-edge/box/status",
            Status(time=utc(0), online=False, replay=True).model_dump_json(),
            retain=True,
        )
        namesakes.refuse_daemons_name(Mqtt(url=broker.url), "box")


def test_a_daemon_puts_back_what_a_replay_that_could_not_see_it_wrote(tmp_path, broker):
    ended = Status(time=utc(time.time() + 100), online=False, replay=True)
    with Subscriber(broker) as heard, running(settings(tmp_path, broker)) as box:
        box.feed(1)
        heard.wait_for("ch1/alarm")
        with Publisher(Mqtt(url=broker.url), "box") as replay:
            replay.publish(
                Alarm(time=utc(0), point="ch1", measurement=9, level="none", replay=True)
            )
            replay.publish(ended)
        heard.wait_for("status", replay=True)
        box.problem("A replay has published as node box")
        wait_until(lambda: not any(heard.payloads(t)[-1]["replay"] for t in ("alarm", "status")))


@pytest.mark.parametrize(
    ("limits", "protocol", "words"),
    [({}, "5", "Another daemon"), ({}, "3.1.1", "Another daemon"), (NO_RETAIN, "5", "no other")],
)
def test_two_daemons_of_one_name_both_say_so(tmp_path, monkeypatch, limits, protocol, words):
    monkeypatch.setattr(output, "BACKOFF_S", (0.3, 0.3))

    def twin(folder):
        return running(settings(tmp_path / folder, broker, mqtt={"protocol": protocol}))

    with Mosquitto(tmp_path, **limits) as broker, Subscriber(broker) as heard, twin("a") as first:
        heard.wait_for("status", online=True)
        with twin("b") as second:
            first.problem(words)
            second.problem(words)
            wait_until(lambda: words in str(heard.payloads("status")))
        monkeypatch.setattr(namesakes, "overdue_s", lambda _: 0)
        wait_until(lambda: not first.daemon.status().problems)


def test_a_daemons_own_earlier_run_is_no_namesake():
    def status(time, started, online=False, retain=True):
        sent = Status(time=utc(time), online=online, started=utc(started))
        return Message("", sent.model_dump_json().encode(), retain)

    own, watch = Status(time=utc(100), online=True, started=utc(100)), namesakes.Namesakes("box")
    for message in (
        status(500, 400),  # left by a run whose clock was ahead
        status(101, 100, online=True, retain=False),
        status(50, 40, retain=False),  # a late will
        status(60, 40, online=True),  # from a broker that has gone back to its last save
        Message("", b""),
    ):
        assert not watch.hear(message, own)
    assert watch.problems == []
    assert watch.hear(status(102, 40), own)
