import pytest
from hypothesis import given
from hypothesis import strategies as st

from hi_daq.errors import CardLostError
from hi_edge.commands import Command
from hi_edge.control.client import send
from hi_edge.daemon import inbound, loop, status_reporter
from hi_edge.errors import EdgeError
from hi_edge.mqtt import uplink
from hi_edge.mqtt.subscriptions import parse_rpm, parse_state
from hi_edge.outputs import output
from hi_edge.store.folder import StoreError
from tests.broker import Mosquitto, Subscriber, wait_until
from tests.rig import WORN
from tests.running import RATE_HZ, Card, query, running, settings


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(output, "BACKOFF_S", (0.05, 0.2))
    monkeypatch.setattr(uplink, "_PROBE_S", 0.1)


def numbers(payloads):
    """The measurements in the order of their first arrival."""
    return list({payload["id"]: payload["measurement"] for payload in payloads}.values())


def test_what_was_measured_with_the_broker_down_arrives_after_a_restart(tmp_path):
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as heard:
        broker.stop()
        with running(settings(tmp_path, broker)) as box:
            box.feed(5)
            box.problem("cannot be reached")
        broker.start()
        with running(settings(tmp_path, broker)) as again:
            again.feed(5)
        assert heard.wait_for("status", online=False)[-1]["backlog"] == 0
    assert numbers(heard.payloads("hi-edge/box/ch1/hi")) == list(range(10))
    assert [each["id"] for each in heard.payloads("hi")[:5]] == [r.id for r in box.told("hi")]
    assert heard.payloads("event") == []


def test_a_refused_topic_waits_while_the_others_go_on(tmp_path):
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as heard:
        broker.deny("hi-edge/box/ch1/hi")
        with running(settings(tmp_path, broker)) as box:
            box.feed(25)
            box.feed(10, WORN)
            heard.wait_for("event", kind="initial_fault")
            box.problem("refuses hi-edge/box/ch1/hi")
            assert heard.payloads("hi") == []
            broker.deny()
            heard.wait_for("hi", measurement=34)
            wait_until(lambda: not box.daemon.status().problems)
    assert numbers(heard.payloads("hi")) == list(range(35))


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_an_oversize_message_is_set_aside_and_reported(tmp_path, protocol):
    with Mosquitto(tmp_path, lines=["max_packet_size 1200"]) as broker, Subscriber(broker) as heard:
        with running(settings(tmp_path, broker, mqtt={"protocol": protocol})) as box:
            box.feed(2)
            send(tmp_path, "ch1", Command(action="mute", duration=60, note="x" * 1500), "cli")
            box.feed(2)
            (gap, *_) = heard.wait_for("event", kind="gap")
        heard.wait_for("status", online=False, lost_messages=1, backlog=0)
    assert gap["evidence"] == {"lost_messages": 1}
    assert numbers(heard.payloads("hi")) == list(range(4))
    assert query(tmp_path, "SELECT topic FROM quarantine") == [("hi-edge/box/ch1/event",)]


def test_a_broker_that_forgot_the_alarm_gets_it_again(tmp_path):
    with Mosquitto(tmp_path) as broker, running(settings(tmp_path, broker)) as box:
        box.feed(1)
        wait_until(lambda: not box.daemon.store.backlog)
        broker.stop()
        (broker.folder / "mosquitto.db").unlink()
        broker.start()
        with Subscriber(broker) as heard:
            heard.wait_for("alarm", id=box.told("alarm")[0].id)
            heard.wait_for("status", online=True, problems=[])


def test_a_lost_card_is_never_read_as_healthy_and_is_reopened(tmp_path):
    plugged = []

    def reopen():
        if not plugged:
            raise CardLostError("The card is unplugged.")
        return plugged[0]

    with running(settings(tmp_path), reopen=reopen) as box:
        assert box.feed(25).hi > 0.9
        box.card.put(CardLostError("The card is unplugged."))
        absent = box.wait_for("hi", count=2, cause="no_card")
        assert {(each.state, each.hi) for each in absent} == {("sensor_fault", None)}
        box.wait_for("status", capturing=False, problems=("The card is unplugged.",))
        plugged.append(card := Card())
        card.play(35)
        box.wait_for("event", kind="sensor_fault", phase="cleared")
    (gap,) = box.told("event", kind="gap")
    assert box.told("status")[-1].lost_samples == gap.evidence["lost_samples"] > RATE_HZ / 4
    assert len(box.told("event", kind="sensor_fault", phase="raised")) == 1
    readings = box.told("hi")
    assert readings[-1].hi > 0.9
    assert [each.measurement for each in readings] == list(range(len(readings)))


def test_nothing_is_told_before_it_is_stored(tmp_path, monkeypatch):
    def fail(*args):
        raise StoreError("The disk is broken.")

    with running(settings(tmp_path)) as box:
        with monkeypatch.context() as patch:
            patch.setattr(box.daemon.store, "commit", fail)
            box.card.play(2)
            box.wait_for("status", problems=("The disk is broken.",))
            assert box.told("hi") == []
        assert [each.measurement for each in box.wait_for("hi", count=2)] == [0, 1]


def test_a_failing_observer_is_logged_once_and_stops_nothing(tmp_path, caplog):
    with running(settings(tmp_path)) as box:
        box.daemon.observers.append(lambda outcomes: 1 / 0)
        assert box.feed(3).measurement == 2
    assert caplog.text.count("Monitoring goes on") == 1


def test_the_status_is_a_heartbeat(tmp_path, monkeypatch):
    monkeypatch.setattr(status_reporter, "HEARTBEAT_S", 0)
    with running(settings(tmp_path)) as box:
        assert len({each.id for each in box.wait_for("status", count=3, online=True)}) >= 3


def test_a_password_file_that_is_missing_stops_the_start(tmp_path):
    mqtt = {"url": "mqtt://localhost", "username": "box", "password_file": tmp_path / "s3cret"}
    with (
        pytest.raises(EdgeError, match="password_file") as refusal,
        running(settings(tmp_path, mqtt=mqtt)),
    ):
        pass
    assert "s3cret" not in str(refusal.value)


def test_speed_and_state_come_from_their_topics(tmp_path):
    machine = {"name": "fan", "rpm_topic": "plc/speed", "state_topic": "plc/state"}
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as plant:
        plant.publish("plc/speed", {"rpm": 1480}, retain=True)
        with running(settings(tmp_path, broker, machine=[machine])) as box:
            wait_until(lambda: box.feed(1).rpm == 1480)
            plant.publish("plc/state", "loaded")
            plant.publish("plc/speed", "fast")
            box.problem("plc/speed gives no rpm")
            reading = box.feed(1)
            assert (reading.rpm, reading.operating_state) == (1480, "loaded")
            plant.publish("plc/speed", "0")
            wait_until(lambda: box.feed(1).state == "stopped")
            assert box.daemon.status().problems == ()


def test_a_start_without_the_broker_goes_on_from_the_last_speed_and_state(tmp_path, monkeypatch):
    machine = {"name": "fan", "rpm_topic": "plc/speed", "state_topic": "plc/state"}
    monkeypatch.setattr(inbound, "_PATIENCE_S", 0)
    monkeypatch.setattr(inbound, "_KEEP_S", 0)
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as plant:
        plant.publish("plc/speed", "1480", retain=True)
        plant.publish("plc/state", "loaded", retain=True)
        with running(settings(tmp_path, broker, machine=[machine])):
            kept = "SELECT 1 FROM meta WHERE value LIKE '%1480%' AND value LIKE '%loaded%'"
            wait_until(lambda: query(tmp_path, kept))  # as a power cut would find it
    with running(settings(tmp_path, broker, machine=[machine])) as box:
        reading = box.feed(1)
        box.problem("Nothing has come on plc/speed")
    assert (reading.state, reading.rpm, reading.operating_state) == ("learning", 1480, "loaded")
    with running(settings(tmp_path, broker, machine=[machine | {"rpm_topic": "other"}])) as box:
        reading = box.feed(1)
        box.problem("Nothing has come on other")
    assert (reading.state, reading.rpm, reading.operating_state) == ("learning", None, "loaded")


def test_what_is_captured_before_the_speed_arrives_is_judged_with_it(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_REPORTS_S", 90)
    machine = {"name": "fan", "rpm_topic": "plc/speed"}
    with (
        Mosquitto(tmp_path) as broker,
        Subscriber(broker) as plant,
        running(settings(tmp_path, broker, machine=[machine])) as box,
    ):
        box.card.play(4)
        plant.wait_for("status")
        plant.publish("plc/speed", "1480")
        readings = box.wait_for("hi", count=4)
    assert [(each.state, each.rpm) for each in readings] == [("learning", 1480)] * 4


def test_a_small_message_is_never_blamed_for_a_broker_that_hangs_up(tmp_path):
    """Some brokers answer a forbidden topic by hanging up. Here a size limit does that."""
    with (
        Mosquitto(tmp_path, lines=["max_packet_size 800"]) as broker,
        running(settings(tmp_path, broker, mqtt={"protocol": "3.1.1"})) as box,
    ):
        send(tmp_path, "ch1", Command(action="mute", duration=60, note="x" * 450), "cli")
        wait_until(lambda: broker.log().count("oversize") > 2 * uplink._STRIKES)
    assert box.daemon.store.losses["lost_messages"] == 0
    assert ("event",) in query(tmp_path, "SELECT leaf FROM outbox")


@pytest.mark.parametrize(
    ("payload", "rpm", "state"),
    [
        (b" 1480.5\r\n", 1480.5, "1480.5"),
        (b'{"value": "0"}', 0, "0"),
        (b'{"rpm": 12, "state": "idle"}', 12, "idle"),
        (b"true", None, "true"),
        ("Leerlauf ü ".encode(), None, "Leerlauf ü"),
        (b"1e999", None, None),
        (b"\xff\xfe\xfd", None, None),
        (b"[" * 9000, None, None),
        (b"null", None, None),
    ],
    ids=range(9),
)
def test_speeds_and_states_as_controllers_send_them(payload, rpm, state):
    assert (parse_rpm(payload), parse_state(payload)) == (rpm, state)


@given(st.binary(max_size=20) | st.text('{}[]":,.-e019 nanrpmvalue', max_size=20).map(str.encode))
def test_any_payload_gives_a_usable_value_or_none(payload):
    rpm, state = parse_rpm(payload), parse_state(payload)
    assert rpm is None or abs(rpm) <= 1e6
    assert state is None or (state.isprintable() and 0 < len(state.encode()) <= 256)
