"""An account of a signal's lines: a speed, the part that it blames, and what bears it out."""

import math
from dataclasses import dataclass, replace

from hi_inference.combs import SEEN_SIGMA
from hi_inference.parts import FAINT, PartCombs, Suspect
from hi_inference.shaft import Shaft
from hi_inference.strikes import is_plain

HEARD = 4.0
"""A score of a shaft's lines that noise does not reach."""

UNSUPPORTED = "it has no sidebands, and nothing bears out the speed"

_MOVING = ("inner_race", "ball")
_SIDEBANDS = 1.0  # the score of two sidebands at 5 sigma


@dataclass(frozen=True)
class Speed:
    """What is known of the mean speed, in turns a second.

    Attributes:
        hz: What it is said to be, if anything.
        low_hz, high_hz: Within these, the signal may settle it.
        counted: Whether a tachometer gave it.
    """

    hz: float | None
    low_hz: float
    high_hz: float
    counted: bool = False

    def allows(self, hz: float) -> bool:
        return self.low_hz <= hz <= self.high_hz


@dataclass(frozen=True)
class Account:
    """A speed, and what it makes of the strikes.

    Attributes:
        shaft: That speed, if a tachometer or the shaft's own lines bear it out.
        support: The score of the shaft's lines and of the suspect's sidebands.
    """

    hz: float
    shaft: Shaft | None
    support: float
    case: PartCombs | None = None
    suspect: Suspect | None = None

    @property
    def named(self) -> Suspect | None:
        """The suspect, if it leaves no doubt."""
        return self.suspect if self.suspect and not self.suspect.doubt else None

    @property
    def has_sidebands(self) -> bool:
        return bool(self.suspect and _beside(self.suspect) > _SIDEBANDS)

    @property
    def bare(self) -> bool:
        """Whether it blames a part that moves through the load, with no sign of that."""
        return bool(self.suspect and self.suspect.part in _MOVING and not _beside(self.suspect))

    @property
    def borne_out(self) -> bool:
        return bool(self.shaft) or self.support >= 2 * HEARD or self.has_sidebands


def account_of(
    case: PartCombs, shaft: Shaft | None, score: float, suspect: Suspect | None
) -> Account:
    """A part that moves through the load is in doubt unless something shows that it does.

    Args:
        score: That of the shaft's lines at the case's speed.
    """
    if suspect is None or suspect.part != suspect.shown:
        return Account(case.hz, shaft, score, case, suspect)
    beside = _beside(suspect)
    if suspect.part in _MOVING and not suspect.doubt:
        if not (shaft or beside > (0 if score >= 2 * HEARD else _SIDEBANDS)):
            suspect = replace(suspect, doubt=UNSUPPORTED)
        elif suspect.part == "ball" and not (beside or is_plain(suspect.comb)):
            suspect = replace(suspect, doubt=FAINT)
    return Account(case.hz, shaft, score + beside, case, suspect)


def _beside(suspect: Suspect) -> float:
    lines = (*suspect.sidebands, *suspect.carrier)
    return sum(math.log(max(1, line.sigma / SEEN_SIGMA)) for line in lines)
