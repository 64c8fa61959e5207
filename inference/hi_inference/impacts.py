"""How peaky and how rhythmic each band's envelope is.

All are ratios, so gain, load and speed barely move them. They describe and do not decide: what
they mean for a bearing is the network's to say.
"""

import math
from functools import lru_cache

import numpy as np
import scipy

from hi_inference.bands import band_edges_hz
from hi_inference.filter_bank import FADE_S, PIECE_S, Cut, Piece
from hi_inference.record import Floats
from hi_inference.signal import BEARING_RATE_HZ, TOP_BAND, Signal
from hi_inference.transforms import power_spectra

BANDS = 8
TRAITS = 12
"""Three of peakiness, then the height, overtones and depth of the best comb in three ranges."""

_SLICE_HZ = 1500  # also the envelopes' rate: an impact rings for about a millisecond
_BLOCK_S = 0.1
_MOST_FADED = 1 / 75  # of a short piece, at either end
_GROUPS = 8  # of lines in a slice, and of an envelope spectrum's, that share a noise floor
_QUANTILES = np.array([0.3, 0.9, 0.98])
_RANGES_HZ = (6, 45, 150)
_HARMONICS = np.arange(1, 5)
_TINY = np.float32(1e-20)


def impacts(signal: Signal) -> Floats:
    """Shape (BANDS + 1, TRAITS); the last row is of all bands together. Zero if unheard."""
    if signal.duration_s < _BLOCK_S / 2 or signal.rate_hz < BEARING_RATE_HZ or not signal.rms:
        return np.zeros((BANDS + 1, TRAITS), np.float32)
    bank = _bank(len(signal.samples), signal.rate_hz)
    pieces = signal.pieces(bank.cut)
    peaks, lines = [], np.zeros((), np.float32)
    for piece in pieces:
        envelopes, freedom = bank.envelopes(piece)
        own_peaks, evened = _peakiness(envelopes, freedom, bank.blocks)
        peaks.append(own_peaks)
        lines = lines + power_spectra(evened, bank.padded)
    peak = np.sort(np.concatenate(peaks, axis=1), axis=1)
    depths = np.asarray(lines * np.float32(4 / evened.shape[1] ** 2 / len(pieces)))
    # A median over the blocks passes over knocks and steps of load; a mean keeps rare strikes.
    columns = (peak[:, (peak.shape[1] - 1) // 2], peak[..., -1].mean(axis=1), *bank.combs(depths))
    return np.column_stack(columns).astype(np.float32)


def _peakiness(envelopes: Floats, freedom: Floats, blocks: int) -> tuple[Floats, Floats]:
    """Each block's peaks over its lulls in dB beyond Gaussian noise's, and the evened envelopes."""
    rows = len(envelopes)
    power = envelopes[:, : envelopes.shape[1] // blocks * blocks].reshape(rows, blocks, -1)
    ranked = np.sort(power)[..., (_QUANTILES * power.shape[2]).astype(int)] + _TINY
    lull = ranked[..., :1]
    chance = scipy.special.gammaincinv(freedom[:, None], _QUANTILES)
    peaks = ranked[..., 1:] / lull * (chance[:, :1] / chance[:, 1:])[:, None]
    evened = np.sqrt(np.minimum(power, 2 * ranked[..., -1:]) + _TINY)
    evened /= evened.mean(axis=2, keepdims=True)
    return 10 * np.log10(peaks), evened.reshape(rows, -1) - 1


class _Bank:
    """Cuts pieces of one length into slices of frequency, and sums their envelopes into bands."""

    def __init__(self, samples: int, rate_hz: float) -> None:
        count = max(1, round(samples / rate_hz / PIECE_S))
        frames = -(-samples // count)
        size = scipy.fft.next_fast_len(frames, real=True)
        faded = min(round(FADE_S * rate_hz), math.ceil(_MOST_FADED * frames))
        self.cut = Cut(count, frames, size, faded)
        top = int(size * TOP_BAND)
        slices = int(rate_hz * TOP_BAND / _SLICE_HZ + 0.25)
        # What is left over lies at the bottom, among the shaft's own tones.
        self._width = _GROUPS * scipy.fft.prev_fast_len((top - size // 100) // slices // _GROUPS)
        bottom = top - slices * self._width
        ends = max(2, round(faded * self._width / size))
        self._kept = slice(ends, self._width * frames // size - ends)
        self._starts = bottom + self._width * np.arange(slices)
        self.blocks = max(1, round(frames / rate_hz / _BLOCK_S))
        self.padded = 2 * self._width

        edges = np.array(band_edges_hz(TOP_BAND * rate_hz, BANDS)) * size / rate_hz
        edges = np.rint((edges - bottom) / self._width)
        low = edges[:-1].clip(0, slices - 1)[:, None]
        place = np.arange(slices)
        inside = (low <= place) & (place < np.maximum(edges[1:, None], low + 1))
        self._sums = np.vstack([inside, np.ones(slices)]).astype(np.float32)

        step_hz = rate_hz / size / 2
        firsts = [max(round(hz / step_hz), 3 * (n + 2)) for n, hz in enumerate(_RANGES_HZ)]
        self._ranges = list(map(slice, firsts, [*firsts[1:], self._width]))
        # Harmonics beyond half the envelopes' rate fold back, and are looked for there.
        folded = (np.outer(_HARMONICS, np.arange(self._width)) + self._width) % self.padded
        self._teeth = np.abs(folded - self._width).clip(max=self._width - 1)

    def envelopes(self, piece: Piece) -> tuple[Floats, Floats]:
        """Each band's power over time, and how many independent slices it is worth."""
        group = self._width // _GROUPS
        power = piece.group_power(self._starts, _GROUPS, group).reshape(-1, group)
        power += _TINY
        mean = np.full(group, 1 / group, np.float32)
        means = power @ mean
        # A tone would mask the strikes, so each group is brought down to the noise between lines.
        gains = np.sqrt(np.exp(np.log(power, out=power) @ mean) / means).reshape(-1, _GROUPS)
        slices = piece.slices(self._starts, gains, group, self._width)[:, self._kept]
        loudness = slices @ np.full(slices.shape[1], 1 / slices.shape[1], np.float32) + _TINY
        shares = self._sums * loudness
        shares[-1] = 1
        shares /= shares.sum(axis=1, keepdims=True)
        return (shares / loudness) @ slices, 1 / np.square(shares).sum(axis=1)

    def combs(self, depths: Floats) -> list[Floats]:
        """For each range of rates: the best comb's height, that of its overtones, and its depth."""
        rows = len(depths)
        depths[:, 0] = depths[:, 1]  # the mean was taken out, so that line is only rounding
        logs = np.log(depths[:, : self._width] + _TINY).reshape(rows, _GROUPS, -1)
        heights = np.log1p(np.exp(logs - logs.mean(axis=2, keepdims=True))).reshape(rows, -1)
        overtones = heights.take(self._teeth[1:], axis=1).sum(axis=1) / 2
        combs, every = heights + overtones, np.arange(rows)
        columns = []
        for rates in self._ranges:
            best = rates.start + combs[:, rates].argmax(axis=1)
            depth = np.sqrt(depths[every, self._teeth[:, best]].sum(axis=0))
            columns += [combs[every, best], overtones[every, best], depth]
        return columns


_bank = lru_cache(maxsize=32)(_Bank)
