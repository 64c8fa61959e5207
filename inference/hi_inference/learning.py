"""A bearing's way from run-in through learning, and how loud its machine runs meanwhile.

The daemon and training both go by these rules.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from hi_inference.baseline import Baseline
from hi_inference.condition import QUIET_DB
from hi_inference.learning_times import LearningTimes
from hi_inference.record import Record


class Loudness(Record):
    """The level of the running machine: its usual one, and its range where that is known."""

    usual_db: float
    least_db: float = -1e9
    most_db: float = 1e9

    def is_too_quiet(self, level_db: float, slower_db: float = 0) -> bool:
        """For the running machine, at a speed that changes its level by `slower_db`."""
        return level_db < self.least_db + slower_db - QUIET_DB


@dataclass(frozen=True)
class LearningProgress:
    """Where a bearing has got to.

    Attributes:
        former: How loud the machine ran before, until the baseline is ready.
        learned: The share of learning that is done, while it lasts.
    """

    phase: Literal["run_in", "learning", "running"]
    baseline: Baseline
    former: Loudness | None = None
    learned: float | None = None


def running_loudness(
    baseline: Baseline, former: Loudness | None, heard_db: Sequence[float] = ()
) -> Loudness | None:
    """By the baseline or, until that is ready, by what came before.

    `heard_db` are further levels at which the machine is known to have run.
    """
    usual = baseline.usual
    if usual is None or not baseline.ready:
        return former or (Loudness(usual_db=usual.level_db) if usual else None)
    if baseline.worn:  # the healthy machine is quieter, though by less than its worst band
        return Loudness(usual_db=usual.level_db - (usual.worn_db or 0) / 2)
    levels_db = [each.level_db for each in baseline.known]
    least_db, most_db = min([*levels_db, *heard_db]), max(levels_db)
    return Loudness(usual_db=usual.level_db, least_db=least_db, most_db=most_db)


def advanced(
    baseline: Baseline,
    former: Loudness | None,
    times: LearningTimes,
    running_s: float,
    step_s: float,
    worn_for: int | None = None,
) -> LearningProgress:
    """After `step_s` more of running than `running_s`, before that measurement is taught.

    `worn_for` counts the measurements that have shown wear, if any has.
    """
    if times.runs_in(running_s + step_s):
        return LearningProgress("run_in", baseline, former)
    if baseline.ready:
        return LearningProgress("running", baseline, former)
    if times.runs_in(running_s):  # of what was heard during the run-in, only the level is kept
        baseline, former = Baseline(), running_loudness(baseline, former)
    taught_s = baseline.learned_s + step_s if baseline.lessons else 0
    if (learned := times.share_learned(baseline.lessons, taught_s)) < 1:
        return LearningProgress("learning", baseline, former, learned)
    # Wear that began as learning ended has had no time to be marked, and is no operating state.
    *earlier, last = baseline.states
    if worn_for is not None and earlier and last.worn_db is None and last.members <= worn_for:
        baseline = baseline.model_copy(update={"states": tuple(earlier)})
    return LearningProgress("running", baseline.frozen())
