"""Asking something of the daemon from outside its loop: the page and the CLI both come this way.

A request is a row in the store. So only those who may write the state folder can make one, and
its answer is committed together with its effect.
"""

import time
from contextlib import suppress
from pathlib import Path

from hi_daq.whole_files import written_whole
from hi_edge.commands import Command
from hi_edge.control.bundles import Installed, bundle_path, try_models
from hi_edge.control.handler import EXPIRY_S, Answer, Request, RequestHandler
from hi_edge.errors import EdgeError
from hi_edge.judging.monitor import Monitor
from hi_edge.store import requests
from hi_edge.store.folder import Connection, HeldError, is_running, opened, translated
from hi_edge.store.records import configured_states, read_config, read_states
from hi_edge.store.writer import Store
from hi_inference.bundle import read_bundle
from hi_inference.models import load_models


def send(folder: Path, point: str, command: Command, via: str) -> str:
    """Have a command carried out, whether the daemon runs or not. Returns what it did."""
    return _ask(folder, Request(via=via, point=point, command=command))


def install(folder: Path, path: Path) -> str:
    """Check a bundle, keep a copy of it, and have it replace the running one of its kind."""
    bundle = read_bundle(path)
    with opened(folder) as db:
        rate_hz, measure_s = _last_rate_hz(db), read_config(db).capture.measure_s
    # First in this process, which a bundle that crashes the runtime may take with it.
    models = load_models([path])
    if rate_hz:
        try_models(models, rate_hz, measure_s)
    copy = bundle_path(folder, bundle.id)
    with translated(folder):
        copy.parent.mkdir(exist_ok=True)
        with written_whole(copy) as partial:
            bundle.write(partial)
            partial.chmod(0o644)  # the daemon must read what root installs
    return _ask(
        folder, Request(via="cli", install=Installed(kind=bundle.manifest.kind, id=bundle.id))
    )


def roll_back(folder: Path) -> str:
    """Undo the latest installation."""
    return _ask(folder, Request(via="cli"))


def _ask(folder: Path, request: Request) -> str:
    with opened(folder, "rw") as db:
        seq = requests.add_request(db, request.model_dump_json())
        deadline = time.monotonic() + EXPIRY_S + 5
        try:
            while not (reply := requests.read_answer(db, seq)):
                if time.monotonic() > deadline:
                    raise EdgeError(
                        "The daemon does not answer. See `hi-edge status` and the daemon's log."
                    )
                if is_running(folder):
                    time.sleep(0.02)
                else:
                    _stand_in(folder, db)
        finally:
            requests.remove_request(db, seq)
    answer = Answer.model_validate_json(reply)
    if not answer.accepted:
        raise EdgeError(answer.summary)
    return answer.summary


def _stand_in(folder: Path, db: Connection) -> None:
    """Serve the requests as the stopped daemon would. Their messages wait in its outbox."""
    config = read_config(db)
    with suppress(HeldError), Store(folder, config) as store:
        monitor = Monitor(config, load_models(), store.states)
        RequestHandler(store, monitor, store.commit).serve(_last_rate_hz(db))


def _last_rate_hz(db: Connection) -> float | None:
    for point in read_config(db).point[:1]:
        if (state := read_states(db, point.name).get(point.name)) and state.setup:
            return state.setup.rate_hz
    return None


def as_it_stands(folder: Path, point: str, command: Command) -> Command:
    """A command that closes alarms names the present ones and the life, unless its user has.

    So it cannot close what is raised, or replaced, while it waits for the daemon.
    """
    state = configured_states(folder).get(point)
    if state is None or command.action not in ("resolve", "relearn"):
        return command
    life = state.life
    fresh = life.number > 1 and not (life.count or state.baseline.ready or state.faulty)
    if command.cause == "repaired" and command.life is None and fresh:
        raise EdgeError(
            f"Nothing was done: a replacement at {point} is logged already, and its baseline is "
            f"still being learned. If it was replaced once more, add --life {life.number}."
        )
    present = {"episodes": tuple(each.id for each in state.standing), "life": life.number}
    unnamed = {key: value for key, value in present.items() if getattr(command, key) is None}
    return command.model_copy(update=unnamed)
