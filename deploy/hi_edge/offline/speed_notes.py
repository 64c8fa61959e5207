"""What a report's small print says of a point's speed, and of how to have its part named."""

import math
from collections import Counter

from hi_edge.config.plant import Machine, Point
from hi_edge.messages import Reading, RpmSource, is_usable
from hi_edge.web.speed_note import SPEED_SOURCES

_SPEED = "--rpm, as a speed or a range such as 600-1500, or with --tach"
_BEARING = "--bearing, --orders or --geometry"


class SpeedNotes:
    """Counts one point's readings of the running machine."""

    def __init__(self) -> None:
        self._sources: Counter[RpmSource | None] = Counter()
        self._tach_faults = 0
        self._least_rpm, self._most_rpm = math.inf, 0.0

    def add(self, reading: Reading) -> None:
        if not is_usable(reading.state):
            return
        self._sources[reading.rpm_source] += 1
        self._tach_faults += reading.tach_fault is not None
        if reading.rpm:
            self._least_rpm = min(self._least_rpm, reading.rpm)
            self._most_rpm = max(self._most_rpm, reading.rpm)

    def account(self) -> list[str]:
        """The speeds and their sources, and what the tachometer got wrong."""
        said = []
        if self._most_rpm:
            rpms = dict.fromkeys(f"{rpm:.0f}" for rpm in (self._least_rpm, self._most_rpm))
            sources = (SPEED_SOURCES[each] for each, _ in self._sources.most_common() if each)
            said.append(f"Its speed was {' to '.join(rpms)} rpm, {' or '.join(sources)}.")
            if unknown := self._sources[None]:
                said.append(f"It was not known in {self._share(unknown)}.")
        if self._tach_faults:
            said.append(f"The tachometer was at fault in {self._share(self._tach_faults)}.")
        return [" ".join(said)] if said else []

    def advice(self, machine: Machine, point: Point) -> list[str]:
        """What a replay lacked to name the damaged part, if anything."""
        bearing = "" if point.defect_orders() else _BEARING
        if self._most_rpm:
            return [f"To name the damaged part, replay with {bearing}."] if bearing else []
        if machine.tach:
            speed = "The tachometer gave no speed. Check --tach and --pulses, or give --rpm"
        elif machine.rpm_range:
            speed = "The signal did not show its speed. State it with --rpm, or give --tach"
        else:
            speed = f"To name the damaged part, replay with {_SPEED}"
        return [f"{speed}. Give the bearing too, with {bearing}." if bearing else f"{speed}."]

    def _share(self, count: int) -> str:
        return f"{count:,} of {self._sources.total():,} measurements"
