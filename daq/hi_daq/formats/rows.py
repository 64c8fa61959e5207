"""The rows of a table in text, counted and then parsed, a piece at a time."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import zip_longest
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from hi_daq.formats import HEAD_ROWS, Column, FormatError, recut
from hi_daq.formats.marks import Marks, single_spaced
from hi_daq.measurements import MIN_FRAMES
from hi_daq.source import Samples

Text = Callable[[], Iterable[bytes]]
"""Yields a file in pieces of whole lines, as UTF-8. Each ends with a line feed."""

_BLANK = re.compile(rb"""[\s,;|"\x1a\0]*$""")
_ERROR_CELL = re.compile(rb"#[A-Z/]{3}")  # Excel's #N/A is no remark
_PIECE_BYTES = 1 << 21
_TAIL_ROWS = 256
_UNBROKEN_ROWS = 3  # a table ends in so many, since a footer may have a line of numbers too
_END_BYTES = 1 << 17


def pieces_of(path: Path, encoding: str | None) -> Iterator[bytes]:
    """A `Text`. What is UTF-8 with line feeds already is not decoded, which would cost time."""
    with path.open("rb") as file:
        start = file.read(4096)
    encoding = encoding or json.detect_encoding(start)
    if encoding == "utf-8" and b"\n" in start:
        with path.open("rb") as file:
            yield from _whole_lines(file)
        return
    with path.open(encoding=encoding, errors="replace") as text:
        while piece := text.read(_PIECE_BYTES) + text.readline():
            yield (piece.removeprefix("\ufeff").removesuffix("\n") + "\n").encode()


def _whole_lines(file: BinaryIO) -> Iterator[bytes]:
    """A piece's end is found first, since joining its parts would cost as much as reading."""
    while True:
        start = file.tell()
        file.seek(start + _PIECE_BYTES)
        size = _PIECE_BYTES + len(file.readline())
        file.seek(start)
        if not (piece := file.read(size)):
            return
        yield piece if piece.endswith(b"\n") else piece + b"\n"


@lru_cache(maxsize=1)
def turned(text: Text, marks: Marks) -> list[bytes]:
    """A text whose samples run along its rows, as one in which they run down columns."""
    lines = [marks.cells(line.strip(b"[]\r")) for line in b"".join(text()).split(b"\n")]
    above = ["\t".join(cells) for cells in lines if 0 < len(cells) < MIN_FRAMES]
    rows = zip_longest(*(cells for cells in lines if len(cells) >= MIN_FRAMES), fillvalue="")
    return ["\n".join([*above, *map("\t".join, rows), ""]).encode()]


def is_filled(line: bytes, remark: bytes = b"#") -> bool:
    return not (_BLANK.match(line) or (line[0] in remark and not _ERROR_CELL.match(line)))


def after(text: Text, lines: int) -> Iterator[bytes]:
    """Its pieces without the first lines."""
    for piece in text():
        *above, rest = piece.split(b"\n", lines)
        lines -= len(above)
        if rest:
            yield rest


class Rows:
    """The lines after the first `start` that are neither blank nor begin with a byte of `remark`.

    Attributes:
        remarks: Each remark, with the number of rows before it.
        footer: The lines at the end from one whose cells `is_row` denies, which are not counted.
        last: The row before them.
    """

    def __init__(
        self,
        text: Text,
        marks: Marks,
        start: int,
        width: int,
        is_row: Callable[[list[str]], bool] = bool,
        remark: bytes = b"#",
    ) -> None:
        self.marks, self.start = marks, start
        self._body, self._width, self._remark = partial(after, text, start), width, remark
        self._counts: list[tuple[int, int]] = []  # each piece's lines and rows
        self.remarks: list[tuple[int, bytes]] = []
        self.count = 0
        end = b""
        for piece in self._body():
            lines, others = self._others(piece)
            for before, (number, line) in enumerate(others.items()):
                if not _BLANK.match(piece[line]):
                    self.remarks.append((self.count + number - before, piece[line]))
            self._counts.append((lines, lines - len(others)))
            self.count += lines - len(others)
            if lines > len(others):
                end = end[-_END_BYTES:] + _without(piece, others)[-_END_BYTES:]
        tail = end.rsplit(b"\n", _TAIL_ROWS + 1)[1:-1]
        self.footer: list[bytes] = []
        while not all(is_row(marks.cells(line)) for line in tail[-_UNBROKEN_ROWS:]):
            self.footer.insert(0, tail.pop())
        self.count -= len(self.footer)
        self.last = tail[-1] if tail else b""
        self._usual_cells = min((len(marks.cells(line)) for line in tail[-2:]), default=0)

    def first(self, rows: int) -> list[bytes]:
        """Up to so many, from the first piece."""
        lines = next(self._body(), b"").split(b"\n", rows)[:rows]
        return [line for line in lines if is_filled(line, self._remark)][: self.count]

    def columns(self, labels: Mapping[int, str]) -> dict[int, Column]:
        """By their places, from 0. The last row is read too, so a cut file is found at once."""
        if self.count < MIN_FRAMES or not labels:
            raise FormatError(f"holds no signal: no column of {MIN_FRAMES} or more numbers.")
        heads = ends = next(self.numbers(list(labels)))
        if heads.shape[1] < self.count:
            try:
                ends = self._parsed(self.last + b"\n", 1, list(labels))
            except ValueError:  # going there finds the line's number
                ends = next(self.numbers(list(labels), self.count - 1))
        return {
            n: Column(label, f"column {n + 1}", head[:HEAD_ROWS], end[-1])
            for (n, label), head, end in zip(labels.items(), heads, ends, strict=True)
        }

    def numbers(self, columns: Sequence[int], first: int = 0) -> Iterator[NDArray[np.float64]]:
        """Pieces of shape (columns, rows), from the row `first` on."""
        line, row = self.start, 0
        for piece, (lines, rows) in zip(self._body(), self._counts, strict=False):
            if row >= self.count:
                return
            if rows and row + rows > first:
                kept = piece if rows == lines else _without(piece, self._others(piece)[1])
                if (footer := row + rows - self.count) > 0:
                    kept = kept.rsplit(b"\n", footer + 1)[0] + b"\n"
                try:
                    values = self._parsed(kept, rows - max(0, footer), columns)
                except ValueError as error:
                    bad = self._first_bad(kept.split(b"\n")[:-1], columns)
                    raise _bad_row(line + piece.split(b"\n").index(bad) + 1, bad) from error
                yield values[:, max(0, first - row) :]
            line, row = line + lines, row + rows

    def read(self, columns: Sequence[int], rows: Sequence[int], frames: range) -> Iterator[Samples]:
        """With its `columns` given, a `Reader`."""
        pieces = self.numbers([columns[row] for row in rows], frames.start)
        return recut(pieces, range(0, frames.stop - frames.start, frames.step))

    def _others(self, piece: bytes) -> tuple[int, dict[int, slice]]:
        """How many lines there are, and those that are no rows. A digit clears most at a glance."""
        codes = np.frombuffer(piece, np.uint8)
        ends = np.flatnonzero(codes == ord("\n"))
        starts = np.concatenate([[0], ends[:-1] + 1])
        firsts = codes.take(starts)
        odd = np.flatnonzero(firsts - np.uint8(ord("0")) > 9)
        remarks = odd[np.isin(firsts[odd], list(self._remark))]
        for eighths in (4, 6, 5, 3):
            places = starts[odd] + (ends[odd] - starts[odd]) * eighths // 8
            odd = odd[codes[places] - np.uint8(ord("0")) > 9]
        lines = {n: slice(starts[n], ends[n]) for n in sorted({*odd.tolist(), *remarks.tolist()})}
        others = {n: at for n, at in lines.items() if not is_filled(piece[at], self._remark)}
        return len(ends), others

    def _parsed(self, rows: bytes, count: int, columns: Sequence[int]) -> NDArray[np.float64]:
        """Rows that are not like the first, as where some have a comment, are made so."""
        rows = single_spaced(rows) if self.marks.delimiter == " " else rows
        first = rows[: rows.index(b"\n")]
        width = max(len(self._cells(first)), max(columns) + 1)
        try:
            values = self.marks.numbers(rows, width, columns)
        except ValueError:
            mark = self.marks.delimiter.encode()
            lines = (
                line
                if line.count(mark) == width - 1 and b'"' not in line and line.isascii()
                else self._tidied(line, width, columns)
                for line in rows.split(b"\n")[:-1]
            )
            values = self.marks.numbers(b"\n".join([*lines, b""]), width, columns)
        if values.shape[1] != count:
            raise ValueError("A row is broken in two.")
        return values

    def _cells(self, line: bytes) -> list[str]:
        cells = self.marks.cells(line)
        extra = cells[self._width : self._width + 1] if len(cells) > self._usual_cells else []
        if any(re.match(r"[-+]?[\d.,]+$", cell) for cell in extra):
            raise ValueError("A row has a number too many, so the others may have moved.")
        return cells

    def _tidied(self, line: bytes, width: int, columns: Sequence[int]) -> bytes:
        cells = dict(enumerate(self._cells(line)))
        kept = (f'"{cells.get(n, "")}"' if n in columns else '""' for n in range(width))
        return self.marks.delimiter.join(kept).encode()

    def _first_bad(self, lines: list[bytes], columns: Sequence[int]) -> bytes:
        while len(lines) > 1:
            half = lines[: len(lines) // 2]
            try:
                self._parsed(b"\n".join([*half, b""]), len(half), columns)
                lines = lines[len(half) :]
            except ValueError:
                lines = half
        return lines[0]


def _without(piece: bytes, lines: dict[int, slice]) -> bytes:
    starts = [0, *(line.stop + 1 for line in lines.values())]
    stops = [*(line.start for line in lines.values()), len(piece)]
    return b"".join(piece[start:stop] for start, stop in zip(starts, stops, strict=True))


def _bad_row(number: int, line: bytes) -> FormatError:
    return FormatError(
        f"has a value that is missing, extra or no number on line {number}: "
        f"{line.decode(errors='replace').strip()[:80]!r}. Correct or remove that line. If the "
        "table begins below it, give --skip-rows; to leave a column out, give --columns."
    )
