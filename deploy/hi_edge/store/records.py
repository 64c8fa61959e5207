"""Reading and writing the store's rows. Transactions are the caller's."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from sqlite3 import Connection
from typing import Any, TypeVar

from pydantic import ValidationError

from hi_edge.config.refusals import explain
from hi_edge.config.settings import Config
from hi_edge.judging.point import PointState
from hi_edge.messages import Event, Payload, PointPayload, Reading
from hi_edge.store.columns import add_columns
from hi_edge.store.folder import StoreError, opened
from hi_edge.store.schema import FORMAT_VERSION, ROLLUP_S
from hi_edge.store.upgrade import plausible_reports, upgraded

_P = TypeVar("_P", bound=Payload)
_KEPT = (
    "point", "time", "measurement", "life", "state", "hi", "rsd", "severity", "level_db", "fault",
    "novel", "defect", "rpm", "rpm_source", "velocity_mm_s", "zone", "peak_g", "crest", "kurtosis",
    "ultrasound_db", "ultrasound_unit",
)  # fmt: skip
_AVERAGED = ("hi", "severity", "level_db", "velocity_mm_s", "ultrasound_db")
_PEAKS = ("peak_g", "crest", "kurtosis")
# Each column of a rollup: what one reading gives it, and how that joins what it has.
_ROLLED = {
    **{n: (f":{n}", "ifnull({new}, {old})") for n in ("state", "rsd", "ultrasound_unit")},
    **{f"{n}_count": (f"(:{n} IS NOT NULL)", "{old} + {new}") for n in _AVERAGED},
    **{f"{n}_sum": (f"ifnull(:{n}, 0)", "{old} + {new}") for n in _AVERAGED},
    **{f"{n}_min": (f":{n}", "coalesce(min({old}, {new}), {old}, {new})") for n in _AVERAGED},
    **{
        f"{n}_max": (f":{n}", "coalesce(max({old}, {new}), {old}, {new})")
        for n in (*_AVERAGED, *_PEAKS)
    },
}
_KEEP = f"INSERT INTO readings ({', '.join(_KEPT)}) VALUES (:{', :'.join(_KEPT)})"
_ROLL_UP = (
    f"INSERT INTO rollups (point, time, life, {', '.join(_ROLLED)}) "
    f"VALUES (:point, CAST(:time / {ROLLUP_S} AS INTEGER) * {ROLLUP_S}, :life, "
    + ", ".join(new for new, _ in _ROLLED.values())
    + ") ON CONFLICT (point, time, life) DO UPDATE SET "
    + ", ".join(f"{n} = {join.format(old=n, new=new)}" for n, (new, join) in _ROLLED.items())
)


def read_meta(db: Connection, key: str, default: Any = None) -> Any:
    row = db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return json.loads(row[0]) if row else default


def write_meta(db: Connection, key: str, value: object) -> None:
    db.execute("REPLACE INTO meta VALUES (?, ?)", (key, json.dumps(value)))


def add_to_meta(db: Connection, key: str, count: int) -> None:
    if count:
        write_meta(db, key, read_meta(db, key, 0) + count)


def read_config(db: Connection) -> Config:
    """The config of the latest run, with its points and without its [web] section."""
    return Config.model_validate(read_meta(db, "config", {}), context={"stored": True})


def read_states(db: Connection, point: str | None = None) -> dict[str, PointState]:
    """What one point remembers, or every point that there has been."""
    fields: dict[str, dict[str, Any]] = defaultdict(dict)
    where = "WHERE point = :point" if point else ""
    for name, value in db.execute(f"SELECT point, value FROM states {where}", {"point": point}):
        fields[name] |= json.loads(value)
    try:
        return {name: upgraded(db, name, each) for name, each in fields.items()}
    except ValidationError as error:
        raise StoreError(
            f"A point's stored state is damaged. {explain(error)} Restore the state folder from "
            "a backup, or move it away to start afresh."
        ) from error


def write_state(db: Connection, point: str, state: PointState, stored: PointState | None) -> None:
    """Write the fields that are not those of `stored`."""
    db.executemany(
        "INSERT INTO states VALUES (?, ?, ?) "
        "ON CONFLICT (point, field) DO UPDATE SET value = excluded.value",
        [
            (point, field, state.model_dump_json(include={field}))
            for field, value in vars(state).items()
            if stored is None or value is not getattr(stored, field)
        ],
    )


def upgrade(db: Connection) -> None:
    """Rewrite a store of an earlier format in the present one. Readers need no such step."""
    if db.execute("PRAGMA user_version").fetchone()[0] == FORMAT_VERSION:
        return
    add_columns(db)
    states = read_states(db)
    db.execute("DELETE FROM states")
    for point, state in states.items():
        write_state(db, point, state, None)
    if reports := read_meta(db, "reports"):
        write_meta(db, "reports", plausible_reports(reports))
    for (queued,) in db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'outbox'").fetchall():
        write_meta(db, "outbox_rows", queued - read_meta(db, "outbox_removed", 0))
    db.execute("DELETE FROM meta WHERE key = 'outbox_removed'")
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def read_latest(db: Connection, leaf: str) -> dict[str, dict[str, Any]]:
    """Each point's newest `hi` or `alarm` payload. The point of `status` is ''."""
    rows = db.execute("SELECT point, payload FROM latest WHERE leaf = ?", (leaf,))
    return {point: json.loads(payload) for point, payload in rows}


def read_payloads(db: Connection, model: type[_P]) -> dict[str, _P]:
    """As `read_latest`, but parsed."""
    latest = read_latest(db, model.leaf)
    return {point: model.model_validate(fields) for point, fields in latest.items()}


def write_latest(db: Connection, point: str, leaf: str, payload: str) -> None:
    db.execute(
        "INSERT INTO latest VALUES (?, ?, ?) "
        "ON CONFLICT (point, leaf) DO UPDATE SET payload = excluded.payload",
        (point, leaf, payload),
    )


def write_retained(db: Connection, messages: Iterable[PointPayload]) -> None:
    """Keep the last of each retained topic."""
    latest = {(each.point, each.leaf): each for each in messages if each.retained}
    for (point, leaf), message in latest.items():
        write_latest(db, point, leaf, message.model_dump_json())


def write_readings(db: Connection, readings: Iterable[Reading]) -> None:
    rows = [vars(reading) | {"time": reading.time.timestamp()} for reading in readings]
    db.executemany(_KEEP, rows)
    db.executemany(_ROLL_UP, rows)


def write_event(db: Connection, event: Event, life: int) -> None:
    db.execute(
        "INSERT INTO events VALUES "
        "(NULL, :point, :time, :measurement, :life, :kind, :phase, :episode, :payload)",
        vars(event)
        | {"time": event.time.timestamp(), "life": life, "payload": event.model_dump_json()},
    )


def configured_states(folder: Path) -> dict[str, PointState]:
    """What each point of the latest run's config remembers, in that order."""
    with opened(folder) as db:
        states = read_states(db)
        return {p.name: states[p.name] for p in read_config(db).point if p.name in states}
