"""What a clip shows: its measurements, its events and the baseline that it was judged by."""

from itertools import accumulate, pairwise
from typing import Any

from hi_daq.formats import Break
from hi_edge.messages import Kind
from hi_inference.operating_state import OperatingState
from hi_inference.record import Record

_JOIN_S = 0.02  # a card's clock wavers by less, and bursts lie further apart


class Part(Record):
    """The stretch of a clip that came from one measurement, and that measurement's verdict.

    Attributes:
        follows: False if a break is known to come before it, whatever the times say.
    """

    measurement: int
    time: float
    frames: int
    group: int | None = None
    rpm: float | None = None
    follows: bool = True


class ClipEvent(Record):
    """An event that was raised `at_s` seconds into a clip."""

    kind: Kind
    episode: str
    summary: str
    at_s: float


class Clip(Record):
    """One WAV file. Its parts follow one another, with the time between bursts left out.

    Attributes:
        time: When its first event was raised, or its baseline learned.
        baseline: Tells which healthy clip it is to be compared with.
        baseline_state: That baseline in its stored form, since a point forgets those of past lives.
        triggers: Empty for a healthy clip.
    """

    point: str
    name: str
    time: float
    life: int
    rate_hz: float
    baseline: str | None = None
    baseline_state: dict[str, Any] | None = None
    triggers: tuple[ClipEvent, ...] = ()
    parts: tuple[Part, ...] = ()

    @property
    def healthy(self) -> bool:
        return not self.triggers

    @property
    def duration_s(self) -> float:
        return sum(part.frames for part in self.parts) / self.rate_hz

    @property
    def groups(self) -> set[int]:
        return {part.group for part in self.parts if part.group is not None}

    @property
    def breaks(self) -> list[Break]:
        breaks, ends = [], accumulate(part.frames for part in self.parts)
        for frame, (before, part) in zip(ends, pairwise(self.parts), strict=False):
            pause_s = part.time - before.time - before.frames / self.rate_hz
            if not part.follows or abs(pause_s) > _JOIN_S:
                breaks.append((frame, max(0.0, round(pause_s, 6))))
        return breaks

    @property
    def normal(self) -> OperatingState | None:
        """The healthy signal that it was judged by."""
        return OperatingState.model_validate(self.baseline_state) if self.baseline_state else None

    def judged_by(self, normal: OperatingState | None) -> "Clip":
        stored = normal and normal.model_dump(mode="json", exclude={"features", "deviations"})
        return self.model_copy(update={"baseline": baseline_key(normal), "baseline_state": stored})


def baseline_key(normal: OperatingState | None) -> str | None:
    """Names a baseline across restarts."""
    return f"{normal.level_db:.6f}" if normal else None
