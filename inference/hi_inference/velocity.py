"""Velocity from acceleration, by frequency, as ISO 20816 judges a machine.

Each line of the spectrum is put at the frequency that its phase turns at (Kodera's reassignment).
A tone is then integrated exactly and counted whole, however near the band's edge it lies, and
the skirt of an offset or a slow drift is left out with it.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy
from numpy.typing import NDArray

from hi_inference.record import Floats
from hi_inference.signal import Signal

Values = NDArray[np.float64]

LOW_HZ, SLOW_LOW_HZ, HIGH_HZ = 10.0, 2.0, 1000.0
SLOW_RPM = 600
"""Below this speed, the band begins at `SLOW_LOW_HZ`."""

_RATE_HZ = 8000
_ORDER = 3  # of the running mean that thins the signal: nothing folds back by more than 0.3%
_EDGE = 0.02  # a tone on the band's edge is found this near to it
_FADE_CYCLES = 1.25  # of the band's lowest frequency


@dataclass(frozen=True)
class LowBand:
    """A signal up to 3 kHz or so, in its own units.

    Attributes:
        stride: How many of the signal's samples each of `samples` stands for.
    """

    samples: Floats
    rate_hz: float
    stride: int


@dataclass(frozen=True)
class VelocitySpectrum:
    """Lines `step_hz` apart from 0.

    Attributes:
        hz: The frequency that each line's power truly lies at.
        power: In (mm/s)². A tone's lines add up to its RMS squared.
        low_hz: Where the band of `rms` begins. Lines below it are zero.
    """

    step_hz: float
    hz: Values
    power: Values
    low_hz: float

    @property
    def rms(self) -> float:
        """Over the band of ISO 20816-3, in mm/s."""
        return self.between(0, HIGH_HZ + _EDGE * LOW_HZ)

    def between(self, low_hz: float, high_hz: float) -> float:
        return math.sqrt(self.power[(low_hz <= self.hz) & (self.hz < high_hz)].sum())


def low_band(signal: Signal) -> LowBand:
    stride = int(signal.rate_hz // _RATE_HZ)
    if stride < 2 or len(signal.samples) < 8 * stride:
        return LowBand(signal.centred, signal.rate_hz, 1)
    blocks = signal.centred[: len(signal.samples) // stride * stride].reshape(-1, stride)
    parts = blocks @ _kernel(stride)
    count = len(parts) - _ORDER + 1
    samples = sum((parts[n : n + count, n] for n in range(1, _ORDER)), parts[:count, 0])
    return LowBand(samples, signal.rate_hz / stride, stride)


def velocity_spectrum(
    band: LowBand, mm_s: float, *, integrate: bool, low_hz: float = LOW_HZ
) -> VelocitySpectrum:
    """`mm_s` is a sample of 1 in mm/s² if it is to be integrated, and else in mm/s."""
    count = len(band.samples)
    cycles = low_hz * count / band.rate_hz
    tapers, drifts = _shapes(count, round(min(0.5, _FADE_CYCLES / cycles) * count), _degree(cycles))
    taper = tapers[0]
    samples = band.samples - (drifts @ (band.samples * taper)) @ drifts
    size = scipy.fft.next_fast_len(count, real=True)
    lines, turning = scipy.fft.rfft(samples * tapers, size)
    power = np.square(np.abs(lines))
    step_hz = band.rate_hz / size
    nominal, gains = _lines(size, band.rate_hz, band.stride)
    hz = nominal - (turning * lines.conj()).imag / (power + 1e-300) * band.rate_hz / (2 * np.pi)
    inside = (hz >= low_hz * (1 - _EDGE)) & (hz < band.rate_hz / 2)
    hz = np.where(inside, hz, nominal)
    scale = mm_s / gains / (2 * np.pi * np.maximum(hz, 1e-9) if integrate else 1)
    power *= inside * np.square(scale) * (2 / size / (taper @ taper))
    return VelocitySpectrum(step_hz, hz, power, low_hz)


def _degree(cycles: float) -> int:
    """Of the polynomial that takes out a settling sensor's drift, and spares the band's tones."""
    return min(max(0, int((cycles - 0.5) / 2)), 6)


@lru_cache(maxsize=8)
def _lines(size: int, rate_hz: float, stride: int) -> tuple[Values, Values]:
    """Each line's frequency, and what thinning has left of it."""
    at = np.arange(size // 2 + 1) / size
    return at * rate_hz, (np.sinc(at) / np.sinc(at / stride)) ** _ORDER


@lru_cache(maxsize=8)
def _shapes(count: int, fade: int, degree: int) -> tuple[Values, Values]:
    """A flat window with sloping ends over its derivative, and polynomials orthonormal under it."""
    rising = np.sin(np.pi / 2 * (np.arange(fade) + 0.5) / fade) ** 2
    taper = np.ones(count)
    taper[:fade], taper[count - fade :] = rising, rising[::-1]
    roots = np.sqrt(taper)[:, None]
    powers = np.polynomial.legendre.legvander(np.linspace(-1, 1, count), degree)
    drifts = np.linalg.qr(powers * roots)[0] / roots
    return np.array([taper, np.gradient(taper)]), drifts.T.copy()


@lru_cache(maxsize=8)
def _kernel(stride: int) -> Floats:
    """Shape (stride, _ORDER): a running mean of `stride` samples, taken `_ORDER` times."""
    kernel = np.ones(1)
    for _ in range(_ORDER):
        kernel = np.convolve(kernel, np.ones(stride) / stride)
    return np.append(kernel, np.zeros(_ORDER - 1)).reshape(_ORDER, stride).T.astype(np.float32)
