"""Gather measurements until they hold enough turns, and sample them evenly in the shaft's angle."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hi_inference.accounts import Speed
from hi_inference.bearings import Orders
from hi_inference.envelope import Envelopes, end_to_end
from hi_inference.order_spectra import OrderSpectra, order_spectra
from hi_inference.rotation import Rotation
from hi_inference.tracking import even_angles, may_be_smeared

_NOMINAL = 1.1  # a motor under load, or a drive's set point, is off by up to this factor
_AS_LONG = 0.75


@dataclass(frozen=True)
class Stretch:
    """An unbroken signal at even steps of the shaft's angle.

    Attributes:
        places: The sample of the signal, as it came, that each step lies at.
    """

    envelopes: Envelopes
    places: NDArray[np.float64]
    speed: Speed
    shaft_hz: float

    def pace_after(self, share: float) -> float:
        """The mean speed after a share of the time, over that of the whole."""
        steps = np.arange(len(self.places))
        turned = np.interp(share * steps[-1], self.places, steps) / steps[-1]
        return float((1 - turned) / (1 - share))


class Gathering:
    """One point's envelopes over several measurements. Its size goes by turns, not by time.

    Measurements that follow one another are joined. Across a break the shaft's angle is lost,
    so there it is the spectra that are averaged.
    """

    def __init__(self) -> None:
        self._stretches: list[list[tuple[Envelopes, Rotation]]] = []

    def add(self, envelopes: Envelopes, rotation: Rotation, *, follows: bool) -> None:
        if self._stretches and self._stretches[-1][-1][0].bands_hz != envelopes.bands_hz:
            self._stretches.clear()
        if not (follows and self._stretches):
            # A short stretch would cut all others down to its own resolution.
            least = _AS_LONG * envelopes.duration_s * rotation.hz
            self._stretches = [*(own for own in self._stretches if _turns(own) >= least), []]
        self._stretches[-1].append((envelopes, rotation))

    @property
    def measurements(self) -> int:
        return sum(map(len, self._stretches))

    @property
    def turns(self) -> float:
        return sum(map(_turns, self._alike()))

    def spectra(self, orders: Orders | None) -> tuple[OrderSpectra, Speed]:
        """The spectra, at the mean speed of the latest stretch."""
        *earlier, last = map(steadied, self._alike())
        steps_a_turn = last.envelopes.rate_hz / last.shaft_hz
        stretches = []
        for each in earlier:
            steps = max(2, round(each.envelopes.duration_s * each.shaft_hz * steps_a_turn))
            stretches.append(each.envelopes.at(np.linspace(0, len(each.places) - 1, steps)))
        top_hz = max(rotation.top_hz(orders) for _, rotation in self._stretches[-1])
        return order_spectra([*stretches, last.envelopes], last.shaft_hz, top_hz), last.speed

    def _alike(self) -> list[list[tuple[Envelopes, Rotation]]]:
        least = _AS_LONG * _turns(self._stretches[-1]) if self._stretches else 0
        return [own for own in self._stretches if _turns(own) >= least]


def steadied(
    measurements: Sequence[tuple[Envelopes, Rotation]], *, closely: bool = False
) -> Stretch:
    """Measurements that follow one another, by the tachometer's pulses or by their own lines.

    Args:
        closely: Look for a change of speed even if no envelope hints at one.
    """
    parts, rotations = zip(*measurements, strict=True)
    starts_s = np.cumsum([0, *(part.duration_s for part in parts)])
    starts = np.cumsum([0, *(part.rows.shape[1] for part in parts)])
    duration_s, samples = float(starts_s[-1]), int(starts[-1])
    rows = end_to_end([part.rows for part in parts])
    joined = replace(parts[0], duration_s=duration_s, rows=rows)
    even = np.arange(samples, dtype=np.float64)
    if all(each.marks is not None for each in rotations):
        marks = np.hstack(
            [r.marks + np.c_[[s, 0]] for r, s in zip(rotations, starts_s, strict=False)]
        )
        if marks.shape[1] > 1:
            times_s, turns = marks
            first, last = _line_through(np.array([0, duration_s]), times_s, turns)
            at_s = _line_through(first + even * ((last - first) / samples), turns, times_s)
            places, hz = np.interp(at_s, starts_s, starts), float(last - first) / duration_s
            return Stretch(joined.at(places), places, Speed(hz, hz, hz, counted=True), hz)
    if len(parts) > 1:
        joined = joined.at(np.interp(even * (duration_s / samples), starts_s, starts))
    shaft_hz = _turns(measurements) / duration_s
    wanted = closely or may_be_smeared(joined, shaft_hz)
    if (places := even_angles(joined, shaft_hz) if wanted else None) is None:
        return Stretch(joined, even, _speed(rotations, 1, 1), shaft_hz)
    paces = np.diff(places)
    return Stretch(joined.at(places), places, _speed(rotations, paces.min(), paces.max()), shaft_hz)


def _speed(rotations: Sequence[Rotation], least: float, most: float) -> Speed:
    """A stated speed may be any that was passed through: the mean is `least` to `most` of it."""
    known = [each.rpm / 60 for each in rotations if each.rpm]
    hz = sum(known) / len(known) if known else None
    if range_rpm := rotations[-1].range_rpm:
        return Speed(hz, range_rpm[0] / 60 / _NOMINAL, range_rpm[1] / 60 * _NOMINAL)
    return Speed(hz, min(known) * least / _NOMINAL, max(known) * most * _NOMINAL)


def _turns(measurements: Sequence[tuple[Envelopes, Rotation]]) -> float:
    return sum(envelopes.duration_s * rotation.hz for envelopes, rotation in measurements)


def _line_through(
    at: NDArray[np.float64], xs: NDArray[np.float64], ys: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Like `np.interp`, but going straight on beyond both ends."""
    slopes = np.diff(ys)[[0, -1]] / np.diff(xs)[[0, -1]]
    beyond = slopes[0] * np.minimum(at - xs[0], 0) + slopes[1] * np.maximum(at - xs[-1], 0)
    return np.asarray(np.interp(at, xs, ys) + beyond)
