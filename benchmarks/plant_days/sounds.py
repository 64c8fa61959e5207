"""What a machine and its faults sound like at any speed, ready to be cut into measurements."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.ndimage import gaussian_filter1d

from benchmarks.plant_days.machines import Machine, Record
from hi_daq.source import Samples

DB_PER_DOUBLING = 9.0
_BANDS = 256
_SMOOTHING_BANDS = 2.0
_CUT_OFF_HZ = 300.0  # a sharper edge would ring after each impact


@dataclass(frozen=True)
class Sound:
    """Samples, and the frames at which a measurement may begin in them."""

    samples: Samples
    starts: Sequence[int]
    frames: int

    def excerpt(self, chance: np.random.Generator) -> Samples:
        start = self.starts[int(chance.random() * len(self.starts))]
        return self.samples[start : start + self.frames]

    def half(self, *, second: bool) -> "Sound":
        middle = len(self.samples) // 2
        first, last = np.searchsorted(np.asarray(self.starts), [middle - self.frames + 1, middle])
        return Sound(
            self.samples, self.starts[last:] if second else self.starts[:first], self.frames
        )


def healthy_rms(machine: Machine, rpm: float) -> float:
    """That of the nearest real speed, and `DB_PER_DOUBLING` from there."""
    if any(rpm == each.rpm for each in machine.loads):
        rpm = machine.rpm
    record = _nearest(machine.speeds, rpm)
    gain_db = DB_PER_DOUBLING * np.log2(rpm / record.rpm)
    return float(_rms(record, machine.rate_hz) * 10 ** (gain_db / 20))


@lru_cache(48)
def healthy_sounds(machine: Machine, rpm: float, tilt_db: float) -> tuple[Sound, Sound]:
    """Two stretches that share no sample, of RMS 1 together: one to learn and one to judge.

    Resampling moves resonances, which a real change of speed does not. So a made speed is
    filtered back to the smoothed spectrum of its record.

    Args:
        tilt_db: How much the highest frequency gains over the lowest.
    """
    record = _nearest((*machine.speeds, *(e for e in machine.loads if e.rpm == rpm)), rpm)
    original = _spectrum(record, machine.rate_hz)
    spectrum = _sped_up(original, rpm / record.rpm)
    if rpm != record.rpm:
        if len(spectrum) > len(original):
            _fill_with_noise(spectrum, len(original))
        wanted = _smoothed_log(original)
        for _ in range(2):
            spectrum *= _curve(np.exp((wanted - _smoothed_log(spectrum)) / 2), len(spectrum))
    if tilt_db:
        spectrum *= _curve(10 ** (np.linspace(0, tilt_db, _BANDS) / 20), len(spectrum))
    sound = _sound(machine, record, spectrum)
    return sound.half(second=False), sound.half(second=True)


@lru_cache(48)
def faulty_sound(machine: Machine, label: str, rpm: float) -> Sound:
    """The fault's record nearest in speed, of RMS 1. Only for a made speed is it resampled."""
    record = _nearest((each for each in machine.faults if each.label == label), rpm)
    real = any(rpm == each.rpm for each in (*machine.speeds, *machine.loads))
    spectrum = _sped_up(_spectrum(record, machine.rate_hz), 1 if real else rpm / record.rpm)
    return _sound(machine, record, spectrum)


def _nearest(records: Iterable[Record], rpm: float) -> Record:
    return min(records, key=lambda record: abs(np.log(rpm / record.rpm)))


@cache
def _rms(record: Record, rate_hz: int) -> float:
    return float(record.read(rate_hz).std())


@lru_cache(16)
def _spectrum(record: Record, rate_hz: int) -> np.ndarray:
    samples = record.read(rate_hz)
    if record.snapshots and record.defect != "none":  # wear grows, but a day's fault has one level
        snapshots = samples.reshape(len(record.snapshots), -1)
        samples = (snapshots / snapshots.std(axis=1, keepdims=True)).ravel()
    return rfft(samples[: len(samples) // 2 * 2])


def _sped_up(spectrum: np.ndarray, ratio: float) -> np.ndarray:
    """The spectrum of the same signal in fewer samples, or in more."""
    steps = len(spectrum) - 1
    resized = np.zeros(1 + (steps if ratio == 1 else next_fast_len(round(steps / ratio))), "c8")
    resized[: len(spectrum)] = spectrum[: len(resized)]
    return resized


def _fill_with_noise(spectrum: np.ndarray, start: int) -> None:
    """Continue the top end into the band that slowing down has emptied."""
    top = np.abs(spectrum[start - start // _BANDS : start])
    noise = np.random.default_rng(start).standard_normal(2 * (len(spectrum) - start), np.float32)
    spectrum[start:] = noise.view("c8") * np.sqrt(np.mean(top**2) / 2)


def _smoothed_log(spectrum: np.ndarray) -> np.ndarray:
    """The logarithm of the power in `_BANDS` equal bands."""
    edges = np.linspace(0, len(spectrum), _BANDS, endpoint=False).astype(int)
    power = np.add.reduceat(np.abs(spectrum) ** 2, edges)
    return gaussian_filter1d(np.log(power / power.sum()), _SMOOTHING_BANDS, mode="nearest")


def _curve(gains: np.ndarray, bins: int) -> Samples:
    centres = (np.arange(_BANDS) + 0.5) * bins / _BANDS
    return np.interp(np.arange(bins), centres, gains).astype(np.float32)


def _sound(machine: Machine, record: Record, spectrum: np.ndarray) -> Sound:
    if machine.band_hz:
        hz = np.linspace(0, machine.rate_hz / 2, len(spectrum), dtype=np.float32)
        spectrum = spectrum * np.clip((machine.band_hz - hz) / _CUT_OFF_HZ, 0, 1)
    samples = irfft(spectrum)
    samples /= samples.std()
    last = len(samples) - machine.frames
    if record.snapshots:  # begin where a snapshot does, to cross as few seams as can be
        starts = np.linspace(0, len(samples), len(record.snapshots), endpoint=False).astype(int)
    else:
        starts = np.arange(0, last + 1, 16)
    return Sound(samples, starts[starts <= last], machine.frames)
