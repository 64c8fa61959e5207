"""What happens in a day, and when. Times are in seconds from its first measurement."""

from dataclasses import dataclass, field

import numpy as np

from benchmarks.plant_days.machines import Machine
from benchmarks.plant_days.noises import Noise

RUN_IN_S = 900
LEARN_S = 3600
LEARN_MEASUREMENTS = 30
# How long a story lasts, by the time from one measurement to the next.
_STORY_S = {1: 1000, 10: 3000, 30: 2.5 * 3600, 60: 6 * 3600, 600: 18 * 3600}


@dataclass(frozen=True)
class Operation:
    """How the machine runs.

    Attributes:
        gain_db: Over the healthy level at this speed.
        tilt_db: How much the highest frequency gains over the lowest.
    """

    rpm: float
    gain_db: float = 0.0
    tilt_db: float = 0.0
    loaded: bool = False


@dataclass
class Plan:
    """A story fills this in.

    Attributes:
        every_s: From one measurement to the next.
        learned_s: By when a monitor with default settings has its baseline.
        story_s: How long a healthy day goes on after that.
        onset_s: When a fault begins.
        change_s: When the new speed or load is first reached, in a story that has one.
        starts_s: When each of `operations` begins. The last one never ends.
        operations: None while the machine stands.
    """

    machine: Machine
    every_s: int
    chance: np.random.Generator
    learned_s: float = field(init=False)
    story_s: float = field(init=False)
    onset_s: float = field(init=False)
    change_s: float | None = None
    starts_s: list[float] = field(default_factory=list)
    operations: list[Operation | None] = field(default_factory=list)
    noises: list[Noise] = field(default_factory=list)

    def __post_init__(self) -> None:
        learn_s = max(LEARN_S, LEARN_MEASUREMENTS * self.every_s)
        self.learned_s = RUN_IN_S + learn_s + max(30, 3 * self.every_s)
        self.story_s = _STORY_S[self.every_s]
        self.onset_s = self.at(0.2, 0.5)

    @property
    def end_s(self) -> float:
        return self.learned_s + self.story_s

    @property
    def horizon_s(self) -> float:
        """Up to here a story repeats itself, since a faulty day may outlast a healthy one."""
        return self.end_s + 200 * self.every_s

    def at(self, earliest: float, latest: float) -> float:
        """A random time between these shares of the story."""
        return self.learned_s + self.story_s * self.chance.uniform(earliest, latest)

    def run(self, start_s: float, operation: Operation | None) -> None:
        self.starts_s.append(start_s)
        self.operations.append(operation)

    def add_noise(
        self, kind: str, level_db: float, start_s: float = -np.inf, end_s: float = np.inf
    ) -> None:
        self.noises.append(Noise(kind, level_db, int(self.chance.integers(2**31)), start_s, end_s))
