"""What is known of every node on a broker, from its messages. Time is an argument."""

import math
from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import ValidationError

from hi_edge.messages import HEARTBEAT_S, Alarm, Payload, Reading, Status
from hi_edge.mqtt.connection import Message
from hi_edge.status.point import PointStatus, is_stale, point_status

_P = TypeVar("_P", bound=Payload)
_MODELS: dict[tuple[int, str], type[Payload]] = {
    (3, Status.leaf): Status,
    (4, Reading.leaf): Reading,
    (4, Alarm.leaf): Alarm,
}
"""By the number of levels in the topic, and the last."""


@dataclass(frozen=True, slots=True)
class FleetRow:
    """One point, or a node that has none.

    Attributes:
        age_s: The time since the reading.
        state: `offline` if the node has said so, `silent` if it or the point is overdue, and
            else the reading's.
    """

    node: str
    point: str | None
    state: str
    age_s: float | None
    node_status: Status | None
    alarm: Alarm | None
    status: PointStatus

    @property
    def reading(self) -> Reading | None:
        return self.status.reading

    @property
    def silent(self) -> bool:
        return self.state in ("offline", "silent")

    @property
    def hi(self) -> float | None:
        return self.reading.hi if self.reading else None

    @property
    def severity(self) -> float | None:
        return self.figure("severity")

    def figure(self, name: str) -> float | None:
        """One of the reading's numbers, if it is finite."""
        value: float | None = getattr(self.reading, name) if self.reading else None
        return value if value is not None and math.isfinite(value) else None

    @property
    def troubled(self) -> bool:
        """Whether its node reports a problem."""
        return bool(self.node_status and self.node_status.problems)


@dataclass(slots=True)
class _Node:
    """`latest` has a payload and when it was heard, by point and leaf. The status's point is ''."""

    latest: dict[tuple[str, str], tuple[Payload, float]] = field(default_factory=dict)
    points: tuple[str, ...] = ()
    period_s: float | None = None

    def get(self, model: type[_P], point: str = "") -> tuple[_P | None, float]:
        payload, heard = self.latest.get((point, model.leaf), (None, -math.inf))
        return payload if isinstance(payload, model) else None, heard


class Fleet:
    """Keeps the latest message of each topic.

    Attributes:
        heard: How many messages have come live, repeats aside.
        unreadable: The topics whose latest message broke the contract, and was ignored.
    """

    def __init__(self) -> None:
        self.heard = 0
        self.unreadable: set[str] = set()
        self._nodes: dict[str, _Node] = {}

    @property
    def sizes(self) -> dict[str, int]:
        """How many retained messages each node should have."""
        return {name: 1 + 2 * len(node.points) for name, node in self._nodes.items()}

    def hear(self, message: Message, now: float) -> None:
        levels = message.topic.split("/")
        model = _MODELS.get((len(levels), levels[-1]))
        if model is None or not all(levels):
            return
        self.unreadable.discard(message.topic)
        name, key = levels[1], ("".join(levels[2:-1]), model.leaf)
        if not message.payload:
            self._forget(name, key)
            return
        try:
            payload = model.model_validate_json(message.payload)
        except ValidationError:
            self.unreadable.add(message.topic)
            return
        node = self._nodes.get(name) or self._nodes.setdefault(name, _Node())
        if (before := node.latest.get(key)) and before[0] == payload:
            return
        self.heard += not message.retain
        # What comes live is timed by our own clock, so that a node's wrong one does no harm.
        node.latest[key] = payload, min(now, payload.time.timestamp()) if message.retain else now
        if isinstance(payload, Status) and payload.points:  # a last will names none
            node.points, node.period_s = payload.points, payload.period_s

    def rows(self, now: float) -> list[FleetRow]:
        """Worst first. Of equals, those whose node has a problem come first."""
        rows = [row for name, node in self._nodes.items() for row in _rows(name, node, now)]
        return sorted(rows, key=lambda row: (row.status.rank, not row.troubled, row.node))

    def _forget(self, name: str, key: tuple[str, str]) -> None:
        if node := self._nodes.get(name):
            node.latest.pop(key, None)
            if not node.latest:
                del self._nodes[name]


def _rows(name: str, node: _Node, now: float) -> list[FleetRow]:
    status, _ = node.get(Status)
    last_word = max(heard for _, heard in node.latest.values())
    lost = None
    if status and not status.online:
        lost = "offline"
    elif is_stale(now - last_word, HEARTBEAT_S):
        lost = "silent"
    points = node.points or sorted({point for point, _ in node.latest if point})
    alarms = {point: alarm for point in points if (alarm := node.get(Alarm, point)[0])}
    rows = []
    for point in points:
        reading, heard = node.get(Reading, point)
        age_s = math.inf if lost else now - heard
        own = point_status(point, alarms, reading, age_s, node.period_s or HEARTBEAT_S)
        state = "waiting" if own.reading is None else "silent" if own.stale else own.reading.state
        shown_age_s = now - heard if own.reading else None
        rows.append(
            FleetRow(name, point, lost or state, shown_age_s, status, alarms.get(point), own)
        )
    nothing = point_status("", {}, None, math.inf)
    return rows or [FleetRow(name, None, lost or "waiting", None, status, None, nothing)]
