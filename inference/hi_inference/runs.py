"""Runs of strikes: a damaged ball strikes only while its damage faces the races.

A run lasts a few spins and the next begins at any moment, so the spectrum shows no line. What
gives it away is the gap from one strike to the next.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from hi_inference.envelope import WAVEFORM, Envelopes

_DEVIATIONS = 4  # by which a strike stands over the envelope's lulls
_WIDTH = 0.12  # of a strike, as a share of the gap
_RIGHT, _NEAR = 0.08, 0.4  # how far a gap may be from the spin's, and those it is compared with
_LOCKED = 0.5


@dataclass(frozen=True)
class Runs:
    """The band in which strikes most often follow one another at a rate.

    Attributes:
        gaps: How many did.
        sigma: How far that is beyond chance.
        hz: Their mean rate.
        times_s: When they came, in the stretch that has most of them.
    """

    band: int
    gaps: int
    sigma: float
    hz: float
    times_s: NDArray[np.float64]

    @property
    def locked(self) -> bool:
        """Whether all runs keep to one beat, as the mains' or a shaft's strikes do."""
        span_s = float(np.ptp(self.times_s)) + 1 / self.hz
        hz = np.arange((1 - _RIGHT) * self.hz, (1 + _RIGHT) * self.hz, 0.25 / span_s)
        return bool(abs(np.exp(2j * np.pi * np.outer(hz, self.times_s)).mean(1)).max() > _LOCKED)


def runs_at(stretches: Sequence[Envelopes], hz: float) -> Runs | None:
    """None if no strike follows another at that rate."""
    rate_hz, bands = stretches[-1].rate_hz, len(stretches[-1].bands_hz)
    period = rate_hz / hz
    right, near, found = np.zeros(bands, int), np.zeros(bands, int), []
    for stretch in stretches:
        band, place = _strikes(stretch, period)
        gaps = np.where(band[1:] == band[:-1], np.diff(place) / period, 0)
        fits = abs(gaps - 1) < _RIGHT
        right += np.bincount(band[1:][fits], minlength=bands)
        near += np.bincount(band[1:][abs(gaps - 1) < _NEAR], minlength=bands)
        found.append((band[1:][fits], place[1:][fits] / rate_hz, gaps[fits]))
    if not right.any():
        return None
    chances = scipy.special.bdtrc(right - 1, near, _RIGHT / _NEAR)
    best = int(np.where(right, chances, np.inf).argmin())
    times_s = max((times[band == best] for band, times, _ in found), key=len)
    gap = np.concatenate([gaps[band == best] for band, _, gaps in found]).mean()
    sigma = -scipy.special.ndtri(np.clip(chances[best], 1e-300, 0.5))
    return Runs(best, int(right[best]), float(sigma), hz / float(gap), times_s)


def _strikes(stretch: Envelopes, period: float) -> tuple[NDArray[np.intp], ...]:
    """The band and the sample of each strike that is the hardest of its surroundings."""
    rows = scipy.ndimage.uniform_filter1d(stretch.rows[:WAVEFORM], max(1, round(_WIDTH * period)))
    lulls = np.sort(rows[:, :: max(1, rows.shape[1] // 512)])
    low, usual = lulls[:, [lulls.shape[1] // 6, lulls.shape[1] // 2]].T
    high = rows > (usual + _DEVIATIONS * (usual - low))[:, None]
    band, place = np.divmod(np.flatnonzero(high), rows.shape[1])
    reach = math.ceil(_NEAR * period)
    around = (place[:, None] + np.arange(-reach, reach + 1)).clip(0, rows.shape[1] - 1)
    hardest = rows[band[:, None], around].argmax(axis=1) == reach
    return band[hardest], place[hardest]
