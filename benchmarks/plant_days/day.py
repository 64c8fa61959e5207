"""One day at one measuring point: its truth, and its measurements."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
from scipy.signal import lfilter

from benchmarks.plant_days.machines import Machine
from benchmarks.plant_days.noises import noise_sound
from benchmarks.plant_days.plan import Operation, Plan
from benchmarks.plant_days.sounds import faulty_sound, healthy_rms, healthy_sounds
from benchmarks.plant_days.stories import STORIES
from hi_daq.source import Block, Samples

ALWAYS, UNDER_LOAD, AT_A_NEW_SPEED = "always", "under load", "at a new speed"
SHOWING = 40
"""A faulty day ends after this many measurements that could show its fault."""
_MIDNIGHT = 1_767_225_600.0  # 2026-01-01, UTC
_SENSOR_DB = -50.0
_WANDER_DB = 0.3
_WANDER_MEMORY = 0.9
_FADE_S = 0.02


@dataclass(frozen=True)
class Fault:
    """A real recording of a damaged bearing, added to the healthy one.

    Attributes:
        record: The label of its records. The one nearest in speed is used.
        level_db: Its RMS over the healthy RMS at the same operation.
        mode: `ALWAYS`; `UNDER_LOAD`, silent while the machine idles; or `AT_A_NEW_SPEED`, which
            begins with the first measurement there and then stays.
    """

    record: str
    defect: str
    level_db: float
    mode: str

    def __str__(self) -> str:
        return f"{self.record} at {self.level_db:+g} dB, {self.mode}"


@dataclass(frozen=True)
class Day:
    """It holds no samples, so it is cheap to make and to send to another process.

    Attributes:
        every_s: From one measurement to the next; 1 is continuous capture.
    """

    name: str
    story: str
    machine: Machine = field(repr=False)
    every_s: int
    seed: int
    set_aside: bool
    fault: Fault | None = None

    @property
    def rig(self) -> str:
        return self.machine.rig

    @property
    def capture(self) -> str:
        return "continuous" if self.every_s == 1 else "burst"

    @cached_property
    def plan(self) -> Plan:
        plan = Plan(self.machine, self.every_s, np.random.default_rng([self.seed, 0]))
        STORIES[self.story](plan)
        plan.add_noise("sensor", _SENSOR_DB)
        return plan

    @cached_property
    def fault_from(self) -> int | None:
        """The first measurement, from 0, that holds the fault."""
        if not self.fault:
            return None
        onset_s = self.plan.onset_s
        if self.fault.mode != ALWAYS and self.plan.change_s:
            onset_s = self.plan.change_s
        first = int(np.ceil(onset_s / self.every_s))
        return first + int(self._showing[first:].argmax())

    @cached_property
    def count(self) -> int:
        """How many measurements there are."""
        if self.fault_from is None:
            return int(self.plan.end_s // self.every_s)
        showing = np.flatnonzero(self._showing[self.fault_from :])
        return self.fault_from + int(showing[SHOWING - 1]) + 1

    def shows(self, index: int) -> bool:
        """Whether the machine runs for half of this measurement, under load if need be."""
        return bool(self._showing[index])

    def measurements(self) -> Iterator[Block]:
        """The same ones every time. The fault changes nothing else in them."""
        healthy, faulty, noisy, wandering = np.random.default_rng([self.seed, 1]).spawn(4)
        steps = wandering.normal(0, _WANDER_DB * np.sqrt(1 - _WANDER_MEMORY**2), self.count)
        wander = 10 ** (lfilter([1], [1, -_WANDER_MEMORY], steps) / 20)
        machine, plan = self.machine, self.plan
        rms = cache(lambda rpm: healthy_rms(machine, rpm))
        for index in range(self.count):
            time_s = index * self.every_s
            samples = np.zeros(machine.frames, np.float32)
            for operation, start_s, end_s in self._operations(time_s):
                sounds = healthy_sounds(machine, operation.rpm, operation.tilt_db)
                part = sounds[int(time_s >= plan.learned_s)].excerpt(healthy)
                if self.fault and index >= self.fault_from and self._rings(operation):
                    fault = faulty_sound(machine, self.fault.record, operation.rpm)
                    part = part + fault.excerpt(faulty) * _ratio(self.fault.level_db)
                gain = rms(operation.rpm) * _ratio(operation.gain_db) * float(wander[index])
                samples += self._within(part * gain, start_s - time_s, end_s - time_s)
            for noise in plan.noises:
                if noise.start_s < time_s + machine.measure_s and time_s < noise.end_s:
                    sound = noise_sound(noise.kind, noise.seed, machine.rate_hz, machine.frames)
                    part = sound.excerpt(noisy) * (rms(machine.rpm) * _ratio(noise.level_db))
                    samples += self._within(part, noise.start_s - time_s, noise.end_s - time_s)
            last = self.capture == "burst" or index == self.count - 1
            yield Block(samples[None], float(machine.rate_hz), _MIDNIGHT + time_s, last=last)

    @cached_property
    def _showing(self) -> np.ndarray:
        """For each measurement, and for more than any day has."""
        plan = self.plan
        edges_s = np.array([*plan.starts_s, max(plan.starts_s[-1] + 1, plan.horizon_s)])
        rings = [self._rings(operation) for operation in plan.operations]
        rung_s = np.append(0, np.cumsum(np.diff(edges_s) * rings))
        times_s, measure_s = np.arange(0, edges_s[-1], self.every_s), self.machine.measure_s
        before_s, after_s = np.interp([times_s, times_s + measure_s], edges_s, rung_s)
        return after_s - before_s >= measure_s / 2

    def _rings(self, operation: Operation | None) -> bool:
        needs_load = self.fault is not None and self.fault.mode == UNDER_LOAD
        return operation is not None and (operation.loaded or not needs_load)

    def _operations(self, time_s: float) -> Iterator[tuple[Operation, float, float]]:
        """Those of the measurement at this time, each with its start and its end."""
        starts_s, operations = self.plan.starts_s, self.plan.operations
        first = bisect_right(starts_s, time_s) - 1
        for at in range(first, bisect_left(starts_s, time_s + self.machine.measure_s)):
            if operation := operations[at]:
                end_s = starts_s[at + 1] if at + 1 < len(starts_s) else np.inf
                yield operation, starts_s[at], end_s

    def _within(self, samples: Samples, start_s: float, end_s: float) -> Samples:
        """Fade in and out at equal power, where those times fall inside the measurement."""
        measure_s = self.machine.measure_s
        if start_s <= 0 and end_s >= measure_s:
            return samples
        start_s = float(start_s) if start_s > 0 else -np.inf
        end_s = float(end_s) if end_s < measure_s else np.inf
        time_s = np.arange(len(samples), dtype=np.float32) / self.machine.rate_hz
        inside_s = np.minimum(time_s - start_s, end_s - time_s)
        return samples * np.sqrt(np.clip(inside_s / _FADE_S + 0.5, 0, 1))


def _ratio(db: float) -> float:
    return float(10 ** (db / 20))
