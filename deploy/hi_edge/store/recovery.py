"""Going on from a store that was not closed, or was restored, without using a number twice."""

import logging
import secrets
import time
from collections.abc import Mapping
from pathlib import Path
from sqlite3 import Connection

from hi_daq.whole_files import sync
from hi_edge.judging.point import PointState
from hi_edge.store import journal, records
from hi_edge.store.outbox import StoredQueue

STAMP_FILE = "stamp"

_log = logging.getLogger(__name__)


def reserve_numbers(db: Connection, count: int) -> None:
    """Allow each point that many measurements beyond its stored state, before the next commit."""
    if count != records.read_meta(db, "reserved", 0):
        records.write_meta(db, "reserved", count)


def uncommitted(folder: Path, states: Mapping[str, PointState]) -> list[journal.JournalLine]:
    """The journal's measurements that came after the stored `states`."""
    return [
        line
        for line in journal.read(folder)
        if line.readings
        and all(
            each.point in states and each.measurement >= states[each.point].measurements
            for each in line.readings
        )
    ]


def recover(db: Connection, folder: Path, queues: Mapping[str, StoredQueue]) -> None:
    """Take in what the journal has, and pass over every number that may have been told."""
    if not (reserved := records.read_meta(db, "reserved", 0)):
        return
    states = records.read_states(db)
    if lines := uncommitted(folder, states):
        readings = [reading for line in lines for reading in line.readings]
        records.write_readings(db, readings)
        records.write_retained(db, readings)
        for name, unsent in lines[-1].unsent.items():
            if name in queues:
                queues[name].write(db, readings[-unsent - len(lines[-1].readings) :])
    for point, state in states.items():
        _change(db, point, state, measurements=state.measurements + reserved)
    reserve_numbers(db, 0)


def renumber_if_restored(db: Connection, folder: Path) -> None:
    """A copy cannot know which episodes came after it, so it numbers the next by the clock.

    The store notes a file that each start writes anew. A copy of the store alone has an earlier
    note, and no copy of the file has its time of change.
    """
    states = records.read_states(db)
    if states and records.read_meta(db, "stamp") != _stamp(folder / STAMP_FILE):
        _log.warning("The store was restored or moved, so episodes get new, higher numbers.")
        for point, state in states.items():
            _change(db, point, state, episodes_raised=max(state.episodes_raised, int(time.time())))


def stamp(db: Connection, folder: Path) -> None:
    """Tie the store to its folder. A crash before the commit only makes the numbers jump."""
    path = folder / STAMP_FILE
    path.unlink(missing_ok=True)  # it may be another user's
    path.write_text(secrets.token_hex(8))
    sync(path)
    sync(folder)
    records.write_meta(db, "stamp", _stamp(path))


def _stamp(path: Path) -> str | None:
    return f"{path.read_bytes().hex()} {path.stat().st_ctime_ns}" if path.exists() else None


def _change(db: Connection, point: str, state: PointState, **fields: int) -> None:
    records.write_state(db, point, state.model_copy(update=fields), state)
