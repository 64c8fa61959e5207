import json
import os
import pty
import signal
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from itertools import permutations

from hypothesis import given
from hypothesis import strategies as st

from hi_edge.config.broker import Mqtt
from hi_edge.fleet.nodes import Fleet
from hi_edge.fleet.table import FleetTable
from hi_edge.fleet.watch import Follower
from hi_edge.judging.detector import detectors
from hi_edge.messages import FAULT_KINDS, Alarm, Reading, Standing, Status, utc
from hi_edge.mqtt.connection import Message
from tests.broker import Mosquitto, Subscriber, wait_until
from tests.commands import BIN, refusal, run
from tests.rig import WORN
from tests.running import running, settings

NOW = 1.7e9
ALARMS = ("warning", "danger")


def node(name, at=NOW, *, hi=1.0, level="none", online=True, period_s=1, summary="Worn.", **alarm):
    """The retained messages of a node with one point."""
    head = {"time": utc(at), "point": "ch1", "measurement": 0}
    worn = Standing(kind="initial_fault", episode="1", since=utc(at), summary=summary)
    payloads = (
        Status(time=utc(at), online=online, points=("ch1",), period_s=period_s),
        Reading(**head, state="learning" if hi is None else "running", hi=hi, level_db=-40),
        Alarm(**head, level=level, standing=() if level == "none" else (worn,), **alarm),
    )
    return [Message.of(payload, name) for payload in payloads]


def heard(*nodes, at=NOW, fleet=None, live=False):
    fleet = fleet or Fleet()
    for message in (message for messages in nodes for message in messages):
        fleet.hear(Message(message.topic, message.payload, not live), at)
    return fleet


def states(fleet, at):
    return {row.node: row.state for row in fleet.rows(at)}


def board(fleet):
    return FleetTable(NOW, fleet.rows(NOW), fleet.heard, len(fleet.unreadable), None)


def test_the_worst_comes_first_and_an_alarm_outlasts_its_node():
    fleet = heard(
        node("8"),
        node("7", hi=0.6),
        node("6", hi=None),
        node("5", online=False),
        node("4", hi=0, level="warning", acknowledged=True),
        node("3", hi=0.4, level="warning"),
        node("2", hi=0.1, level="warning"),
        node("1", hi=0.3, level="danger", online=False),
    )
    assert [row.node for row in fleet.rows(NOW)] == list("12345678")
    assert board(fleet).plain().splitlines()[2].split() == (
        ["1", "ch1", "DANGER", "OFFLINE", "(0.30)", "-", "0s", "danger", "Worn."]
    )


def test_a_low_hi_without_an_alarm_comes_before_points_that_are_not_judged():
    fleet = heard(node("a"), node("b", hi=None), node("c", hi=0), node("d", online=False))
    assert [row.node for row in fleet.rows(NOW)] == list("cdba")


def test_a_node_is_silent_by_its_own_period_and_by_its_heartbeat():
    fleet = heard(node("fast"), node("bursts", period_s=600))
    assert states(fleet, NOW + 10) == {"fast": "running", "bursts": "running"}
    assert states(fleet, NOW + 30) == {"fast": "silent", "bursts": "running"}
    assert states(fleet, NOW + 90)["bursts"] == "silent"
    for since_s, state in ((900, "running"), (1300, "silent")):
        heartbeat = node("bursts", NOW + since_s, period_s=600)[:1]
        heard(heartbeat, at=NOW + since_s, fleet=fleet, live=True)
        assert states(fleet, NOW + since_s)["bursts"] == state


def test_retained_messages_revive_no_node_and_a_wrong_clock_silences_none():
    slow, fast = node("slow", NOW - 3600), node("fast", NOW + 3600)
    assert states(heard(slow), NOW) == {"slow": "silent"}
    fleet = heard(slow, fast, live=True)
    assert states(heard(slow, fleet=fleet), NOW) == {"slow": "running", "fast": "running"}
    assert states(heard(fast, at=NOW + 99, fleet=fleet), NOW + 99)["fast"] == "silent"


def test_points_that_have_left_a_node_and_cleared_nodes_are_not_shown():
    messages = node("box", level="danger")
    moved = Status(time=utc(NOW), online=True, points=("ch2",), period_s=1)
    fleet = heard(messages, [Message.of(moved, "box")])
    assert [(row.point, row.state) for row in fleet.rows(NOW)] == [("ch2", "waiting")]
    heard([Message.of(Status(time=utc(NOW), online=False), "box")], fleet=fleet)
    assert [(row.point, row.state) for row in fleet.rows(NOW)] == [("ch2", "offline")]
    assert heard([Message(each.topic, b"") for each in messages], fleet=fleet).rows(NOW) == []


_ODD = st.sampled_from(
    [float("nan"), float("inf"), -1, 1e308, 10**400, "0001-01-01T00:00:00+09:00"]
)
_VALUES = _ODD | st.none() | st.text() | st.lists(st.text(), max_size=2)


@given(st.binary(min_size=1), _VALUES)
def test_no_payload_breaks_the_table(junk, value):
    for message in (messages := node("box", level="warning")):
        fields = json.loads(message.payload)
        for payload in (junk, *(json.dumps(fields | {key: value}).encode() for key in fields)):
            shown = board(heard(messages, [Message(message.topic, payload)]))
            assert all(line.isprintable() for line in shown.plain().split("\n"))
            assert json.loads(shown.json(), parse_constant=lambda name: 1 / 0)["points"]


def test_a_short_terminal_shows_the_worst_and_counts_the_rest():
    fleet = heard(*(node(f"n{number}", hi=number / 10) for number in range(10)))
    lines = board(fleet).screen(6).plain.splitlines()
    assert [line.split()[0] for line in lines[2:]] == ["n0", "n1", "n2", "…"]
    assert "7 more" in lines[-1]


@contextmanager
def watching(broker, *options, **streams):
    command = [BIN / "hi-edge", "watch", "--mqtt", broker.url, "--every", "0.2s", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def test_watch_follows_a_daemon_through_junk_and_a_restart_of_the_broker(tmp_path):
    with Mosquitto(tmp_path) as broker, watching(broker, "--json", stdout=subprocess.PIPE) as watch:

        def table(test):
            return next(filter(test, map(json.loads, watch.stdout)))

        assert table(bool)["points"] == []
        with running(settings(tmp_path / "state", broker)) as box:
            with Subscriber(broker) as stranger:
                stranger.publish("hi-edge/junk/status", b"\xff{", retain=True)
                stranger.publish("hi-edge/junk/ch1/hi", {"hi": "good"})
            box.feed(25)
            table(lambda t: t["unreadable"] == 2 and t["points"] and t["points"][0]["hi"])
            broker.stop()
            table(lambda t: t["outage"])
            box.feed(10, WORN)
            broker.start()
            assert not table(lambda t: t["points"][0]["alarm"] in ALARMS)["outage"]
        [row] = table(lambda t: t["points"][0]["state"] == "offline")["points"]
        assert (row["node"], row["point"], row["alarm"] in ALARMS) == ("box", "ch1", True)
        watch.stdout.close()  # as `head` does
        assert watch.stderr.read() == ""


def test_text_stays_text_on_a_terminal_and_in_a_pipe(tmp_path):
    summary = "[red]:smile:\x1b]0;title\x07\nx"
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as sender:
        for name in ("[b]機械", "other"):
            for each in node(name, time.time(), level="danger", summary=summary):
                sender.publish(each.topic, each.payload, retain=True)
        piped = run("hi-edge", "watch", "--mqtt", broker.url, "--once", "--node", "other").stdout
        assert "\x1b" not in piped
        assert "nodes: 1" in piped
        assert piped.splitlines()[2].endswith("[red]:smile:?]0;title??x")
        ours, theirs = pty.openpty()
        terminal = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
        with watching(broker, stdout=theirs, env=terminal) as watch:
            os.close(theirs)
            shown = b""
            while shown.count("[b]機械".encode()) < 2:
                shown += os.read(ours, 65536)
            watch.send_signal(signal.SIGINT)
            with suppress(OSError):
                while os.read(ours, 65536):
                    pass
            assert (watch.wait(), watch.stderr.read()) == (0, "")
        os.close(ours)
    assert b"[red]:smile:?]0;title??x" in shown


def test_alarms_that_the_broker_drops_in_a_crowd_are_fetched_again(tmp_path):
    padding = "." * 20_000  # fills the socket as a large fleet does
    with Mosquitto(tmp_path, lines=["max_queued_messages 100"]) as broker:
        with Subscriber(broker, "none") as sender:
            for number in range(500):
                for each in node(f"n{number}", level="warning", summary=padding):
                    sender.publish(each.topic, each.payload, retain=True)
        with closing(Follower(Mqtt(url=broker.url), [])) as follower:
            wait_until(lambda: len(follower.follow(time.monotonic() + 0.1).rows) == 500)
            assert [row.status.tone for row in follower.follow(0).rows] == ["warning"] * 500


def test_a_broker_that_is_not_named_or_not_there_is_refused(tmp_path):
    with Mosquitto(tmp_path) as broker:
        assert "cannot be part" in refusal("hi-edge", "watch", "--mqtt", broker.url, "--node", "#")
    assert "cannot be reached" in refusal("hi-edge", "watch", "--mqtt", broker.url)
    assert "--mqtt" in refusal("hi-edge", "watch")


def test_of_several_faults_only_the_one_that_the_detectors_rank_highest_is_told():
    for kinds in permutations(FAULT_KINDS, 2):
        stands = [Standing(kind=kind, episode=kind, since=utc(NOW), summary=kind) for kind in kinds]
        alarm = Alarm(time=utc(NOW), point="ch1", measurement=0, level="warning", standing=stands)
        rows = heard(node("box"), [Message.of(alarm, "box")]).rows(NOW)
        (point,) = json.loads(FleetTable(NOW, rows, 0, 0, None).json())["points"]
        assert point["notes"] == [max(kinds, key=lambda kind: detectors()[kind].rank)]


def test_a_speed_fault_is_told_after_the_bearing_s_own():
    kinds = ("speed_fault", "defect")
    stands = [Standing(kind=kind, episode=kind, since=utc(NOW), summary=kind) for kind in kinds]
    alarm = Alarm(time=utc(NOW), point="ch1", measurement=0, level="warning", standing=stands)
    (point,) = json.loads(board(heard(node("box"), [Message.of(alarm, "box")])).json())["points"]
    assert (point["notes"], point["hi"]) == (["defect", "speed_fault"], 1)
