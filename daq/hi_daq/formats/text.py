"""CSV and other plain text, a row for each frame."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from hi_daq.dates import time_in, year_first
from hi_daq.formats import HEAD_ROWS, Column, Contents, FormatError
from hi_daq.formats.columns import as_contents, stated_columns
from hi_daq.formats.roles import check_samples, spelled_clock
from hi_daq.formats.rows import Rows, pieces_of
from hi_daq.formats.settings import timing_in
from hi_daq.formats.table import CLOCK, find_table
from hi_daq.layout import Layout

_DAY_S = 86_400


def inspect(path: Path, layout: Layout) -> Contents:
    text = partial(pieces_of, path, layout.encoding)
    if next(text()).startswith(b"LabVIEW Measurement") and not layout.skip_rows:
        from hi_daq.formats import lvm

        return lvm.inspect(text, layout)
    table = find_table(text, path.stat().st_size, layout.skip_rows or 0)
    rows, settings = table.rows, table.settings()
    if any("on dB scale" in setting for setting in settings):  # as Audacity exports by default
        raise FormatError("holds its samples in dB, without their signs. Export them as linear.")
    names, labels = table.headings()
    if layout.columns:
        names = labels = stated_columns(layout, labels)
    kinds = [kind if name != "-" else "-" for kind, name in zip(table.kinds, names, strict=True)]
    columns = rows.columns({n: labels[n] for n, kind in enumerate(kinds) if kind == "n"})
    columns = {n: replace(column, name=names[n]) for n, column in columns.items()}
    stated = timing_in(settings)
    if "c" in kinds:
        clock, stamp = _stamps(rows, kinds.index("c"))
        columns, stated = (
            {-1: clock, **columns},
            replace(stated, year_last=stated.year_last or stamp),
        )
    elif (
        len(columns) > 4
        and not layout.columns
        and (spelled := spelled_clock([*columns.values()][:4]))
    ):
        columns = {-1: spelled, **dict([*columns.items()][4:])}
    for column in (each for each in columns.values() if not each.is_stamps):
        check_samples(column, layout.skip_rows is not None)
    contents = as_contents(
        f"text, {rows.marks}", columns, rows.count, layout, settings, stated, rows.read
    )
    unread = (f"column {n + 1}: no numbers" for n, kind in enumerate(table.kinds) if kind == "-")
    return replace(
        contents, notes=(*contents.notes, *table.notes()), unread=(*contents.unread, *unread)
    )


def _stamps(rows: Rows, column: int) -> tuple[Column, str]:
    """A column like 12:30:00.000039 in seconds, and its first cell with any date before it."""
    lines = [*rows.first(HEAD_ROWS), rows.last]
    text = b"\n".join(lines).decode(errors="replace")
    found = CLOCK.findall(text.replace(",", "." if rows.marks.decimal_comma else " "))
    if len(found) % len(lines):
        raise FormatError("lacks a time in its clock's column. Leave that out with --columns.")
    parts = np.array(found[:: len(found) // len(lines)], np.float64)
    times_s = np.unwrap(parts @ [3600, 60, 1], period=_DAY_S)
    stamp = year_first(" ".join(rows.marks.cells(lines[0])[max(0, column - 1) : column + 1]))
    if date := time_in(stamp):
        times_s += date - times_s[0]
    return Column("", f"column {column + 1}", times_s[:-1], times_s[-1], is_stamps=True), stamp
