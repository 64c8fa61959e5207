"""A replay told to a person: events as they come, and a table at the end."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from rich.console import Console
from rich.table import Table
from rich.text import Text

from hi_daq.duration import format_duration
from hi_edge.config.learning import Learning
from hi_edge.judging.monitor import Outcome
from hi_edge.judging.operation import TACH_FAULTS, Operation
from hi_edge.judging.point import Episode
from hi_edge.messages import Event, Reading, TachFault
from hi_inference.diagnosis import Diagnosis
from hi_inference.health import RECENT
from hi_inference.learning_times import LEAST_MEASUREMENTS

_DAY_S = 86_400


@dataclass
class _Tally:
    first: Reading
    last: Reading
    hi: float | None = None
    states: Counter[str] = field(default_factory=Counter)
    classes: Counter[str] = field(default_factory=Counter)
    speeds: Counter[str | None] = field(default_factory=Counter)
    tach_faults: Counter[TachFault] = field(default_factory=Counter)
    operation: Operation | None = None
    diagnosis: Diagnosis | None = None
    raised: dict[str, int] = field(default_factory=dict)
    unraised: tuple[Episode, ...] = ()


class Summary:
    """What each point did, in bounded memory."""

    def __init__(self) -> None:
        self._points: dict[str, _Tally] = {}

    def add(self, outcomes: Iterable[Outcome]) -> list[Event]:
        """Count a measurement's outcomes, and return their events."""
        events = []
        for outcome in outcomes:
            assert outcome.reading
            reading = outcome.reading
            tally = self._points.setdefault(outcome.point, _Tally(reading, reading))
            tally.last = reading
            tally.unraised = tuple(each for each in outcome.state.episodes if not each.id)
            tally.hi = tally.hi if reading.hi is None else reading.hi
            tally.states[reading.state] += 1
            tally.speeds[reading.rpm_source if reading.rpm else None] += 1
            tally.tach_faults.update(filter(None, [reading.tach_fault]))
            if outcome.analysis:
                tally.operation = outcome.analysis.operation
                tally.diagnosis = outcome.analysis.diagnosis or tally.diagnosis
            if verdict := "novel" if reading.novel else reading.fault:
                tally.classes[verdict] += 1
            for message in outcome.messages:
                if isinstance(message, Event):
                    events.append(message)
                    subject = message.defect or message.fault or message.cause or ""
                    tally.raised.setdefault(
                        f"{message.kind} {subject}".strip(), reading.measurement
                    )
        return events

    def show(self, console: Console) -> None:
        table = Table("Point", "Measurements", "Last HI", "First events", box=None, pad_edge=False)
        for point, tally in self._points.items():
            counts = [f"{count} {name}" for name, count in tally.states.items()]
            counts += [f"{count} judged {name}" for name, count in tally.classes.most_common(4)]
            events = [f"{name} at #{number}" for name, number in tally.raised.items()]
            hi = "not known" if tally.hi is None else f"{tally.hi:.2f}"
            table.add_row(*map(Text, (point, "\n".join(counts), hi, "\n".join(events) or "none")))
        console.print(table)

    def advice(self, learning: Learning | None) -> list[str]:
        """What the table leaves open, and what to pass. `learning` is None with a baseline."""
        sentences = [
            f"{point} ends with a finding that has not lasted long enough for an event. {words}"
            for point, tally in self._points.items()
            for words in dict.fromkeys(episode.summary for episode in tally.unraised)
        ]
        sentences += dict.fromkeys(
            words for point, tally in self._points.items() for words in _of_speed(point, tally)
        )
        unknown = {point: tally for point, tally in self._points.items() if tally.hi is None}
        if unknown:
            why = _why_unknown(next(iter(unknown.values())), learning)
            sentences.append(f"There is no health index for {', '.join(unknown)}: {why}")
        return sentences


def _of_speed(point: str, tally: _Tally) -> Iterator[str]:
    """What no event tells of the speed, and of what was found with it."""
    operation, diagnosis, total = tally.operation, tally.diagnosis, tally.states.total()
    for fault, count in tally.tach_faults.items():
        if fault != "no_pulses" or count > RECENT:  # a stop can look so for a moment
            yield f"In {count} of {total} measurements: {TACH_FAULTS[fault]}"
    if operation and operation.has_tach and not (tally.speeds["tachometer"] or tally.tach_faults):
        yield "The tachometer never showed a speed. Check --tach, and that the machine ran."
    if operation and operation.range_rpm and not tally.speeds["signal"]:
        yield f"The signal did not show the speed at {point}. Check the range, or state the speed."
    told = any(name.startswith(("defect", "speed_fault")) for name in tally.raised)
    if diagnosis and (diagnosis.suggested or diagnosis.likely_rpm) and not (told or tally.unraised):
        yield f"{point}: {diagnosis.reason}"


def _why_unknown(tally: _Tally, learning: Learning | None) -> str:
    if tally.last.unjudged:
        return "wear cannot be heard at a rate under 10 kHz. Only the vibration is judged."
    if not (tally.states["run_in"] or tally.states["learning"]):
        return (
            "the machine stood still or the sensor was faulty in every measurement. "
            "If that is so for only part of each, pass a shorter --measure."
        )
    if learning is None:
        return "the baseline is too short, or --run-in takes up the whole recording."
    span_s = (tally.last.time - tally.first.time).total_seconds()
    if span_s > _DAY_S * (count := tally.states.total()):
        return "its visits are too few to learn from. `hi-edge route` judges visits days apart."
    heard = f"{count} measurements over {format_duration(span_s)} are"
    if count == 1:
        heard = "one measurement is"
    return (
        f"{heard} too little to learn from, with a run-in of {format_duration(learning.run_in)} "
        f"and {format_duration(learning.learn)} of learning. Pass --baseline with a healthy "
        "recording. If this one starts healthy, pass a shorter --run-in and --learn instead, "
        f"with a --measure or --interval that gives {LEAST_MEASUREMENTS} measurements in it."
    )
