"""What a point's status means, and what to do about it, in a technician's words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hi_edge.judging.announcements import Draft, told
from hi_edge.judging.detector import detectors
from hi_edge.judging.point import Episode, PointState
from hi_edge.messages import FAULT_KINDS, Reading, is_usable
from hi_edge.status import point as statuses
from hi_edge.status.point import PointStatus, point_status

TOO_LITTLE = (
    "Replay it with --baseline and a healthy recording or, if it starts healthy, "
    "with a shorter --run-in and --learn."
)
_LOW_RATE = "The sample rate is too low to judge the bearing."
_FASTER = "That takes 10 kHz or more. The machine's velocity is judged, if the unit is known."
_NO_HI = "There is no health index until the baseline is learned."
_STOPPED = "The machine is standing still."

_Words = tuple[str, str]


@dataclass(frozen=True)
class Explanation:
    """A point's status in words, with the state that it comes from."""

    status: PointStatus
    state: PointState
    finding: str
    advice: str

    @property
    def point(self) -> str:
        return self.status.point

    @property
    def first(self) -> Episode | None:
        """The bearing's oldest standing episode or, if it has none, the oldest of any kind."""
        own = [episode for episode in self.state.standing if episode.kind in FAULT_KINDS]
        return min(own or self.state.standing, key=lambda episode: episode.since, default=None)

    @property
    def since(self) -> float | None:
        """When `first` was first seen."""
        return self.first.since if self.first else None

    @property
    def began(self) -> bool:
        """Whether an earlier measurement showed health. If none did, it may be far older."""
        clear_from, since = self.state.life.clear_from, self.since
        return clear_from is not None and since is not None and clear_from < round(since, 3)

    @property
    def reasons(self) -> tuple[Episode, ...]:
        """One fault is one alarm, so what only adds detail to another fault is left out."""
        standing = self.state.standing
        own = tuple(each for each in standing if not detectors()[each.kind].adds_detail)
        return own if any(each.kind in FAULT_KINDS for each in own) else standing


def explained(
    states: Mapping[str, PointState],
    readings: Mapping[str, Reading | None],
    ages_s: Mapping[str, float] | None = None,
    period_s: float | None = None,
    doubts: Mapping[str, str] | None = None,
) -> list[Explanation]:
    """Every point of `states`, worst first.

    Args:
        ages_s: The time since each reading. Without them, as for a recording, none is stale.
        doubts: By point, a sentence that says why its health would prove nothing.
    """
    alarms = {name: Draft(name, state, 0, 0, False).alarm() for name, state in states.items()}
    explanations = []
    for name, state in states.items():
        age_s, doubt = ages_s[name] if ages_s else 0, doubts.get(name, "") if doubts else ""
        reading = readings.get(name)
        status = point_status(name, alarms, reading, age_s, period_s, doubted=bool(doubt))
        explanations.append(explain(status, state, doubt))
    return sorted(explanations, key=lambda each: each.status.rank)


def explain(status: PointStatus, state: PointState, doubt: str = "") -> Explanation:
    """One point, whose status has been decided."""
    if doubt and status.badge in (statuses.NO_VERDICT, statuses.NO_DATA):
        return Explanation(status, state, doubt, "")
    words = _of_alarms(status, state.standing) if state.standing else _of_reading(status, state)
    return Explanation(status, state, *words)


def _of_alarms(status: PointStatus, standing: Sequence[Episode]) -> _Words:
    """The bearing's alarm, the machine's and the sensor's hide none of the others."""
    bearing = [each for each in standing if each.kind in FAULT_KINDS]
    machine = [each for each in standing if each.kind == "vibration"]
    sensor = [each for each in standing if each.kind == "sensor_fault"]
    speed = [each for each in standing if each.kind == "speed_fault"]
    parts = [told(machine)] if machine else []
    if bearing:
        first = _is_danger(bearing) or not (_is_danger(machine) or status.hears)
        parts.insert(0 if first else 1, _of_bearing(bearing, status.hears))
    if sensor or (speed and not bearing):
        parts.append(told(sensor or speed))
    elif status.unwatched:
        parts.append((_why_unwatched(status), ""))
    if status.concern and not (bearing or machine):
        parts.append((_concern(status), ""))
    if machine and status.reading and status.reading.unjudged:
        parts.append(("", _LOW_RATE))
    finding, advice = (" ".join(filter(None, each)) for each in zip(*parts, strict=True))
    return finding, advice


def _of_bearing(episodes: Sequence[Episode], hears: str | None) -> _Words:
    finding, advice = told(episodes)
    if hears is None:
        return finding, advice
    heard = f"Probably hears the fault at {hears}, on the same machine."
    if _is_danger(episodes):
        return f"{finding} {heard}", f"Inspect {hears} and this bearing now."
    return heard, f"Inspect {hears} first, and look here again once it is repaired."


def _is_danger(episodes: Sequence[Episode]) -> bool:
    return any(detectors()[each.kind].level_of(each) == "danger" for each in episodes)


def _of_reading(status: PointStatus, state: PointState) -> _Words:
    reading = status.reading
    match status.badge:
        case statuses.HEALTHY:
            return "No sign of wear.", ""
        case statuses.SUSPECT:
            unwatched = _why_unwatched(status) if status.unwatched else ""
            return f"{_concern(status)} {unwatched}".strip(), _about_concern(status, state)
        case statuses.BAD_SIGNAL:
            return _why_unwatched(status), "Check the sensor, its mounting and its cable."
        case statuses.LOW_RATE if reading and reading.velocity_mm_s is not None:
            velocity = f"The velocity is {reading.velocity_mm_s:.1f} mm/s, in zone {reading.zone}."
            return f"{_LOW_RATE} {velocity}", _FASTER
        case statuses.LOW_RATE:
            return _LOW_RATE, _FASTER
        case statuses.NOT_JUDGED:
            return "There was too little to learn from.", TOO_LITTLE
        case statuses.RUNNING_IN:
            return "The bearing is running in.", _NO_HI
        case statuses.LEARNING if reading:
            return f"Learning its baseline: {reading.learned or 0:.0%} done.", _NO_HI
    if reading is None and state.life.number > 1:
        return "The new bearing has not been measured yet.", ""
    return _why_unwatched(status), ""


def _why_unwatched(status: PointStatus) -> str:
    if status.reading is None:
        return "No measurement has arrived yet."
    if status.stale:
        return "There is no recent measurement."
    if status.reading.state == "stopped":
        return _STOPPED
    return f"The last measurement was unusable: {(status.reading.cause or '').replace('_', ' ')}."


def _concern(status: PointStatus) -> str:
    if status.reading and is_usable(status.reading.state):
        return f"The last measurement shows {status.concern}."
    return f"The last usable measurement showed {status.concern}."


def _about_concern(status: PointStatus, state: PointState) -> str:
    reading = status.reading
    counted = any(each.kind in (*FAULT_KINDS, "vibration") for each in state.episodes)
    called_normal = reading and reading.group is not None and reading.fault == "healthy"
    if (state.false_alarms or called_normal) and not counted:
        return "This was dismissed, so it raises no alarm. If the machine is healthy, relearn."
    if reading and reading.replay:
        more = f" {TOO_LITTLE}" if reading.state in ("run_in", "learning") else ""
        return f"This did not last long enough for an alarm. Measure it again.{more}"
    return "There is no alarm until this has lasted."
