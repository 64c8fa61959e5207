"""A point that was renamed in the config keeps all that its old name had."""

import logging
import time
from collections.abc import Iterator
from functools import partial

from hi_daq.devices import physical_input
from hi_edge.clips.folder import ClipFolder
from hi_edge.config.settings import Config
from hi_edge.judging.announcements import Draft
from hi_edge.judging.monitor import Outcome
from hi_edge.store import renaming
from hi_edge.store.folder import Connection
from hi_edge.store.records import read_meta, write_meta
from hi_edge.store.writer import Store

_log = logging.getLogger(__name__)
_READINGS_A_STEP = 2000


class Renames:
    """Gives each new name the memory of a point that has left the config, if it has its input.

    Attributes:
        outcomes: What this start's renames have committed.
        former: Every name that has ever been given up in this way.
        moving: The (old, new) names whose readings `move_readings` has yet to move.
    """

    def __init__(self, config: Config, store: Store) -> None:
        self.outcomes: list[Outcome] = []
        self._store = store
        with store.reading() as db:
            self.former: list[str] = read_meta(db, "former_names", [])
            self.moving: list[list[str]] = read_meta(db, "moving_readings", [])
        for old, new in self._pairs(config):
            self._rename(old, new)
        for name, state in store.states.items():
            if state.standing and name not in store.points:
                _log.warning("%s is no longer monitored, and its alarm was never resolved.", name)

    def move_readings(self) -> None:
        """Move a few, the newest first. Millions at once would stall the loop and fill the disk."""
        (old, new), *rest = self.moving
        with self._store.transaction() as db:
            if renaming.move_readings(db, old, new, _READINGS_A_STEP):
                return
            write_meta(db, "moving_readings", rest)
        self.moving = rest

    def _pairs(self, config: Config) -> Iterator[tuple[str, str]]:
        states = self._store.states
        for point in config.point:
            wired = f"{physical_input(config.capture.device, point.channel)} {{"
            left = [
                name
                for name, state in states.items()
                if name not in self._store.points
                and state.setup
                and state.setup.sensor.startswith(wired)
            ]
            if left and point.name not in states:
                yield max(left, key=self._last_read), point.name

    def _last_read(self, point: str) -> int:
        with self._store.reading() as db:
            return renaming.last_rollup_time(db, point)

    def _rename(self, old: str, new: str) -> None:
        state = self._store.states[old]
        draft = Draft(new, state, max(0, state.measurements - 1), time.time(), replay=False)
        if state.source == old:
            draft.update(source=new)
        draft.notice(
            "setup_changed",
            f"{old} is now named {new}, and keeps its baseline, alarm and history. "
            "If this is really another bearing, resolve it as repaired.",
            before={"point": old},
            after={"point": new},
            relearning=False,
        )
        draft.announce_alarm(None)
        outcome = Outcome(new, draft.state, tuple(draft.messages))
        self.former.append(old)
        # A name that comes back keeps the readings that have not left it yet.
        self.moving = [*(each for each in self.moving if each[0] != new), [old, new]]
        ClipFolder(self._store.folder).rename(old, new)  # first, since it can be done twice
        self._store.commit([outcome], partial(self._move_rows, old, new))
        del self._store.states[old]
        self.outcomes.append(outcome)

    def _move_rows(self, old: str, new: str, db: Connection) -> None:
        renaming.move_history(db, old, new)
        write_meta(db, "former_names", self.former)
        write_meta(db, "moving_readings", self.moving)
