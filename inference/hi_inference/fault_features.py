"""What the default fault recipe sees of a signal: band levels, and the rhythm of impacts."""

from functools import cache, lru_cache

import numpy as np
import scipy
from numpy.typing import NDArray

from hi_inference.bands import BANDS, band_edges_hz
from hi_inference.record import Floats
from hi_inference.signal import Signal, decibels, ringing, window_for
from hi_inference.transforms import power_spectra

RHYTHMS = 16
FEATURES = BANDS + RHYTHMS
SAME_RATE = 1.01
"""Up to this ratio two rates count as one, since cards round the rate that they are set to."""

_ENVELOPE_RATE_HZ = 2000
_ENVELOPE_WINDOW = 1024
_RHYTHMS_HZ = (12.0, 600.0)
_RHYTHM_WEIGHT = 0.5  # rhythm moves with speed, so it counts for less than the levels
_STEADY = np.float32(1e-6)  # a depth of modulation, squared, under which there is none


def fault_features(signal: Signal, rate_hz: float, top_hz: float, stretch_frames: int) -> Floats:
    """`BANDS` levels and `RHYTHMS` depths of modulation, all in dB, shape (FEATURES,).

    Args:
        signal: At `rate_hz` or faster. A faster one gives what it would give at `rate_hz`.
        rate_hz: The model's rate.
        top_hz: Where the bands end.
        stretch_frames: The length, at `rate_hz`, of the stretches that the model compares with.
    """
    window = window_for(rate_hz)
    block = min(round(rate_hz / _ENVELOPE_RATE_HZ), stretch_frames // 8)
    if (ratio := signal.rate_hz / rate_hz) > SAME_RATE:
        window, frames = 4 * round(window * ratio / 4), round(len(signal.samples) / ratio)
        envelope = ringing(
            scipy.fft.irfft(scipy.fft.rfft(signal.centred)[: frames // 2 + 1], frames), block
        )
    else:
        envelope = signal.ringing(block)
    levels = signal.band_levels(band_edges_hz(top_hz), window)
    return np.concatenate([levels, _RHYTHM_WEIGHT * _rhythm(envelope, stretch_frames // block)])


def _rhythm(envelope: Floats, stretch: int) -> Floats:
    """The spectrum of the envelope over its mean, averaged over stretches that overlap by half."""
    size = min(len(envelope), stretch)
    stretches = envelope[_stretch_indices(len(envelope), size)]
    means = stretches.sum(axis=1, keepdims=True) / size
    depths = (stretches - means) / (means + np.float32(1e-30))
    power = power_spectra(depths * _taper(size), _ENVELOPE_WINDOW).sum(axis=0)
    return decibels(_rhythm_weights() @ power / len(depths) + _STEADY)


@lru_cache(maxsize=8)
def _stretch_indices(frames: int, size: int) -> NDArray[np.intp]:
    starts = np.linspace(0, frames - size, 1 + round(2 * (frames - size) / size), dtype=np.intp)
    return starts[:, None] + np.arange(size)


@lru_cache(maxsize=16)
def _taper(size: int) -> Floats:
    taper = np.hanning(size + 2)[1:-1]
    return np.asarray(taper / np.linalg.norm(taper), np.float32)


@cache
def _rhythm_weights() -> Floats:
    """Triangles that overlap, so that a slight change of speed moves no line over an edge."""
    lines_hz = np.linspace(0, _ENVELOPE_RATE_HZ / 2, _ENVELOPE_WINDOW // 2 + 1)
    corners_hz = np.geomspace(*_RHYTHMS_HZ, RHYTHMS + 2)
    weights = np.array([np.interp(lines_hz, corners_hz, row) for row in np.eye(RHYTHMS + 2)[1:-1]])
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
