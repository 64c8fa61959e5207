"""Files and folders as one run of measurements, on one clock."""

import math
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from hi_daq.channels import NoSuchChannelError
from hi_daq.errors import DaqError
from hi_daq.files import FileSource, lossy_notes, open_file, zone_notes
from hi_daq.folders import (
    alike,
    as_meant,
    common_units,
    date_as_series,
    described,
    left_out,
    listed,
    read_folder,
    reordered,
)
from hi_daq.given_units import GivenUnit
from hi_daq.layout import UNSTATED, Layout
from hi_daq.measurements import MAX_SAMPLES, MIN_FRAMES, check_size, measure_frames, measurements
from hi_daq.source import Block
from hi_daq.timeline import starts_of

LONG_S = 15.0
"""A longer file is cut into measurements of `LONG_MEASURE_S`; a burst of 10 s stays whole."""
LONG_MEASURE_S = 1.0
_DAY_S = 86_400
_VISITS_APART_S = _DAY_S / 2
_LONGEST_INTERVAL_S = 366 * _DAY_S
_PROOFREAD_SAMPLES = 1 << 21  # reading this much twice goes unnoticed

Part = tuple[float | None, float | None]


class Archive:
    """Recordings of the same points, in time order.

    A file that is named must be good. One that is found in a folder is left out, with a note,
    if it is not.

    Args:
        tachs: Tachometers, by name or number.
        measure_s: Cut each file into measurements this long. By default only long files are cut.
        interval_s: For files with no time, from the start of one to the start of the next; for
            a lone such file, from one measurement to the next.
        part_s: The start and the end of what is read of each file that is named.
        skip: What lies in the folders and is known to be no recording of these.
        layout: Of every table among them.

    Attributes:
        channels: The number, from 1, of each row of a measurement.
        point_channels, tach_channels: The same, as the first rows and the last.
        units: Of each row, where any file has one. A measurement carries its own file's.
        files: What will be read, in order.
        timed: Whether the times are the recordings' own. If not, they count from 1970.
        progress: The share of the samples that `measurements` has yielded, from 0 to 1.
        notes: Sentences on what was left out, recovered or assumed. Reading can add to them.
    """

    def __init__(
        self,
        paths: Sequence[Path | str],
        *,
        rate_hz: float | None = None,
        channels: Sequence[str] = (),
        tachs: Sequence[str] = (),
        measure_s: float | None = None,
        interval_s: float | None = None,
        part_s: Part = (None, None),
        skip: Collection[Path] = (),
        layout: Layout = UNSTATED,
    ) -> None:
        if interval_s and interval_s > _LONGEST_INTERVAL_S:
            raise DaqError("The interval is past the limit of 366 days. Shorten --interval.")
        if not paths:
            raise DaqError("There is nothing to read. Name a recording or a folder of them.")
        self.notes: list[str] = []
        self.progress = 0.0
        self.layout = layout
        self._measure_s = measure_s
        self._interval_s = interval_s
        self._named: set[FileSource] = set()
        self.files: list[FileSource] = []
        opened = partial(_open, rate_hz=rate_hz, channels=channels, tachs=tachs, layout=layout)
        for path in as_meant([Path(path) for path in paths]):
            if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where access is denied)
                self.files += read_folder(path, opened, self.notes, skip)
            else:
                self.files.append(opened(path, part_s=part_s, one_of=len(paths) > 1))
                self._named.add(self.files[-1])
        first = self.files[0]
        self.rate_hz, self.channels = first.rate_hz, first.channels
        self.tach_channels = first.tach_channels
        self.point_channels = self.channels[: len(self.channels) - len(tachs)]
        for file in self.files:
            if not alike(file, first):
                raise DaqError(
                    f"{file.path} has {described(file)}, but {first.path} has {described(first)}. "
                    "Read them apart, or choose the same channels with --channel."
                )
            if reordered(file, first):
                raise DaqError(
                    f"{file.path} has the columns of {first.path} in another order. "
                    "Choose each by its name with --channel."
                )
            self.notes += file.notes
        self.units = common_units(self.files)
        self.notes += lossy_notes([file.path for file in self.files if file.lossy])
        date_as_series(self.files)
        self.notes += zone_notes(self.files)
        if measure_s is not None:
            measure_frames(measure_s, self.rate_hz)
        lengths_s = (self._measure_of(file) or file.duration_s for file in self.files)
        check_size(round(max(lengths_s) * self.rate_hz), len(self.channels))
        self.timed = all(file.time is not None for file in self.files)
        if self.timed:
            self.files.sort(key=lambda file: file.time or 0.0)
        self._starts = starts_of(self.files, interval_s, self._measure_of, self.notes)
        self._proofread()

    def give_units(self, given: Callable[[FileSource], Sequence[GivenUnit]]) -> None:
        """Add what is known of each file's first rows, and refuse what contradicts a file."""
        unscaled = [file.path for file in self.files if file.give_units(given(file))]
        if unscaled:
            which = "the recordings" if len(unscaled) == len(self.files) > 1 else listed(unscaled)
            self.notes.append(
                f"The samples of {which} are integers, and their full scale is taken "
                "as 1 of the given unit. If it is more, say so, as in --unit 50g."
            )
        self.units = common_units(self.files)

    def start_of(self, file: FileSource) -> float:
        """On the clock of the measurements."""
        return self._starts[self.files.index(file)]

    @property
    def most_measurements(self) -> int:
        """How many there are, unless a file turns out to be damaged or ends in a scrap."""
        stretches = (each for file in self.files for each in file.stretches())
        lengths_s = ((each.duration_s, self._measure_of(each)) for each in stretches)
        return sum(int(whole_s / cut_s + 0.501) if cut_s else 1 for whole_s, cut_s in lengths_s)

    @property
    def span_s(self) -> float:
        """From the first sample to the last, on the clock of the measurements."""
        last = self.files[-1]
        if self._spacing_s:
            return self._spacing_s * last.duration_s / (self._measure_of(last) or last.duration_s)
        return self._starts[-1] - self._starts[0] + last.span_s

    @property
    def _spacing_s(self) -> float | None:
        return self._interval_s if len(self.files) == 1 and not self.timed else None

    def measurements(self) -> Iterator[Block]:
        """Yield every measurement in time order. Each call starts again from the first."""
        return (block for _, block in self.with_files())

    def with_files(self) -> Iterator[tuple[FileSource, Block]]:
        """The measurements, each with the file that it is of."""
        total, done, count = sum(file.frames for file in self.files), 0, 0
        spacing_s = self._spacing_s
        failed: dict[Path, DaqError] = {}
        following = [*self._starts[1:], math.inf]
        for file, start, next_start in zip(self.files, self._starts, following, strict=True):
            read = 0
            try:
                for paused_s, block in self._cut(file):
                    time = (
                        count * spacing_s if spacing_s else start + paused_s + read / self.rate_hz
                    )
                    read, count = read + block.frames, count + 1
                    self.progress = (done + read) / total
                    pause_s = next_start - time if read == file.frames else spacing_s or 0
                    ends = pause_s >= _VISITS_APART_S
                    yield file, replace(block, time=time, rate_hz=self.rate_hz, ends_visit=ends)
            except DaqError as error:
                if file in self._named or (not count and file is self.files[-1]):
                    raise
                part = f" Its first {read / self.rate_hz:g} s were used." if read else ""
                failed[file.path] = DaqError(f"{error}{part}")
            done += file.frames
        self.notes += [note for note in left_out(failed) if note not in self.notes]
        self.progress = 1.0

    def _measure_of(self, file: FileSource) -> float | None:
        """The length to which a file is cut; None if it stays whole."""
        long = file.duration_s > LONG_S or file.frames * len(file.channels) > MAX_SAMPLES
        measure_s = self._measure_s or (LONG_MEASURE_S if long else None)
        return measure_s if measure_s and measure_s < file.duration_s else None

    def _cut(self, file: FileSource) -> Iterator[tuple[float, Block]]:
        """Each measurement, with the length of the file's breaks before it."""
        for stretch in file.stretches():
            if (measure_s := self._measure_of(stretch)) is None:
                blocks = stretch.blocks(stretch.frames)
            else:
                pieces = stretch.blocks(measure_frames(measure_s, file.rate_hz))
                blocks = measurements(pieces, measure_s, look_ahead=True)
            yield from ((stretch.paused_s, block) for block in blocks)

    def _proofread(self) -> None:
        """Find a NaN in a named file before anything is published, where that is cheap."""
        if sum(file.frames for file in self._named) * len(self.channels) <= _PROOFREAD_SAMPLES:
            for file in self.files:
                if file in self._named:
                    for _ in file.blocks():
                        pass


def _open(
    path: Path,
    rate_hz: float | None,
    channels: Sequence[str],
    tachs: Sequence[str],
    layout: Layout,
    part_s: Part = (None, None),
    *,
    one_of: bool = False,
) -> FileSource:
    """With `one_of`, the names may be those of one signal, which each file calls differently."""
    opened = partial(
        open_file,
        path,
        rate_hz=rate_hz,
        tachs=tachs,
        start_s=part_s[0],
        end_s=part_s[1],
        layout=layout,
    )
    try:
        file = opened(channels=channels)
    except DaqError as error:
        found = []
        if one_of and isinstance(error.__cause__, NoSuchChannelError):
            for name in channels:
                with suppress(DaqError):
                    found.append(opened(channels=[name]))
        if len(found) != 1 or any(name.isdigit() for name in channels):
            raise
        file = found[0]
    if file.frames < MIN_FRAMES:
        raise DaqError(
            f"{path} has only {file.frames} samples, and a measurement needs {MIN_FRAMES}. "
            "Use a longer recording."
        )
    return file
