"""What the default health classifier should answer to a made-up measurement.

An example is a `contrast` with a target for each of `SIGNS`, for the worse of the first two,
and for the worst of all. Targets are soft: each rises from
0.1 to 0.9 over 9 dB or more of the added sound's strength, which makes the HI a curve.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from hi_inference.bands import smoother
from hi_inference.contrast import contrast
from hi_inference.evidence import LEVELS, Evidence
from hi_inference.operating_state import OperatingState
from hi_inference.record import Floats
from hi_train.health.made_up_sounds import Maker

SIGNS = ("impacts", "ringing", "friction")
UNKNOWN = -1.0
"""The target of a sign that an example says nothing about."""

NO_SIGN = (0, 0, 0, UNKNOWN, UNKNOWN)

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
_DOUBT_DB = 2
_SHORT_DB = 7


@dataclass(frozen=True)
class Heard:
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


def judged(
    make: Maker, heard: Heard, own: OperatingState, others: list[tuple[OperatingState, bool]]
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
        yield contrast(evidence, None), (alone, *NO_SIGN[1:])
    if make.sometimes(0.1):
        stored = own.model_copy(update={"features": None, "deviations": None})
        yield contrast(evidence, stored), _targets(heard, _DOUBT_DB)


def _targets(heard: Heard, doubt_db: float, risen_db: float | None = None) -> tuple[float, ...]:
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


def soft(db: float, limit: str, shift_db: float = 0) -> float:
    over = (db - LIMITS_DB[limit] - shift_db) / _SOFT_DB
    # The faintest impacts cannot be heard at all, so their curve has its length above the limit.
    return float(special.expit(min(over, over / _STRETCH) if limit == "regular_impacts" else over))
