import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hi_inference.impacts import BANDS, TRAITS, impacts
from hi_inference.signal import Signal
from tests.strikes import strikes

RATE_HZ = 48_000
PEAKS, COMBS = slice(3), slice(3, None, 3)
USUAL_PEAK = 1
CHANCE_DB, CHANCE_COMB = 2, 7


def noise(seconds=1.0, rate_hz=RATE_HZ, seed=0):
    return np.random.default_rng(seed).normal(size=round(seconds * rate_hz))


def of(samples, rate_hz=RATE_HZ):
    return impacts(Signal(samples, rate_hz))


@pytest.mark.parametrize("rate_hz", [10_000, 25_600, 204_800, 1_000_000])
def test_gaussian_noise_is_neither_peaky_nor_rhythmic(rate_hz):
    found = of(noise(1, rate_hz), rate_hz)
    assert np.abs(found[:, PEAKS]).max() < CHANCE_DB
    assert found[:, COMBS].max() < CHANCE_COMB


@pytest.mark.parametrize(("hz", "span"), [(20, 0), (90, 1), (250, 2)])
def test_strikes_are_peaky_and_give_a_comb_in_the_range_of_their_rate(hz, span):
    found = of(strikes(hz))
    rung = found[found[:BANDS, USUAL_PEAK].argmax()]
    assert rung[USUAL_PEAK] > 1.5 * CHANCE_DB
    assert rung[COMBS].argmax() == found[-1, COMBS].argmax() == span
    assert rung[COMBS].max() > 2 * CHANCE_COMB


def test_strikes_show_most_in_the_band_that_rings():
    found = [of(strikes(90, ring_hz=hz))[:BANDS, USUAL_PEAK] for hz in (2500, 5000, 9000, 18_000)]
    assert np.diff([peaks.argmax() for peaks in found]).min() > 0


def test_strikes_at_a_changing_rate_are_peaky_all_the_same():
    found = of(np.concatenate([strikes(hz, seconds=0.1, seed=hz) for hz in range(60, 160, 10)]))
    assert found[:, USUAL_PEAK].max() > 3 * CHANCE_DB


@pytest.mark.parametrize("disturbance", ["knock", "step"])
def test_one_knock_or_step_of_load_is_not_usually_peaky(disturbance):
    samples = noise()
    samples[20_000 : 20_100 if disturbance == "knock" else None] *= 30
    assert of(samples)[:, USUAL_PEAK].max() < CHANCE_DB


def test_a_loud_tone_neither_strikes_nor_masks_strikes():
    tone = 10 * np.sin(2 * np.pi * 5100 * np.arange(RATE_HZ) / RATE_HZ)
    assert of(noise() + tone)[:, PEAKS].max() < CHANCE_DB
    assert of(strikes(90) + tone)[:, USUAL_PEAK].max() > 3 * CHANCE_DB


def test_a_long_measurement_is_as_peaky_as_a_short_one():
    short, long = (of(strikes(90, seconds=seconds)) for seconds in (1, 7.3))
    assert long[:, USUAL_PEAK].max() == pytest.approx(short[:, USUAL_PEAK].max(), abs=3)


@given(gain_db=st.floats(-100, 100), offset=st.floats(-5, 5), seed=st.integers(0, 99))
def test_gain_and_offset_change_nothing(gain_db, offset, seed):
    samples = strikes(90, seconds=0.3, seed=seed)
    assert of((samples + offset) * 10 ** (gain_db / 20)) == pytest.approx(of(samples), abs=0.02)


@given(rate_hz=st.integers(10_000, 1_000_000), seconds=st.floats(0.03, 1.6))
def test_any_rate_and_length_gives_finite_traits(rate_hz, seconds):
    found = of(noise(seconds, rate_hz), rate_hz)
    assert found.shape == (BANDS + 1, TRAITS)
    assert np.isfinite(found).all()


@pytest.mark.parametrize("samples", [np.ones(RATE_HZ), noise(0.01)], ids=["flat", "short"])
def test_a_flat_or_very_short_signal_shows_nothing(samples):
    assert not of(samples).any()


@pytest.mark.parametrize("period", [2, 7, RATE_HZ])
def test_a_signal_with_no_noise_gives_finite_traits(period):
    assert np.isfinite(of(1.0 * (np.arange(RATE_HZ) % period == 1))).all()
