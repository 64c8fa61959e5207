"""Playing a case to the daemon's own monitor."""

import hashlib
import pickle
from collections.abc import Iterator
from contextlib import closing

from hi_daq.archive import Archive
from hi_edge.config.settings import Config
from hi_edge.judging.monitor import Monitor, Outcome
from hi_edge.judging.point import PointState
from hi_edge.offline.reference import learn_reference, monitor_with_baselines
from hi_edge.offline.workers import Workers
from hi_edge.scoreboard.cases import Case
from hi_inference.models import Models

Learned = dict[bytes, dict[str, PointState]]
"""What one set of models has learned from each baseline, which many cases may share."""


def play(case: Case, models: Models, learned: Learned, *, parallel: bool) -> Iterator[Outcome]:
    """The outcome of each measurement. `parallel` forks workers, and changes no result."""
    config = case.config()
    if case.baseline:
        if (key := _digest(case.baseline, config)) not in learned:
            learned[key] = learn_reference(case.baseline, config, models, forks=parallel)
        monitor = monitor_with_baselines(learned[key], config, models, case.span_s)
    else:
        monitor = Monitor(config, models, replay=True)
    with closing(Workers(monitor.analyse, forks=parallel)) as workers:
        for measurement, analyses in workers.analysed(map(monitor.prepare, case.measurements())):
            yield from monitor.judge(measurement, analyses)


def _digest(baseline: Archive, config: Config) -> bytes:
    """Of all that learning depends on: the settings, and the measurements as they are cut."""
    digest = hashlib.sha256(repr(config).encode())
    for block in baseline.measurements():
        digest.update(pickle.dumps(block))
    return digest.digest()
