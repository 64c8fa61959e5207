from functools import cache

import numpy as np
import pytest
from scipy.signal import butter, sosfilt

from hi_daq.simulator import Bearing
from hi_inference.bundle import SHIPPED_BUNDLE
from hi_inference.models import load_models
from hi_inference.signal import Signal
from hi_inference.verdicts import Trend

GOOD = Bearing()
shipped = cache(lambda: load_models().health)


class Point:
    """A point that has learned from ten measurements, the fewest allowed."""

    def __init__(self, rate_hz=25_600, seconds=0.25, gains_db=(0,) * 10):
        self.rate_hz, self.seconds, self.time, self.trend = rate_hz, seconds, 0.0, Trend()
        self.baseline = shipped().learn(np.stack([self.measure(GOOD, db) for db in gains_db]))

    def measure(self, bearing, gain_db=0, change=None):
        samples = bearing.signal(self.rate_hz, self.seconds, start_s=self.time)
        self.time += self.seconds
        samples = samples * 10 ** (gain_db / 20)
        return shipped().features(Signal(change(samples) if change else samples, self.rate_hz))

    def judge(self, features):
        health, self.trend = shipped().assess(features, self.baseline, self.trend, self.time)
        return health

    def feed(self, count, bearing=GOOD, **options):
        return [self.judge(self.measure(bearing, **options)) for _ in range(count)]

    def his(self, *args, **options):
        return [health.hi for health in self.feed(*args, **options)]


@pytest.mark.parametrize("rate_hz", [10_000, 20_000, 44_100, 96_000, 204_800])
@pytest.mark.parametrize("seconds", [0.1, 1])
def test_health_falls_with_a_defect_and_recovers_without_it(rate_hz, seconds):
    point = Point(rate_hz, seconds)
    assert min(point.his(20)) >= 0.9
    assert max(point.his(12, Bearing("outer_race", 3))[2:]) <= 0.1
    assert min(point.his(25)[12:]) >= 0.9


def test_long_measurements_are_judged_alike():
    point = Point(10_000, 12)
    assert min(point.his(8)) >= 0.9
    assert point.his(3, Bearing("inner_race", 3))[-1] <= 0.1


@pytest.mark.parametrize("band_hz", [(30_000, 60_000), (44_800, 45_200), (88_000, 90_000)])
def test_a_faint_defect_heard_only_in_ultrasound_is_found(band_hz):
    point = Point(204_800)
    assert point.his(8, Bearing("outer_race", 0.3, band_hz))[-1] <= 0.1


@pytest.mark.parametrize("gain_db", [18, 60, 120])
def test_a_rise_far_beyond_the_training_data_is_faulty_at_once(gain_db):
    (health,) = Point().feed(1, gain_db=gain_db)
    assert health.hi <= 0.1
    assert health.severity == pytest.approx(gain_db, abs=1.5)


@pytest.mark.parametrize("gain_db", [-30, -6, 2, 5])
def test_a_fall_or_a_small_change_of_load_is_no_wear(gain_db):
    assert min(Point().his(30, gain_db=gain_db)) >= 0.9


def test_a_small_rise_is_wear_when_it_brings_regular_impacts():
    def knocking(samples):
        beat = np.arange(len(samples)) % 200 < 40
        return samples * np.where(beat, 2, 1)

    assert Point(seconds=1).his(10, change=knocking)[-1] <= 0.1
    same_power_db = 10 * np.log10(0.2 * 4 + 0.8)
    assert min(Point(seconds=1).his(10, gain_db=same_power_db)) >= 0.9


def test_a_measurement_longer_than_the_baselines_brings_no_impacts():
    def humming(samples):
        return samples * (1 + 0.5 * np.sin(np.arange(len(samples)) * 2 * np.pi * 120 / 25_600))

    point = Point(seconds=0.2)
    point.baseline = shipped().learn(np.stack([point.measure(GOOD, 0, humming) for _ in range(10)]))
    point.seconds = 2
    assert min(point.his(10, gain_db=2, change=humming)) >= 0.9


def test_knocks_that_do_not_last_are_ignored():
    point = Point()
    point.feed(3)
    for _ in range(5):
        assert min(point.his(2, gain_db=30) + point.his(1)) >= 0.9


def test_a_load_that_the_baseline_saw_is_healthy():
    point = Point(gains_db=[0] * 30 + [9] * 5 + [0] * 30)
    assert min(point.his(12, gain_db=9)) >= 0.9


def test_one_wild_measurement_does_not_blind_the_baseline():
    point = Point(gains_db=[0] * 15 + [50] + [0] * 14)
    assert point.his(8, gain_db=10)[-1] <= 0.1


@pytest.mark.parametrize(("loud", "held"), [(6, 200), (100, 2000)])
def test_a_spall_that_grows_quieter_stays_faulty_the_longer_it_showed(loud, held):
    point = Point()
    point.feed(loud, gain_db=10)
    quieter = point.measure(GOOD, 3)
    his = [point.judge(quieter).hi for _ in range(held + 20)]
    assert max(his[: held // 2]) <= 0.1
    assert his[-1] >= 0.9


def test_a_short_baseline_needs_a_greater_rise_than_a_long_one():
    assert min(Point().his(12, gain_db=6.3)) >= 0.9
    assert Point(gains_db=[0] * 120).his(12, gain_db=6.3)[-1] <= 0.1


def test_last_months_health_does_not_vouch_for_todays_measurement():
    point = Point()
    point.feed(10)
    point.time += 30 * 86_400
    healths = point.feed(60, gain_db=19)
    assert max(health.hi for health in healths) <= 0.1
    assert [health.severity for health in healths] == pytest.approx([19] * 60, abs=1.5)


def test_a_short_recording_after_a_break_is_judged_by_each_of_its_measurements():
    point = Point()
    point.feed(10)
    point.time += 30 * 86_400
    assert max(point.his(20, gain_db=8)[7:]) <= 0.1


def test_one_measurement_needs_less_of_a_rise_when_it_holds_regular_impacts():
    (struck,) = Point(seconds=1).feed(1, Bearing("outer_race", 0.7))
    (louder,) = Point(seconds=1).feed(1, gain_db=struck.severity)
    assert struck.hi <= 0.1
    assert louder.hi >= 0.9


def test_faint_hiss_in_a_band_that_a_filter_has_emptied_is_no_wear():
    def filtered(samples):
        return sosfilt(butter(12, 0.75, output="sos"), samples)

    def hissing(samples):
        return filtered(samples) + np.random.default_rng(0).normal(0, 5e-4, len(samples))

    point = Point()
    point.baseline = shipped().learn(
        np.stack([point.measure(GOOD, 0, filtered) for _ in range(10)])
    )
    assert min(point.his(10, change=hissing)) >= 0.9


def test_a_knock_in_the_first_measurement_is_no_fault():
    assert min(Point().his(1, gain_db=10)) >= 0.9


@pytest.mark.parametrize("seconds", [0.1, 1, 5])
def test_after_the_first_hour_a_noise_must_last_as_long_whatever_a_measurement_lasts(seconds):
    point = Point(10_000, seconds)
    point.time = 5000
    point.feed(round(30 / seconds))
    for _ in range(4):
        assert min(point.his(round(10 / seconds), gain_db=30)) >= 0.9
        point.feed(round(15 / seconds))
    assert point.his(round(35 / seconds), gain_db=30)[-1] <= 0.1


def test_a_clock_that_stands_still_does_not_hide_a_fault():
    point = Point()
    point.time = 5000
    point.feed(60)
    worn = point.measure(GOOD, 20)
    assert [point.judge(worn).hi for _ in range(400)][-1] <= 0.1


def test_a_rhythm_that_health_had_may_swell_with_load():
    def meshing(depth):
        return lambda samples: samples * (1 + depth * np.sin(np.arange(len(samples)) / 20))

    point = Point(seconds=1)
    rows = [point.measure(GOOD, 0, meshing(0.3)) for _ in range(10)]
    point.baseline = shipped().learn(np.stack(rows))
    assert min(point.his(12, gain_db=2, change=meshing(0.55))) >= 0.9


def test_severity_goes_on_rising_after_the_hi_has_reached_zero():
    point = Point()
    healths = [point.feed(5, Bearing("ball", strength))[-1] for strength in (2, 4, 8, 16, 32)]
    assert max(health.hi for health in healths) < 0.01
    assert min(np.diff([health.severity for health in healths])) > 4


def test_remaining_life_is_given_only_while_worn():
    point = Point()
    assert {health.remaining_s for health in point.feed(60)} == {None}
    least, most = point.feed(10, gain_db=8)[-1].remaining_s
    assert 0 < least < most


def test_wear_from_the_first_measurement_has_no_remaining_life():
    assert {health.remaining_s for health in Point().feed(60, gain_db=10)} == {None}


def test_the_trend_stays_small_and_survives_a_restart():
    point = Point(204_800, 0.1)
    point.feed(10)
    worn = point.measure(GOOD, 8)
    for _ in range(300):
        point.time *= 1.05
        point.judge(worn)
    stored = point.trend.model_dump_json()
    assert len(stored) < 2000
    going_on = point.judge(worn)
    point.trend = Trend.model_validate_json(stored)
    assert point.judge(worn) == going_on


@pytest.mark.parametrize("rate_hz", [10_000, 1_000_000])
@pytest.mark.parametrize("samples", [np.zeros(256), np.arange(257) % 7 * 1e9, np.ones(50_000)])
def test_the_shortest_and_flattest_signals_get_a_finite_verdict(rate_hz, samples):
    features = shipped().features(Signal(samples, rate_hz))
    health, _ = shipped().assess(features, shipped().learn(np.stack([features] * 10)), Trend(), 0)
    assert health.hi >= 0.9
    assert health.severity == 0


def test_the_shipped_model_is_small_and_knows_only_femto():
    assert SHIPPED_BUNDLE.stat().st_size < 2**20
    lives = shipped().bundle.manifest.training_data["lives"]
    assert {life["life"].split("_")[0] for life in lives} == {"femto"}
