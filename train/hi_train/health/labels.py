"""Weak labels for the `default` health recipe: from a life to its healthy and faulty stretches."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation, median_filter, uniform_filter1d

from hi_inference.baseline import Baseline
from hi_inference.contrast import contrast
from hi_inference.evidence import CELLS, Evidence, cells
from hi_inference.learning_times import LEAST_MEASUREMENTS, LearningTimes
from hi_inference.record import Floats
from hi_train.errors import TrainError
from hi_train.health.examples import LifeExcerpt, evidence_of
from hi_train.health.phases import Phases
from hi_train.health.targets import UNKNOWN, Example
from hi_train.lives import RecordedLife
from hi_train.progress import say

FAULTY_ERROR = 1.0
"""The autoencoder's error, in units of `ERROR_DB`, from which a stretch is faulty."""

ERROR_DB = 8.0

HEALTHY, FAULTY, UNSURE = 0, 1, -1

_CHANGE_PENALTY = 0.3
_MOST_CHANGE_POINTS = 2000
_STRETCHES = 4  # of each class, from one life
_STRETCH_FRAMES = 1 << 17
_GAP = 5


@dataclass(frozen=True)
class Course:
    """A life's rise over its own baseline.

    Attributes:
        start: The rise of the baseline's `start_numbers` in `ERROR_DB`, shape (m, CELLS).
        numbers: The measurements after the baseline, shape (n,), with their `running_s`, their
            `evidence` and their `rise`.
    """

    life: RecordedLife
    baseline: Baseline
    start_numbers: NDArray[np.intp]
    start: Floats
    numbers: NDArray[np.intp]
    running_s: NDArray[np.float64]
    evidence: list[Evidence]
    rise: Floats

    @property
    def severity_db(self) -> Floats:
        pairs = ((each, self.baseline.nearest(each)) for each in self.evidence)
        rises_db = [state.severity_db(each.bands_db) for each, state in pairs if state]
        return np.asarray(median_filter(np.array(rises_db, np.float32), _GAP).clip(min=0))


@dataclass(frozen=True)
class LabelledCourse:
    """A course with the autoencoder's error and the weak label of each measurement, shape (n,)."""

    course: Course
    error: Floats
    labels: NDArray[np.int8]

    @property
    def onset_s(self) -> float | None:
        faulty_s = self.course.running_s[self.labels == FAULTY]
        return round(float(faulty_s[0]), 3) if len(faulty_s) else None

    def contrasts(self) -> Iterator[Floats]:
        """Each measurement as the edge would see it, with a baseline that follows the healthy."""
        course, baseline = self.course, self.course.baseline
        steps_s = np.diff(course.running_s, prepend=course.running_s[0])
        for at, evidence in enumerate(course.evidence):
            yield contrast(evidence, baseline.nearest(evidence))
            if self.labels[at] == HEALTHY:
                clock = {"running_s": course.running_s[at], "step_s": steps_s[at]}
                baseline = baseline.taught(evidence, number=at, **clock)

    @cached_property
    def parts(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """The measurements to train on, and those held out: the middle fifth of each class."""
        held = np.zeros(len(self.labels), bool)
        for label in (HEALTHY, FAULTY):
            rows = np.flatnonzero(self.labels == label)
            held[rows[len(rows) * 2 // 5 : len(rows) * 3 // 5 + 1]] = True
        return (self.labels != UNSURE) & ~binary_dilation(held, iterations=_GAP), held

    @property
    def failing(self) -> NDArray[np.bool_]:
        """Faulty even in the lower bands, which no hose lifts first. This need not last."""
        lower = self.course.rise[:, : CELLS // 2].max(axis=1)
        return np.asarray((self.labels == FAULTY) & (lower >= FAULTY_ERROR))

    def examples(self) -> Iterator[Example]:
        """One for each measurement."""
        for seen, label, failing, error in zip(
            self.contrasts(), self.labels, self.failing, self.error, strict=True
        ):
            # Where a faint rise turns into friction is for the made-up examples to say.
            healthy = 0, 0, 0 if error < FAULTY_ERROR / 2 else UNKNOWN, UNKNOWN, UNKNOWN
            faulty = UNKNOWN, UNKNOWN, UNKNOWN, 1 if failing else UNKNOWN, 1
            yield seen, faulty if label == FAULTY else healthy

    def stretches(self) -> tuple[list[LifeExcerpt], list[LifeExcerpt]]:
        """Samples of its health and of its failure, none of them held out."""
        course, (taught, _) = self.course, self.parts
        classes = (
            np.append(course.start_numbers, course.numbers[taught & (self.labels == HEALTHY)]),
            course.numbers[taught & self.failing],
        )
        owners = {
            number: (kind, part)
            for kind, numbers in enumerate(classes)
            for part, own in enumerate(np.array_split(numbers, _STRETCHES))
            for number in own.tolist()
        }
        rows: dict[tuple[int, int], list[Floats]] = defaultdict(list)
        for number, (_, signal) in enumerate(course.life.measurements()):
            if number in owners and sum(map(len, rows[owners[number]])) < _STRETCH_FRAMES:
                rows[owners[number]].append(signal.samples[:_STRETCH_FRAMES].copy())
        found: tuple[list[LifeExcerpt], list[LifeExcerpt]] = [], []
        for (kind, _), own in rows.items():
            frames = min(map(len, own))
            found[kind].append(
                LifeExcerpt(course.life.rate_hz, np.array([r[:frames] for r in own]))
            )
        return found


def read_course(life: RecordedLife, run_in_s: float | None, learn_s: float | None) -> Course:
    """Stream a life through the edge's own front end and baseline, keeping only its evidence."""
    say(f"Reading {life.name}")
    phases, rows = Phases(LearningTimes(run_in_s, learn_s)), []
    for time_s, signal in life.measurements():
        heard = evidence_of(signal)
        rows.append((phases.hear(time_s, signal, heard), phases.running_s, heard))
    for note in life.notes:
        say(note)
    (phase, running_s, evidence), baseline = zip(*rows, strict=True), phases.baseline
    learning, later = (np.flatnonzero(np.array(phase) == each) for each in ("learning", "running"))
    if len(later) < LEAST_MEASUREMENTS:
        raise TrainError(
            f"Life {life.name} is too short: of its {len(rows)} measurements in {time_s:g} s, "
            f"{phase.count('stopped')} are of a stopped machine, {len(learning)} fall in the "
            f"learning time and {len(later)} after it, and each of those needs "
            f"{LEAST_MEASUREMENTS}. Change --run-in and --learn, or leave this life out."
        )

    def rise(numbers: NDArray[np.intp]) -> Floats:
        pairs = ((evidence[at], baseline.nearest(evidence[at])) for at in numbers)
        rises_db = [state.rise_db(each.bands_db) for each, state in pairs if state]
        return np.asarray(uniform_filter1d(cells(np.array(rises_db)), 3) / ERROR_DB)

    clock_s, kept = np.array(running_s)[later], [evidence[at] for at in later]
    return Course(life, baseline, learning, rise(learning), later, clock_s, kept, rise(later))


def rise_error(reconstruct: Callable[[Floats], Floats], rise: Floats) -> Floats:
    """The most by which each row exceeds its reconstruction, shape (n,).

    Falls are no wear, and a huge rise says no more than a plain one.
    """
    return np.asarray((rise - reconstruct(rise)).max(axis=1).clip(0, 2 * FAULTY_ERROR))


def weak_labels(error: Floats) -> NDArray[np.int8]:
    """Cut a life at the change points of its error, and label each stretch by its median.

    A quiet stretch after the first faulty one is unsure: the bearing has not healed, but nothing
    in its measurements shows that.
    """
    import ruptures

    stride = -(-len(error) // _MOST_CHANGE_POINTS)
    search = ruptures.KernelCPD("linear", min_size=2).fit(error[::stride].astype(np.float64))
    ends = np.array([0, *search.predict(pen=_CHANGE_PENALTY)]) * stride
    labels = np.full(len(error), HEALTHY, np.int8)
    for begin, end in pairwise(ends):
        if np.median(error[begin:end]) >= FAULTY_ERROR:
            labels[begin:end], labels[end:] = FAULTY, UNSURE
    return labels
