"""Settings of the run-in and of learning a baseline."""

from hi_edge.config.fields import Duration, Section
from hi_inference.learning_times import DEFAULT_LEARN_S, DEFAULT_RUN_IN_S, LearningTimes


class Learning(Section):
    """How long a new or repaired bearing runs in, and how long its baseline is then learned."""

    run_in: Duration = DEFAULT_RUN_IN_S
    learn: Duration = DEFAULT_LEARN_S

    @property
    def times(self) -> LearningTimes:
        return LearningTimes(self.run_in, self.learn if "learn" in self.model_fields_set else None)
