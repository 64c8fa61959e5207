"""What the page and a report know of each point now, and how old that is."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from time import monotonic

from hi_edge.config.settings import Config
from hi_edge.judging.monitor import Outcome
from hi_edge.judging.point import PointState
from hi_edge.messages import Reading, is_usable
from hi_edge.status.explanation import Explanation, explained
from hi_edge.web.moments import Moment, latest_moment

_MOMENT_FRAMES = 1 << 21  # for all points together, but at least a second each


@dataclass(frozen=True)
class Latest:
    """One point's.

    Attributes:
        moment: The last measurement of this bearing running. In a report, so is `reading`.
        time: Where its history ends.
        heard: When `reading` came, on the monotonic clock. A stored one is of any age, since the
            wall clock may have stood still while the box was off.
    """

    state: PointState
    reading: Reading | None = None
    moment: Moment | None = None
    time: float | None = None
    heard: float = -math.inf

    @property
    def since_start(self) -> bool:
        """Whether the reading is of this run."""
        return self.heard > -math.inf


class Present:
    """Takes outcomes on one thread, and answers on any."""

    def __init__(
        self,
        config: Config,
        states: Mapping[str, PointState],
        stored: Mapping[str, Reading],
        *,
        live: bool,
    ) -> None:
        self._period_s, self._live = config.capture.period_s, live
        self._started = monotonic()
        self._measured: float | None = None
        self._ranking: tuple[Mapping[str, str], list[Explanation]] | None = None
        self._points = {}
        for name in (point.name for point in config.point):
            reading = stored.get(name)
            time = reading.time.timestamp() if reading else None
            self._points[name] = Latest(states.get(name, PointState()), reading, time=time)

    def __getitem__(self, name: str) -> Latest:
        return self._points[name]

    def add(self, outcomes: Iterable[Outcome]) -> None:
        """The costly part of each plot waits until it is asked for."""
        for outcome in outcomes:
            self._points[outcome.point] = self._after(self._points[outcome.point], outcome)
            if outcome.analysis:
                self._measured = monotonic()
        self._ranking = None

    def ranked(self, doubts: Mapping[str, str]) -> list[Explanation]:
        """Worst first. A recording does not age, so its points are ranked once."""
        if not self._live and self._ranking and self._ranking[0] == doubts:
            return self._ranking[1]
        points, now = self._points.copy(), monotonic()
        ranked = explained(
            {name: each.state for name, each in points.items()},
            {name: each.reading for name, each in points.items()},
            {name: now - each.heard for name, each in points.items()} if self._live else None,
            self._period_s,
            doubts,
        )
        self._ranking = dict(doubts), ranked
        return ranked

    @property
    def measured(self) -> bool:
        """Whether anything has been measured since the start."""
        return self._measured is not None

    @property
    def age_s(self) -> float:
        """The time since the last measurement, or since the start."""
        return monotonic() - (self._measured or self._started)

    @property
    def now(self) -> float | None:
        """By the clock of the readings, which go on coming while the card is lost."""
        last = max(self._points.copy().values(), key=lambda each: each.heard)
        if last.time is None or not last.since_start:
            return None
        return last.time + monotonic() - last.heard

    def _after(self, old: Latest, outcome: Outcome) -> Latest:
        reading = outcome.reading
        moment = old.moment if outcome.state.life.number == old.state.life.number else None
        if reading is None:
            return replace(old, state=outcome.state, moment=moment)
        time, shown = reading.time.timestamp(), reading
        if outcome.analysis and is_usable(reading.state):
            frames = _MOMENT_FRAMES // len(self._points)
            moment = latest_moment(time, outcome.analysis, outcome.normal, frames)
        elif moment:
            if moment.samples.base is not None:  # let go of the other points' rows
                moment = replace(moment, samples=moment.samples.copy())
            if old.reading and not self._live:
                shown = old.reading
        return Latest(outcome.state, shown, moment, time, monotonic())
