import json
from contextlib import closing
from dataclasses import replace

import pytest

from hi_edge.commands import Command
from hi_edge.control.client import install, roll_back, send
from hi_edge.control.handler import Request
from hi_edge.errors import EdgeError
from hi_edge.store.folder import connect
from hi_inference.bundle import SHIPPED_BUNDLE, read_bundle
from hi_inference.errors import InferenceError
from tests.broker import Mosquitto, Subscriber, wait_until
from tests.commands import payloads, refusal, run
from tests.rig import WORN
from tests.running import query, running, settings

CMD = "hi-edge/box/ch1/cmd"
SHIPPED = read_bundle(SHIPPED_BUNDLE)


def alarmed(box, bearing=WORN):
    box.feed(25)
    box.feed(15, bearing)
    assert box.told("alarm")[-1].standing


def bundle(path, networks=None, **fields):
    """Write a variant of the shipped bundle, and return its id."""
    manifest = SHIPPED.manifest.model_copy(update={"training_data": {"name": path.name}} | fields)
    variant = replace(SHIPPED, manifest=manifest, networks=networks or SHIPPED.networks)
    variant.write(path)
    return variant.id


def connected(broker, heard, folder, **mqtt):
    """A daemon, and a function that sends it a command and returns the reply."""

    def ask(command, **options):
        heard.wait_for("status", count=statuses + 1, online=True)
        count = len(heard.payloads("reply")) + 1
        heard.publish(CMD, command, **options)
        return heard.wait_for("hi-edge/box/ch1/reply", count)[-1]

    statuses = len(heard.payloads("status", online=True))
    return running(settings(folder, broker, mqtt=mqtt)), ask


def test_the_cli_acts_on_a_running_daemon(tmp_path):
    where = ["--state-dir", tmp_path]
    with running(settings(tmp_path)) as box:
        alarmed(box, mild := replace(WORN, strength=1))
        assert "acknowledged" in run("hi-edge", "acknowledge", "ch1", *where).stdout
        assert box.told("alarm")[-1].acknowledged
        shown = " ".join(run("hi-edge", "status", *where).stdout.split())
        assert "box is running" in shown
        assert "acknowledged" in shown
        assert shown.count("ch1, since") == 1
        assert "Grease will not cure impacts." in shown
        assert "pattern" not in shown
        group = box.told("hi")[-1].group
        run("hi-edge", "name", "ch1", group, "[red]spall", "--note", "seen", *where)
        assert box.feed(5, mild).fault == "[red]spall"
        assert "[red]spall" in run("hi-edge", "groups", *where).stdout
        assert "The points: ch1" in refusal("hi-edge", "relearn", "pump", *where)
    assert [each.evidence["via"] for each in box.told("event", kind="action")] == ["cli", "cli"]
    assert query(tmp_path, "SELECT * FROM requests") == []


def test_the_cli_acts_on_a_stopped_daemon_and_the_broker_hears_later(tmp_path):
    where = ["--state-dir", tmp_path]
    assert "No daemon has run" in refusal("hi-edge", "status", *where)
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as heard:
        with running(settings(tmp_path, broker)) as box:
            alarmed(box)
        assert "'repaired'" in refusal("hi-edge", "resolve", "ch1", "fixed", *where)
        run("hi-edge", "resolve", "ch1", "repaired", *where)
        lines = run("hi-edge", "status", "--json", *where).stdout
        assert not payloads(lines, "status")[0]["online"]
        assert payloads(lines, "ch1/alarm")[0]["level"] == "none"
        with running(settings(tmp_path, broker)) as box:
            reading = box.feed(1)
            heard.wait_for("event", kind="initial_fault", phase="cleared")
    assert (reading.life, reading.state, reading.measurement) == (2, "learning", 40)


def test_a_request_whose_sender_is_long_gone_does_not_act(tmp_path):
    with running(settings(tmp_path)) as box, closing(connect(tmp_path, "rw")) as db:
        old = Request(via="cli", time=0, point="ch1", command=Command(action="relearn"))
        db.execute("INSERT INTO requests (request) VALUES (?)", (old.model_dump_json(),))
        [(answer,)] = wait_until(
            lambda: query(tmp_path, "SELECT answer FROM requests WHERE answer NOT NULL")
        )
    assert not json.loads(answer)["accepted"]
    assert box.told("event") == []


def test_mqtt_commands_are_not_heard_unless_allowed(tmp_path):
    machine = {"name": "fan", "rpm_topic": "plc/speed"}
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as heard:
        with running(settings(tmp_path, broker, machine=[machine])) as box:
            heard.wait_for("status", online=True)
            heard.publish(CMD, {"action": "relearn", "id": "a"})
            heard.publish("plc/speed", "1480")  # which comes after the command
            wait_until(lambda: box.feed(1).rpm == 1480)
        assert box.told("reply") == []
    assert box.told("event") == []


@pytest.mark.parametrize("more", [{}, {"id": "job-7"}])
def test_a_retained_or_repeated_command_acts_once(tmp_path, more):
    command = {"action": "resolve", "cause": "repaired"} | more
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as heard:
        daemon, ask = connected(broker, heard, tmp_path, allow_commands=True)
        with daemon:
            assert ask(command, retain=True)["accepted"]
            assert "already" in ask(command)["summary"]
        heard.wait_for("status", online=False)
        daemon, ask = connected(broker, heard, tmp_path, allow_commands=True)
        with daemon as box:
            assert "already" in ask(command)["summary"]
            assert box.feed(1).life == 2
            assert ask(command | {"id": "job-8"})["accepted"]
            assert box.feed(1).life == 3


def test_the_same_words_act_on_a_new_alarm_and_bad_ones_are_answered(tmp_path):
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as heard:
        daemon, ask = connected(broker, heard, tmp_path, allow_commands=True)
        with daemon as box:
            alarmed(box)
            for _ in range(2):
                assert ask({"action": "resolve", "cause": "other"})["accepted"]
                box.feed(15, WORN)
            for duration in ("1h", "0", "1h"):
                assert ask({"action": "mute", "duration": duration})["accepted"]
            assert "not valid" in ask(b"\xff{")["summary"]
            assert "limit" in ask(b" " * 100_000)["summary"]
            assert "no group 99" in ask({"action": "unname", "group": 99})["summary"]


def test_a_bundle_is_installed_kept_and_rolled_back_with_history_and_names(tmp_path):
    state, path = tmp_path / "state", tmp_path / "new.bundle"
    new = bundle(path)
    with running(settings(state)) as box:
        alarmed(box)
        name = Command(action="name", group=box.told("hi")[-1].group, name="spall")
        send(state, "ch1", name, "cli")
        assert new in run("hi-edge", "install", path, "--state-dir", state).stdout
        assert "already" in install(state, path)
        box.wait_for("status", models={"health": new})
        assert box.feed(10, WORN).hi < 0.5
        assert box.told("event", kind="setup_changed")[0].evidence["relearning"] is False
    path.unlink()
    with running(settings(state)) as box:
        assert box.daemon.status().models == {"health": new}
        run("hi-edge", "rollback", "--state-dir", state)
        assert box.daemon.status().models == {"health": SHIPPED.id}
        reading = box.feed(10, WORN)
        with pytest.raises(EdgeError, match="nothing to roll back"):
            roll_back(state)
    assert (reading.measurement, reading.fault) == (59, "spall")
    assert query(state, "SELECT count(*) FROM readings") == [(60,)]


def test_a_bundle_that_does_not_run_here_replaces_nothing(tmp_path):
    state, path = tmp_path / "state", tmp_path / "new.bundle"
    with running(settings(state)) as box:
        for change, cause in [
            ({"rate_hz": 48_000}, "trained at 48000 Hz"),
            ({"networks": dict.fromkeys(SHIPPED.networks, b"junk")}, "again"),
        ]:
            bundle(path, **change)
            with pytest.raises((EdgeError, InferenceError), match=cause):
                install(state, path)
        assert box.feed(1).measurement == 0
        assert box.daemon.status().models == {"health": SHIPPED.id}


def test_an_installed_bundle_gives_way_to_a_newly_configured_one(tmp_path):
    state, paths = tmp_path / "state", [tmp_path / name for name in ("old", "installed", "new")]
    ids = [bundle(path) for path in paths]
    with running(settings(state, models=[paths[0]])) as box:
        box.feed(1)
    install(state, paths[1])
    for configured, expected in ((paths[0], ids[1]), (paths[2], ids[2])):
        with running(settings(state, models=[configured])) as box:
            assert box.daemon.status().models == {"health": expected}


def test_the_cli_names_what_it_closes_and_lists_and_undoes_a_false_alarm(tmp_path):
    where = ["--state-dir", tmp_path]
    with running(settings(tmp_path)) as box:
        alarmed(box)
        first, *_ = standing = [each.episode for each in box.told("alarm")[-1].standing]
        dismiss = ["hi-edge", "resolve", "ch1", "false_alarm", *where, "--episodes"]
        assert "changed since you saw it" in refusal(*dismiss, first)
        normal = ["hi-edge", "name", "ch1", 1, "normal", *where, "--episodes", first]
        assert "changed since you saw it" in refusal(*normal)
        run(*dismiss, ", ".join(standing))
        point, dismissed, *_ = run("hi-edge", "false-alarms", *where).stdout.split()
        run("hi-edge", "undismiss", point, dismissed, *where)
        box.feed(6, WORN)
        assert box.told("alarm")[-1].standing

        repair = ["hi-edge", "resolve", "ch1", "repaired", *where]
        run(*repair)
        assert box.feed(2).life == 2
        assert "add --life 2" in refusal(*repair)
        run(*repair, "--life", 2)
        assert box.feed(1).life == 3
    assert box.told("event", kind="action")[2].evidence["life"] == 1


def test_mqtt_can_answer_one_alarm_in_time_and_undo_a_false_one(tmp_path):
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as heard:
        daemon, ask = connected(broker, heard, tmp_path, allow_commands=True)
        with daemon as box:
            alarmed(box)
            standing = [each.episode for each in box.told("alarm")[-1].standing]
            command = {"action": "resolve", "cause": "false_alarm", "episodes": standing, "life": 1}
            assert "changed" in ask(command | {"episodes": []})["summary"]
            assert "expired" in ask(command | {"expires": "2020-01-01T00:00:00Z"})["summary"]
            assert ask(command | {"expires": "2999-01-01T00:00:00Z"})["accepted"]
            wait_until(lambda: heard.payloads("alarm")[-1]["false_alarms"])
            [listed] = heard.payloads("alarm")[-1]["false_alarms"]
            assert ask({"action": "undismiss", "false_alarm": listed["id"]})["accepted"]
            wait_until(lambda: not heard.payloads("alarm")[-1]["false_alarms"])
