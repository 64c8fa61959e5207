"""A recorded life through run-in, learning and stops, by the daemon's own rules."""

from dataclasses import replace

from hi_inference.baseline import Baseline
from hi_inference.condition import condition, inspect
from hi_inference.evidence import Evidence
from hi_inference.learning import LearningProgress, advanced, running_loudness
from hi_inference.learning_times import LearningTimes
from hi_inference.signal import Signal


class Phases:
    """Follows one life, a measurement at a time.

    Unlike the daemon it has no model yet, nor a speed or a neighbour, to overrule the level.
    """

    def __init__(self, times: LearningTimes) -> None:
        self.running_s = 0.0
        self._times, self._progress = times, LearningProgress("run_in", Baseline())
        self._number, self._time_s, self._step_s = -1, 0.0, 0.0

    @property
    def baseline(self) -> Baseline:
        return self._progress.baseline

    def hear(self, time_s: float, signal: Signal, evidence: Evidence) -> str:
        """`stopped`, `run_in`, `learning` or `running`. `time_s` counts from the first."""
        self._number, self._step_s = self._number + 1, max(0, time_s - self._time_s)
        self._time_s = time_s
        if self._is_stopped(signal):
            return "stopped"
        self._progress = advanced(
            self.baseline, self._progress.former, self._times, self.running_s, self._step_s
        )
        self.running_s += self._step_s
        if not self.baseline.ready:
            self.teach(evidence)
        return self._progress.phase

    def teach(self, evidence: Evidence) -> None:
        """Give the latest measurement to the baseline. Once that is ready, it must be healthy."""
        baseline = self.baseline.taught(
            evidence, number=self._number, running_s=self.running_s, step_s=self._step_s
        )
        self._progress = replace(self._progress, baseline=baseline)

    def _is_stopped(self, signal: Signal) -> bool:
        known = running_loudness(self.baseline, self._progress.former)
        usual_db = known.usual_db if known else None
        found = condition(
            inspect(signal), running_level_db=usual_db, worn=False, stopped_below_db=None
        )
        quiet = known is not None and known.is_too_quiet(signal.level_db)
        return quiet or found in ("stopped", "flat_line")
