"""How long a paper's network trains, and on which measurements it is validated."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hi_train.papers.spool import Numbers


@dataclass(frozen=True)
class Schedule:
    """How long a paper's network trains.

    Attributes:
        to_convergence: Set data aside to validate on, and take `epochs` as the most.
        checkpoints_in: A folder, so that the training can resume.
    """

    epochs: int
    seed: int
    to_convergence: bool = False
    checkpoints_in: Path | None = None

    def divide(self, numbers: Numbers) -> tuple[Numbers, Numbers]:
        """The measurements to train on, and those to validate on."""
        return set_aside(numbers) if self.to_convergence else (numbers, numbers[:0])


def set_aside(numbers: Numbers) -> tuple[Numbers, Numbers]:
    """Measurements to train on, and a tenth to validate on, in up to four unbroken stretches.

    Of two or more, each side gets some. A lone one is trained on.
    """
    count = len(numbers)
    aside = np.arange(count) * min(40, count) // count % 10 == np.clip(count - 1, 1, 5)
    return numbers[~aside], numbers[aside]
