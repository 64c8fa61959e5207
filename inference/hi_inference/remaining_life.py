"""Remaining life, by matching a point's severity curve against the lives in a bundle.

Curves are compared by share of age, not by the clock. So a life of hours on a test rig can match
one of months in a plant, and the answer scales with the point's own running time. A bundle's
lives are used only if, each left out in turn, they foretell one another better than a guess.
"""

import numpy as np
from numpy.typing import NDArray

from hi_inference.record import Floats

_SHARES_OF_AGE = np.array([1.0, 0.95, 0.85, 0.7, 0.5, 0.3])
_CURVE_STEP = 1.05
_CURVE_POINTS = 26  # these steps reach back to the least share of age
_SOFT_DB = 2
_CLOSE = 0.15
_NO_MATCH = 0.5
_LEAST_LIVES = 3
_TRIED = 16  # moments of each life
_RANGE = np.array([0.05, 0.95])

_SHARES_LEFT = np.geomspace(0.001, 0.95, 96)
"""The moments of a known life that are tried as a match, closer together towards its end."""


def life_moments(running_s: NDArray[np.float64], severity: Floats, onset_s: float) -> Floats:
    """A finished life's entry for a bundle, with a row for each moment from its onset on.

    A row holds the age and the time left in seconds, a weight, then the severity at each share of
    that age. A moment stands for a stretch in proportion to the time left, and a life weighs as
    the root of the share of it that was worn, so that one slow life does not outvote the rest.
    """
    end_s = running_s[-1]
    left = _SHARES_LEFT[: 1 + np.searchsorted(_SHARES_LEFT, 1 - onset_s / end_s)]
    age_s = end_s * (1 - left)
    curves = np.interp(np.outer(age_s, _SHARES_OF_AGE), running_s, severity, left=0)
    weights = left / np.sqrt(left.sum())
    return np.column_stack([age_s, end_s * left, weights, curves]).astype(np.float32)


def extend_curve(curve: Floats, running_s: float, severity: float) -> Floats:
    """A point's past as rows of running time and severity, in bounded memory."""
    if len(curve) and running_s <= curve[-1, 0] * _CURVE_STEP:
        return curve
    return np.vstack([curve, np.array([running_s, severity], np.float32)])[-_CURVE_POINTS:]


class KnownLives:
    """The lives of a bundle, from the rows of their `life_moments`.

    Among the ages that these lives cover, the time left is taken to grow as the root of age, and
    moments of a like age count for more. Beyond those ages the whole life is stretched.
    """

    def __init__(self, rows: Floats) -> None:
        paces = rows[:, 1] / np.sqrt(rows[:, 0])
        rows, self._paces = rows[paces.argsort()], np.sort(paces)
        self._span_s = float(rows[:, 0].min()), float(rows[:, 0].max())
        self._log_ages = np.log(rows[:, 0])
        self._weights = rows[:, 2]
        self._shapes = np.log(rows[:, 3:] + _SOFT_DB).T.copy()

    @classmethod
    def if_useful(cls, rows: Floats) -> "KnownLives | None":
        """None unless the ranges hold the truth as often as a constant guess, at half its width."""
        lives = np.split(rows, np.flatnonzero(np.diff(rows[:, 1]) <= 0) + 1)
        if len(lives) < _LEAST_LIVES:
            return None
        told: list[NDArray[np.float64]] = []
        guessed: list[NDArray[np.float64]] = []
        for number, life in enumerate(lives):
            others = np.vstack(lives[:number] + lives[number + 1 :])
            known, weights = cls(others), others[:, 2]
            guess = np.quantile(others[:, 1], _RANGE, weights=weights, method="inverted_cdf")
            for age_s, left_s, weight, *severities in life[:: -(-len(life) // _TRIED)].tolist():
                if found := known._matching_s(np.array(severities), age_s):
                    for scores, (least, most) in ((told, found), (guessed, guess)):
                        scores.append(weight * np.array([least <= left_s <= most, most - least]))
        if not told:
            return None
        (held, width_s), (guess_held, guess_width_s) = np.sum(told, 0), np.sum(guessed, 0)
        return cls(rows) if held >= guess_held and width_s <= guess_width_s / 2 else None

    def remaining_s(
        self, curve: Floats, running_s: float, severity: float
    ) -> tuple[float, float] | None:
        """The range that the best matching moments had left, or None if none is near."""
        if not len(curve):
            return None
        times, severities = np.concatenate([curve, [(running_s, severity)]]).T
        past = np.interp(running_s * _SHARES_OF_AGE, times, severities, left=0)
        return self._matching_s(past, running_s)

    def _matching_s(
        self, severities: NDArray[np.float64], running_s: float
    ) -> tuple[float, float] | None:
        shape = np.log(severities + _SOFT_DB)
        squares = np.square(self._shapes - shape[:, None]).sum(axis=0) / len(shape)
        if squares.min() > _NO_MATCH**2:
            return None
        age_s = min(max(running_s, self._span_s[0]), self._span_s[1])
        unlike = (1 + squares / _CLOSE**2) ** 2 * (1 + (self._log_ages - np.log(age_s)) ** 2)
        weights = np.cumsum(self._weights / unlike)
        paces = self._paces[weights.searchsorted(_RANGE * weights[-1])]
        least, most = (paces * running_s / age_s**0.5).tolist()
        return least, most
