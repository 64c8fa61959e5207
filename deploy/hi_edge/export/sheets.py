"""CSV files in which a user's text stays text when a spreadsheet opens them."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path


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
