"""A recording in a file, as a source."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np

from hi_daq.channels import choose
from hi_daq.dates import times_in_names, unknown_zone
from hi_daq.errors import DaqError
from hi_daq.formats import Contents, FormatError, spans
from hi_daq.given_units import GivenUnit
from hi_daq.layout import UNSTATED, Layout
from hi_daq.measurements import MIN_FRAMES
from hi_daq.notes import Doubt
from hi_daq.rates import RATE_TOLERANCE
from hi_daq.source import Block, Samples
from hi_daq.units import Units

FORMATS = {
    **dict.fromkeys((".wav", ".wave", ".bwf", ".rf64", ".w64"), "riff"),
    **dict.fromkeys((".flac", ".aif", ".aiff", ".aifc", ".caf", ".au"), "sndfile"),
    **dict.fromkeys((".mp3", ".ogg", ".oga", ".opus"), "sndfile"),
    **dict.fromkeys((".h5", ".hdf5", ".hdf"), "hdf5"),
    **dict.fromkeys((".npy", ".npz"), "npy"),
    **dict.fromkeys((".uff", ".uff58", ".unv"), "uff"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    ".mat": "mat",
    ".tdms": "tdms",
    **dict.fromkeys((".csv", ".tsv", ".txt", ".dat", ".asc", ".lvm", ""), "text"),
}
"""The module of `hi_daq.formats` that reads each suffix."""
KNOWN = "WAV, FLAC, AIFF, CAF, MP3, Ogg, CSV, LVM, MAT, TDMS, UFF58, HDF5, NumPy or Parquet"

_BLOCK_SAMPLES = 1 << 20


def format_of(path: Path) -> str | None:
    """The format that a file's name promises. The end of 2004.02.12.10.32.39 is no suffix."""
    return FORMATS.get("" if path.suffix[1:].isdigit() else path.suffix.lower())


class FileSource:
    """Some channels of a file. It holds nothing open between readings, and can be read again.

    Attributes:
        channels: The number, from 1, by which each row of a block is known.
        tach_channels: The last of `channels`, which are tachometers.
        columns: Where each row stands in the file, from 1.
        width: How many channels the file holds, read or not.
        names: What the file calls each; empty where it has only a number.
        units: Of each row, as the file states it or `give_units` did; None where unknown.
        frames: The length of the part to be read.
        time: When the file began, by its contents or else its name; None if neither says.
            Blocks then count from 0.
        timing: What its contents say of the rate and the start.
        lossy: Whether it is MP3 or the like.
        notes: Sentences on what was recovered or left out.
        paused_s: For one of `stretches`, the time that the breaks before it took.
    """

    def __init__(
        self,
        path: Path,
        contents: Contents,
        rate_hz: float | None,
        channels: Sequence[str],
        tachs: Sequence[str],
        start_s: float | None,
        end_s: float | None,
    ) -> None:
        self.path = path
        self._read = contents.read
        self._rows, self.channels = choose(contents.channels, channels, tachs)
        self.tach_channels = self.channels[len(self.channels) - len(tachs) :]
        self.columns = tuple(row + 1 for row in self._rows)
        self.width = len(contents.channels)
        chosen = [contents.channels[row] for row in self._rows]
        self.names = tuple(channel.name for channel in chosen)
        self._chosen = chosen
        self.units: Units = tuple(channel.unit for channel in chosen)
        self.timing = chosen[0].timing
        self.rate_hz = agreed_rate(self.timing.rate_hz, rate_hz)
        self._first, end = _slice(chosen[0].frames, self.rate_hz, start_s, end_s)
        self.frames = end - self._first
        self.time = times_in_names([path])[0] if self.timing.time is None else self.timing.time
        self.lossy = contents.lossy
        self.notes = [f"{path} {note}" for note in contents.notes]
        full_scale = tuple(channel.full_scale for channel in chosen if channel.full_scale)
        self._full_scale = full_scale if len(full_scale) == len(chosen) else None
        self._breaks = [each for each in contents.breaks if self._first < each[0] < end]
        self.paused_s = 0.0
        self._closed = False

    @property
    def duration_s(self) -> float:
        return self.frames / self.rate_hz

    @property
    def span_s(self) -> float:
        """From the first sample to the last, with the time that the breaks took."""
        return self.duration_s + sum(pause_s for _, pause_s in self._breaks)

    def stretches(self) -> list[Self]:
        """Each unbroken stretch as a source of its own, but for scraps too short to measure."""
        marks = [(self._first, 0.0), *self._breaks, (self._first + self.frames, 0.0)]
        stretches, paused_s = [], 0.0
        for (start, pause_s), (end, _) in pairwise(marks):
            paused_s += pause_s
            if self._breaks and end - start >= MIN_FRAMES:
                stretches.append(each := copy(self))
                each._first, each.frames, each._breaks = start, end - start, []
                each.paused_s = paused_s
        return stretches or [self]

    def give_units(self, given: Sequence[GivenUnit]) -> bool:
        """Add what is known of the first rows, and refuse what contradicts the file.

        Returns:
            Whether a plain unit, with no amount, was put to a converter's full scale.
        """
        rows = list(zip(given, self._chosen, self.channels, strict=False))
        with explained(self.path):
            units = tuple(each.of(channel, number) for each, channel, number in rows)
        self.units = units + self.units[len(units) :]
        return any(
            channel.full_scale == 1 and not channel.unit and each.unit and each.unit.factor <= 1
            for each, channel, _ in rows
        )

    def blocks(self, frames: int | None = None) -> Iterator[Block]:
        """Yield the samples in blocks of that many frames; the last may be shorter.

        They run across any breaks. Read the `stretches` where that matters.
        """
        step = frames or _BLOCK_SAMPLES // len(self._rows)
        wanted = range(self._first, self._first + self.frames, step)
        with explained(self.path):
            pieces = self._read(self._rows, wanted)
            for start, stop in spans(wanted):
                if self._closed:
                    return
                with np.errstate(over="ignore", invalid="ignore"):  # `_check` has a better word
                    samples = next(pieces)
                    self._check(samples, start, stop)
                time = (self.time or 0.0) + self.paused_s + start / self.rate_hz
                last, units = stop == wanted.stop, self.units if any(self.units) else None
                yield Block(samples, self.rate_hz, time, 0, last, self._full_scale, units)

    def close(self) -> None:
        self._closed = True

    def _check(self, samples: Samples, start: int, stop: int) -> None:
        if samples.shape[1] != stop - start:
            raise FormatError("is cut short: it holds fewer samples than it says. Copy it again.")
        if self._full_scale or np.isfinite(samples).all():
            return
        frame, row = np.argwhere(~np.isfinite(samples.T))[0]
        raise FormatError(
            f"has a NaN or infinite value in channel {self.names[row] or self.channels[row]} at "
            f"sample {start + frame + 1:,} ({(start + frame) / self.rate_hz:.3f} s). "
            "Repair the recording or cut that stretch out."
        )


def open_file(
    path: Path | str,
    *,
    rate_hz: float | None = None,
    channels: Sequence[str] = (),
    tachs: Sequence[str] = (),
    start_s: float | None = None,
    end_s: float | None = None,
    layout: Layout = UNSTATED,
) -> FileSource:
    """Open a recording in any of the `FORMATS`.

    Args:
        rate_hz: Needed where the file states no rate, and refused where it states another.
        channels: Names, or numbers from 1. None means all, if they were recorded together.
        tachs: Tachometers, by name or number. They are the last rows, whatever `channels` says.
        start_s, end_s: The part to read. An end past the file's is the file's.
    """
    path = Path(path)
    contents = contents_of(path, layout)
    with explained(path):
        return FileSource(path, contents, rate_hz, channels, tachs, start_s, end_s)


def contents_of(path: Path, layout: Layout = UNSTATED) -> Contents:
    """All the signals of a file, before any is chosen."""
    with explained(path), np.errstate(invalid="ignore"):  # a NaN is reported when it is read
        size = path.stat().st_size
        if not path.is_file():
            raise FormatError("is not a file. Name one recording.")
        if not (name := format_of(path)):
            raise FormatError(f"is of no known format. Save it as {KNOWN}.")
        if not size:
            raise FormatError("is empty (0 bytes). Copy or record it again.")
        contents: Contents = import_module(f"hi_daq.formats.{name}").inspect(path, layout)
    return contents


def lossy_notes(paths: Sequence[Path]) -> list[str]:
    """One for all these lossy files, if there are any."""
    if not paths:
        return []
    more = f" and {len(paths) - 1:,} more are" if len(paths) > 1 else " is"
    return [
        Doubt(
            f"{paths[0]}{more} lossy sound, which drops the highest frequencies and smears "
            "impacts, where early damage shows. A fault that is found counts, but a healthy "
            "verdict does not clear the bearing. Record as WAV or FLAC."
        )
    ]


def zone_notes(sources: Sequence[FileSource]) -> list[str]:
    """One for each name of a time zone that could not be used."""
    dated = (source for source in sources[::-1] if source.time is not None)
    paths = {unknown_zone(each.timing.year_last or each.path.name): each.path for each in dated}
    return [
        f"{path} gives its time in {zone!r}, which is unknown or stands for several zones. Such "
        "times are taken as UTC, and may be hours off. Write an offset, such as UTC+8, instead."
        for zone, path in paths.items()
        if zone
    ]


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong with a file into a message that begins with its path."""
    try:
        yield
    except FormatError as error:
        raise DaqError(f"{path} {error}") from error
    except FileNotFoundError as error:
        raise DaqError(f"{path} does not exist. Check the path.") from error
    except PermissionError as error:
        raise DaqError(f"{path} may not be read by this user. Check its permissions.") from error
    except MemoryError as error:
        raise DaqError(
            f"{path} needs more memory than there is. Read less at a time, with a shorter "
            "--measure or fewer channels in --channel."
        ) from error
    except (DaqError, ImportError):
        raise
    except Exception as error:  # on a damaged file, the parsers raise nearly every built-in type
        raise DaqError(
            f"{path} is cut, damaged or not what its name says ({str(error) or 'it ends early'}). "
            "Copy or export it again."
        ) from error


def agreed_rate(stated_hz: float | None, given_hz: float | None) -> float:
    """Raises `FormatError` if neither is known, or if they differ."""
    if given_hz is None:
        if stated_hz is None:
            raise FormatError(
                "does not state its sample rate, or not plainly. Give it with --rate, in Hz."
            )
        return stated_hz
    if not 0 < given_hz < math.inf:
        raise FormatError(f"cannot have a sample rate of {given_hz:g} Hz. Correct --rate.")
    if stated_hz and not math.isclose(stated_hz, given_hz, rel_tol=RATE_TOLERANCE):
        raise FormatError(
            f"states a sample rate of {stated_hz:g} Hz, not the {given_hz:g} Hz that was given. "
            "Leave --rate out, or correct it."
        )
    return float(given_hz)


def _slice(
    frames: int, rate_hz: float, start_s: float | None, end_s: float | None
) -> tuple[int, int]:
    if not frames:
        raise FormatError("is empty: it has a header but no samples. Record it again.")
    first = round((start_s or 0) * rate_hz)
    end = frames if end_s is None else round(min(frames, end_s * rate_hz))
    if not 0 <= first < end:
        until = "its end" if end_s is None else f"{end_s:g} s"
        raise FormatError(
            f"lasts {frames / rate_hz:g} s, so it has nothing from {start_s or 0:g} s to {until}. "
            "Correct the start and the end."
        )
    return first, end
