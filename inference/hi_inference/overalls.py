"""The trade's overall figures of one measurement, other than its velocity."""

import math

import numpy as np

from hi_inference.signal import USABLE_BAND, Signal

_LEAST_BAND_HZ = 2000


def peak(signal: Signal) -> float:
    """The greatest swing from the mean, in the signal's units."""
    (low, high), mean = signal.extremes, float(signal.mean)
    return max(high - mean, mean - low)


def kurtosis(signal: Signal) -> float:
    """3 for Gaussian noise, and more for impacts. The signal must not be flat."""
    squares = signal.centred * np.float32(1 / signal.rms)
    squares *= squares
    return float(squares @ squares) / len(squares)


def carried_hz(band_hz: tuple[float, float], rate_hz: float) -> tuple[float, float] | None:
    """As much of a band as the rate carries; None if that is too little."""
    low_hz, high_hz = band_hz[0], min(band_hz[1], USABLE_BAND * rate_hz)
    enough = high_hz - low_hz >= min(_LEAST_BAND_HZ, band_hz[1] - band_hz[0])
    return (low_hz, high_hz) if enough else None


def rms_db(signal: Signal, band_hz: tuple[float, float]) -> float:
    """20·log10 of the RMS in a band that the rate carries."""
    return float(signal.band_levels(band_hz)[0]) + 10 * math.log10(band_hz[1] - band_hz[0])


def band_db(signal: Signal, band_hz: tuple[float, float]) -> float | None:
    """`rms_db` in as much of a band as the rate carries; None if that is too little."""
    carried = carried_hz(band_hz, signal.rate_hz)
    return rms_db(signal, carried) if carried else None
