"""A point's name and its device's spelling may change. What counts is the input."""

import pytest

from hi_daq.devices import physical_input
from hi_edge.clips.folder import ClipFolder
from hi_edge.commands import Command
from hi_edge.control.client import send
from hi_edge.daemon import renames
from tests.broker import Mosquitto, Subscriber, wait_until
from tests.commands import payloads, run
from tests.rig import WORN, learned
from tests.running import query, running, settings


def named(folder, name, broker=None, device="sim"):
    point = [{"name": name, "channel": 1}]
    return settings(folder, broker, point=point, capture={"device": device})


def retained(broker):
    """The topics of the points' retained messages."""
    with Subscriber(broker) as late:
        late.publish("end", {})
        late.wait_for("end")
    return {each.topic for each in late.messages if each.topic.count("/") == 3}


def test_a_renamed_point_keeps_its_baseline_alarm_and_history(tmp_path, monkeypatch):
    monkeypatch.setattr(renames, "_READINGS_A_STEP", 8)
    with Mosquitto(tmp_path) as broker:
        with running(named(tmp_path, "nde", broker)) as box:
            box.feed(25)
            box.feed(10, WORN)
        standing = {each.episode for each in box.told("alarm")[-1].standing}
        with running(named(tmp_path, "free-end", broker)) as box:
            reading = box.feed(3, WORN)
            for table in ("readings", "rollups", "events", "states"):
                names = f"SELECT DISTINCT point FROM {table}"
                wait_until(lambda names=names: query(tmp_path, names) == [("free-end",)], table)
        assert retained(broker) == {"hi-edge/box/free-end/hi", "hi-edge/box/free-end/alarm"}
    assert (reading.state, reading.measurement, reading.hi < 0.5) == ("running", 37, True)
    assert {each.episode for each in box.told("alarm")[-1].standing} >= standing != set()
    (event,) = box.told("event", kind="setup_changed")
    assert "resolve it as repaired" in event.summary
    assert event.evidence["before"] == {"point": "nde"}

    with running(named(tmp_path, "free-end")) as box:
        send(tmp_path, "free-end", Command(action="resolve", cause="repaired"), "cli")
        assert box.feed(1).state == "learning"
    assert box.told("event", kind="setup_changed") == []


def test_clips_and_spectra_follow_a_name_there_and_back(tmp_path):
    for count, name in enumerate(["a", "b", "a"], 1):
        (tmp_path / "plant.toml").write_text(
            f'state_dir = "."\nweb.enabled = false\npoint = [{{name = "{name}", channel = 2}}]\n'
            'capture = {device = "sim", rate_hz = 25600, measure = "0.1s"}\n'
            'learning = {run_in = 0, learn = "1s"}'
        )
        options = ["--config", tmp_path / "plant.toml", "--duration", "1.5s", "--json"]
        done = run("hi-edge", "run", *options)
        assert payloads(done.stdout, "hi")[-1]["measurement"] == 15 * count - 1
        assert query(tmp_path, "SELECT DISTINCT point FROM spectra") == [(name,)]
        clip_folder = ClipFolder(tmp_path)
        (healthy,) = clip_folder.clips(name)
        assert (clip_folder.points(), clip_folder.path(healthy).exists()) == ([name], True)


def test_a_removed_point_leaves_the_broker_and_gives_nothing_to_another_input(tmp_path, caplog):
    with Mosquitto(tmp_path) as broker:
        with running(named(tmp_path, "old", broker)) as box:
            box.feed(25)
            box.feed(10, WORN)
        with running(named(tmp_path, "new", broker, "audio:other")) as box:
            assert box.feed(1).measurement == 0
        assert retained(broker) == {"hi-edge/box/new/hi", "hi-edge/box/new/alarm"}
        assert "old is no longer monitored" in caplog.text
        with running(named(tmp_path, "old", broker)) as box:
            assert box.feed(1, WORN).state == "running"
        assert box.told("alarm")[0].standing


@pytest.mark.parametrize(
    ("before", "after", "state"),
    [
        ("sim", " SIM : outer_race", "running"),
        ("ni:Dev1/ai0:1", "NI: dev1/ai0:3", "running"),
        ("ni:Dev1/ai0:1", "ni:Dev1/ai1:2", "learning"),
    ],
)
def test_a_baseline_holds_for_as_long_as_the_input_is_the_same(before, after, state):
    rig = learned(capture={"device": before})
    rig.restart(capture={"device": after})
    assert rig.feed(1)[0].state == state
    assert bool(rig.events("setup_changed")) == (state == "learning")


def test_every_spelling_of_an_input_gives_one_name():
    spellings = {
        "ni:Dev1": 3,
        "ni:/Dev1/ai2": 1,
        "ni:Dev1/ai3:0": 2,
        "ni:Dev1/ai1:Dev1/ai3": 2,
        "ni:Dev2/ai0:1, Dev1/ai0, Dev1/ai2:3": 4,
    }
    assert {physical_input(*each) for each in spellings.items()} == {"ni:dev1/ai2"}
    assert physical_input("audio:UMC", 1) == physical_input("audio: umc", 1)
    assert physical_input("audio:UMC", 1) != physical_input("audio:UMC", 2)
