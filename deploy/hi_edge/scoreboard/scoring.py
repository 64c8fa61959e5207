"""Holding what each judge said of a case against its truth."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from hi_edge.errors import EdgeError
from hi_edge.judging.analysis import signal_of
from hi_edge.messages import FAULT_KINDS
from hi_edge.scoreboard.alarms import AlarmLog
from hi_edge.scoreboard.cases import FAULTY, Case
from hi_edge.scoreboard.playing import Learned, play
from hi_edge.scoreboard.rivals import RIVALS, RMS, Figures, rival_alarms
from hi_inference.models import Models
from hi_inference.parts import PARTS
from hi_inference.record import Floats

HI_EDGE = "hi-edge"
JUDGES = (HI_EDGE, *RIVALS)


@dataclass(frozen=True)
class Mark:
    """How one judge did on one case.

    Attributes:
        alarms: The measurement at which each bearing alarm was raised, false or not.
        false_episodes: Those raised in the quiet time, and `sensor_episodes`.
        sensor_episodes: Sensor faults that were raised on a working sensor.
        raised_at: The alarm that found the fault. A false one that still stands finds nothing.
        delay: The measurements that could show the fault, from its first up to and including
            `raised_at`. None for a miss, and where the onset is unknown.
    """

    alarms: tuple[int, ...]
    false_episodes: int
    sensor_episodes: int
    raised_at: int | None
    delay: int | None


@dataclass(frozen=True)
class Score:
    """One case's result. It holds no signal, and can be pickled.

    Attributes:
        life: Whether the case learned from its own start.
        states: How many readings were in each state.
        marks: For each of `JUDGES`.
        named_class, named_part, cause: What the monitor said of the fault that it found.
        vibration_alarms: The measurement at which each was raised.
        hi, levels_db: Of each measurement, shape (measurements,). `hi` is NaN where there is none.
    """

    name: str
    faulty: bool
    life: bool
    label: str | None
    defect: str | None
    fault_from: int | None
    quiet_until: int | None
    states: Counter[str]
    marks: dict[str, Mark]
    named_class: str | None
    named_part: str | None
    cause: str | None
    vibration_alarms: tuple[int, ...]
    hi: Floats = field(repr=False, compare=False)
    levels_db: Floats = field(repr=False, compare=False)

    @property
    def measurements(self) -> int:
        return len(self.hi)

    @property
    def judged(self) -> bool:
        """Without any HI, the lack of an alarm proves nothing."""
        return self.first_hi is not None

    @property
    def first_hi(self) -> float | None:
        return _first_known(self.hi)

    @property
    def last_hi(self) -> float | None:
        return _first_known(self.hi[::-1])

    @property
    def names_right(self) -> list[bool]:
        """For the class and the part, where one was named and the truth is known."""
        label = None if self.label == FAULTY else self.label
        pairs = (self.named_class, label), (self.named_part, self.defect)
        return [named.casefold() == true.casefold() for named, true in pairs if named and true]

    def warning_ratio(self, judge: str = HI_EDGE) -> float | None:
        """A life's measurements after the judge's find, over those after the RMS rule's.

        It is 0 for a miss, and None unless the rule found the fault.
        """
        ours, rule = self.marks[judge].raised_at, self.marks[RMS].raised_at
        if not self.life or rule is None:
            return None
        last = self.measurements - 1
        return 0.0 if ours is None else max(last - ours, 1) / max(last - rule, 1)


def score(
    case: Case, models: Models, baselines: Learned | None = None, *, parallel: bool = False
) -> Score:
    """Play a case to the monitor and to the rivals. `parallel` analyses it on several cores.

    The rivals learn from the measurements that the monitor learned from. They watch from where it
    began to, and sit out those in which it says that the machine stands.
    """
    bearing, sensor = AlarmLog(FAULT_KINDS), AlarmLog(["sensor_fault"])
    vibration = AlarmLog(["vibration"])
    references = case.baseline.measurements() if case.baseline else ()
    learned = [Figures.of(signal_of(block, 0)) for block in references]
    watched: dict[int, Figures] = {}
    states: Counter[str] = Counter()
    his, levels_db = [], []
    outcomes = play(case, models, {} if baselines is None else baselines, parallel=parallel)
    for number, outcome in enumerate(outcomes):
        reading, analysis = outcome.reading, outcome.analysis
        assert reading
        assert analysis
        for log in (bearing, sensor, vibration):
            log.add(number, outcome.messages)
        states[reading.state] += 1
        his.append(math.nan if reading.hi is None else reading.hi)
        levels_db.append(reading.level_db)
        if case.baseline or states["running"]:
            if reading.state not in ("stopped", "run_in"):
                watched[number] = Figures.of(analysis.signal)
        elif reading.state == "learning":
            learned.append(Figures.of(analysis.signal))
    if case.fault_from is not None and case.fault_from >= len(his):
        raise EdgeError(
            f"`fault_from` is {case.fault_from}, but {case.name} has only {len(his)} "
            "measurements. Give the number of one, counted from 0."
        )
    hi = np.array(his)
    judged = _first_known(hi) is not None
    marks = {HI_EDGE: _mark(case, bearing.spans, judged, len(sensor.spans))}
    for rival, spans in rival_alarms(learned, watched if judged else {}).items():
        marks[rival] = _mark(case, spans, judged)
    found_at = marks[HI_EDGE].raised_at
    part = bearing.named("defect", found_at)
    return Score(
        name=case.name,
        faulty=case.faulty,
        life=case.baseline is None,
        label=case.label,
        defect=case.defect,
        fault_from=case.fault_from,
        quiet_until=case.quiet_until,
        states=states,
        marks=marks,
        named_class=bearing.named("fault", found_at),
        named_part=part if part in PARTS else None,
        cause=bearing.named("cause", found_at),
        vibration_alarms=tuple(at for at, _ in vibration.spans),
        hi=hi,
        levels_db=np.array(levels_db),
    )


def _mark(
    case: Case, spans: Sequence[tuple[int, float]], judged: bool, sensor_faults: int = 0
) -> Mark:
    sensor_episodes = 0 if case.sensor_fault else sensor_faults
    onset, delay = case.fault_from, None
    finds = (at for at, end in spans if at >= case.false_before and end > (onset or 0))
    raised_at = next(finds, None) if case.faulty and judged else None
    if raised_at is not None and onset is not None:
        delay = sum(1 for at in range(onset, raised_at + 1) if not case.shows or case.shows(at))
    return Mark(
        alarms=tuple(at for at, _ in spans),
        false_episodes=sum(at < case.false_before for at, _ in spans) + sensor_episodes,
        sensor_episodes=sensor_episodes,
        raised_at=raised_at,
        delay=delay,
    )


def _first_known(values: Floats) -> float | None:
    return next((float(value) for value in values if not math.isnan(value)), None)
