"""Writing a file or a folder so that it appears whole or not at all."""

import errno
import glob
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

UNFINISHED = ".*.part"
"""The pattern of what a killed process may leave."""


@contextmanager
def written_whole(path: Path, *, synced: bool = True) -> Iterator[Path]:
    """A hidden name to write a file or a folder under, which becomes `path` on a clean exit.

    Any failure removes what was written, and leaves what `path` was. Of several writers at once,
    the last one wins.

    Args:
        synced: Whether it must outlast a power cut.
    """
    partial = path.with_name(f".{path.name}.{secrets.token_hex(3)}.part")
    try:
        yield partial
        for each in (*partial.rglob("*"), partial) if synced else ():
            sync(each)
        partial.replace(path)
    except BaseException:
        _remove(partial)
        raise
    if synced:
        sync(path.parent)


def remove_unfinished(path: Path) -> None:
    """Remove what killed writers of `path` have left. Only its one writer may do so."""
    for partial in path.parent.glob(f".{glob.escape(path.name)}{UNFINISHED}*"):
        _remove(partial)


def sync(path: Path) -> None:
    """Have a file, or the names in a folder, outlast a power cut."""
    with suppress(PermissionError):  # Windows opens no folder
        descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno != errno.EINVAL:  # some network shares cannot sync a folder
                raise
        finally:
            os.close(descriptor)


def _remove(partial: Path) -> None:
    with suppress(OSError):
        if partial.is_dir():
            shutil.rmtree(partial)
        else:
            partial.unlink()
