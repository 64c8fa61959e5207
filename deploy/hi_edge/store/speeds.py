"""The rollups of each point's speed, which outlive its readings."""

import sqlite3
from collections.abc import Sequence

from hi_edge.judging.monitor import Outcome
from hi_edge.store.schema import ROLLUP_S

_TABLE = """CREATE TABLE IF NOT EXISTS speeds (
    point TEXT, time INTEGER, rpm_count INTEGER, rpm_sum REAL, rpm_min REAL, rpm_max REAL,
    PRIMARY KEY (point, time)
) WITHOUT ROWID"""
_NO_TABLE = """(
    SELECT '' AS point, 0 AS time, 0 AS rpm_count, 0 AS rpm_sum, 0 AS rpm_min, 0 AS rpm_max LIMIT 0
)"""
_ROLL_UP = """
INSERT INTO speeds VALUES (?1, ?2, ?3 > 0, ?3, ?3, ?3) ON CONFLICT (point, time) DO UPDATE SET
    rpm_count = rpm_count + (?3 > 0), rpm_sum = rpm_sum + ?3,
    rpm_min = min(rpm_min, ?3), rpm_max = max(rpm_max, ?3)
"""
_PRUNE = """
DELETE FROM speeds WHERE point = ?1 AND time < (SELECT min(time) FROM rollups WHERE point = ?1)
"""


def keep_speeds(db: sqlite3.Connection, outcomes: Sequence[Outcome]) -> None:
    """A plot table, whose rows go when the rollups of their time have gone.

    A stop is 0 rpm, whatever speed is stated. It is left out of `rpm_count`, or the mean would be
    a speed at which the machine never ran.
    """
    rows = [
        (
            reading.point,
            int(reading.time.timestamp() / ROLLUP_S) * ROLLUP_S,
            0 if reading.state == "stopped" else reading.rpm,
        )
        for outcome in outcomes
        if (reading := outcome.reading) and reading.rpm is not None
    ]
    if rows:
        db.execute(_TABLE)
        db.executemany(_ROLL_UP, rows)
        db.executemany(_PRUNE, {row[:1] for row in rows})


def speeds_table(db: sqlite3.Connection) -> str:
    """What to select from. A store that has never seen a speed has no such table."""
    kept = db.execute("SELECT 1 FROM sqlite_master WHERE name = 'speeds'").fetchone()
    return "speeds" if kept else _NO_TABLE


def had_speed(db: sqlite3.Connection, point: str) -> bool:
    query = f"SELECT 1 FROM {speeds_table(db)} WHERE point = ? LIMIT 1"
    return bool(db.execute(query, (point,)).fetchone())
