"""Made-up sounds of a plant, which say nothing about the bearing."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.fft import irfft, rfft, rfftfreq

from benchmarks.plant_days.sounds import Sound

_MEASUREMENTS = 12  # a noise is this many measurements long


@dataclass(frozen=True)
class Noise:
    """A sound beside the machine's own.

    Attributes:
        kind: `wash-down`, `knocks`, `neighbour` or `sensor`.
        level_db: Its RMS, or the peak of its loudest knock, over the machine's usual RMS.
        seed: Decides its spectrum and its rhythm.
    """

    kind: str
    level_db: float
    seed: int
    start_s: float = -np.inf
    end_s: float = np.inf


@lru_cache(8)
def noise_sound(kind: str, seed: int, rate_hz: int, frames: int) -> Sound:
    """At a level of 0 dB."""
    make = {"wash-down": _wash_down, "knocks": _knocks, "neighbour": _neighbour, "sensor": _white}
    samples = make[kind](np.random.default_rng(seed), rate_hz, frames)
    samples /= np.abs(samples).max() if kind == "knocks" else samples.std()
    return Sound(samples.astype(np.float32), range(len(samples) - frames), frames)


def _white(chance: np.random.Generator, rate_hz: int, frames: int) -> np.ndarray:
    return chance.standard_normal(_MEASUREMENTS * frames, np.float32)


def _band(white: np.ndarray, rate_hz: int, low_hz: float, high_hz: float) -> np.ndarray:
    """Of RMS 1, falling by 12 dB an octave on both sides."""
    hz = rfftfreq(len(white), 1 / rate_hz)
    shaped = irfft(
        rfft(white) * hz**2 / np.hypot(hz**2, low_hz**2) / np.hypot(1, (hz / high_hz) ** 2)
    )
    return shaped / shaped.std()


def _wash_down(chance: np.random.Generator, rate_hz: int, frames: int) -> np.ndarray:
    """Hiss over two to five octaves, which splutters by up to 5 dB RMS at up to 3-30 Hz."""
    high_hz = rate_hz * chance.uniform(0.15, 0.5)
    hiss = _band(
        _white(chance, rate_hz, frames), rate_hz, high_hz / 2 ** chance.uniform(2, 5), high_hz
    )
    splutter = _band(_white(chance, rate_hz, frames), rate_hz, 0.5, chance.uniform(3, 30))
    return hiss * 10 ** (splutter * chance.uniform(0, 5) / 20)


def _neighbour(chance: np.random.Generator, rate_hz: int, frames: int) -> np.ndarray:
    """Another healthy machine, through the floor: a roar that beats with its shaft, and tones."""
    roar = _band(_white(chance, rate_hz, frames), rate_hz, 20, chance.uniform(500, 4000))
    turns = 2 * np.pi * chance.uniform(12, 50) * np.arange(len(roar)) / rate_hz
    orders = (1, 2, 3, chance.integers(7, 40))
    tones = sum(chance.uniform(0.1, 0.7) * np.sin(order * turns) for order in orders)
    return roar * (1 + chance.uniform(0, 0.2) * np.sin(turns)) + tones


def _knocks(chance: np.random.Generator, rate_hz: int, frames: int) -> np.ndarray:
    """Blows at random, 0.1 to 0.7 to a measurement. Each rings for some ms, and may bounce."""
    measurements = 10 * _MEASUREMENTS
    time_s = np.arange(rate_hz // 20) / rate_hz
    samples = np.zeros(measurements * frames + rate_hz, np.float32)
    for _ in range(round(measurements * chance.uniform(0.1, 0.7))):
        modes_hz = chance.uniform(300, 0.4 * rate_hz, (3, 1))
        ring = np.sin(2 * np.pi * modes_hz * time_s).sum(axis=0)
        ring *= np.exp(-time_s / chance.uniform(0.001, 0.008)) * 10 ** chance.uniform(-0.5, 0)
        at = chance.integers(measurements * frames)
        for bounce in range(chance.integers(1, 4)):
            samples[at : at + len(ring)] += ring * 0.5**bounce
            at += round(chance.uniform(0.04, 0.2) * rate_hz)
    return samples
