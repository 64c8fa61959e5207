"""Labelled recordings as the second paper takes them: raw windows, a fifth of them held out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hi_inference.paper_faults import WINDOW
from hi_inference.record import Floats
from hi_inference.signal import Signal
from hi_inference.verdicts import HEALTHY
from hi_train.errors import TrainError
from hi_train.papers.spool import Numbers, Spool, write_spool
from hi_train.recordings import Recording

MEASURE_S = 0.25
_TRAINING_SHARE = 0.8
_LEAST_WINDOWS = 20
_SHARED_BAND = 0.4  # of the lowest rate: below where either kind of filter sets in


@dataclass(frozen=True)
class SpooledRecordings:
    """Recordings on disk. Each array has one entry for each measurement."""

    spool: Spool
    recording: Numbers
    labels: NDArray[np.str_]
    held_out: NDArray[np.bool_]
    rms: Floats

    def deviation(self, numbers: Numbers) -> float:
        """The standard deviation of the healthy ones among those measurements."""
        healthy = numbers[self.labels[numbers] == HEALTHY]
        deviation = float(np.sqrt(np.mean(np.square(self.rms[healthy]))))
        if not deviation:
            raise TrainError("The healthy recordings are a flat line. Check their channel.")
        return deviation

    def draw(
        self, numbers: Numbers, deviation: float, most: int, chance: np.random.Generator
    ) -> tuple[Floats, Numbers]:
        """Up to `most` inputs of shape (n, 512, 1), and the number of each one's measurement."""
        windows, owners = self.spool.draw(numbers, WINDOW, most, chance)
        return (windows / np.float32(deviation))[..., None], owners


def check_classes(recordings: Sequence[Recording]) -> None:
    labels = sorted({recording.label for recording in recordings})
    if len(labels) < 2:
        raise TrainError(
            f"There is {f'only one class, {labels[0]!r},' if labels else 'no class'} to train on. "
            f"List `{HEALTHY}` recordings and at least one fault."
        )
    if HEALTHY not in labels:
        raise TrainError(
            f"No recording to train on has the label `{HEALTHY}`, and the paper scales every "
            "window by the healthy data. Add one."
        )


def halves(recording: Recording) -> tuple[Recording, Recording]:
    """The part to train on, and the last fifth."""
    start_s = recording.start_s or 0.0
    cut_s = start_s + _TRAINING_SHARE * recording.open().duration_s
    return replace(recording, end_s=cut_s), replace(recording, start_s=cut_s)


def spool_recordings(recordings: Sequence[Recording], folder: Path) -> SpooledRecordings:
    """Read each recording once. Mixed rates are brought to the lowest, and all to one band."""
    sources = [recording.open() for recording in recordings]
    rate_hz = min(source.rate_hz for source in sources)
    mixed = any(source.rate_hz != rate_hz for source in sources)
    for recording, source in zip(recordings, sources, strict=True):
        if source.duration_s * rate_hz < _LEAST_WINDOWS * WINDOW:
            raise TrainError(
                f"{recording.path} is too short: {source.duration_s:.3g} s, where training and "
                f"testing need {_LEAST_WINDOWS * WINDOW / rate_hz:.3g} s. Use a longer recording."
            )
    rows = []

    def signals() -> Iterator[Signal]:
        for number, recording in enumerate(recordings):
            for held_out, part in enumerate(halves(recording)):
                for signal in part.signals(MEASURE_S):
                    kept = _in_shared_band(signal, rate_hz) if mixed else signal
                    rows.append((number, recording.label, bool(held_out), kept.rms))
                    yield kept

    spool = write_spool(signals(), rate_hz, folder)
    return SpooledRecordings(spool, *map(np.array, zip(*rows, strict=True)))


def _in_shared_band(signal: Signal, rate_hz: float) -> Signal:
    """Without one band for all, a network could tell classes apart by their anti-alias filters."""
    from scipy.signal import butter, resample_poly, sosfiltfilt

    ratio = Fraction(rate_hz / signal.rate_hz).limit_denominator(1000)
    resampled = resample_poly(signal.centred, ratio.numerator, ratio.denominator)
    return Signal(sosfiltfilt(butter(8, 2 * _SHARED_BAND, output="sos"), resampled), rate_hz)
