from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
import pytest

from benchmarks.quality import physics
from hi_daq.archive import Archive
from hi_inference.bearings import find_bearing
from hi_inference.diagnosis import Diagnosis
from hi_inference.envelope import envelopes_of
from hi_inference.errors import InferenceError
from hi_inference.order_spectra import order_spectra
from hi_inference.parts import PARTS
from hi_inference.rotation import Rotation
from hi_inference.signal import Signal
from tests.strikes import strikes, verdict_on

RPM = 1770
RATE = 48_000
ORDERS = find_bearing("6205")
LINES = ORDERS.lines_hz(RPM)


def diagnose(signal, rpm, orders):
    return verdict_on(signal, Rotation(rpm), orders)


def envelope_spectra(signal):
    return order_spectra([envelopes_of(signal, 500)], shaft_hz=32, top_hz=500)


def damaged(part, orders=ORDERS, rate_hz=RATE, **options):
    lines = orders.lines_hz(RPM)
    load_hz = {"inner_race": RPM / 60, "ball": lines["cage"]}.get(part, 0)
    return Signal(strikes(lines[part], rate_hz=rate_hz, load_hz=load_hz, **options), rate_hz)


def noise(frames, seed=0):
    return np.random.default_rng(seed).normal(size=frames)


@pytest.mark.parametrize("rate_hz", [10_000, 20_000, 44_100, 204_800])
@pytest.mark.parametrize("place", [0.3, 0.55, 0.8])
def test_a_modulated_band_shows_its_depth_in_that_band(rate_hz, place):
    bands_hz = envelope_spectra(Signal(noise(rate_hz * 4), rate_hz)).bands_hz
    low_hz, high_hz = band_hz = bands_hz[1 + int(place * (len(bands_hz) - 1))]
    spectrum = np.fft.rfft(noise(rate_hz * 4))
    inside = np.fft.irfft(
        spectrum * (abs(np.arange(len(spectrum)) / 2 - low_hz - high_hz) < high_hz - low_hz)
    )
    swell = 0.3 * np.sin(2 * np.pi * 83 * np.arange(rate_hz * 4) / rate_hz)
    spectra = envelope_spectra(Signal(noise(rate_hz * 4) + swell * inside, rate_hz))
    band, point = np.unravel_index(spectra.power[1:].argmax(), spectra.power[1:].shape)
    assert spectra.bands_hz[1 + band] == band_hz
    assert point * spectra.step_hz == pytest.approx(83, abs=0.5)
    assert np.sqrt(spectra.power[1:].max()) == pytest.approx(0.3, rel=0.15)


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("speed_error", [-0.03, 0, 0.03])
def test_each_part_is_named_and_the_true_speed_found(part, speed_error):
    found = diagnose(damaged(part, seconds=2), RPM * (1 + speed_error), ORDERS)
    assert found.defect == part
    assert found.found_hz == pytest.approx(LINES[part], rel=0.003)
    assert found.found_rpm == pytest.approx(RPM, rel=0.003)


@pytest.mark.parametrize("seconds", [0.1, 0.25, 1.0, 10.0])
@pytest.mark.parametrize("slip", [0, 0.01])
def test_measurements_of_any_length_name_the_part(seconds, slip):
    assert (
        diagnose(damaged("outer_race", seconds=seconds, slip=slip), RPM, ORDERS).defect
        == "outer_race"
    )


@pytest.mark.parametrize("bearing", ["6203", "ZA-2115"])
@pytest.mark.parametrize("part", ["outer_race", "inner_race"])
def test_lines_close_to_a_shaft_harmonic_are_still_named(bearing, part):
    orders = find_bearing(bearing)
    assert diagnose(damaged(part, orders, seconds=4), RPM, orders).defect == part


def test_the_evidence_holds_harmonics_and_sidebands_and_survives_json():
    found = diagnose(damaged("inner_race"), RPM, ORDERS)
    line_hz, turn_hz = LINES["inner_race"], RPM / 60
    assert [line.hz for line in found.harmonics] == pytest.approx(line_hz * np.arange(1, 5), abs=1)
    beside = [line.hz for line in found.sidebands if line.sigma > 5]
    assert beside == pytest.approx([line_hz - turn_hz, line_hz + turn_hz], abs=1)
    assert Diagnosis.model_validate_json(found.model_dump_json()) == found


def test_a_faint_defect_in_the_ultrasound_is_found_under_loud_audible_noise():
    rumble = np.convolve(noise(204_800, 1), np.hanning(40), "same") * 30
    samples = damaged("outer_race", rate_hz=204_800, ring_hz=45_000).samples + rumble
    found = diagnose(Signal(samples, 204_800), RPM, ORDERS)
    assert found.defect == "outer_race"
    assert found.band_hz[0] > 20_000


@pytest.mark.parametrize("gain", [1e-9, 1e9])
def test_level_and_offset_do_not_matter(gain):
    signal = damaged("ball")
    found = diagnose(Signal((signal.samples + 20) * gain, RATE), RPM, ORDERS)
    assert found.defect == "ball"
    assert found.score == pytest.approx(diagnose(signal, RPM, ORDERS).score, abs=0.2)


@pytest.mark.parametrize("seconds", [0.1, 0.25, 1, 5])
def test_noise_with_shaft_and_mains_tones_has_no_defect(seconds):
    time = np.arange(round(12_000 * seconds)) / 12_000
    tones = sum(
        np.sin(2 * np.pi * hz * n * time + n * n) / n for hz in (RPM / 60, 50) for n in range(1, 12)
    )
    signals = (Signal(noise(len(time), seed) + seed % 2 * 10 * tones, 12_000) for seed in range(30))
    assert {diagnose(signal, RPM, ORDERS).defect for signal in signals} == {"none"}


@pytest.mark.parametrize("bearing", ["6205", "6203", "ZA-2115"])
@pytest.mark.parametrize("source", ["shaft", "other shaft", 100, 120])
def test_knocks_of_a_shaft_or_the_mains_never_name_a_part(bearing, source):
    for rpm in range(1100, 3600, 130):
        hz = {"shaft": rpm / 60, "other shaft": 1.37 * rpm / 60}.get(source, source)
        signal = Signal(strikes(hz, rate_hz=24_000, slip=0), 24_000)
        assert diagnose(signal, rpm * 1.015, find_bearing(bearing)).defect not in PARTS


def turning(signal, rpm=RPM):
    """With the tones of its shaft."""
    angle = 2 * np.pi * rpm / 60 * np.arange(len(signal.samples)) / signal.rate_hz
    tones = sum(np.sin(n * angle + n) / n for n in (1, 2, 3))
    return Signal(signal.samples + tones, signal.rate_hz)


@pytest.mark.parametrize("part", ["outer_race", "inner_race", "ball"])
@pytest.mark.parametrize("factor", [0.5, 0.662, 0.76, 0.87, 1.15, 1.315, 1.51, 2])
def test_a_wrong_speed_names_no_other_part_and_the_true_one_is_told(part, factor):
    found = diagnose(turning(damaged(part, seconds=3)), RPM * factor, ORDERS)
    assert (found.defect, found.suggested) == ("unclear", part)
    assert found.likely_rpm == pytest.approx(RPM, rel=0.005)
    assert "The speed seems to be 17" in found.reason


def test_sidebands_alone_tell_a_wrong_speed_and_their_lack_names_no_inner_race():
    inner = diagnose(damaged("inner_race", seconds=3), RPM * 1.51, ORDERS)
    assert inner.defect == "unclear"
    assert inner.likely_rpm == pytest.approx(RPM, rel=0.005)
    assert diagnose(damaged("outer_race", seconds=3), RPM / 1.51, ORDERS).defect == "unclear"


@pytest.mark.parametrize("factor", [0.92, 1.08])
def test_a_nominal_speed_gives_way_to_the_shafts_own_lines(factor):
    found = diagnose(turning(damaged("outer_race", seconds=3)), RPM * factor, ORDERS)
    assert found.defect == "outer_race"
    assert found.rpm == pytest.approx(RPM, rel=0.003)


@pytest.mark.parametrize("other", [0.6, 0.8, 1.4, 1.7])
def test_a_louder_shaft_nearby_does_not_unname_the_part(other):
    signal = turning(damaged("outer_race", seconds=3), RPM * other)
    assert diagnose(signal, RPM, ORDERS).defect == "outer_race"


def test_a_race_that_strikes_on_a_shaft_harmonic_is_named():
    signal = turning(Signal(strikes(3 * RPM / 60, seconds=2, slip=0), RATE))
    assert diagnose(signal, RPM, find_bearing("6204")).defect == "outer_race"


@pytest.mark.parametrize("vanes", [3, 4, 5])
@pytest.mark.parametrize("power", [1, 2, 4])
def test_flow_noise_that_swells_at_each_vane_is_no_defect(vanes, power):
    angle = 2 * np.pi * RPM / 60 * np.arange(3 * RATE) / RATE
    swell = 0.3 + ((1 + np.cos(vanes * angle)) / 2) ** power
    signal = turning(Signal(swell * noise(3 * RATE), RATE))
    assert diagnose(signal, RPM, find_bearing("6204")).defect not in PARTS


def counted(signal, rpm):
    times_s = np.arange(0, signal.duration_s, 60 / rpm)
    rotation = Rotation(rpm, marks=np.stack([times_s, np.arange(len(times_s))]))
    return verdict_on(signal, rotation, ORDERS)


@pytest.mark.parametrize("factor", [1 / 4, 1 / 3, 1 / 2, 2, 3])
def test_miscounted_pulses_are_told_and_name_no_part(factor):
    found = counted(turning(damaged("inner_race", seconds=8)), RPM * factor)
    assert found.defect == "unclear"
    assert found.likely_rpm == pytest.approx(RPM, rel=0.005)


def test_a_louder_motor_behind_a_belt_overrules_neither_a_tachometer_nor_a_range():
    fan = turning(damaged("outer_race", seconds=4))
    for ratio in (0.67, 1.33):
        motor = 3 * (turning(Signal(np.zeros(4 * RATE), RATE), ratio * RPM).samples)
        signal = Signal(fan.samples + motor, RATE)
        assert counted(signal, RPM).defect == "outer_race"
    found = verdict_on(signal, Rotation(range_rpm=(1000, 1900)), ORDERS)
    assert found.defect == "outer_race"


@pytest.mark.parametrize("fan_rpm", [RPM * 0.76, RPM * 0.662, RPM * 1.2])
def test_a_motors_defect_is_not_put_down_to_the_fan_that_hears_it(fan_rpm):
    signal = turning(turning(damaged("outer_race", seconds=4)), fan_rpm)
    for found in (counted(signal, fan_rpm), diagnose(signal, fan_rpm, ORDERS)):
        assert (found.defect, found.likely_rpm) == ("unclear", None)


def test_an_outer_race_that_alone_fits_the_range_is_named_with_no_sign_of_the_shaft():
    signal = damaged("outer_race", seconds=3)
    verdicts = [
        verdict_on(signal, Rotation(range_rpm=range_rpm), ORDERS).defect
        for range_rpm in [(1600, 2200), (1000, 2200)]
    ]
    assert verdicts == ["outer_race", "unclear"]


def in_runs(hz, seed):
    """Short runs of strikes, each of which begins at a moment of its own."""
    rng = np.random.default_rng(seed)
    samples = noise(8 * RATE, seed) * 2**0.5
    for start in range(0, 8 * RATE, RATE // 4):
        run = strikes(hz, seconds=6 / hz, slip=0.02, seed=start + seed)
        start += rng.integers(RATE // 8)
        samples[start : start + len(run)] = 1.4 * run
    return turning(Signal(samples, RATE))


@pytest.mark.parametrize("seed", range(3))
def test_a_ball_that_strikes_in_runs_is_named_and_other_runs_are_not(seed):
    assert diagnose(in_runs(LINES["ball"], seed), RPM, ORDERS).defect == "ball"
    assert diagnose(in_runs(0.6 * LINES["ball"], seed), RPM, ORDERS).defect not in PARTS


@pytest.mark.parametrize("seed", range(6))
def test_knocks_at_random_name_no_part(seed):
    rng = np.random.default_rng(seed)
    samples = noise(4 * RATE, seed)
    knock = 12 * np.exp(-np.arange(100) / 20) * np.sin(np.arange(100) * 0.7)
    for start in rng.integers(0, 4 * RATE - 100, 10 * 3**seed // 2):
        samples[start : start + 100] += knock * rng.lognormal(0, 0.5)
    assert diagnose(turning(Signal(samples, RATE)), RPM, ORDERS).defect not in PARTS


@pytest.mark.parametrize("bearing", ["6205", "6204", "ZA-2115"])
@pytest.mark.parametrize("race", ["outer_race", "inner_race"])
def test_an_unknown_bearing_gets_the_order_and_the_race_that_it_suggests(bearing, race):
    orders = find_bearing(bearing)
    found = diagnose(turning(damaged(race, orders, seconds=3)), RPM, None)
    assert (found.defect, found.suggested) == ("unclear", race)
    assert found.found_order == pytest.approx(orders.lines_hz(60)[race], rel=0.003)
    assert "not in step with the shaft" in found.reason


@pytest.mark.parametrize(("knocks", "verdict"), [(1, "none"), (2, "none"), (3, "unclear")])
def test_an_unknown_bearing_is_not_blamed_for_what_is_in_step_with_the_shaft(knocks, verdict):
    signal = turning(Signal(strikes(knocks * RPM / 60, seconds=3, slip=0), RATE))
    found = diagnose(signal, RPM, None)
    assert (found.defect, found.suggested) == (verdict, None)


def test_a_wrong_speed_is_unclear_and_not_cleared():
    found = diagnose(damaged("outer_race"), RPM * 0.88, ORDERS)
    assert found.defect == "unclear"
    assert "105.8 Hz" in found.reason


@pytest.mark.parametrize(
    ("samples", "rpm", "cause"),
    [
        (np.zeros(RATE), RPM, "flat"),
        (np.full(RATE, 0.1), RPM, "flat"),
        (noise(256), RPM, "Too few turns"),
        (noise(RATE), 1, "Too few turns"),
        (noise(RATE), 200_000, "too low"),
    ],
)
def test_what_cannot_be_judged_is_unclear(samples, rpm, cause):
    found = diagnose(Signal(samples, RATE), rpm, ORDERS)
    assert found.defect == "unclear"
    assert cause in found.reason


@pytest.mark.parametrize("rpm", [0, -1800, float("nan"), float("inf")])
def test_an_impossible_speed_is_refused(rpm):
    with pytest.raises(InferenceError, match="rpm"):
        diagnose(damaged("ball"), rpm, ORDERS)


def test_threads_get_the_same_verdicts():
    signals = [damaged(part, seed=seed) for part in PARTS for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda signal: diagnose(signal, RPM, ORDERS), signals))
    assert found == [diagnose(signal, RPM, ORDERS) for signal in signals]


@pytest.mark.parametrize("speed_error", [-0.03, 0, 0.03])
def test_public_records_are_named_rightly_and_healthy_ones_are_cleared(data, speed_error):
    counts = physics.whole_records(data, speed_error)
    assert counts["cwru 12 kHz, faulty"]["right"] >= 45
    assert counts["cwru 12 kHz, faulty"]["wrong"] == 0
    assert counts["uestc, races"] == {"right": 6}
    assert not counts["uestc, healthy"]["wrong"] + counts["uestc, ball"]["wrong"]
    assert counts["hit_sm, faulty"] == {"right": 18}
    assert counts["cwru 48 kHz, healthy"] == counts["hit_sm, healthy"] == {"right": 3}


def test_the_ims_outer_race_is_named_early_and_nothing_before(lives):
    blocks = islice(Archive([lives / "ims_2"]).measurements(), 700)
    (event,) = physics.defect_events(blocks, 2, 2000, "ZA-2115")
    assert (event.point, event.defect) == ("ch1", "outer_race")
    assert 532 <= event.measurement <= 560
