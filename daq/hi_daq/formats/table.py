"""Finding the table in a text: its marks, its first and last rows, and its headings."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, zip_longest

from hi_daq.channels import MAX_CHANNELS
from hi_daq.dates import time_in
from hi_daq.formats import FormatError
from hi_daq.formats.headings import VALUE, headings_in
from hi_daq.formats.marks import Marks
from hi_daq.formats.roles import check_one_sensor
from hi_daq.formats.rows import Rows, Text, after, is_filled, turned
from hi_daq.formats.settings import settings_in
from hi_daq.lists import TOTAL
from hi_daq.measurements import MIN_FRAMES

CLOCK = re.compile(r"(\d\d?):(\d\d):(\d\d(?:\.\d+)?)")
_HEAD_LINES = 1024  # whatever stands above the numbers must take up less than half of these
_NUMBER = re.compile(r"(?i)[-+]?(?:(?:\d+[.,]?\d*|[.,]\d+)(?:(?:e[-+]?|d[-+])\d+)?|nan|inf)")
_DECIMAL = re.compile(r"[-+(]?\d*[.,]\d+(?:[eE][-+]?\d+)?[^\d.,]*")
_MISSING = re.compile(r"|n/?a|null|-?∞|#[A-Z/0]{3,5}[!?]?", re.IGNORECASE)
_COMMA_NUMBERS = re.compile(rb"(?:\s*+-?\d+(?:,\d+)?(?:e[-+]?\d+)?(?!\S))+\s*", re.IGNORECASE)
_FRACTION = re.compile(rb",0\d|-0,")  # no one writes whole numbers so
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True, slots=True)
class Table:
    """The rows of numbers in a text, and what stands around them.

    Attributes:
        kinds: A letter for each column: `n` for numbers, `c` for a clock, `-` for words,
            and `_` if it is empty.
        doubts: On how its numbers are read, each the rest of a sentence about the file.
    """

    rows: Rows
    kinds: str
    above: list[bytes]
    doubts: list[str]

    def headings(self) -> tuple[list[str], list[str]]:
        """Each column's name, and the same with its unit."""
        return headings_in(self.above[-64:], self.rows.marks, len(self.kinds))

    def settings(self) -> list[str]:
        """Above the rows, beside the first of them, or below. A value may stand under its key."""
        above = [self._setting(line) for line in self.above if line.strip()]
        stacked = (pair for two in pairwise(above) for pair in zip(*two, strict=False))
        pairs = [pair for pair in stacked if pair[1][:1].isdigit()]
        worded = (line for line in self.rows.first(32) if re.search(rb"[A-Za-z]{2}", line))
        rows = (zip_longest(self._setting(line), self.kinds, fillvalue="") for line in worded)
        beside = ([cell * (kind in "_") for cell, kind in row] for row in rows)
        lines = (*above, *pairs, *beside, *map(self._setting, self.rows.footer))
        return settings_in("\t".join(row) for row in lines)

    def notes(self) -> Iterator[str]:
        """On what is left out and may have been meant as samples."""
        yield from self.doubts
        for line in filter(is_filled, self.above[-1:]):
            words = line.decode(errors="replace").strip()[:40]
            is_date = "c" not in self.kinds and time_in(words)
            if _is_spoilt_row(self.rows.marks.cells(line)) and not is_date:
                yield f"is read from line {self.rows.start + 1} on, as {words!r} is no whole row."
        for line in self.rows.footer[:1]:
            words = line.decode(errors="replace").strip()[:40]
            yield f"ends in lines that are not of its table, from {words!r} on."
        cells = zip_longest(self.rows.marks.cells(self.rows.last), self.kinds, fillvalue="-")
        for number, (cell, kind) in enumerate(cells, 1):
            if kind == "-" and _DECIMAL.fullmatch(cell):
                yield f"has cells like {cell!r} in column {number}, which is therefore not read."

    def _setting(self, line: bytes) -> list[str]:
        """Its cells. A single column does not show what parts those of the lines around it."""
        if b"." in self.rows.last:  # so the comma in 25,600 Hz is no decimal mark
            line = re.sub(rb"(?<=\d),(?=\d{3} ?Hz)", b"", line)
        cells = self.rows.marks.cells(line)
        if self.rows.marks.delimiter != " ":
            return cells
        text = " ".join(cells)
        comma = "," if re.search(r"\D,\S", text) else r"(?<!\d),|,(?!\d)"
        return re.split(rf" ?(?:;|{comma}) ?", text)


def find_table(text: Text, size: int, skip_rows: int) -> Table:
    """The commonest shape among the first lines is taken for the table's."""
    lines = next(after(text, skip_rows), b"").split(b"\n", _HEAD_LINES)[:-1]
    if any(b"\0" in line for line in lines[:8]):
        raise FormatError("is not text. Give its --encoding, or save it as WAV or CSV.")
    longest = max([b" ", *lines], key=len)
    widest = max(MAX_CHANNELS, size / len(longest))  # a table is longer than it is wide
    if len(longest) > widest and len((marks := _marks([longest])).cells(longest)) > widest:
        return find_table(partial(turned, partial(after, text, skip_rows), marks), size, 0)
    sample = list(filter(is_filled, lines[:: len(lines) // 32 | 1]))
    sample = sample[len(sample) // 2 :]
    marks = _marks(sample)
    cells = list(map(marks.cells, sample))
    shapes = Counter(map(_kinds, cells))
    kinds = max(shapes, key=shapes.__getitem__, default="")
    if "n" not in kinds:
        advice = (
            " Export it again without thousands separators, or give --skip-rows if over "
            f"{_HEAD_LINES // 2} lines stand above them."
        ) * (len(lines) >= MIN_FRAMES)
        raise FormatError(f"holds no signal: it has no column of numbers.{advice}")
    doubts = list(_thousands(cells, marks, b'"' in sample[0]))[:1]
    is_row = partial(_is_row, kinds=kinds.ljust(min(map(len, cells)), "_"))
    least = min(2, kinds.count("n"))  # a lone number above is a setting, or a time with no sample
    start = next(
        number
        for number, line in enumerate(lines)
        if is_filled(line) and is_row(row := marks.cells(line)) and sum(map(bool, row)) >= least
    )
    if any(not _kinds([cell]) for cell in cells[0]):
        for column in zip(*map(marks.cells, lines[start : start + 64]), strict=False):
            check_one_sensor([cell for cell in column if not _kinds([cell])])
    return Table(
        Rows(text, marks, skip_rows + start, len(kinds), is_row), kinds, lines[:start], doubts
    )


def _thousands(rows: list[list[str]], marks: Marks, quoted: bool) -> Iterator[str]:
    """Is every 32,768 of a column a fraction? The other columns, or quotes, may show it is not."""
    plain = "".join(
        x for row in rows for x in row if _DECIMAL.fullmatch(x) and not _GROUPED.fullmatch(x)
    )
    for number, cells in enumerate(zip(*rows, strict=False), 1):
        if not all(map(_GROUPED.fullmatch, cells)) or (mark := cells[0][-4]) in plain:
            continue
        if plain or (quoted and mark == marks.delimiter):
            raise FormatError(f"has thousands separators in column {number}. Save it without them.")
        if (mark == ",") != (marks.delimiter == ";"):
            yield (
                f"has only values like {cells[0]} in column {number}, read as fractions. If those "
                "are thousands, its levels are 60 dB too low: save it without separators."
            )


def _marks(sample: list[bytes]) -> Marks:
    def most(mark: bytes) -> bool:
        return 2 * sum(mark in line.strip() for line in sample) > len(sample)

    delimiter = next((mark for mark in ";\t|," if most(mark.encode())), " ")
    # Is 0,05 one number or two?
    if delimiter == "," and not (most(b'"') or most(b".")) and any(map(_FRACTION.search, sample)):
        if 2 * sum(bool(_COMMA_NUMBERS.fullmatch(line)) for line in sample) <= len(sample):
            raise FormatError(
                "has commas in its numbers and between them. Save it with semicolons."
            )
        delimiter = " "
    cells = [cell for line in sample for cell in Marks(delimiter).cells(line)]
    return Marks(delimiter, any("," in cell and _NUMBER.fullmatch(cell) for cell in cells))


def _kinds(cells: list[str]) -> str:
    kinds = ("n" if _NUMBER.fullmatch(c) else "c" if CLOCK.search(c) else "-" for c in cells)
    return "".join(k if cell else "_" for k, cell in zip(kinds, cells, strict=True)).rstrip("-_")


def _is_row(cells: list[str], kinds: str) -> bool:
    """Whether a line is of the table. One with a bad cell among good ones is, to be reported."""
    if TOTAL.fullmatch(cells[0]) or (cells[0] and kinds[:2] == "_n" and "values" not in cells[0]):
        return False  # a setting's key may stand in a column that the rows leave empty
    numbered = cells[not cells[0] :]  # a data frame with no names heads its columns 0, 1, 2
    if len(cells) > 1 and numbered == [str(number) for number in range(len(numbered))]:
        return False
    own = [pair for pair in zip_longest(cells, kinds, fillvalue="") if pair[1] not in ("-", "_")]
    bad = [cell for cell, kind in own if _kinds([cell]) != kind and not _MISSING.fullmatch(cell)]
    filled = [cell for cell, kind in own if cell and kind]
    return len(bad) < len(filled) and all(re.search(r"\d[.,]\d", cell) for cell in bad)


def _is_spoilt_row(cells: list[str]) -> bool:
    """It begins with a value, or with more digits than letters that are no setting or tag."""
    first = next(filter(None, cells), "")
    worded = re.search(r"[A-Za-z)\]][:= ]", first) or sum(cell[:1].isalpha() for cell in cells) > 1
    mostly_digits = sum(map(str.isdigit, first)) > sum(map(str.isalpha, first))
    return bool(VALUE.match(first)) or (mostly_digits and not worded)
