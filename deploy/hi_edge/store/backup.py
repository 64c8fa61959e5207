"""A copy of the state folder that is whole, even while the daemon writes."""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from hi_daq.whole_files import written_whole
from hi_edge.errors import EdgeError
from hi_edge.store.folder import connect, is_damage, translated
from hi_edge.store.journal import JOURNAL_FILE
from hi_edge.store.records import write_meta
from hi_edge.store.schema import STORE_FILE

_FOLDERS = ("bundles", "clips")


def back_up(folder: Path, target: Path) -> None:
    """Copy the store as of one commit, the installed bundles and the clips into a new folder."""
    target = target.resolve()
    if target.is_relative_to(folder.resolve()):
        raise EdgeError(f"A backup inside {folder} would be lost with it. Choose another place.")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise EdgeError(f"{target} exists already. Name a new folder for each backup.")
    with closing(connect(folder)) as db:
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with written_whole(target) as copy:
                copy.mkdir(0o700)
                with suppress(FileNotFoundError):  # first, so that it is never ahead of the store
                    shutil.copy(folder / JOURNAL_FILE, copy)
                _copy_store(db, copy)
                for name in _FOLDERS:
                    _copy_files(folder / name, copy / name)
                with suppress(FileNotFoundError):
                    target.rmdir()
        except (sqlite3.Error, OSError) as error:
            if is_damage(error):
                with translated(folder):
                    raise
            raise EdgeError(
                f"Cannot write the backup {target}: {getattr(error, 'strerror', None) or error}. "
                "Check that the disk has room, and that this user may write there."
            ) from error


def _copy_store(db: sqlite3.Connection, copy: Path) -> None:
    """It reads every row, so a damaged store gives no backup."""
    db.execute("VACUUM INTO ?", (str(copy / STORE_FILE),))
    with closing(connect(copy, "rw")) as own:
        write_meta(own, "stamp", "backup")  # that of no folder
        write_meta(own, "restored", True)  # until a daemon has told of it
        own.execute("PRAGMA journal_mode = WAL")


def _copy_files(source: Path, target: Path) -> None:
    """A file that the daemon prunes meanwhile is left out."""

    def unless_gone(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            raise error

    for parent, _, names in os.walk(source, onerror=unless_gone):
        (place := target / Path(parent).relative_to(source)).mkdir(exist_ok=True)
        for name in names:
            with suppress(FileNotFoundError):
                shutil.copy2(Path(parent, name), place)
