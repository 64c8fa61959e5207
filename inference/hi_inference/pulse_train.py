"""Counting a tachometer's pulses: each is expected where the last few say that the shaft will be.

The shaft's angle is carried on from three earlier pulses at a steady acceleration. An edge at the
next target is the next pulse, one at a later target shows that pulses were missed, and any other
is a stray. Times are in seconds and angles in turns.
"""

from bisect import bisect
from statistics import median
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from hi_inference.trigger import Times

TRIAL = 64
"""The most edges on which a new train is tried."""

_TOLERANCE = 0.3  # how far from its target a pulse may come, in intervals
_BASE_S = 0.1  # the pulses that predict the next lie this far apart, to average out their jitter
_MENDABLE = 0.38  # the share of faults, over some `TRIAL` pulses, at which the count is given up

_Value = TypeVar("_Value", float, Times)


class PulseTrain:
    """The pulses of one shaft, counted on from a few that are taken to be in a row.

    Args:
        pulses: The number in a turn.
        seed_s: The times of three or more pulses in a row.
        gaps: The turns from each target to the next, from the first pulse on. By default, even.
        unseen: How many of the seed's first pulses are only assumed, and not to be given out.

    Attributes:
        missed, extra: The faults mended, until the caller resets them.
        strays: The edges passed over since the last pulse, which the next will show to be extra.
        errors: How far each of the first pulses came from where it was expected, in intervals.
        erratic: Whether the faults became too many to mend.
        lost: Whether the count has ended, for that reason or because the pulses are overdue.
        origin: What is added to the turns given out.
    """

    def __init__(
        self, pulses: int, seed_s: Times, gaps: Times | None = None, *, unseen: int = 0
    ) -> None:
        self.missed = self.extra = self.strays = 0
        self.errors: list[float] = []
        self.erratic = self.lost = False
        self.origin = 0.0
        self._pulses = pulses
        self._longest_stride = max(8, pulses // 8)
        self._space(np.full(pulses, 1 / pulses) if gaps is None else gaps)
        self._learned, self._learned_at = 0, -2 * pulses
        self._times: list[float] = seed_s[:unseen].tolist()
        self._counts = list(range(-unseen, 0))
        self._found: list[tuple[Times, Times]] = []
        self._accept(seed_s[unseen:], np.arange(len(seed_s) - unseen))
        self._seen_s = self.last_s
        self._faulty = self._jitter = 0.0  # running means

    @property
    def last_s(self) -> float:
        return self._times[-1]

    @property
    def speed_hz(self) -> float:
        """The latest speed, in turns a second."""
        back = -1 - self._stride()
        turns = self._angle(self._counts[-1]) - self._angle(self._counts[back])
        return turns / (self._times[-1] - self._times[back])

    @property
    def found(self) -> tuple[Times, Times]:
        """The times and turns of the pulses accepted and not yet taken."""
        found = self._found or [(np.empty(0), np.empty(0))]
        times_s, turns = (np.concatenate(parts) for parts in zip(*found, strict=True))
        return times_s, turns + self.origin

    def take(self) -> tuple[Times, Times]:
        found, self._found = self.found, []
        return found

    def follow(self, edges_s: Times, now_s: float) -> None:
        """Count those of the edges that are new. There are no others up to `now_s`."""
        at, batch = int(np.searchsorted(edges_s, self._seen_s, "right")), 4096
        while at < len(edges_s) and not self.lost:
            if len(self._times) > 2 * self._stride(wanted=True) and not self.strays:
                run = self._count_run(edges_s[at : at + batch])
                at += run
                if run == batch - 1:
                    batch *= 2
                    continue
            # Where faults are dense, one edge at a time is quicker than many short runs.
            some, batch = edges_s[at : at + 33].tolist(), 256
            if not self._count_each(some[:32], [*some[1:], now_s], at + len(some) == len(edges_s)):
                break
            at += 32
        self.lost |= now_s - self.last_s > patience_s(self.speed_hz, self._pulses)

    def learn_spacing(self, edges_s: Times) -> None:
        """Refine the targets' spacing from the last two turns, if their edges repeat."""
        count, pulses = self._counts[-1], self._pulses
        if pulses == 1 or count - self._learned_at < 2 * pulses:
            return
        edges_s = edges_s[: np.searchsorted(edges_s, self.last_s, "right")]
        turn_before_s, edges_s = edges_s[-3 * pulses - 1 : -pulses], edges_s[-2 * pulses - 1 :]
        if (gaps := spacing(edges_s, pulses)) is None:
            return
        gaps, known, before = np.roll(gaps, count), np.diff(self._targets), self._angle(count)
        if np.abs(gaps - known).max() * pulses > _TOLERANCE:
            # The count has slipped, or took a wide gap for a missed pulse. But faults may fall
            # alike in two turns by chance, so a third has to agree.
            if spacing(turn_before_s, pulses) is None:
                return
            self._learned, self._times = 0, edges_s.tolist()
            self._counts = list(range(count - 2 * pulses, count + 1))
        self._learned, self._learned_at = min(self._learned + 1, 8), count
        self._space(known + (gaps - known) / self._learned)
        self.origin += before - self._angle(count)

    def _count_run(self, edges_s: Times) -> int:
        """Accept the edges that are plainly the next pulses, and return their number."""
        stride = self._stride()
        known = 2 * stride + 1
        counts = self._counts[-1] + 1 + np.arange(len(edges_s))
        times_s = np.concatenate((self._times[-known:], edges_s))
        turns = self._angles(np.concatenate((self._counts[-known:], counts)))
        earlier = [slice(n * stride, n * stride + len(edges_s)) for n in range(3)]
        expected = _carry_on(edges_s, [times_s[n] for n in earlier], [turns[n] for n in earlier])
        errors = np.abs(expected - turns[known:]) * self._pulses
        off = errors > self._tolerance(mending=False)
        # The last that fits is left, since the edge after it may fit its target better.
        run = (int(off.argmax()) if off.any() else len(off)) - 1
        if run <= 0:
            return 0
        self._accept(edges_s[:run], counts[:run], turns[known : known + run])
        self._seen_s = self.last_s
        self.errors += errors[: min(run, max(TRIAL - len(self.errors), 0))].tolist()
        self._faulty *= (1 - 1 / TRIAL) ** run
        self._jitter += (float(errors[:run].mean()) - self._jitter) * min(run / 8, 1)
        return run

    def _count_each(self, edges_s: list[float], nexts_s: list[float], ends: bool) -> bool:
        """Judge each edge beside the next. False if one must wait to see what comes after it."""
        pulses, times, counts = self._pulses, self._times, self._counts
        accepted = len(times)
        for edge_s, next_s in zip(edges_s, nexts_s, strict=False):
            speed_hz, stride = self.speed_hz, self._stride()
            if edge_s - times[-1] > patience_s(speed_hz, pulses):
                self.lost = True
                break
            earlier = (-1 - 2 * stride, -1 - stride, -1)
            past = [times[n] for n in earlier], [self._angle(counts[n]) for n in earlier]
            angle = _carry_on(edge_s, *past)
            count = max(self._nearest(angle), counts[-1] + 1)
            target, missed = self._angle(count), count - counts[-1] - 1
            error = (angle - target) * pulses
            fits = abs(error) <= self._tolerance(mending=missed + self.strays > 0)
            late = (edge_s - times[-1]) * speed_hz > target - past[1][2]
            if not missed and error < 0 and late:
                fits = True  # late by the clock, so the shaft merely slows less than it did
            elif fits and error < 0 and abs(_carry_on(next_s, *past) - target) * pulses < -error:
                if ends and next_s == nexts_s[-1]:
                    break
                fits = False
            self._seen_s = edge_s
            if not fits:
                self.strays += 1
                continue
            faults = missed + self.strays
            self._faulty += (1 - self._faulty) * min(faults, 8) / TRIAL
            self._faulty *= 1 - 1 / TRIAL
            if self._faulty > _MENDABLE:
                self.erratic = self.lost = True
                break
            self.missed, self.extra = self.missed + missed, self.extra + self.strays
            self.strays = 0
            # A stray that was let in must not widen the way for the next.
            self._jitter += (min(abs(error), 0.02 + 2 * self._jitter) - self._jitter) / 8
            if len(self.errors) < TRIAL:
                self.errors.append(abs(error))
            times.append(edge_s)
            counts.append(count)
        new_s, new = np.array(times[accepted:]), np.array(counts[accepted:], int)
        del times[accepted:], counts[accepted:]
        self._accept(new_s, new)
        return self._seen_s == edges_s[-1]

    def _accept(self, times_s: Times, counts: NDArray[np.int_], turns: Times | None = None) -> None:
        self._found.append((times_s, self._angles(counts) if turns is None else turns))
        kept = slice(-2 * self._longest_stride - 1, None)
        self._times = (self._times + times_s[kept].tolist())[kept]
        self._counts = (self._counts + counts[kept].tolist())[kept]

    def _stride(self, *, wanted: bool = False) -> int:
        """How many pulses apart those lie that predict the next."""
        stride = min(int(_BASE_S / (self._times[-1] - self._times[-2])), self._longest_stride)
        return max(stride if wanted else min(stride, (len(self._times) - 1) // 2), 1)

    def _tolerance(self, *, mending: bool) -> float:
        """Among faults it is less, or a change of speed or a stray would pass for a pulse."""
        doubtful = mending or self._faulty > 2 / TRIAL
        return min(0.1 + 4 * self._jitter, _TOLERANCE) if doubtful else _TOLERANCE

    def _space(self, gaps: Times) -> None:
        self._targets = np.concatenate(([0], np.cumsum(gaps)))
        self._target_list: list[float] = self._targets.tolist()

    def _angle(self, count: int) -> float:
        return count // self._pulses + self._target_list[count % self._pulses]

    def _angles(self, counts: NDArray[np.int_]) -> Times:
        whole = counts // self._pulses
        return np.asarray(whole + self._targets[counts - whole * self._pulses])

    def _nearest(self, angle: float) -> int:
        count = int(angle // 1) * self._pulses + bisect(self._target_list, angle % 1)
        return count - (angle - self._angle(count - 1) < self._angle(count) - angle)


def patience_s(speed_hz: float, pulses: int) -> float:
    """How long pulses may stay away before they count as stopped."""
    interval_s = 1 / (speed_hz * pulses)
    return max(4.5 * interval_s, min(12 * interval_s, 0.4), 0.25 / speed_hz)


def spacing(edges_s: Times, pulses: int) -> Times | None:
    """The turns from each target to the next, if these edges are two turns that agree on them."""
    if len(edges_s) != 2 * pulses + 1:
        return None
    marks_s = [np.full(1, time_s) for time_s in edges_s[::pulses]]
    turns = _carry_on(edges_s, marks_s, [np.full(1, n) for n in (0.0, 1.0, 2.0)])
    first, second = np.diff(turns).reshape(2, pulses) * pulses
    gaps, change = (first + second) / 2, first - second
    if np.abs(change).max() > _TOLERANCE or gaps.min() < 0.2:
        return None
    uneven = (gaps - 1) @ (gaps - 1) > change @ change
    return np.asarray(gaps if uneven else np.ones(pulses)) / pulses


def find_train(
    edges_s: Times, now_s: float, pulses: int, least: int, jitter: float, rate_hz: float
) -> PulseTrain | None:
    """The earliest train that explains the edges after it, counted up to its trial's end.

    Args:
        least: The fewest edges that make a train. Under eight, they must fit closely.
        jitter: The largest median error of its pulses, in intervals, beside that of sampling.
    """
    # Among many edges, a few are in step by chance.
    latest = len(edges_s) - max(least, min(TRIAL, 2 * len(edges_s) // 3))
    if latest < 0:
        return None
    starts = {*range(min(latest, 12)), *np.geomspace(1, latest + 1, 12).round().astype(int) - 1}
    for start in sorted(starts):
        rest_s = edges_s[start:]
        gaps = spacing(rest_s[: 2 * pulses + 1], pulses) if pulses > 1 else None
        for seed, seed_gaps in [(2 * pulses + 1, gaps)] * (gaps is not None) + [(3, None)]:
            # Even from rest, a steady acceleration makes an interval only 2.41 times the next.
            if seed == 3 and not 0.4 < (rest_s[1] - rest_s[0]) / (rest_s[2] - rest_s[1]) < 2.5:
                continue
            train = PulseTrain(pulses, rest_s[:seed], seed_gaps)
            for tried, faults in ((1, 0), (8, 4), (TRIAL, TRIAL)):
                end = seed + tried
                train.follow(rest_s[:end], float(rest_s[end]) if end < len(rest_s) else now_s)
                if train.lost or train.missed + train.extra + train.strays > faults:
                    break
            else:
                sampling = 0.7 * train.speed_hz * pulses / rate_hz
                if _is_regular(train, rest_s[: seed + TRIAL], jitter + sampling):
                    return train
    return None


def _is_regular(train: PulseTrain, edges_s: Times, jitter: float) -> bool:
    faults = train.missed + train.extra + train.strays
    if len(edges_s) == 3:
        first_s, second_s = np.diff(edges_s).tolist()
        return bool(abs(first_s / second_s - 1) < min(jitter, 0.02))
    if not train.errors:
        return False
    if len(edges_s) < 8:
        return not faults and max(train.errors) < min(jitter, 0.03)
    typical = median(train.errors)
    well_begun = train.errors[0] < 0.1 + 4 * typical
    return well_begun and typical <= jitter and faults <= 0.27 * (len(edges_s) + train.missed)


def _carry_on(time_s: _Value, times_s: list[_Value], turns: list[_Value]) -> _Value:
    """The angle at a time, on the parabola through three pulses."""
    before = (turns[1] - turns[0]) / (times_s[1] - times_s[0])
    speed = (turns[2] - turns[1]) / (times_s[2] - times_s[1])
    gain = (speed - before) / (times_s[2] - times_s[0])
    return turns[2] + (time_s - times_s[2]) * (speed + gain * (time_s - times_s[1]))
