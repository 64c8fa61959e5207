"""The pipeline that `run`, `replay` and the demo share: measurements in, messages out.

It touches no disk, network or clock.
"""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hi_daq.source import Block
from hi_edge.commands import Command
from hi_edge.config.settings import Config
from hi_edge.errors import EdgeError
from hi_edge.judging.actions import act
from hi_edge.judging.analysis import Analysis, analyse, signal_of
from hi_edge.judging.announcements import Draft
from hi_edge.judging.assessment import Assessment
from hi_edge.judging.confirmation import confirm
from hi_edge.judging.detector import Facts
from hi_edge.judging.episodes import follow_episodes, raise_at_once, withdraw
from hi_edge.judging.machine import Measured, assess_machine, measured
from hi_edge.judging.overalls import overalls
from hi_edge.judging.pace import RecordedPace, TimeStep
from hi_edge.judging.persistence import Occasion
from hi_edge.judging.point import PointState, Setup
from hi_edge.judging.point_settings import settings_of
from hi_edge.judging.setups import adopt
from hi_edge.judging.shafts import Measurement, Shafts
from hi_edge.judging.shaking import taught
from hi_edge.messages import PointPayload, Reading
from hi_inference.learning_times import DEFAULT_LEARN_S
from hi_inference.models import Models
from hi_inference.operating_state import OperatingState
from hi_inference.signal import Signal

_WAIT_SHARE = 1 / 300  # of the learning time: 12 s by default, and nothing in a short recording


@dataclass(frozen=True)
class Outcome:
    """A point's new state with the messages that follow from it. They are stored together.

    The reading, its analysis and the state that it was judged by come with a measurement only.
    """

    point: str
    state: PointState
    messages: tuple[PointPayload, ...]
    reading: Reading | None = None
    analysis: Analysis | None = None
    normal: OperatingState | None = None


class Monitor:
    """Judges every point of one source.

    Args:
        config: With one point for each row of a block, in order (see `place_points`). The
            rows of its tachometers come last.
        states: What the points remembered. Kept up to date in `self.states`.
        replay: Whether the signal comes from files. Their times are then the machine's clock;
            live, each measurement counts as one period, whatever the wall clock does.
        patience_s: The longest that a rise can be waited for, in a recording that ends sooner.
    """

    def __init__(
        self,
        config: Config,
        models: Models,
        states: Mapping[str, PointState] | None = None,
        *,
        replay: bool = False,
        patience_s: float = math.inf,
    ) -> None:
        self.models = models
        self.states = {p.name: (states or {}).get(p.name, PointState()) for p in config.point}
        self._replay, self._patience_s = replay, patience_s
        self._configure(config)
        self._announced: set[str] = set()
        self._pace = RecordedPace()
        self._unconfirmed: dict[str, tuple[Facts, Occasion]] = {}

    def reconfigured(self, config: Config) -> "Monitor":
        """A monitor of the same points with other settings. It shares this one's states."""
        other = copy.copy(self)
        other._configure(config)
        return other

    def process(self, block: Block) -> list[Outcome]:
        """Judge one measurement: an outcome for each point. Its `lost` frames become a `gap`."""
        self.models.check_rate(block.rate_hz)
        measurement = self.prepare(block)
        tops_hz = enumerate(measurement.tops_hz)
        return self.judge(measurement, [self.analyse(signal_of(block, n), hz) for n, hz in tops_hz])

    def prepare(self, block: Block) -> Measurement:
        """The first step of `process`. It may run ahead of the others."""
        return self._shafts.prepare(block)

    def analyse(self, signal: Signal, top_hz: float | None) -> Analysis:
        """The second step of `process`, for one point. It changes nothing."""
        return analyse(signal, self.models, top_hz)

    def judge(self, measurement: Measurement, analyses: Sequence[Analysis]) -> list[Outcome]:
        """The last step of `process`."""
        block, model = measurement.block, self.models.health
        step = self._pace.step(block) if self._replay else TimeStep(self.config.capture.period_s)
        drafts = [self._begin(row, block) for row in range(len(analyses))]
        analyses = self._shafts.complete(measurement, analyses, [d.state for d in drafts], model)
        units = block.units or [None] * len(drafts)
        points = list(map(measured, self._settings, drafts, analyses, units))
        outcomes = {}
        for rows in self._shafts.rows:
            own = [points[row] for row in rows]
            assessments = assess_machine(own, model, step, one_shaft=bool(self.config.machine))
            for row, assessment in zip(rows, assessments, strict=True):
                if not (assessment.usable or assessment.cause == "clipping"):  # it may yet be named
                    self._shafts.forget(row)
                outcomes[row] = self._conclude(points[row], assessment, step, block.ends_visit)
        return [outcomes[row] for row in range(len(drafts))]

    def use(self, models: Models, time: float, rolled_back: str | None = None) -> list[Outcome]:
        """Swap the models between two measurements. What a `rolled_back` one found goes too."""
        self.models = models
        drafts = [self._draft(point, time, past=True) for point in self.states]
        for draft, point in zip(drafts, self.config.point, strict=True):
            withdraw(draft, point, models, rolled_back)
        return [self._finish(draft) for draft in drafts if draft.messages]

    def command(self, point: str, command: Command, time: float, via: str) -> Outcome:
        """Carry out a command that came `via` the page, the CLI or MQTT."""
        if point not in self.states:
            raise EdgeError(f"There is no point {point!r}. The points: {', '.join(self.states)}.")
        draft = self._draft(point, time, past=True)
        act(draft, command, via)
        if draft.state.life.number != self.states[point].life.number:
            self._shafts.forget(list(self.states).index(point))
        return self._finish(draft)

    def gap(self, time: float, summary: str, **evidence: object) -> list[Outcome]:
        """Tell every point's readers that samples or messages were lost."""
        drafts = [self._draft(point, time, past=True) for point in self.states]
        for draft in drafts:
            draft.notice("gap", summary, **evidence)
        return [self._finish(draft) for draft in drafts]

    def absent(self, time: float, summary: str) -> list[Outcome]:
        """Stand in for a measurement that a lost card never gave, so that no HI goes stale."""
        outcomes = []
        for point in self.config.point:
            draft = self._draft(point.name, time)
            withdraw(draft, point, self.models)
            draft.update(measurements=draft.measurement + 1)
            reading = draft.read_nothing("no_card")
            raise_at_once(draft, "sensor_fault", "no_card", summary)
            outcomes.append(self._finish(draft, reading))
        return outcomes

    def operate(self, machine: str, *, rpm: float | None = None, state: str | None = None) -> None:
        """Take a machine's speed or state, as its topic reports it."""
        self._shafts.report(machine, rpm, state)

    def _configure(self, config: Config) -> None:
        self.config = config
        self._settings = [settings_of(config, point, self._patience_s) for point in config.point]
        self._shafts = Shafts(config)
        self._judged: set[str] = set()

    def _begin(self, row: int, block: Block) -> Draft:
        point = self.config.point[row]
        draft = self._draft(point.name, block.time)
        if block.lost:
            lost_s = block.lost / block.rate_hz
            summary = f"{block.lost} samples ({lost_s:.3g} s) were lost before this measurement."
            draft.notice("gap", summary, lost_samples=block.lost, lost_s=lost_s)
        if point.name not in self._judged:  # settings change only between two runs
            self._judged.add(point.name)
            withdraw(draft, point, self.models)
        adopt(draft, self._setup(row, block), tuple(each.id for each in self.models.bundles))
        return draft

    def _conclude(
        self, own: Measured, assessment: Assessment, step: TimeStep, last: bool
    ) -> Outcome:
        settings, draft, analysis, shaking = own.settings, own.draft, own.analysis, own.shaking
        friction_s = min(settings.friction_s, step.patience_s)
        draft.update(measurements=draft.measurement + 1)
        if assessment.state in ("learning", "running"):
            draft.state = taught(draft.state, shaking, learning=assessment.state == "learning")
        figures = overalls(analysis, shaking, settings.point.ultrasound_hz)
        reading, rules = draft.read(analysis, assessment, figures), settings.rules
        facts = Facts(draft.state, analysis, assessment, rules, self.models, shaking)
        learned_s = min(draft.state.baseline.learned_s, DEFAULT_LEARN_S)
        now = Occasion(
            draft.time,
            step.seconds or analysis.evidence.duration_s,
            rules,
            min(learned_s * _WAIT_SHARE, friction_s),
            friction_s,
            assessment.place,
            analysis.operation,
            step.alone,
        )
        follow_episodes(draft, facts, now)
        if self._replay:
            self._confirm(own, facts, now, last)
        return self._finish(draft, reading, analysis, assessment.normal)

    def _confirm(self, own: Measured, facts: Facts, now: Occasion, last: bool) -> None:
        """At a visit's `last` measurement, the last believable one speaks for the bearing."""
        draft, latest = own.draft, [(facts, now)]
        believed = self._unconfirmed.pop(draft.point, None)
        if all(episode.id for episode in draft.state.episodes):
            return
        if believed and not facts.assessment.usable:
            latest.insert(0, believed)
        if last:
            for each in latest:
                confirm(draft, own.settings, *each)
        elif latest[0][0].assessment.usable:
            self._unconfirmed[draft.point] = latest[0]

    def _setup(self, row: int, block: Block) -> Setup:
        return Setup(
            rate_hz=round(block.rate_hz),
            sensor=self._settings[row].sensor,
            measure_s=None if self._replay else self.config.capture.measure_s,
            feature_set=self.models.health.feature_set,
        )

    def _draft(self, point: str, time: float, past: bool = False) -> Draft:
        state = self.states[point]
        if state.muted_until is not None and state.muted_until <= time:
            state = state.model_copy(update={"muted_until": None})
        return Draft(point, state, max(0, state.measurements - past), time, self._replay)

    def _finish(
        self,
        draft: Draft,
        reading: Reading | None = None,
        analysis: Analysis | None = None,
        normal: OperatingState | None = None,
    ) -> Outcome:
        draft.announce_alarm(self.states[draft.point] if draft.point in self._announced else None)
        self._announced.add(draft.point)
        self.states[draft.point] = draft.state
        return Outcome(draft.point, draft.state, tuple(draft.messages), reading, analysis, normal)
