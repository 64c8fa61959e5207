"""The raw signal of one point's measurements, as it is held in memory until it goes into a clip."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from hi_daq.source import Block
from hi_edge.clips.clip import Part
from hi_edge.judging.monitor import Outcome
from hi_edge.messages import Reading

MOST_PIECES = 16
"""In a margin, or short measurements hours apart would hold a clip open for days."""
_LEAST_S = 0.25  # a scrap of a burst could not be judged when its clip is replayed


@dataclass(frozen=True)
class ClipPiece:
    """All or part of one point's measurement, with samples of shape (1, frames)."""

    block: Block
    reading: Reading
    follows: bool

    @classmethod
    def of(cls, outcome: Outcome) -> Self | None:
        """None if nothing was measured."""
        reading, analysis = outcome.reading, outcome.analysis
        if not (reading and analysis):
            return None
        signal = analysis.signal
        block = Block(
            signal.samples[None],
            signal.rate_hz,
            reading.time.timestamp(),
            full_scale=(signal.full_scale,) if signal.full_scale else None,
            units=(analysis.unit,),
        )
        return cls(block, reading, analysis.follows)

    def first(self, frames: int) -> Self:
        return self.cut(0, self._enough(frames))

    def last(self, frames: int) -> Self:
        spare = self.block.frames - self._enough(frames)
        # A whole row needs no copy, since every point keeps its row of the same measurements.
        return self.cut(spare) if spare > 0 else self

    def _enough(self, frames: int) -> int:
        return max(frames, round(_LEAST_S * self.block.rate_hz))

    def cut(self, start: int, stop: int | None = None) -> Self:
        """A copy, which lets go of the other points' rows of the measurement."""
        block = self.block
        samples = block.samples[:, start:stop].copy()
        time = block.time + start / block.rate_hz
        return replace(self, block=replace(block, samples=samples, time=time))

    def own(self) -> Self:
        """The piece in memory of its own, as it must be while it waits for the disk."""
        return self if self.block.samples.base is None else self.cut(0)

    def part(self) -> Part:
        reading, block = self.reading, self.block
        return Part(
            measurement=reading.measurement,
            time=block.time,
            frames=block.frames,
            group=reading.group,
            rpm=reading.rpm,
            follows=self.follows,
        )


class Margin(deque[ClipPiece]):
    """The latest pieces."""

    def __init__(self) -> None:
        super().__init__(maxlen=MOST_PIECES)

    def take(self, piece: ClipPiece, frames: int) -> None:
        """Add a piece, and let go of all but about that many frames."""
        self.append(piece.last(frames))
        while frames_of(self) - self[0].block.frames >= frames:
            self.popleft()
        if (excess := frames_of(self) - frames) > frames / 4:
            self[0] = self[0].last(self[0].block.frames - excess)


def frames_of(pieces: Iterable[ClipPiece]) -> int:
    return sum(piece.block.frames for piece in pieces)
