"""The requests that wait for the daemon, and the commands that have acted already."""

from sqlite3 import Connection

_REMEMBERED = 10_000


def add_request(db: Connection, request: str) -> int:
    """Returns its `seq`."""
    seq = db.execute("INSERT INTO requests (request) VALUES (?)", (request,)).lastrowid
    assert seq
    return seq


def unanswered(db: Connection) -> list[tuple[int, str]]:
    return db.execute("SELECT seq, request FROM requests WHERE answer IS NULL").fetchall()


def write_answer(db: Connection, seq: int, answer: str) -> None:
    db.execute("UPDATE requests SET answer = ? WHERE seq = ?", (answer, seq))


def read_answer(db: Connection, seq: int) -> str | None:
    query = "SELECT answer FROM requests WHERE seq = ?"
    answer: str | None = db.execute(query, (seq,)).fetchone()[0]
    return answer


def remove_request(db: Connection, seq: int) -> None:
    db.execute("DELETE FROM requests WHERE seq = ?", (seq,))


def remember_command(db: Connection, point: str, key: str, mark: str, time: float) -> None:
    db.execute("REPLACE INTO commands VALUES (NULL, ?, ?, ?, ?)", (point, key, mark, time))
    db.execute("DELETE FROM commands WHERE seq <= last_insert_rowid() - ?", (_REMEMBERED,))


def earlier_command(db: Connection, point: str, key: str) -> tuple[str, float] | None:
    """The mark and the time of the last one with that key."""
    query = "SELECT mark, time FROM commands WHERE point = ? AND key = ?"
    row: tuple[str, float] | None = db.execute(query, (point, key)).fetchone()
    return row
