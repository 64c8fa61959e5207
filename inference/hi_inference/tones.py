"""Where the machine's own tones lie. While they stay in place, its speed has not changed."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from hi_inference.bands import smoother
from hi_inference.filter_bank import PIECE_S
from hi_inference.record import Floats
from hi_inference.signal import Signal, decibels
from hi_inference.transforms import power_spectra

TONES = 96
"""Steps of about 5% in frequency."""

_RANGE_HZ = (8, 800)


def tones(signal: Signal) -> Floats:
    """Each step's strongest line in dB over the steps around it, shape (TONES,)."""
    slow, rate_hz = signal.slowed
    size = round(PIECE_S * rate_hz)
    pieces = slow[: max(size, len(slow) // size * size)].reshape(max(1, len(slow) // size), -1)
    power = power_spectra(pieces, size).sum(axis=0)
    edges = _edges(size / rate_hz)
    peaks_db = decibels(np.maximum.reduceat(power[: edges[-1]], edges[:-1]))
    return np.asarray(peaks_db - smoother(TONES) @ peaks_db)


@lru_cache(maxsize=16)
def _edges(seconds: float) -> NDArray[np.intp]:
    return np.rint(np.geomspace(*_RANGE_HZ, TONES + 1) * seconds).astype(np.intp)
