"""The store as its one writer sees it: commits, and the outbox."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from sqlite3 import Connection
from typing import Self

from hi_edge.config.settings import Config
from hi_edge.judging.monitor import Outcome
from hi_edge.messages import TOPIC_ROOT, Event, Status
from hi_edge.store import records
from hi_edge.store.folder import StoreError, connect, hold, node_name, translated
from hi_edge.store.room import Room
from hi_edge.store.schema import PAGE_BYTES

View = Callable[[Connection, Sequence[Outcome]], None]
"""Keeps bounded tables of its own, inside each commit. Its failure does not fail the commit."""
Note = Callable[[Connection], None]
"""Writes something that must be committed together with the outcomes, or not at all."""

_log = logging.getLogger(__name__)
_LOG_BYTES = 4_000_000
_PRUNES_A_COMMIT = 20
_QUARANTINED = 100
_SCANNED = 2000  # rows at a time, since the loop cannot commit meanwhile


class Store:
    """Holds the state folder until it is closed. Its methods are safe across threads.

    Args:
        config: With its points. Messages go to the outbox only if it names a broker.
        durable: False for a temporary store, which has no outbox or cap, and skips syncing.

    Attributes:
        states: What each point remembers, as committed.
        backlog: How many messages the outbox holds.
        losses: What has ever been given up: `lost_messages`, `pruned_readings`, `pruned_events`.
    """

    def __init__(
        self, folder: Path, config: Config, *, views: Sequence[View] = (), durable: bool = True
    ) -> None:
        self.folder = folder
        self._node = node_name(config)
        self._views = views
        self._durable = durable
        self._sending = durable and config.mqtt.url is not None
        self._lock = threading.RLock()
        self._failed_views: set[View] = set()
        self.points = [point.name for point in config.point]
        self.room = Room(folder, config.storage.max_mb * 1e6, self.points)
        with ExitStack() as stack:
            stack.enter_context(hold(folder))
            try:
                self._open(stack, config)
            except StoreError:
                with translated(folder):
                    self.room.release()
                self._open(stack, config)
            self.close = stack.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """The connection, for queries."""
        with self._lock, translated(self.folder):
            yield self._db

    @contextmanager
    def transaction(self, synced: bool = False) -> Iterator[Connection]:
        """For writes that no message depends on. Unless `synced`, a power cut may undo them."""
        with self.reading() as db:
            level = "FULL" if synced else "NORMAL"
            db.execute(f"PRAGMA synchronous = {level if self._durable else 'OFF'}")
            db.execute("BEGIN IMMEDIATE")
            with db:
                yield db

    def commit(self, outcomes: Sequence[Outcome], note: Note | None = None) -> None:
        """Store readings, events, states and outgoing messages: all of them, or none."""
        with self._lock:
            try:
                self._commit(outcomes, note)
            except StoreError:
                with self.reading() as db:
                    self.room.release()
                    # The log then starts again in the space that it already has.
                    db.execute("PRAGMA wal_checkpoint(RESTART)")
                self._commit(outcomes, note)

    def set_status(self, status: Status) -> None:
        with self.transaction() as db:
            records.write_latest(db, "", status.leaf, status.model_dump_json())

    def waiting(
        self, after: int, limit: int, held: Collection[str] = ()
    ) -> tuple[list[tuple[int, str, bytes, bool]], int]:
        """The next (seq, topic, payload, retain) but for `held` topics, and the next `after`."""
        query = "SELECT seq, topic, payload, retain FROM outbox WHERE seq > ? ORDER BY seq LIMIT ?"
        rows = []
        with self.reading() as db, closing(db.execute(query, (after, _SCANNED))) as scan:
            for row in scan:
                after = row[0]
                if row[1] not in held:
                    rows.append(row)
                if len(rows) == limit:
                    break
        return rows, after

    def delivered(self, seqs: Sequence[int]) -> None:
        """Forget messages that the broker has accepted."""
        with self._lock:
            with self.transaction() as db:
                gone = db.executemany("DELETE FROM outbox WHERE seq = ?", zip(seqs)).rowcount
                records.count_removed(db, gone)
            self.backlog -= gone

    def quarantine(self, seq: int) -> None:
        """Set aside a message that the broker can never take, and count it as lost."""

        def move(db: Connection) -> Counter[str]:
            db.execute(
                "INSERT INTO quarantine SELECT NULL, topic, payload FROM outbox WHERE seq = ?",
                (seq,),
            )
            db.execute(
                "DELETE FROM quarantine WHERE seq <= last_insert_rowid() - ?", (_QUARANTINED,)
            )
            gone = db.execute("DELETE FROM outbox WHERE seq = ?", (seq,)).rowcount
            return Counter(lost_messages=gone)

        self._give_up(move)

    def _open(self, stack: ExitStack, config: Config) -> None:
        self._db = stack.enter_context(closing(connect(self.folder, "rwc")))
        with self.transaction() as db:
            db.execute(f"PRAGMA journal_size_limit = {_LOG_BYTES}")
            db.execute(f"PRAGMA wal_autocheckpoint = {int(0.9 * _LOG_BYTES / PAGE_BYTES)}")
            records.upgrade(db)
            fields = config.model_dump(mode="json", exclude_unset=True, exclude={"web"})
            records.write_meta(db, "config", fields)
            if self._sending:
                self._withdraw_former_points(db)
            self.states = records.read_states(db)
            self.backlog: int = records.read_backlog(db)
            self.losses: Counter[str] = Counter(records.read_meta(db, "losses", {}))

    def _withdraw_former_points(self, db: Connection) -> None:
        """An empty message, after all that a point has sent, makes the broker forget its topic."""
        for point, leaf in db.execute("SELECT point, leaf FROM latest").fetchall():
            if point and point not in self.points:
                topic = f"{TOPIC_ROOT}/{self._node}/{point}/{leaf}"
                db.execute("INSERT INTO outbox VALUES (NULL, '', ?, x'', TRUE)", (topic,))
                db.execute("DELETE FROM latest WHERE point = ? AND leaf = ?", (point, leaf))

    def _commit(self, outcomes: Sequence[Outcome], note: Note | None) -> None:
        if self._durable:
            self._make_room()
        states = {outcome.point: outcome.state for outcome in outcomes}
        messages = [message for outcome in outcomes for message in outcome.messages]
        outgoing = [
            (each.leaf, each.topic(self._node), each.model_dump_json().encode(), each.retained)
            for each in messages
            if self._sending
        ]
        # Synced, because a number that was published must not be used again after a power cut.
        with self.transaction(synced=True) as db:
            for point, state in states.items():
                records.write_state(db, point, state, self.states.get(point))
            records.write_readings(db, [each.reading for each in outcomes if each.reading])
            for outcome in outcomes:
                for message in outcome.messages:
                    if isinstance(message, Event):
                        records.write_event(db, message, outcome.state.life.number)
            latest = {(each.point, each.leaf): each for each in messages if each.retained}
            for (point, leaf), message in latest.items():
                records.write_latest(db, point, leaf, message.model_dump_json())
            db.executemany("INSERT INTO outbox VALUES (NULL, ?, ?, ?, ?)", outgoing)
            if note:
                note(db)
            for view in self._views:
                self._update(view, outcomes)
            if self._durable:
                self.room.shrink(db)
        self.states |= states
        self.backlog += len(outgoing)

    def _update(self, view: View, outcomes: Sequence[Outcome]) -> None:
        self._db.execute("SAVEPOINT view")
        try:
            view(self._db, outcomes)
        except Exception:
            if not self._db.in_transaction:  # SQLite has rolled all back, as on a full disk
                raise
            self._db.execute("ROLLBACK TO view")
            if view not in self._failed_views:
                self._failed_views.add(view)
                _log.exception("The page's plots cannot be stored. Monitoring goes on.")
        self._db.execute("RELEASE view")

    def _make_room(self) -> None:
        for _ in range(_PRUNES_A_COMMIT):
            with self.reading() as db:
                if not self.room.exceeded(db) or not self._give_up(self.room.prune):
                    return

    def _give_up(self, delete: Callable[[Connection], Counter[str]]) -> Counter[str]:
        with self._lock:
            with self.transaction() as db:
                if gone := delete(db):
                    records.write_meta(db, "losses", self.losses + gone)
                    records.count_removed(db, gone["lost_messages"])
            self.losses += gone
            self.backlog -= gone["lost_messages"]
        return gone
