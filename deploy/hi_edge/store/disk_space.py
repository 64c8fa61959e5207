"""Keeping the store within its cap, and alive on a disk that something else has filled."""

import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from sqlite3 import Connection

from hi_daq.whole_files import remove_unfinished, written_whole
from hi_edge.store.outbox import count_losses, count_lost, queue_tables
from hi_edge.store.schema import PAGE_BYTES

RESERVE_BYTES = 8_000_000
KEPT_ROWS = 1000
"""The newest rows of a table stay whatever the cap, or a tiny cap would stop all publishing."""

_LOW_BYTES = 2 * RESERVE_BYTES
_SLACK_BYTES = 200_000
_SHRINK_BYTES = 1_000_000
_ROLLUP_BYTES = 230
_ROLLUP_SHARE = 0.25
# What is given up, first to last: the counter that reports it, the table, and which rows.
# `outbox` stands for every output's queue.
_ORDER = (
    ("pruned_readings", "readings", "TRUE"),
    ("lost_messages", "outbox", "leaf = 'hi'"),
    ("pruned_events", "events", "TRUE"),
    ("lost_messages", "outbox", "TRUE"),
)


class DiskSpace:
    """What a store may use. A reserve file holds some back for the day the disk is full.

    Attributes:
        batch: The rows that are pruned at a time, and the most readings that may wait for a commit.
    """

    def __init__(self, folder: Path, max_bytes: float, points: Sequence[str]) -> None:
        self.low = False
        self._folder = folder
        self._reserve = folder / "reserve"
        self._max_bytes = max_bytes
        self._points = cycle(points)
        self._rollups = int(max_bytes * _ROLLUP_SHARE / _ROLLUP_BYTES / len(points))
        self.batch = int(min(2000, max(100, max_bytes / 20_000)))

    def reserve(self) -> None:
        """Hold the reserve back, unless it is held, or the disk cannot spare it."""
        if self._reserve.exists():
            return
        with suppress(OSError):
            if shutil.disk_usage(self._folder).free > _LOW_BYTES + 2 * RESERVE_BYTES:
                remove_unfinished(self._reserve)
                with written_whole(self._reserve, synced=False) as partial:
                    partial.write_bytes(bytes(RESERVE_BYTES))

    def release(self) -> None:
        """Give up the reserve, so that SQLite can write the deletions that make room."""
        self._reserve.unlink(missing_ok=True)

    def exceeded(self, db: Connection) -> bool:
        """Whether rows must go. On a nearly full disk, the store may not outgrow its file."""
        free = shutil.disk_usage(self._folder).free
        self.low = free < _LOW_BYTES
        size, used = _sizes(db)
        return used > min(self._max_bytes, size + max(0, free - _LOW_BYTES)) - _SLACK_BYTES

    def prune(self, db: Connection) -> bool:
        """Delete one batch of the least valuable rows, and count it. False if none is left."""
        point = next(self._points)
        db.execute(
            "DELETE FROM rollups WHERE point = :point AND time <= (SELECT time FROM rollups "
            "WHERE point = :point ORDER BY time DESC LIMIT 1 OFFSET :kept)",
            {"point": point, "kept": self._rollups},
        )
        for counter, kind, rows in _ORDER:
            pruned = False
            for table in queue_tables(db) if kind == "outbox" else [kind]:
                if count := db.execute(
                    f"DELETE FROM {table} WHERE seq IN (SELECT seq FROM {table} WHERE {rows} AND "
                    f"seq <= (SELECT seq FROM {table} ORDER BY seq DESC LIMIT 1 OFFSET ?) "
                    "ORDER BY seq LIMIT ?)",
                    (KEPT_ROWS, self.batch),
                ).rowcount:
                    pruned = True
                    if kind == "outbox":
                        count_lost(db, table, count)
                    else:
                        count_losses(db, Counter({counter: count}))
            if pruned:
                return True
        return False

    def shrink(self, db: Connection) -> None:
        """Give back some of a file that is over a lowered cap."""
        size, used = _sizes(db)
        surplus = min(size - self._max_bytes, size - used, _SHRINK_BYTES)
        # Python's sqlite3 runs this pragma for one page at a time.
        for _ in range(int(surplus // PAGE_BYTES)):
            db.execute("PRAGMA incremental_vacuum(1)")


def _sizes(db: Connection) -> tuple[int, int]:
    """The bytes in the file, and those of them in use."""
    page, pages, spare = (
        db.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_size", "page_count", "freelist_count")
    )
    return page * pages, page * (pages - spare)
