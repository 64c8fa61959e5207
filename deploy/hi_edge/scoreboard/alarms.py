"""A point's events as a technician sees them: one fault is one alarm, whatever kinds tell of it."""

import math
from collections import Counter
from collections.abc import Collection, Iterable

from hi_edge.messages import Event, Kind, PointPayload

_NAMING = ("fault", "defect", "cause")


class AlarmLog:
    """When any episode of some kinds stood.

    Attributes:
        spans: For each alarm, the measurement that raised it and the one that cleared it, or
            infinity.
    """

    def __init__(self, kinds: Collection[Kind]) -> None:
        self.spans: list[tuple[int, float]] = []
        self._kinds = kinds
        self._standing: dict[str, Event] = {}
        self._said: dict[int, Counter[tuple[str, str]]] = {}

    def add(self, number: int, messages: Iterable[PointPayload]) -> None:
        """Take the messages of the next measurement."""
        stood = bool(self._standing)
        for message in messages:
            if isinstance(message, Event) and message.kind in self._kinds:
                if message.phase == "cleared":
                    self._standing.pop(message.episode, None)
                else:
                    self._standing[message.episode] = message
        if self._standing and not stood:
            self.spans.append((number, math.inf))
            self._said[number] = Counter()
        elif stood and not self._standing:
            self.spans[-1] = self.spans[-1][0], number
        for event in self._standing.values():
            said = self._said[self.spans[-1][0]]
            said.update((field, name) for field in _NAMING if (name := getattr(event, field)))

    def named(self, field: str, since: int | None) -> str | None:
        """The `fault`, `defect` or `cause` that stood longest, from the alarm raised `since` on."""
        if since is None:
            return None
        said = sum((each for at, each in self._said.items() if at >= since), Counter())
        return next((name for (key, name), _ in said.most_common() if key == field), None)
