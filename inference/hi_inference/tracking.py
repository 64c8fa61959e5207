"""Order tracking without a tachometer: follow the signal's own lines as the speed moves them.

On a logarithmic axis, a change of speed shifts all lines alike. So short spectra are slid over one
another to find the speed's course, and the phase of their clearest lines then gives the angle.
That needs no knowledge of which line is the shaft's.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from hi_inference.envelope import WAVEFORM, WHOLE, Envelopes
from hi_inference.record import Floats
from hi_inference.transforms import arch, power_spectra

Places = NDArray[np.float64]

_FRAME_TURNS = 6
_HOPS = 4  # in a frame
_ORDERS = (0.6, 24)
_STEP = 0.01  # of the logarithmic axis
_LEAST_HOP = 12
_WANDER_TURNS = 48  # in fewer, a wander that shifts no frame smears no line
_REACH = 90  # steps either way
_LEAP = 9  # the most steps from one frame to the next
_BEND = 0.005  # what a step costs, squared, in correlation
_LIKENESS = 0.3  # frames of noise can be slid to a correlation of up to about 0.25
_HUMP, _HUMP_HEIGHT = 6, 2.5  # wider than a steady line, and higher than noise keeps up
_GAIN = 0.05
_STILL = 0.95
_CLEAR = 8  # times the noise: the phase of a fainter line is mostly the noise's
_TINY = np.float32(1e-30)


def may_be_smeared(envelopes: Envelopes, shaft_hz: float) -> bool:
    """Whether tracking could be worth its time: the signal is long, or its envelope has humps."""
    if envelopes.duration_s * shaft_hz >= _WANDER_TURNS:
        return True
    rows = _telling(envelopes)[:WAVEFORM]
    rows = (rows - rows.mean(axis=1, keepdims=True)) * arch(rows.shape[1])
    power = power_spectra(rows, rows.shape[1], int(_ORDERS[1] * shaft_hz * envelopes.duration_s))
    if power.shape[1] < 2 * _HUMP:
        return False
    noise = np.sort(power)[:, power.shape[1] // 2, None] / np.log(2)
    high = power > _HUMP_HEIGHT * noise
    return any(bytes([True] * _HUMP) in row.tobytes() for row in high)  # so many in a row


def even_angles(envelopes: Envelopes, shaft_hz: float) -> Places | None:
    """The sample numbers at even steps of the shaft's angle; None if no change of speed shows.

    `shaft_hz` need only be right within a factor of two.
    """
    samples = envelopes.rows.shape[1]
    hop = scipy.fft.next_fast_len(
        round(_FRAME_TURNS / _HOPS * envelopes.rate_hz / shaft_hz), real=True
    )
    if hop < _LEAST_HOP or samples < (_HOPS + 2) * hop:
        return None
    rows = _telling(envelopes)
    steady = _Frames.of(rows, hop)
    # The mains' and the neighbours' tones stay put, so the strikes go first where they are clear.
    for kept in (slice(WAVEFORM), slice(WAVEFORM, None)):
        frames = steady.only(kept)
        places = _course(replace(envelopes, rows=rows[kept]), frames, hop)
        if places is not None:
            frames = _Frames.of(replace(envelopes, rows=rows[kept]).at(places).rows, hop)
        if places is not None or frames.sharpness() >= _LIKENESS:
            break
    if places is None and samples < _WANDER_TURNS * envelopes.rate_hz / shaft_hz:
        return None
    closer = _evened(frames.wander(), hop, samples)
    return closer if places is None else np.interp(closer, np.arange(samples), places)


def _telling(envelopes: Envelopes) -> Floats:
    """The whole band's envelope, that of the band which swings most, and the waveform."""
    bands = envelopes.rows[1:WAVEFORM]
    return envelopes.rows[[WHOLE, 1 + np.vecdot(bands, bands).argmax(), WAVEFORM]]


def _course(envelopes: Envelopes, steady: "_Frames", hop: int) -> Places | None:
    """Roughly, and only if that makes the lines sharper."""
    samples = envelopes.rows.shape[1]
    even = places = np.arange(samples, dtype=np.float64)
    if steady.stand_still():
        return None
    frames = steady
    for _ in range(3):  # each round takes out more of the smear within a frame
        if (speeds := frames.course()) is None:
            break
        places = np.interp(_evened(speeds, hop, samples), even, places)
        frames = _Frames.of(envelopes.at(places).rows, hop)
    return (
        places if places is not even and frames.sharpness() > steady.sharpness() + _GAIN else None
    )


def _evened(speeds: Places, hop: int, samples: int) -> Places:
    """Where even angles lie, from the logarithm of the speed every `hop` samples."""
    middles = (np.arange(len(speeds)) - (len(speeds) - 1) / 2) * hop + samples / 2
    # The frames stop short of both ends, where the speed goes on as it went.
    near = min(_HOPS // 2, len(speeds) - 1)
    slopes = (speeds[[0, -1]] - speeds[[near, -1 - near]]) / (max(near, 1) * hop)
    first, last = speeds[[0, -1]] + slopes * middles[0]
    even = np.arange(samples, dtype=np.float64)
    course = np.interp(even, [0, *middles, samples], [first, *speeds, last])
    angles = np.exp(course).cumsum()
    return np.interp(np.linspace(angles[0], angles[-1], samples), angles, even)


@dataclass(frozen=True)
class _Frames:
    """Short spectra of a few rows, each of shape (rows, frames, points).

    Attributes:
        lines: Scaled so that noise has a power of about one.
        logs: The lines' heights on the logarithmic axis, each frame of unit length.
    """

    lines: NDArray[np.complex64]
    logs: Floats

    @classmethod
    def of(cls, rows: Floats, hop: int) -> "_Frames":
        size = _HOPS * hop
        spare = (rows.shape[1] - size) % hop // 2
        frames = sliding_window_view(rows[:, spare:], size, axis=1)[:, ::hop]
        taper = arch(size) ** 2
        padded = np.zeros((*frames.shape[:2], 2 * size), np.float32)
        np.multiply(frames - frames.mean(axis=2, keepdims=True), taper, out=padded[..., :size])
        points = min(size, 2 * _FRAME_TURNS * _ORDERS[1])
        smooth, to_logs = _axes(points)
        lines = scipy.fft.rfft(padded)[..., :points]
        power = np.square(np.abs(lines)) + _TINY
        noise = np.exp(np.log(power) @ smooth) * np.float32(np.exp(np.euler_gamma))
        logs = np.log1p(power / noise) @ to_logs
        return cls(lines * (1 / np.sqrt(noise)), logs).only(slice(None))

    def only(self, rows: slice) -> "_Frames":
        logs = self.logs[rows]
        lengths = np.sqrt(_agreement(logs, 0) + _TINY)
        return _Frames(self.lines[rows], logs * (1 / lengths[:, None]))

    def sharpness(self) -> float:
        """The mean correlation of two frames that do not overlap."""
        return _likeness(self.logs)

    def stand_still(self) -> bool:
        """Whether there are lines, and frames far apart are as alike as neighbours are."""
        if self.logs.shape[1] < 3 * _HOPS:  # none are far apart
            return False
        near = _agreement(self.logs, _HOPS).mean()
        return self.sharpness() >= max(_LIKENESS, _STILL * float(near))

    def course(self) -> Places | None:
        """The logarithm of each frame's speed; None if the frames agree, or cannot be made to."""
        rows, count, points = self.logs.shape
        padded = np.zeros((rows, count, points + 2 * _REACH), np.float32)
        padded[..., _REACH:-_REACH] = self.logs
        shifted = sliding_window_view(padded, points, axis=2)
        size = scipy.fft.next_fast_len(padded.shape[2], real=True)
        spectra = scipy.fft.rfft(padded, size)
        # The frame that is most like its neighbours has the clearest lines.
        model = self.logs[:, _agreement(self.logs, 1).argmax()]
        for _ in range(2):
            product = (spectra * scipy.fft.rfft(model, size).conj()[:, None]).sum(axis=0)
            fits = scipy.fft.irfft(product, size)[:, : 2 * _REACH + 1]
            path = _best_path(fits)
            if np.ptp(path) <= 1:
                return None
            aligned = shifted[:, np.arange(count), path]
            model = aligned.mean(axis=1)
            model /= np.linalg.norm(model) + _TINY
        if _likeness(aligned) < _LIKENESS:
            return None
        near = (path[:, None] + (-1, 0, 1)).clip(0, 2 * _REACH)
        left, middle, right = np.take_along_axis(fits, near, axis=1).T
        summit = (right - left) / (2 * np.maximum(2 * middle - left - right, 1e-6))
        return np.asarray((path + summit.clip(-0.5, 0.5) - path.mean()) * _STEP)

    def wander(self) -> Places:
        """The logarithm of the speed between each two frames, from how the clear lines advance."""
        advances = self.lines[:, 1:] * self.lines[:, :-1].conj()
        usual = advances.mean(axis=1, keepdims=True)
        turned = advances * usual.conj()
        radians = np.arange(usual.shape[2], dtype=np.float32) * (np.pi / _HOPS)  # in one hop
        weights = np.minimum(np.abs(advances), np.abs(usual)) * (np.abs(usual) > _CLEAR)
        moment = (weights * np.angle(turned)).sum(axis=0) @ radians
        return np.asarray(moment / (weights.sum(axis=0) @ radians**2 + 1), np.float64)


def _agreement(logs: Floats, apart: int) -> Floats:
    """The product of each frame with the one so many later, over all rows."""
    return np.asarray(np.vecdot(logs[:, apart:], logs[:, : logs.shape[1] - apart]).sum(axis=0))


def _likeness(logs: Floats) -> float:
    """The mean product of two frames that lie apart: that of all pairs, less the near ones'."""
    count = logs.shape[1]
    apart, total = min(_HOPS // 2 + 1, count - 1), logs.sum(axis=1)
    own, *near = (float(_agreement(logs, lag).sum()) for lag in range(apart))
    pairs = (count - apart) * (count - apart + 1)  # each counts both ways
    return float((np.vdot(total, total).item() - own - 2 * sum(near)) / pairs)


def _best_path(fits: Floats) -> NDArray[np.intp]:
    """The shift of each frame that fits best, less the cost of its leaps (Viterbi)."""
    count, shifts = fits.shape
    costs = (_BEND * np.arange(-_LEAP, _LEAP + 1) ** 2).astype(np.float32)
    totals = np.full((count, shifts + 2 * _LEAP), -np.inf, np.float32)
    before = sliding_window_view(totals, shifts, axis=1)
    totals[0, _LEAP:-_LEAP] = fits[0]
    for frame in range(1, count):
        totals[frame, _LEAP:-_LEAP] = fits[frame] + (before[frame - 1] - costs[:, None]).max(axis=0)
    path = [int(totals[-1].argmax()) - _LEAP]
    for frame in range(count - 2, -1, -1):
        path.append(path[-1] + int((before[frame, :, path[-1]] - costs).argmax()) - _LEAP)
    return np.array(path[::-1])


@lru_cache(maxsize=8)
def _axes(points: int) -> tuple[Floats, Floats]:
    """Matrices that smooth a spectrum, and put what stands out of that on the logarithmic axis."""
    an_order, place = 2 * _FRAME_TURNS, np.arange(points)
    smooth = (1 - np.abs(place[:, None] - place) / (2 * an_order)).clip(min=0)
    wanted = np.exp(np.arange(np.log(_ORDERS[0] * an_order), np.log(points - 1), _STEP))
    # Each line counts alike, however many steps of the axis it covers.
    to_logs = (1 - np.abs(place[:, None] - wanted)).clip(min=0) * np.sqrt(wanted)
    smooth /= smooth.sum(axis=0)
    return smooth.astype(np.float32), (to_logs - smooth @ to_logs).astype(np.float32)
