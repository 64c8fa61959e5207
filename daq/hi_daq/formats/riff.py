"""WAV, RF64 and W64, decoded from the raw bytes.

libsndfile is several times slower on 24-bit samples, reads a crashed recorder's file as empty
and a cut one as merely short, and says nothing of either.
"""

import json
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from hi_daq.formats import Channel, Contents, FormatError, Timing, spans
from hi_daq.formats.riff_chunks import WAVE64_HEAD, Chunks
from hi_daq.formats.riff_tags import start_in, track_names
from hi_daq.layout import Layout
from hi_daq.source import Samples
from hi_daq.units import Unit

OUR_CHUNK = b"hied"
"""JSON: the start `time`, the exact `rate_hz`, `breaks`, and each channel's scales and unit."""
PCM, FLOAT, EXTENSIBLE = 1, 3, 0xFFFE
_PIECE_BYTES = 3 << 17  # stays in the processor's cache
_PROBED_SAMPLES = 1 << 14


@dataclass(frozen=True, slots=True)
class Encoding:
    """Where a file's samples lie and how they are stored.

    Attributes:
        width: Bytes a sample.
        order: The byte order, `<` or `>`.
        scales: For each channel, the value in the signal's units of a stored full scale.
        spare: The bytes at the top of each sample that are not part of it.
    """

    path: Path
    offset: int
    width: int
    is_float: bool
    order: str
    scales: tuple[float, ...]
    spare: int = 0

    def read(self, rows: Sequence[int], frames: range) -> Iterator[Samples]:
        frame_bytes = self.width * len(self.scales)
        step = min(max(256, _PIECE_BYTES // frame_bytes), frames.step)
        raw = np.empty(step * frame_bytes + 8, np.uint8).data  # a view may overhang by a byte
        stored = self._deinterleaved(raw, step)
        chosen = slice(None) if list(rows) == list(range(len(stored))) else list(rows)
        unit = 1.0 if self.is_float else 2.0 ** (1 - 8 * stored.itemsize)
        factors = np.array([[unit * self.scales[row]] for row in rows], np.float32)
        words = np.empty((len(rows), step), np.int32)
        with self.path.open("rb") as file:
            file.seek(self.offset + frames.start * frame_bytes)
            for start, stop in spans(frames):
                samples = np.empty((len(rows), stop - start), np.float32)
                for first, end in spans(range(0, stop - start, step)):
                    size = (end - first) * frame_bytes
                    if file.readinto(raw[4 : 4 + size]) < size:
                        raise FormatError("shrank while it was read. Try again once it is whole.")
                    values, out = stored[chosen, : end - first], samples[:, first:end]
                    if self.width == 3:
                        words[:, : end - first] = values
                        values = words[:, : end - first]
                        values &= -256  # the fourth byte is the neighbour's
                    out[:] = values << 8 * self.spare if self.spare else values
                    if self.width == 1:
                        out -= 128
                    out *= factors
                yield samples

    def _deinterleaved(self, raw: memoryview, frames: int) -> NDArray[Any]:
        """A view, shape (channels, frames), of the frames that begin at byte 4 of `raw`.

        An integer of three bytes, or of more than four, is seen as the four that end with its top.
        """
        size = self.width if self.is_float or self.width < 3 else 4
        kind = "f" if self.is_float else "u" if size == 1 else "i"
        return np.ndarray(
            (len(self.scales), frames),
            f"{self.order}{kind}{size}",
            raw,
            4 + (self.width - size if self.order == "<" else 0),
            (self.width, self.width * len(self.scales)),
        )


def inspect(path: Path, layout: Layout) -> Contents:
    with path.open("rb") as file:
        magic = file.read(4)
        if magic not in (b"RIFF", b"RIFX", b"RF64", b"BW64", b"riff"):
            raise FormatError("is not a WAV file, whatever its name says. Export it again as WAV.")
        order = ">" if magic == b"RIFX" else "<"
        chunks = Chunks(file, WAVE64_HEAD if magic == b"riff" else struct.Struct(f"{order}4sI"))
        fmt = chunks.found[b"fmt "]
        code, count, rate_hz, byte_rate, block, bits = struct.unpack_from(f"{order}HHIIHH", fmt)
        if not (count and rate_hz):
            raise FormatError("has a damaged header, with no channels or rate. Export it again.")
        valid_bits = bits
        if code == EXTENSIBLE:
            valid_bits, _, code = struct.unpack_from(f"{order}HII", fmt, 18)
        if code not in (PCM, FLOAT):  # µ-law and the like
            from hi_daq.formats import sndfile

            chunks.true_size(max(1, block))
            return sndfile.inspect(path, layout)
        width, spare, is_float = _stored(
            partial(_probe, file, chunks, order, count),
            code,
            bits,
            valid_bits or bits,
            block / count,
            byte_rate / rate_hz / count,
        )
        size, notes = chunks.true_size(width * count)
    origin = "the file's size" if notes else "the header"
    kind = f"{valid_bits or bits}-bit {'floats' if is_float else 'integers'}"
    if block != width * count or is_float != (code == FLOAT):
        notes += (f"has a header that contradicts itself. Read as {count} × {kind}.",)

    ours = json.loads(chunks.found.get(OUR_CHUNK, b"{}"))
    timing = Timing(float(ours.get("rate_hz", rate_hz)), "the header")
    start = (
        Timing(time=float(ours["time"]), time_from="the hied chunk")
        if ours
        else start_in(chunks.found)
    )
    scales = tuple(map(float, ours.get("scale", [1] * count)))
    full_scales = ours.get("full_scale", [1.0] * count if not is_float else None) or [None] * count
    units = [unit and Unit(**unit) for unit in ours.get("units") or [None] * count]
    frames, timing = size // (width * count), timing.or_else(start)
    tracks = zip(track_names(chunks.found, count), full_scales, units, scales, strict=True)
    channels = tuple(
        Channel(name, f"channel {number}", frames, timing, "", full_scale, unit, "the hied chunk")
        for number, (name, full_scale, unit, _) in enumerate(tracks, 1)
    )
    return Contents(
        f"WAV, {kind}",
        channels,
        Encoding(path, chunks.offset, width, is_float, order, scales, spare).read,
        origin,
        notes,
        breaks=tuple(
            sorted((int(frame), float(pause_s)) for frame, pause_s in ours.get("breaks", ()))
        ),
    )


def _stored(
    probe: Callable[[int], NDArray[np.uint8]],
    code: int,
    bits: int,
    valid_bits: int,
    by_block: float,
    by_byte_rate: float,
) -> tuple[int, int, bool]:
    """A sample's bytes, the spare ones at its top, and whether it is a float.

    A header tells the bytes three times, and may leave room around the bits. The samples decide.
    """
    needed = -(-bits // 8)
    if needed not in ((4, 8) if code == FLOAT else range(1, 9)):
        raise FormatError("has a damaged header, with an impossible sample size. Export it again.")
    room = int(by_block) if by_block > needed and by_block.is_integer() else needed
    unused = room - -(-valid_bits // 8)
    if code == PCM and room in (3, 4) and unused > 0:
        samples = probe(room)
        spare = _spare(samples, unused)
        if spare is not None and (samples.any() or by_byte_rate != needed):
            return room, spare, False
    if room > needed != by_byte_rate:
        raise FormatError(
            "has a header that contradicts itself: its frames are longer than its channels and "
            "bits explain. Export it again, or convert it with `sox -t raw` as it was recorded."
        )
    return needed, 0, code == FLOAT or (needed == 4 and _are_floats(probe(4)))


def _probe(
    file: BinaryIO, chunks: Chunks, order: str, channels: int, width: int
) -> NDArray[np.uint8]:
    """Samples from all over the file, shape (samples, width), the lowest byte first."""
    count, parts = chunks.true_size(width * channels)[0] // width, []
    for eighth in range(8):
        file.seek(chunks.offset + (first := count * eighth // 8) * width)
        parts.append(file.read(min(_PROBED_SAMPLES, count - first) * width))
    samples = np.frombuffer(b"".join(parts), np.uint8).reshape(-1, width)
    return samples if order == "<" else samples[:, ::-1]


def _spare(samples: NDArray[np.uint8], unused: int) -> int | None:
    """By the standard the unused bytes are a sample's lowest. `arecord` makes them its highest."""
    if not samples[:, :unused].any():
        return 0
    top, sign = samples[:, -unused:], samples[:, -unused - 1, None] >> 7
    return unused if ((top == 0) | (top == 255 * sign)).all() else None


def _are_floats(samples: NDArray[np.uint8]) -> bool:
    """Python's `wave` calls floats integers. As such they would never come near zero."""
    tops = samples[samples[:, :3].any(axis=1), 3]
    sizes, leaps = tops & 0x7F, np.count_nonzero(np.diff(tops >> 7))
    return bool(leaps and ((sizes > 0x20) & (sizes < 0x48)).all() and len(np.unique(sizes)) > 3)
