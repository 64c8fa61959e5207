"""The store's readings, their ten-minute summaries and its events, as an export's tables."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from sqlite3 import Connection
from typing import Any

from hi_edge.store.columns import with_all_columns
from hi_edge.store.speeds import speeds_table

_ROWS_A_QUERY = 5000


@dataclass(frozen=True)
class _Sheet:
    """Each column's SQL, and the column that orders a point's rows of the same time."""

    table: str
    tie: str
    columns: dict[str, str]
    joined: str = ""


def _plain(*names: str) -> dict[str, str]:
    return {name: name for name in names}


def _spread(name: str, digits: int) -> dict[str, str]:
    mean = f"round({name}_sum / {name}_count, {digits})"
    return {f"{name}_mean": mean} | _plain(f"{name}_min", f"{name}_max")


def _told(*paths: str) -> dict[str, str]:
    return {path.rpartition(".")[2]: f"inert(json_extract(payload, '$.{path}'))" for path in paths}


# Spreadsheets take this form for a time; with a T and a Z they take it for text.
_WHEN_AND_WHERE = {"time_utc": "strftime('%Y-%m-%d %H:%M:%f', time, 'unixepoch')", "point": "point"}
_SHEETS = {
    "trends.csv": _Sheet(
        "readings",
        "seq",
        _WHEN_AND_WHERE
        | _plain("life", "measurement", "state", "hi", "rsd", "severity", "level_db")
        | {"fault": "CASE WHEN fault NOTNULL THEN inert(fault) END"}
        | _plain("novel", "defect", "rpm", "rpm_source", "velocity_mm_s", "zone")
        | _plain("peak_g", "crest", "kurtosis", "ultrasound_db", "ultrasound_unit"),
    ),
    "trends-10min.csv": _Sheet(
        "rollups",
        "life",
        _WHEN_AND_WHERE
        | _plain("life", "state")
        | {"readings": "level_db_count"}
        | _spread("hi", 4)
        | _plain("rsd")
        | _spread("severity", 2)
        | _spread("level_db", 3)
        | _spread("rpm", 2)
        | _spread("velocity_mm_s", 3)
        | _plain("peak_g_max", "crest_max", "kurtosis_max")
        | _spread("ultrasound_db", 2)
        | _plain("ultrasound_unit"),
        "LEFT JOIN {speeds} USING (point, time)",
    ),
    "events.csv": _Sheet(
        "events",
        "seq",
        _WHEN_AND_WHERE
        | _plain("life", "measurement", "kind", "phase", "episode")
        | _told("summary", "fault", "defect", "cause", "source")
        | {"group": "json_extract(payload, '$.group')"}
        | _told("evidence.action", "evidence.by", "evidence.note")
        | {"velocity_mm_s": "json_extract(payload, '$.evidence.velocity_mm_s')"}
        | _told("evidence.zone"),
    ),
}


def trend_tables(
    db: Connection, points: Sequence[str], since: float, inert: Callable[[str], str]
) -> Iterator[tuple[str, list[str], Iterator[tuple[Any, ...]]]]:
    """Each table's file name, header and rows, point by point in time order.

    Args:
        inert: Is applied to all text that a user may have written.
    """
    unless_null = lru_cache(256)(lambda text: text and inert(text))
    db.create_function("inert", 1, unless_null, deterministic=True)
    for name, sheet in _SHEETS.items():
        yield name, list(sheet.columns), _rows(db, sheet, points, since)


def _rows(
    db: Connection, sheet: _Sheet, points: Sequence[str], since: float
) -> Iterator[tuple[Any, ...]]:
    """In short queries: a long one would keep a running daemon from reusing its store's log."""
    key = f"time, {sheet.tie}"
    table = f"{with_all_columns(db, sheet.table)} {sheet.joined.format(speeds=speeds_table(db))}"
    query = (
        f"SELECT {key}, {', '.join(sheet.columns.values())} FROM {table} "
        f"WHERE point = ? AND ({key}) > (?, ?) ORDER BY {key} LIMIT {_ROWS_A_QUERY}"
    )
    for point in points:
        after = since, -1
        while rows := db.execute(query, (point, *after)).fetchall():
            after = rows[-1][:2]
            for row in rows:
                yield row[2:]
