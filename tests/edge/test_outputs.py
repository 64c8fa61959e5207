"""The interface of outputs, with two that the tests steer in place of Sparkplug and Apprise."""

import queue
import threading
import time

import pytest

from hi_daq.source import Block
from hi_daq.wav import write_wav
from hi_edge.config.outputs import OUTPUTS, enabled
from hi_edge.daemon import loop
from hi_edge.dispatch import classes
from hi_edge.dispatch.replayed import ReplayOutputs, chosen
from hi_edge.errors import EdgeError
from hi_edge.messages import Status, utc
from hi_edge.outputs import output
from hi_edge.store.writer import Store
from tests.broker import wait_until
from tests.commands import run
from tests.edge.test_store import AWAY, fill, outcome
from tests.recipients import Webhook
from tests.rig import RATE_HZ, WORN
from tests.running import query, running, settings

SPARKPLUG = {"mqtt": AWAY, "sparkplug": {"group": "plant"}}
NOTIFY = {"notify": {"urls_file": "urls"}}


class Steered(output.Output):
    def __init__(self, feed):
        super().__init__(feed)
        self.heard, self.failure, self.thawed = [], None, threading.Event()
        self.thawed.set()
        self.incoming = queue.Queue()  # as the broker's has
        Steered.made.append(self)

    def serve(self):
        while not self.feed.closed:
            self.thawed.wait()
            if self.failure:
                raise self.failure
            self.feed.connected()
            entries, _ = self.feed.waiting(0, 64)
            self.heard += [entry.parse() for entry in entries]
            self.feed.done([entry.seq for entry in entries])
            if not entries:
                self.feed.idle(0.05)
        self.heard.append(self.feed.closed)


@pytest.fixture
def made(monkeypatch):
    """The outputs, in the order of the table."""
    monkeypatch.setattr(output, "BACKOFF_S", (0.01, 0.01))
    monkeypatch.setattr(Steered, "made", [], raising=False)
    for name in OUTPUTS:
        monkeypatch.setitem(classes.CLASSES, name, f"{__name__}:Steered")
    return Steered.made


def test_each_output_has_its_class():
    assert classes.CLASSES.keys() == OUTPUTS.keys()


def test_no_output_is_on_by_default(tmp_path):
    assert enabled(settings(tmp_path)) == []


def test_an_output_whose_package_is_missing_names_its_extra(monkeypatch):
    monkeypatch.setitem(classes.CLASSES, "opcua", "absent_library:Server")
    with pytest.raises(EdgeError, match=r"absent_library.*hi-edge\[opcua\]"):
        classes.load("opcua")


def test_outputs_that_hang_or_fail_hold_up_nothing_and_catch_up(tmp_path, made, monkeypatch):
    monkeypatch.setattr(loop, "DRAIN_S", 90)
    with running(settings(tmp_path, **SPARKPLUG, **NOTIFY)) as box:
        failing, hanging, alarms = made
        hanging.thawed.clear()
        failing.failure = ZeroDivisionError("a bug")
        box.problem("The output [mqtt] failed: a bug")
        box.feed(25)
        box.feed(10, WORN)
        wait_until(lambda: any(getattr(each, "level", "none") != "none" for each in alarms.heard))
        assert box.daemon.status().backlogs["sparkplug"] > 30
        assert alarms.feed.current().point_status("ch1", time.time()).tone != "ok"
        hanging.thawed.set()
        failing.failure = None
        wait_until(lambda: not box.daemon.status().problems)
    told = [each for each in box.daemon.heard if each.leaf != "status"]
    assert [m.id for m in failing.heard[:-1]] == [m.id for m in told]
    assert [m.id for m in hanging.heard[:-1]] == [m.id for m in told]
    assert [m.id for m in alarms.heard[:-1]] == [m.id for m in told if m.leaf != "hi"]
    assert {each.heard[-1].online for each in made} == {False}


def test_a_new_output_gets_no_history_and_one_that_is_off_keeps_nothing(tmp_path):
    with Store(tmp_path, settings(tmp_path, mqtt=AWAY)) as store:
        fill(store, 100)
    both = settings(tmp_path, mqtt=AWAY, **NOTIFY)
    with Store(tmp_path, both) as store:
        assert store.queues["notify"].waiting(0, 9) == []
        store.commit([outcome(100, event=True), outcome(101, event=True)])
        first, second = store.queues["notify"].waiting(0, 9)
        store.queues["notify"].remember({"told": 1}, [first.seq])
    with Store(tmp_path, both) as store:
        own = store.queues["notify"]
        assert (own.waiting(0, 9), own.recall(), store.backlog) == ([second], {"told": 1}, 105)
    Store(tmp_path, settings(tmp_path, mqtt=AWAY)).close()
    assert query(tmp_path, "SELECT name FROM sqlite_master WHERE name GLOB 'outbox_*'") == []
    with Store(tmp_path, both) as store:
        assert (store.queues["notify"].backlog, store.queues["notify"].recall()) == (0, None)


def test_the_cap_takes_every_queue_s_readings_before_any_event_and_counts_them(tmp_path):
    with Store(tmp_path, settings(tmp_path, **SPARKPLUG, **NOTIFY, storage={"max_mb": 3})) as store:
        fill(store, 4000)
        left = {name: own.waiting(0, 9999) for name, own in store.queues.items()}
    for name, entries in left.items():
        assert sum(entry.leaf == "event" for entry in entries) == 40
        assert len(entries) == store.queues[name].backlog
    assert 0 < store.losses["lost_messages"] == 8120 - sum(map(len, left.values()))
    assert (tmp_path / "state.sqlite").stat().st_size < 3.1e6


def test_a_replay_drives_only_the_outputs_that_are_asked_for(tmp_path):
    config = settings(tmp_path, **SPARKPLUG, **NOTIFY)
    assert chosen(config, []) == ["mqtt"]
    assert chosen(config, ["notify"]) == ["mqtt", "notify"]
    for name, words in (("opcua", r"turns \[opcua\] on"), ("pager", "no output 'pager'")):
        with pytest.raises(EdgeError, match=words):
            chosen(config, [name])


def test_a_replay_sends_all_or_fails_with_the_cause(tmp_path, made):
    online, offline = (Status(time=utc(0), online=each) for each in (True, False))
    for failure in (None, EdgeError("The host has gone.")):
        outputs = ReplayOutputs(settings(tmp_path), ["sparkplug"])
        outputs.start(online)
        outputs.add([outcome(number) for number in range(1500)])
        made[-1].failure = failure
        if not failure:
            outputs.close(offline, failed=False)
            assert [each.measurement for each in made[-1].heard[:-1]] == list(range(1500))
            continue
        wait_until(lambda: made[-1].feed.outage)
        with pytest.raises(EdgeError, match="host has gone"):
            outputs.close(offline, failed=False)


def test_a_replay_with_a_daemon_s_config_pages_nobody_until_it_is_asked_to(tmp_path):
    write_wav(tmp_path / "worn.wav", [Block(WORN.signal(RATE_HZ, 8)[None], RATE_HZ, 0)])
    (tmp_path / "config.toml").write_text('node = "box"\nnotify.urls_file = "urls"')
    replay = ["hi-edge", "replay", tmp_path / "worn.wav", "--config", tmp_path / "config.toml"]
    replay += ["--rpm", "1800", "--bearing", "6205"]
    with Webhook() as hook:
        (tmp_path / "urls").write_text(f"hook = {hook.url}\n")
        assert "defect" in run(*replay).stdout
        assert hook.asked == 0
        run(*replay, "--output", "notify")
    assert any("box-replay ch1" in title for title in hook.titles)
