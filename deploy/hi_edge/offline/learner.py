"""Learning each point's baseline from healthy recordings."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from statistics import median_low

import numpy as np

from hi_daq.files import FileSource
from hi_daq.notes import Doubt
from hi_daq.source import Block
from hi_edge.config.learning import Learning
from hi_edge.config.overrides import without_tachs
from hi_edge.config.settings import Config
from hi_edge.judging.monitor import Monitor, Outcome
from hi_edge.judging.point import PointState
from hi_edge.judging.shaking import fully_learned
from hi_edge.offline.playback import Adjust, played
from hi_edge.offline.workers import Workers
from hi_inference.learning_times import LEAST_MEASUREMENTS
from hi_inference.models import Models
from hi_inference.signal import Signal

Listener = Callable[[list[Outcome]], None]
"""Hears the outcomes of each of the healthy recording's measurements."""

_SHORTEST_S = 0.1
_TELLING_S = 0.9  # in less, strikes are not plain without a baseline to set them against


def learning_measure_s(total_s: float, longest_s: float = 1) -> float:
    """The length to which a short healthy recording is cut, so that it gives enough to learn."""
    return max(_SHORTEST_S, min(longest_s, 1, total_s / (2 * LEAST_MEASUREMENTS)))


def never_learned(config: Config, run_in: float) -> Config:
    """The config with learning that never ends, so that no signal becomes its own baseline."""
    endless = Learning.model_construct(run_in=run_in, learn=math.inf)
    return config.model_copy(update={"learning": endless})


class Learner:
    """Hears healthy recordings, and gives each point the baseline of all that it has heard."""

    def __init__(
        self, config: Config, models: Models, adjust: Adjust, listener: Listener | None
    ) -> None:
        self.monitor = Monitor(never_learned(config, run_in=0), models, replay=True)
        self._adjust, self._listener = adjust, listener
        self._unjoined: dict[str, list[Signal]] = defaultdict(list)
        self._impacts: dict[str, list[float]] = defaultdict(list)

    @property
    def begun(self) -> bool:
        return any(state.baseline.lessons for state in self.monitor.states.values())

    @property
    def lacking(self) -> dict[str, int]:
        """The points that have too few usable measurements yet, with their number."""
        counts = {name: state.baseline.lessons for name, state in self.monitor.states.items()}
        return {name: count for name, count in counts.items() if count < LEAST_MEASUREMENTS}

    def hear(self, blocks: Iterable[tuple[FileSource, Block]], workers: Workers) -> None:
        """A recording may lack the config's tachometers."""

        def adjust(config: Config, file: FileSource) -> Config:
            tachs = len(file.tach_channels) == len(config.tach_channels)
            return self._adjust(config if tachs else without_tachs(config), file)

        pieces = ((file, replace(block, ends_visit=False)) for file, block in blocks)
        for outcomes in played(pieces, self.monitor, workers, adjust):
            for outcome in outcomes:
                self._listen_for_strikes(outcome)
            if self._listener:
                self._listener(outcomes)

    def states(self, notes: list[str]) -> dict[str, PointState]:
        """Each point that has enough, as it starts. A baseline that strikes is added to `notes`."""
        states = {}
        for point in self.monitor.config.point:
            name, state = point.name, self.monitor.states[point.name]
            if name in self.lacking:
                continue
            baseline = state.baseline.frozen().model_copy(update={"taught_s": 0})
            limit = 1 - self.monitor.config.alarms_of(point).raise_below_hi
            struck = not baseline.worn and median_low(self._impacts[name] or [0]) > limit
            if state.wear or struck:
                notes.append(
                    Doubt(
                        f"Something strikes at {name} in the baseline already, so that is not "
                        "taken for health. Give a baseline of a healthy bearing."
                    )
                )
            states[name] = PointState(
                baseline=baseline.marked_worn(0) if struck else baseline,
                usual_velocity=fully_learned(state.usual_velocity),
            )
        return states

    def _listen_for_strikes(self, outcome: Outcome) -> None:
        """Measurements that are too short for that are joined again."""
        analysis, reading, pieces = outcome.analysis, outcome.reading, self._unjoined[outcome.point]
        assert analysis
        assert reading
        usable = reading.state == "learning" and not analysis.too_slow
        if not (usable and analysis.follows):
            pieces.clear()
        if usable and analysis.signal.duration_s < _TELLING_S:
            pieces.append(analysis.signal)
        if sum(piece.duration_s for piece in pieces) >= _TELLING_S:
            joined = Signal(np.concatenate([piece.samples for piece in pieces]), pieces[0].rate_hz)
            evidence = self.monitor.analyse(joined, None).evidence
            self._impacts[outcome.point].append(
                self.monitor.models.health.judge(evidence, None).impacts
            )
            pieces.clear()
