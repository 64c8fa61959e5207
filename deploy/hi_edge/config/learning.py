"""Settings of the run-in and of learning a baseline."""

from hi_edge.config.fields import Duration, Section

LEAST_MEASUREMENTS = 10
DEFAULT_LEARN_S = 3600
_DEFAULT_MEASUREMENTS = 30


class Learning(Section):
    """How long a new or repaired bearing runs in, and how long its baseline is then learned."""

    run_in: Duration = 900
    learn: Duration = DEFAULT_LEARN_S

    @property
    def least_measurements(self) -> int:
        """Learning goes on until it has these. A stated `learn` asks for fewer."""
        return LEAST_MEASUREMENTS if "learn" in self.model_fields_set else _DEFAULT_MEASUREMENTS
