"""Labelled recordings, as `recordings.csv` lists them."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from hi_daq.errors import DaqError
from hi_daq.files import FileSource, open_file
from hi_daq.layout import UNSTATED, Layout
from hi_daq.lists import Row, read_list
from hi_daq.measurements import MIN_FRAMES, measure_frames, measurements
from hi_inference.errors import InferenceError
from hi_inference.signal import BEARING_RATE_HZ, Signal, check_rate
from hi_inference.verdicts import HEALTHY
from hi_train.errors import TrainError
from hi_train.lives import signal_of
from hi_train.progress import say

_NUMBERS = ("rate_hz", "rpm", "start_s", "end_s")
_REQUIRED = ("file", "label")


@dataclass(frozen=True)
class Recording:
    """One channel of a file, or a part of it, in one known state.

    Attributes:
        rate_hz: `read_recordings` fills it in from the file.
        condition: The load or speed, as the list names it.
    """

    path: Path
    label: str
    channel: str | None = None
    rate_hz: float | None = None
    condition: str | None = None
    rpm: float | None = None
    start_s: float | None = None
    end_s: float | None = None
    layout: Layout = UNSTATED

    def open(self) -> FileSource:
        return open_file(
            self.path,
            rate_hz=self.rate_hz,
            channels=[self.channel] if self.channel else [],
            start_s=self.start_s,
            end_s=self.end_s,
            layout=self.layout,
        )

    def signals(self, measure_s: float) -> Iterator[Signal]:
        """Yield the measurements into which a replay would cut it."""
        try:
            source = self.open()
            blocks = source.blocks(measure_frames(measure_s, source.rate_hz))
            yield from map(signal_of, measurements(blocks, measure_s, look_ahead=True))
        except DaqError as error:
            raise TrainError(str(error)) from error


def read_recordings(path: Path | str, layout: Layout = UNSTATED) -> list[Recording]:
    """Read the list, and open every file in it, so that a bad row is found before any training."""
    path = Path(path)
    recordings = []
    spellings = {HEALTHY: HEALTHY, "normal": HEALTHY}  # IR7 and ir7 are one class too
    taken: defaultdict[object, dict[int, Recording]] = defaultdict(dict)
    try:
        rows = list(read_list(path, _REQUIRED, ("channel", "condition", *_NUMBERS), say))
    except DaqError as error:
        raise TrainError(str(error)) from error
    for row in rows:
        try:
            recording, signal = _recording(row, layout)
            label = spellings.setdefault(recording.label.casefold(), recording.label)
            recording = replace(recording, label=label)
            _check_apart(recording, taken[signal])
        except (DaqError, InferenceError, TrainError) as error:
            # Here the options of a replay are columns.
            cause = str(error).replace("--rate", "rate_hz").replace("--channel", "`channel`")
            raise TrainError(f"{row.place}: {cause}") from error
        taken[signal][row.line] = recording
        recordings.append(recording)
    if not recordings:
        raise TrainError(f"{path} lists no recordings. Add a row for each, under the header.")
    return recordings


def _check_apart(recording: Recording, others: dict[int, Recording]) -> None:
    """Refuse samples that would get two labels, or be both trained on and held out."""
    start, end = span = recording.start_s or 0, recording.end_s or math.inf
    for line, other in others.items():
        theirs = other.start_s or 0, other.end_s or math.inf
        twin = (span, recording.label) == (theirs, other.label)  # it is split at the same places
        if start < theirs[1] and theirs[0] < end and not twin:
            raise TrainError(
                f"It overlaps line {line}, in {recording.path.name}. "
                "Give each row a stretch of its own, in the columns `start_s` and `end_s`."
            )


def _recording(row: Row, layout: Layout) -> tuple[Recording, object]:
    """A row's recording, and what tells its file and channel from others."""
    row.require(*_REQUIRED)
    path = row.path("file")
    label, channel, condition = map(row.text, ("label", "channel", "condition"))
    rate_hz, rpm, start_s, end_s = map(row.number, _NUMBERS)
    recording = Recording(
        path,
        label,
        channel or None,
        rate_hz,
        condition or None,
        rpm or None,
        start_s,
        end_s,
        layout,
    )
    source = recording.open()
    if len(source.channels) > 1:
        raise TrainError(f"{path} has {len(source.channels)} channels. Choose one in `channel`.")
    if source.frames < MIN_FRAMES:
        raise TrainError(f"{path} gives only {source.frames} samples. Use a longer recording.")
    check_rate(source.rate_hz, BEARING_RATE_HZ)
    signal = path.resolve(), source.names[0] or source.channels[0]
    return replace(recording, rate_hz=source.rate_hz), signal
