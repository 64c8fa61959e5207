"""Random signals, stops, restarts and actions. Set HI_EDGE_SEEDS for more stories than CI's."""

import os
import random
from contextlib import suppress

import numpy as np
import pytest

from hi_daq.simulator import Bearing
from hi_edge.commands import Command
from hi_edge.config.overrides import place_points
from hi_edge.config.settings import Config
from hi_edge.control.client import send
from hi_edge.errors import EdgeError
from hi_edge.judging.effects import called
from hi_edge.messages import FAULT_KINDS
from tests.rig import RATE_HZ
from tests.watched import MEASURE_S, Watched

SEEDS = int(os.environ.get("HI_EDGE_SEEDS", "2"))
STEPS = 30
STEADY = 8  # measurements, in which any alarm is raised
BEARINGS = {
    "good": Bearing(),
    "mild": Bearing("outer_race", 0.8),
    "wrecked": Bearing("outer_race", 20),
    "inner": Bearing("inner_race", 2, band_hz=(7000, 9000)),
    "slower": Bearing("outer_race", 2, rpm=1500),
    "dry": Bearing(dry_db=12),
    "shaking": Bearing(fault="imbalance", velocity_mm_s=9),
}
UNBELIEVABLE = {"stop": 0.003, "dead": 0}
WEAR = ("mild", "wrecked", "inner", "slower", "dry")
OF_THE_DAEMON = ("card", "headline", "point", "health")


def signal(name):
    bearing, gain = BEARINGS.get(name, Bearing()), UNBELIEVABLE.get(name, 1)
    return lambda start_s: np.float32(gain * bearing.signal(RATE_HZ, MEASURE_S, start_s=start_s))


class Story:
    """Plays a plant, and knows what was really played.

    Attributes:
        believed: The last signal of this bearing that says anything of it.
        lessons: The signals that its baseline was learned from.
        vouched: Whether a person has said of those that they are healthy.
    """

    def __init__(self, plant, seed):
        self.plant, self.dice = plant, random.Random(seed)
        self.playing, self.played, self.believed, self.reading = "good", 0, None, None
        self.lessons, self.vouched, self.restarted = set(), False, False
        self.dismissed, self.left_open = {}, None

    def step(self):
        dice = self.dice
        what = dice.choices(["play", "act", "open", "restart"], [10, 8, 2, 1])[0]
        if what == "play":
            name = dice.choice([*BEARINGS, *UNBELIEVABLE, "good"])
            self.play(name, dice.choice([1, 2, 4, STEADY, STEADY, 2 * STEADY]))
        elif what == "act":
            self.act(*self.open())
        elif what == "open" and self.left_open:
            self.act_late(*self.left_open)
        elif what == "open":
            self.left_open = self.open()
        else:
            print("restart")
            self.plant.stop()
            self.plant.start()
            self.restarted = True
        self.check_views()

    def play(self, name, count):
        readings = self.plant.feed(count, signal(name))
        print("play", name, count, readings[-1].state, called(self.plant.state.standing))
        self.played = count + self.played * (name == self.playing)
        self.playing, self.reading, self.restarted = name, readings[-1], False
        if name in BEARINGS:
            self.believed = name
        if any(each.state == "learning" for each in readings):
            self.lessons.add(name)

    def is_bad(self):
        """Whether the last believable signal was of a fault that nobody has called healthy."""
        if self.believed not in WEAR:
            return self.believed != "good"
        # Only a healthy baseline shows friction, or a faint defect that physics cannot look for.
        faint = ("dry",) if self.plant.config.point[0].bearing else ("dry", "mild")
        learned = self.lessons.intersection(WEAR) and (self.vouched or self.believed in faint)
        normal = any(group.name == "healthy" for group in self.plant.state.groups.groups)
        return not (learned or normal)

    def check_views(self):
        views = self.plant.statuses()
        if self.is_bad():
            assert "ok" not in views.values(), views
        if not self.plant.state.standing and "suspect" not in views.values():
            if self.restarted:  # the daemon does not trust the age of a stored reading
                assert {views.pop(name) for name in OF_THE_DAEMON} == {"silent"}
            if self.reading.state in ("stopped", "sensor_fault"):  # a report tells of the last run
                views = {name: tone for name, tone in views.items() if "report" not in name}
        assert len(set(views.values())) == 1, views

    def open(self):
        """What a dialog shows, and the command that it would send."""
        choices = self.plant.page.point("ch1", [])["choices"]
        by_kind = {}
        for key, offers in choices["offers"].items():
            for offer in offers:
                by_kind.setdefault((key.split("-")[0], offer.get("label")), []).append(offer)
        # A baseline that is forgotten too often would leave nothing else to try.
        weights = [0.15 if kind in ("relearn", "repaired", "mute") else 1 for kind, _ in by_kind]
        offer = self.dice.choices(list(by_kind.values()), weights)[0][-1]
        typed = {"mute": {"duration": "1h"}, "name": {"name": self.dice.choice(["spall", "rub"])}}
        fields = typed.get(offer["command"]["action"], {}) | offer["command"] | choices["seen"]
        return offer, Command(**fields)

    def send(self, command):
        """Return the episodes that it closed."""
        before, outcomes = self.plant.state, self.plant.outcomes
        print("send", command.model_dump(exclude_defaults=True))
        send(self.plant.folder, "ch1", command, "page")
        self.plant.settle(outcomes + 1)
        if command.action == "relearn" or command.cause == "repaired":
            if not self.is_bad():  # what the old baseline vouched for is not judged again
                self.believed = "good"
            self.lessons, self.vouched = set(), command.action == "relearn"
            self.believed = self.believed if self.vouched else None
        self.vouched |= command.cause == "false_alarm" or command.name == "healthy"
        left = {each.id for each in self.plant.state.standing}
        return [each for each in before.standing if each.id not in left]

    def act_late(self, offer, command):
        """A dialog that was left open closes nothing but what it showed."""
        self.left_open, life = None, self.plant.state.life.number
        with suppress(EdgeError):
            assert {each.id for each in self.send(command)} <= set(command.episodes)
            assert life == command.life

    def act(self, offer, command):
        before = self.plant.state
        closed, after = self.send(command), self.plant.state
        assert (called(closed), called(after.standing)) == (offer["closes"], offer["leaves"])
        assert after.life.number - before.life.number == ("ends the bearing's" in offer["effect"])
        assert after.baseline.lessons == before.baseline.lessons * ("forg" not in offer["effect"])
        if command.action == "acknowledge":
            assert all(each.acknowledged for each in after.standing)
        if command.action == "mute":
            assert after.muted_until
        if command.cause == "false_alarm":
            self.dismissed[after.false_alarms[-1].id] = self.playing
        self.check_views()
        if self.played >= STEADY and self.reading.state != "learning":
            self.follow(command, before, closed)

    def follow(self, command, before, closed):
        """The sound goes on as it was, and what was promised of it comes true."""
        name, heard = self.playing, self.reading
        self.play(name, STEADY)
        state, reading = self.plant.state, self.reading
        standing = {(each.kind, each.subject) for each in state.standing}
        kinds = {kind for kind, _ in standing}
        worn = (
            name in WEAR and heard.hi is not None and self.is_bad() and not self.lessons & {*WEAR}
        )
        if command.cause == "false_alarm" and worn:
            assert not kinds & ({each.kind for each in closed} - {"defect", "known_fault"})
            assert not standing & {(each.kind, each.subject) for each in closed}
        elif command.cause in ("other", "lubricated", "sensor_mended") or command.false_alarm:
            if worn and not state.false_alarms:
                assert kinds.intersection(FAULT_KINDS)
            assert name != "dead" or "sensor_fault" in kinds
            assert name != "shaking" or "vibration" in kinds
            if name == "slower" and any(each.kind == "speed_fault" for each in closed):
                assert "speed_fault" in kinds
        elif command.group is not None and command.group == heard.group:
            if command.action == "unname":
                assert reading.group != command.group or reading.fault is None
            elif command.name == "healthy":
                assert not {e.kind for e in state.standing if e.id not in command.episodes} & {
                    "initial_fault", "severe_fault", "novel_fault",
                }  # fmt: skip
            elif not state.false_alarms:
                assert ("known_fault", command.name) in standing


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("every", [None, 60], ids=["continuous", "bursts"])
def test_no_view_is_falsely_green_all_agree_and_dialogs_keep_their_word(tmp_path, every, seed):
    period_s = every or MEASURE_S
    settings = {
        "node": "box",
        "state_dir": tmp_path,
        "capture": {"measure": MEASURE_S, "every": every},
        "learning": {"run_in": 0, "learn": 20 * period_s},
        "alarms": {"friction_delay": 4 * period_s, "clear_after": 6},
    }
    physics = {"rpm": 1800, "bearing": "6205"} if seed % 2 else {}
    plant = Watched(place_points(Config.model_validate(settings), (1,), **physics))
    try:
        story = Story(plant, f"{every} {seed}")
        story.play("good", 24)
        for _ in range(STEPS):
            story.step()
    finally:
        plant.stop()
