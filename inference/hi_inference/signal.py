"""The one front end: windows, levels and spectra, for training, export and the daemon alike."""

import math
from functools import cached_property, lru_cache

import numpy as np
import scipy  # its fft loads at first use, so that a card can be capturing by then
from numpy.typing import NDArray

from hi_inference.errors import InferenceError
from hi_inference.filter_bank import Cut, Piece, pieces_of
from hi_inference.record import Floats
from hi_inference.transforms import batch_rows, whole_batch

MIN_RATE_HZ = 2000
BEARING_RATE_HZ = 10_000
"""Below this rate, the ringing by which wear is heard is lost."""

MAX_RATE_HZ = 1_000_000
MIN_FRAMES = 256
USABLE_BAND = 0.45
"""The share of the rate that lies below a converter's anti-alias filter."""

TOP_BAND = 0.49
"""The share of the rate up to which wear is looked for. Its first signs can lie in the roll-off."""

SILENCE_DB = -300.0
"""The level of a flat line."""

_TINY_POWER = 10 ** (SILENCE_DB / 10)
_SLOW_HZ = 4000


def decibels(power: Floats) -> Floats:
    """10·log10, finite even for silence."""
    return np.asarray(10 * np.log10(power + np.float32(_TINY_POWER)), np.float32)


def window_for(rate_hz: float) -> int:
    """The power of two whose spectral lines lie nearest to 50 Hz apart."""
    return 1 << round(math.log2(rate_hz / 50))


def check_rate(rate_hz: float, least_hz: float = MIN_RATE_HZ) -> None:
    """Refuse a rate outside the supported range."""
    if not least_hz <= rate_hz <= MAX_RATE_HZ:
        raise InferenceError(
            f"The sample rate is {rate_hz:g} Hz, outside the supported {least_hz} to "
            f"{MAX_RATE_HZ} Hz. Check the rate, or record at a supported one."
        )


def ringing(samples: Floats, block: int) -> Floats:
    """A cheap envelope: the norm of the steps from sample to sample, in whole blocks of them.

    Taking steps drops the shaft's own tones, and leaves the high frequencies that impacts ring.
    """
    steps = samples[1:] - samples[:-1]
    blocks = steps[: len(steps) // block * block].reshape(-1, block)
    return np.asarray(np.sqrt(np.vecdot(blocks, blocks)))


class Signal:
    """One point's samples for one measurement. All else is computed once, on first use.

    Attributes:
        samples: Shape (frames,), as recorded.
        full_scale: The magnitude at which the channel clips, where that is known.
    """

    def __init__(self, samples: Floats, rate_hz: float, full_scale: float | None = None) -> None:
        check_rate(rate_hz)
        if len(samples) < MIN_FRAMES:
            raise InferenceError(
                f"A measurement of {len(samples)} samples is too short to judge. "
                f"Use at least {MIN_FRAMES}."
            )
        self.samples = np.ascontiguousarray(samples, np.float32)
        self.rate_hz = rate_hz
        self.full_scale = full_scale
        self._spectra: dict[int, Floats] = {}
        self._ringing: dict[int, Floats] = {}
        self._pieces: dict[Cut, list[Piece]] = {}

    @cached_property
    def mean(self) -> np.float32:
        return np.float32(np.einsum("i->", self.samples) / len(self.samples))

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """The lowest sample, and the highest."""
        return float(self.samples.min()), float(self.samples.max())

    @property
    def centred(self) -> Floats:
        """The samples less their mean."""
        return self._about_mean[0]

    @property
    def rms(self) -> float:
        """The RMS about the mean, in the signal's units."""
        return self._about_mean[1]

    @cached_property
    def _about_mean(self) -> tuple[Floats, float]:
        with np.errstate(over="ignore", invalid="ignore"):
            centred = self.samples - self.mean
            rms = math.sqrt(float(centred @ centred) / len(centred))
        if not math.isfinite(rms):
            raise InferenceError(
                "The signal holds NaN, infinite or absurdly large samples. "
                "Repair the recording or cut that stretch out."
            )
        return centred, rms

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.rate_hz

    @property
    def level_db(self) -> float:
        """20·log10 of the RMS about the mean."""
        return 10 * math.log10(self.rms**2 + _TINY_POWER)

    def drop_copies(self) -> None:
        """Keep only the samples and their spectra. The next signal then gets warm memory."""
        kept = ("samples", "rate_hz", "full_scale", "_spectra")
        self.__dict__ = {name: vars(self)[name] for name in kept}
        self._ringing, self._pieces = {}, {}

    def windows(self, size: int) -> Floats:
        """Raw samples side by side, shape (n, size). The last overlaps to take in the tail."""
        whole, tail = divmod(len(self.samples), size)
        if not whole:
            raise InferenceError(
                f"A measurement of {len(self.samples)} samples is shorter than the model's "
                f"window of {size}. Use longer measurements."
            )
        windows = self.samples[: whole * size].reshape(whole, size)
        return np.vstack([windows, self.samples[-size:]]) if tail else windows

    def spectrum(self, window: int | None = None) -> Floats:
        """Welch's power density in units²/Hz, shape (window // 2 + 1,), from 0 to half the rate.

        Windows overlap by a quarter, and one more takes in the tail. A measurement shorter than
        the window is one window, padded.
        """
        window = window or window_for(self.rate_hz)
        if window not in self._spectra:
            self._spectra[window] = self._welch(window)
        return self._spectra[window]

    def band_levels(self, edges_hz: tuple[float, ...], window: int | None = None) -> Floats:
        """The mean power density in dB between each pair of edges, shape (len(edges_hz) - 1,)."""
        power = self.spectrum(window)
        lines, shares, starts = _band_weights(edges_hz, self.rate_hz, len(power))
        return decibels(np.add.reduceat(power.take(lines) * shares, starts))

    def pieces(self, cut: Cut) -> list[Piece]:
        """The filter bank's long transforms."""
        if cut not in self._pieces:
            low, high = self.extremes  # a flat line less its mean leaves the mean's rounding
            self._pieces = {cut: pieces_of(self.centred, self.rms if low < high else 0, cut)}
        return self._pieces[cut]

    def ringing(self, block: int) -> Floats:
        """`ringing` of the samples."""
        if block not in self._ringing:
            self._ringing[block] = ringing(self.samples, block)
        return self._ringing[block]

    @cached_property
    def slowed(self) -> tuple[Floats, float]:
        """The means of whole blocks of samples, for the lowest frequencies, and their rate."""
        stride = max(1, int(self.rate_hz // _SLOW_HZ))
        blocks = self.centred[: len(self.samples) // stride * stride].reshape(-1, stride)
        return blocks @ np.full(stride, 1 / stride, np.float32), self.rate_hz / stride

    def _welch(self, window: int) -> Floats:
        frames = len(self.centred)
        size = min(window, frames)
        taper, hop = _taper(size), size - size // 4
        hops, tail = divmod(frames - size, hop)
        hopped = np.ndarray((hops + 1, size), np.float32, self.centred, strides=(4 * hop, 4))
        count = len(hopped) + bool(tail)
        step = batch_rows(size)
        squares = np.zeros(2 * (window // 2 + 1), np.float32)
        for start in range(0, count, step):
            rows, whole = min(step, count - start), hopped[start : start + step]
            batch = np.empty((whole_batch(rows), size), np.float32)
            np.multiply(whole, taper, out=batch[: len(whole)])
            if len(whole) < rows:
                np.multiply(self.centred[-size:], taper, out=batch[rows - 1])
            batch[rows:] = 0
            parts = scipy.fft.rfft(batch, window).view(np.float32)
            squares += np.einsum("ij,ij->j", parts, parts)
        return (squares[::2] + squares[1::2]) * np.float32(2 / (self.rate_hz * count))


@lru_cache(maxsize=16)
def _taper(size: int) -> Floats:
    """A flat window of unit energy whose first and last quarters slope as the Vorbis window's.

    The squares of overlapping slopes add up to one, so every sample weighs the same. Leakage
    falls by 18 dB an octave, as Hann's does, with a third fewer transforms.
    """
    quarter = size // 4
    slope = np.sin(np.pi / 2 * np.sin(np.pi / 2 * (np.arange(quarter) + 0.5) / quarter) ** 2)
    taper = np.concatenate([slope, np.ones(size - 2 * quarter), slope[::-1]])
    return np.asarray(taper / np.linalg.norm(taper), np.float32)


@lru_cache(maxsize=32)
def _band_weights(
    edges_hz: tuple[float, ...], rate_hz: float, lines: int
) -> tuple[NDArray[np.intp], Floats, NDArray[np.intp]]:
    """The bands' lines one after another, the share that each counts by, and where bands begin."""
    edges = np.array(edges_hz)[:, None] / (rate_hz / 2) * (lines - 1)
    centres = np.arange(lines)
    shares = np.minimum(edges[1:], centres + 0.5) - np.maximum(edges[:-1], centres - 0.5)
    shares = shares.clip(min=0)
    shares /= shares.sum(axis=1, keepdims=True)
    band, line = shares.nonzero()
    return line, shares[band, line].astype(np.float32), band.searchsorted(np.arange(len(shares)))
