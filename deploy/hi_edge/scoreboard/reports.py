"""A scorecard as text, or as a file."""

import json
import os
from collections.abc import Callable, Iterable
from html import escape
from pathlib import Path

from rich.cells import cell_len, set_cell_size

from hi_daq.formulas import inert
from hi_edge.errors import EdgeError
from hi_edge.export.sheets import write_sheet
from hi_edge.scoreboard.scorecard import Scorecard, Table
from hi_edge.scoreboard.scoring import HI_EDGE

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>hi-edge scorecard</title>
<style>
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif; }
body { margin: 2rem; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .8rem .3rem 0; border-bottom: 1px solid #8886; text-align: left; }
</style>
<h1>hi-edge scorecard</h1>
<p>Measurements count from 0. An alarm on a healthy bearing is a false episode. The delay is the
number of faulty measurements that it took to raise the alarm. The three rules learned from the
same measurements as hi-edge.</p>
"""


def as_text(card: Scorecard) -> str:
    """The cases, then the totals. A row is never wrapped, so that it can be searched for."""
    return "\n\n".join(map(_aligned, card.tables().values()))


def as_json(card: Scorecard) -> str:
    return json.dumps(card.record())


def check_report(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse, before the work is done, a report that cannot or must not be written."""
    if path.suffix.lower() not in _WRITERS or path.is_dir():
        raise EdgeError(f"{path} cannot be the report. Name a .html, .csv or .json file.")
    if path.exists() and any(map(path.samefile, inputs)):
        raise EdgeError(f"The report would overwrite {path}, which is an input. Name another file.")
    if not (path.parent.is_dir() and os.access(path if path.exists() else path.parent, os.W_OK)):
        raise EdgeError(
            f"The report {path} cannot be written. Check that its folder exists and may be "
            "written to."
        )


def write_report(path: Path, card: Scorecard) -> None:
    _WRITERS[path.suffix.lower()](path, card)


def _aligned(table: Table) -> str:
    rows = [list(table[0]), *(list(row.values()) for row in table)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows)


def _write_page(path: Path, card: Scorecard) -> None:
    def line(tag: str, cells: Iterable[str]) -> str:
        return "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells)

    parts = []
    for title, table in reversed(card.tables().items()):
        rows = [line("th", table[0]), *(line("td", row.values()) for row in table)]
        parts += [line("h2", [title]), "<table>", *(f"<tr>{row}</tr>" for row in rows), "</table>"]
    models = ", ".join(f"{kind} model {name}" for kind, name in card.models.items())
    parts.append(line("p", [*card.notes, f"Made by hi-edge {card.record()['version']}: {models}."]))
    path.write_text(_PAGE + "\n".join(parts) + "\n</html>\n", "utf-8", "replace")


def _write_rows(path: Path, card: Scorecard) -> None:
    """A row for each case and judge."""
    ours = dict.fromkeys(("first_hi", "last_hi", "named_class", "named_part", "cause"))
    rows = []
    for case in card.record()["cases"]:
        for judge, mark in case.pop("judges").items():
            own = {"judge": judge} | mark | {"alarms": len(mark["alarms"])}
            rows.append(case | ({} if judge == HI_EDGE else ours) | own)
    cells = ([inert(c) if isinstance(c, str) else c for c in row.values()] for row in rows)
    write_sheet(path, list(rows[0]), cells)


def _write_record(path: Path, card: Scorecard) -> None:
    path.write_text(as_json(card) + "\n", "utf-8")


_WRITERS: dict[str, Callable[[Path, Scorecard], None]] = {
    ".html": _write_page,
    ".htm": _write_page,
    ".csv": _write_rows,
    ".json": _write_record,
}
