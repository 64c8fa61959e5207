"""The chunks of a WAV, RF64 or W64 file, whose sizes and padding recorders often get wrong."""

import os
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

from hi_daq.formats import FormatError

WAVE64_HEAD = struct.Struct("<4s12xQ")  # a GUID that begins with the name, and a long size
_OPEN_ENDED = {0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 2**63 - 1, 2**64 - 1}  # "length not yet known"
_SOX_OPEN_ENDED = 0x7FFFF000  # rounded down to whole frames
_MAX_CHUNK_BYTES = 1 << 16
_FOLLOWER = re.compile(rb"LIST|id3 |ID3 |bext|iXML|cue |guan|wamd|JUNK")


class Chunks:
    """Attributes:
    found: The body of each chunk but the samples', by its name.
    offset: Where the samples begin.
    """

    def __init__(self, file: BinaryIO, head: struct.Struct) -> None:
        self._file, self._head = file, head
        self._end = os.fstat(file.fileno()).st_size
        self.found: dict[bytes, bytes] = {}
        for name, size in self._from(40 if head is WAVE64_HEAD else 12):
            if name == b"data" and b"fmt " in self.found:
                self.offset, self._declared = file.tell(), size
                if b"ds64" in self.found:
                    (self._declared,) = struct.unpack_from("<Q", self.found[b"ds64"], 8)
                return
            self._keep(name, size)
        raise FormatError("is cut or damaged: it ends before its samples begin. Copy it again.")

    def true_size(self, frame_bytes: int) -> tuple[int, tuple[str, ...]]:
        """The bytes of samples that are really there, and a note if the header says otherwise.

        Chunks that follow the samples are added to `found`.
        """
        declared, present = self._declared, self._end - self.offset
        open_ended = declared in _OPEN_ENDED or 0 <= _SOX_OPEN_ENDED - declared < frame_bytes
        if declared <= present and self._no_samples_from(self.offset + declared, declared):
            return declared, ()
        if declared > present and not open_ended and not self._miscounted(declared - present):
            raise FormatError(
                f"is cut short: its header promises {declared // frame_bytes:,} frames and "
                f"{present // frame_bytes:,} are there. Copy it again, or keep what is left with "
                "`sox --ignore-length CUT.wav WHOLE.wav`."
            )
        size = self._samples_end() - self.offset
        closed = declared and abs(declared - size) <= self.offset
        cause = "" if closed else "was not closed by its recorder, so it "
        return size, (
            f"{cause}has the wrong length in its header. "
            f"Recovered all {size // frame_bytes:,} frames that it holds.",
        )

    def _miscounted(self, over: int) -> bool:
        """Whether the file is whole by its outer size, or the inner one has counted a header."""
        self._file.seek(0)
        _, outer = self._head.unpack(self._file.read(self._head.size))
        whole = self._end - outer in (0, 8) and over <= self.offset
        return whole or over in (self.offset, self.offset - 8) or over <= 8

    def _keep(self, name: bytes, size: int) -> None:
        body = self._file.read(min(size, _MAX_CHUNK_BYTES))
        self.found[name] = self.found.get(name, b"") + body if name == b"LIST" else body

    def _head_at(self, position: int) -> tuple[bytes, int] | None:
        self._file.seek(position)
        raw = self._file.read(self._head.size)
        if len(raw) < self._head.size or not re.match(rb"[!-~][ -~]{3}", raw):
            return None
        name, size = self._head.unpack(raw)
        if self._head is WAVE64_HEAD and size not in _OPEN_ENDED:
            size = max(0, size - self._head.size)
        return name, size

    def _after(self, end: int, size: int) -> int:
        """Where the next chunk begins. A body may be padded too little or too much."""
        if self._head is WAVE64_HEAD:
            return end + -size % 8
        self._file.seek(end)
        rest = self._file.read(_MAX_CHUNK_BYTES)
        zeros = len(rest) - len(rest.lstrip(b"\0"))
        return end + (zeros or (size % 2 and not self._head_at(end)))

    def _from(self, position: int) -> Iterator[tuple[bytes, int]]:
        """Each chunk's name and size, with the file at its body, while they look like chunks."""
        while found := self._head_at(position):
            yield found
            position = self._after(min(position + self._head.size + found[1], self._end), found[1])

    def _no_samples_from(self, end: int, size: int) -> bool:
        """Whether the rest of the file is only more chunks, and then a tag or some padding."""
        position = self._after(end, size)
        for name, size in self._from(position):
            if (end := self._file.tell() + size) > self._end:
                break
            self._keep(name, size)
            position = self._after(end, size)
        self._file.seek(position)
        rest = self._file.read(_MAX_CHUNK_BYTES)
        if len(rest) < self._head.size or rest.startswith((b"ID3", b"TAG", b"LIST")):
            return True
        filler = rest[:1]
        while rest and not rest.strip(filler):
            rest = self._file.read(_MAX_CHUNK_BYTES)
        return not rest and filler in b"\0\xff" and self._declared > 0

    def _samples_end(self) -> int:
        """Before any chunks with which the file ends, since those would be heard as a click."""
        self._file.seek(start := max(self.offset, self._end - _MAX_CHUNK_BYTES))
        for found in _FOLLOWER.finditer(self._file.read()):
            if self._no_samples_from(start + found.start(), 0):
                return start + found.start()
        return self._end
