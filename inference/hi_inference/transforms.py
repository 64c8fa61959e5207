"""Batches of FFTs, shaped the way that SciPy does them fastest."""

from functools import lru_cache

import numpy as np
import scipy  # its fft loads at first use, so that a card can be capturing by then

from hi_inference.record import Floats

_LANES = 4  # SciPy transforms this many rows at once. One that is left over costs as much.
_CACHED_VALUES = 1 << 16


def whole_batch(rows: int) -> int:
    """As many rows as cost no more to transform."""
    return rows if rows % _LANES < 2 else rows + -rows % _LANES


def batch_rows(row_values: int) -> int:
    """How many rows to work on at a time, for them to stay in the processor's cache."""
    return max(1, _CACHED_VALUES // row_values // _LANES) * _LANES


def power_spectra(rows: Floats, size: int, points: int | None = None) -> Floats:
    """The first `points` of each row's squared spectrum, once zeros have brought it to `size`."""
    *shape, length = rows.shape
    count = rows.size // length
    padded = np.zeros((whole_batch(count), size), np.float32)
    padded[:count, : min(length, size)] = rows.reshape(count, length)[:, :size]
    power = np.abs(scipy.fft.rfft(padded)[:count, :points])
    return np.asarray(np.square(power, out=power).reshape(*shape, -1))


@lru_cache(maxsize=32)
def arch(size: int) -> Floats:
    """Half a period of a sine."""
    values = np.sin(np.pi * (np.arange(size, dtype=np.float32) + 0.5) / size)
    values.flags.writeable = False
    return values
