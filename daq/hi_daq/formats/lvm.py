"""LabVIEW's LVM. lvm_read parses each segment's header, and Arrow the rows between them.

lvm_read's own `read` holds the whole file as Python lists, turns a bad cell into NaN, and loads
any pickle that lies beside the file.
"""

import math
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import groupby, pairwise
from string import ascii_letters
from typing import Any

from lvm_read import read_lines

from hi_daq.dates import time_in
from hi_daq.formats import Break, Column, Contents, FormatError, Timing
from hi_daq.formats.columns import as_contents, stated_columns
from hi_daq.formats.marks import Marks
from hi_daq.formats.rows import Rows, Text
from hi_daq.layout import Layout
from hi_daq.rates import rate_of_step

_HEADINGS = re.compile(rb"(?m)^X_Value([\t,;]).*\n(.*)")
_HEADER_LINE = f"{ascii_letters}*".encode()
_TICK_S = 0.02  # segments' times are those of a computer's clock


class _Header:
    """A segment's settings. Each has a value for every column after the first."""

    def __init__(self, lines: Iterable[bytes], marks: Marks) -> None:
        rows = [cells for cells in map(marks.cells, lines) if cells and cells[0] != "X_Value"]
        # The file's own header, which comes before `Channels`, has a Date and a Time too.
        begins = max((n for n, row in enumerate(rows) if row[0] == "Channels"), default=len(rows))
        width = max(map(len, rows), default=0)
        own = ("\t".join(row + [""] * (width - len(row))) + "\n" for row in rows[begins:] if row[0])
        self._settings = read_lines(["Decimal_Separator\t,\n", "\n", *own, "X_Value\n"])[0]

    def of(self, key: str, column: int) -> Any:
        """Empty where it is not stated."""
        values = self._settings.get(key, ())
        value = values[column - 1] if 0 < column <= len(values) else ""
        return "" if isinstance(value, float) and math.isnan(value) else value

    def timing(self, column: int) -> Timing:
        step_s = float(self.of("Delta_X", column) or 1)  # LabVIEW writes 1 when it knows none
        rate_hz = rate_of_step(step_s, f"{step_s:f}" if step_s == round(step_s, 6) else "")
        time = time_in(f"{self.of('Date', column)} {self.of('Time', column)}")
        return Timing(rate_hz if step_s != 1 else None, "Delta_X", time, "the segment's header")


def inspect(text: Text, layout: Layout) -> Contents:
    rows, names, headers = _segments(text)
    first, names = headers[0], stated_columns(layout, names)
    lengths = [float(first.of("Samples", n) or 0) for n in range(len(names))]
    full = [n for n, length in enumerate(lengths) if n and length == max(lengths)]
    _check_alike(headers.values(), full)
    timed = [n - 1 for n in full if n == 1 or names[n - 1] == "X_Value"][:1] or [0]
    if not any(rows.marks.cells(row)[timed[0]] for row in rows.first(256)[:1]):
        timed = []
    columns = rows.columns({n: names[n] for n in [*timed, *full] if names[n] != "-"})
    columns = {n: _with_unit(each, first.of("Y_Unit_Label", n)) for n, each in columns.items()}

    stated = first.timing(full[0])
    if breaks := _breaks(headers, full[0], stated.rate_hz):
        for n in columns.keys() & timed:  # the rate is that within a segment
            head = columns[n].head[: breaks[0][0]]
            last = head[0] + (rows.count - 1) / (stated.rate_hz or math.nan)
            columns[n] = replace(columns[n], head=head, last=last)
    contents = as_contents(f"LVM, {rows.marks}", columns, rows.count, layout, [], stated, rows.read)
    notes = list(contents.notes)
    if short := [names[n] for n, length in enumerate(lengths) if 0 < length < max(lengths)]:
        notes.append(f"has fewer samples of {', '.join(short)} than of the rest, so not read.")
    return replace(contents, notes=tuple(notes), breaks=breaks)


def _segments(text: Text) -> tuple[Rows, list[str], dict[int, _Header]]:
    """The rows, the columns' names, and each header by the frame at which it stands."""
    start = next(iter(text()))
    if not (found := _HEADINGS.search(start)):
        raise FormatError("lacks LabVIEW's headings, X_Value. Give --skip-rows and --columns.")
    marks = Marks(found[1].decode(), found[1] != b"," and b"," in found[2])
    above = start[: found.start()].split(b"\n")[:-1]
    headings = marks.cells(found[0].partition(b"\n")[0])
    rows = Rows(text, marks, len(above), len(headings), remark=_HEADER_LINE)
    remarks = [*((0, line) for line in above), *rows.remarks]
    headers = {
        frame: _Header((line for _, line in lines), marks)
        for frame, lines in groupby(remarks, lambda remark: remark[0])
        if frame < max(1, rows.count)
    }
    while headings[-1] in ("", "Comment"):
        headings.pop()
    return rows, headings, headers


def _check_alike(headers: Collection[_Header], columns: list[int]) -> None:
    for key in "Delta_X", "Y_Unit_Label", "X_Dimension":
        stated = [{header.of(key, n) for header in headers} - {""} for n in columns]
        if {"Frequency"} in stated:
            raise FormatError("holds a spectrum, by its X_Dimension. Export the waveform instead.")
        if any(len(each) > 1 for each in stated) or (
            key == "Delta_X" and len(set().union(*stated)) > 1
        ):
            raise FormatError(f"has more than one {key}. Save each kind of signal as a file.")


def _with_unit(column: Column, unit: str) -> Column:
    return replace(column, label=f"{column.label} [{unit}]", name=column.label) if unit else column


def _breaks(headers: dict[int, _Header], column: int, rate_hz: float | None) -> tuple[Break, ...]:
    """Where a segment begins later than the one before it ends, by its time or else its X0."""
    starts = [
        (frame, header.timing(column).time or 0, float(header.of("X0", column) or 0))
        for frame, header in headers.items()
    ]
    breaks = []
    for (frame, time, x0), (next_frame, next_time, next_x0) in pairwise(starts):
        pause_s = (next_time - time or next_x0 - x0) - (next_frame - frame) / (rate_hz or math.nan)
        if pause_s > _TICK_S:
            breaks.append((next_frame, pause_s))
    return tuple(breaks)
