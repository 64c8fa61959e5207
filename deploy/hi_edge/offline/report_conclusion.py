"""A report's opening words. The page's are on the present, and these on all that was."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version

from hi_edge.config.settings import Config
from hi_edge.judging.monitor import Outcome
from hi_edge.messages import FAULT_KINDS, Event
from hi_edge.offline.report_warnings import Warnings
from hi_edge.offline.speed_notes import SpeedNotes
from hi_edge.status.conclusion import Conclusion
from hi_edge.status.times import extent, when
from hi_edge.web.views import View

_MOST_TOLD = 4
_STATES = {
    "run_in": "while running in",
    "learning": "before there was a baseline",
    "running": "judged",
    "low_rate": "at too low a rate to judge the bearing",
    "stopped": "with the machine stopped",
    "sensor_fault": "unusable",
}


@dataclass
class PointHistory:
    """What one point went through.

    Attributes:
        first_faults: The first alarm of each of its bearings that had one, by the life's number.
        last_s: The length of its last measurement.
    """

    states: Counter[str] = field(default_factory=Counter)
    speeds: SpeedNotes = field(default_factory=SpeedNotes)
    first_faults: dict[int, Event] = field(default_factory=dict)
    first_vibration: Event | None = None
    life: int = 1
    last_s: float = 0

    def add(self, outcome: Outcome) -> None:
        assert outcome.analysis
        assert outcome.reading
        self.states[outcome.reading.unjudged or outcome.reading.state] += 1
        self.speeds.add(outcome.reading)
        self.life, self.last_s = outcome.reading.life, outcome.analysis.signal.duration_s
        for event in outcome.messages:
            if not isinstance(event, Event) or event.phase != "raised":
                continue
            if event.kind in FAULT_KINDS:
                self.first_faults.setdefault(self.life, event)
            elif event.kind == "vibration":
                self.first_vibration = self.first_vibration or event

    @property
    def first_fault(self) -> Event | None:
        """That of the present bearing."""
        return self.first_faults.get(self.life)

    def passed(self, point: View) -> Iterator[Event]:
        """The first alarm of the bearing, and that of the machine, unless it still stands."""
        fault, vibration = self.first_fault, self.first_vibration
        if fault and (not point["faulty"] or fault.time.timestamp() < point["since"]):
            yield fault
        standing = (each["since"] for each in point["reasons"] if each["kind"] == "vibration")
        if vibration and vibration.time.timestamp() + 1e-3 < min(standing, default=math.inf):
            yield vibration


def verdict_on_all(
    end: Conclusion,
    points: Sequence[View],
    histories: Mapping[str, PointHistory],
    warnings: Warnings,
    config: Config,
) -> Conclusion:
    """Add to the verdict on the `end`. The points' views come worst first."""
    passed = [
        f"{point['name']} had an alarm {when(event.time.timestamp())}, which cleared. "
        f"{event.summary}"
        for point in points
        for event in histories[point["name"]].passed(point)
    ]
    if passed and end.tone == "ok":
        end = replace(
            end, tone="suspect", headline="No alarm stands at the end, but one did earlier."
        )
    names = [point["name"] for point in points]
    doubts = [("Warning", each) for each in warnings.doubts(None)]
    doubts += [(f"Warning for {name}", each) for name in names for each in warnings.doubts(name)]
    untold = [f"{a}: {b}" for a, b in doubts if not any(b in line for line in end.lines)]
    remarks = [f"{name}: {each}" for name in names for each in warnings.remarks(name)]
    everywhere = len(warnings.doubts(None))
    lines = [*end.lines, *_few(passed), *untold[:everywhere], *_few(untold[everywhere:])]
    replaced = [
        f"{name} had an alarm {when(event.time.timestamp())}, before its bearing was replaced."
        for name in names
        for life, event in histories[name].first_faults.items()
        if life < histories[name].life
    ]
    notes = [*_small_print(points, histories, warnings, config), *warnings.remarks(None)]
    notes += [*_few(replaced), *_few(remarks), f"Made by hi-edge {version('hi-edge')}."]
    return replace(end, lines=tuple(lines), notes=tuple(notes))


def _few(sentences: list[str]) -> list[str]:
    if len(sentences) <= _MOST_TOLD + 1:
        return sentences
    rest = len(sentences) - _MOST_TOLD
    return [*sentences[:_MOST_TOLD], f"{rest:,} more like these are with their points."]


def _small_print(
    points: Sequence[View],
    histories: Mapping[str, PointHistory],
    warnings: Warnings,
    config: Config,
) -> Iterator[str]:
    name = points[0]["name"]
    history, states = histories[name], histories[name].states
    if baseline := warnings.baseline(name):
        if all(warnings.baseline(each["name"]) == baseline for each in points):
            yield f"The baseline is {baseline}."
        else:
            yield f"Each point names its own baseline. That of {name} is {baseline}."
    elif states["running"]:
        yield "The baseline is the start of the recording itself, which is taken to be healthy."
    if history.first_fault:
        point = next(each for each in config.point if each.name == name)
        yield from history.speeds.advice(config.machine_of(point), point)
    if times := [each["times"] for each in points if each["times"]]:
        yield extent(min(each["first"] for each in times), max(each["last"] for each in times))
    if counts := [f"{states[key]:,} {words}" for key, words in _STATES.items() if states[key]]:
        yield f"Measurements of {name}: {', '.join(counts)}."
    yield from history.speeds.account()
