"""Three plain rules that anyone could write, and that the monitor must beat.

Each turns a measurement into one figure, and takes its limit from the learning measurements alone.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hi_inference.groups import fingerprint
from hi_inference.record import Floats
from hi_inference.signal import Signal

RMS, KURTOSIS, NEIGHBOUR = RIVALS = ("RMS rule", "kurtosis rule", "nearest neighbour")

_RAISE_AFTER = 3
_CLEAR_AFTER = 30
_SIGMAS = 3
# On a steady rig these two figures hardly scatter, and 3σ alone would make straw men of them.
_LEAST_RISE = {RMS: 0.0, KURTOSIS: 1 / 3, NEIGHBOUR: 1 / 2}  # a third takes a kurtosis of 3 to 4
_MOST_NEIGHBOURS = 4096
_BATCH_ROWS = 512
_COPY_DB = 0.01


@dataclass(frozen=True, slots=True)
class Figures:
    """What the rivals take from one measurement."""

    rms: float
    kurtosis: float
    bands_db: Floats

    @classmethod
    def of(cls, signal: Signal) -> Self:
        squares = np.square(signal.centred / (signal.rms or 1))
        return cls(signal.rms, float(squares @ squares) / len(squares), fingerprint(signal))


def rival_alarms(
    learned: Sequence[Figures], watched: dict[int, Figures]
) -> dict[str, list[tuple[int, float]]]:
    """Each rival's alarms on the watched measurements, which are given by their numbers.

    An alarm is the measurement that raised it and the one that cleared it, or infinity.
    """
    if not (learned and watched):
        return {rival: [] for rival in RIVALS}
    known = np.array([each.bands_db for each in learned], float)
    known = known[:: math.ceil(len(known) / _MOST_NEIGHBOURS)]
    seen = np.array([each.bands_db for each in watched.values()], float)
    figures = {
        RMS: ([each.rms for each in learned], [each.rms for each in watched.values()]),
        KURTOSIS: ([e.kurtosis for e in learned], [e.kurtosis for e in watched.values()]),
        # A learning measurement is not its own neighbour, nor is a copy of it.
        NEIGHBOUR: (_distances_db(known, known, _COPY_DB), _distances_db(seen, known, 0)),
    }
    alarms = {}
    for rival, (healthy, values) in figures.items():
        mean = float(np.mean(healthy))
        limit = mean + max(_SIGMAS * float(np.std(healthy)), _LEAST_RISE[rival] * mean)
        above = {number: value > limit for number, value in zip(watched, values, strict=True)}
        alarms[rival] = list(_lasting(above))
    return alarms


def _distances_db(rows: Floats, known: Floats, least_db: float) -> list[float]:
    """From each row to the nearest known one that is `least_db` away, as an RMS over the bands."""
    distances: list[float] = []
    norms = np.vecdot(known, known)
    for start in range(0, len(rows), _BATCH_ROWS):
        batch = rows[start : start + _BATCH_ROWS]
        squares = np.vecdot(batch, batch)[:, None] + norms - 2 * batch @ known.T
        squares = squares.clip(min=0) / known.shape[1]
        nearest = squares.min(axis=1, where=squares >= least_db**2, initial=np.inf)
        distances += np.sqrt(np.nan_to_num(nearest, posinf=least_db**2)).tolist()
    return distances


def _lasting(above: dict[int, bool]) -> Iterator[tuple[int, float]]:
    raised, high, low = None, 0, 0
    for number, is_above in above.items():
        high, low = (high + 1, 0) if is_above else (0, low + 1)
        if raised is None and high == _RAISE_AFTER:
            raised = number
        elif raised is not None and low == _CLEAR_AFTER:
            yield raised, number
            raised = None
    if raised is not None:
        yield raised, math.inf
