"""Analysing a replay's measurements on several cores.

Threads would queue for the interpreter between NumPy's many short calls, and gain next to nothing.
So the work goes to forked processes, which find the samples in shared memory.
"""

import mmap
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle
from multiprocessing.connection import Connection

import numpy as np

from hi_daq.errors import DaqError
from hi_daq.source import Samples
from hi_edge.judging.analysis import Analysis, signal_of
from hi_edge.judging.shafts import Measurement
from hi_edge.offline.forked import Forked, process_count, received
from hi_inference.errors import InferenceError
from hi_inference.signal import Signal

Analyse = Callable[[Signal, float | None], Analysis]
"""Takes a signal and its own of the measurement's `tops_hz`."""

_SLOTS_A_WORKER = 3
_BATCH_SAMPLES = 1 << 19
_BATCH_ROWS = 32
_AHEAD_SAMPLES = 1 << 22
_SLOT_SAMPLES = 1 << 24  # only the pages that are written take memory

_Row = tuple[Measurement, int]


@dataclass(frozen=True)
class _Task:
    """A signal, by its place in a slot."""

    place: slice
    top_hz: float | None
    rate_hz: float
    full_scale: float | None


class Workers:
    """Start them before any thread or connection, of which a fork would take a copy.

    With none, the caller does the work itself. The results are the same.
    """

    def __init__(self, analyse: Analyse, *, forks: bool = True) -> None:
        count = process_count() if forks else 0
        self._analyse = analyse
        self._slots = [
            np.frombuffer(mmap.mmap(-1, 4 * _SLOT_SAMPLES), np.float32)
            for _ in range(count * _SLOTS_A_WORKER)
        ]
        self._forked = Forked(self._work, count)
        self._pipes, self.close = self._forked.pipes, self._forked.close

    def analysed(
        self, measurements: Iterable[Measurement]
    ) -> Iterator[tuple[Measurement, list[Analysis]]]:
        """Each measurement with the analysis of each of its rows, in order."""
        analyses = []
        for measurement, analysis in self._results(_batches(measurements)):
            analyses.append(analysis)
            if len(analyses) == len(measurement.tops_hz):
                yield measurement, analyses
                analyses = []

    def _results(self, batches: Iterator[list[_Row]]) -> Iterator[tuple[Measurement, Analysis]]:
        sent: deque[tuple[Connection, list[_Row]]] = deque()
        turns = zip(cycle(range(len(self._slots))), cycle(self._pipes))
        failure = None
        try:
            for batch in batches:
                here = not self._slots or _size(batch) > _SLOT_SAMPLES
                while sent and (here or len(sent) == len(self._slots) or self._far_ahead(sent)):
                    yield from _received(*sent.popleft())
                if here:
                    for own, row in batch:
                        yield own, self._analyse(signal_of(own.block, row), own.tops_hz[row])
                else:
                    slot, pipe = next(turns)
                    tasks = _place(batch, self._slots[slot])
                    with suppress(OSError):  # a worker's death is reported in its turn
                        pipe.send((slot, tasks))
                    sent.append((pipe, batch))
        except DaqError as error:
            failure = error  # what was read before a bad stretch of a file is still good
        for each in sent:
            yield from _received(*each)
        if failure:
            raise failure

    def _far_ahead(self, sent: deque[tuple[Connection, list[_Row]]]) -> bool:
        return len(sent) > len(self._pipes) and sum(_size(b) for _, b in sent) > _AHEAD_SAMPLES

    def _work(self, number: int, pipe: Connection) -> None:
        while True:
            slot, tasks = pipe.recv()
            pipe.send([self._result(self._slots[slot], task) for task in tasks])

    def _result(self, slot: Samples, task: _Task) -> Analysis | InferenceError:
        try:
            own = Signal(slot[task.place], task.rate_hz, task.full_scale)
            found = self._analyse(own, task.top_hz)
        except InferenceError as error:
            return error
        del found.signal.samples  # the parent has them
        return found


def _batches(measurements: Iterable[Measurement]) -> Iterator[list[_Row]]:
    """Enough rows at a time to be worth the trip."""
    batch: list[_Row] = []
    try:
        for measurement in measurements:
            for row in range(len(measurement.tops_hz)):
                batch.append((measurement, row))
                if len(batch) == _BATCH_ROWS or _size(batch) >= _BATCH_SAMPLES:
                    yield batch
                    batch = []
    except DaqError:
        yield batch
        raise
    yield batch


def _size(batch: list[_Row]) -> int:
    return sum(measurement.block.frames for measurement, _ in batch)


def _place(batch: list[_Row], slot: Samples) -> list[_Task]:
    tasks, start = [], 0
    for measurement, row in batch:
        own = signal_of(measurement.block, row)
        place = slice(start, start := start + len(own.samples))
        slot[place] = own.samples
        tasks.append(_Task(place, measurement.tops_hz[row], own.rate_hz, own.full_scale))
    return tasks


def _received(pipe: Connection, batch: list[_Row]) -> Iterator[tuple[Measurement, Analysis]]:
    for (measurement, row), result in zip(batch, received(pipe), strict=True):
        if isinstance(result, InferenceError):
            raise result
        result.signal.samples = signal_of(measurement.block, row).samples
        yield measurement, result
