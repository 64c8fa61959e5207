"""The healthy recording of `replay --baseline`: opening it to fit the judged one, and using it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from hi_daq.archive import Archive
from hi_daq.channels import NoSuchChannelError, channel_number
from hi_daq.errors import DaqError
from hi_daq.files import FileSource
from hi_daq.folders import reordered
from hi_daq.notes import Doubt
from hi_daq.units import differ
from hi_edge.config.settings import Config
from hi_edge.errors import EdgeError
from hi_edge.judging.monitor import Monitor
from hi_edge.judging.pace import MOST_OF_IT
from hi_edge.judging.point import PointState
from hi_edge.offline.learner import Learner, Listener, learning_measure_s, never_learned
from hi_edge.offline.playback import Adjust, unchanged
from hi_edge.offline.workers import Workers
from hi_inference.learning_times import LEAST_MEASUREMENTS
from hi_inference.models import Models


def open_reference(
    path: Path,
    replayed: Archive,
    config: Config,
    channels: Sequence[str],
    tachs: Sequence[str],
    adjust: Adjust = unchanged,
) -> Archive:
    """The healthy recording, cut like the replayed one, or finer if that gives too little.

    It has all of the tachometers or none.
    """
    measure_s = config.capture.measure
    opened = partial(
        Archive, [path], rate_hz=config.capture.rate_hz, measure_s=measure_s, layout=replayed.layout
    )
    archive = None
    if tachs:
        with suppress(DaqError):  # any other fault shows again below
            archive = opened(channels=channels, tachs=tachs)
        if not (archive and _has_tachs(archive.files[0], replayed.files[0])):
            channels = _without_tachs(opened, replayed.files[0], channels)
            archive, tachs = None, ()
    try:
        archive = archive or opened(channels=channels)
    except DaqError as error:
        if not isinstance(error.__cause__, NoSuchChannelError):
            raise
        # MAT files often name their one signal after themselves.
        channels = ()
        archive = opened()
    if round(archive.rate_hz) != round(replayed.rate_hz):
        raise EdgeError(
            f"The baseline {path} has a rate of {archive.rate_hz:g} Hz, and the recording "
            f"{replayed.rate_hz:g} Hz. Give a baseline that was recorded in the same way."
        )
    if len(archive.point_channels) != len(replayed.point_channels):
        beside = " beside its tachometer" * bool(replayed.tach_channels)
        raise EdgeError(
            f"The baseline {path} has {len(archive.point_channels)} channels, and the recording "
            f"{len(replayed.point_channels)}{beside}. Choose the same ones in both with --channel."
        )
    if replayed.tach_channels and not tachs:
        replayed.notes.append(f"The baseline {path} has no tachometer, and is learned without one.")
    if reordered(archive.files[0], replayed.files[0]):
        raise EdgeError(
            f"The baseline {path} has the recording's columns in another order. "
            "Choose each by its name with --channel."
        )
    if len(archive.files) == len(replayed.files) and all(
        one.path.resolve() == other.path.resolve()
        for one, other in zip(archive.files, replayed.files, strict=True)
    ):
        replayed.notes.append(
            Doubt("The recording is its own baseline, so its health proves nothing.")
        )
    if (archive.most_measurements if measure_s else len(archive.files)) < LEAST_MEASUREMENTS:
        total_s = sum(file.duration_s for file in archive.files)
        measure_s = learning_measure_s(total_s, min(replayed.files[0].duration_s, measure_s or 1))
        archive = opened(channels=channels, tachs=tachs, measure_s=measure_s)
    give_units(archive, config, adjust)
    _check_units(path, archive, replayed)
    return archive


def give_units(archive: Archive, config: Config, adjust: Adjust) -> None:
    archive.give_units(lambda file: [point.given_unit() for point in adjust(config, file).point])


def _check_units(path: Path, baseline: Archive, replayed: Archive) -> None:
    for channel, ours, theirs in zip(
        replayed.point_channels, baseline.units, replayed.units, strict=False
    ):
        if differ(ours, theirs):
            raise EdgeError(
                f"The baseline {path} has channel {channel} in {ours}, and the recording in "
                f"{theirs}. Give a baseline in the same unit."
            )


def _has_tachs(baseline: FileSource, recording: FileSource) -> bool:
    """Whether what was opened as the baseline's tachometers are no sensors that moved up."""
    count = len(recording.tach_channels)
    named_alike = all(recording.names[-count:]) and (
        baseline.names[-count:] == recording.names[-count:]
    )
    return named_alike or baseline.width >= recording.width


def _without_tachs(
    opened: Callable[..., Archive], recording: FileSource, channels: Sequence[str]
) -> Sequence[str]:
    """The channels as a baseline without the tachometers numbers them."""
    tachs = recording.columns[-len(recording.tach_channels) :]
    numbers = [channel_number(name) for name in channels]
    if not any(number and number > min(tachs) for number in numbers):
        return channels
    baseline = opened(channels=["1"]).files[0]
    if baseline.width == len(channels):
        return [str(sorted(numbers, key=lambda n: n or 0).index(n) + 1) for n in numbers]
    if baseline.width >= recording.width:
        return channels
    raise EdgeError(
        f"The baseline {baseline.path} has fewer channels than the recording, so it is not plain "
        "whether it lacks the tachometer or a sensor. Give a baseline with the same channels, or "
        "with only the chosen ones."
    )


def learn_reference(
    archive: Archive,
    config: Config,
    models: Models,
    listener: Listener | None = None,
    adjust: Adjust = unchanged,
    *,
    forks: bool = True,
) -> dict[str, PointState]:
    """Each point as it starts with the baseline of the whole recording."""
    learner = Learner(config, models, adjust, listener)
    with closing(Workers(learner.monitor.analyse, forks=forks)) as workers:
        learner.hear(archive.with_files(), workers)
    archive.notes += [
        Doubt(
            f"The baseline gives {point} only {usable} usable measurements, and learning needs "
            f"{LEAST_MEASUREMENTS}. Pass a longer --baseline of the running machine."
        )
        for point, usable in learner.lacking.items()
    ]
    return learner.states(archive.notes)


def monitor_with_baselines(
    states: Mapping[str, PointState], config: Config, models: Models, span_s: float
) -> Monitor:
    """A monitor that goes on from what `learn_reference` gave."""
    rules = never_learned(config, config.learning.run_in)
    return Monitor(rules, models, states, replay=True, patience_s=MOST_OF_IT * span_s)
