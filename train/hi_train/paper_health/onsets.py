"""The initial fault: where a curve of levels in dB rises above its healthy start."""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hi_inference.record import Floats

METHODS = ("pelt", "binseg", "window", "threshold")
_LEAST_RUN = 3
_WINDOW = 20
_LEAST_RISE_DB = 0.5
_MAD_TO_SIGMA = 1.4826


def find_onset(levels_db: Floats, healthy: int, method: str = "pelt") -> int | None:
    """The index at which the rise begins, or None. The first `healthy` levels are healthy.

    `threshold` takes the first three levels in a row that stand above the healthy ones. The other
    methods are ruptures' searches for changes of the mean. Of those, the onset is the first after
    which both the next stretch and the rest of the life stand above all that came before, so that
    a fall or a passing spike is none.
    """
    if method == "threshold":
        above = levels_db[healthy:] > _limit(levels_db[:healthy])
        runs = np.flatnonzero(sliding_window_view(above, _LEAST_RUN).all(axis=1))
        return healthy + int(runs[0]) if len(runs) else None
    ends = _change_points(levels_db, method)
    for start, end in pairwise(ends):
        risen = min(np.median(levels_db[start:end]), np.median(levels_db[start:]))
        if start >= healthy and risen > _limit(levels_db[:start]):
            return start
    return None


def _limit(levels_db: Floats) -> float:
    centre = np.median(levels_db)
    sigma = _MAD_TO_SIGMA * np.median(np.abs(levels_db - centre))
    return float(centre + max(3 * sigma, _LEAST_RISE_DB))


def _change_points(levels_db: Floats, method: str) -> list[int]:
    import ruptures

    # Steps from one level to the next show the noise, whatever the trend.
    variance = (_MAD_TO_SIGMA * np.median(np.abs(np.diff(levels_db)))) ** 2 / 2
    penalty = max(3 * variance * np.log(len(levels_db)), _LEAST_RISE_DB**2)
    search = {
        "pelt": ruptures.KernelCPD("linear", min_size=_LEAST_RUN),  # PELT, compiled
        "binseg": ruptures.Binseg("l2", min_size=_LEAST_RUN, jump=1 + len(levels_db) // 5000),
        "window": ruptures.Window(min(_WINDOW, len(levels_db) // 2), "l2", jump=1),
    }[method]
    return list(map(int, search.fit_predict(levels_db.astype(np.float64), pen=penalty)))
