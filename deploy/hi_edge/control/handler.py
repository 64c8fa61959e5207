"""Carrying out what is asked of a daemon, whichever way it came, and only once."""

import hashlib
import logging
import time
from collections.abc import Callable, Sequence

from pydantic import Field

from hi_edge.commands import Command
from hi_edge.control.bundles import (
    Installed,
    configured_ids,
    read_installed,
    running_models,
    try_models,
)
from hi_edge.errors import EdgeError
from hi_edge.judging.monitor import Monitor, Outcome
from hi_edge.judging.point import PointState
from hi_edge.messages import Event
from hi_edge.store import requests
from hi_edge.store.folder import Connection, StoreError
from hi_edge.store.records import write_meta
from hi_edge.store.writer import Note, Store
from hi_inference.errors import InferenceError
from hi_inference.record import Record

EXPIRY_S = 30.0
"""A request that has waited for this long is refused."""
REPEAT_S = 3600
"""For this long, an MQTT command without an id is a repeat if it and the alarm are unchanged."""

_log = logging.getLogger(__name__)


class Request(Record):
    """A command for a point, a bundle to install or, with neither, a rollback."""

    via: str
    time: float = Field(default_factory=lambda: time.time())
    point: str = ""
    command: Command | None = None
    install: Installed | None = None


class Answer(Record):
    """What came of a request, in plain words."""

    accepted: bool
    summary: str


class RequestHandler:
    """Acts on a monitor, and has `commit` store each act together with the memory of it."""

    def __init__(
        self, store: Store, monitor: Monitor, commit: Callable[[Sequence[Outcome], Note], None]
    ) -> None:
        self._store, self._monitor, self._commit = store, monitor, commit

    def serve(self, rate_hz: float | None) -> None:
        """Answer the requests that the page and the CLI have left in the store."""
        with self._store.reading() as db:
            rows = requests.unanswered(db)
        for seq, text in rows:
            self.handle(Request.model_validate_json(text), rate_hz, seq)

    def handle(self, request: Request, rate_hz: float | None = None, seq: int = 0) -> Answer:
        """Carry out or refuse one request. The answer also goes to its row `seq`, if it has one."""
        outcomes: list[Outcome] = []
        notes: list[Note] = []
        try:
            if abs(time.time() - request.time) > EXPIRY_S:
                raise EdgeError("The request waited too long. Send it again.")
            if request.command:
                summary = self._act(request, request.command, outcomes, notes)
            else:
                summary = self._change_bundle(request, rate_hz, outcomes, notes)
            answer = Answer(accepted=True, summary=summary)
        except StoreError:
            raise
        except (EdgeError, InferenceError) as error:
            answer = Answer(accepted=False, summary=str(error))
            _log.info("Refused (%s): %s", request.via, error)

        def note(db: Connection) -> None:
            for each in notes:
                each(db)
            requests.write_answer(db, seq, answer.model_dump_json())

        if notes or seq:
            self._commit(outcomes, note)
        return answer

    def _act(
        self, request: Request, command: Command, outcomes: list[Outcome], notes: list[Note]
    ) -> str:
        point, now = request.point, time.time()
        key = (
            f"id {command.id}" if command.id else f"{request.via} {command.action} {command.group}"
        )
        with self._store.reading() as db:
            earlier = requests.earlier_command(db, point, key)
        if earlier and command.id:
            raise EdgeError(f"The command {command.id!r} has acted already. Give each its own id.")
        if earlier and request.via == "mqtt" and abs(now - earlier[1]) < REPEAT_S:
            state = self._monitor.states[point]
            if earlier[0] == _mark(command, state):
                raise EdgeError("This command has acted already. To repeat it, give it an id.")
        if command.expires and now > command.expires.timestamp():
            raise EdgeError("Nothing was done: the command came after it expired. Send it again.")
        outcome = self._monitor.command(point, command, now, request.via)
        mark = _mark(command, outcome.state)
        outcomes.append(outcome)
        notes.append(lambda db: requests.remember_command(db, point, key, mark, now))
        return [each.summary for each in outcome.messages if isinstance(each, Event)][-1]

    def _change_bundle(
        self, request: Request, rate_hz: float | None, outcomes: list[Outcome], notes: list[Note]
    ) -> str:
        config = self._monitor.config
        with self._store.reading() as db:
            installed = read_installed(db)
        if new := request.install:
            over = configured_ids(config).get(new.kind)
            change = Installed(kind=new.kind, id=new.id, over=over)
            if change in [each for each in installed if each.kind == new.kind][-1:]:
                return f"The {new.kind} bundle {new.id} is installed already."
            installed.append(change)
        elif installed:
            change = installed.pop()
        else:
            raise EdgeError("No bundle has been installed, so there is nothing to roll back.")
        models = running_models(config, self._store.folder, installed)
        if rate_hz:
            try_models(models, rate_hz, config.capture.measure_s)
        outcomes += self._monitor.use(models, time.time(), None if new else change.id)
        notes.append(
            lambda db: write_meta(db, "bundles", [each.model_dump() for each in installed])
        )
        running = ", ".join(f"{each.manifest.kind} {each.id}" for each in models.bundles)
        verb = "Installed" if new else "Rolled back"
        summary = f"{verb} the {change.kind} bundle {change.id}. The models are now: {running}."
        setups = [state.setup for state in self._monitor.states.values() if state.setup]
        if any(setup.feature_set != models.health.feature_set for setup in setups):
            summary += " They need another kind of baseline: a point without one learns it now."
        _log.info("%s", summary)
        return summary


def _mark(command: Command, state: PointState) -> str:
    """Tells a repeat from the same words about a new alarm."""
    standing = [episode.id for episode in state.standing]
    return hashlib.sha256(f"{command.model_dump_json()} {standing}".encode()).hexdigest()
