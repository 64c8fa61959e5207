"""Whether a daemon still analyses, judged from the messages that it has committed."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from time import monotonic
from typing import Literal

from hi_daq.duration import format_duration
from hi_edge.messages import Alarm, Payload, Reading, Status
from hi_edge.status.point import PointStatus, is_stale, point_status


@dataclass(frozen=True)
class NodeHealth:
    """A node at one moment.

    Attributes:
        points: Worst first.
        ages_s: The time since each point's latest reading, or since the start.
    """

    status: Status
    points: list[PointStatus]
    alarms: dict[str, Alarm]
    ages_s: dict[str, float]

    @property
    def readings(self) -> list[Reading]:
        """Each point's latest, unless it is stale."""
        return [each.reading for each in self.points if each.reading and not each.stale]

    @property
    def overdue(self) -> list[str]:
        period_s = self.status.period_s
        return [point for point, age_s in self.ages_s.items() if is_stale(age_s, period_s)]

    @property
    def deaf(self) -> list[Reading]:
        return [each for each in self.readings if each.state == "sensor_fault"]

    @property
    def health(self) -> Literal["ok", "degraded", "down"]:
        """Of the monitor, whatever the state of the bearings."""
        if self.overdue or not self.status.capturing or len(self.deaf) == len(self.ages_s):
            return "down"
        return "degraded" if self.problems else "ok"

    @property
    def problems(self) -> list[str]:
        return [
            *self.status.problems,
            *(
                f"{point} has had no reading for {format_duration(round(self.ages_s[point]))}."
                for point in self.overdue
            ),
            *(f"{each.point} has a sensor fault: {each.cause}." for each in self.deaf),
            *(
                f"{point} has a speed fault. {each.summary}"
                for point, alarm in self.alarms.items()
                for each in alarm.standing
                if each.kind == "speed_fault"
            ),
        ]


class HealthCheck:
    """Listens on the daemon's loop, and answers on any thread, also while that loop is stuck.

    Args:
        stored: The last readings and alarms from before the start. The readings count as stale.
    """

    def __init__(self, status: Callable[[], Status], stored: Iterable[Payload] = ()) -> None:
        self._status = status
        self._began = monotonic()
        self._readings: dict[str, tuple[float, Reading]] = {}
        self._alarms: dict[str, Alarm] = {}
        for payload in stored:
            self._keep(payload, -math.inf)

    def hear(self, payload: Payload) -> None:
        self._keep(payload, monotonic())

    def check(self) -> NodeHealth:
        status, heard, now = self._status(), self._readings.copy(), monotonic()
        alarms, points, ages_s = self._alarms.copy(), [], {}
        for point in status.points:
            at, reading = heard.get(point, (-math.inf, None))
            points.append(point_status(point, alarms, reading, now - at, status.period_s))
            ages_s[point] = now - max(at, self._began)
        return NodeHealth(status, sorted(points, key=lambda each: each.rank), alarms, ages_s)

    def _keep(self, payload: Payload, at: float) -> None:
        if isinstance(payload, Reading):
            self._readings[payload.point] = at, payload
        elif isinstance(payload, Alarm):
            self._alarms[payload.point] = payload
