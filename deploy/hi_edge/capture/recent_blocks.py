"""The card's latest blocks, for whoever cannot wait for a whole measurement."""

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from hi_daq.source import Block

_KEPT_S = 2.0
_MOST_KEPT = 200
_WANTED_S = 3.0  # for how long after a look blocks are kept


@dataclass(frozen=True)
class RecentBlock:
    """A block, its place in the stream, and when it came by the monotonic clock."""

    number: int
    time: float
    block: Block


class RecentBlocks:
    """Keeps the last seconds while anyone looks. The capture neither copies nor waits for it."""

    def __init__(self) -> None:
        self._kept: tuple[RecentBlock, ...] = ()
        self._count = 0
        self._wanted_until = -math.inf

    def passing(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """The same blocks, on the capture's thread."""
        for block in blocks:
            self._count += 1
            if (now := time.monotonic()) < self._wanted_until:
                most = min(_MOST_KEPT, math.ceil(_KEPT_S / max(block.duration_s, 1e-3)))
                self._kept = (*self._kept, RecentBlock(self._count, now, block))[-most:]
            else:
                self._kept = ()
            yield block
            del block  # or it would stay in memory beside the next

    def after(self, number: int) -> list[RecentBlock]:
        """What has come since the block of that number, for any thread."""
        self._wanted_until = time.monotonic() + _WANTED_S
        return [each for each in self._kept if each.number > number]
