"""Moving a point's rows to its new name."""

from sqlite3 import Connection


def last_rollup_time(db: Connection, point: str) -> int:
    query = "SELECT ifnull(max(time), 0) FROM rollups WHERE point = ?"
    return int(db.execute(query, (point,)).fetchone()[0])


def move_history(db: Connection, old: str, new: str) -> None:
    """All but the readings. The old state goes, since the caller commits the new one."""
    db.execute("DELETE FROM states WHERE point = ?", (old,))
    for (table,) in db.execute(
        "SELECT name FROM sqlite_master "
        "WHERE name IN ('rollups', 'events', 'commands', 'spectra', 'speeds')"
    ).fetchall():
        db.execute(f"UPDATE OR REPLACE {table} SET point = ? WHERE point = ?", (new, old))


def move_readings(db: Connection, old: str, new: str, most: int) -> int:
    """Move the newest, and return how many there were."""
    return db.execute(
        "UPDATE readings SET point = ? WHERE seq IN "
        "(SELECT seq FROM readings WHERE point = ? ORDER BY time DESC LIMIT ?)",
        (new, old, most),
    ).rowcount
