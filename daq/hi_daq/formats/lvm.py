"""LabVIEW's LVM. lvm_read parses each segment's header, and Arrow the rows between them.

lvm_read's own `read` holds the whole file as Python lists, turns a bad cell into NaN, and loads
any pickle that lies beside the file.
"""

import math
import re
from dataclasses import replace
from functools import partial
from itertools import groupby, pairwise
from typing import Any

from lvm_read import read_lines

from hi_daq.dates import time_in
from hi_daq.formats import Break, Channel, Contents, FormatError, Timing
from hi_daq.formats.columns import sort_out, timing_by
from hi_daq.formats.rows import Marks, Rows, Text
from hi_daq.formats.text import described, number_columns, stated_columns
from hi_daq.layout import Layout
from hi_daq.rates import rate_of_step
from hi_daq.unit_names import stated_unit, units_in_headings

_HEADER_LINE = re.compile(rb"[A-Za-z*]")
_TICK_S = 0.02  # segments' times are those of a computer's clock

Header = dict[str, Any]
"""A segment's settings, each a list with a value for every column after the first."""


def inspect(text: Text, layout: Layout) -> Contents:
    start = next(text())
    if not (found := re.search(rb"(?m)^X_Value([\t,;])", start)):
        raise FormatError(
            "lacks LabVIEW's line of headings, X_Value. Give --skip-rows and --columns."
        )
    marks = Marks(
        found[1].decode(),
        b"," in start[found.end() :].partition(b"\n")[2][:4096] and found[1] != b",",
    )
    above = start[: found.start()].split(b"\n")[:-1]
    width = len(marks.cells(start[found.start() :].partition(b"\n")[0]))
    rows = Rows(text, marks, len(above), width, _HEADER_LINE)
    headers = {
        frame: _header([*(above if frame == 0 else ()), *(line for _, line in lines)], marks)
        for frame, lines in groupby(rows.remarks, lambda remark: remark[0])
        if frame < rows.count or not frame
    }
    first = headers[0]
    if "Frequency" in first.get("X_Dimension", ()):
        raise FormatError("holds a spectrum, by its X_Dimension. Export the waveform instead.")
    if any(
        h.get(key, first.get(key)) != first.get(key)
        for h in headers.values()
        for key in ("Delta_X", "Y_Unit_Label", "Channels")
    ):
        raise FormatError(
            "has segments of different rates, units or channels. Save each as a file."
        )

    names = [name for name in first["Channel names"] if name != "Comment"]
    names = stated_columns(layout, len(names)) if layout.columns else names
    lengths = {n: float(_of(first, "Samples", n) or 0) for n in range(len(names))}
    longest = max(length for length in [0, *lengths.values()] if length >= 0)
    short = [n for n, length in lengths.items() if length < longest and n and names[n] != "X_Value"]
    filled = [
        n for n, cell in enumerate(marks.cells(b"".join(rows.first(256)[:1]))[: len(names)]) if cell
    ]
    # With a time column for each channel, a short channel's times end with it.
    wanted = [
        n
        for n in filled
        if names[n] != "-"
        and n not in short
        and not (names[n] == "X_Value" and n and n + 1 in short)
    ]
    columns = number_columns(rows, names, wanted)
    chosen, clock, unread = sort_out(list(columns.values()), bool(layout.columns))
    signals = [wanted[index] for index in chosen]

    stated = _timing(first, signals[0])
    breaks = _breaks(headers, signals[0], stated.rate_hz)
    frames = breaks[0][0] if breaks else rows.count
    if clock and breaks:
        clock = replace(clock, head=clock.head[:frames], last=clock.head[:frames][-1])
        frames = len(clock.head)
    timing, notes = timing_by(clock, frames, stated)
    if left := [names[n] for n in short if lengths[n]]:
        notes.append(
            f"has fewer samples of {', '.join(left)} than of the rest. Those are left out."
        )
    channels = tuple(
        Channel(
            names[n],
            f"column {n + 1}",
            rows.count,
            timing,
            "",
            None,
            unit or own,
            "Y_Unit_Label" if unit else "its heading",
        )
        for n, own in zip(signals, units_in_headings([names[n] for n in signals]), strict=True)
        for unit in [stated_unit(_of(first, "Y_Unit_Label", n))]
    )
    frames_from = f"its rows, in {len(headers)} segments" if len(headers) > 1 else "its rows"
    read = partial(rows.read, signals)
    return Contents(
        described("LVM", rows), channels, read, frames_from, tuple(notes), tuple(unread), breaks
    )


def _header(lines: list[bytes], marks: Marks) -> Header:
    """Those from `Channels` on: the file's own header has a Date and a Time too."""
    cells = [marks.cells(line) or [""] for line in lines]
    begins = max((n for n, row in enumerate(cells) if row[0] == "Channels"), default=len(cells))
    names = next((row for row in cells[::-1] if row[0] == "X_Value"), ["X_Value"])
    width = max(map(len, cells))
    own = [
        row + [""] * (width - len(row)) for row in cells[begins:] if row[0] not in ("", "X_Value")
    ]
    given = [["Decimal_Separator", ","], [""], *own, names]
    header: Header = read_lines(["\t".join(row) + "\n" for row in given])[0]
    header["Channel names"] = names[: max(n for n, name in enumerate(names) if name) + 1]
    # NaN, which stands for an empty cell, would not equal itself.
    return {
        key: [v if v == v else "" for v in value] if isinstance(value, list) else value
        for key, value in header.items()
    }


def _of(header: Header, key: str, column: int) -> Any:
    values = header.get(key, ())
    return values[column - 1] if 0 < column <= len(values) else ""


def _timing(header: Header, column: int) -> Timing:
    step_s = float(_of(header, "Delta_X", column) or 0)
    rate_hz = rate_of_step(step_s, f"{step_s:f}" if step_s == round(step_s, 6) else "")
    time = time_in(f"{_of(header, 'Date', column)} {_of(header, 'Time', column)}")
    # LabVIEW writes a step of 1 when it knows none.
    return Timing(rate_hz if step_s != 1 else None, "Delta_X", time, "the segment's Date and Time")


def _breaks(headers: dict[int, Header], column: int, rate_hz: float | None) -> tuple[Break, ...]:
    """Where a segment begins later than the one before it ends, by its time or else its X0."""
    starts = [
        (frame, _timing(header, column).time or 0, float(_of(header, "X0", column) or 0))
        for frame, header in headers.items()
    ]
    breaks = []
    for (frame, time, x0), (next_frame, next_time, next_x0) in pairwise(starts):
        pause_s = (next_time - time or next_x0 - x0) - (next_frame - frame) / (rate_hz or math.nan)
        if pause_s > _TICK_S:
            breaks.append((next_frame, pause_s))
    return tuple(breaks)
