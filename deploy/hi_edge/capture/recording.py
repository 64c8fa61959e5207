"""Recording an unbroken stretch of a card's signal."""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from hi_daq.errors import CardLostError
from hi_daq.source import Block, Source
from hi_daq.wav import Written, write_wav
from hi_edge.capture.card import open_card
from hi_edge.config.settings import Config
from hi_edge.errors import EdgeError


def unbroken(card: Source, seconds: float) -> Iterator[Block]:
    """The card's first `seconds`. Raises `CardLostError` in place of a block that follows a gap."""
    left = round(seconds * card.rate_hz)
    for block in card.blocks():
        if block.lost:
            raise CardLostError(
                f"The card lost {block.lost} frames. Lower the rate or the computer's load."
            )
        yield replace(block, samples=block.samples[:, :left])
        if (left := left - block.frames) <= 0:
            return


def record_card(
    config: Config, channels: Sequence[str] | None, path: Path, seconds: float
) -> tuple[Written, tuple[int, ...]]:
    """Write a new WAV file, and return what it holds and from which of the card's channels.

    What came before an interruption or the card's failure is kept. Call it on the main thread.
    """
    if path.suffix.lower() != ".wav":
        raise EdgeError(f"A recording is a WAV file. End the name {path} with .wav.")
    if path.exists():
        raise EdgeError(f"{path} exists already. Choose another name, or remove it.")
    interrupted = threading.Event()
    failures: list[CardLostError] = []

    def kept(card: Source, rows: list[int]) -> Iterator[Block]:
        begun = False
        try:
            for block in unbroken(card, seconds):
                if not begun:  # until now there was nothing to keep, and a signal ended the wait
                    for number in (signal.SIGINT, signal.SIGTERM):
                        signal.signal(number, lambda *_: interrupted.set())
                yield _rows_of(block, rows)
                begun = True
                if interrupted.is_set():
                    return
        except CardLostError as error:
            if not begun:
                raise
            failures.append(error)

    with closing(open_card(config, channels, continuous=True)) as card:
        # In the card's own order, a tachometer has the same number in a replay as it has live.
        numbers = tuple(sorted(card.channels)) if config.tach_channels else card.channels
        written = write_wav(path, kept(card, [card.channels.index(n) for n in numbers]))
    if failures:
        raise EdgeError(f"{failures[0]} {path} holds the {written.duration_s:.2f} s before that.")
    return written, numbers


def _rows_of(block: Block, rows: list[int]) -> Block:
    full_scale = block.full_scale and tuple(block.full_scale[row] for row in rows)
    units = block.units and tuple(block.units[row] for row in rows)
    return replace(block, samples=block.samples[rows], full_scale=full_scale, units=units)
