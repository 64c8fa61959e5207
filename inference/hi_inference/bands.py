"""The frequency bands in which faults are told apart."""

from functools import cache, lru_cache

import numpy as np

from hi_inference.record import Floats

BANDS = 96

_LOWEST_HZ = 75.0
_KNEE_HZ = 3000.0  # bands are about even below it, and about logarithmic above
_SMOOTH_BANDS = 4.0


@lru_cache(maxsize=32)
def band_edges_hz(top_hz: float, bands: int = BANDS) -> tuple[float, ...]:
    """`bands` + 1 edges, up to `top_hz`."""
    edges = np.geomspace(_LOWEST_HZ + _KNEE_HZ, top_hz + _KNEE_HZ, bands + 1)
    return tuple((edges - _KNEE_HZ).tolist())


@cache
def smoother(bands: int = BANDS) -> Floats:
    """Shape (bands, bands). Applied to levels, it keeps their outline and drops their detail."""
    offsets = np.subtract.outer(np.arange(bands), np.arange(bands))
    weights = np.exp(-0.5 * (offsets / _SMOOTH_BANDS) ** 2)
    weights[weights < 1e-6] = 0  # denormal numbers are slow
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
