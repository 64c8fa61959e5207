"""Telling signals from clocks and counters, among the columns of a table in any format."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hi_daq.formats import FormatError, Timing
from hi_daq.rates import RATE_TOLERANCE, SECONDS, SLOWEST_HZ, rate_of, seconds_in

HEAD_ROWS = 1 << 16
_DAY_S = 86_400
_TIME = re.compile(
    r"(?:t|x_value|x-axis|(?:elapsed|rel(?:ative)?|date|unix)?[ _/]?time(?:[ _]?stamps?|s)?"
    rf"|zeit|temps|tiempo|tempo|(?P<word>\w*seconds?))(?:[ _(\[/]+(?P<unit>{SECONDS})[)\]]?)?"
    rf"|.*[(\[](?P<only>{SECONDS})[)\]]",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Column:
    """Its heading, where it is, its first values and its last. Stamps are dates or times of day,
    which are given in seconds."""

    label: str
    place: str
    head: NDArray[np.float64]
    last: float
    is_stamps: bool = False

    @classmethod
    def of(cls, label: str, place: str, head: NDArray[Any], last: NDArray[Any]) -> Self:
        """From numbers, dates or durations. `last` holds one."""
        values = np.concatenate([head, last])
        if values.dtype.kind in "Mm":
            zero = np.datetime64(0, "s") if values.dtype.kind == "M" else np.timedelta64(0, "s")
            values = (values - zero) / np.timedelta64(1, "s")
        return cls(
            label, place, values[:-1].astype(np.float64), float(values[-1]), head.dtype.kind in "Mm"
        )

    @property
    def rises(self) -> bool:
        """As times and row numbers do, and no vibration does."""
        return bool(self.head[-1] > self.head[0] and (self.head[1:] >= self.head[:-1]).all())

    @property
    def counts(self) -> bool:
        """Whether whole numbers go up: by one step but for starting again, or now and then."""
        if self.head[0] % 1 or (self.head % 1).any():
            return False
        steps = np.diff(self.head)
        usual = np.median(steps)
        return bool(usual > 0 and (steps == usual).mean() > 0.9) or (
            self.rises and (steps > 0).sum() > 8 and (steps <= 1).all().item()
        )

    @property
    def runs_from_zero(self) -> bool:
        return self.rises and bool(self.head[0] <= (self.head[-1] - self.head[0]) / 100)

    @property
    def is_time(self) -> bool:
        """Whether its heading says so. A `t` must also rise, and a `T`, which may be a
        temperature, must rise from zero."""
        plain = {"t": self.rises, "T": self.runs_from_zero}
        return self.is_stamps or plain.get(self.label, bool(_TIME.fullmatch(self.label)))


def sort_out(
    columns: Sequence[Column], stated: bool = False
) -> tuple[list[int], Column | None, list[str]]:
    """The indices of the signals, the clock, and why each other column is no signal.

    Args:
        stated: The labels are the user's, so that nothing else is to be made of the values.
    """
    clocks = [
        c for c in columns if c.is_stamps or (_TIME.fullmatch(c.label) if stated else c.is_time)
    ]
    signals: list[int] = []
    unread = []
    for index, column in enumerate(columns):
        # With no heading to say so, times are known by leading and rising.
        leads = not signals and index < len(columns) - 1
        if any(column is clock or np.array_equal(column.head, clock.head) for clock in clocks):
            reason = "times"
        elif stated or len(columns) == 1:
            reason = ""
        elif leads and re.search(r"(?i)^freq|[(\[]k?hz[)\]]", column.label) and column.rises:
            raise FormatError(
                "holds a spectrum, by its first heading. Export the waveform instead."
            )
        elif column.counts:
            reason = "a counter"
        elif column.label == "T":
            reason = "a late clock or a temperature" * (column.rises and not clocks)
        elif reason := "times" * (leads and column.rises):
            clocks.append(column)
        if reason:
            unread.append(f"{described(column)}: {reason}")
        else:
            signals.append(index)
    if not signals:
        raise FormatError("holds no signal, only times. Export it again with its samples.")
    # Of a date, a time of day and the seconds, the one that moves most often is the finest.
    clock = max(clocks, key=lambda each: np.count_nonzero(np.diff(each.head)), default=None)
    return signals, clock, unread


def why_no_signal(column: Column) -> str:
    """Of a column that stands by itself, under a name. Empty if it is one."""
    if column.is_stamps or (column.is_time and column.rises):
        return "times"
    return "a counter" * column.counts


def described(column: Column) -> str:
    return column.place + f" ({column.label})" * (column.label not in column.place)


def timing_by(clock: Column | None, frames: int, stated: Timing) -> tuple[Timing, list[str]]:
    """What a clock tells, before what settings have `stated`, with notes on where it is off."""
    if clock is None:
        return stated, []
    if not np.isfinite(np.append(clock.head, clock.last)).all():
        raise FormatError("has a NaN or infinite value in its time column. Correct that row.")
    found = _TIME.fullmatch(clock.label)
    unit = "s" if clock.is_stamps else found and (found["unit"] or found["only"] or found["word"])
    units_s = [seconds_in(unit)] if unit else [1, 1e-3, 1e-6, 1e-9]
    unix_s = next((each for each in units_s if 1e9 < clock.head[0] * each < 4e9), None)
    unit_s, origin = unix_s or units_s[0], f"the times in {described(clock)}"
    times_s, first_s = (clock.head - clock.head[0]) * unit_s, float(clock.head[0] * unit_s)
    dated = unix_s or (clock.is_stamps and first_s > 2 * _DAY_S)
    of_day_s = first_s if clock.is_stamps and not dated else None
    timing = Timing(None, "", first_s if dated else None, origin, of_day_s).or_else(stated)
    rate_hz = rate_of(times_s)
    if not rate_hz or (rate_hz < SLOWEST_HZ and (stated.rate_hz or not (unit or unix_s))):
        return timing, []
    notes = []
    if not math.isclose(stated.rate_hz or 0, rate_hz, rel_tol=RATE_TOLERANCE):
        timing = replace(timing, rate_hz=rate_hz, rate_from=origin)
        if stated.rate_hz:
            notes.append(
                f"states {stated.rate_hz:g} Hz, but is read by its times at {rate_hz:g} Hz."
            )
    rate_hz = timing.rate_hz or rate_hz
    missing = (clock.last - clock.head[0]) * unit_s * rate_hz - (frames - 1)
    if abs(missing) > max(np.percentile(np.diff(times_s), 99) * rate_hz, frames * 1e-4):
        notes.append(
            f"has times that jump by {missing / rate_hz:+.3g} s in all. Read as one stretch."
        )
    return timing, notes
