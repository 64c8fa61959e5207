"""A life divided as the first paper divides it: run-in, healthy hour, and the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hi_daq.duration import format_duration
from hi_inference.paper_health import Scaling
from hi_inference.record import Floats
from hi_inference.signal import USABLE_BAND, Signal
from hi_train.errors import TrainError
from hi_train.lives import RecordedLife
from hi_train.paper_health.onsets import find_onset
from hi_train.papers.schedule import Schedule
from hi_train.papers.spool import Numbers, Spool, write_spool
from hi_train.progress import say

# As published, and by the clock: the paper knows no stops.
RUN_IN_S = 900.0
LEARN_S = 3600.0
EPOCHS = 20

_LEAST_A_SIDE = 4  # of an onset: enough to hold one measurement out
_LEAST_AFTER_LEARNING = 10
_FINAL_FAILURE = 0.1  # the share of the faulty stretch
_BANDS = 8


@dataclass(frozen=True)
class Effort(Schedule):
    """Each epoch draws its samples afresh, however long the lives are."""

    epoch_samples: int = 1 << 20


@dataclass(frozen=True)
class SpooledLife:
    """A life on disk. Measurements count from 0, as in a replay.

    Attributes:
        learn_from: The first measurement after the run-in.
        learn_to: The first measurement after the healthy hour.
        extremes: The least and the greatest sample of the healthy hour.
        levels_db: Each measurement's level in a few equal bands, shape (n, bands).
    """

    name: str
    spool: Spool
    times_s: NDArray[np.float64]
    learn_from: int
    learn_to: int
    extremes: tuple[float, float]
    levels_db: Floats

    @property
    def healthy(self) -> Numbers:
        return np.arange(self.learn_from, self.learn_to)

    @property
    def hours(self) -> NDArray[np.float64]:
        return self.times_s / 3600

    def onset(self, levels_db: Floats, method: str = "pelt") -> int | None:
        """Where a curve over the whole life begins to rise."""
        found = find_onset(levels_db[self.learn_from :], len(self.healthy), method)
        return None if found is None else self.learn_from + found

    def can_label(self, onset: int) -> bool:
        return self.learn_to + _LEAST_A_SIDE <= onset <= len(self.spool) - _LEAST_A_SIDE

    def check_onset(self, onset: int) -> None:
        if not self.can_label(onset):
            raise TrainError(
                f"Life {self.name} has its onset at measurement {onset}, and to learn both states "
                f"it must lie from {self.learn_to + _LEAST_A_SIDE} to "
                f"{len(self.spool) - _LEAST_A_SIDE}. Shorten --run-in and --learn if it is early, "
                "and cut shorter measurements with --measure if it is late."
            )

    def labelled(self, onset: int) -> tuple[Numbers, Numbers]:
        """The functional and the faulty measurements, less the healthy hour and final failure."""
        final = max(1, round(_FINAL_FAILURE * (len(self.spool) - onset)))
        return np.arange(self.learn_to, onset), np.arange(onset, len(self.spool) - final)


def spool_life(
    life: RecordedLife, folder: Path, run_in_s: float | None, learn_s: float | None
) -> SpooledLife:
    """Read a life once, and refuse it if it is too short."""
    run_in_s = RUN_IN_S if run_in_s is None else run_in_s
    learn_s = LEARN_S if learn_s is None else learn_s
    edges_hz = tuple(np.linspace(0, USABLE_BAND * life.rate_hz, _BANDS + 1))
    surveyed: list[Any] = []

    def signals() -> Iterator[Signal]:
        for time_s, signal in life.measurements():
            span = signal.centred.min(), signal.centred.max()
            surveyed.append((time_s, span, signal.band_levels(edges_hz)))
            yield signal

    say(f"Reading {life.name}")
    spool = write_spool(signals(), life.rate_hz, folder)
    for note in life.notes:
        say(f"{life.name}: {note}")
    times_s, spans, levels_db = map(np.array, zip(*surveyed, strict=True))
    start, end = map(int, np.searchsorted(times_s, [run_in_s, run_in_s + learn_s]))
    if len(times_s) - end < _LEAST_AFTER_LEARNING:
        raise TrainError(
            f"Life {life.name} is too short: {len(times_s)} measurements over "
            f"{format_duration(times_s[-1])}. It needs {_LEAST_AFTER_LEARNING} more after a run-in "
            f"of {format_duration(run_in_s)} and {format_duration(learn_s)} of learning. "
            "Shorten --run-in and --learn, or give the files' spacing with --interval."
        )
    if start == end or not spans[start:end].any():
        raise TrainError(
            f"Life {life.name} has no signal in the {format_duration(learn_s)} after its run-in. "
            "Check the channel, or lengthen --learn."
        )
    extremes = float(spans[start:end].min()), float(spans[start:end].max())
    return SpooledLife(life.name, spool, times_s, start, end, extremes, levels_db)


def check_wear(life: SpooledLife) -> None:
    """Refuse, before any training, a life in which no band ever rises."""
    if all(life.onset(band) is None for band in life.levels_db.T):
        raise TrainError(
            f"Life {life.name} has no onset: no band of its spectrum rises and stays risen after "
            "the healthy start. Leave it out, or add the recordings up to its failure."
        )


def check_one_rate(lives: Sequence[RecordedLife]) -> None:
    for life in lives:
        if life.rate_hz != lives[0].rate_hz:
            raise TrainError(
                f"Life {life.name} has a rate of {life.rate_hz:g} Hz, and {lives[0].name} of "
                f"{lives[0].rate_hz:g} Hz. The paper's networks fit one rate: take them apart."
            )


def healthy_scaling(lives: Sequence[SpooledLife], method: Any) -> Scaling:
    extremes = [value for life in lives for value in life.extremes]
    return Scaling(method=method, low=min(extremes), high=max(extremes))


def running_deviation(hi: Floats) -> Floats:
    """The RSD, the paper's equation 4: the sample standard deviation of all values so far."""
    values, counts = hi.astype(np.float64) - hi[0], np.arange(1, len(hi) + 1)
    squares = np.cumsum(values**2) - np.cumsum(values) ** 2 / counts
    return np.asarray(np.sqrt(squares.clip(min=0) / (counts - 1).clip(min=1)), np.float32)


def split(numbers: Numbers) -> tuple[Numbers, Numbers]:
    """Measurements to train on, and a fifth to hold out, in up to four unbroken stretches."""
    held = np.arange(len(numbers)) * min(20, len(numbers)) // len(numbers) % 5 == 2
    return numbers[~held], numbers[held]
