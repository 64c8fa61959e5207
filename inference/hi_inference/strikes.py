"""What a comb in an envelope spectrum is: deep or not, of strikes or smooth, and whose."""

import math

import numpy as np

from hi_inference.combs import HARMONICS, SEEN_SIGMA, SURE_SIGMA, Comb, Line, Lines
from hi_inference.envelope import WHOLE
from hi_inference.order_spectra import PADDING
from hi_inference.shaft import Shaft

SLIP = 0.02
"""By what share a part's rate may differ from that of pure rolling."""

RACE_DEPTH = 0.1
WHOLE_DEPTH = {"outer_race": RACE_DEPTH, "inner_race": RACE_DEPTH, "ball": 0.075, "cage": 0.15}
"""Healthy bearings show their lines too, so a comb must be this deep in the whole spectrum."""

_BAND_DEPTH = 0.2  # in a narrow band, which may carry little of the vibration
_LEAST_STRIKES = 5  # fewer cannot be told from a change of level
_PLAIN = 2.5
_SHARP = 0.25  # the last harmonic over the first
_OVER_NEXT, _OVER_LEAST = 1.1, 2.0
_MAINS_HZ = (50, 60, 100, 120, 300, 360)  # with a rectifier's six pulses


def lowest_hz(lines: Lines) -> float:
    """The slowest strikes that the spectra can show."""
    return _LEAST_STRIKES * PADDING * lines.spectra.step_hz


def sidebands(lines: Lines, comb: Comb, carrier_hz: float) -> tuple[Line, ...]:
    """The two lines on either side of a comb's first, if they can be told from it."""
    if carrier_hz < 2 * PADDING * comb.step_hz:
        return ()
    return tuple(lines.at(comb.band, abs(comb.hz + n * carrier_hz)) for n in (-2, -1, 1, 2))


def is_harmonic(comb: Comb, shaft: Shaft) -> bool:
    number = round(comb.hz / shaft.hz)
    return comb.could_be(number * shaft.hz, number * shaft.error_hz)


def could_be_shaft(lines: Lines, comb: Comb, shaft: Shaft) -> bool:
    """Whether a comb lies on a shaft's harmonics, and is not of strikes far over the others.

    Whatever knocks once or twice a turn lifts them all alike.
    """
    number = round(comb.hz / shaft.hz)
    # Vanes and teeth swell the noise in step with the shaft too, but not as sharply as a strike.
    sharp = is_strike(comb, 1.5) and comb.depths[-1] >= _SHARP * comb.depths[0]
    if not (is_harmonic(comb, shaft) and number >= 3 and sharp):
        return is_harmonic(comb, shaft)
    harmonics_hz = np.arange(1, len(comb.depths) * number + 1) * comb.hz / number
    points = (harmonics_hz / comb.step_hz).round().astype(np.intp)
    depths = lines.depth[comb.band].take(points, mode="clip").reshape(-1, number)
    others, own = np.median(depths[:, :-1], axis=0), np.median(comb.depths)
    # An inner race's sidebands are nearly as deep as its line, but fall away from it.
    least = others[1::2].min() if number % 2 == 0 else others.min()
    return bool(own <= max(_OVER_NEXT * others.max(), _OVER_LEAST * least))


def is_mains(comb: Comb) -> bool:
    # A comb at the edge of the search is pulled inwards by a fraction of a point.
    return any(comb.could_be(hz, comb.step_hz / 8) for hz in _MAINS_HZ)


def is_strike(comb: Comb, times: float = 1) -> bool:
    """Whether its overtones alone are as deep as a damaged race's lines, or so many `times`."""
    least = RACE_DEPTH if comb.band == WHOLE else _BAND_DEPTH
    return math.hypot(*comb.depths[1:HARMONICS]) - comb.depth_error >= times * least


def is_plain(comb: Comb) -> bool:
    """Whether it is of strikes far harder than any healthy machine's beat."""
    return is_strike(comb) and is_deep(comb, times=_PLAIN)


def is_deep(comb: Comb, part: str = "outer_race", times: float = 1) -> bool:
    """Whether a comb is deeper than a healthy bearing's, or so many `times`."""
    first, *overtones = comb.depths
    if comb.sigmas[0] < SEEN_SIGMA or max(comb.sigmas[0], comb.sigma) < SURE_SIGMA:
        return False
    if comb.is_skirt():
        return False
    if part == "ball":  # an element's spin wanders
        first = max(first, comb.smeared_depth(SLIP))
    overtones = [min(depth, 1.5 * first) for depth in overtones]
    if comb.band == WHOLE:
        return math.hypot(first, *overtones) - comb.depth_error >= times * WHOLE_DEPTH[part]
    # Elements that merely pass swell a band smoothly; it takes a strike to make overtones.
    return max(first / 2, math.hypot(*overtones)) - comb.depth_error >= times * _BAND_DEPTH
