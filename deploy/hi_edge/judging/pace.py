"""How much of the machine's time each measurement stands for."""

import math
from dataclasses import dataclass

from hi_daq.source import Block

MOST_OF_IT = 0.6
"""A rise that fills this much of a short recording, or of a visit, has lasted."""


@dataclass(frozen=True)
class TimeStep:
    """One measurement's place in time.

    Attributes:
        seconds: Since the one before.
        patience_s: The longest that a rise can be waited for.
        alone: Whether it is a whole visit, far in time from any other measurement.
    """

    seconds: float
    patience_s: float = math.inf
    alone: bool = False


class RecordedPace:
    """Follows the times of recordings."""

    def __init__(self) -> None:
        self._last: float | None = None
        self._visit_began: float | None = None

    def step(self, block: Block) -> TimeStep:
        seconds = 0 if self._last is None else max(0, block.time - self._last)
        began = block.time if self._visit_began is None else self._visit_began
        self._last, self._visit_began = block.time, None if block.ends_visit else began
        if not block.ends_visit:
            return TimeStep(seconds)
        visit_s = block.time - began + block.duration_s
        alone = began == block.time
        return TimeStep(max(seconds, visit_s * alone), MOST_OF_IT * visit_s, alone)
