"""Replaying recordings through the monitor, to a broker, a report or the terminal."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from hi_daq.archive import Archive
from hi_edge.config.settings import Config
from hi_edge.judging.monitor import Monitor
from hi_edge.offline.destinations import Destinations
from hi_edge.offline.playback import Adjust, played
from hi_edge.offline.reference import learn_reference, monitor_with_baselines
from hi_edge.offline.summary import Summary
from hi_edge.offline.workers import Workers
from hi_edge.status.event_line import event_line
from hi_inference.errors import InferenceError
from hi_inference.models import load_models


def replay(
    archive: Archive,
    config: Config,
    adjust: Adjust,
    *,
    reference: Archive | None,
    report: Path | None,
    as_json: bool,
    outputs: Sequence[str] = (),
) -> None:
    """Judge every measurement. Returns only when the broker has accepted every message."""
    models = load_models(config.models)
    try:
        models.check_rate(archive.rate_hz)
    except InferenceError as error:
        raise InferenceError(f"{archive.files[0].path}: {error}") from error
    summary, monitor = Summary(), Monitor(config, models, replay=True)
    described = adjust(config, archive.files[-1])
    destinations = Destinations(
        described, models, _paths(archive), report, as_json=as_json, outputs=outputs
    )

    def notes() -> list[str]:
        return [*archive.notes, *(reference.notes if reference else ())]

    try:
        if reference:
            if destinations.report:
                destinations.report.name_baseline(_paths(reference))
            listener = destinations.report.add_healthy if destinations.report else None
            states = learn_reference(reference, config, models, listener, adjust)
            monitor = monitor_with_baselines(states, config, models, archive.span_s)
        with closing(Workers(monitor.analyse)) as workers, destinations:
            for outcomes in played(archive.with_files(), monitor, workers, adjust):
                destinations.add(outcomes, archive.progress)
                for event in summary.add(outcomes):
                    destinations.console.print(event_line(event))
            advice = summary.advice(None if reference else config.learning)
            if destinations.report:
                destinations.report.warn([*notes(), *advice])
    finally:
        for note in notes():
            destinations.errors.print(f"Note: {note}")
    summary.show(destinations.console)
    for sentence in advice:
        destinations.errors.print(sentence)
    destinations.say_where()


def _paths(archive: Archive) -> list[Path]:
    return [file.path for file in archive.files]
