"""FLAC, AIFF, CAF, AU, MP3, Ogg and WAV that is not plain numbers, through libsndfile."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from hi_daq.formats import Channel, Contents, FormatError, Timing, recut, spans
from hi_daq.layout import Layout
from hi_daq.source import Samples

_UNKNOWN_FRAMES = 2**63 - 1
_TAIL_FRAMES = 8192  # libFLAC can take very long to seek into a file's last block
_PIECE_FRAMES = 1 << 16
# libsndfile shortens an AIFF, CAF or AU to what it holds, and says so only in its log.
_WRONG_SIZE = re.compile(r"(?:SSND|data|Data Size) +: (\d+) \(should be (\d+)\)")
_LOSSY = ("MPEG", "VORBIS", "OPUS", "ADPCM", "GSM", "G72")


class _Stream(soundfile.SoundFile):  # type: ignore[misc]
    """soundfile seeks after each read of a file that allows it, which upsets an MP3 decoder."""

    def seekable(self) -> bool:
        return False


def inspect(path: Path, layout: Layout) -> Contents:
    with soundfile.SoundFile(os.fsencode(path)) as file:
        lossy, notes = any(codec in file.subtype for codec in _LOSSY), []
        if lossy:  # an MP3 may only estimate its length, and an Ogg that was cut does not know it
            frames = sum(piece.shape[1] for piece in _decoded(path))
            if not 0.99 * file.frames <= frames:
                notes.append(f"may be cut short. Read the {frames:,} frames that it holds.")
        else:
            frames = _checked_frames(file)
        timing = Timing(float(file.samplerate), "the header")
        channels = tuple(
            Channel("", f"channel {n + 1}", frames, timing, full_scale=1.0)
            for n in range(file.channels)
        )
        read = partial(_read_lossy if lossy else _read, path)
        origin = "decoding it" if lossy else "the header"
        kind = f"{file.format}, {file.subtype_info}"
        return Contents(kind, channels, read, origin, tuple(notes), lossy=lossy)


def _checked_frames(file: soundfile.SoundFile) -> int:
    if file.frames == _UNKNOWN_FRAMES:
        raise FormatError(
            "was not closed by its recorder, so it does not say how long it is. "
            "Rewrite it with `sox OPEN.flac WHOLE.flac`."
        )
    size = _WRONG_SIZE.search(file.extra_info)
    if file.format in ("AIFF", "CAF", "AU") and size and int(size[1]) > int(size[2]):
        raise FormatError(
            "is cut short, or was not closed by its recorder. Copy it again, or keep what it "
            "holds with `sox CUT WHOLE.wav`."
        )
    try:
        if file.frames and file.seekable():
            file.seek(max(0, file.frames - _TAIL_FRAMES))
            file.read()
    except soundfile.LibsndfileError as error:
        raise FormatError(
            f"is cut short: its header promises {file.frames:,} frames, and the last is "
            "missing. Copy it again."
        ) from error
    return int(file.frames)


def _decoded(path: Path) -> Iterator[Samples]:
    with _Stream(os.fsencode(path)) as file:
        while len(piece := file.read(_PIECE_FRAMES, "float32", always_2d=True)):
            yield piece.T


def _read_lossy(path: Path, rows: Sequence[int], frames: range) -> Iterator[Samples]:
    return recut((piece[list(rows)] for piece in _decoded(path)), frames)


def _read(path: Path, rows: Sequence[int], frames: range) -> Iterator[Samples]:
    with soundfile.SoundFile(os.fsencode(path)) as file:
        if frames.start:
            file.seek(frames.start)
        for start, stop in spans(frames):
            samples = file.read(stop - start, "float32", always_2d=True)
            yield np.ascontiguousarray(samples.T[list(rows)])
