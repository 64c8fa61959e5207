"""Judging one point of a route, visit by visit."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate, groupby
from pathlib import Path

from hi_daq.archive import Archive
from hi_daq.errors import DaqError
from hi_daq.files import FileSource
from hi_daq.measurements import measurements
from hi_daq.notes import Doubt, Undated
from hi_daq.source import Block
from hi_edge.commands import Command
from hi_edge.judging.monitor import Monitor, Outcome
from hi_edge.judging.point import PointState
from hi_edge.messages import PointPayload
from hi_edge.offline.learner import Learner, learning_measure_s, never_learned
from hi_edge.offline.playback import played
from hi_edge.offline.route_points import RoutePoint
from hi_edge.offline.workers import Workers
from hi_inference.condition import STOPPED_DB
from hi_inference.models import Models

_REPLACED = Command(action="resolve", cause="repaired", note="The route's table says so.")
_TOO_SHORT = Doubt("Its baseline is too short, or is not of the running machine.")
_STANDSTILL = Doubt(
    "Its first visit is far quieter than all since. If the machine stood still then, the alarm is "
    "false: remove that recording, or give it an rpm of 0 in the table."
)

_Blocks = Iterator[tuple[FileSource, Block]]


@dataclass
class History:
    """All that came of one folder.

    Attributes:
        healthy, judged: The outcomes of each measurement of a given baseline, and of the visits.
        learned_from: The recordings that the present bearing's baseline began with.
    """

    states: dict[str, PointState]
    healthy: list[list[Outcome]] = field(default_factory=list)
    judged: list[list[Outcome]] = field(default_factory=list)
    learned_from: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def history_of(point: RoutePoint, models: Models, *, signals: bool) -> History:
    """Without `signals`, its outcomes have no analyses, and so take little room."""
    visits = _Visits(point, models, signals)
    history, archives = visits.history, list(filter(None, [point.visits, point.baseline]))
    try:
        if point.visits:
            visits.judge(point.visits)
    except DaqError as error:
        history.notes.append(Doubt(error))
    notes = [*point.notes, *history.notes, *(note for each in archives for note in each.notes)]
    # The clock of files with no time does not matter here, since their order has been checked.
    history.notes = [note for note in dict.fromkeys(notes) if not isinstance(note, Undated)]
    return history


class _Visits:
    def __init__(self, point: RoutePoint, models: Models, signals: bool) -> None:
        self._point, self._models, self._signals = point, models, signals
        self._monitor = Monitor(never_learned(point.config, run_in=0), models, replay=True)
        self._workers = Workers(self._monitor.analyse, forks=False)
        self._untold: dict[str, tuple[PointPayload, ...]] = {}
        self.history = History(self._monitor.states)

    def judge(self, archive: Archive) -> None:
        point, history = self._point, self.history
        counts = accumulate(file.path in point.replaced for file in archive.files)
        lives = dict(zip(archive.files, counts, strict=True))
        blocks = ((file, replace(b, ends_visit=b.last)) for file, b in archive.with_files())
        for life, own in groupby(blocks, lambda each: lives[each[0]]):
            listener = history.healthy.append if self._signals and not history.judged else None
            learner = Learner(point.config, self._models, point.adjust, listener)
            if life:
                self._replace_bearing(archive.start_of(next(f for f in lives if lives[f] == life)))
            elif point.baseline:
                learner.hear(point.baseline.with_files(), self._workers)
                self._take_baselines(learner, point.baseline.files)
                history.notes += [_TOO_SHORT] * bool(learner.lacking)
            self._life(own, learner)
        if not point.baseline or any(lives.values()):
            history.notes += [_STANDSTILL] * any(map(self._far_under_the_rest, history.states))

    def _far_under_the_rest(self, name: str) -> bool:
        """Whether every visit since the baseline's was as much louder as a start makes it."""
        state = self.history.states[name]
        readings = (
            each.reading for some in self.history.judged for each in some if each.point == name
        )
        since = [r for r in readings if r and r.life == state.life.number and r.hi is not None]
        usual = state.baseline.usual
        return bool(
            usual and since and min(r.level_db for r in since) > usual.level_db + STOPPED_DB
        )

    def _life(self, blocks: _Blocks, learner: Learner) -> None:
        """Visits are judged by themselves, and then learned, until there is a baseline."""
        while learner.lacking and (visit := next(blocks, None)):
            self._play([visit])
            file, block = visit
            parts = measurements([block], learning_measure_s(block.duration_s), look_ahead=True)
            learner.hear(((file, part) for part in parts), self._workers)
            self._take_baselines(learner, [file])
        self._play(blocks)

    def _play(self, blocks: Iterable[tuple[FileSource, Block]]) -> None:
        for outcomes in played(blocks, self._monitor, self._workers, self._point.adjust):
            self.history.judged.append(list(map(self._to_keep, outcomes)))

    def _to_keep(self, outcome: Outcome) -> Outcome:
        messages = (*self._untold.pop(outcome.point, ()), *outcome.messages)
        analysis = outcome.analysis if self._signals else None
        if analysis:  # a report needs neither, and they are as large as the signal
            analysis = replace(analysis, envelopes=None, velocity=None)
        return replace(outcome, messages=messages, analysis=analysis)

    def _take_baselines(self, learner: Learner, files: Iterable[FileSource]) -> None:
        history = self.history
        if learner.begun:
            history.learned_from += [f.path for f in files if f.path not in history.learned_from]
        for name, learned in learner.states(history.notes).items():
            if not history.states[name].baseline.ready:
                fields = {"baseline": learned.baseline, "usual_velocity": learned.usual_velocity}
                history.states[name] = history.states[name].model_copy(update=fields)

    def _replace_bearing(self, time: float) -> None:
        """Its events go out with the new bearing's first measurement."""
        self.history.learned_from, self.history.notes = [], []
        for name in self.history.states:
            self._untold[name] = self._monitor.command(name, _REPLACED, time, "route").messages
