"""Find combs of harmonics in envelope spectra, and say how far they stand above chance."""

import math
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from hi_inference.envelope import WHOLE
from hi_inference.order_spectra import LINE_POINTS, PADDING, OrderSpectra
from hi_inference.record import Floats, Record

HARMONICS = 4
SEEN_SIGMA = 3.0
SURE_SIGMA = 5.0

_FLOOR_POINTS = 48 * PADDING  # enough for a steady median, few enough to follow a slope
_TONE_ORDERS = 1.5
_MOST_PARTS = 24
_LEAST_NOISE = np.float32(1e-12)


class Line(Record):
    """One line of an envelope spectrum.

    Attributes:
        depth: How deeply it modulates the band, less the noise: 0.2 is ±20%.
        sigma: How far it stands above the noise around it, in standard deviations.
    """

    hz: float
    depth: float
    sigma: float


class Lines:
    """Envelope spectra, each point set against the noise around it.

    Attributes:
        noise: The mean power that each point would have with no line, shape (bands, points).
        depth: As in `Line`, in that shape.
        sigma: Likewise.
        height: The logarithm of the power over the noise.
    """

    def __init__(self, spectra: OrderSpectra) -> None:
        self.spectra = spectra
        power, spread = spectra.power, 1 / (9 * spectra.pieces)
        stretches, blend = _stretches(power.shape[1], _FLOOR_POINTS)
        medians = np.sort(power[:, stretches])[..., stretches.shape[1] // 2]
        # Averaged noise power follows a gamma law, whose cube root is normal (Wilson, Hilferty).
        self.noise: Floats = (medians / (1 - spread) ** 3 + _LEAST_NOISE) @ blend
        self.depth: Floats = np.sqrt(np.maximum(power - self.noise, 0))
        self.height: Floats = np.log(power / self.noise + _LEAST_NOISE)
        roots = np.exp(self.height / 3)  # `cbrt` is much slower
        self.sigma: Floats = np.asarray((roots - (1 - spread)) / math.sqrt(spread), np.float32)

    @cached_property
    def tone_height(self) -> Floats:
        """Like `height`, for the waveform's tones, shape (points,)."""
        logs = np.log(self.spectra.tones)
        orders = round(_TONE_ORDERS * self.spectra.shaft_hz / self.spectra.step_hz / 16) * 16
        stretches, blend = _stretches(len(logs), max(_FLOOR_POINTS // 2, orders))
        # Tones crowd, and their skirts are wide, so the noise lies below the median.
        return np.asarray(logs - np.sort(logs[stretches])[:, stretches.shape[1] * 3 // 10] @ blend)

    def at(self, band: int, hz: float) -> Line:
        """The line at a frequency, or at the point beside it where that is higher."""
        point = min(int(hz / self.spectra.step_hz), self.depth.shape[1] - 2)
        point += self.sigma.item(band, point + 1) > self.sigma.item(band, point)
        depth, sigma = self.depth.item(band, point), self.sigma.item(band, point)
        return Line(hz=round(hz, 2), depth=round(depth, 3), sigma=round(sigma, 1))

    def combs(self, hz: float, tolerance: float, harmonics: int = HARMONICS) -> list["Comb"]:
        """The clearest comb of the whole spectrum, then of any narrower band.

        Its first line lies within a share `tolerance` of `hz`.
        """
        teeth = _teeth(hz / self.spectra.step_hz, tolerance, harmonics, self.sigma.shape[1])
        sigma = self.sigma.take(teeth, axis=1)
        # Overtones count only as far as the first line backs them: alone, they are another's.
        sums = np.minimum(sigma, 1.5 * sigma[:, :1]).sum(axis=1)
        band, best = divmod(int(sums[1:].argmax()), sums.shape[1])
        return [
            Comb(self, WHOLE, teeth[:, sums[WHOLE].argmax()].tolist()),
            Comb(self, band + 1, teeth[:, best].tolist()),
        ]

    def deepest(self, above_hz: float, least_depth: float, count: int) -> list["Comb"]:
        """The combs that begin at the deepest lines of any band, of those that are sure."""
        step_hz = self.spectra.step_hz
        depth = (self.depth * (self.sigma > SURE_SIGMA)).max(axis=0)[: self.depth.shape[1] // 2 - 4]
        depth[: math.ceil(above_hz / step_hz)] = 0
        combs: list[Comb] = []
        for _ in range(count):
            if depth[point := int(depth.argmax())] < least_depth:
                break
            depth[max(0, point - 2 * PADDING) : point + 2 * PADDING + 1] = 0
            combs += self.combs(point * step_hz, 0.6 / point)
        return combs


class Comb:
    """Lines at whole multiples of one frequency, in one band.

    Attributes:
        depths: Each harmonic's, as in `Line`.
        sigmas: Likewise.
        depth: Their depths taken together.
        sigma: Their evidence taken together (Stouffer).
        depth_error: The standard error of a depth.
    """

    def __init__(self, lines: Lines, band: int, points: list[int]) -> None:
        self._lines, self.band, self._points = lines, band, points
        self.step_hz = lines.spectra.step_hz
        self.depths = [lines.depth.item(band, point) for point in points]
        self.sigmas = [lines.sigma.item(band, point) for point in points]
        self.depth = math.hypot(*self.depths)
        self.sigma = sum(self.sigmas) / math.sqrt(len(points))
        self.depth_error = math.sqrt(lines.noise.item(band, points[0]) / 2 / lines.spectra.pieces)

    @property
    def hz(self) -> float:
        """The spacing of the lines."""
        return self._spacing[0]

    @property
    def error_hz(self) -> float:
        """The standard error of `hz`."""
        return self._spacing[1]

    def harmonics(self) -> tuple[Line, ...]:
        return tuple(
            Line(hz=round(number * self.hz, 2), depth=round(depth, 3), sigma=round(sigma, 1))
            for number, (depth, sigma) in enumerate(zip(self.depths, self.sigmas, strict=True), 1)
        )

    def smeared_depth(self, share: float) -> float:
        """The depth of all that lies within a share of the first line, taken as one line."""
        point = self._points[0]
        reach = max(PADDING, round(share * point))
        near = self.band, slice(point - reach, point + reach + 1)
        excess = float((self._lines.spectra.power[near] - self._lines.noise[near]).sum())
        return math.sqrt(max(excess, 0) / LINE_POINTS)

    def is_skirt(self) -> bool:
        """Whether the first line is only the side of a deeper one."""
        point = self._points[0]
        near = self._lines.depth[self.band, point - 2 * PADDING : point + 2 * PADDING + 1]
        return bool(near.max() > 1.5 * self.depths[0])

    def could_be(self, hz: float, error_hz: float = 0) -> bool:
        """Whether the spacing could be `hz`, which may itself drift by 0.2%."""
        return abs(self.hz - hz) <= 3 * (self.error_hz + error_hz) + 0.002 * hz

    def slower_hz(self) -> list[float]:
        """The spacing of each finer comb, as deep as this one, that takes in these lines."""
        point = self.hz / self._lines.spectra.step_hz
        parts = np.arange(2, min(int(point / PADDING / 2), _MOST_PARTS) + 1)[:, None]
        # A row for each finer comb: its teeth up to our second line, but for our first.
        teeth = np.arange(1, 2 * _MOST_PARTS)
        between = (teeth < 2 * parts) & (teeth != parts)
        points = (between * teeth * (point / parts)).round().astype(np.intp)
        shallow = self._lines.depth[self.band, points] < 0.6 * min(self.depths[:2])
        whole = (shallow & between).sum(axis=1) <= between.sum(axis=1) // 4
        return [self.hz / part for part in parts[whole, 0].tolist()]

    @cached_property
    def _spacing(self) -> tuple[float, float]:
        """A least-squares fit through the summits of the peaks, each found by a parabola."""
        spectra = self._lines.spectra
        moment = weights = 0.0
        for number, point in enumerate(self._points, 1):
            shift = summit(np.sqrt(spectra.power[self.band, point - 1 : point + 2]))
            clearness = self.depths[number - 1] ** 2 / self._lines.noise.item(self.band, point)
            weight = spectra.pieces * clearness + 1e-3
            moment += weight * number * (point + shift)
            weights += weight * number**2
        error = 0.6 * PADDING / math.sqrt(weights)
        return moment / weights * spectra.step_hz, error * spectra.step_hz


def summit(three: Floats) -> float:
    """How far from the middle one of three points the parabola through them peaks."""
    left, middle, right = three.tolist()
    bend = 2 * middle - left - right
    return float(max(-1, min(1, (right - left) / (2 * bend))) if bend > 0 else 0)


@lru_cache(maxsize=64)
def _stretches(points: int, size: int) -> tuple[NDArray[np.intp], Floats]:
    """The independent points of each stretch of a spectrum, and its weight at every point."""
    size = min(size, points)
    starts = np.linspace(0, points - size, -(-points // size)).astype(np.intp)
    blend = [np.interp(np.arange(points), starts + size / 2, own) for own in np.eye(len(starts))]
    return starts[:, None] + np.arange(0, size, PADDING), np.array(blend, np.float32)


def _teeth(spacing: float, tolerance: float, harmonics: int, points: int) -> NDArray[np.intp]:
    """The points of every comb to try, shape (harmonics that fit, combs)."""
    harmonics = min(harmonics, int((points - 2) / (spacing * (1 + tolerance))))
    tries = 2 * math.ceil(spacing * tolerance * harmonics) + 1
    spacings = spacing * (1 - tolerance + np.arange(tries) * (2 * tolerance / max(1, tries - 1)))
    return np.rint(np.arange(1, harmonics + 1)[:, None] * spacings).astype(np.intp)
