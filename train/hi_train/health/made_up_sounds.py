"""Made-up sounds of damage and of the surroundings.

These ranges, and those of the made-up machines, are the default health recipe's whole idea of a
plant. They reach the edge only as the classifier's weights.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from hi_inference.record import Floats

Chance = np.random.Generator
Spectrum = NDArray[np.complex64]


class Maker:
    """Makes spectra of signals of one rate and length, so that filtering is multiplying."""

    def __init__(self, chance: Chance, rate_hz: float, seconds: float) -> None:
        self.chance, self.rate_hz = chance, rate_hz
        self.frames = 2 * fft.next_fast_len(round(rate_hz * seconds / 2), real=True)
        self.seconds = self.frames / rate_hz
        self.hz = fft.rfftfreq(self.frames, 1 / rate_hz).astype(np.float32)
        self.times = np.arange(self.frames, dtype=np.float32) / np.float32(rate_hz)
        self._warped = np.log1p(self.hz / 3000) / np.log1p(self.hz[-1] / 3000)

    def between(self, low: float, high: float) -> float:
        """Evenly on a logarithmic scale."""
        return float(low * (high / low) ** self.chance.random())

    def sometimes(self, odds: float) -> bool:
        return bool(self.chance.random() < odds)

    def curve(self, values: Any) -> Any:
        """A line through evenly spaced values, from the lowest frequency to the highest."""
        return np.interp(self._warped, np.linspace(0, 1, len(values)), values).astype(np.float32)

    def colour(self, spread_db: float, knots: Any) -> Any:
        return gain(self.curve(self.chance.normal(0, spread_db, knots)))

    def resonances(self, count: Any, narrowest_hz: float, widest_hz: float) -> Spectrum:
        """A housing's answer to a blow."""
        answer = np.zeros(len(self.hz), np.complex64)
        for _ in range(count):
            centre_hz = float(np.interp(self.chance.uniform(0.08, 0.99), self._warped, self.hz))
            width_hz = self.between(narrowest_hz, widest_hz) * max(1, centre_hz / 10_000)
            pole = 1 / (1 + (self.hz - centre_hz) * np.complex64(2j / width_hz))
            answer += self.between(0.2, 1) * (pole * pole if self.sometimes(0.6) else pole)
        return answer

    def noise(self) -> Spectrum:
        return self.chance.standard_normal(2 * len(self.hz), np.float32).view(np.complex64)

    def strikes(self, times: Any, heights: Any) -> Spectrum:
        """Blows at those seconds, as strong on average as `noise`."""
        train = np.zeros(self.frames, np.float32)
        train[(times * self.rate_hz).astype(int) % self.frames] = heights
        train *= np.sqrt(2 / (train @ train + 1e-9))
        return np.asarray(fft.rfft(train))

    def rhythm(self, hz: float, slip: float, scatter: float, load: float, turn: float) -> Spectrum:
        """Regular blows that swell by `load` once in `turn` of them, as in a load zone."""
        numbers = np.arange(max(1, round(hz * self.seconds))) + self.chance.random()
        wander = np.cumsum(self.chance.normal(0, slip / 2, len(numbers)))
        times = (numbers + wander + self.chance.normal(0, slip, len(numbers))) / hz
        swell = 1 + load * np.cos(2 * np.pi * (numbers / turn + self.chance.random()))
        return self.strikes(
            times, swell.clip(min=0) * self.chance.lognormal(0, scatter, len(times))
        )

    def crackle(self, per_second: float, scatter: float) -> Spectrum:
        """Blows at random."""
        count = max(1, self.chance.poisson(per_second * self.seconds))
        heights = self.chance.lognormal(0, scatter, count) * self.chance.choice([-1, 1], count)
        return self.strikes(self.chance.uniform(0, self.seconds, count), heights)

    def swelling(self, spectrum: Spectrum, envelope: Any) -> Spectrum:
        return np.asarray(fft.rfft(fft.irfft(spectrum) * envelope.astype(np.float32)))

    def unsteady(self, hz: float, spread: float) -> Any:
        """An envelope that wanders about `hz` times a second."""
        knots = self.chance.lognormal(0, spread, 2 + round(hz * self.seconds))
        return np.interp(self.times, np.linspace(0, self.seconds, len(knots)), knots).astype("f4")

    def tones(self, hz: Any, heights: Any) -> Spectrum:
        """Each height is of a tone beside the noise in 100 Hz."""
        spectrum = np.zeros(len(self.hz), np.complex64)
        lines = np.rint(np.asarray(hz) * self.seconds).astype(int)
        phases = np.exp(2j * np.pi * self.chance.random(len(lines)))
        inside = lines < len(spectrum)
        spectrum[lines[inside]] = (heights * phases * np.sqrt(200 * self.seconds))[inside]
        return spectrum


def gain(db: Any) -> Any:
    return 10 ** (db / 20)


def defect(make: Maker) -> tuple[Spectrum, float, bool]:
    """The sound of a damaged part, the share of its power in blows, and whether they keep time."""
    chance = make.chance
    answer = make.resonances(chance.integers(1, 6), 200, 4000)
    smear = chance.choice([0, 1, 1]) * chance.uniform(0, 2)  # a worn surface hisses between blows
    if make.sometimes(0.25):
        blows = make.crackle(make.between(25, 500), chance.uniform(0.3, 1))
        blows += smear / 2 * make.noise()
        return (
            make.swelling(blows * answer, make.unsteady(20, chance.uniform(0, 0.8))),
            1 / (1 + smear**2 / 4),
            False,
        )
    blows = make.rhythm(
        make.between(30, 350) if make.sometimes(0.8) else make.between(9, 600),
        slip=make.between(0.002, 0.03),
        scatter=make.between(0.1, 0.7),
        load=chance.choice([0, chance.uniform(0.3, 1.5)]),
        turn=chance.uniform(4, 14),
    )
    return (blows + smear * make.noise()) * answer, 1 / (1 + smear**2), True


def rough_running(make: Maker) -> Spectrum:
    """Blows too many to be told apart, which leave only the housing's resonances."""
    answer = make.resonances(make.chance.integers(1, 4), 250, 1200) ** 1.5
    return make.swelling(make.noise() * answer, make.unsteady(30, make.chance.uniform(0, 0.3)))


def hiss(make: Maker, housing: Floats) -> Spectrum:
    """A hose, a leak or a dry bearing: broad noise, heard directly or through the housing."""
    chance, top_hz = make.chance, float(make.hz[-1])
    high_hz = chance.choice([4 * top_hz, make.between(1500, top_hz)])
    low_hz = min(high_hz / make.between(2.5, 40), 0.65 * top_hz)
    low_hz = chance.choice([low_hz, low_hz, min(make.between(1000, 0.7 * top_hz), high_hz / 2)])
    steep = chance.choice([1, 2, 4, 12])
    hz = np.float64(make.hz) + 1
    shape = ((1 + (low_hz / hz) ** (2 * steep)) * (1 + (hz / high_hz) ** (2 * steep))) ** -0.5
    shape *= make.colour(chance.uniform(0, 3), 4) * housing ** chance.choice([0, 0, 0.5, 1])
    noise = make.noise() * np.float32(shape)
    splutter = chance.choice([0, 1, 1]) * chance.uniform(0, 0.75)
    return make.swelling(noise, make.unsteady(make.between(2, 70), splutter))


def knocks(make: Maker) -> Spectrum:
    """A few blows from outside, each of them ringing or rattling."""
    chance = make.chance
    answer = make.resonances(3, 50, 5000) if make.sometimes(0.6) else make.colour(5, 4)
    envelope = np.zeros(make.frames, np.float32)
    for at_s in chance.uniform(
        0, make.seconds, 1 + chance.poisson(make.between(0.3, 5) * make.seconds)
    ):
        after_s = make.times[int(at_s * make.rate_hz) :] - at_s
        envelope[len(envelope) - len(after_s) :] += np.exp(
            -np.minimum(after_s / make.between(3e-4, 0.03), 30)
        )
    return make.swelling(make.noise(), envelope) * answer
