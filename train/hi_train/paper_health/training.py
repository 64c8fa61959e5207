"""The first paper's two trainings, for its recipe and its studies. Imports TensorFlow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hi_inference.paper_health import WINDOW, Scaling, centred_windows, reconstruction_errors
from hi_inference.record import Floats
from hi_train.fitting.fit import Examples, Fitted, fit, predictor
from hi_train.paper_health.lives import Effort, SpooledLife, split
from hi_train.papers import networks
from hi_train.papers.spool import Numbers

_BATCH_SAMPLES = 64 * WINDOW
_SAMPLES_AT_ONCE = 1 << 17
_VALIDATION_PART = 4  # of an epoch's samples


@dataclass(frozen=True)
class LifeWithOnset:
    """A life with its initial fault."""

    life: SpooledLife
    onset: int

    def draw(
        self, scaling: Scaling, count: int, chance: np.random.Generator, *, held_out: bool = False
    ) -> tuple[Floats, Numbers]:
        """`count` inputs of each class, with their class: 0 is functional and 1 faulty."""
        inputs = [
            _draw(self.life, split(numbers)[held_out], scaling, WINDOW, count, chance)
            for numbers in self.life.labelled(self.onset)
        ]
        return np.concatenate(inputs), np.arange(2).repeat(count)


def fit_autoencoder(
    lives: Sequence[SpooledLife],
    scaling: Scaling,
    effort: Effort,
    build: Callable[[], Any] = networks.autoencoder,
    window: int = WINDOW,
) -> Fitted:
    """Train on the healthy hours. Batches and epochs hold as many samples at any window size."""
    groups = [(life, life.healthy) for life in lives]
    return _fit(build, groups, lambda x, _: (x, x), "autoencoder", scaling, effort, window)


def fit_classifier(labelled: Sequence[LifeWithOnset], scaling: Scaling, effort: Effort) -> Fitted:
    """Train on as many windows of each class and each life."""
    groups = [
        (each.life, split(numbers)[0])
        for each in labelled
        for numbers in each.life.labelled(each.onset)
    ]
    build = networks.health_classifier
    return _fit(build, groups, lambda x, group: (x, group % 2), "classifier", scaling, effort)


def error_curve(autoencoder: Any, life: SpooledLife, scaling: Scaling) -> Floats:
    """Each measurement's mean reconstruction error, over all its windows."""
    predict, window = predictor(autoencoder), autoencoder.input_shape[1]
    return _means(lambda inputs: reconstruction_errors(predict, inputs), life, scaling, window)


def hi_curve(
    classifier: Any, life: SpooledLife, scaling: Scaling, numbers: Numbers | None = None
) -> Floats:
    """The mean probability of being functional, of those measurements or of all."""
    predict = predictor(classifier)
    return _means(lambda inputs: predict(inputs)[:, 0], life, scaling, WINDOW, numbers)


def _means(
    of_windows: Callable[[Floats], Floats],
    life: SpooledLife,
    scaling: Scaling,
    window: int,
    numbers: Numbers | None = None,
) -> Floats:
    """Short measurements go through the network together, which saves most of the calls."""
    step = max(1, _SAMPLES_AT_ONCE // int(life.spool.frames.max()))
    numbers = np.arange(len(life.spool)) if numbers is None else numbers
    means: list[Any] = []
    for at in range(0, len(numbers), step):
        signals = life.spool.signals(numbers[at : at + step])
        windows = [centred_windows(signal, window) for signal in signals]
        values = of_windows(scaling(np.concatenate(windows)))
        means += map(np.mean, np.split(values, np.cumsum(list(map(len, windows)))[:-1]))
    return np.array(means, np.float32)


def _draw(
    life: SpooledLife,
    numbers: Numbers,
    scaling: Scaling,
    window: int,
    count: int,
    chance: np.random.Generator,
) -> Floats:
    """Exactly `count` inputs: too few are repeated."""
    windows, _ = life.spool.draw(numbers, window, count, chance)
    return scaling(np.resize(windows, (count, window)))


def _fit(
    build: Callable[[], Any],
    groups: Sequence[tuple[SpooledLife, Numbers]],
    examples: Callable[[Floats, Numbers], Examples],
    name: str,
    scaling: Scaling,
    effort: Effort,
    window: int = WINDOW,
) -> Fitted:
    """Train on as many windows of each group of measurements.

    `examples` makes inputs and targets of windows and the numbers of their groups.
    """
    lives = [life for life, _ in groups]
    trained, aside = zip(*(effort.divide(numbers) for _, numbers in groups), strict=True)

    def draw(sides: Sequence[Numbers], samples: int, chance: np.random.Generator) -> Examples:
        count = -(-samples // (window * len(sides)))
        present = [number for number, side in enumerate(sides) if len(side)]
        drawn = [_draw(lives[n], sides[n], scaling, window, count, chance) for n in present]
        return examples(np.concatenate(drawn), np.repeat(present, count))

    validation = None
    if any(map(len, aside)):
        samples = effort.epoch_samples // _VALIDATION_PART
        validation = draw(aside, samples, np.random.default_rng(effort.seed))
    return fit(
        build,
        lambda chance: [draw(trained, effort.epoch_samples, chance)],
        name=name,
        epochs=effort.epochs,
        seed=effort.seed,
        batch_size=max(1, _BATCH_SAMPLES // window),
        run=effort.checkpoints_in,
        source="".join({id(life): life.spool.path.name for life in lives}.values()),
        validation=validation,
    )
