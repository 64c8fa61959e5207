"""The state folder: where it is, who holds it, and opening its store."""

import os
import re
import socket
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

from hi_daq.whole_files import remove_unfinished, written_whole
from hi_edge.config.settings import Config
from hi_edge.errors import EdgeError
from hi_edge.store.schema import FORMAT_VERSION, PAGE_BYTES, SCHEMA, STORE_FILE

Connection = sqlite3.Connection
"""An open store. Outside this package it is only handed back to the functions in here."""

SERVICE_FOLDER = Path("/var/lib/hi-edge")
_LOCK_FILE = "lock"


class StoreError(EdgeError):
    """The store cannot be opened, read or written."""


class DamagedError(StoreError):
    """The store's file is not as it was written."""


class HeldError(EdgeError):
    """Another process holds the state folder."""


def state_folder(config: Config) -> Path:
    """The config's folder, or else the one that systemd gives, or else the user's own."""
    home = os.environ.get("XDG_STATE_HOME") or "~/.local/state"
    default = os.environ.get("STATE_DIRECTORY") or Path(home, "hi-edge")
    return Path(config.state_dir or default).expanduser().absolute()


def daemon_folder(config: Config) -> Path:
    """The folder that a command means: as `state_folder`, or the service's if that has no store."""
    own = state_folder(config)
    if config.state_dir or os.path.exists(own / STORE_FILE):  # noqa: PTH110 (never raises)
        return own
    return SERVICE_FOLDER if SERVICE_FOLDER.exists() else own


def node_name(config: Config) -> str:
    """The config's node, or else the host's name, made fit for a topic."""
    host = re.sub(r"[^\w-]", "-", socket.gethostname().partition(".")[0])
    return config.node or host[:64].strip("-") or "node"


@contextmanager
def hold(folder: Path, wait_s: float = 3) -> Iterator[None]:
    """Make the folder, and keep other daemons out. The lock ends with the process at the latest."""
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise StoreError(
            f"Cannot make the state folder {folder}: {error.strerror}. Choose another --state-dir."
        ) from error
    # SQLite's lock works on every system, and between the threads of one process too.
    with translated(folder):
        lock = sqlite3.connect(folder / _LOCK_FILE, wait_s, check_same_thread=False)
    with closing(lock):
        with translated(folder):
            try:
                lock.execute("PRAGMA journal_mode = OFF")
                lock.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                raise HeldError(
                    f"Another hi-edge is already running on {folder}. "
                    "Stop it, or give this one its own --state-dir and --node."
                ) from error
        yield


def is_running(folder: Path) -> bool:
    """Whether a daemon holds the folder."""
    try:
        with closing(_open(folder / _LOCK_FILE, "ro", wait_s=0)) as lock:
            lock.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


def connect(folder: Path, mode: Literal["ro", "rw", "rwc"] = "ro") -> Connection:
    """Open the store, in autocommit mode. Only `rwc` makes one where there is none."""
    path = folder / STORE_FILE
    with translated(folder):
        if not path.exists():
            if mode != "rwc":
                raise StoreError(
                    f"No daemon has run on {folder}. Pass the daemon's --state-dir or --config."
                )
            _create(path)
        # SQLite would take it for a new store, and delete its log.
        if not path.stat().st_size:
            raise _damaged(folder, f"{STORE_FILE} is empty")
        db = _open(path, mode, wait_s=5)
        try:
            if not (version := db.execute("PRAGMA user_version").fetchone()[0]):
                raise _damaged(folder, f"{STORE_FILE} holds no store")
            if not 0 < version <= FORMAT_VERSION:
                raise StoreError(
                    f"The store in {folder} has format {version}, and this hi-edge reads up to "
                    f"{FORMAT_VERSION}. Upgrade hi-edge."
                )
        except BaseException:
            db.close()
            raise
    return db


@contextmanager
def opened(folder: Path, mode: Literal["ro", "rw"] = "ro") -> Iterator[Connection]:
    """The store, for another process than its writer. Any failure within is a `StoreError`."""
    with translated(folder), closing(connect(folder, mode)) as db:
        yield db


def is_damage(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


@contextmanager
def translated(folder: Path) -> Iterator[None]:
    """Turn the failures of SQLite and of the disk into a `StoreError`."""
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        if is_damage(error):
            raise _damaged(folder, str(error)) from error
        raise StoreError(
            f"Cannot use the store in {folder}: {getattr(error, 'strerror', None) or error}. "
            "Check that the disk has room, and that this user may write there."
        ) from error


def _damaged(folder: Path, cause: str) -> DamagedError:
    return DamagedError(
        f"Cannot use the store in {folder}: {cause}. Restore the folder from a backup, or move it "
        "away to start afresh, which learns each bearing as healthy, whatever its wear."
    )


def _create(path: Path) -> None:
    """It gets its name only once it is whole, so that an empty file is always a damaged one."""
    remove_unfinished(path)
    for ending in ("-wal", "-shm"):  # another store's log would damage this one
        path.with_name(path.name + ending).unlink(missing_ok=True)
    with written_whole(path) as partial, closing(_open(partial, "rwc", wait_s=0)) as db:
        db.executescript(
            f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA synchronous = OFF;"
            "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;"
            f"BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
        )


def _open(path: Path, mode: str, wait_s: float) -> Connection:
    return sqlite3.connect(
        f"{path.absolute().as_uri()}?mode={mode}",
        wait_s,
        isolation_level=None,
        check_same_thread=False,
        uri=True,
    )
