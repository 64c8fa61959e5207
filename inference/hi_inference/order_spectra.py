"""Spectra of envelopes that are sampled evenly in the shaft's angle.

Their frequencies are those of the mean speed, so that an order is a frequency over that speed.
A line's height is a depth of modulation, which means the same on any sensor and at any level.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from hi_inference.envelope import WAVEFORM, Envelopes
from hi_inference.record import Floats
from hi_inference.transforms import arch, power_spectra

PADDING = 2
"""Points of a spectrum for each independent one."""

LINE_POINTS = PADDING * math.pi**2 / 8
"""A steady line's power, summed over its points, in multiples of its peak."""

_PIECE_TURNS = 32  # few enough that an element's slip does not smear its lines
_TINY = np.float32(1e-30)


@dataclass(frozen=True)
class OrderSpectra:
    """Spectra, averaged over pieces of a signal.

    Attributes:
        bands_hz: As in `Envelopes`.
        shaft_hz: The speed that they were made for, which may be rough.
        step_hz: The distance between points, which start at 0.
        power: The squared depth of modulation, shape (bands, points). Zero for a flat signal.
        tones: The power spectrum of the waveform itself, shape (points,).
        pieces: How many pieces were averaged.
        stretches: What they were cut from.
    """

    bands_hz: tuple[tuple[float, float], ...]
    shaft_hz: float
    step_hz: float
    power: Floats
    tones: Floats
    pieces: int
    stretches: Sequence[Envelopes]

    @property
    def hz(self) -> Floats:
        """The frequency of each point."""
        return np.arange(self.power.shape[1], dtype=np.float32) * np.float32(self.step_hz)


def order_spectra(stretches: Sequence[Envelopes], shaft_hz: float, top_hz: float) -> OrderSpectra:
    """The spectra up to `top_hz`, or as far as the rate allows, of stretches that share a rate."""
    last = stretches[-1]
    shortest = min(stretch.rows.shape[1] for stretch in stretches)
    size = shortest // max(1, int(shortest / last.rate_hz * shaft_hz / _PIECE_TURNS))
    pieces = np.array(
        [
            stretch.rows[:, start : start + size]
            for stretch in stretches
            for start in range(0, stretch.rows.shape[1] - size + 1, size)
        ]
    )
    taper = arch(size)
    totals = pieces @ taper
    pieces -= totals[..., None] / taper.sum()
    pieces *= taper
    pieces[:, WAVEFORM] *= taper  # its tones differ far more in height, and must leak less
    padded = PADDING * scipy.fft.next_fast_len(size, real=True)
    step_hz = last.rate_hz / padded
    power = power_spectra(pieces, padded, int(top_hz / step_hz) + 1)
    depths = power[:, :WAVEFORM] * np.square(2 / np.maximum(totals[:, :WAVEFORM, None], 1))
    tones = power[:, WAVEFORM].mean(axis=0) + _TINY
    return OrderSpectra(
        last.bands_hz, shaft_hz, step_hz, depths.mean(axis=0), tones, len(pieces), stretches
    )
