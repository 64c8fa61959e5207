import pickle
from itertools import pairwise

import numpy as np
import pytest
from scipy.signal import lfilter

from hi_daq.simulator import Bearing
from hi_inference.errors import InferenceError
from hi_inference.tachometer import Tachometer

RATE_HZ = 25_600
SEEDS = range(3)


def shaft(seconds, rpm, rate_hz=RATE_HZ, start=0.37):
    """The turns at each sample. `rpm` is a number, or points (seconds, rpm) joined by lines."""
    times_s = np.arange(round(seconds * rate_hz)) / rate_hz
    speeds = np.interp(times_s, *np.transpose([(0, rpm)] if np.isscalar(rpm) else rpm))
    return start + np.cumsum(speeds) / 60 / rate_hz


def square(phase, duty=0.5):
    """Each sample is the mean since the one before, so edges fall between samples."""
    area = np.floor(phase) * duty + np.minimum(phase % 1, duty)
    steps = np.gradient(phase) > 1e-9
    held = (phase % 1 < duty).astype(float)
    return np.divide(np.gradient(area), np.gradient(phase), out=held, where=steps)


def coupled(wave, frames):
    return lfilter([1, -1], [1, -np.exp(-1 / frames)], wave - wave.mean())


def ringing(wave):
    pole = 0.85 * np.exp(1j)
    poles = np.poly([pole, pole.conjugate()]).real
    return lfilter([poles.sum()], poles, wave)


def bouncing(phase):
    wave = (phase % 1 < 0.4).astype(float)
    rng = np.random.default_rng(0)
    for at in np.flatnonzero(np.diff(wave[:-20])):
        wave[at + 2 : at + 12] = rng.integers(2, size=10)
    return wave


def pickup(phase):
    speed = np.gradient(phase)
    return np.sin(2 * np.pi * phase) * speed / speed.max() / 2


def keyway(phase):
    """What a magnetic pickup gives as a slot passes it: a swing each way."""
    away = (phase % 1 - 0.5) / 0.02
    return -away * np.exp((1 - away**2) / 2) / 2


SHAPES = {
    "square": square,
    "long high": lambda phase: square(phase, 0.93),
    "narrow": lambda phase: square(phase, 1.5 * np.diff(phase).max()),
    "keyphasor": lambda phase: -2 - square(phase, 0.03),
    "droop": lambda phase: coupled(square(phase), 0.5 / np.diff(phase).max()),
    "spikes": lambda phase: coupled(square(phase, 0.3), 8),
    "ringing": lambda phase: ringing(square(phase, 0.2)),
    "bounce": bouncing,
    "pickup": pickup,
    "keyway": keyway,
    "clipped": lambda phase: np.clip(2 * np.sin(2 * np.pi * phase), -0.4, 0.6),
}


def noisy(wave, seed=0, noise=0.01, hum=0.02, rate_hz=RATE_HZ):
    rng = np.random.default_rng(seed)
    mains = np.sin(2 * np.pi * 50.02 * np.arange(len(wave)) / rate_hz + rng.uniform(0, 7))
    return wave + noise * rng.standard_normal(len(wave)) + hum * mains


def read(wave, pulses=1, measure_s=1.0, rate_hz=RATE_HZ):
    """Each measurement's reading, and the frames and turns of all their pulses."""
    tachometer, step = Tachometer(pulses), round(measure_s * rate_hz)
    starts = range(0, len(wave), step)
    readings = [
        tachometer.read(np.float32(wave[at : at + step]), rate_hz, follows=at > 0) for at in starts
    ]
    frames = [at + reading.times_s * rate_hz for at, reading in zip(starts, readings, strict=True)]
    return readings, np.concatenate(frames), np.concatenate([each.turns for each in readings])


def slip(truth, frames, turns):
    """How far the count wanders from the shaft, in turns."""
    assert (np.diff(frames) > 0).all()
    assert (np.diff(turns) > 0).all()
    return np.ptp(np.interp(frames, np.arange(len(truth)), truth) - turns)


def faults(readings):
    return {reading.fault for reading in readings} - {None}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", SEEDS)
def test_any_shape_scale_and_offset_gives_the_speed(shape, seed):
    rng = np.random.default_rng(seed)
    rpm, pulses = rng.uniform(400, 1400), int(rng.integers(1, 4))
    truth = shaft(3, rpm, start=rng.random())
    wave = noisy(SHAPES[shape](truth * pulses), seed) + rng.uniform(-3, 3)
    readings, frames, turns = read(wave * 10 ** rng.uniform(-3, 4), pulses)
    assert [each.rpm for each in readings] == pytest.approx([rpm] * 3, rel=0.004)
    assert not faults(readings)
    assert slip(truth, frames, turns) < 0.03


@pytest.mark.parametrize(
    ("rpm", "pulses", "rate_hz", "seconds"),
    [
        (5, 1, 10_000, 75),
        (5, 1024, 10_000, 3),
        (30, 1, 10_000, 14),
        (60_000, 1, 10_000, 2),
        (1793, 1024, 204_800, 2),
        (2985, 1024, 204_800, 2),
    ],
)
@pytest.mark.parametrize("shape", ["square", "pickup"])
def test_slow_and_fast_shafts_are_read(shape, rpm, pulses, rate_hz, seconds):
    truth = shaft(seconds, rpm, rate_hz)
    wave = noisy(SHAPES[shape](truth * pulses), rate_hz=rate_hz)
    readings, frames, turns = read(wave, pulses, rate_hz=rate_hz)
    assert readings[-1].rpm == pytest.approx(rpm, rel=0.01)
    assert all(each.rpm is None or abs(each.rpm / rpm - 1) < 0.02 for each in readings)
    assert not faults(readings)
    assert not any(each.silent for each in readings)
    assert slip(truth, frames, turns) < 0.2 / pulses


def test_edges_are_timed_to_a_fraction_of_a_sample():
    truth = shaft(2, 1777)
    _, frames, turns = read(square(truth))
    assert slip(truth, frames, turns) < 0.2 * np.diff(truth).max()


@pytest.mark.parametrize("shape", ["square", "long high", "narrow", "keyphasor", "spikes"])
@pytest.mark.parametrize("rpm", [30, 700])
def test_the_cut_does_not_matter(shape, rpm):
    truth = shaft(16 if rpm == 30 else 3, [(0, rpm), (16, 1.2 * rpm)])
    wave = noisy(SHAPES[shape](truth))
    _, whole, _ = read(wave, measure_s=60)
    for measure_s in (0.1, 0.37, 1):
        readings, frames, turns = read(wave, measure_s=measure_s)
        assert not faults(readings)
        assert frames == pytest.approx(whole, abs=0.6)
        assert np.diff(turns) == pytest.approx(1)


@pytest.mark.parametrize("shape", ["square", "keyphasor", "pickup"])
@pytest.mark.parametrize("pulses", [1, 4, 60])
@pytest.mark.parametrize("measure_s", [0.1, 1, 20])
def test_a_start_swings_and_a_stop_are_not_faults(shape, pulses, measure_s):
    speeds = [(1, 0), (3, 1450), (4, 1450), (5, 1090), (6, 1360), (10, 0)]
    truth = shaft(18, speeds, 51_200)
    wave = noisy(SHAPES[shape](truth * pulses), noise=0.003, hum=0.003, rate_hz=51_200)
    readings, frames, turns = read(wave, pulses, measure_s, 51_200)
    assert not faults(readings)
    assert readings[-1].silent
    assert readings[-1].rpm is None
    assert frames[0] < 2.2 * 51_200
    assert frames[-1] > 9 * 51_200
    assert slip(truth, frames, turns) < 0.3 / pulses


def uneven(truth, gaps):
    """The phase of targets so spaced: a whole number at each."""
    targets = np.append(0, np.cumsum(gaps)) / np.sum(gaps)
    return np.floor(truth) * len(gaps) + np.interp(truth % 1, targets, np.arange(len(targets)))


@pytest.mark.parametrize(
    "gaps", [(0.7, 1.3), (1, 0.8, 1.25, 0.9, 1.1, 0.95), (1.6, *[1] * 31), (2, *[1] * 34)]
)
@pytest.mark.parametrize("rpm", [60, 900])
def test_uneven_targets_make_no_ripple(gaps, rpm):
    truth = shaft(10, [(0, rpm), (10, 1.2 * rpm)])
    readings, frames, turns = read(noisy(square(uneven(truth, gaps))), len(gaps))
    settled = 5 if rpm == 60 else 0
    assert not faults(readings[settled:])
    assert all(each.rpm for each in readings[settled:])
    late = frames > settled * RATE_HZ
    assert slip(truth, frames[late], turns[late]) < 0.002


def spoiled(truth, pulses, seed, missed=0.0, extra=0.0):
    rng, phase = np.random.default_rng(seed), truth * pulses
    number = phase.astype(int)
    chance, where = rng.random((2, number[-1] + 1))
    stray = (chance < extra)[number] & (np.abs(phase % 1 - 0.25 - 0.6 * where[number]) < 0.04)
    return noisy(((phase % 1 < 0.1) & (chance >= missed)[number]) + 1.0 * stray, seed)


@pytest.mark.parametrize("fault", ["missed", "extra"])
@pytest.mark.parametrize("share", [0.02, 0.2])
@pytest.mark.parametrize("pulses", [1, 16])
@pytest.mark.parametrize("seed", SEEDS)
def test_missed_and_stray_pulses_are_mended_and_reported(fault, share, pulses, seed):
    truth = shaft(8, [(0, 1500), (8, 1900)])
    readings, frames, turns = read(spoiled(truth, pulses, seed, **{fault: share}), pulses)
    assert faults(readings) == {f"{fault}_pulses"}
    assert [each.rpm for each in readings[2:]] == pytest.approx(range(1625, 1900, 50), rel=0.005)
    assert slip(truth, frames, turns) < 0.1 / pulses


@pytest.mark.parametrize("seed", SEEDS)
def test_a_stray_is_not_taken_for_a_missed_pulse(seed):
    readings, _, _ = read(spoiled(shaft(6, 900), 8, seed, missed=0.1, extra=0.1), 8)
    known = [each.rpm for each in readings if each.rpm]
    assert len(known) >= 5
    assert known == pytest.approx([900] * len(known), rel=0.003)


def test_a_dead_target_is_missed_every_turn():
    truth = shaft(3, 900)
    readings, frames, turns = read(square(truth * 8) * (truth % 1 < 0.85), 8)
    assert [each.fault for each in readings] == ["missed_pulses"] * 3
    assert slip(truth, frames, turns) < 0.002


@pytest.mark.parametrize("seed", SEEDS)
def test_worse_is_erratic_until_the_pulses_are_regular_again(seed):
    truth = shaft(12, 1480)
    wave = spoiled(truth, 4, seed)
    bad = slice(2 * RATE_HZ, 8 * RATE_HZ)
    wave[bad] = spoiled(truth, 4, seed, missed=0.5)[bad]
    readings, _, turns = read(wave, 4)
    assert {(each.fault, each.rpm) for each in readings[3:8]} == {("erratic_pulses", None)}
    assert (readings[10].fault, readings[10].rpm) == (None, pytest.approx(1480, rel=0.001))
    assert (np.diff(turns) > 0).all()


def others(seed):
    rng, frames = np.random.default_rng(seed), 4 * RATE_HZ
    white = rng.standard_normal(frames)
    yield "flat", np.full(frames, float(seed))
    yield "white", white
    yield "drift", white.cumsum()
    yield "resonance", lfilter([1], [1, -1.9, 0.97], white)
    yield "random steps", np.cumsum(rng.random(frames) < 0.005) % 2
    yield "not numbers", np.where(white > 0, np.nan, np.inf)
    for hz in (49.9, 50.05, 60):
        angle = 2 * np.pi * hz * np.arange(frames) / RATE_HZ + seed
        for noise in (0, 0.1, 0.4):
            yield f"hum {hz} {noise}", np.sin(angle) + 0.2 * np.sin(3 * angle + 1) + noise * white
    for defect in ("none", "outer_race", "inner_race", "ball", "cage"):
        for strength in (1, 10):
            yield f"{defect} {strength}", Bearing(defect, strength).signal(RATE_HZ, 4, seed=seed)


@pytest.mark.parametrize("measure_s", [0.1, 1])
@pytest.mark.parametrize("seed", range(2))
def test_what_is_no_tachometer_gives_no_speed(measure_s, seed):
    for name, wave in others(seed):
        readings, frames, _ = read(wave, 1, measure_s)
        assert {each.rpm for each in readings} == {None}, name
        assert not len(frames), name


@pytest.mark.parametrize("noise", [0, 0.001, 0.02])
@pytest.mark.parametrize("hum", [0, 0.02])
def test_a_dead_channel_is_silent_after_a_wait(noise, hum):
    readings, _, _ = read(noisy(np.zeros(18 * RATE_HZ), noise=noise, hum=hum))
    assert [each.silent for each in readings] == [False] * 15 + [True] * 3
    assert not faults(readings)


@pytest.mark.parametrize(("shape", "rpm"), [("pickup", 2985), ("square", 3000), ("spikes", 3600)])
def test_a_shaft_near_the_mains_is_not_hum(shape, rpm):
    readings, _, _ = read(noisy(SHAPES[shape](shaft(2, rpm))))
    assert [each.rpm for each in readings] == pytest.approx([rpm] * 2, rel=0.001)


@pytest.mark.parametrize("shape", ["square", "pickup"])
@pytest.mark.parametrize("gain", [0.1, 1, 30])
def test_pulses_that_stop_are_silent_and_come_back_at_any_height(shape, gain):
    wave = SHAPES[shape](shaft(26, 2900))
    wave[2 * RATE_HZ : 23 * RATE_HZ] = 0
    wave[23 * RATE_HZ :] *= gain
    readings, _, turns = read(noisy(wave, noise=0.001, hum=0.005))
    assert [each.silent for each in readings] == [False] * 2 + [True] * 21 + [False] * 3
    assert readings[23].rpm == pytest.approx(2900, rel=0.002)
    assert not faults(readings)
    assert (np.diff(turns) > 0).all()


@pytest.mark.parametrize("shape", ["square", "pickup"])
@pytest.mark.parametrize("at_s", [0.3, 1.99])
def test_a_tall_spike_does_not_blind_it(shape, at_s):
    wave = noisy(SHAPES[shape](shaft(4, 1480)))
    wave[round(at_s * RATE_HZ)] = 10
    readings, _, _ = read(wave)
    assert [each.rpm for each in readings] == pytest.approx([1480] * 4, rel=0.002)


def test_a_short_burst_is_not_silent_but_a_long_one_without_pulses_is():
    tachometer, wave = Tachometer(), np.float32(noisy(square(shaft(10, 60), 0.05)))

    def burst(samples):
        reading = tachometer.read(samples, RATE_HZ, follows=False)
        return reading.rpm and round(reading.rpm), reading.silent, len(reading.times_s)

    assert burst(wave) == (60, False, 10)
    assert burst(wave[: RATE_HZ // 2]) == (None, False, 0)
    assert burst(wave[: 2 * RATE_HZ]) == (60, False, 2)
    assert burst(np.float32(noisy(np.zeros(6 * RATE_HZ)))) == (None, True, 0)


def test_memory_is_bounded():
    wave = np.float32(square(shaft(1, 600) * 64))
    for samples in (wave, np.float32(noisy(0 * wave))):
        tachometer, sizes = Tachometer(64), []
        for _ in range(3):
            for _ in range(10):
                tachometer.read(samples, RATE_HZ, follows=True)
            sizes.append(len(pickle.dumps(tachometer)))
        assert all(later < 1.1 * earlier for earlier, later in pairwise(sizes))


def test_no_samples_are_no_news_and_no_pulses_a_turn_are_refused():
    assert Tachometer().read(np.empty(0, np.float32), RATE_HZ, follows=False).rpm is None
    with pytest.raises(InferenceError, match="1 or more"):
        Tachometer(0)
