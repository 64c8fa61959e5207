"""The one filter bank: a long transform of each second, cut into slices of frequency.

The impacts and the envelopes each weigh the same lines in their own way, and take them back to
time in slices of their own width. They share the transform whenever they cut a signal alike,
which they do for whole seconds at the usual rates and speeds.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy  # its fft loads at first use, so that a card can be capturing by then
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from hi_inference.record import Floats
from hi_inference.transforms import arch, batch_rows, whole_batch

Complexes = NDArray[np.complex64]
Starts = NDArray[np.intp]

PIECE_S = 1.0
"""A longer measurement is cut into pieces of about this length."""

FADE_S = 0.005
"""Loud tones would splash over all slices from an end that is more abrupt."""


@dataclass(frozen=True)
class Cut:
    """How a signal is cut into pieces of one length, which between them hold every sample.

    Attributes:
        frames: A piece's length. Zeros bring it up to `size`.
        faded: How many frames at either end are faded.
    """

    count: int
    frames: int
    size: int
    faded: int


@dataclass(frozen=True)
class Piece:
    """The spectrum of a stretch of signal that has an RMS of about one.

    Attributes:
        lines: From 0 to half the rate, shape (size // 2 + 1,).
        power: Of each line.
    """

    lines: Complexes
    power: Floats

    def group_power(self, starts: Starts, groups: int, group: int) -> Floats:
        """Of the slices that begin at the lines `starts`, shape (slices, groups, group)."""
        runs = sliding_window_view(self.power, groups * group)
        return runs[starts].reshape(-1, groups, group)

    def slices(self, starts: Starts, gains: Floats, group: int, moments: int) -> Floats:
        """Each slice's power over time, shape (slices, moments).

        Args:
            gains: For each `group` of neighbouring lines, shape (slices, groups).
            moments: The samples that a slice is given over `size` frames; at least its lines.
        """
        count, width = len(gains), 2 * group * gains.shape[1]  # in real and imaginary parts
        runs = sliding_window_view(self.lines.view(np.float32), width)
        power = np.empty((count, moments), np.float32)
        step = batch_rows(2 * moments)
        batch = np.empty((min(step, whole_batch(count)), 2 * moments), np.float32)
        for first in range(0, count, step):
            rows = slice(first, first + step)
            own, weights, out = starts[rows], gains[rows], power[rows]
            parts, shape = batch[: whole_batch(len(own))], (*weights.shape, 2 * group)
            parts[:, width:] = parts[len(own) :] = 0
            weighed = parts[: len(own), :width].reshape(shape)
            np.einsum("ijk,ij->ijk", runs[2 * own].reshape(shape), weights, out=weighed)
            np.abs(scipy.fft.ifft(parts.view(np.complex64), overwrite_x=True)[: len(own)], out=out)
            out *= out
        return power


def pieces_of(centred: Floats, rms: float, cut: Cut) -> list[Piece]:
    transform = _transform(cut.size, cut.faded)
    starts = (n * (len(centred) - cut.frames) // max(1, cut.count - 1) for n in range(cut.count))
    scale = np.float32(1 / rms if rms else 0)  # keeps the power within the range of its type
    return [transform.piece(centred[start : start + cut.frames], scale) for start in starts]


class _Transform:
    """One long FFT as two batches of short ones (Cooley and Tukey), which is twice as fast.

    SciPy uses the processor's vectors only across the transforms of a batch.
    """

    def __init__(self, size: int, faded: int) -> None:
        self._size = size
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
        return Piece(lines, np.square(power, out=power))


_transform = lru_cache(maxsize=16)(_Transform)
