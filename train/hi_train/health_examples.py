"""What the default health classifier is taught from made-up machines.

An example is a `contrast` with a target for each of `SIGNS`, for the worse of the first two,
and for the worst of all. Targets are soft: each rises from
0.1 to 0.9 over 9 dB or more of the added sound's strength, which makes the HI a curve.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft, special
from scipy.ndimage import uniform_filter1d

from hi_inference.bands import smoother
from hi_inference.baseline import OperatingState, new_state
from hi_inference.contrast import contrast, features
from hi_inference.evidence import LEVELS, Evidence, gather, level_edges_hz, worst_db
from hi_inference.record import Floats
from hi_inference.signal import Signal
from hi_train import made_up
from hi_train.made_up import Machine, Maker, Spectrum, gain

SIGNS = ("impacts", "ringing", "friction")
UNKNOWN = -1.0
"""The target of a sign that an example says nothing about."""

_HEALTHY = (0, 0, 0, UNKNOWN, UNKNOWN)

Example = tuple[Floats, Sequence[float]]

LIMITS_DB = {
    "regular_impacts": -6.0,
    "irregular_impacts": 0.0,
    "blows_at_another_speed": -2.5,
    "rise_at_another_speed": 7.0,
    "impacts_with_no_baseline": 5.0,
    "tenfold_shorter": 9.0,
    "ringing": 10.5,
    "recorded_wear": 7.5,
    "hiss": 6.5,
    "creep": 5.6,
    "creep_of_all_bands": 10.0,
    "jump_of_all_bands": 24.0,
}
"""Where each target is one half: a sound's strength over the healthy one in its best band."""

_SOFT_DB = 2.0
_STRETCH = 1.7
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
_DOUBT_DB = 2
_SHORT_DB = 7
_MOST_FRAMES = 52_000
_MEMBERS = 6
_HEARD = 10  # measurements at each operation
_SOUNDS = {"none": 4, "knocks": 2, "hiss": 6, "step": 1, "defect": 8, "rough": 2, "worn": 2}


@dataclass(frozen=True)
class Stretch:
    """Measurements of a real life that follow one another, shape (n, frames)."""

    rate_hz: float
    samples: Floats


def evidence_of(signal: Signal) -> Evidence:
    return gather(signal, features(signal))


def soft(db: float, limit: str, shift_db: float = 0) -> float:
    over = (db - LIMITS_DB[limit] - shift_db) / _SOFT_DB
    # The faintest impacts cannot be heard at all, so their curve has its length above the limit.
    return float(special.expit(min(over, over / _STRETCH) if limit == "regular_impacts" else over))


def machine_examples(
    seed: Sequence[int], background: Stretch | None, worn: Stretch | None
) -> list[Example]:
    """One machine at three operations, each heard with many sounds and judged by each state.

    It has the sound of a real `background` if one is given. `worn` is of a real failing bearing.
    """
    chance = np.random.default_rng(seed)
    rate_hz = background.rate_hz if background else chance.choice(_RATES_HZ)
    make = Maker(chance, rate_hz, min(chance.choice(_SECONDS), _MOST_FRAMES / rate_hz))
    first = _real_machine(make, background) if background else made_up.machine(make)
    machines = [first, first.at_another_speed(make), first.at_another_load(make)]
    states, members = zip(*(_learned(make, machine) for machine in machines), strict=True)
    stranger, _ = _learned(make, made_up.machine(make))
    sounds = [sound for sound in Counter(_SOUNDS).elements() if worn or sound != "worn"]
    # Nearly every change of speed is a healthy one, and a false alarm costs the most.
    examples: list[Example] = [
        (contrast(member, states[other]), _HEALTHY)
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
            examples += _judged(make, heard, own, others)
            if sound == "none":  # a standstill, beside a state of other and louder sound
                over_db = stranger.severity_db(heard.evidence.bands_db) + chance.uniform(-5, 8)
                examples.append((contrast(heard.evidence, stranger, over_db), _HEALTHY))
    return examples


@dataclass(frozen=True)
class _Heard:
    """A measurement with an added `sound`, which is `strength_db` over the healthy signal."""

    evidence: Evidence
    sound: str
    strength_db: float = -math.inf
    blows: float = 0
    regular: bool = False

    @property
    def blows_db(self) -> float:
        """A defect's `blows`, which are that share of it, over all the rest."""
        return -10 * math.log10((10 ** (-self.strength_db / 10) + 1 - self.blows) / self.blows)


def _joined(make: Maker, stretch: Stretch) -> Spectrum:
    """Its measurements end to end in any order, played at the maker's rate."""
    count, frames = stretch.samples.shape
    rows = stretch.samples[np.resize(make.chance.permutation(count), -(-make.frames // frames))]
    return np.asarray(fft.rfft((rows - rows.mean(axis=1, keepdims=True)).ravel()[: make.frames]))


def _real_machine(make: Maker, background: Stretch) -> Machine:
    """A real bearing in its own colour or a made-up one."""
    spectra = np.array([_joined(make, background) for _ in range(3 * _MEMBERS)])
    power = np.square(np.abs(spectra), dtype=float).mean(axis=0)
    colour = np.float32(
        np.sqrt(uniform_filter1d(power, 1 + round(200 * make.seconds)).clip(1e-20) / 2)
    )
    machine = made_up.machine(make, tuple(spectra / colour))
    if make.sometimes(0.5):
        return machine
    plain = {"heights": 0 * machine.heights, "buzzes": machine.buzzes[:1]}
    return replace(machine, shape=colour, steady=None, floor=colour / 100, **plain)  # type: ignore[arg-type]


def _measured(make: Maker, spectrum: Spectrum, share: float = 1) -> Evidence:
    samples = fft.irfft(spectrum)
    return evidence_of(Signal(samples[: max(256, round(share * len(samples)))], make.rate_hz))


def _learned(make: Maker, machine: Machine) -> tuple[OperatingState, list[Evidence]]:
    """A state and its members: now and then shorter than are judged, or the last with a knock."""
    share = make.between(0.15, 1) if make.sometimes(0.1) else 1
    sounds = [machine.sound(make) for _ in range(_MEMBERS)]
    if make.sometimes(0.15):
        sounds[-1] += made_up.knocks(make) * machine.shape * make.between(0.3, 3)
    members = [_measured(make, sound, share) for sound in sounds]
    state = new_state(0, members[0])
    for member in members:
        state = state.joined_by(member)
    return state, members


def _heard(
    make: Maker,
    machine: Machine,
    state: OperatingState,
    sound: str,
    other: Machine,
    worn: Stretch | None,
) -> _Heard:
    chance, healthy, blows, regular = make.chance, machine.sound(make), 0.0, False
    if sound == "none":
        return _Heard(_measured(make, healthy), sound)
    if sound == "step":
        before = make.times < chance.uniform(0, make.seconds)
        both = make.swelling(healthy, before) + make.swelling(other.sound(make), ~before)
        return _Heard(_measured(make, both), sound)
    if sound == "defect":
        added, blows, regular = made_up.defect(make)
        added = added * machine.shape ** chance.choice([0, 0.5, 1])
        strength_db = chance.uniform(-14, 14) if make.sometimes(0.6) else chance.uniform(5, 45)
    elif sound == "worn" and worn:
        added, strength_db = _joined(make, worn) * make.colour(2, 6), chance.uniform(0, 30)
    elif sound == "rough":
        added, strength_db = made_up.rough_running(make), chance.uniform(0, 32)
    else:
        added = made_up.hiss(make, machine.shape) if sound == "hiss" else made_up.knocks(make)
        strength_db = chance.uniform(-3, 40)
    signal = Signal(fft.irfft(added), make.rate_hz)
    over_db = signal.band_levels(level_edges_hz(make.rate_hz)) - state.healthy_db.clip(
        state.floor_db
    )
    whole = healthy + added * float(gain(strength_db - worst_db(over_db)))
    if sound != "knocks" and make.sometimes(0.05):
        whole += made_up.knocks(make) * machine.shape * make.between(1, 30)
    return _Heard(_measured(make, whole), sound, strength_db, blows, regular)


def _judged(
    make: Maker, heard: _Heard, own: OperatingState, others: list[tuple[OperatingState, bool]]
) -> Iterator[Example]:
    """By its own state, by another, by one that has crept or is far quieter, and by none.

    Each of the `others` comes with whether it is of the same speed.
    """
    chance, evidence = make.chance, heard.evidence
    struck, rung, risen, *worst = targets = _targets(heard, 0)
    yield contrast(evidence, own), targets
    for other, same_speed in (
        others if heard.sound == "none" else [others[chance.integers(len(others))]]
    ):
        doubt_db = _DOUBT_DB * (2 - same_speed) + _shortness_db(evidence) / 3
        yield (
            contrast(evidence, other),
            _targets(heard, doubt_db, None if same_speed else other.severity_db(evidence.bands_db)),
        )
    for _ in range(2 if heard.sound == "none" else make.sometimes(0.3)):
        creep_db, friction = _creep(make)
        state = own.model_copy(update={"healthy_db": own.healthy_db - creep_db})
        yield contrast(evidence, state), (struck, rung, _worse(risen, friction), *worst)
    if make.sometimes(0.1):  # as after greasing
        state = own.model_copy(update={"recent_db": own.recent_db + _creep(make)[0]})
        yield contrast(evidence, state), _targets(heard, _DOUBT_DB * (heard.sound == "defect"))
    if heard.sound == "none":  # on a slow ramp, which its state has followed for a little
        apart_db = others[0][0].healthy_db - own.healthy_db
        share = min(1, chance.uniform(0, 2) / np.abs(np.median(apart_db)))
        state = own.model_copy(update={"healthy_db": own.healthy_db + share * apart_db})
        yield contrast(evidence, state), targets
    if heard.sound == "defect" and make.sometimes(0.4):  # grown slowly
        grown = min(1, 4 / max(1, own.severity_db(evidence.bands_db))) * chance.random() ** 0.5
        recent_db = own.recent_db + grown * (evidence.bands_db - own.recent_db)
        yield contrast(evidence, own.model_copy(update={"recent_db": recent_db})), targets
    if make.sometimes(0.25):
        jump_db = chance.uniform(-25, 45)
        risen = _worse(risen, soft(jump_db, "jump_of_all_bands"))
        yield contrast(evidence, own, -jump_db), (struck, rung, risen, *worst)
    if make.sometimes(0.4) and heard.sound != "worn":
        short_db = 2 * _shortness_db(evidence)
        alone = heard.regular and soft(heard.blows_db, "impacts_with_no_baseline", short_db)
        yield contrast(evidence, None), (alone, *_HEALTHY[1:])
    if make.sometimes(0.1):
        stored = own.model_copy(update={"features": None, "deviations": None})
        yield contrast(evidence, stored), _targets(heard, _DOUBT_DB)


def _targets(heard: _Heard, doubt_db: float, risen_db: float | None = None) -> tuple[float, ...]:
    """`doubt_db` is how much more it takes beside a state that is not quite the machine's.

    `risen_db` is the rise over a state of another speed.
    """
    db, short_db = heard.strength_db - doubt_db, _shortness_db(heard.evidence)
    if heard.sound == "defect":
        struck = soft(db, "regular_impacts" if heard.regular else "irregular_impacts", short_db)
        if risen_db is not None:
            # A healthy machine's own buzz comes and goes with the speed, and stands out when all
            # else falls. So the less has risen, the plainer the blows must be.
            risen = soft(min(db + _DOUBT_DB, risen_db), "rise_at_another_speed", short_db / 2)
            shift_db = short_db / 2 + 2 * _DOUBT_DB * (1 - risen)
            plain = soft(heard.blows_db, "blows_at_another_speed", shift_db)
            struck = min(struck, max(plain, risen))
        return struck, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN
    if heard.sound == "worn":
        # Only where a measurement is too short to hear strikes may its shape alone be enough.
        worn = soft(db, "recorded_wear")
        return UNKNOWN, UNKNOWN, UNKNOWN, worn if short_db > _SHORT_DB else UNKNOWN, worn
    if heard.sound == "rough":
        return 0, soft(db, "ringing", short_db / 3), UNKNOWN, UNKNOWN, UNKNOWN
    if heard.sound == "knocks" and db > LIMITS_DB["hiss"]:
        return 0, 0, UNKNOWN, UNKNOWN, UNKNOWN
    return 0, 0, soft(db, "hiss") * (heard.sound == "hiss"), UNKNOWN, UNKNOWN


def _shortness_db(evidence: Evidence) -> float:
    return -LIMITS_DB["tenfold_shorter"] * math.log10(min(evidence.duration_s, 1))


def _worse(target: float, other: float) -> float:
    return UNKNOWN if target == UNKNOWN and other < 0.9 else max(target, other)


def _creep(make: Maker) -> tuple[Floats, float]:
    """A slow change of each band in dB, and how much friction it shows."""
    chance, bands = make.chance, np.arange(LEVELS)

    def bump(height_db: float) -> Floats:
        place, width = chance.uniform(-5, LEVELS + 5), make.between(3, 40)
        return np.float32(height_db * np.exp(-(((bands - place) / width) ** 2)))  # type: ignore[return-value]

    creep_db = bump(chance.uniform(0, chance.choice([12, 12, 30]))) + bump(
        -15 * chance.random() ** 2
    )
    creep_db += chance.choice([0, chance.uniform(-8, 16)]) + chance.normal(
        0, chance.random(), LEVELS
    )
    outline_db = smoother(LEVELS) @ creep_db
    common = max(0, outline_db.min()) * (1 - LIMITS_DB["creep"] / LIMITS_DB["creep_of_all_bands"])
    friction = soft(2 * (outline_db.max() - common), "creep", LIMITS_DB["creep"])
    return creep_db, friction
