"""The noise between a machine's tones: what is left for the bearing when the shaft shakes."""

import math
from itertools import pairwise

import numpy as np
import scipy

from hi_inference.record import Floats
from hi_inference.signal import Signal, decibels
from hi_inference.transforms import arch, power_spectra

_PIECE_S = 1.0
_LEAST_TOP_HZ, _MOST_TOP_HZ = 1200, 6000
_HARMONICS = 3.5  # of the loudest tone, which a gear's mesh has with its sidebands
_LEAST_LINES = 48
_LOW = 0.25  # harmonics and half orders of a slow shaft fill over half of the lines


def between_tones_db(signal: Signal, edges_hz: tuple[float, ...]) -> Floats:
    """Like `Signal.band_levels` without the tones, for the lowest bands: those that tones reach."""
    samples = signal.centred[: round(_PIECE_S * signal.rate_hz)]
    taper, size = arch(len(samples)) ** 4, scipy.fft.next_fast_len(len(samples), real=True)
    step_hz = signal.rate_hz / size
    power = power_spectra(samples * taper, size, int(_MOST_TOP_HZ / step_hz))
    power *= 2 / signal.rate_hz / (taper @ taper)
    top_hz = min(max(_LEAST_TOP_HZ, _HARMONICS * power.argmax() * step_hz), len(power) * step_hz)
    edges = [round(hz / step_hz) for hz in edges_hz if hz <= top_hz]
    levels = []
    for low, high in pairwise(edges):
        wider = max(0, _LEAST_LINES - (high - low)) // 2
        own = np.sort(power[max(0, low - wider) : high + wider + 1])
        levels.append(own[int(_LOW * len(own))] / -math.log(1 - _LOW))
    return decibels(np.array(levels, np.float32))
