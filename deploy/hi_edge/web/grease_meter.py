"""One point's live level beside its baseline, and how far its greasing has come.

It works only when it is asked, on the thread that asks.
"""

import math
import threading
import time
from collections import deque
from dataclasses import dataclass
from statistics import median
from typing import Literal

import numpy as np

from hi_daq.source import Samples
from hi_edge.capture.recent_blocks import RecentBlock, RecentBlocks
from hi_edge.config.plant import Point
from hi_edge.judging.monitor import Outcome
from hi_edge.judging.overalls import LevelUnit, ultrasound_scale
from hi_edge.judging.point import PointState
from hi_edge.judging.validity import loudness
from hi_edge.messages import Reading
from hi_inference.condition import QUIET_DB
from hi_inference.greasing import (
    Progress,
    Result,
    Step,
    healthy_band_db,
    top_octave_hz,
    whole_bands_hz,
)
from hi_inference.operating_state import OperatingState
from hi_inference.overalls import carried_hz, rms_db
from hi_inference.signal import MIN_FRAMES, Signal

Hindrance = Literal["no_signal", "stopped", "sensor_fault"]

TRACE_S = 60.0
STALE_S = 1.0

_SLICE_S = 0.099  # two of a card's blocks, however they are rounded
_SHOWN_SLICES = 5  # their median passes over a click, and lags by a quarter of a second
_STARTED_DB = 6  # this much louder than at its last measurement, a stopped machine has started
_UNDER_DB = 10  # no grease takes a bearing this far under its baseline
_FORGOTTEN_S, _FORGOTTEN_WITH_SHOTS_S = 120.0, 900.0


@dataclass(frozen=True)
class MeterReading:
    """How a greasing stands. While anything hinders it, there is no level and no result.

    Attributes:
        step: What to do, or why nothing can be said.
        after_db: The level without its knocks, as the rule goes by it.
        ultrasonic: Whether `band_hz` is the point's own, and not a stand-in for it.
        trace: How many seconds ago each level was shown. `shots_s` are ages too.
    """

    step: Step | Hindrance
    level_db: float | None
    baseline_db: float | None
    before_db: float | None
    after_db: float | None
    result: Result | None
    unit: LevelUnit
    band_hz: tuple[float, float] | None
    ultrasonic: bool
    trace: list[tuple[float, float]]
    shots_s: list[float]


@dataclass(frozen=True)
class _Known:
    """What the monitor last made of the point."""

    state: PointState
    reading: Reading | None = None
    normal: OperatingState | None = None


class GreaseMeter:
    """Follows row `row` of the recent blocks. All who look at a point share its greasing."""

    def __init__(self, point: Point, row: int, state: PointState, recent: RecentBlocks) -> None:
        self._point, self._row, self._recent = point, row, recent
        self._known = _Known(state)
        self._lock = threading.Lock()
        self._number, self._looked, self._heard = 0, -math.inf, -math.inf
        self._pending: Samples = np.zeros(0, np.float32)
        self._slices: deque[tuple[float, float]] = deque(maxlen=_SHOWN_SLICES)
        self._trace: deque[tuple[float, float]] = deque(maxlen=round(TRACE_S / _SLICE_S))
        self._progress = Progress()
        self._operation: int | None = None
        self._band_hz: tuple[float, float] | None = None
        self._ultrasonic = True
        self._offset_db, self._unit = ultrasound_scale(None)
        self._baseline_db: float | None = None
        self._hindrance: Hindrance | None = None

    @property
    def state(self) -> PointState:
        return self._known.state

    def add(self, outcome: Outcome) -> None:
        """Note what the monitor has found. It takes no lock, so no viewer holds up the daemon."""
        old = self._known
        same = outcome.state.baseline.ready and outcome.state.setup == old.state.setup
        normal = outcome.normal or (old.normal if same else None)
        self._known = _Known(outcome.state, outcome.reading or old.reading, normal)

    def restart(self) -> None:
        """Begin another greasing at the next look."""
        self._looked = -math.inf

    def shot(self) -> None:
        with self._lock:
            now = self._catch_up()
            self._progress = self._progress.shot(now)

    def look(self) -> MeterReading:
        with self._lock:
            now, progress = self._catch_up(), self._progress
            hindrance = "no_signal" if now - self._heard > STALE_S else self._hindrance
            after_db = None if hindrance else progress.steady_db()
            return MeterReading(
                step=hindrance or progress.step(self._baseline_db),
                level_db=None if hindrance or not self._trace else self._trace[-1][1],
                baseline_db=self._baseline_db,
                before_db=progress.before_db,
                after_db=after_db,
                result=None if after_db is None else progress.result(self._baseline_db),
                unit=self._unit,
                band_hz=self._band_hz,
                ultrasonic=self._ultrasonic,
                trace=[
                    (round(now - at, 2), round(db, 1))
                    for at, db in self._trace
                    if now - at < TRACE_S
                ],
                shots_s=[round(now - at, 2) for at, _ in progress.shots],
            )

    def _catch_up(self) -> float:
        now = time.monotonic()
        if now - self._looked > (_FORGOTTEN_WITH_SHOTS_S if self._progress.shots else _FORGOTTEN_S):
            self._progress, self._heard = Progress(), -math.inf
            self._trace.clear()
        self._looked = now
        for latest in self._recent.after(self._number):
            self._take(latest)
        return time.monotonic()

    def _take(self, latest: RecentBlock) -> None:
        block = latest.block
        unbroken = latest.number == self._number + 1 and not block.lost
        self._number = latest.number
        unit = block.units[self._row] if block.units else None
        self._offset_db, self._unit = ultrasound_scale(unit)
        samples = block.samples[self._row]
        if unbroken:
            samples = np.concatenate([self._pending, samples])
        size = max(MIN_FRAMES, int(_SLICE_S * block.rate_hz))
        slices = len(samples) // size
        self._pending = samples[: 0 if slices else None].copy()
        for left, piece in enumerate(np.array_split(samples, slices) if slices else (), 1 - slices):
            ended = max(self._heard, latest.time + left * len(piece) / block.rate_hz)
            self._hear(Signal(piece, block.rate_hz), ended)

    def _hear(self, signal: Signal, at: float) -> None:
        known, rate_hz, offset_db = self._known, signal.rate_hz, self._offset_db
        own_hz = carried_hz(self._point.ultrasound_hz, rate_hz)
        self._ultrasonic = own_hz is not None
        band_hz = whole_bands_hz(own_hz or top_octave_hz(rate_hz), rate_hz)
        if at - self._heard > STALE_S:
            self._slices.clear()
        self._slices.append((rms_db(signal, band_hz) + offset_db, signal.level_db))
        shown_db, overall_db = map(median, zip(*self._slices, strict=True))
        normal = _healthy(known, rate_hz)
        self._band_hz, self._heard = band_hz, at
        self._baseline_db = (
            healthy_band_db(normal, band_hz, rate_hz) + offset_db if normal else None
        )
        self._hindrance = self._hindered(known, shown_db, overall_db)
        operation = normal.number if normal else None
        if self._hindrance or operation != self._operation:
            self._progress = self._progress.interrupted()
        self._operation = operation
        if not self._hindrance:
            # The median, so that the first slices of a stop or a dropout are not the lowest level.
            self._progress = self._progress.heard(at, shown_db)
            self._trace.append((at, shown_db))

    def _hindered(self, known: _Known, shown_db: float, overall_db: float) -> Hindrance | None:
        """The last measurement may be minutes old, so the live levels have their say too."""
        reading, running = known.reading, loudness(known.state)
        if reading and reading.state == "sensor_fault":
            return "sensor_fault"
        if reading and reading.state == "stopped" and overall_db < reading.level_db + _STARTED_DB:
            return "stopped"
        limit_db = self._point.stopped_below_db
        if limit_db is None and running:
            ready = known.state.baseline.ready and not known.state.baseline.worn
            limit_db = (running.least_db if ready else running.usual_db) - QUIET_DB
        too_low = self._baseline_db is not None and shown_db < self._baseline_db - _UNDER_DB
        return "stopped" if too_low or (limit_db is not None and overall_db < limit_db) else None


def _healthy(known: _Known, rate_hz: float) -> OperatingState | None:
    """The operating state to go by. One that was learned with wear in it is nothing to aim for."""
    baseline, setup = known.state.baseline, known.state.setup
    if not baseline.ready or setup is None or setup.rate_hz != round(rate_hz):
        return None
    normal = known.normal or baseline.usual
    return normal if normal and normal.worn_db is None else None
