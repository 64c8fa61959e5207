"""What one measurement shows of a bearing, before it is compared with anything."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hi_inference.bands import BANDS, band_edges_hz
from hi_inference.record import Floats
from hi_inference.signal import TOP_BAND, USABLE_BAND, Signal

CELL = 3
"""Neighbouring bands that are judged together."""

LEVELS = BANDS + CELL
CELLS = LEVELS // CELL


@dataclass(frozen=True)
class Evidence:
    """The level and the impacts of one measurement.

    Attributes:
        bands_db: Shape (LEVELS,): the fingerprint's bands, and a cell more in the roll-off.
        features: What the health model measures besides. For the default recipe, impacts and tones.
    """

    level_db: float
    duration_s: float
    bands_db: Floats
    features: Floats


@lru_cache(maxsize=16)
def level_edges_hz(rate_hz: float) -> tuple[float, ...]:
    """`LEVELS` + 1 edges."""
    top = np.linspace(USABLE_BAND, TOP_BAND, CELL + 1)[1:] * rate_hz
    return (*band_edges_hz(USABLE_BAND * rate_hz), *top.tolist())


def gather(signal: Signal, features: Floats) -> Evidence:
    bands_db = signal.band_levels(level_edges_hz(signal.rate_hz))
    return Evidence(signal.level_db, signal.duration_s, bands_db, features)


def worst_db(rise_db: Floats) -> float:
    """The greatest rise in power of any two cells' worth of neighbouring bands."""
    powers = np.convolve(10 ** (rise_db.astype(float) / 10), np.ones(2 * CELL), "valid")
    return float(10 * np.log10(powers.max() / (2 * CELL)))


def median_db(bands_db: Floats) -> float:
    """Of shape (LEVELS,), which is odd. NumPy's own median takes ten times as long."""
    return float(np.sort(bands_db)[LEVELS // 2])


def cells(bands_db: Floats) -> Floats:
    """From shape (..., LEVELS) to the mean of each cell, (..., CELLS)."""
    return bands_db.reshape(*bands_db.shape[:-1], CELLS, CELL) @ np.full(CELL, 1 / CELL, np.float32)
