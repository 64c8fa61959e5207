"""How long a bearing runs in, and how long its baseline is then learned."""

from dataclasses import dataclass

DEFAULT_RUN_IN_S = 900
DEFAULT_LEARN_S = 3600
LEAST_MEASUREMENTS = 10

_DEFAULT_MEASUREMENTS = 30
_CLOCK_SLACK_S = 1e-4


@dataclass(frozen=True)
class LearningTimes:
    """In seconds of running. None is the default."""

    run_in_s: float | None = None
    learn_s: float | None = None

    def runs_in(self, running_s: float) -> bool:
        run_in_s = DEFAULT_RUN_IN_S if self.run_in_s is None else self.run_in_s
        return running_s < run_in_s - _CLOCK_SLACK_S

    def share_learned(self, measurements: int, taught_s: float) -> float:
        """Learning needs its time and enough measurements. A stated time asks for fewer."""
        least, learn_s = LEAST_MEASUREMENTS, self.learn_s
        if learn_s is None:
            least, learn_s = _DEFAULT_MEASUREMENTS, DEFAULT_LEARN_S
        return min(measurements / least, (taught_s + _CLOCK_SLACK_S) / max(learn_s, _CLOCK_SLACK_S))
