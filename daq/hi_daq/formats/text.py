"""CSV and other plain text, a row for each frame."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from hi_daq.dates import time_in
from hi_daq.formats import Channel, Contents, FormatError
from hi_daq.formats.columns import HEAD_ROWS, Column, sort_out, timing_by
from hi_daq.formats.rows import Rows, pieces_of
from hi_daq.formats.settings import one_for_each, settings_in, timing_in
from hi_daq.formats.table import CLOCK, Table, find_table, headings
from hi_daq.layout import Layout
from hi_daq.measurements import MIN_FRAMES
from hi_daq.rates import SLOWEST_HZ
from hi_daq.unit_names import stated_unit, units_in_headings

_DAY_S = 86_400
_UNITS_KEY = r"(?:y|vertical)?[ _]?units?(?:_label)?"


def inspect(path: Path, layout: Layout) -> Contents:
    text = partial(pieces_of, path, layout.encoding)
    if next(text()).startswith(b"LabVIEW Measurement") and not layout.skip_rows:
        from hi_daq.formats import lvm

        return lvm.inspect(text, layout)
    table = find_table(text, path.stat().st_size, layout.skip_rows)
    rows = table.rows
    names, units = headings(table)
    settings = _settings(table)
    labels = [
        f"{name} [{unit}]".strip() if unit else name
        for name, unit in zip(names, units, strict=True)
    ]
    if layout.columns:
        names = labels = stated_columns(layout, len(table.kinds))
    columns = _columns(table, labels, stated=bool(layout.columns))
    found, clock, unread = sort_out(list(columns.values()), bool(layout.columns))
    signals = [list(columns)[index] for index in found]
    timing, notes = timing_by(clock, rows.count, timing_in(settings))
    if clock and clock.place.startswith("columns") and (timing.rate_hz or 0) < SLOWEST_HZ:
        raise FormatError("holds no signal: its clock is too slow or uneven for vibration.")
    if table.below:
        first = table.below[0].decode(errors="replace").strip()[:40]
        notes.append(
            f"ends in lines that are not of its table, from {first!r} on. They are left out."
        )
    unread += [
        f"column {n + 1}: " + ("left out by --columns" if kind != "-" else "no numbers")
        for n, kind in enumerate(table.kinds)
        if kind == "-" or labels[n] == "-"
    ]

    sources = one_for_each(settings, "source", len(signals))
    if (
        len({names[n] for n in signals} - {"", "Value", "Volt"})
        < len(set(filter(None, sources)))
        == len(signals)
    ):
        names = [dict(zip(signals, sources, strict=True)).get(n, "") for n in range(len(names))]
    headed = units_in_headings([labels[n] for n in signals])
    above = map(stated_unit, one_for_each(settings, _UNITS_KEY, len(signals)))
    heading = "--columns" if layout.columns else "its heading"
    channels = tuple(
        Channel(
            names[n],
            f"column {n + 1}",
            rows.count,
            timing,
            "",
            None,
            own or unit,
            heading if own else "a setting",
        )
        for n, own, unit in zip(signals, headed, above, strict=True)
    )
    return Contents(
        described("text", rows),
        channels,
        partial(rows.read, signals),
        f"its rows, from line {rows.start + 1}",
        tuple(notes),
        tuple(unread),
    )


def described(kind: str, rows: Rows) -> str:
    words = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
    return (
        f"{kind}, with {words[rows.marks.delimiter]}"
        + " and decimal commas" * rows.marks.decimal_comma
    )


def stated_columns(layout: Layout, width: int) -> list[str]:
    """A heading for each column of numbers. Columns of words that follow them need none."""
    if len(layout.columns) < width or set(layout.columns[width:]) - {"-"}:
        raise FormatError(
            f"has {width} columns, but --columns names {len(layout.columns)}. "
            "Name each, with - for one that is to be left out."
        )
    return list(layout.columns[:width])


def number_columns(rows: Rows, labels: Sequence[str], wanted: list[int]) -> dict[int, Column]:
    """By their place in the table. The last row is read too, so a cut file is found at once."""
    if rows.count < MIN_FRAMES:
        raise FormatError(
            f"holds no signal: {rows.count} rows are too few. Use {MIN_FRAMES} or more."
        )
    if not wanted:
        raise FormatError("has no column of numbers left to read. Correct --columns.")
    heads = next(rows.numbers(wanted))
    lasts = heads if heads.shape[1] == rows.count else next(rows.numbers(wanted, rows.count - 1))
    return {
        n: Column(labels[n], f"column {n + 1}", head[:HEAD_ROWS], last[-1])
        for n, head, last in zip(wanted, heads, lasts, strict=True)
    }


def _settings(table: Table) -> list[str]:
    """Above the rows, beside the first of them, or below. A value may stand under its key."""
    marks, width = table.rows.marks, len(table.kinds)
    above = [marks.cells(line) for line in table.above if line.strip()]
    pairs = list(zip(*above[-2:], strict=False))[width:]
    beside = [marks.cells(row) for row in table.rows.first(32) if "-" in table.kinds]
    beside = [
        [cell * (kind == "-") for cell, kind in zip(row, table.kinds, strict=False)]
        for row in beside
    ]
    lines = [*above, *pairs, *beside, *map(marks.cells, table.below)]
    return settings_in(("\t" if marks.delimiter != " " else " ").join(cells) for cells in lines)


def _columns(table: Table, labels: list[str], stated: bool) -> dict[int, Column]:
    """With a clock in seconds, where it is spelled 12:30:00.000039 or 12,30,0,39."""
    rows = table.rows
    kinds = [kind if label != "-" else "-" for kind, label in zip(table.kinds, labels, strict=True)]
    columns = number_columns(rows, labels, [n for n, kind in enumerate(kinds) if kind == "n"])
    date = None
    if "c" in kinds:
        n, lines = kinds.index("c"), [*rows.first(HEAD_ROWS // 4), rows.tail[-1]]
        found = [CLOCK.search(line.decode(errors="replace")) for line in lines]
        if not all(found):
            raise FormatError("lacks a time in its clock's column. Leave that out with --columns.")
        parts = np.array([each.groups() for each in found if each])
        parts[:, 2] = np.char.replace(parts[:, 2], ",", ".")
        place, times_s = f"column {n + 1}", parts.astype(np.float64) @ [3600, 60, 1]
        date = time_in(" ".join(rows.marks.cells(lines[0])[max(0, n - 1) : n + 1]))
    elif len(columns) > 4 and not stated and _spell_a_clock(four := list(columns.values())[:4]):
        n, place, columns = -1, "columns 1 to 4", dict(list(columns.items())[4:])
        times_s = np.dot([3600, 60, 1, 1e-6], [np.append(each.head, each.last) for each in four])
    else:
        return columns
    times_s = np.unwrap(times_s, period=_DAY_S) + (date - times_s[0] if date else 0)
    return {n: Column("", place, times_s[:-1], times_s[-1], is_stamps=True), **columns}


def _spell_a_clock(four: list[Column]) -> bool:
    """Whether they are hours, minutes, seconds and microseconds."""
    whole = np.array([column.head for column in four[:3]])
    in_range = ((whole % 1 == 0) & (whole >= 0) & (whole <= [[24], [60], [60]])).all()
    ticks = np.diff(np.array([3600, 60, 1]) @ whole)
    return bool(in_range and (ticks == 0).mean() > 0.8 and (np.diff(four[3].head) > 0).mean() > 0.8)
