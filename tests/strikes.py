"""Signals whose strikes are known, and the verdict on them."""

import numpy as np
from scipy import fft

from hi_inference.diagnosis import diagnose_spectra
from hi_inference.envelope import envelopes_of
from hi_inference.gathering import Gathering


def strikes(hz, *, rate_hz=48_000, seconds=1.0, ring_hz=5000, load_hz=0, slip=0.005, seed=0):
    """Noise, and a resonance struck `hz` times a second, harder once in each cycle of `load_hz`."""
    rng = np.random.default_rng(seed)
    frames = round(rate_hz * seconds)
    count = int(hz * seconds)
    times = (np.arange(count) + 0.5 + rng.normal(0, slip, count)) / hz
    train = np.zeros(frames)
    train[(times * rate_hz).astype(int)] = 1 + 0.8 * np.cos(2 * np.pi * load_hz * times)
    after = np.arange(rate_hz // 100) / rate_hz
    ring = np.exp(-0.3 * ring_hz * after) * np.sin(2 * np.pi * ring_hz * after)
    rung = fft.irfft(fft.rfft(train) * fft.rfft(ring, frames), frames)
    return (rung / rung.std() + rng.normal(size=frames)).astype(np.float32)


def verdict_on(signal, rotation, orders):
    gathering = Gathering()
    gathering.add(envelopes_of(signal, rotation.top_hz(orders)), rotation, follows=False)
    return diagnose_spectra(*gathering.spectra(orders), orders)
