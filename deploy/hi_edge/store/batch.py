"""The outcomes that the next commit will write, without the signals that they came with."""

import logging
from collections.abc import Callable, Iterable, Sequence
from sqlite3 import Connection
from typing import Any

from hi_edge.judging.monitor import Outcome
from hi_edge.judging.point import PointState
from hi_edge.messages import Event, PointPayload, Reading
from hi_edge.store import records
from hi_edge.store.folder import is_damage

PlotTable = Callable[[Connection, Sequence[Outcome]], None]
"""Keeps bounded tables of its own. It only writes, since its statements wait for the next commit.

Its failure does not fail the commit.
"""

_log = logging.getLogger(__name__)
_Statement = tuple[str, list[Any]]


class _Recorder(Connection):
    """Notes the statements that it is given, and runs none."""

    statements: list[_Statement]

    def execute(self, sql: str, parameters: Any = (), /) -> Any:
        self.executemany(sql, [parameters])

    def executemany(self, sql: str, rows: Iterable[Any], /) -> Any:
        self.statements.append((sql, list(rows)))


class PlotTables:
    """Turns outcomes into the plot tables' statements, and runs those later."""

    def __init__(self, tables: Sequence[PlotTable]) -> None:
        self._tables = tables
        self._recorder = _Recorder(":memory:", check_same_thread=False)
        self._recorder.close()
        self._failed = False

    def statements(self, outcomes: Sequence[Outcome]) -> list[_Statement]:
        statements = []
        for table in self._tables:
            self._recorder.statements = []
            try:
                table(self._recorder, outcomes)
                statements += self._recorder.statements
            except Exception:
                self._complain()
        return statements

    def run(self, db: Connection, statements: Sequence[_Statement]) -> None:
        for sql, rows in statements:
            try:
                db.execute(sql, rows[0]) if len(rows) == 1 else db.executemany(sql, rows)
            except Exception as error:
                # SQLite has rolled all back on a full disk.
                if is_damage(error) or not db.in_transaction:
                    raise
                self._complain()

    def _complain(self) -> None:
        if not self._failed:
            self._failed = True
            _log.exception("The page's plots cannot be stored. Monitoring goes on.")


class Batch:
    """What is kept of some outcomes. It is false while it has none."""

    def __init__(self, tables: PlotTables, outcomes: Sequence[Outcome] = ()) -> None:
        self.states: dict[str, PointState] = {}
        self._tables = tables
        self._messages: list[tuple[PointPayload, int]] = []  # each with its life
        self._statements: list[_Statement] = []
        if outcomes:
            self.add(outcomes)

    def __bool__(self) -> bool:
        return bool(self.states)

    def add(self, outcomes: Sequence[Outcome]) -> None:
        for outcome in outcomes:
            self.states[outcome.point] = outcome.state
            self._messages += [(each, outcome.state.life.number) for each in outcome.messages]
        self._statements += self._tables.statements(outcomes)

    def write(self, db: Connection) -> None:
        """All but the states, of which only the last counts."""
        messages = [message for message, _ in self._messages]
        records.write_readings(db, [each for each in messages if isinstance(each, Reading)])
        for message, life in self._messages:
            if isinstance(message, Event):
                records.write_event(db, message, life)
        records.write_retained(db, messages)
        self._tables.run(db, self._statements)
