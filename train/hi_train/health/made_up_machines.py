"""Made-up healthy machines, and what speed and load do to their sound."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hi_inference.record import Floats
from hi_train.health.made_up_sounds import Maker, Spectrum, gain

_LOUDEST_BUZZ_DB = 2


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
class MadeUpMachine:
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
    steady: "MadeUpMachine | None" = None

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

    def at_another_load(self, make: Maker) -> "MadeUpMachine":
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

    def at_another_speed(self, make: Maker) -> "MadeUpMachine":
        """The level goes by about 9 dB a doubling: some bands by twice that, some not at all."""
        chance, ratio = make.chance, make.between(0.45, 2.5)
        spread, knots = chance.uniform(0, 0.6), chance.integers(3, 14)
        shares = make.curve(chance.normal(1, spread, knots).clip(-0.1, 1.8))
        shape = self.shape * gain(shares * np.log2(ratio) * chance.uniform(4, 11))
        return self._changed(make, ratio, shape * make.colour(chance.uniform(0, 1.5), 40), 1)

    def _changed(self, make: Maker, ratio: float, shape: Floats, much: float) -> "MadeUpMachine":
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


def machine(make: Maker, recorded: tuple[Spectrum, ...] = ()) -> MadeUpMachine:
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
    return MadeUpMachine(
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


def _drive(make: Maker, housing: Floats) -> MadeUpMachine:
    """Sound that keeps to the mains, and so stands out more the slower the machine runs."""
    chance, answer = make.chance, np.abs(make.resonances(2, 800, 4000))
    buzz = replace(_buzz(make), hz=2, with_speed=True, regular=True)
    return MadeUpMachine(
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
