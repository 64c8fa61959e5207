"""What a detector is. Each kind of episode in the contract has one, in `detectors/KIND.py`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Any

from hi_edge.config.alarms import Alarms
from hi_edge.config.plant import Point
from hi_edge.judging.analysis import Analysis
from hi_edge.judging.assessment import Assessment
from hi_edge.judging.point import Episode, PointState
from hi_edge.judging.shaking import Shaking
from hi_edge.messages import EPISODE_KINDS, Kind, Level
from hi_inference.models import Models

_MOST_DOUBT = 2


@dataclass(frozen=True)
class Facts:
    """What detectors go by."""

    state: PointState
    analysis: Analysis
    assessment: Assessment
    rules: Alarms
    models: Models
    shaking: Shaking

    @property
    def doubt(self) -> int:
        """The less sure the health model is, the more measurements its findings take."""
        wear = self.assessment.wear
        return min(_MOST_DOUBT, round(2 * _MOST_DOUBT * (1 - wear.own))) if wear else 0

    @property
    def well(self) -> bool:
        """Whether the measurement is evidence of health, as far as wear goes."""
        wear, limit = self.assessment.wear, 1 - self.rules.clear_above_hi
        return self.assessment.called_normal or (wear is not None and wear.worst < limit)

    @property
    def worn(self) -> bool:
        """Whether the measurement is abnormal. Friction counts once it has been raised."""
        wear, limit = self.assessment.wear, 1 - self.rules.raise_below_hi
        return self.assessment.worn or bool(self.state.wear and wear and wear.worst > limit)

    @property
    def unworn(self) -> bool:
        """For what follows from wear, and must not be raised ahead of it: whether there is none."""
        return self.well or not self.state.wear


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong.

    Attributes:
        subject: Tells apart the episodes of one kind.
        cause: A change of it, like a rise of `grade_db`, updates a standing episode.
        bundle: The id of the bundle that found it, if one did.
        doubt: How many measurements it takes beyond the configured number.
        passing: Whether the surroundings can do this too, so that it must last without going away.
        remedy_failed: Whether its usual remedy has been tried, and did not help.
    """

    subject: str
    summary: str
    evidence: dict[str, Any] = field(default_factory=dict)
    cause: str | None = None
    grade_db: float | None = None
    bundle: str | None = None
    doubt: int = 0
    passing: bool = False
    remedy_failed: bool = False


@dataclass(frozen=True)
class Detection:
    """A measurement could show the fault. A detector gives None where it could not.

    Attributes:
        found: What is present. Any other subject is absent.
        calm: Whether it is evidence of health. A fault that has changed into another is not.
        only: The subjects that it speaks of, if not all.
        measurements: How many it was reached from, and so the time that it stands for.
    """

    found: Finding | None = None
    calm: bool = False
    only: tuple[str, ...] | None = None
    measurements: int = 1

    def shows(self, subject: str) -> bool:
        return self.found is not None and self.found.subject == subject

    def refutes(self, subject: str) -> bool:
        """Whether it is evidence that this subject is absent."""
        found = self.shows(subject)
        return self.calm and not found and (self.only is None or subject in self.only)


@dataclass(frozen=True)
class Detector:
    """All that is particular to one kind of episode.

    Attributes:
        tell: The finding and the advice for a technician, from the kind's standing episodes.
        rank: Of all that stands, the highest is told.
        dangers: The subjects that are a danger, whatever its `level`.
        names: Whether its subject names the fault. Each name is told, and dismissed, by itself.
        subject_field: The field of its events that holds the subject.
        withdrawn: Whether an episode can no longer be judged, with these settings and models.
        heals: Whether it is over once it stays away, at whatever operation.
        recurs: Whether one that heals is apt to come and go, and so must stay away for long.
        wavers: Whether findings of different subjects count towards one episode.
        over: The words of its `cleared` event.
        adds_detail: Whether it only says more of an alarm that stands, and so is no new alarm.
    """

    detect: Callable[[Facts], Detection | None]
    tell: Callable[[Sequence[Episode]], tuple[str, str]]
    rank: int
    level: Level = "warning"
    dangers: tuple[str, ...] = ()
    names: bool = False
    subject_field: str | None = None
    withdrawn: Callable[[Episode, PointState, Point, Models], bool] = lambda *_: False
    heals: bool = False
    recurs: bool = False
    wavers: bool = True
    over: str = "The signal is back to normal."
    adds_detail: bool = False

    def level_of(self, episode: Episode) -> Level:
        return "danger" if episode.subject in self.dangers else self.level


@cache
def detectors() -> dict[Kind, Detector]:
    modules = {kind: f"hi_edge.judging.detectors.{kind}" for kind in EPISODE_KINDS}
    return {kind: import_module(module).DETECTOR for kind, module in modules.items()}
