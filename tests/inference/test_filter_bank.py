import numpy as np
import pytest

from hi_inference import filter_bank
from hi_inference.envelope import envelopes_of
from hi_inference.filter_bank import Cut, Piece, pieces_of
from hi_inference.impacts import impacts
from hi_inference.signal import Signal
from hi_inference.transforms import power_spectra


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


@pytest.mark.parametrize(
    ("frames", "size"), [(256, 256), (375, 375), (3001, 3125), (9973, 10_000), (48_000, 48_000)]
)
def test_the_lines_are_those_of_one_long_transform(frames, size):
    samples = noise(frames)
    samples[:30] = samples[-30:] = 0  # where it is faded
    [piece] = pieces_of(samples, 2, Cut(1, frames, size, 30))
    expected = np.fft.rfft(samples / 2, size)
    np.testing.assert_allclose(piece.lines, expected, atol=2e-4)
    np.testing.assert_allclose(piece.power, abs(expected) ** 2, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("slices", [1, 2, 3, 5, 15, 67])
def test_a_slice_is_the_power_of_its_weighed_lines(slices):
    [piece] = pieces_of(noise(204_800), 1, Cut(1, 204_800, 204_800, 1000))
    gains = abs(noise(slices, 14))
    found = piece.slices(7 + 1450 * np.arange(slices), gains, 100, 1800)
    lines = piece.lines[7 : 7 + slices * 1450].reshape(slices, 1450)[:, :1400]
    expected = abs(np.fft.ifft(lines * gains.repeat(100, axis=1), 1800)) ** 2
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(("frames", "count"), [(15_999, 2), (25_001, 3), (70_003, 7)])
def test_the_pieces_reach_from_the_first_sample_to_the_last(frames, count):
    for place in (60, frames // 2 + 60, frames - 61):
        click = np.zeros(frames, np.float32)
        click[place] = 1
        pieces = pieces_of(click, 1, Cut(count, -(-frames // count), 10_240, 50))
        assert sum(piece.power.mean() for piece in pieces) == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize("rate_hz", [12_000, 25_600, 44_100, 48_000, 51_200, 192_000, 204_800])
def test_the_impacts_and_the_envelopes_share_each_seconds_transform(rate_hz, monkeypatch):
    made = []
    monkeypatch.setattr(filter_bank, "Piece", lambda *parts: made.append(1) or Piece(*parts))
    signal = Signal(noise(2 * rate_hz), rate_hz)
    impacts(signal), envelopes_of(signal, 700)
    assert len(made) == 2


def test_a_signal_says_the_same_after_dropping_its_copies():
    signal = Signal(noise(20_000) + 5, 20_000)
    before = signal.level_db, signal.extremes, impacts(signal).tolist()
    signal.drop_copies()
    assert (signal.level_db, signal.extremes, impacts(signal).tolist()) == before


@pytest.mark.parametrize("shape", [(1, 50), (2, 50), (3, 3, 50), (11, 200)])
def test_power_spectra_do_not_depend_on_the_batch(shape):
    rows = noise(*shape)
    expected = abs(np.fft.rfft(rows, 128)[..., :40]) ** 2
    np.testing.assert_allclose(power_spectra(rows, 128, 40), expected, rtol=1e-3, atol=1e-3)
