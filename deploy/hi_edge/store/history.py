"""Reading a point's past from the store, in about as many rows as a plot can show."""

import json
import sqlite3
from itertools import pairwise
from statistics import median
from typing import Any

from hi_edge.store.schema import ROLLUP_S
from hi_edge.store.speeds import speeds_table

_MOST_READINGS = 100_000  # a stretch with more is drawn from the rollups
_FINE_S = 100 * ROLLUP_S  # from this length on they draw a fine line, so a tenth as many will do
_COLUMNS = (
    "time", "hi", "severity", "level_db", "rsd", "worst_hi", "worst_severity", "unjudged",
    "rpm", "least_rpm", "most_rpm", "velocity_mm_s", "worst_velocity_mm_s", "ultrasound_db",
    "worst_ultrasound_db",
)  # fmt: skip
_OF_AN_EVENT = ("id", "kind", "phase", "episode", "summary", "measurement", "cause")
_RPM = "rpm * (state != 'stopped')"  # as in `keep_speeds`
_READINGS = f"""
SELECT round(avg(time), 3), round(avg(hi), 3), round(avg(severity), 2), round(avg(level_db), 2),
       round(avg(rsd), 4), round(min(hi), 3), round(max(severity), 2),
       iif(count(hi), NULL, min(state)),
       round(ifnull(avg(nullif({_RPM}, 0)), max({_RPM})), 1), min({_RPM}), max({_RPM}),
       round(avg(velocity_mm_s), 2), round(max(velocity_mm_s), 2),
       round(avg(ultrasound_db), 1), round(max(ultrasound_db), 1)
FROM readings WHERE point = :point AND time BETWEEN :start AND :end
GROUP BY CAST(time / :step AS INTEGER)
"""
_ROLLUPS = f"""
SELECT round(avg(time)) + {ROLLUP_S / 2}, round(sum(hi_sum) / sum(hi_count), 3),
       round(sum(severity_sum) / sum(severity_count), 2),
       round(sum(level_db_sum) / sum(level_db_count), 2),
       round(avg(rsd), 4), round(min(hi_min), 3), round(max(severity_max), 2),
       iif(sum(hi_count), NULL, min(state)),
       round(sum(rpm_sum) / max(1, sum(rpm_count)), 1), min(rpm_min), max(rpm_max),
       round(sum(velocity_mm_s_sum) / sum(velocity_mm_s_count), 2),
       round(max(velocity_mm_s_max), 2),
       round(sum(ultrasound_db_sum) / sum(ultrasound_db_count), 1), round(max(ultrasound_db_max), 1)
FROM rollups LEFT JOIN {{speeds}} USING (point, time)
WHERE point = :point AND time > :start - {ROLLUP_S} AND time <= :end
GROUP BY CAST(time / :step AS INTEGER)
"""


def trends(
    db: sqlite3.Connection, point: str, start: float, end: float, rows: int
) -> dict[str, list[Any]]:
    """The mean and the worst of each step in time. A row of None marks a gap in the data.

    `unjudged` is the point's state in a step that has no HI. `rpm` is the mean while the shaft
    turned, and None in a step where its speed was never known.
    """
    asked = {"point": point, "start": start, "end": end, "step": (end - start) / rows}
    oldest, rollups = _first(db, "readings", point), _ROLLUPS.format(speeds=speeds_table(db))
    if oldest is None or _too_many(db, asked):
        table = _with_gaps(db.execute(rollups, asked).fetchall())
    else:
        old = db.execute(rollups, asked | {"end": min(end, oldest - ROLLUP_S)}).fetchall()
        new = db.execute(_READINGS, asked).fetchall()
        # Each has its own usual step, and an outage may lie between the two.
        table = _with_gaps(old + new[:1]) + _with_gaps(new)[1:]
    return {name: [row[at] for row in table] for at, name in enumerate(_COLUMNS)}


def _too_many(db: sqlite3.Connection, asked: dict[str, Any]) -> bool:
    most = _MOST_READINGS // (10 if asked["end"] - asked["start"] > _FINE_S else 1)
    query = "SELECT 1 FROM readings WHERE point = :point AND time BETWEEN :start AND :end"
    return bool(db.execute(f"{query} LIMIT 1 OFFSET {most}", asked).fetchone())


def _with_gaps(rows: list[Any]) -> list[Any]:
    if len(rows) < 2:
        return rows
    usual_s = median(later[0] - earlier[0] for earlier, later in pairwise(rows))
    gapped = rows[:1]
    for earlier, later in pairwise(rows):
        if later[0] - earlier[0] > 5 * usual_s:
            gapped.append((earlier[0] + usual_s, *[None] * (len(_COLUMNS) - 1)))
        gapped.append(later)
    return gapped


def began(db: sqlite3.Connection, point: str, life: int = 0) -> float | None:
    """When the oldest reading was taken that is still kept, of that life or a later one."""
    repair: float | None = db.execute(
        "SELECT max(time) FROM events WHERE point = ? AND kind = 'action' AND life <= ? "
        "AND json_extract(payload, '$.evidence.cause') = 'repaired'",
        (point, life),
    ).fetchone()[0]
    reading, rollup = _first(db, "readings", point), _first(db, "rollups", point)
    pruned = rollup is not None and (reading is None or reading >= rollup + ROLLUP_S)
    oldest = rollup if pruned else reading
    return oldest if oldest is None or repair is None else max(oldest, repair)


def baseline_begun(db: sqlite3.Connection, point: str) -> float | None:
    """When the present baseline took the place of another. It says nothing of earlier readings."""
    query = """
        SELECT max(time) FROM events WHERE point = ? AND CASE kind
            WHEN 'action' THEN json_extract(payload, '$.evidence.action') = 'relearn'
                OR json_extract(payload, '$.evidence.cause') = 'repaired'
            WHEN 'setup_changed' THEN
                json_remove(json_extract(payload, '$.evidence.before'), '$.bundles')
                != json_remove(json_extract(payload, '$.evidence.after'), '$.bundles')
        END"""
    time: float | None = db.execute(query, (point,)).fetchone()[0]
    return time


def _first(db: sqlite3.Connection, table: str, point: str) -> float | None:
    query = f"SELECT min(time) FROM {table} WHERE point = ?"
    time: float | None = db.execute(query, (point,)).fetchone()[0]
    return time


def sparkline(
    db: sqlite3.Connection, point: str, life: int, start: float, end: float, steps: int = 48
) -> list[float | None]:
    """A life's HI at even steps, each found by one seek, so a year costs no more than an hour."""
    step_s = (end - start) / (steps - 1)
    table, hi = ("rollups", "hi_sum / hi_count") if step_s > 2 * ROLLUP_S else ("readings", "hi")
    query = f"""
        WITH RECURSIVE steps(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM steps LIMIT {steps})
        SELECT (
            SELECT iif(life = ?4, round({hi}, 2), NULL) FROM {table}
            WHERE point = ?1 AND time <= ?2 + n * ?3 + 0.001 ORDER BY time DESC LIMIT 1
        ) FROM steps"""
    return [value for (value,) in db.execute(query, (point, start, step_s, life))]


def log(db: sqlite3.Connection, point: str, most: int) -> list[dict[str, Any]]:
    """The latest events and actions, newest first."""
    query = "SELECT time, payload FROM events WHERE point = ? ORDER BY time DESC, seq DESC LIMIT ?"
    entries = []
    for time, payload in db.execute(query, (point, most)):
        event = json.loads(payload)
        entries.append(
            {key: event.get(key) for key in _OF_AN_EVENT}
            | {key: event["evidence"].get(key) for key in ("note", "by", "via", "severity")}
            | {"lines": event["evidence"].get("lines") if event["kind"] == "vibration" else None}
            | {"time": time}
        )
    return entries


def evidence(db: sqlite3.Connection, point: str, episode: str, since: float) -> dict[str, Any]:
    """That of the event which raised an episode, from `since` on. Empty if it has been pruned."""
    query = """
        SELECT json_extract(payload, '$.evidence') FROM events
        WHERE point = ? AND time >= ? AND episode = ? AND phase = 'raised' LIMIT 1"""
    row = db.execute(query, (point, since - 1, episode)).fetchone()
    return json.loads(row[0]) if row else {}


def marks(
    db: sqlite3.Connection, point: str, start: float, end: float, most: int
) -> list[dict[str, Any]]:
    """The events raised in a stretch of time: of each kind, the first in each of `most` steps."""
    query = """
        SELECT min(time), kind, json_extract(payload, '$.summary') FROM events
        WHERE point = ?1 AND time BETWEEN ?2 AND ?3 AND phase = 'raised'
        GROUP BY kind, CAST(time / ?4 AS INTEGER) ORDER BY 1"""
    rows = db.execute(query, (point, start, end, (end - start) / most))
    return [dict(zip(("time", "kind", "summary"), row, strict=True)) for row in rows]
