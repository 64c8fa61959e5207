"""Lists of recordings or bearings, as people type them or save them from a spreadsheet."""

import csv
import math
import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import zip_longest
from pathlib import Path

from hi_daq.errors import DaqError

TOTAL = re.compile(r"(?:(?:grand |sub)?totals?|summe|sum|gesamt|mean|average):?", re.IGNORECASE)
"""The label of a spreadsheet's row that sums up the others."""
_MOST_THOUSANDS = {"rate_hz": 1000, "rpm": 30}
_LIKENESS = 0.7
_BLANKS = {"", "-", "na", "n/a", "nan", "null", "none"}


@dataclass(frozen=True)
class Row:
    """A list's cells by their headings. A column that the list lacks reads as empty."""

    source: Path
    line: int
    cells: dict[str, str]

    @property
    def place(self) -> str:
        return f"{self.source}, line {self.line}"

    def filled(self, column: str) -> bool:
        """Whether the cell holds more than a dash, `n/a` or the like."""
        return self.cells.get(column, "").lower() not in _BLANKS

    def require(self, *columns: str) -> None:
        for column in columns:
            if not self.cells.get(column):
                raise DaqError(f"`{column}` is empty. Fill it in, or remove the row.")

    def path(self, column: str) -> Path:
        """A relative one starts at the list's folder."""
        folder, name = self.source.parent, self.cells[column].replace("\\", "/")
        # A Mac spells an accent as two characters, which Linux takes for another name.
        paths = [folder / unicodedata.normalize(form, name) for form in ("NFC", "NFD")]
        return next(filter(os.path.exists, paths), folder / name)

    def text(self, column: str) -> str:
        text = self.cells.get(column, "")
        if re.search(r"[\x00-\x1f]", text):
            raise DaqError(f"`{column}` is {text!r}. Remove the line break or control character.")
        # An apostrophe keeps a spreadsheet from taking text for a formula.
        text = re.sub(r"""(^|;)'(?=[\s"]*[=+\-@]|')""", r"\1", text)
        # A spreadsheet or a data frame writes 1 as 1.0.
        return re.sub(r"^(\d+)[.,]0$", r"\1", unicodedata.normalize("NFC", text))

    def number(self, column: str) -> float | None:
        if not self.filled(column):
            return None
        text = self.cells[column]
        digits = re.sub(r"[\s']", "", text.lower()).removesuffix(column.rpartition("_")[2])
        factor = 1000 if digits.endswith("k") else 1
        digits = digits.removesuffix("k")
        # 1,772.5 and 1.772,5 are plain. So is 25.600 for a rate or a speed, but not 900.000 rpm.
        grouped = re.fullmatch(r"([1-9]\d{0,2})([.,])(\d{3})((?!\2)[.,]\d+)?", digits)
        if grouped and (grouped[4] or factor * int(grouped[1]) < _MOST_THOUSANDS.get(column, 0)):
            digits = digits.replace(grouped[2], "")
        try:
            value = float(digits.replace(",", ".")) * factor
        except ValueError:
            value = math.nan
        if not 0 <= value < math.inf:
            raise DaqError(f"`{column}` is {text!r}. Write a plain number, not below 0.")
        return value

    def count(self, column: str) -> int | None:
        """A whole number. 1,200 can only be 1200, but 450.000 could be either."""
        if not self.filled(column):
            return None
        text = self.cells[column]
        digits = re.sub(r"[\s']", "", text)
        if re.fullmatch(r"[1-9]\d{0,2}[.,](?!000)\d{3}", digits):
            return int(re.sub("[.,]", "", digits))
        if not (whole := re.fullmatch(r"\+?(\d{1,12})([.,]00?)?", digits)):
            raise DaqError(f"`{column}` is {text!r}. Write a whole number in digits alone.")
        return int(whole[1])


def read_list(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str],
    say: Callable[[str], None],
    columns: Callable[[list[str]], list[str]] = list,
    advice: str | None = None,
) -> Iterator[Row]:
    """Each filled row under the header.

    Args:
        required: Columns. Of those in `one|other`, any will do.
        say: Is told of rows that are left out.
        columns: Gives the column that each heading of a line stands for.
        advice: What follows "has no header with", if `required` does not say it all.
    """
    try:
        lines = path.read_text("utf-8-sig").splitlines(keepends=True)
    except OSError as error:
        raise DaqError(f"{path} cannot be read ({error.strerror}). Check the path.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DaqError(f"{path}, line {line}: not UTF-8 text. Save it as CSV UTF-8.") from error
    if not (found := _header(path, lines, required, optional, columns)):
        names = " and ".join(f"`{name}`" for name in required)
        advice = advice or f"{names} in it. Make line 1 `{','.join(required)}`."
        raise DaqError(f"{path} has no header with {advice}")
    start, delimiter, header = found
    rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    try:
        last = 0
        for row in rows:
            first, last = last + 1, rows.line_num
            if last > first:  # a stray quote may have swallowed the rows that follow
                raw = lines[start + first - 1 : start + last]
                try:
                    list(csv.reader(raw, rows.dialect, strict=True))
                except csv.Error as error:
                    raise DaqError(
                        f"{path}, line {start + first}: a quote is not closed. Close or remove it."
                    ) from error
            cells = [cell.strip() for cell in row]
            if not any(cells):
                continue
            if cells[0].startswith("#") and not os.path.lexists(path.parent / cells[0]):
                say(f"{path}, line {start + rows.line_num}: left out, since it starts with #.")
                continue
            if any(cells[len(header) :]):
                raise DaqError(
                    f"{path}, line {start + rows.line_num}: {len(cells)} cells under "
                    f"{len(header)} headings. Put quotes around a cell that holds {delimiter!r}."
                )
            yield Row(
                path,
                start + rows.line_num,
                dict(zip_longest(header, cells[: len(header)], fillvalue="")),
            )
    except csv.Error as error:
        raise DaqError(f"{path}, line {start + rows.line_num}: {error}. Correct it.") from error


def other_columns(row: Row, known: Sequence[str]) -> list[str]:
    """The unknown headings. A misspelt one is refused, since its cells would be lost in silence."""
    missing = [column for column in known if column not in row.cells]
    others = [name for name in row.cells if name and name not in known]
    for name in others:
        if name.startswith("unit_"):  # of the plant, as in unit_id
            continue
        jumbled = [column for column in missing if sorted(column) == sorted(name)]
        if meant := jumbled or get_close_matches(name, missing, 1, _LIKENESS):
            raise DaqError(
                f"{row.source}: the heading `{name}` looks like `{meant[0]}`. Call it that, "
                "or something unlike it if the column is not meant to be read."
            )
    return others


def _header(
    path: Path,
    lines: list[str],
    required: Sequence[str],
    optional: Sequence[str],
    columns: Callable[[list[str]], list[str]],
) -> tuple[int, str, list[str]] | None:
    """The header's line number, delimiter and names. A title may stand above it."""
    for number, line in enumerate(lines, 1):
        # A heading may hold another delimiter or, in quotes, its own: "Pitch diameter, mm".
        bare = re.sub(r'"[^"]*"', lambda quoted: re.sub(r"\W", " ", quoted[0]), line)
        for delimiter in sorted(",;\t|", key=bare.count, reverse=True):
            cells = bare.lower().split(delimiter)
            names = columns([re.sub(r"\W+", "_", cell).strip("_") for cell in cells])
            if all(set(each.split("|")) & set(names) for each in required):
                if twice := [name for name in (*required, *optional) if names.count(name) > 1]:
                    raise DaqError(
                        f"{path}, line {number}: two columns are called {twice[0]}. Remove one."
                    )
                return number, delimiter, names
    return None
