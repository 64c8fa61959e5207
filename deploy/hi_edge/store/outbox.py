"""The outbox: a queue for each output, in a table of its own, so that each goes at its own pace.

A reading waits in memory until the next commit. One that is sent before then never reaches a table.
"""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from sqlite3 import Connection
from typing import Any

from hi_edge.config.outputs import OUTPUTS
from hi_edge.messages import PointPayload
from hi_edge.outputs.queue import Entry, Queue
from hi_edge.store.database import Database
from hi_edge.store.folder import StoreError
from hi_edge.store.records import add_to_meta, read_meta, write_meta
from hi_edge.store.schema import QUEUE

_log = logging.getLogger(__name__)
_QUARANTINED = 100


def table_of(output: str) -> str:
    return "outbox" if output == "mqtt" else f"outbox_{output}"


def read_backlog(db: Connection, output: str = "mqtt") -> int:
    """The messages in a queue's table. Counting its rows could read a gigabyte from a slow card."""
    return int(read_meta(db, f"{table_of(output)}_rows", 0))


def queue_tables(db: Connection) -> list[str]:
    """Those that hold messages."""
    return [table_of(name) for name in OUTPUTS if read_backlog(db, name)]


def keep_queues(db: Connection, outputs: Collection[str]) -> None:
    """Give each of the `outputs` a table, and drop those of the others with their memories.

    The broker's stays, since to leave out `--mqtt` once must not lose what waits for it.
    """
    for name in OUTPUTS:
        table = table_of(name)
        if name in outputs:
            db.execute(QUEUE.format(table=table))
        elif name != "mqtt":
            if unsent := read_backlog(db, name) + read_meta(db, f"{table}_held_rows", 0):
                _log.warning("[%s] is off, so its %d unsent messages are dropped.", name, unsent)
            db.execute(f"DROP TABLE IF EXISTS {table}")
            db.execute("DELETE FROM meta WHERE key GLOB ?", (f"{table}_*",))


def count_lost(db: Connection, table: str, messages: int) -> None:
    """Call this with each deletion of messages that were never sent."""
    add_to_meta(db, f"{table}_rows", -messages)
    count_losses(db, Counter(lost_messages=messages))


def count_losses(db: Connection, gone: Counter[str]) -> None:
    write_meta(db, "losses", Counter(read_meta(db, "losses", {})) + gone)


class StoredQueue(Queue):
    """One output's queue. What its table holds comes before what is in memory."""

    def __init__(self, database: Database, node: str, output: str) -> None:
        super().__init__(node, OUTPUTS[output].leaves, database.lock)
        self.table, self._database = table_of(output), database
        self._last_row = 0

    @property
    def backlog(self) -> int:
        rows = self._database.rows
        return super().backlog + rows[self.table] + rows[f"{self.table}_held"]

    @property
    def unsent_span(self) -> int:
        """How many of the latest messages go back to the oldest that waits in memory."""
        return self.newest + 1 - min(self._entries, default=self.newest + 1)

    def write(self, db: Connection, messages: Iterable[PointPayload]) -> None:
        """Put what waits in memory, and then `messages`, in the table. `written` must follow."""
        self.newest = max(self.newest, self.last_seq(db))
        self.insert(db, [*self._entries.values(), *self._numbered(messages)])

    def insert(self, db: Connection, entries: Sequence[Entry]) -> None:
        rows = [(each.seq, each.leaf, each.topic, each.payload, each.retain) for each in entries]
        db.executemany(f"INSERT INTO {self.table} VALUES (?, ?, ?, ?, ?)", rows)
        add_to_meta(db, f"{self.table}_rows", len(entries))

    def last_seq(self, db: Connection) -> int:
        """The highest that the table has ever held, this transaction's included."""
        query = "SELECT ifnull(max(seq), 0) FROM sqlite_sequence WHERE name = ?"
        return int(db.execute(query, (self.table,)).fetchone()[0])

    def written(self) -> None:
        """Go on from the table, once its transaction is committed."""
        self._last_row = self._database.last_seqs.get(self.table, 0)
        self.newest = max(self.newest, self._last_row)
        self._entries.clear()

    def waiting(self, after: int, limit: int) -> list[Entry]:
        query = f"SELECT * FROM {self.table} WHERE seq > ? ORDER BY seq LIMIT ?"
        with self._database.reading() as db:
            rows = db.execute(query, (after, limit)).fetchall() if after < self._last_row else []
            stored = [
                Entry(seq, leaf, to, payload, bool(kept)) for seq, leaf, to, payload, kept in rows
            ]
            return stored + super().waiting(after, limit - len(stored))

    def done(self, seqs: Sequence[int]) -> None:
        with self.lock:
            super().done(seqs)
            if stored := [seq for seq in seqs if seq <= self._last_row]:
                # At worst they are sent again.
                with suppress(StoreError), self._database.transaction() as db:
                    self._delete(db, stored)

    def give_up(self, seq: int) -> None:
        with suppress(StoreError), self.lock:
            with self._database.transaction() as db:
                for entry in [each for each in self.waiting(seq - 1, 1) if each.seq == seq]:
                    row = entry.topic, entry.payload
                    db.execute("INSERT INTO quarantine VALUES (NULL, ?, ?)", row)
                    db.execute(
                        "DELETE FROM quarantine WHERE seq <= last_insert_rowid() - ?",
                        (_QUARANTINED,),
                    )
                    self._delete(db, [seq])
                    count_losses(db, Counter(lost_messages=1))
            super().done([seq])

    def recall(self) -> Any:
        with self._database.reading() as db:
            return read_meta(db, f"{self.table}_memory")

    def remember(self, value: object, done: Sequence[int], held: int = 0) -> None:
        with self.lock:
            with self._database.transaction(synced=True) as db:
                write_meta(db, f"{self.table}_memory", value)
                write_meta(db, f"{self.table}_held_rows", held)
                self._delete(db, done)
            super().done(done)

    def _delete(self, db: Connection, seqs: Sequence[int]) -> None:
        if seqs:
            gone = db.executemany(f"DELETE FROM {self.table} WHERE seq = ?", zip(seqs)).rowcount
            add_to_meta(db, f"{self.table}_rows", -gone)
