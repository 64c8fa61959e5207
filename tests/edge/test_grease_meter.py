"""The live level, on a clock that the test moves."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from hi_daq.bursts import Bursts
from hi_daq.devices import InBursts
from hi_daq.simulator import Bearing
from hi_daq.source import Block
from hi_daq.units import Unit
from hi_edge.capture import recent_blocks
from hi_edge.capture.thread import Capture
from hi_edge.config.capture import CaptureSettings
from hi_edge.config.plant import Point
from hi_edge.judging.point import Episode, PointState
from hi_edge.web import grease_meter
from hi_edge.web.grease import _view
from tests.broker import wait_until
from tests.rig import GOOD, RATE_HZ, Rig, learned
from tests.running import Card

DRY = Bearing(dry_db=10)
BLOCK_S = 0.05
POINT = Point(name="ch1", channel=1)


class Bench:
    def __init__(self, monkeypatch, state, rate_hz=RATE_HZ, unit=None):
        self.now, self._rate_hz, self._unit = 0.0, rate_hz, unit
        self._recent = recent_blocks.RecentBlocks()
        for module in (grease_meter, recent_blocks):
            monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: self.now))
        self.meter = grease_meter.GreaseMeter(POINT, 0, state, self._recent)
        self.meter.look()

    def play(self, seconds, bearing=GOOD, gain=1):
        for _ in range(round(seconds / BLOCK_S)):
            samples = gain * bearing.signal(self._rate_hz, BLOCK_S, start_s=self.now)
            self.now += BLOCK_S
            block = Block(samples[None], self._rate_hz, self.now, units=(self._unit,))
            list(self._recent.passing([block]))
            look = self.meter.look()
        return look


@pytest.fixture(scope="module")
def state():
    return learned().monitor.states["ch1"]


def test_the_level_stands_beside_its_baseline_and_follows_within_half_a_second_of_signal(
    monkeypatch, state
):
    bench = Bench(monkeypatch, state)
    look = bench.play(4, DRY)
    assert (look.step, look.ultrasonic) == ("go_on", False)
    assert look.level_db - look.baseline_db == pytest.approx(10, abs=0.5)
    assert bench.play(0.5).level_db == pytest.approx(look.baseline_db, abs=0.5)


@pytest.mark.parametrize(
    ("unit", "name"), [(Unit("g", volts=0.1), "dBuV"), (Unit("V", 0.001), "dBuV"), (None, "dB")]
)
def test_the_live_level_is_the_reading_s(monkeypatch, unit, name):
    rig = Rig()
    rig.unit = unit
    (reading,) = rig.feed(1, rate_hz=96_000)
    look = Bench(monkeypatch, PointState(), 96_000, unit).play(1)
    assert (look.unit, reading.ultrasound_unit, look.baseline_db) == (name, name, None)
    assert look.level_db == pytest.approx(reading.ultrasound_db, abs=0.3)


def test_a_stop_or_a_silent_card_is_never_taken_for_a_cure(monkeypatch, state):
    bench = Bench(monkeypatch, state)
    bench.play(4, DRY)
    look = bench.play(4, gain=0.01)
    assert (look.step, look.level_db, look.result) == ("stopped", None, None)
    assert bench.play(4, DRY).step == "go_on"
    bench.now += 1.5
    look = bench.meter.look()
    assert (look.step, look.level_db, look.result) == ("no_signal", None, None)


def test_a_card_is_heard_between_its_bursts():
    card = Card()
    with Capture(InBursts(card, Bursts(1, 600)), CaptureSettings(measure=1, every=600)) as capture:
        card.play(1)
        assert capture.take(60)
        capture.recent.after(0)
        wait_until(lambda: card.play(1) or capture.recent.after(1), "a block between bursts")
        assert (capture.take(0), capture.pauses) == (None, False)


@pytest.mark.parametrize(
    ("kind", "cause", "headline"),
    [
        ("initial_fault", "impacts", "Grease will not help"),
        ("defect", None, "Grease will not help"),
        ("initial_fault", "friction", "Give one shot"),
        ("vibration", "imbalance", "Give one shot"),
    ],
)
def test_no_first_shot_is_advised_while_impacts_or_damage_stand(
    monkeypatch, state, kind, cause, headline
):
    episode = Episode(kind=kind, subject="", id="ch1-1", since=0, summary="It.", cause=cause)
    alarmed = state.model_copy(update={"episodes": (episode,)})
    bench, card = Bench(monkeypatch, state), SimpleNamespace(pauses=False, absence=None)
    look = bench.play(4, DRY)
    assert _view(look, alarmed, card)["headline"] == headline
    assert _view(replace(look, shots_s=[9.0]), alarmed, card)["headline"] == "Give one shot"
