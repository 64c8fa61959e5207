"""Writing 24-bit WAV files that read back with their time and in the signal's units."""

import json
import math
import struct
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np

from hi_daq.errors import DaqError
from hi_daq.formats import Break, spans
from hi_daq.formats.riff import OUR_CHUNK, PCM, Encoding
from hi_daq.source import Block, Samples
from hi_daq.whole_files import written_whole

_WIDTH = 3
_COUNTS = 1 << 23
_MAX_RIFF_BYTES = 0xFFFFFFFE
_FAINT = 2.0**-10  # a signal that peaks below this would use too few of the 24 bits
_PIECE_FRAMES = 1 << 14


@dataclass(frozen=True)
class Written:
    """What went into a file. `lost` frames are missing from it, between its blocks."""

    frames: int
    rate_hz: float
    lost: int

    @property
    def duration_s(self) -> float:
        return self.frames / self.rate_hz


def write_wav(path: Path | str, blocks: Iterable[Block], breaks: Sequence[Break] = ()) -> Written:
    """Stream blocks into a 24-bit WAV, or RF64 past 4 GB. The file appears whole or not at all.

    A channel that passes ±1 is stored divided by a power of two, which the file notes beside its
    start time and its `breaks`. Nothing is clipped, and 24-bit samples stay exact.
    """
    path = Path(path)
    try:
        with written_whole(path) as partial, partial.open("w+b") as file:
            if not (written := _write(file, partial, blocks, breaks)):
                raise DaqError(f"There are no samples to write to {path}. Record for longer.")
    except OSError as error:
        raise DaqError(
            f"{path} cannot be written ({error.strerror}). Check the folder and its free space."
        ) from error
    return written


def _write(
    file: BinaryIO, path: Path, blocks: Iterable[Block], breaks: Sequence[Break]
) -> Written | None:
    filled = (block for block in blocks if block.frames)
    if (first := next(filled, None)) is None:
        return None
    scales = _first_scales(first)
    offset = file.write(_header(first, breaks, scales, 0))
    frames, lost = 0, -first.lost
    for block in chain([first], filled):
        needed = tuple(map(max, scales, map(_power_of_two, _peaks(block))))
        if needed != scales:  # rare: each time, the range at least doubles
            file.flush()
            stored = Encoding(path, offset, _WIDTH, False, "<", scales)
            scales = needed
            file.seek(0)
            file.write(_header(first, breaks, scales, 0))
            for samples in stored.read(range(len(scales)), range(0, frames, _PIECE_FRAMES)):
                file.write(_encode(samples, scales))
        for start, stop in spans(range(0, block.frames, _PIECE_FRAMES)):
            file.write(_encode(block.samples[:, start:stop], scales))
        frames, lost = frames + block.frames, lost + block.lost
    file.write(b"\0" * (file.tell() % 2))
    file.seek(0)
    file.write(_header(first, breaks, scales, frames))
    return Written(frames, first.rate_hz, lost)


def _peaks(block: Block) -> list[float]:
    peaks = np.maximum(block.samples.max(axis=1), -block.samples.min(axis=1))
    if not np.isfinite(peaks).all():
        raise DaqError("The signal has NaN or infinite samples, which WAV cannot hold. Check it.")
    return list(map(float, peaks))


def _power_of_two(peak: float) -> float:
    return 2.0 ** math.ceil(math.log2(peak)) if peak else 0.0


def _first_scales(block: Block) -> tuple[float, ...]:
    ranges = block.full_scale or [16 * p if 0 < p < _FAINT else 1.0 for p in _peaks(block)]
    return tuple(map(_power_of_two, ranges))


def _encode(samples: Samples, scales: tuple[float, ...]) -> bytes:
    counts = np.rint(samples * (_COUNTS / np.array(scales, np.float32))[:, None])
    words = counts.clip(-_COUNTS, _COUNTS - 1).T.astype("<i4", order="C")
    return np.ndarray(words.size, f"V{_WIDTH}", words, strides=4).tobytes()


def _header(first: Block, breaks: Sequence[Break], scales: tuple[float, ...], frames: int) -> bytes:
    """All that comes before the samples. Its length does not depend on `scales` or `frames`."""
    count, rate = len(scales), round(first.rate_hz)
    facts = {
        "time": float(first.time),
        "rate_hz": float(first.rate_hz),
        "scale": scales,
        "full_scale": first.full_scale and tuple(map(float, first.full_scale)),
    }
    units = [unit and asdict(unit) for unit in first.units or ()]
    stated: dict[str, object] = {"units": units} if any(units) else {}
    stated |= {"breaks": breaks} if breaks else {}
    room = 128 + 52 * count + (len(json.dumps(stated)) if stated else 0)
    layout = struct.pack("<HHIIHH", PCM, count, rate, rate * count * _WIDTH, count * _WIDTH, 24)
    chunks = _chunk(b"fmt ", layout)
    chunks += _chunk(OUR_CHUNK, json.dumps(facts | stated).encode().ljust(room + room % 2))
    data_bytes = frames * count * _WIDTH
    riff_bytes = 48 + len(chunks) + data_bytes + data_bytes % 2
    if riff_bytes > _MAX_RIFF_BYTES:
        magic, sizes = (
            b"RF64",
            _chunk(b"ds64", struct.pack("<QQQI", riff_bytes, data_bytes, frames, 0)),
        )
        riff_bytes = data_bytes = 0xFFFFFFFF
    else:
        magic, sizes = b"RIFF", _chunk(b"JUNK", bytes(28))
    return b"".join(
        (struct.pack("<4sI4s", magic, riff_bytes, b"WAVE"), sizes, chunks)
    ) + struct.pack("<4sI", b"data", data_bytes)


def _chunk(name: bytes, body: bytes) -> bytes:
    return struct.pack("<4sI", name, len(body)) + body
