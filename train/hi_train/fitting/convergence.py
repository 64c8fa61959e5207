"""When a network has been trained enough, by its loss on data that neither trains nor tests it."""

from dataclasses import dataclass, field

import numpy as np

LEAST_EPOCHS = 40
"""An autoencoder can stand still for a dozen epochs before it begins to learn."""

MOST_EPOCHS = 200
PATIENCE = 10
TOLERANCE = 0.01
RULE = (
    f"From epoch {LEAST_EPOCHS} on, a network has converged once {PATIENCE} epochs have lowered "
    f"its least validation loss by under {TOLERANCE:.0%} of the first epoch's. It keeps the "
    "weights of its best epoch."
)


@dataclass(frozen=True)
class Losses:
    """The mean loss in each epoch. `validation` is empty where the epochs were fixed."""

    training: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)

    @property
    def converged(self) -> bool:
        """By `RULE`. The first epoch sets the scale, since some losses fall towards 0."""
        if len(self.validation) < LEAST_EPOCHS:
            return False
        earlier = self.validation[:-PATIENCE]
        return min(earlier) - min(self.validation) <= TOLERANCE * earlier[0]

    @property
    def kept_epoch(self) -> int:
        """The epoch whose weights are kept, counted from 1."""
        return int(np.argmin(self.validation)) + 1 if self.validation else len(self.training)

    def summary(self) -> dict[str, str | float | None]:
        """A row of a table."""
        at, checked = self.kept_epoch - 1, bool(self.validation)
        return {
            "converged": ("yes" if self.converged else "no") if checked else "not checked",
            "epochs": len(self.training),
            "kept epoch": self.kept_epoch,
            "training loss": self.training[at],
            "validation loss": self.validation[at] if checked else None,
            "first validation loss": self.validation[0] if checked else None,
        }
