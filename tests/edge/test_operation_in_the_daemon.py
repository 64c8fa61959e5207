"""Odd reports, a lost card and changes of bundle, through the daemon and a real broker."""

from dataclasses import replace

import pytest

from hi_daq.errors import CardLostError
from hi_edge.commands import Command
from hi_edge.control.client import install, roll_back, send
from hi_edge.errors import EdgeError
from hi_inference.bundle import SHIPPED_BUNDLE, read_bundle
from hi_inference.errors import InferenceError
from hi_inference.models import load_models
from tests.broker import Subscriber, wait_until
from tests.plant import WRECK
from tests.running import running, settings

PUMP = {
    "machine": [{"name": "pump", "rpm_topic": "pump/rpm", "state_topic": "pump/state"}],
    "point": [{"name": "ch1", "channel": 1, "bearing": "6205"}],
}


@pytest.fixture
def heard(broker):
    with Subscriber(broker) as heard:
        yield heard


def variant(path, **fields):
    """The shipped bundle, with another manifest."""
    shipped = read_bundle(SHIPPED_BUNDLE)
    replace(shipped, manifest=shipped.manifest.model_copy(update=fields)).write(path)
    return path


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("rpm", "65535"),
        ("rpm", "-9999"),
        ("state", "unavailable"),
        ("state", "NaN"),
        ("state", "73.5"),
    ],
)
def test_an_odd_report_does_not_keep_a_wreck_from_alarming(tmp_path, broker, heard, key, value):
    heard.publish("pump/rpm", "1800", retain=True)
    heard.publish("pump/state", "loaded", retain=True)
    with running(settings(tmp_path, broker, **PUMP)) as box:
        assert box.feed(25).operating_state == "loaded"
        heard.publish(f"pump/{key}", value)
        if value == "73.5":  # a load percentage is a state like any other
            wait_until(lambda: box.feed(1).operating_state == value, "the new state")
        else:
            box.problem(f"pump/{key} gives no {key}")
        reading = box.feed(30, WRECK)
        heard.wait_for("alarm", level="danger")
    assert (reading.state, reading.rpm, reading.hi < 0.2) == ("running", 1800, True)
    assert len(box.daemon.monitor.states["ch1"].baseline.states) == 1


@pytest.mark.parametrize("stopped_below_rpm", [10, 0])
def test_a_retained_crawl_is_a_stop_at_every_start(tmp_path, broker, heard, stopped_below_rpm):
    heard.publish("pump/rpm", "0.4", retain=True)
    machine = {"name": "pump", "rpm_topic": "pump/rpm", "stopped_below_rpm": stopped_below_rpm}
    for _ in range(2):
        with running(settings(tmp_path, broker, **PUMP | {"machine": [machine]})) as box:
            assert box.feed(3).state == "stopped"


def test_a_mute_ends_while_the_card_is_lost(tmp_path, broker, heard):
    def reopen():
        raise CardLostError("The card is unplugged.")

    with running(settings(tmp_path, broker), reopen=reopen) as box:
        box.feed(1)
        box.card.put(CardLostError("The card is unplugged."))
        box.wait_for("hi", cause="no_card")
        send(tmp_path, "ch1", Command(action="mute", duration=1), "cli")
        wait_until(lambda: any(each["muted_until"] for each in heard.payloads("alarm")), "the mute")
        wait_until(lambda: heard.payloads("alarm")[-1]["muted_until"] is None, "its end", 20)
    assert heard.payloads("alarm")[-1]["level"] == "warning"


def test_a_rollback_withdraws_at_once_what_the_bundle_found(tmp_path, broker, heard):
    with running(settings(tmp_path, broker)) as box:
        box.feed(25)
        install(tmp_path, variant(tmp_path / "new.bundle", training_data={"name": "new"}))
        box.feed(10, WRECK)
        standing = box.told("alarm")[-1].standing
        roll_back(tmp_path)
        cleared = heard.wait_for("event", len(standing), phase="cleared")
        assert box.wait_for("alarm", count=2, level="none")
        assert {each["episode"] for each in cleared} == {each.episode for each in standing} != set()
        assert all(each["evidence"] == {"withdrawn": True} for each in cleared)
        box.feed(10, WRECK)
        assert box.told("alarm")[-1].level == "danger"


def test_a_rollback_leaves_what_the_earlier_bundle_found(tmp_path):
    with running(settings(tmp_path)) as box:
        box.feed(25)
        box.feed(10, WRECK)
        install(tmp_path, variant(tmp_path / "new.bundle", training_data={"name": "new"}))
        box.feed(5, WRECK)
        roll_back(tmp_path)
        box.feed(1, WRECK)
    assert box.told("event", phase="cleared") == []


@pytest.mark.parametrize("version", [1, 2])
def test_a_bundle_of_another_feature_set_is_refused(tmp_path, version):
    path = variant(tmp_path / "odd.bundle", format_version=version, scaling={"features": "other-1"})
    with pytest.raises(InferenceError, match="other-1"):
        load_models([path])
    with running(settings(tmp_path)) as box:
        models = box.daemon.status().models
        with pytest.raises((EdgeError, InferenceError), match="other-1"):
            install(tmp_path, path)
        assert box.daemon.status().models == models
