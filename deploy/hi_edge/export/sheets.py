"""CSV files in which a user's text stays text when a spreadsheet opens them."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

# A spreadsheet that expects semicolons starts a cell at each one, whatever the quotes say.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@]|')""")


def inert(text: str | None) -> str | None:
    """The text with an apostrophe wherever a formula, or an apostrophe of its own, could begin."""
    return text and _FORMULA.sub(r"\1'", text)


def write_sheet(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> int:
    """Stream rows, whose text is `inert` already, into a file. Returns how many there were."""
    count = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        sheet = csv.writer(file)
        sheet.writerow(header)
        for row in rows:
            sheet.writerow(row)
            count += 1
    return count
