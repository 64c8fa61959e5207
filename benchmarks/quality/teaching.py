"""Teaching on site: one fault is one episode, and its name holds across a restart."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.quality.labelled import (
    FAMILIES,
    MEASURE_S,
    TRAIN_S,
    answers,
    families,
    family_of,
    play,
    start,
    trained,
    without,
)
from benchmarks.quality.tables import Row, share
from hi_daq.archive import Archive
from hi_edge.commands import Command
from hi_edge.judging.monitor import Monitor
from hi_edge.messages import Event
from hi_edge.offline.reference import learn_reference
from hi_inference.models import Models, load_models
from hi_inference.verdicts import HEALTHY
from hi_train.recordings import Recording


def beside_a_bundle(name: str, recordings: list[Recording], work: Path) -> Iterator[Row]:
    """With each family withheld from the bundle in turn."""
    for family in families(recordings):
        models = trained(without(recordings, family), work)
        new = [each for each in recordings if family_of(each.label) == family]
        yield {"data": name, "withheld": FAMILIES[family]} | _taught(models, "{}", new, recordings)


def on_day_one(name: str, recordings: list[Recording]) -> Row:
    """With the shipped model alone, and the healthy recording as the baseline."""
    (healthy,) = (each for each in recordings if each.label == HEALTHY)
    archive = Archive(
        [healthy.path],
        rate_hz=healthy.rate_hz,
        channels=[healthy.channel] if healthy.channel else [],
        measure_s=MEASURE_S,
    )
    models = load_models()
    state = learn_reference(archive, start(models).config, models)["ch1"].model_dump_json()
    new = without(recordings, HEALTHY)
    return {"data": name, "withheld": "all: no bundle"} | _taught(models, state, new, recordings)


def _taught(models: Models, state: str, new: list[Recording], every: list[Recording]) -> Row:
    """Each new fault is taught alone, so that its unnamed siblings may be mistaken for it."""
    untaught = answers(models, every, state=state)
    named, changed = [], []
    for recording in new:
        monitor = start(models, state)
        for group in _raised(monitor, recording)[:1]:
            command = Command(action="name", group=group, name=recording.label)
            monitor.command("ch1", command, TRAIN_S, "cli")
        stored = monitor.states["ch1"].model_dump_json()
        for before, after in zip(untaught, answers(models, every, state=stored), strict=True):
            if after.truth == recording.label:
                named.append(after.fault == recording.label)
            else:
                changed.append(after.fault != before.fault)
    monitor = start(models, state)
    return {
        "faults": str(len(new)),
        "episodes, played in a row": str(sum(len(_raised(monitor, each)) for each in new)),
        "later measurements named": share(named),
        "names of other classes changed": share(changed),
    }


def _raised(monitor: Monitor, recording: Recording) -> list[int | None]:
    """The group of each novel fault that the recording's first seconds raise."""
    return [
        message.group
        for outcome in play(monitor, replace(recording, end_s=TRAIN_S))
        for message in outcome.messages
        if isinstance(message, Event) and (message.kind, message.phase) == ("novel_fault", "raised")
    ]
