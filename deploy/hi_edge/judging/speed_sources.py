"""One machine's operation, from whichever source knows it best.

A tachometer goes before a topic, a topic before the config, and the signal speaks last.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from statistics import median

import numpy as np

from hi_daq.source import Samples
from hi_edge.config.plant import Machine
from hi_edge.judging.operation import Operation, configured, reported
from hi_inference.envelope import Envelopes
from hi_inference.speed_finder import SpeedFinder
from hi_inference.tachometer import Tachometer

_RECENT = 60  # measurements with pulses, in which a machine is seen to coast
_FALL_DB = 3
_START_DB = 6
_MARKS_A_TURN = 8


@dataclass(frozen=True)
class PointSignal:
    """What one of the machine's points hears.

    Attributes:
        quietest_db: The lowest level at which the machine is known to run, if any is.
        turning: Tells whether it sounds as only a turning shaft does: like an operating state
            that has been learned, or with a defect's impacts.
    """

    envelopes: Envelopes | None
    level_db: float
    quietest_db: float | None = None
    turning: Callable[[], bool] = lambda: False


class SpeedSources:
    """Follows a machine from measurement to measurement."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._told = configured(machine)
        self._tachometer = Tachometer(machine.pulses)
        self._finder = machine.rpm_range and SpeedFinder(machine.rpm_range)
        self._speeds: deque[float] = deque(maxlen=_RECENT)
        self._pulsing_db: list[float] | None = None
        self._resting_db: list[float] | None = None
        self._waiting = self._too_short = False

    def report(self, rpm: float | None, state: str | None) -> None:
        """Take a speed or state from the machine's topics."""
        self._told = reported(self._told, self._machine, rpm, state, "topic")

    def before(self, tach: Samples | None, rate_hz: float, *, follows: bool) -> Operation:
        """What is known before any point is analysed."""
        if tach is None:
            return self._told
        pulses = self._tachometer.read(tach, rate_hz, follows=follows)
        fault = "no_pulses" if pulses.silent else pulses.fault
        if not follows:
            self._too_short = self._waiting
        self._waiting = pulses.rpm is None and not fault
        self._too_short &= self._waiting
        if pulses.rpm is None:
            return replace(self._told, tach_fault="few_pulses" if self._too_short else fault)
        operation = reported(self._told, self._machine, pulses.rpm, None, "tachometer")
        every = max(1, self._machine.pulses // _MARKS_A_TURN)
        marks = np.stack([pulses.times_s, pulses.turns])[:, ::every]
        return replace(operation, tach_fault=fault, marks=marks)

    def after(
        self, operation: Operation, signals: Sequence[PointSignal], *, follows: bool
    ) -> Operation:
        """With what the machine's points say."""
        if operation.tach_fault == "no_pulses":
            if not self._sounds_running(signals) and not operation.running:
                stopped = reported(operation, self._machine, 0, None, "tachometer")
                return replace(stopped, tach_fault=None)
        elif operation.rpm and operation.marks is not None and operation.marks.size:
            self._speeds.append(operation.rpm)
            self._pulsing_db, self._resting_db = [signal.level_db for signal in signals], None
        envelopes = [signal.envelopes for signal in signals if signal.envelopes]
        if self._finder and envelopes and operation.rpm is None:
            rpm = self._finder.hear(envelopes, follows=follows)
            return replace(operation, rpm=rpm, source="signal" if rpm else None)
        return operation

    def _sounds_running(self, signals: Sequence[PointSignal]) -> bool:
        """Tells a dead tachometer from a stop. What is heard at a stop is the neighbours."""
        levels_db = [signal.level_db for signal in signals]
        never_heard = self._pulsing_db is None and signals[0].quietest_db is None
        coasted = self._speeds and self._speeds[-1] < max(self._speeds) / 2
        if coasted or (never_heard and self._resting_db is None):
            self._resting_db = levels_db
        self._speeds.clear()
        if self._resting_db:
            risen_db = median(np.subtract(levels_db, self._resting_db))
            if risen_db > _START_DB or (risen_db < _FALL_DB and not never_heard):
                return bool(risen_db > _START_DB)
        elif 2 * sum(map(_is_as_loud, signals, self._pulsing_db or repeat(None))) >= len(signals):
            return True
        return any(signal.turning() for signal in signals)


def _is_as_loud(signal: PointSignal, pulsing_db: float | None) -> bool:
    known_db = [db for db in (pulsing_db, signal.quietest_db) if db is not None]
    return signal.level_db > min(known_db, default=math.inf) - _FALL_DB
