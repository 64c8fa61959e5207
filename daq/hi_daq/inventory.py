"""All that is read of a file, and where each fact came from, before any channel must be chosen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from hi_daq.channels import MAX_CHANNELS, choose
from hi_daq.dates import year_last_times
from hi_daq.files import FileSource, agreed_rate, contents_of, explained, lossy_notes, zone_notes
from hi_daq.folders import date_as_series
from hi_daq.formats import Contents, FormatError
from hi_daq.layout import Layout


@dataclass(frozen=True)
class ChannelFacts:
    """One channel. What is not known is None, and so is where it came from.

    Attributes:
        number: From 1, as `--channel` takes it.
        time: Of the first frame, in seconds since 1970 (UTC).
        level_db: Of all its samples without their mean, where an RMS of 1 is 0 dB.
    """

    number: int
    name: str | None
    place: str
    frames: int
    frames_from: str
    duration_s: float | None
    rate_hz: float | None
    rate_from: str | None
    unit: str | None
    unit_from: str | None
    time: float | None
    time_from: str | None
    level_db: float | None


@dataclass(frozen=True)
class Inventory:
    """Attributes:
    not_read: The columns or variables that are no signals, each with the reason.
    notes: Sentences, with what a replay would ask for.
    """

    file: str
    format: str
    channels: list[ChannelFacts]
    not_read: list[str]
    notes: list[str]


def inventory(
    path: Path,
    rate_hz: float | None,
    channels: Sequence[str],
    layout: Layout,
    series_time: float | None = None,
) -> Inventory:
    """Read a whole file. `series_time` is its start as the files around it have settled it."""
    contents = contents_of(path, layout)
    notes = [f"{path} {note}" for note in contents.notes] + lossy_notes([path] * contents.lossy)
    with explained(path):
        rows = choose(contents.channels, channels)[0] if channels else range(len(contents.channels))
        try:
            FileSource(path, contents, rate_hz, channels, (), None, None)
        except FormatError as error:
            notes.append(f"{path} {error}")
        first = _source(path, contents, rows[:1])
        date_as_series([first])
        notes += zone_notes([first])
        settled = first.time if series_time is None else series_time
        signals = []
        for row, level_db in zip(rows, _levels_db(path, contents, rows), strict=True):
            channel, timing = contents.channels[row], contents.channels[row].timing
            own_hz = agreed_rate(timing.rate_hz, rate_hz) if rate_hz is not None else timing.rate_hz
            time, time_from = timing.time, timing.time_from
            if settled != first.timing.time:
                written = settled in [way[0] for way in year_last_times([timing.year_last])]
                time, time_from = settled, repr(timing.year_last) if written else "its name"
            signals.append(
                ChannelFacts(
                    number=row + 1,
                    name=channel.name or None,
                    place=channel.place,
                    frames=channel.frames,
                    frames_from=contents.frames_from,
                    duration_s=channel.frames / own_hz if own_hz else None,
                    rate_hz=own_hz,
                    rate_from=timing.rate_from if timing.rate_hz else "--rate" if own_hz else None,
                    unit=str(channel.unit) if channel.unit else None,
                    unit_from=channel.unit_from if channel.unit else None,
                    time=time,
                    time_from=None if time is None else time_from,
                    level_db=level_db,
                )
            )
    return Inventory(str(path), contents.format, signals, list(contents.unread), notes)


def _source(path: Path, contents: Contents, rows: Sequence[int]) -> FileSource:
    """For what needs no rate."""
    rate_hz = contents.channels[rows[0]].timing.rate_hz or 1.0
    return FileSource(path, contents, rate_hz, [str(row + 1) for row in rows], (), None, None)


def _levels_db(path: Path, contents: Contents, rows: Sequence[int]) -> list[float | None]:
    """Channels that were recorded together are read together. None for a flat one."""

    def kind(row: int) -> object:
        channel = contents.channels[row]
        return channel.group, channel.frames, channel.timing.rate_hz, row // MAX_CHANNELS

    levels: list[float | None] = []
    for _, group in groupby(rows, kind):
        together = list(group)
        source = _source(path, contents, together)
        sums, squares = np.zeros((2, len(together)))
        offset = None  # taken off first, so that a large mean does not swamp the sums
        for block in source.blocks():
            offset = block.samples[:, :1].astype(np.float64) if offset is None else offset
            values = block.samples - offset
            sums += values.sum(axis=1)
            squares += np.einsum("ij,ij->i", values, values)
        powers = squares / source.frames - (sums / source.frames) ** 2
        levels += [round(10 * math.log10(power), 2) if power > 0 else None for power in powers]
    return levels
