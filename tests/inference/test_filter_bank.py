import numpy as np
import pytest

from hi_inference.filter_bank import pieces_of
from hi_inference.signal import Signal
from hi_inference.transforms import power_spectra


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


@pytest.mark.parametrize("frames", [256, 375, 2560, 3125, 6561, 10_007, 48_000])
def test_the_lines_are_those_of_one_long_transform(frames):
    samples = noise(frames)
    samples[:300] = samples[-300:] = 0  # where it is faded
    samples[frames // 2] = 3
    [piece] = pieces_of(samples, 2, 48_000)
    expected = np.fft.rfft(samples / 2, piece.size)
    np.testing.assert_allclose(piece.lines, expected, atol=2e-4)
    np.testing.assert_allclose(piece.power, abs(expected) ** 2, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("slices", [1, 2, 3, 5, 15, 67])
def test_a_slice_is_the_power_of_its_weighed_lines(slices):
    [piece] = pieces_of(noise(204_800), 1, 204_800)
    gains = abs(noise(slices, 14))
    found = piece.slices(7, 1450, gains, 100, 1800)
    lines = piece.lines[7 : 7 + slices * 1450].reshape(slices, 1450)[:, :1400]
    expected = abs(np.fft.ifft(lines * gains.repeat(100, axis=1), 1800)) ** 2
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("frames", [15_999, 25_001, 70_003])
def test_the_pieces_reach_from_the_first_sample_to_the_last(frames):
    for place in (60, frames // 2 + 60, frames - 61):
        click = np.zeros(frames, np.float32)
        click[place] = 1
        pieces = pieces_of(click, 1, 10_000)
        assert sum(piece.power.mean() for piece in pieces) == pytest.approx(1, rel=1e-3)


def test_a_signal_says_the_same_after_dropping_its_copies():
    signal = Signal(noise(20_000) + 5, 20_000)
    before = signal.level_db, signal.extremes, signal.pieces[0].power.sum()
    signal.drop_copies()
    assert (signal.level_db, signal.extremes, signal.pieces[0].power.sum()) == before


@pytest.mark.parametrize("shape", [(1, 50), (2, 50), (3, 3, 50), (11, 200)])
def test_power_spectra_do_not_depend_on_the_batch(shape):
    rows = noise(*shape)
    expected = abs(np.fft.rfft(rows, 128)[..., :40]) ** 2
    np.testing.assert_allclose(power_spectra(rows, 128, 40), expected, rtol=1e-3, atol=1e-3)
