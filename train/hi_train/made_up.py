"""Made-up machines, and what speed, load, surroundings and damage do to their sound.

These ranges are the default health recipe's whole idea of a plant. They reach the edge only as
the classifier's weights.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from hi_inference.record import Floats

_LOUDEST_BUZZ_DB = 2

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


@dataclass(frozen=True)
class Buzz:
    """Blows that a healthy machine has: of gears, blades, its drive or its sound bearings."""

    hz: float
    with_speed: bool
    regular: bool
    answer: Spectrum

    def changed(self, make: Maker, spread_db: float) -> "Buzz":
        answer = self.answer * make.colour(spread_db, 5)
        return replace(self, answer=answer / max(1, np.abs(answer).max() / gain(_LOUDEST_BUZZ_DB)))


@dataclass(frozen=True)
class Machine:
    """A healthy machine at one operation.

    Attributes:
        shape: What its own noise is multiplied by, for each frequency. `floor` is the sensor's.
        recorded: Spectra of a real healthy bearing, which then stand in for noise.
        steady: What does not change with the operation, such as a drive or a fan, if there is any.
        sway: The depth to which all of it swells with each turn, and `mesh` times in a turn.
    """

    shaft_hz: float
    shape: Floats
    floor: Floats
    orders: Floats
    heights: Floats
    buzzes: tuple[Buzz, ...]
    sway: NDArray[np.float64]
    mesh: int
    restless: float
    recorded: tuple[Spectrum, ...] = ()
    steady: "Machine | None" = None

    def sound(self, make: Maker) -> Spectrum:
        chance = make.chance
        own = self.recorded[chance.integers(len(self.recorded))] if self.recorded else make.noise()
        shaft_hz = self.shaft_hz * chance.normal(1, 0.002)
        own = own + make.tones(self.orders * shaft_hz, self.heights)
        for buzz in self.buzzes:
            hz = buzz.hz * (shaft_hz if buzz.with_speed else 1)
            blows = make.rhythm(hz, 0.005, 0.3, 0.3, 4) if buzz.regular else make.crackle(hz, 0.5)
            own += blows * buzz.answer * chance.lognormal(0, 0.1 + self.restless)
        if self.sway.any():
            turns = 2 * np.float32(np.pi) * (shaft_hz * make.times + chance.random())
            envelope = 1 + self.sway[0] * np.cos(turns) + self.sway[1] * np.cos(self.mesh * turns)
            own = make.swelling(own, envelope * make.unsteady(8, self.restless))
        wander = make.colour(3 * self.restless + 0.15, 8)
        floor = self.steady.sound(make) if self.steady else 0
        return np.asarray(own * (self.shape * wander) + make.noise() * self.floor + floor, "c8")

    def at_another_load(self, make: Maker) -> "Machine":
        chance, louder_db = make.chance, make.chance.uniform(-12, 17)
        if make.sometimes(0.5):
            steady = self.steady and replace(self.steady, shape=self.steady.shape * gain(louder_db))
            return replace(
                self,
                shape=self.shape * gain(louder_db),
                floor=self.floor * gain(louder_db),
                steady=steady,
            )
        shape = self.shape * gain(louder_db * 0.7) * make.colour(chance.uniform(0, 2.2), 6)
        return self._changed(make, chance.choice([1, chance.uniform(0.96, 1.04)]), shape, 0.5)

    def at_another_speed(self, make: Maker) -> "Machine":
        """The level goes by about 9 dB a doubling: some bands by twice that, some not at all."""
        chance, ratio = make.chance, make.between(0.45, 2.5)
        spread, knots = chance.uniform(0, 0.6), chance.integers(3, 14)
        shares = make.curve(chance.normal(1, spread, knots).clip(-0.1, 1.8))
        shape = self.shape * gain(shares * np.log2(ratio) * chance.uniform(4, 11))
        return self._changed(make, ratio, shape * make.colour(chance.uniform(0, 1.5), 40), 1)

    def _changed(self, make: Maker, ratio: float, shape: Floats, much: float) -> "Machine":
        chance = make.chance
        return replace(
            self,
            shaft_hz=self.shaft_hz * ratio,
            shape=shape.astype(np.float32),
            heights=self.heights * gain(chance.normal(0, 5 * much, len(self.heights))),
            buzzes=(
                *(buzz.changed(make, 4 * much) for buzz in self.buzzes),
                *(_buzz(make, 5) for _ in range(make.sometimes(0.25 * much))),
            ),
            sway=(self.sway * chance.lognormal(0, 0.45, 2)).clip(max=0.6),
        )


def machine(make: Maker, recorded: tuple[Spectrum, ...] = ()) -> Machine:
    """One of any kind. `recorded` spectra are white on average, and `shape` gives them colour."""
    chance = make.chance
    shape = make.colour(chance.uniform(1, 7), 6) * make.colour(chance.uniform(0, 4), 45)
    shape *= gain(make.curve([0, chance.uniform(-30, 8)]))
    shape *= 1 + make.between(0.3, 6) * np.abs(make.resonances(3, 100, 1000))
    roll_off = gain(make.curve([0] * 12 + [chance.choice([0, -10, -40])]))
    count = chance.choice([3, 10, 40])
    orders = np.append(np.arange(1, 4), np.rint(np.exp(chance.uniform(1.5, 6, count))))
    heights = gain(chance.uniform(-10, 8 + 20 * chance.random(), len(orders)))
    if make.sometimes(0.3):  # a comb of the shaft's harmonics, as an electric motor has
        orders = np.append(orders, np.arange(4, 300))
        heights = np.append(heights, gain(chance.normal(chance.uniform(-15, 0), 7, 296)))
    heights *= chance.choice([0, 0.2, 1, 1, 1])
    return Machine(
        shaft_hz=make.between(7, 60),
        shape=np.asarray(shape * roll_off, np.float32),
        floor=np.median(shape) * gain(chance.choice([-50, chance.uniform(-25, 5)])) * roll_off,
        orders=orders,
        heights=heights,
        buzzes=tuple(_buzz(make) for _ in range(chance.choice([0, 0, 1, 1, 2, 3]))),
        sway=chance.uniform(0, 0.45, 2) * chance.random(2) ** 0.5 * make.sometimes(0.55),
        mesh=chance.choice([2, round(make.between(3, 25))]),
        restless=make.between(0.02, 0.25),
        recorded=recorded,
        steady=_drive(make, shape * roll_off) if make.sometimes(0.45) else None,
    )


def _drive(make: Maker, housing: Floats) -> Machine:
    """Sound that keeps to the mains, and so stands out more the slower the machine runs."""
    chance, answer = make.chance, np.abs(make.resonances(2, 800, 4000))
    buzz = replace(_buzz(make), hz=2, with_speed=True, regular=True)
    return Machine(
        shaft_hz=chance.choice([50, 60]),
        shape=housing * answer / answer.max() * gain(chance.uniform(-6, 8)),
        floor=0 * housing,
        orders=np.arange(1, 13, dtype=np.float32),
        heights=gain(chance.normal(chance.uniform(-10, 25), 8, 12)),
        buzzes=(buzz,)[: make.sometimes(0.6)],
        sway=chance.uniform(0, 0.3, 2) * [0, make.sometimes(0.5)],
        mesh=2,
        restless=0.05,
    )


def _buzz(make: Maker, fainter_db: float = 0) -> Buzz:
    chance = make.chance
    answer = make.resonances(2, 1000, 8000)
    answer *= gain(chance.uniform(-13, _LOUDEST_BUZZ_DB) - fainter_db) / np.abs(answer).max()
    if make.sometimes(0.3):
        return Buzz(make.between(5, 400), False, False, answer * 0.6)
    if make.sometimes(0.3):
        return Buzz(chance.choice([50, 60, 100, 120, 300, 360]), False, True, answer)
    return Buzz(
        chance.choice([1, 2, make.between(2.5, 25), make.between(2.5, 10)]), True, True, answer
    )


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
