"""The names and units that stand above a table's columns in text."""

import re
from itertools import pairwise, takewhile

from hi_daq.formats.marks import Marks
from hi_daq.formats.roles import TIME_HEADING
from hi_daq.rates import SECONDS
from hi_daq.unit_names import stated_unit

VALUE = re.compile(r"[-+]?(?:\d{3}|\d+[.,:]\d)")
"""No heading begins so."""
_LEADING_UNIT = re.compile(rf"[(\[]?(?:{SECONDS}|sequence|units?)[)\]]?", re.IGNORECASE)
_OTHER_UNIT = re.compile(r"[(\[].*[)\]]|-?|rpm|\WC", re.IGNORECASE)


def headings_in(above: list[bytes], marks: Marks, width: int) -> tuple[list[str], list[str]]:
    """Each column's name, and the same with its unit: the last line, or one over a row of units.

    Lines that repeat themselves, as `DC,DC` and `Gain: 1,Gain: 2` do, may stand under both.
    """
    lines = (line.lstrip(b"#% ") for line in above[::-1] if re.search(rb"\w", line))
    rows = [_words(line, marks, width)[:width] for line in lines]
    rows = [row for row in rows if not any(map(VALUE.match, row[:1]))]
    rows = rows[: 2 + len(list(takewhile(_repeats, rows)))]
    rows = [row for row in rows if len(row) == width and not any(map(VALUE.match, row))]
    for units, own in pairwise(rows):
        if _are_units(units, own) and (units is rows[0] or not _repeats(own)):
            names = [f"CH{name}" if name.isdigit() else name for name in own]  # as Keysight's
            return names, [f"{n} [{u.strip('()[]')}]" for n, u in zip(names, units, strict=True)]
    return (rows[0], rows[0]) if rows else ([""] * width, [""] * width)


def _repeats(cells: list[str]) -> bool:
    return len({re.split("[:=]", cell)[0] for cell in cells}) < len(cells)


def _words(line: bytes, marks: Marks, width: int) -> list[str]:
    """Where blanks part the columns, a heading may have some too, and a setting is no heading."""
    cells, text = marks.cells(line), line.decode(errors="replace").strip()
    if marks.delimiter != " " or re.search(r'"|[,;]$', text):
        return cells
    if re.search(r"[:=,;]\s*\d", text):
        return []
    apart = re.split(r"(?:\s\s|\t|(?<=[)\]])\s)\s*+(?![(\[])", text)
    return apart if len(apart) == width else cells


def _are_units(cells: list[str], above: list[str]) -> bool:
    """Under a title or a setting, a `g` or a `V` is only a column's name."""
    if not (above[-1] and any(cells)) or any(re.search(r"=|:\s", cell) for cell in above):
        return False
    known = list(filter(stated_unit, cells))
    if known and (max(map(len, known)) > 2 or TIME_HEADING.fullmatch(above[0])):
        return True
    letters = len(set(cells)) == len(cells) and all(len(cell) < 2 for cell in cells[1:])
    plain = all(cell in known or _OTHER_UNIT.fullmatch(cell) for cell in cells[not letters :])
    return bool((plain and cells[-1]) or _LEADING_UNIT.fullmatch(cells[0]))
