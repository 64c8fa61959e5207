"""The store as its one writer sees it: commits, and what may wait for the next."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from sqlite3 import Connection
from typing import Self

from hi_edge.config.outputs import enabled
from hi_edge.config.settings import Config
from hi_edge.judging.monitor import Outcome
from hi_edge.judging.point import PointState
from hi_edge.messages import TOPIC_ROOT, Status
from hi_edge.outputs.queue import Entry
from hi_edge.store import journal, records, recovery
from hi_edge.store.batch import Batch, PlotTable, PlotTables
from hi_edge.store.database import Database
from hi_edge.store.disk_space import DiskSpace
from hi_edge.store.folder import DamagedError, StoreError, hold, node_name
from hi_edge.store.outbox import StoredQueue, keep_queues
from hi_edge.store.repair import Repairs

Note = Callable[[Connection], None]
"""Writes something that must be committed together with the outcomes, or not at all."""

_PRUNES_A_COMMIT = 20
_GROWTH = 4  # of the time between commits after a start, so that a short run keeps its learning
_CATCH_UPS_A_DAY = 300


class Store:
    """Holds the state folder until it is closed. Its methods are safe across threads.

    Args:
        config: With its points. Each output that it turns on has a queue.
        durable: False for a temporary store, which has no outbox or cap, and skips syncing.

    Attributes:
        states: What each point remembers.
        queues: By output.
    """

    def __init__(
        self,
        folder: Path,
        config: Config,
        *,
        plot_tables: Sequence[PlotTable] = (),
        durable: bool = True,
    ) -> None:
        self.folder, self._durable = folder, durable
        self._node = node_name(config)
        self._plot_tables = PlotTables(plot_tables)
        self._batch = Batch(self._plot_tables)
        self.points = [point.name for point in config.point]
        self.space = DiskSpace(folder, config.storage.max_mb * 1e6, self.points)
        due = int(config.storage.commit_every / config.capture.period_s)
        most = min(due, self.space.batch // len(self.points))
        self._most_ahead = most if durable and most > 1 else 0
        self._status: Status | None = None
        self._ahead = 0  # the measurements that are reserved beyond the last commit
        self._catch_ups, self._caught_up = float(_CATCH_UPS_A_DAY), time.monotonic()
        with ExitStack() as stack:
            stack.enter_context(hold(folder))
            self._database = stack.enter_context(closing(Database(folder, durable=durable)))
            self.reading, self.transaction = self._database.reading, self._database.transaction
            self.repairs = Repairs(self._database)
            outputs = enabled(config) if durable else []
            self.queues = {name: StoredQueue(self._database, self._node, name) for name in outputs}
            self._insist(lambda: self._open(config))
            stack.callback(self._finish)
            self.close = stack.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def backlog(self) -> int:
        """How many messages wait for the broker, also while there is none."""
        queue = self.queues.get("mqtt")
        return queue.backlog if queue else self._database.rows["outbox"]

    @property
    def losses(self) -> Counter[str]:
        return self._database.losses

    def commit(self, outcomes: Sequence[Outcome], note: Note | None = None) -> None:
        """Store readings, events, states and outgoing messages: all of them, or none.

        It is all synced on return, unless it is only readings, whose numbers are reserved.
        """
        with self._database.lock:
            if self._durable:
                self.space.reserve()
            if not note and outcomes and all(map(self._is_routine, outcomes)):
                if not self._is_reserved(outcomes):
                    self._flush()
                if self._is_reserved(outcomes) and self._postpone(outcomes):
                    return
            self._insist(lambda: self._write(outcomes, note))

    def catch_up(self) -> None:
        """Commit the waiting readings for a reader, as often as the disk can be asked to."""
        with self._database.lock, suppress(StoreError):  # the next commit reports it
            now = time.monotonic()
            earned = (now - self._caught_up) * _CATCH_UPS_A_DAY / 86400
            self._catch_ups, self._caught_up = min(self._catch_ups + earned, _CATCH_UPS_A_DAY), now
            if self._batch and self._catch_ups >= 1:
                self._catch_ups -= 1
                self._write()

    def set_status(self, status: Status, *, heartbeat: bool = False) -> None:
        """A mere `heartbeat` waits in the journal, as a reading does."""
        with self._database.lock:
            if heartbeat and self._ahead:
                journal.append(self.folder, journal.JournalLine(status=status))
            else:
                with self.transaction() as db:
                    records.write_latest(db, "", status.leaf, status.model_dump_json())
            self._status = status

    def _open(self, config: Config) -> None:
        with self.transaction(synced=True) as db:
            records.upgrade(db)
            fields = config.model_dump(mode="json", exclude_unset=True, exclude={"web"})
            records.write_meta(db, "config", fields)
            if self._durable:
                keep_queues(db, self.queues)
                recovery.recover(db, self.folder, self.queues)
                recovery.renumber_if_restored(db, self.folder)
            if "mqtt" in self.queues:
                self._withdraw_former_points(db, self.queues["mqtt"])
            self.states = records.read_states(db)
            if self._durable:
                recovery.stamp(db, self.folder)
        self._written: dict[str, PointState] = dict(self.states)
        self._settle()

    def _withdraw_former_points(self, db: Connection, queue: StoredQueue) -> None:
        """An empty message, after all that a point has sent, makes the broker forget its topic."""
        for point, leaf in db.execute("SELECT point, leaf FROM latest").fetchall():
            if point and point not in self.points:
                topic = f"{TOPIC_ROOT}/{self._node}/{point}/{leaf}"
                queue.insert(db, [Entry(queue.last_seq(db) + 1, "", topic, b"", True)])
                db.execute("DELETE FROM latest WHERE point = ? AND leaf = ?", (point, leaf))

    def _is_routine(self, outcome: Outcome) -> bool:
        written = self._written.get(outcome.point)
        return (
            outcome.messages == (outcome.reading,)
            and written is not None
            and written.baseline.ready == outcome.state.baseline.ready
        )

    def _is_reserved(self, outcomes: Sequence[Outcome]) -> bool:
        return bool(self._ahead) and all(
            each.state.measurements <= self._written[each.point].measurements + self._ahead
            for each in outcomes
        )

    def _postpone(self, outcomes: Sequence[Outcome]) -> bool:
        readings = [each.reading for each in outcomes if each.reading]
        unsent = {name: q.unsent_span for name, q in self.queues.items() if "hi" in q.leaves}
        try:
            journal.append(self.folder, journal.JournalLine(readings=readings, unsent=unsent))
        except StoreError:
            return False  # a commit makes room, or says what is wrong
        self._batch.add(outcomes)
        self.states |= self._batch.states
        for queue in self.queues.values():
            queue.add(readings)
        return True

    def _flush(self) -> None:
        if self._batch:
            self._insist(self._write)

    def _finish(self) -> None:
        """Where this fails, the next start recovers as from a crash."""
        self._most_ahead = 0
        with self._database.lock, suppress(StoreError):
            if self._ahead:
                self._write()

    def _insist(self, write: Callable[[], None]) -> None:
        """Try once more, after mending the store or making room for it."""
        try:
            write()
        except DamagedError:
            self.repairs.make()
            write()
        except StoreError:
            with self.reading() as db:
                self.space.release()
                # The log then starts again in the space that it already has.
                db.execute("PRAGMA wal_checkpoint(RESTART)")
            write()

    def _write(self, outcomes: Sequence[Outcome] = (), note: Note | None = None) -> None:
        if self._durable:
            self._make_room()
        batch = Batch(self._plot_tables, outcomes)
        states = self._batch.states | batch.states
        ahead = min(self._most_ahead, max(1, _GROWTH * self._ahead))
        with self.transaction(synced=True) as db:
            for point, state in states.items():
                records.write_state(db, point, state, self._written.get(point))
            self._batch.write(db)
            batch.write(db)
            for queue in self.queues.values():
                queue.write(db, (message for each in outcomes for message in each.messages))
            if self._status:
                records.write_latest(db, "", Status.leaf, self._status.model_dump_json())
            if note:
                note(db)
            recovery.reserve_numbers(db, ahead)
            if self._durable:
                self.space.shrink(db)
        self._batch, self._ahead = Batch(self._plot_tables), ahead
        self.states |= states
        self._written |= states
        self._settle()

    def _settle(self) -> None:
        journal.clear(self.folder)
        for queue in self.queues.values():
            queue.written()

    def _make_room(self) -> None:
        for _ in range(_PRUNES_A_COMMIT):
            with self.reading() as db:
                if not self.space.exceeded(db):
                    return
            with self.transaction() as db:
                if not self.space.prune(db):
                    return
