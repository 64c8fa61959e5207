"""Measuring made-up machines, to give the default health classifier its examples."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from hi_inference.contrast import contrast, features
from hi_inference.evidence import Evidence, gather, level_edges_hz, worst_db
from hi_inference.operating_state import OperatingState, new_state
from hi_inference.record import Floats
from hi_inference.signal import Signal
from hi_train.health import made_up_machines, made_up_sounds
from hi_train.health.made_up_machines import MadeUpMachine
from hi_train.health.made_up_sounds import Maker, Spectrum, gain
from hi_train.health.targets import NO_SIGN, Example, Heard, judged

_RATES_HZ = (
    10_000,
    12_000,
    16_000,
    20_000,
    20_000,
    25_600,
    25_600,
    48_000,
    51_200,
    100_000,
    204_800,
)
_SECONDS = (0.03, 0.1, 0.1, 0.1, 0.25, 0.25, 0.5, 1, 1, 1, 1, 1, 1, 2)


_MOST_FRAMES = 52_000
_MEMBERS = 6
_HEARD = 10  # measurements at each operation
_SOUNDS = {"none": 4, "knocks": 2, "hiss": 6, "step": 1, "defect": 8, "rough": 2, "worn": 2}


@dataclass(frozen=True)
class LifeExcerpt:
    """Measurements of a real life that follow one another, shape (n, frames)."""

    rate_hz: float
    samples: Floats


def evidence_of(signal: Signal) -> Evidence:
    return gather(signal, features(signal))


def machine_examples(
    seed: Sequence[int], background: LifeExcerpt | None, worn: LifeExcerpt | None
) -> list[Example]:
    """One machine at three operations, each heard with many sounds and judged by each state.

    It has the sound of a real `background` if one is given. `worn` is of a real failing bearing.
    """
    chance = np.random.default_rng(seed)
    rate_hz = background.rate_hz if background else chance.choice(_RATES_HZ)
    make = Maker(chance, rate_hz, min(chance.choice(_SECONDS), _MOST_FRAMES / rate_hz))
    first = _real_machine(make, background) if background else made_up_machines.machine(make)
    machines = [first, first.at_another_speed(make), first.at_another_load(make)]
    states, members = zip(*(_learned(make, machine) for machine in machines), strict=True)
    stranger, _ = _learned(make, made_up_machines.machine(make))
    sounds = [sound for sound in Counter(_SOUNDS).elements() if worn or sound != "worn"]
    # Nearly every change of speed is a healthy one, and a false alarm costs the most.
    examples: list[Example] = [
        (contrast(member, states[other]), NO_SIGN)
        for own, other in ((0, 1), (1, 0), (1, 2), (2, 1))
        for member in members[own][:-1]
    ]
    for machine, own in zip(machines, states, strict=True):
        for sound in chance.choice(sounds, _HEARD):
            heard = _heard(make, machine, own, sound, machines[chance.integers(3)], worn)
            others = [
                (state, math.isclose(other.shaft_hz, machine.shaft_hz, rel_tol=0.05))
                for other, state in zip(machines, states, strict=True)
                if other is not machine
            ]
            examples += judged(make, heard, own, others)
            if sound == "none":  # a standstill, beside a state of other and louder sound
                over_db = stranger.severity_db(heard.evidence.bands_db) + chance.uniform(-5, 8)
                examples.append((contrast(heard.evidence, stranger, over_db), NO_SIGN))
    return examples


def _joined(make: Maker, stretch: LifeExcerpt) -> Spectrum:
    """Its measurements end to end in any order, played at the maker's rate."""
    count, frames = stretch.samples.shape
    rows = stretch.samples[np.resize(make.chance.permutation(count), -(-make.frames // frames))]
    return np.asarray(fft.rfft((rows - rows.mean(axis=1, keepdims=True)).ravel()[: make.frames]))


def _real_machine(make: Maker, background: LifeExcerpt) -> MadeUpMachine:
    """A real bearing in its own colour or a made-up one."""
    spectra = np.array([_joined(make, background) for _ in range(3 * _MEMBERS)])
    power = np.square(np.abs(spectra), dtype=float).mean(axis=0)
    colour = np.float32(
        np.sqrt(uniform_filter1d(power, 1 + round(200 * make.seconds)).clip(1e-20) / 2)
    )
    machine = made_up_machines.machine(make, tuple(spectra / colour))
    if make.sometimes(0.5):
        return machine
    plain = {"heights": 0 * machine.heights, "buzzes": machine.buzzes[:1]}
    return replace(machine, shape=colour, steady=None, floor=colour / 100, **plain)  # type: ignore[arg-type]


def _measured(make: Maker, spectrum: Spectrum, share: float = 1) -> Evidence:
    samples = fft.irfft(spectrum)
    return evidence_of(Signal(samples[: max(256, round(share * len(samples)))], make.rate_hz))


def _learned(make: Maker, machine: MadeUpMachine) -> tuple[OperatingState, list[Evidence]]:
    """A state and its members: now and then shorter than are judged, or the last with a knock."""
    share = make.between(0.15, 1) if make.sometimes(0.1) else 1
    sounds = [machine.sound(make) for _ in range(_MEMBERS)]
    if make.sometimes(0.15):
        sounds[-1] += made_up_sounds.knocks(make) * machine.shape * make.between(0.3, 3)
    members = [_measured(make, sound, share) for sound in sounds]
    state = new_state(0, members[0])
    for member in members:
        state = state.joined_by(member)
    return state, members


def _heard(
    make: Maker,
    machine: MadeUpMachine,
    state: OperatingState,
    sound: str,
    other: MadeUpMachine,
    worn: LifeExcerpt | None,
) -> Heard:
    chance, healthy, blows, regular = make.chance, machine.sound(make), 0.0, False
    if sound == "none":
        return Heard(_measured(make, healthy), sound)
    if sound == "step":
        before = make.times < chance.uniform(0, make.seconds)
        both = make.swelling(healthy, before) + make.swelling(other.sound(make), ~before)
        return Heard(_measured(make, both), sound)
    if sound == "defect":
        added, blows, regular = made_up_sounds.defect(make)
        added = added * machine.shape ** chance.choice([0, 0.5, 1])
        strength_db = chance.uniform(-14, 14) if make.sometimes(0.6) else chance.uniform(5, 45)
    elif sound == "worn" and worn:
        added, strength_db = _joined(make, worn) * make.colour(2, 6), chance.uniform(0, 30)
    elif sound == "rough":
        added, strength_db = made_up_sounds.rough_running(make), chance.uniform(0, 32)
    else:
        added = (
            made_up_sounds.hiss(make, machine.shape)
            if sound == "hiss"
            else made_up_sounds.knocks(make)
        )
        strength_db = chance.uniform(-3, 40)
    signal = Signal(fft.irfft(added), make.rate_hz)
    over_db = signal.band_levels(level_edges_hz(make.rate_hz)) - state.healthy_db.clip(
        state.floor_db
    )
    whole = healthy + added * float(gain(strength_db - worst_db(over_db)))
    if sound != "knocks" and make.sometimes(0.05):
        whole += made_up_sounds.knocks(make) * machine.shape * make.between(1, 30)
    return Heard(_measured(make, whole), sound, strength_db, blows, regular)
