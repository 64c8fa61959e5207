"""Cutting blocks of any size into measurements, for a replay and a live card alike."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from hi_daq.errors import DaqError
from hi_daq.source import Block

MAX_MEASURE_S = 60.0
MAX_SAMPLES = 250_000_000
"""In one measurement of all channels: 1 GB, and several are held at a time."""
MIN_FRAMES = 256
"""Fewer samples than this have no spectrum worth judging."""


def measure_frames(measure_s: float, rate_hz: float) -> int:
    """The frames in a measurement. Refuses a length outside the limits."""
    if not measure_s <= MAX_MEASURE_S:
        raise DaqError(
            f"A measurement of {measure_s:g} s is past the limit of {MAX_MEASURE_S:g} s. "
            "Use a shorter --measure."
        )
    if (frames := round(measure_s * rate_hz)) < MIN_FRAMES:
        raise DaqError(
            f"A measurement of {measure_s:g} s has {frames} samples at {rate_hz:g} Hz, and needs "
            f"at least {MIN_FRAMES}. Use a longer --measure."
        )
    return frames


def check_size(frames: int, channels: int) -> None:
    """Refuse a measurement that is too large to be held."""
    if (samples := frames * channels) > MAX_SAMPLES:
        raise DaqError(
            f"A measurement of {channels} channels has {samples:,} samples, past the limit of "
            f"{MAX_SAMPLES:,}. Shorten --measure, or use fewer channels or a lower rate."
        )


def measurements(
    blocks: Iterable[Block], measure_s: float, *, look_ahead: bool = False
) -> Iterator[Block]:
    """Yield measurements of `measure_s`, whatever the size of the blocks.

    None spans lost frames or the end of a stretch, and `lost` is carried to the next one. A tail
    of half a measurement or more stands alone. A shorter one would be noisy, so it reaches back
    into the measurement before it. A scrap beside a gap, with none before it, is counted as lost.

    Args:
        look_ahead: Make a short tail part of the measurement before it instead. No sample is then
            judged twice, but each measurement waits for the next, which suits only files.
    """
    before: Block | None = None  # the latest whole measurement, while its stretch goes on
    lost = 0
    for piece, size, gap_follows in _pieces(blocks, measure_s):
        short = piece.frames < max(size / 2, MIN_FRAMES)
        held, before = before, None
        if held and short and not piece.lost:
            joined = _joined([held, piece])
            yield joined if look_ahead else _part(joined, joined.frames - size, joined.frames)
            continue
        if held and look_ahead:
            yield held
        if short and (gap_follows or piece.lost):
            lost += piece.lost + piece.frames
            continue
        if lost:
            piece, lost = replace(piece, lost=piece.lost + lost), 0
        if piece.frames == size and not piece.last:
            before = piece
        if not (before and look_ahead):
            yield piece
        del piece, held  # or they would stay in memory beside the next
    if before and look_ahead:
        yield before


def _pieces(blocks: Iterable[Block], measure_s: float) -> Iterator[tuple[Block, int, bool]]:
    """Whole measurements and tails, each with a whole one's frames and whether a gap cut it."""
    filling: Block | None = None  # its first `held` frames; joining parts would need twice the room
    held = size = lost = 0
    for block in blocks:
        size = size or measure_frames(measure_s, block.rate_hz)
        if filling and block.lost:
            yield _part(filling, 0, held, filling.lost), size, True
            filling, held = None, 0
        lost += block.lost
        start = 0
        while start < block.frames:
            stop = min(block.frames, start + size - held)
            part = _part(block, start, stop, lost)
            held, start, lost = held + part.frames, stop, 0
            whole = held == size or part.last
            if filling or not whole:
                if not filling:
                    filling = replace(part, samples=np.empty((len(part.samples), size), np.float32))
                filling.samples[:, held - part.frames : held] = part.samples
                part = replace(filling, samples=filling.samples[:, :held], last=part.last)
            if whole:
                yield part, size, False
                filling, held = None, 0
    if filling:
        yield _part(filling, 0, held, filling.lost), size, False


def _part(block: Block, start: int, stop: int, lost: int = 0) -> Block:
    return Block(
        block.samples[:, start:stop],
        block.rate_hz,
        block.time + start / block.rate_hz,
        lost,
        block.last and stop == block.frames,
        block.full_scale,
        block.units,
    )


def _joined(parts: Sequence[Block]) -> Block:
    samples = np.concatenate([part.samples for part in parts], axis=1)
    return replace(parts[0], samples=samples, last=parts[-1].last)
