"""Reading the events as they were published, for whoever follows them or pages through them."""

from sqlite3 import Connection
from typing import NamedTuple

_SELECT = "SELECT seq, point, time, payload FROM events WHERE"


class EventRow(NamedTuple):
    seq: int
    point: str
    time: float
    payload: str


def events_after(db: Connection, seq: int | None) -> list[EventRow]:
    """In the order of writing. With no `seq`, the latest of each point."""
    which = "seq IN (SELECT max(seq) FROM events GROUP BY point)" if seq is None else "seq > :seq"
    return [EventRow(*row) for row in db.execute(f"{_SELECT} {which} ORDER BY seq", {"seq": seq})]


def events_between(
    db: Connection, point: str, start: float, end: float, after: tuple[float, int] | None, most: int
) -> list[EventRow]:
    """From `start` to just short of `end`, which may be the earlier of the two.

    Args:
        after: The time and `seq` of the last that has been read, if any has.
    """
    onward, short_of, order = (">", "<", "ASC") if start <= end else ("<", ">", "DESC")
    time, seq = after or (start, -1 if start <= end else 2**62)
    rows = db.execute(
        f"{_SELECT} point = :point AND (time, seq) {onward} (:time, :seq) "
        f"AND (time {short_of} :end OR time = :start) "
        f"ORDER BY time {order}, seq {order} LIMIT {most}",
        {"point": point, "time": time, "seq": seq, "start": start, "end": end},
    )
    return [EventRow(*row) for row in rows]
