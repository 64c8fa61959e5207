"""Labelled recordings: training on their first seconds, and playing the rest to the monitor."""

import hashlib
import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from hi_daq.measurements import measurements
from hi_edge.config.learning import Learning
from hi_edge.config.overrides import place_points
from hi_edge.config.settings import Config
from hi_edge.judging.monitor import Monitor, Outcome
from hi_edge.judging.point import PointState
from hi_edge.offline.reference import monitor_with_baselines
from hi_inference.models import Models, load_models
from hi_train.export import export
from hi_train.faults import recipe as faults
from hi_train.recordings import Recording
from hi_train.runs import training

TRAIN_S, TEST_S, MEASURE_S = 3.0, 5.0, 0.25
FAMILIES = {"B": "ball", "IR": "inner race", "OR": "outer race"}
_RECIPE = (
    *(f"hi_inference.{name}" for name in ("signal", "bands", "fault_features", "faults")),
    *(f"hi_train.faults.{name}" for name in ("examples", "regions", "recipe")),
    "hi_train.fitting.triplet",
)


@dataclass(frozen=True)
class Answer:
    """A measurement's true label, and what the monitor published for it."""

    truth: str
    fault: str | None
    novel: bool
    novelty: float | None


def family_of(label: str) -> str:
    return re.split(r"\d", label)[0]


def without(recordings: list[Recording], family: str) -> list[Recording]:
    return [each for each in recordings if family_of(each.label) != family]


def families(recordings: list[Recording]) -> list[str]:
    return [family for family in FAMILIES if without(recordings, family) != recordings]


def trained(recordings: list[Recording], work: Path) -> Models:
    """The int8 bundle is kept in `work` until the recipe's code changes."""
    recordings = [replace(each, end_s=TRAIN_S) for each in recordings]
    recipe = repr([recordings, *(inspect.getsource(import_module(name)) for name in _RECIPE)])
    run = work / f"faults-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"
    bundle = run.with_suffix(".bundle")
    if not bundle.exists():
        with training(run, "faults", "default") as out:
            faults.train(recordings, out, seed=0, epochs=None)
        export(run, bundle)
    return load_models([bundle])


def start(models: Models, state: str = "{}", span_s: float = TRAIN_S) -> Monitor:
    """A monitor of one point with default settings, from a state as the store keeps it.

    With a baseline in that state, it is that of `replay --baseline` on `span_s` of recording.
    """
    states = {"ch1": PointState.model_validate_json(state)}
    if states["ch1"].baseline.ready:
        config = place_points(Config(learning=Learning(run_in=0)), [1])
        return monitor_with_baselines(states, config, models, span_s)
    return Monitor(place_points(Config(), [1]), models, states, replay=True)


def play(monitor: Monitor, recording: Recording, measure_s: float = MEASURE_S) -> Iterator[Outcome]:
    for measurement in measurements(recording.open().blocks(), measure_s, look_ahead=True):
        yield from monitor.process(measurement)


def answers(
    models: Models, recordings: list[Recording], measure_s: float = MEASURE_S, state: str = "{}"
) -> list[Answer]:
    """Each recording's test seconds, through a monitor of its own."""
    found = []
    for recording in recordings:
        test = replace(recording, start_s=TRAIN_S, end_s=TEST_S)
        for outcome in play(start(models, state, TEST_S - TRAIN_S), test, measure_s):
            reading, analysis = outcome.reading, outcome.analysis
            assert reading
            assert analysis
            novelty = analysis.verdict.novelty if analysis.verdict else None
            found.append(Answer(recording.label, reading.fault, reading.novel, novelty))
    return found
