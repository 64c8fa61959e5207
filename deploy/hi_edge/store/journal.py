"""The readings since the last commit, in a file that is appended to and never synced.

A commit writes some thirty pages of the store anew, and a line here a few hundred bytes. The file
outlives a killed daemon, and shows other processes the latest readings. A power cut may take it.
"""

import zlib
from base64 import b64decode, b64encode
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from hi_edge.messages import Reading, Status
from hi_edge.store.folder import translated

JOURNAL_FILE = "journal"


class JournalLine(BaseModel):
    """One measurement, or a heartbeat.

    Attributes:
        unsent: By output, how many of the readings before these it had not sent.
    """

    readings: list[Reading] = []
    status: Status | None = None
    unsent: dict[str, int] = {}


def append(folder: Path, line: JournalLine) -> None:
    """Compressed, which more than halves it and adds a checksum."""
    packed = b64encode(zlib.compress(line.model_dump_json(exclude_defaults=True).encode()))
    with translated(folder), (folder / JOURNAL_FILE).open("ab") as file:
        file.write(b"\n" + packed)  # so that a torn line before it ends


def read(folder: Path) -> list[JournalLine]:
    """The lines that no power cut or full disk has torn."""
    lines = []
    with translated(folder), suppress(FileNotFoundError):
        for text in (folder / JOURNAL_FILE).read_bytes().splitlines():
            with suppress(ValueError, zlib.error):
                lines.append(JournalLine.model_validate_json(zlib.decompress(b64decode(text))))
    return lines


def clear(folder: Path) -> None:
    """Where this fails, what is left does no harm: it is older than the store's own."""
    with suppress(OSError):
        (folder / JOURNAL_FILE).unlink()
