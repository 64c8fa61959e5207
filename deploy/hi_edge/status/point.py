"""A point's status, its rank and whether it is stale, from the payloads that every view has."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from hi_edge.judging.concern import concern_in
from hi_edge.messages import FAULT_KINDS, Alarm, Reading, overdue_s

Tone = Literal[
    "danger", "warning", "suspect", "sensor", "silent", "unjudged", "learning", "stopped", "ok"
]
"""The statuses, worst first. Only `ok` says that health was shown."""

TONES: tuple[Tone, ...] = get_args(Tone)

_HEALTHY_HI = 0.9


@dataclass(frozen=True, slots=True)
class Badge:
    """A status, and its name for people."""

    tone: Tone
    label: str


DANGER, WARNING = Badge("danger", "Danger"), Badge("warning", "Warning")
WRONG_SPEED, SPEED_FAULT = Badge("warning", "Speed fault"), Badge("sensor", "Speed fault")
SENSOR_FAULT, BAD_SIGNAL = Badge("sensor", "Sensor fault"), Badge("sensor", "Bad signal")
SUSPECT, NO_DATA = Badge("suspect", "Suspect"), Badge("silent", "No data")
LOW_RATE, NOT_JUDGED = Badge("unjudged", "Bearing not judged"), Badge("unjudged", "Not judged")
NO_VERDICT = Badge("unjudged", "No verdict")
RUNNING_IN, LEARNING = Badge("learning", "Running in"), Badge("learning", "Learning")
STOPPED, HEALTHY = Badge("stopped", "Stopped"), Badge("ok", "Healthy")


@dataclass(frozen=True, slots=True)
class PointStatus:
    """How one point stands.

    Attributes:
        unwatched: Why the bearing is not heard now, where `badge` tells of something else.
        reading: The latest, unless it is that of a bearing that has been replaced.
        concern: What the last believable measurement showed to be wrong.
        hears: The point that its fault probably comes from.
        rank: Sorts the worst first.
    """

    point: str
    badge: Badge
    unwatched: Badge | None
    stale: bool
    reading: Reading | None
    concern: str | None
    hears: str | None
    rank: tuple[float, ...]

    @property
    def tone(self) -> Tone:
        return self.badge.tone

    def fields(self) -> dict[str, object]:
        """As every JSON output has it."""
        return {"status": self.tone, "label": self.badge.label, "stale": self.stale}


def is_stale(age_s: float, period_s: float | None) -> bool:
    """Whether what is due every `period_s` has stayed away for too long."""
    return age_s > overdue_s(period_s)


def point_status(
    point: str,
    alarms: Mapping[str, Alarm],
    reading: Reading | None,
    age_s: float = 0,
    period_s: float | None = None,
    *,
    doubted: bool = False,
) -> PointStatus:
    """An alarm goes before a concern, and both outlast silence: no bearing mends by itself.

    Args:
        alarms: The latest of each of the node's points, as far as they are known.
        age_s: The time since the reading: 0 for a recording's, and infinite if its source is lost.
        doubted: Whether its health proves nothing, as where a recording is its own baseline.
    """
    alarm, stale = alarms.get(point), is_stale(age_s, period_s)
    if reading and alarm and reading.life < alarm.life:
        reading = None
    concern = (reading.concern or concern_in(reading)) if reading else None
    raised, unheard = _raised(alarm), _unheard(alarm, None if stale else reading)
    badge = raised or (SUSPECT if concern else unheard) or _judged(reading)
    if badge == HEALTHY and alarm is None:
        badge = NO_DATA  # an alarm can stand at any HI
    elif badge == HEALTHY and doubted:
        badge = NO_VERDICT
    hears = _heard_point(point, alarms)
    hi = reading.hi if reading else None
    rank = (
        not raised,
        TONES.index(badge.tone),
        bool(hears) and ("vibration", "danger") not in _findings(alarm),
        bool(raised and alarm and (alarm.acknowledged or alarm.muted_until)),
        _HEALTHY_HI
        if hi is None
        else min(round(hi, 1), _HEALTHY_HI),  # or no row would stand still
    )
    unwatched = None if unheard == badge else unheard
    return PointStatus(point, badge, unwatched, stale, reading, concern, hears, rank)


def _raised(alarm: Alarm | None) -> Badge | None:
    if alarm is None or alarm.level == "none":
        return None
    kinds = {each.kind for each in alarm.standing}
    if alarm.level == "danger":
        return DANGER
    if not kinds or kinds - {"sensor_fault", "speed_fault"}:
        return WARNING
    if "sensor_fault" in kinds:
        return SENSOR_FAULT
    # A wrong speed hides a damaged part, and so ranks with the bearings' own warnings.
    return WRONG_SPEED if ("speed_fault", "wrong_speed") in _findings(alarm) else SPEED_FAULT


def _unheard(alarm: Alarm | None, reading: Reading | None) -> Badge | None:
    if any(kind == "sensor_fault" for kind, _ in _findings(alarm)):
        return SENSOR_FAULT
    if reading is None:
        return NO_DATA
    return {"sensor_fault": BAD_SIGNAL, "stopped": STOPPED}.get(reading.state)


def _judged(reading: Reading | None) -> Badge:
    assert reading
    if reading.unjudged:
        return LOW_RATE
    if reading.hi is not None:
        return HEALTHY
    if reading.replay:  # a recording ends, so there is nothing to wait for
        return NOT_JUDGED
    return RUNNING_IN if reading.state == "run_in" else LEARNING


def _heard_point(point: str, alarms: Mapping[str, Alarm]) -> str | None:
    """The likely source, if it is in alarm and explains every part and fault named here."""
    alarm = alarms.get(point)
    if alarm is None or alarm.source is None or alarm.source == point:
        return None
    there = _findings(alarms.get(alarm.source))
    named = {each for each in _findings(alarm) if each[0] in ("defect", "known_fault")}
    faulty = any(kind in FAULT_KINDS for kind, _ in there)
    return alarm.source if faulty and named <= there else None


def _findings(alarm: Alarm | None) -> set[tuple[str, str]]:
    return {(each.kind, each.subject) for each in alarm.standing} if alarm else set()
