"""The capture thread. It waits for nothing but the card, and counts every sample that is lost."""

import math
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from typing import Self

from hi_daq.devices import InBursts
from hi_daq.errors import CardLostError, DaqError
from hi_daq.measurements import check_size, measure_frames, measurements
from hi_daq.settling import LONGEST_S
from hi_daq.source import Block, Source
from hi_edge.capture.recent_blocks import RecentBlocks
from hi_edge.config.capture import CaptureSettings

_QUEUE_SAMPLES = 12_000_000  # 48 MB: 14 s of four channels at 204.8 kHz
_LEAST_QUEUED = 4
_BACKOFF_S = (0.5, 30.0)
_SILENCE_S = LONGEST_S + 15  # beyond the wait to settle, the drivers' timeouts and the backoff


def measure_size(schedule: CaptureSettings, source: Source) -> int:
    """The frames in one of the source's measurements. Refuses one that is too small or large."""
    frames = measure_frames(schedule.measure_s, source.rate_hz)
    check_size(frames, len(source.channels))
    return frames


class Capture:
    """Cuts a source into measurements from the moment that it is made.

    Args:
        source: Open, or None if the card is away at the start.
        reopen: Opens the card again after it was lost.
        duration_s: End after this long, with all the whole measurements that fit in it.
        patient: Wait for the analysis rather than drop anything. For a source on a fast clock.

    Attributes:
        absence: Why there is no signal, while there is none.
        rate_hz: The true rate, once a card has been open.
        recent: The blocks as they come, those between bursts too.
    """

    def __init__(
        self,
        source: Source | None,
        schedule: CaptureSettings,
        *,
        reopen: Callable[[], Source] | None = None,
        duration_s: float = math.inf,
        patient: bool = False,
    ) -> None:
        self.absence: str | None = None
        self.rate_hz = source.rate_hz if source else None
        self.recent = RecentBlocks()
        self._source = source
        self._schedule = schedule
        self._reopen = reopen
        self._patient = patient
        self._queue: queue.SimpleQueue[Block] = queue.SimpleQueue()
        self._failure: Exception | None = None
        self._stopping, self._taken = threading.Event(), threading.Event()
        self._alive = self._arrived = time.monotonic()
        self._end = self._alive + duration_s
        self._wanted = math.inf  # in measurements
        if math.isfinite(duration_s):
            self._wanted = (duration_s - schedule.measure_s + 1e-6) // schedule.period_s + 1
        self._dropped = 0
        self._thread = threading.Thread(target=self._run, name="capture", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()
        self._thread.join(5)

    @property
    def ended(self) -> bool:
        """Whether no more measurements will be queued."""
        return self._stopping.is_set() or not self._thread.is_alive()

    @property
    def finished(self) -> bool:
        """Whether the last measurement has been taken. Raises what ended the capture, if any."""
        if not (self.ended and self._queue.empty()):
            silent_s = time.monotonic() - self._alive
            if silent_s > 2 * self._schedule.period_s + _SILENCE_S and self._queue.empty():
                raise DaqError("The card's driver has stopped answering. Start hi-edge again.")
            return False
        if self._failure:
            raise self._failure
        return True

    @property
    def pauses(self) -> bool:
        """Whether the source itself gives nothing between bursts."""
        in_bursts = self._schedule.period_s > self._schedule.measure_s
        return in_bursts and not isinstance(self._source, InBursts)

    @property
    def dropped(self) -> int:
        """Lost frames that no measurement has carried yet."""
        return self._dropped

    def take(self, timeout_s: float) -> Block | None:
        """The next measurement. Its `lost` has all the frames missed since the one before."""
        with suppress(queue.Empty):
            measurement = self._queue.get(timeout=timeout_s)
            self._taken.set()
            return measurement
        return None

    def stop(self) -> None:
        """End the capture. Whole measurements can still be taken."""
        self._stopping.set()
        if source := self._source:
            source.close()

    def _run(self) -> None:
        pause_s = 0.0
        try:
            while not self._stopping.wait(max(0, min(pause_s, self._end - time.monotonic()))):
                self._alive = time.monotonic()
                if self.absence and self._alive >= self._end:
                    return
                try:
                    self._read(self._source or self._open())
                    return
                except CardLostError as error:
                    if self._reopen is None:
                        raise
                    least_s, most_s = _BACKOFF_S
                    pause_s = min(2 * pause_s, most_s) if self.absence else least_s
                    self._source, self.absence = None, str(error)
        except Exception as error:
            self._failure = error

    def _open(self) -> Source:
        if self._reopen is None:
            raise DaqError("There is no card to capture from. Give a device.")
        self._source = self._reopen()
        self.rate_hz = self._source.rate_hz
        return self._source

    def _read(self, source: Source) -> None:
        with closing(source):
            frames = measure_size(self._schedule, source)
            depth = max(_LEAST_QUEUED, _QUEUE_SAMPLES // (frames * len(source.channels)))
            cut = measurements(self._blocks(source), self._schedule.measure_s)
            while self._wanted > 0.5:
                measurement = next(cut, None)
                if measurement is None or self._stopping.is_set():
                    return
                if self.absence:
                    missed = round(self._missed_s() * source.rate_hz)
                    measurement = replace(measurement, lost=measurement.lost + missed)
                self._alive = self._arrived = time.monotonic()
                self._wanted -= (measurement.frames + measurement.lost) / frames
                self.absence = None
                self._put(measurement, depth)
                del measurement  # or it would stay in memory beside the next
        self._stopping.wait(self._end - time.monotonic())

    def _blocks(self, source: Source) -> Iterator[Block]:
        if isinstance(source, InBursts):
            return source.bursts.keep(self.recent.passing(source.card.blocks()))
        return self.recent.passing(source.blocks())

    def _missed_s(self) -> float:
        """The signal that was due between the last measurement and the one that has just come."""
        measure_s, period_s = self._schedule.measure_s, self._schedule.period_s
        apart_s = time.monotonic() - self._arrived
        if period_s == measure_s:
            return max(0, apart_s - measure_s)
        return apart_s // period_s * measure_s

    def _put(self, measurement: Block, depth: int) -> None:
        while self._patient and self._queue.qsize() >= _LEAST_QUEUED:
            if self._stopping.is_set():
                return
            self._taken.wait(0.1)
            self._taken.clear()
        if self._queue.qsize() >= depth:
            self._dropped += measurement.lost + measurement.frames
        else:
            lost, self._dropped = measurement.lost + self._dropped, 0
            self._queue.put(replace(measurement, lost=lost))
