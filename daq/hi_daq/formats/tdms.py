"""National Instruments' TDMS, streamed through npTDMS."""

import logging
import re
import struct
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from nptdms import TdmsFile
from nptdms.log import log_manager

from hi_daq.formats import (
    HEAD_ROWS,
    Channel,
    Column,
    Contents,
    FormatError,
    Timing,
    full_scale_of,
    in_units,
    recut,
    unit_as_read,
)
from hi_daq.formats.roles import role_of, timing_by, with_time_unit
from hi_daq.formats.settings import as_settings, timing_in
from hi_daq.layout import Layout
from hi_daq.rates import SECONDS, rate_of_step, seconds_in
from hi_daq.source import Samples
from hi_daq.unit_names import stated_unit, units_in_headings

_LEAD_IN_BYTES = 28
_BIG_ENDIAN = 1 << 6
_OPEN_ENDED = 2**64 - 1
_UNIT_PROPERTIES = ("unit_string", "ni_unitdescription", "unit", "units")

log_manager.set_level(logging.ERROR)  # its warnings about a cut file would repeat ours


def inspect(path: Path, layout: Layout) -> Contents:
    channels, keys, unread, notes = [], [], [], []
    # An open file keeps npTDMS from trusting a .tdms_index, which may be stale.
    with path.open("rb") as file:
        closed = _was_closed(file, path.stat().st_size)
        tdms = TdmsFile.open(file)
        signals, clocks = [], []
        for each in (each for group in tdms.groups() for each in group.channels()):
            if len(each) > 1 and each.dtype.kind in "iufM":
                label = with_time_unit(each.name, str(each.properties.get("unit_string")))
                place = f"{each.group_name}/{each.name}"
                column = Column.of(label, place, each[:HEAD_ROWS], each[-1:])
                if not (reason := role_of(column)):
                    signals.append(each)
                    continue
                unread.append(f"{place}: {reason}")
                clocks += [(each.group_name, len(each), column)] * (reason == "times")
        sensed = {signal.group_name for signal in signals}
        for group in tdms.groups():
            own = [signal for signal in signals if signal.group_name == group.name]
            # A group of nothing but times serves the others.
            near = [x for x in clocks if x[0] == group.name] or [
                x for x in clocks if x[0] not in sensed
            ]
            stated = timing_in(as_settings(group.properties))
            stated = stated.or_else(timing_in(as_settings(tdms.properties)))
            for signal in own:
                # A crash leaves the channels of the last write at different lengths.
                frames = len(signal) if closed else min(map(len, own))
                fitting = [(clock, n) for _, n, clock in near if n == frames or not closed]
                timing, more = timing_by(*fitting[0], stated) if fitting else (stated, [])
                channels.append(_described(signal, frames, _timing(signal).or_else(timing)))
                keys.append((group.name, signal.name))
                notes += more
    if not channels:
        raise FormatError("holds no signal: no channel has numbers in it. Record it again.")
    notes += ["was not closed by its recorder. Recovered all that it holds."] * (not closed)
    read = partial(_read, path, keys)
    return Contents(
        "TDMS", tuple(channels), read, "its segments", tuple(dict.fromkeys(notes)), tuple(unread)
    )


def _was_closed(file: BinaryIO, size: int) -> bool:
    """Walk the segments, since npTDMS misses a cut that falls in the head of one."""
    position, closed = 0, True
    while closed and position < size:
        file.seek(position)
        lead_in = file.read(_LEAD_IN_BYTES).ljust(_LEAD_IN_BYTES, b"\0")
        if lead_in[:4] != b"TDSm":
            raise FormatError(f"is not TDMS from byte {position:,} on. Copy or export it again.")
        (length,) = struct.unpack_from(">Q" if lead_in[4] & _BIG_ENDIAN else "<Q", lead_in, 12)
        position, closed = position + _LEAD_IN_BYTES + length, length != _OPEN_ENDED
    if closed and position > size:
        raise FormatError(
            f"is cut short, by {position - size:,} bytes or more. Copy it again, or keep what is "
            "left by defragmenting it in LabVIEW or with npTDMS."
        )
    file.seek(0)
    return closed


def _timing(signal: Any) -> Timing:
    """LabVIEW writes a step of 1 and a start in 1904 when it knows neither."""
    properties = signal.properties
    step_s = float(properties.get("wf_increment", 1))
    if step_s != 1 and (unit := re.fullmatch(SECONDS, str(properties.get("wf_xunit_string")))):
        step_s *= seconds_in(unit[0])
    start, time = properties.get("wf_start_time"), None
    if isinstance(start, np.datetime64) and start > np.datetime64("1970-01-02"):
        time = float((start - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
        time += float(properties.get("wf_start_offset", 0))
    own = Timing(
        rate_of_step(step_s) if step_s != 1 else None, "wf_increment", time, "wf_start_time"
    )
    others = {key: value for key, value in properties.items() if not key.startswith("wf_")}
    return own.or_else(timing_in(as_settings(others)))


def _described(signal: Any, frames: int, timing: Timing) -> Channel:
    properties = {key.lower(): str(value).strip() for key, value in signal.properties.items()}
    key = next(filter(properties.get, _UNIT_PROPERTIES), None)
    unit = stated_unit(properties[key]) if key else units_in_headings([signal.name])[0]
    name, dtype = f"{signal.group_name}/{signal.name}", signal.dtype
    return Channel(
        name,
        name,
        frames,
        timing,
        signal.group_name,
        full_scale_of(dtype),
        unit_as_read(unit, dtype),
        key or "its name",
    )


def _read(
    path: Path, keys: list[tuple[str, str]], rows: Sequence[int], frames: range
) -> Iterator[Samples]:
    with path.open("rb") as file:
        yield from recut(_abreast(TdmsFile.open(file), [keys[row] for row in rows]), frames)


def _abreast(tdms: Any, keys: list[tuple[str, str]]) -> Iterator[Samples]:
    """Pieces of shape (channels, n), though a segment may hold some channels and not others."""
    held: list[list[Any]] = [[] for _ in keys]
    for chunk in tdms.data_chunks():
        for parts, (group, name) in zip(held, keys, strict=True):
            if len(values := chunk[group][name][:]):
                parts.append(in_units(values))
        if all(held):
            rows = [parts[0] if len(parts) == 1 else np.concatenate(parts) for parts in held]
            ready = min(map(len, rows))
            held = [[row[ready:]] if len(row) > ready else [] for row in rows]
            yield np.array([row[:ready] for row in rows], np.float32)
