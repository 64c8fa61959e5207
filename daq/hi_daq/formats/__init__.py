"""What every file format tells about a file.

A format's module has `inspect(path, layout) -> Contents`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hi_daq.source import Samples
from hi_daq.units import Unit

Reader = Callable[[Sequence[int], range], Iterator[Samples]]
"""Given indices into `Contents.channels` and `range(first frame, end, frames a piece)`, yields
pieces of shape (channels, frames). The file is open only while it runs."""
HEAD_ROWS = 1 << 16
"""How much of a column is looked at, to tell what it is."""
Break = tuple[int, float]
"""A frame that does not follow the one before it, and the seconds that passed between them."""


@dataclass(frozen=True, slots=True)
class Timing:
    """When a signal's samples were taken, and what in the file says so. None where nothing does.

    Attributes:
        time: Of the first frame, in seconds since 1970 (UTC).
        time_of_day_s: The same, by a clock that has no date.
        year_last: A start as it is written, such as 1/5/2024 12:30, which only a series settles.
    """

    rate_hz: float | None = None
    rate_from: str = ""
    time: float | None = None
    time_from: str = ""
    time_of_day_s: float | None = None
    year_last: str = ""

    def or_else(self, other: "Timing") -> "Timing":
        rated, timed = self if self.rate_hz else other, other if self.time is None else self
        return Timing(
            rated.rate_hz,
            rated.rate_from,
            timed.time,
            timed.time_from,
            other.time_of_day_s if self.time_of_day_s is None else self.time_of_day_s,
            self.year_last or other.year_last,
        )


@dataclass(frozen=True, slots=True)
class Column:
    """A column or a variable, which may be a signal, a clock or a counter.

    Attributes:
        label: Its heading, with any unit.
        head, last: Its first values, and its last.
        is_stamps: Whether they are dates or times of day, which are given in seconds.
        name: Where that is not all of the label.
    """

    label: str
    place: str
    head: NDArray[np.float64]
    last: float
    is_stamps: bool = False
    name: str | None = None

    @classmethod
    def of(cls, label: str, place: str, head: NDArray[Any], last: NDArray[Any]) -> Self:
        """From numbers, dates or durations. `last` holds one."""
        values, kind = np.concatenate([head, last]), head.dtype.kind
        if kind in "Mm":
            values = (values - np.zeros(1, f"{kind}8[s]")) / np.timedelta64(1, "s")
        return cls(label, place, values[:-1].astype(np.float64), float(values[-1]), kind in "Mm")

    def __str__(self) -> str:
        return self.place + f", {self.label!r}" * (self.label not in self.place)

    @property
    def rises(self) -> bool:
        """As times and row numbers do, but for a rare step back, and no vibration does."""
        steps = np.diff(self.head)
        return bool((steps > 0).sum() > 100 * (steps < 0).sum())

    @property
    def runs_from_zero(self) -> bool:
        return self.rises and bool(self.head[0] <= np.ptp(self.head) / 100)


@dataclass(frozen=True, slots=True)
class Channel:
    """One signal in a file. What the file does not state is None.

    Attributes:
        name: What the file calls it; empty where it has only a number.
        place: Where the file keeps it, such as `column 3`.
        group: Channels of one group were recorded together, as the columns of a matrix are.
        full_scale: The magnitude at which it clips.
        unit: What a sample stands for, as it is read.
    """

    name: str
    place: str
    frames: int
    timing: Timing
    group: str = ""
    full_scale: float | None = None
    unit: Unit | None = None
    unit_from: str = ""


@dataclass(frozen=True, slots=True)
class Contents:
    """A file's signals and the way to read them. It holds no samples and no open file.

    Attributes:
        format: In a few words, such as `WAV, 24-bit integers`.
        frames_from: What tells its length.
        notes: What was recovered or left out, each the rest of a sentence about the file.
        unread: The columns or variables that are no signals, each with the reason.
        breaks: In order, for a file that joins bursts.
        lossy: Whether its samples are only what a codec for the ear has kept.
    """

    format: str
    channels: tuple[Channel, ...]
    read: Reader
    frames_from: str
    notes: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()
    breaks: tuple[Break, ...] = ()
    lossy: bool = False


class FormatError(Exception):
    """A file cannot be used. The message is the rest of a sentence that begins with its path."""


def version_of(path: Path) -> tuple[int, ...]:
    """What changes when a file does, as the key of a cache."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns


def spans(frames: range) -> Iterator[tuple[int, int]]:
    """The first frame and the end of each piece."""
    return ((start, min(start + frames.step, frames.stop)) for start in frames)


def recut(pieces: Iterable[NDArray[Any]], frames: range) -> Iterator[Samples]:
    """Turn a whole file's pieces of any length, shape (channels, n), into those a `Reader` owes."""
    stream = iter(pieces)
    piece = next(stream)
    position = 0  # of `piece` in the file
    for start, stop in spans(frames):
        samples = np.empty((len(piece), stop - start), np.float32)
        while True:
            first = max(start, position)
            part = piece[:, first - position : stop - position]
            samples[:, first - start : first - start + part.shape[1]] = part
            if position + piece.shape[1] >= stop:
                break
            position, piece = position + piece.shape[1], next(stream)
        yield samples


def full_scale_of(dtype: np.dtype[Any]) -> float | None:
    """1 for a converter's integers. None has 64 bits, so those are plain numbers."""
    return 1.0 if dtype.kind == "i" and dtype.itemsize < 8 else None


def unit_as_read(unit: Unit | None, dtype: np.dtype[Any]) -> Unit | None:
    """A stated unit, once `in_units` has scaled the values.

    Whole numbers of mg or mV are believed. Those that claim to be g or volts are a converter's
    counts, whose scale was left out.
    """
    if unit is None or dtype.kind == "f":
        return unit
    if unit.factor >= 1:
        return None
    return unit if dtype.itemsize == 8 else unit.times(2.0 ** (8 * dtype.itemsize - 1))


def in_units(values: NDArray[Any]) -> NDArray[Any]:
    """Values with a converter's integer full scale made 1, as it is in a WAV file."""
    if values.dtype.kind == "f" or values.itemsize == 8:
        return values
    return np.asarray(values * np.float32(2.0 ** (1 - 8 * values.itemsize)))
