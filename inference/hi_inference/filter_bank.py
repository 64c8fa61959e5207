"""The one filter bank: a long transform of each second, cut into slices of frequency.

The impacts and the envelopes each weigh the same lines in their own way, and take them back to
time in slices of their own width.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy  # its fft loads at first use, so that a card can be capturing by then
from numpy.typing import NDArray

from hi_inference.record import Floats
from hi_inference.transforms import arch, batch_rows, whole_batch

Complexes = NDArray[np.complex64]

PIECE_S = 1.0
"""A longer measurement is cut into pieces of about this length."""

_FADE_S = 0.005  # loud tones would splash over all slices from an abrupt end
_MOST_FADED = 1 / 75  # of a short piece, at either end


@dataclass(frozen=True)
class Piece:
    """The spectrum of a stretch of signal that has an RMS of about one.

    Attributes:
        lines: From 0 to half the rate, shape (size // 2 + 1,).
        power: Of each line.
        frames: The stretch's length. Zeros bring it up to `size`.
        faded: How many frames at either end were faded.
    """

    lines: Complexes
    power: Floats
    frames: int
    size: int
    faded: int

    def group_power(self, first: int, shape: tuple[int, int], group: int) -> Floats:
        """The power of (slices, width) lines from `first` on, shape (slices, groups, group)."""
        return _grouped(self.power[first:], shape, group)

    def slices(self, first: int, width: int, gains: Floats, group: int, moments: int) -> Floats:
        """Each slice's power over time, shape (slices, moments).

        Args:
            gains: For each `group` of neighbouring lines, shape (slices, groups). Lines that are
                left over at a slice's top are dropped.
            moments: The samples that a slice is given over `size` frames, at least `width`.
        """
        count, groups = gains.shape
        lines = _grouped(self.lines[first:].view(np.float32), (count, 2 * width), 2 * group)
        power = np.empty((count, moments), np.float32)
        step, filled = batch_rows(2 * moments), 2 * groups * group
        batch = np.empty((min(step, whole_batch(count)), 2 * moments), np.float32)
        for start in range(0, count, step):
            own, out = lines[start : start + step], power[start : start + step]
            parts = batch[: whole_batch(len(own))]
            parts[:, filled:] = parts[len(own) :] = 0
            weighed = parts[: len(own), :filled].reshape(own.shape)
            np.einsum("ijk,ij->ijk", own, gains[start : start + step], out=weighed)
            np.abs(scipy.fft.ifft(parts.view(np.complex64), overwrite_x=True)[: len(own)], out=out)
            out *= out
        return power


def pieces_of(centred: Floats, rms: float, rate_hz: float) -> list[Piece]:
    """All are of one length, and between them they hold every sample."""
    count = max(1, round(len(centred) / rate_hz / PIECE_S))
    frames = -(-len(centred) // count)
    transform = _transform(frames, min(round(_FADE_S * rate_hz), math.ceil(_MOST_FADED * frames)))
    starts = (n * (len(centred) - frames) // max(1, count - 1) for n in range(count))
    scale = np.float32(1 / rms if rms else 0)  # keeps the power within the range of its type
    return [transform.piece(centred[start : start + frames], scale) for start in starts]


def _grouped(values: Floats, shape: tuple[int, int], group: int) -> Floats:
    count, width = shape
    rows = values[: count * width].reshape(shape)
    return rows[:, : width - width % group].reshape(count, -1, group)


class _Transform:
    """One long FFT as two batches of short ones (Cooley and Tukey), which is twice as fast.

    SciPy uses the processor's vectors only across the transforms of a batch.
    """

    def __init__(self, frames: int, faded: int) -> None:
        self._size = size = scipy.fft.next_fast_len(frames, real=True)
        self._rows = next(n for n in range(math.isqrt(size), size + 1) if size % n == 0)
        steps = np.outer(np.arange(size // self._rows), np.arange(self._rows // 2 + 1))
        self._twiddles = np.exp(steps * (-2j * np.pi / size)).astype(np.complex64)
        self._fade = arch(2 * faded)[:faded] ** 2

    def piece(self, samples: Floats, scale: np.float32) -> Piece:
        frames, faded, rows = len(samples), len(self._fade), self._rows
        padded = np.empty(self._size, np.float32)
        np.multiply(samples, scale, out=padded[:frames])
        padded[:faded] *= self._fade
        padded[frames - faded : frames] *= self._fade[::-1]
        padded[frames:] = 0
        halves = scipy.fft.rfft(padded.reshape(rows, -1).T)
        del padded
        halves *= self._twiddles
        halves = scipy.fft.fft(halves, axis=0, overwrite_x=True)
        # Each row holds half of its lines. The others lie mirrored beyond half the rate.
        wanted, held = len(halves) // 2 + 1, halves.shape[1]
        table = np.empty((wanted, rows), np.complex64)
        table[:, :held] = halves[:wanted]
        mirrored = np.conjugate(halves[-wanted:], out=halves[-wanted:])
        table[:, held:] = mirrored[::-1, rows - held : 0 : -1]
        lines = table.ravel()[: self._size // 2 + 1]
        power = np.abs(lines)
        return Piece(lines, np.square(power, out=power), frames, self._size, faded)


_transform = lru_cache(maxsize=16)(_Transform)
