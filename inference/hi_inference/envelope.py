"""Envelopes: how the amplitude in each of several bands goes over time.

The signal is whitened first, so that a few loud tones do not mask the strikes.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

import numpy as np
import scipy
from numpy.typing import NDArray

from hi_inference.filter_bank import FADE_S, PIECE_S, Complexes, Cut, Piece
from hi_inference.record import Floats
from hi_inference.signal import Signal
from hi_inference.transforms import arch

Edges = NDArray[np.intp]

WHOLE = 0
"""The row of the band that takes in the whole spectrum."""

WAVEFORM = -1
"""The row of the signal's own low frequencies, where the shaft's tones lie."""

_SLICE_HZ = 3000  # the narrowest band
_LOW_GROUPS = 8  # the steps of whitening that lie below the envelopes' top
_LEAST_GROUP_HZ = 25  # a finer filter would smear a strike over a good part of a piece
_SAMPLES_A_CYCLE = 4
_FEW_CYCLES = 100  # about four turns
_STRIKE_S = 0.001
_TINY = np.float32(1e-30)


@dataclass(frozen=True)
class Envelopes:
    """A signal's envelopes, and its low frequencies, at a rate that suits the shaft's speed.

    Attributes:
        bands_hz: The low and high edge of each band. The first is the whole spectrum, in which
            each slice counts by its loudness; the others lie side by side.
        rows: Shape (bands + 1, samples): each band's amplitude over its median, which is zero
            for a flat signal, and then the `WAVEFORM`.
    """

    bands_hz: tuple[tuple[float, float], ...]
    duration_s: float
    rows: Floats

    @property
    def rate_hz(self) -> float:
        return len(self.rows[0]) / self.duration_s

    def thinned(self, top_hz: float) -> "Envelopes":
        """With no more samples than beats up to `top_hz` need."""
        samples = max(2, math.ceil(_SAMPLES_A_CYCLE * top_hz * self.duration_s))
        rows = _thinned(self.rows, max(samples, math.ceil(self.duration_s / _STRIKE_S)), _means)
        # A strike is as short on a slow shaft as on a fast one, and a longer mean would hide it.
        return replace(self, rows=_thinned(rows, samples, _peaks))

    def at(self, places: NDArray[np.float64]) -> "Envelopes":
        """Resampled at fractional sample numbers, as if these were evenly spread over its time."""
        before = places.astype(np.intp).clip(0, self.rows.shape[1] - 2)
        share = (places - before).clip(0, 1).astype(np.float32)
        first = self.rows.take(before, axis=1)
        return replace(self, rows=first + share * (self.rows.take(before + 1, axis=1) - first))


def envelopes_of(signal: Signal, top_hz: float) -> Envelopes:
    """The envelopes, good for beats up to `top_hz` or as far as the signal's rate allows."""
    most = max(1, int(signal.rate_hz / 2 / max(_SLICE_HZ, 2 * top_hz)))
    slices = scipy.fft.prev_fast_len(most, real=True)
    bank = _bank(len(signal.samples), signal.rate_hz, slices)
    pieces = signal.pieces(bank.cut)
    rows = end_to_end([bank.rows(piece, top_hz) for piece in pieces])
    if top_hz * signal.duration_s / len(pieces) < _FEW_CYCLES:
        # So slow a shaft's tones run on from piece to piece, where a transform would cut them.
        rows[WAVEFORM] = _means(signal.samples, _edges(len(signal.samples), rows.shape[1]))
    return Envelopes(bank.bands_hz, signal.duration_s, rows).thinned(top_hz)


def end_to_end(stretches: Sequence[Floats]) -> Floats:
    """The rows of several stretches, joined. One alone is not copied."""
    return np.concatenate(stretches, axis=1) if len(stretches) > 1 else stretches[0]


def _thinned(rows: Floats, samples: int, merge: Callable[[Floats, Edges], Floats]) -> Floats:
    """Fewer samples, if that halves them."""
    return rows if rows.shape[1] < 2 * samples else merge(rows, _edges(rows.shape[1], samples))


def _edges(samples: int, bins: int) -> Edges:
    return np.linspace(0, samples, bins + 1).round().astype(np.intp)


def _means(rows: Floats, edges: Edges) -> Floats:
    sums = np.add.reduceat(rows, edges[:-1], axis=-1)
    return np.asarray(sums / np.diff(edges).astype(np.float32), np.float32)


def _peaks(rows: Floats, edges: Edges) -> Floats:
    envelopes = np.maximum.reduceat(rows[:WAVEFORM], edges[:-1], axis=1)
    return np.vstack([envelopes, _means(rows[WAVEFORM], edges)])


class _Bank:
    """Cuts pieces of one length into slices of frequency, and sums the slices into bands."""

    def __init__(self, samples: int, rate_hz: float, slices: int) -> None:
        count = max(1, int(samples / rate_hz / PIECE_S))
        frames = -(-samples // count)
        self._slices = slices
        self._lines = scipy.fft.next_fast_len(math.ceil(frames / slices / 2), real=True)
        size, faded = 2 * self._lines * slices, min(round(FADE_S * rate_hz), frames // 8)
        self._line_hz = rate_hz / size
        self.cut = Cut(count, frames, size, faded)

        # Room for the beats between a slice's far ends, which would fold back as false lines.
        self._moments = scipy.fft.next_fast_len(self._lines * 5 // 4, real=True)
        self._kept = round(self._moments * frames / size)
        # Loud tones would splash over the shaft's where pieces join, but for a long fade.
        self._ends = np.minimum(3 * arch(self._kept), 1)
        self._ends = np.sin(np.pi / 2 * self._ends) ** 2
        self._faded = math.ceil(faded * self._moments / size)

        edges = [0]
        while edges[-1] < slices:
            edge = max(edges[-1] + 1, round(1.5 * edges[-1]))
            edges.append(edge if edge <= 0.9 * slices else slices)
        bands = list(pairwise(edges))
        place = np.arange(slices)
        self._sums = np.array([(low <= place) & (place < high) for low, high in bands], np.float32)
        slice_hz = rate_hz / 2 / slices
        self.bands_hz = tuple(
            (round(low * slice_hz, 0), round(high * slice_hz, 0))
            for low, high in [(0, slices), *bands]
        )

    def rows(self, piece: Piece, top_hz: float) -> Floats:
        """As in `Envelopes`."""
        # Whitening any finer would flatten the comb that regular strikes make in the spectrum.
        group_hz = max(_LEAST_GROUP_HZ, top_hz / _LOW_GROUPS)
        group = min(max(4, int(group_hz / self._line_hz)), self._lines)
        groups, spare = divmod(self._lines, group)
        # Every second slice ends on its upper edge, so that two leave one gap between them.
        place = np.arange(self._slices)
        starts = place * self._lines + place % 2 * (spare + 1)
        power = piece.group_power(starts, groups, group)
        levels = power @ np.ones(group, np.float32) + _TINY
        waveform = self._waveform(piece.lines[: power[0].size], levels[0], top_hz)
        gains = 1 / np.sqrt(levels)
        gains[0, : min(_LOW_GROUPS, levels.shape[1] // 2)] = 0  # the shaft's and mains' own tones
        # The upper quartile follows a resonance, and passes over a few loud tones.
        loudness = np.sort(levels)[:, levels.shape[1] * 3 // 4]
        weights = np.vstack([loudness / loudness.max(), self._sums])

        slices = piece.slices(starts, gains, group, self._moments)
        rows = np.empty((len(weights) + 1, self._kept), np.float32)
        envelopes = np.matmul(weights, slices[:, : self._kept], out=rows[:WAVEFORM])
        np.sqrt(envelopes, out=envelopes)
        # Pieces that hold more strikes are whitened down further; their lulls set them level.
        lulls = np.sort(envelopes[:, :: max(1, self._kept // 256)])
        usual = lulls[:, lulls.shape[1] // 2, None]
        envelopes[:, : self._faded] = envelopes[:, -self._faded :] = usual
        envelopes *= 1 / (usual + _TINY)
        rows[WAVEFORM] = waveform
        return rows

    def _waveform(self, lines: Complexes, levels: Floats, top_hz: float) -> Floats:
        """The lowest slice, levelled, or resampling would smear loud tones over faint ones."""
        kept = min(len(lines), self._moments // 2, math.ceil(top_hz / self._line_hz))
        groups = (np.arange(kept) + 0.5) * len(levels) / len(lines) - 0.5
        gains = np.exp(np.interp(groups, np.arange(len(levels)), np.log(levels) / -2))
        waveform = scipy.fft.irfft(lines[:kept] * gains.astype(np.float32), self._moments)
        return np.asarray(waveform[: self._kept] * self._ends)


_bank = lru_cache(maxsize=16)(_Bank)
