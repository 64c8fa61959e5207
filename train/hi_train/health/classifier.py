"""Training the default health classifier: first on made-up machines, then with real lives.

The first stage reads no recording and is the same for everyone, so its result is shipped.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from hi_inference.record import Floats
from hi_train.health.examples import LifeExcerpt, machine_examples
from hi_train.health.labels import FAULTY, HEALTHY, LabelledCourse
from hi_train.health.targets import Example
from hi_train.progress import track

if TYPE_CHECKING:
    from hi_train.fitting.fit import Fitted

FIRST_STAGE = Path(__file__).with_name("first-stage.npz")

_FIRST_EPOCHS = 22
_MACHINES_AN_EPOCH = 160  # so that a short training makes few examples, and a long one many
_REAL_MACHINES = 0.4
_REAL_EXAMPLES = 0.08
_BATCH = 256
_PIECE = 1 << 14
_CALIBRATION = 4096

Table = tuple[NDArray[np.float16], Floats]
"""Inputs and their targets, a row for each example."""


def first_stage(out: Path, seed: int) -> Path:
    """Train on made-up machines alone, and return the file of weights that is left in `out`."""
    from hi_train.fitting.fit import save_weights

    made = _made_up([], [], _FIRST_EPOCHS * _MACHINES_AN_EPOCH, (seed, 1))
    fitted = _fit("first stage", made, [], None, out, seed, _FIRST_EPOCHS)
    save_weights(fitted.model, out / FIRST_STAGE.name)
    return out / FIRST_STAGE.name


def second_stage(
    labelled: list[LabelledCourse], start: Path, out: Path, seed: int, epochs: int
) -> tuple["Fitted", Table, NDArray[np.float16]]:
    """Go on with the lives. Returns the model, their held-out examples, and inputs of all kinds."""
    real, held = _real(labelled)
    healthy, worn = zip(*(each.stretches() for each in labelled), strict=True)
    made = _made_up([*chain(*healthy)], [*chain(*worn)], epochs * _MACHINES_AN_EPOCH, (seed, 2))
    fitted = _fit("classifier", made, real, start, out, seed, epochs)
    return fitted, held, made[0][:: -(-len(made[0]) // _CALIBRATION)]


def _fit(
    name: str, made: Table, real: list[Table], start: Path | None, out: Path, seed: int, epochs: int
) -> "Fitted":
    from hi_train.fitting.fit import fit
    from hi_train.health.networks import classifier

    def examples(chance: np.random.Generator) -> Iterator[Table]:
        for rows in np.array_split(chance.permutation(len(made[0])), -(-len(made[0]) // _PIECE)):
            # As many from a short life or stretch as from a long one.
            count = round(_REAL_EXAMPLES * len(rows) / max(1, len(real)))
            picks = [(made, rows), *((t, chance.integers(len(t[0]), size=count)) for t in real)]
            inputs, targets = (np.concatenate([t[n][at] for t, at in picks]) for n in (0, 1))
            yield inputs, targets

    steps = round(epochs * len(made[0]) * (1 + _REAL_EXAMPLES * bool(real)) / _BATCH)
    return fit(
        lambda: classifier(steps, start),
        examples,
        name=name,
        epochs=epochs,
        seed=seed,
        batch_size=_BATCH,
        run=out,
    )


def _real(labelled: list[LabelledCourse]) -> tuple[list[Table], Table]:
    """A table of each life's healthy examples and one of its faulty ones, and all held out."""
    tables, held = [], []
    for each in labelled:
        (inputs, targets), (taught, kept) = _table(list(each.examples())), each.parts
        chosen = (taught & (each.labels == label) for label in (HEALTHY, FAULTY))
        tables += [(inputs[rows], targets[rows]) for rows in chosen if rows.any()]
        held.append((inputs[kept], targets[kept]))
    inputs, targets = map(np.concatenate, zip(*held, strict=True))
    return tables, (inputs, targets)


def _made_up(
    healthy: list[LifeExcerpt], worn: list[LifeExcerpt], machines: int, seed: tuple[int, int]
) -> Table:
    """Each machine has a seed of its own, so the examples do not depend on the number of cores."""
    from joblib import Parallel, delayed

    real = _REAL_MACHINES * machines * bool(healthy)
    tables = Parallel(n_jobs=-1, return_as="generator")(
        delayed(_machine_table)(
            (*seed, n),
            healthy[n % len(healthy)] if n < real else None,
            worn[n // 2 % len(worn)] if worn else None,
        )
        for n in range(machines)
    )
    inputs, targets = zip(*track(tables, "made-up machines", machines), strict=True)
    return np.concatenate(inputs), np.concatenate(targets)


def _machine_table(
    seed: Sequence[int], background: LifeExcerpt | None, worn: LifeExcerpt | None
) -> Table:
    return _table(machine_examples(seed, background, worn))


def _table(examples: Sequence[Example]) -> Table:
    inputs, targets = zip(*examples, strict=True)
    return np.array(inputs, np.float16), np.array(targets, np.float32)
