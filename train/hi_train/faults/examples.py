"""The default fault recipe's examples, in folds that share no sample."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from hi_inference.fault_features import SAME_RATE, fault_features
from hi_inference.record import Floats
from hi_inference.signal import MIN_FRAMES, USABLE_BAND, Signal
from hi_train.errors import TrainError
from hi_train.progress import track
from hi_train.recordings import Recording

FOLDS = 5
HELD_OUT = FOLDS - 1
"""The fold that neither the model nor its limits see: the end of each recording."""

_LENGTHS = 5
_SHORT_FRAMES = 512
_LONGEST_S = 0.25
_SHARED_BAND = 0.4  # above this share of the rate, converters and decimators differ
_EXCERPT_S = 1.0
_MOST_EXCERPTS = 100
_STRETCHES = 120  # of each length from a recording, or two from each excerpt if that is more

Numbers = NDArray[np.intp]


@dataclass(frozen=True)
class Examples:
    """Features of shape (n, FEATURES), and for each row the numbers of what it came from."""

    features: Floats
    label: Numbers
    recording: Numbers
    condition: Numbers
    fold: Numbers
    length: Numbers

    def where(self, chosen: NDArray[np.bool_]) -> "Examples":
        return Examples(*(getattr(self, field.name)[chosen] for field in fields(self)))


@dataclass(frozen=True)
class Legend:
    """What the examples' numbers stand for. `rates_hz` rises, and the first is the model's."""

    classes: tuple[str, ...]
    conditions: tuple[str, ...]
    rates_hz: tuple[float, ...]
    top_hz: float
    stretch_frames: tuple[int, ...]


@dataclass(frozen=True)
class _Cut:
    """A recording as equal excerpts. If there is only one, it goes whole into `fold`."""

    recording: Recording
    duration_s: float
    excerpts: int
    fold: int = 0

    @property
    def excerpt_s(self) -> float:
        return self.duration_s / self.excerpts


def read_examples(recordings: list[Recording]) -> tuple[Examples, Legend]:
    """Stream each recording once. However long it is, it gives a bounded number of examples."""
    classes = tuple(sorted({recording.label for recording in recordings}))
    if len(classes) < 2:
        raise TrainError(
            f"Every recording has the label {classes[0]!r}. Add recordings of a second class, "
            "such as `healthy` beside a fault."
        )
    sources = [recording.open() for recording in recordings]
    rates_hz = tuple(sorted({source.rate_hz for source in sources}))
    cuts = _cuts(recordings, [source.duration_s for source in sources])
    legend = Legend(
        classes,
        tuple(sorted({recording.condition or "" for recording in recordings})),
        rates_hz,
        rates_hz[0] * (USABLE_BAND if rates_hz[-1] / rates_hz[0] <= SAME_RATE else _SHARED_BAND),
        _stretch_frames(cuts, classes, rates_hz[0]),
    )
    features, numbers = [], []
    for number, cut in enumerate(track(cuts, "recordings", len(cuts))):
        label = classes.index(cut.recording.label)
        condition = legend.conditions.index(cut.recording.condition or "")
        for row, fold, length in _rows(cut, legend):
            features.append(row)
            numbers.append((label, number, condition, fold, length))
    return Examples(np.array(features), *np.transpose(numbers)), legend


def _cuts(recordings: list[Recording], durations_s: list[float]) -> list[_Cut]:
    """Clips too short to cut are dealt whole, if their class can fill the folds without cutting."""
    pieces: Counter[str] = Counter()
    short = [duration_s < FOLDS * _LONGEST_S for duration_s in durations_s]
    for recording, is_short in zip(recordings, short, strict=True):
        pieces[recording.label] += 1 if is_short else FOLDS
    deal = {label: itertools.cycle(range(FOLDS)) for label in pieces}
    # Each condition's first clip is dealt first, and so is trained on.
    seen: defaultdict[object, Iterator[int]] = defaultdict(itertools.count)
    ranks = [next(seen[recording.label, recording.condition]) for recording in recordings]
    folds = {
        n: next(deal[recordings[n].label])
        for n in sorted(range(len(recordings)), key=ranks.__getitem__)
        if short[n] and pieces[recordings[n].label] >= FOLDS
    }
    return [
        _Cut(recording, duration_s, 1, folds[n])
        if n in folds
        else _Cut(recording, duration_s, FOLDS * math.ceil(duration_s / _EXCERPT_S / FOLDS))
        for n, (recording, duration_s) in enumerate(zip(recordings, durations_s, strict=True))
    ]


def _stretch_frames(cuts: list[_Cut], classes: tuple[str, ...], rate_hz: float) -> tuple[int, ...]:
    """Lengths from the shortest measurement to the longest that every class has in every fold."""
    longest = round(_LONGEST_S * rate_hz)
    for label, fold in itertools.product(classes, range(FOLDS)):
        own = [
            cut.excerpt_s
            for cut in cuts
            if cut.recording.label == label and (cut.excerpts > 1 or cut.fold == fold)
        ]
        longest = min(longest, round(max(own) * rate_hz))
        if longest < _SHORT_FRAMES:
            raise TrainError(
                f"The recordings of {label!r} are too short to train and test on. Give one of at "
                f"least {FOLDS * _SHORT_FRAMES / rate_hz:.2g} s; a few seconds are better."
            )
    return (MIN_FRAMES, *sorted(set(map(round, np.geomspace(_SHORT_FRAMES, longest, _LENGTHS)))))


def _rows(cut: _Cut, legend: Legend) -> Iterator[tuple[Floats, int, int]]:
    """The features, fold and length of stretches spread evenly over a recording."""
    rate_hz = legend.rates_hz[0]
    stride = math.ceil(cut.excerpts / _MOST_EXCERPTS)
    most = max(2, _STRETCHES * stride // cut.excerpts)
    for index, excerpt in itertools.islice(_excerpts(cut), 0, None, stride):
        fold = cut.fold + min(index * FOLDS // cut.excerpts, HELD_OUT)
        for length, frames in enumerate(legend.stretch_frames):
            for stretch in _stretches(excerpt, frames / rate_hz, most):
                yield fault_features(stretch, rate_hz, legend.top_hz, frames), fold, length


def _excerpts(cut: _Cut) -> Iterator[tuple[int, Signal]]:
    for index, excerpt in enumerate(cut.recording.signals(cut.excerpt_s)):
        if np.ptp(excerpt.samples) == 0:
            at_s = (cut.recording.start_s or 0) + index * cut.excerpt_s
            raise TrainError(
                f"{cut.recording.path} is a flat line at {at_s:.1f} s. Check its `channel`, or "
                "leave that stretch out with `start_s` and `end_s`."
            )
        yield index, excerpt


def _stretches(excerpt: Signal, stretch_s: float, most: int) -> Iterator[Signal]:
    """Neighbours overlap by at most three quarters."""
    size = round(stretch_s * excerpt.rate_hz)
    spare = len(excerpt.samples) - size
    if spare >= -size // 100:  # an excerpt may be a few samples short, through rounding
        spare = max(spare, 0)
        for start in np.linspace(0, spare, min(most, 1 + 4 * spare // size), dtype=int):
            yield Signal(excerpt.samples[start : start + size], excerpt.rate_hz)
