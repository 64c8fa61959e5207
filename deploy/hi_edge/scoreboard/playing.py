"""Playing a case to the daemon's own monitor."""

from collections.abc import Iterator
from contextlib import closing

from hi_edge.judging.monitor import Monitor, Outcome
from hi_edge.offline.reference import learn_reference, never_learned
from hi_edge.offline.workers import Workers
from hi_edge.scoreboard.cases import Case
from hi_inference.models import Models


def play(case: Case, models: Models, *, parallel: bool) -> Iterator[Outcome]:
    """The outcome of each measurement. `parallel` forks workers, and changes no result."""
    config, states = case.config(), None
    if case.baseline:
        states = learn_reference(case.baseline, config, models)
        config = never_learned(config, config.learning.run_in)
    monitor = Monitor(config, models, states, replay=True)
    if not parallel:
        for measurement in case.measurements():
            yield from monitor.process(measurement)
        return
    with closing(Workers(monitor.analyse)) as workers:
        for measurement, analyses in workers.analysed(case.measurements()):
            yield from monitor.judge(measurement, analyses)
