"""One measurement's own verdict by the shipped model. What must last is tested in tests/edge."""

from functools import cache

import numpy as np
import pytest
from scipy.signal import butter, sosfilt

from hi_daq.simulator import Bearing
from hi_inference.baseline import Baseline
from hi_inference.bundle import SHIPPED_BUNDLE
from hi_inference.evidence import gather
from hi_inference.models import load_models
from hi_inference.signal import Signal

GOOD = Bearing()
shipped = cache(lambda: load_models().health)


def evidence_of(samples, rate_hz):
    signal = Signal(samples, rate_hz)
    return gather(signal, shipped().features(signal))


def baseline_of(lessons):
    baseline = Baseline()
    for number, evidence in enumerate(lessons):
        baseline = baseline.taught(evidence, number=number, running_s=number, step_s=1)
    return baseline.frozen()


class Point:
    """A point that has learned from ten measurements, the fewest allowed."""

    def __init__(self, rate_hz=25_600, seconds=0.25, gains_db=(0,) * 10, change=None):
        self.rate_hz, self.seconds, self.time = rate_hz, seconds, 0.0
        self.baseline = baseline_of(self.measure(GOOD, db, change) for db in gains_db)

    def measure(self, bearing, gain_db=0, change=None):
        samples = bearing.signal(self.rate_hz, self.seconds, start_s=self.time)
        self.time += self.seconds
        samples = samples * 10 ** (gain_db / 20)
        return evidence_of(change(samples) if change else samples, self.rate_hz)

    def wears(self, count, bearing=GOOD, **options):
        heard = (self.measure(bearing, **options) for _ in range(count))
        return [shipped().judge(evidence, self.baseline.nearest(evidence)) for evidence in heard]

    def hi(self, bearing=GOOD, **options):
        """The median, as is published, and with friction taken to have lasted."""
        return np.median([1 - wear.worst for wear in self.wears(7, bearing, **options)])

    def severity_db(self, bearing=GOOD, **options):
        return np.median([wear.severity_db for wear in self.wears(3, bearing, **options)])


@pytest.mark.parametrize("rate_hz", [10_000, 20_000, 44_100, 96_000, 204_800, 1_000_000])
@pytest.mark.parametrize("seconds", [0.1, 1])
def test_health_falls_with_a_defect_and_recovers_without_it(rate_hz, seconds):
    point = Point(rate_hz, seconds)
    assert point.hi() >= 0.9
    assert point.hi(Bearing("outer_race", 3)) <= 0.1
    assert point.hi() >= 0.9


def test_long_measurements_are_judged_alike():
    point = Point(10_000, 12)
    assert point.hi() >= 0.9
    assert point.hi(Bearing("inner_race", 3)) <= 0.1


@pytest.mark.parametrize("part", ["outer_race", "inner_race", "ball", "cage"])
@pytest.mark.parametrize("seconds", [0.25, 1])
def test_the_hi_falls_over_at_least_6_db_of_a_defects_growth(part, seconds):
    point, growth_db = Point(seconds=seconds), np.arange(-30, 11)
    his = np.array([point.hi(Bearing(part, 10 ** (db / 20))) for db in growth_db])
    assert growth_db[his <= 0.1].min() - growth_db[his >= 0.9].max() >= 6
    assert (his - np.minimum.accumulate(his)).max() < 0.25


@pytest.mark.parametrize("band_hz", [(30_000, 60_000), (44_800, 45_200), (88_000, 90_000)])
def test_a_faint_defect_heard_only_in_ultrasound_is_found(band_hz):
    point = Point(204_800)
    assert point.hi(Bearing("outer_race", 0.3, band_hz)) < 0.5
    assert point.hi(Bearing("outer_race", 2, band_hz)) <= 0.1


def test_a_defect_is_heard_with_no_baseline():
    point = Point(seconds=1)
    good, worn = (shipped().judge(point.measure(b), None) for b in (GOOD, Bearing("outer_race", 3)))
    assert good.worst < 0.2
    assert worn.impacts > 0.8


@pytest.mark.parametrize("gain_db", [40, 60, 120])
def test_a_rise_far_beyond_any_load_is_friction_and_no_impacts(gain_db):
    point = Point()
    assert point.hi(gain_db=gain_db) < 0.25
    assert max(wear.own for wear in point.wears(7, gain_db=gain_db)) < 0.25
    assert point.severity_db(gain_db=gain_db) == pytest.approx(gain_db, abs=1.5)


@pytest.mark.parametrize("gain_db", [-30, -6, 2, 5, 8])
def test_a_fall_or_a_change_of_load_is_no_wear(gain_db):
    assert Point().hi(gain_db=gain_db) >= 0.9


def test_a_rise_that_a_reported_speed_accounts_for_is_no_wear():
    point = Point()
    evidence = point.measure(GOOD, 30)
    wear = shipped().judge(evidence, point.baseline.nearest(evidence), 30)
    assert wear.worst < 0.2
    assert wear.severity_db < 1.5


def test_a_small_rise_is_wear_when_it_brings_regular_impacts():
    faint = Bearing("outer_race", 0.25)
    assert Point(seconds=1).wears(1, faint)[0].severity_db < 3
    assert Point(seconds=1).hi(faint) < 0.5
    assert Point(seconds=1).hi(gain_db=3) >= 0.9


def test_a_defect_needs_less_of_a_rise_than_a_load_may_bring():
    point, struck = Point(seconds=1), Bearing("outer_race", 0.7)
    assert point.hi(struck) <= 0.1
    assert point.hi(gain_db=point.severity_db(struck)) >= 0.9


def test_a_measurement_longer_than_the_baselines_brings_no_impacts():
    def humming(samples):
        return samples * (1 + 0.5 * np.sin(np.arange(len(samples)) * 2 * np.pi * 120 / 25_600))

    point = Point(seconds=0.2, change=humming)
    point.seconds = 2
    assert point.hi(gain_db=2, change=humming) >= 0.9


def test_a_knock_in_a_measurement_is_no_wear():
    def knocked(samples):
        after_s = (np.arange(len(samples)) / 25_600 - 0.35).clip(min=0)
        return samples + 0.5 * np.exp(-800 * after_s) * np.sin(2 * np.pi * 3400 * after_s)

    assert Point(seconds=1).hi(change=knocked) >= 0.9


@pytest.mark.parametrize("step_db", [-8, 8])
def test_a_step_of_load_in_a_measurement_is_no_wear(step_db):
    def stepped(samples):
        return samples * np.where(np.arange(len(samples)) > 11_000, 10 ** (step_db / 20), 1)

    assert Point(seconds=1).hi(change=stepped) >= 0.9


def test_a_load_that_the_baseline_saw_is_healthy():
    point = Point(gains_db=[0] * 30 + [30] * 5 + [0] * 30)
    assert point.hi(gain_db=30) >= 0.9
    assert point.severity_db(gain_db=30) < 1.5


def test_one_wild_measurement_does_not_blind_the_baseline():
    point = Point(gains_db=[0] * 15 + [50] + [0] * 14)
    assert point.hi(gain_db=50) < 0.25
    assert point.severity_db(gain_db=10) == pytest.approx(10, abs=1.5)


def test_faint_hiss_in_a_band_that_a_filter_has_emptied_is_no_wear():
    def filtered(samples):
        return sosfilt(butter(12, 0.75, output="sos"), samples)

    def hissing(samples):
        return filtered(samples) + np.random.default_rng(0).normal(0, 5e-4, len(samples))

    assert Point(change=filtered).hi(change=hissing) >= 0.9


def test_a_rhythm_that_health_had_may_swell_with_load():
    def meshing(depth):
        return lambda samples: samples * (1 + depth * np.sin(np.arange(len(samples)) / 20))

    assert Point(seconds=1, change=meshing(0.3)).hi(gain_db=2, change=meshing(0.55)) >= 0.9


def test_severity_goes_on_rising_after_the_hi_has_reached_zero():
    point, balls = Point(), [Bearing("ball", strength) for strength in (2, 4, 8, 16, 32)]
    assert max(point.hi(ball) for ball in balls) <= 0.1
    assert min(np.diff([point.severity_db(ball) for ball in balls])) > 4


@pytest.mark.parametrize("rate_hz", [25_600, 204_800])
def test_a_defect_of_twice_the_healthy_rms_is_near_the_danger_level(rate_hz):
    assert Point(rate_hz, 1).severity_db(Bearing("outer_race", 2)) > 15


@pytest.mark.parametrize("rate_hz", [10_000, 1_000_000])
@pytest.mark.parametrize("samples", [np.zeros(256), np.arange(257) % 7 * 1e9, np.ones(50_000)])
def test_the_shortest_and_flattest_signals_get_a_finite_verdict(rate_hz, samples):
    evidence = evidence_of(samples, rate_hz)
    for state in (baseline_of([evidence] * 10).nearest(evidence), None):
        wear = shipped().judge(evidence, state)
        assert 0 <= wear.worst <= 0.1
        assert wear.severity_db == 0


def test_the_shipped_model_is_small_knows_only_femto_and_tells_no_remaining_life():
    assert SHIPPED_BUNDLE.stat().st_size < 2**20
    lives = shipped().bundle.manifest.training_data["lives"]
    assert {life["life"].split("_")[0] for life in lives} == {"femto"}
    assert shipped().lives is None
