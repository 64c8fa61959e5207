"""What the two kinds of model answer, whatever their recipe."""

from dataclasses import dataclass
from typing import Protocol

from hi_inference.bundle import Bundle
from hi_inference.evidence import Evidence
from hi_inference.operating_state import OperatingState
from hi_inference.record import Floats, Record
from hi_inference.remaining_life import KnownLives
from hi_inference.signal import Signal

HEALTHY = "healthy"
"""The name of the healthy class."""


@dataclass(frozen=True)
class Wear:
    """One measurement's own verdict. The three signs each go from 0, healthy, to 1.

    Attributes:
        impacts: Something strikes, as a defect does.
        ringing: The housing's resonances are excited, as by rough running, with no clear strikes.
        friction: The level has risen as no speed or load explains. A hose can do that too.
        severity_db: The rise over the baseline. It goes on growing after the signs have reached 1.
    """

    impacts: float = 0
    ringing: float = 0
    friction: float = 0
    severity_db: float = 0

    @property
    def own(self) -> float:
        """The signs that only the bearing itself gives, and that so need not last."""
        return max(self.impacts, self.ringing)

    @property
    def worst(self) -> float:
        return max(self.own, self.friction)


class HealthModel(Protocol):
    """Says how worn a measurement sounds."""

    bundle: Bundle
    feature_set: str
    """Names the features' meaning. A baseline serves every model with the same feature set."""

    smoothing: int
    """The published HI is the median of this many verdicts."""

    @property
    def lives(self) -> KnownLives | None:
        """The lives that remaining life may be told from."""

    def features(self, signal: Signal) -> Floats:
        """All that the model needs of a measurement besides its band levels."""

    def judge(self, evidence: Evidence, state: OperatingState | None, gain_db: float = 0) -> Wear:
        """The verdict beside a state, or by itself. It depends on no earlier measurement.

        `gain_db` is the part of a rise that a reported change of speed accounts for.
        """


class FaultVerdict(Record):
    """One measurement's class.

    Attributes:
        label: A known class, `healthy` included, or None if the measurement is novel.
        novelty: The distance from the known classes; above 1 is novel.
        running: Whether it matched a class in level as well as shape, as no stopped machine does.
    """

    label: str | None
    novelty: float
    running: bool = False


class FaultModel(Protocol):
    """Names a measurement's fault, or says that it is none of the known ones."""

    bundle: Bundle

    def judge(self, signal: Signal) -> FaultVerdict:
        """The verdict, which depends on no earlier measurement."""
