"""Telling signals from clocks and counters, and what a clock says, in a table of any format."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from hi_daq.formats import Column, FormatError, Timing
from hi_daq.measurements import MIN_FRAMES
from hi_daq.rates import RATE_TOLERANCE, SECONDS, SLOWEST_HZ, rate_of, seconds_in

_DAY_S = 86_400
_LABVIEW_EPOCH_S = 2_082_844_800  # from 1904 to 1970
_DAY_COUNTS = [(_DAY_S, 719_529 * _DAY_S), (_DAY_S, 25_569 * _DAY_S)]  # MATLAB's and Excel's
TIME_HEADING = re.compile(
    r"(?:ts?|x_value|x-axis|(?:elapsed|rel(?:ative)?|date|unix)?[ _/]?time(?:[ _]?stamps?|s)?"
    rf"|zeit|temps|tiempo|tempo|(\w*seconds?|millis|micros|[mu]s))(?:[ _(\[/]+({SECONDS})[)\]]?)?"
    rf"|.*[(\[]({SECONDS})[)\]]",
    re.IGNORECASE,
)


def with_time_unit(name: str, unit: str) -> str:
    """As a heading, for formats that keep a clock's unit apart from its name."""
    return f"{name} [{unit}]" if re.fullmatch(SECONDS, unit) else name


def role_of(column: Column, *, leads: bool = False) -> str:
    """`times`, `a counter`, or empty for a signal. Times with no heading lead and rise.

    A heading like `t` must be borne out by rising, and `T`, a temperature too, by doing so from 0.
    """
    label = column.label
    borne_out = column.runs_from_zero if label == "T" else column.rises or "time" in label.lower()
    if column.is_stamps or (borne_out and TIME_HEADING.fullmatch(label)):
        return "times"
    if leads and column.rises and re.search(r"(?i)^freq|[(\[]k?hz[)\]]", label):
        raise FormatError("holds a spectrum, by its first heading. Export the waveform instead.")
    if column.head[0] % 1 == 0 and not (column.head % 1).any():
        steps = np.diff(column.head)
        if column.rises and len(moves := np.flatnonzero(steps)) > 9 and np.median(steps) == 0:
            steps = np.diff(moves)  # the number of a packet, which holds several rows
        if ((usual := np.median(steps)) != 0 and (steps == usual).mean() > 0.9) or (
            leads and column.rises and label != "T"
        ):
            return "a counter"
    return "times" * (leads and column.rises and label != "T")


def sort_out(columns: Sequence[Column], stated: bool) -> tuple[list[str], Column | None]:
    """Each column's role, and the clock. If the labels are `stated`, they alone count."""
    roles: list[str] = []
    for column in columns:
        if stated or len(columns) == 1:
            roles.append("times" * bool(column.is_stamps or TIME_HEADING.fullmatch(column.label)))
        else:
            roles.append(role_of(column, leads=all(roles) and column is not columns[-1]))
    clocks = [column for column, role in zip(columns, roles, strict=True) if role == "times"]
    for index, column in enumerate(columns):
        if any(np.array_equal(column.head, clock.head) for clock in clocks):
            roles[index] = "times"
        elif column.label == "T" and column.rises and not clocks:
            roles[index] = "times or temperatures"
        elif not (stated or roles[index]) and column.runs_from_zero and rate_of(column.head):
            roles[index] = "a counter"
    # Of a date, a time of day and the seconds, the one that moves most often is the finest.
    return roles, max(clocks, key=lambda each: (np.diff(each.head) > 0).sum(), default=None)


def spelled_clock(four: Sequence[Column]) -> Column | None:
    """The times of day, if the columns are hours, minutes, seconds and microseconds."""
    whole = np.array([column.head for column in four[:3]])
    if not ((whole % 1 == 0) & (whole >= 0) & (whole <= [[24], [60], [60]])).all():
        return None
    if min((np.diff([3600, 60, 1] @ whole) == 0).mean(), (np.diff(four[3].head) > 0).mean()) <= 0.8:
        return None
    values = np.dot([3600, 60, 1, 1e-6], [np.append(each.head, each.last) for each in four])
    times_s = np.unwrap(values, period=_DAY_S)
    if (rate_of(times_s[:-1]) or 0) < SLOWEST_HZ:
        raise FormatError("holds no signal: its clock is too slow or uneven for vibration.")
    return Column("", "the first four columns", times_s[:-1], times_s[-1], is_stamps=True)


def check_one_sensor(words: Sequence[str]) -> None:
    """A column's first words. If a few take turns, the rows are not one signal's samples."""
    count = len(set(words))
    if 1 < count <= len(words) / 4 and words[count:] == words[:-count]:
        raise FormatError(
            f"has rows that take turns between {words[0]!r} and {words[1]!r}. Save it with a "
            "column for each sensor."
        )


def check_samples(column: Column, stated: bool) -> None:
    """Refuse whole numbers that do not belong with the rest of a column of text.

    Among whole numbers in the hundreds, a 1.173 is 1173. One at an end may be a rate, a count
    or a heading, unless the first row is `stated`.
    """
    sizes, first, body, last = np.abs(column.head), column.head[0], column.head[16:-16], column.last
    whole = sizes == np.floor(sizes)
    if 0.05 < whole.mean() < 1 <= sizes[~whole].min() and sizes.max() > 20 * sizes[~whole].max():
        raise FormatError(f"may have thousands separators in {column}. Save it without them.")
    first_off, last_off = np.abs([first, last] - body.mean()) / (np.ptp(body) or math.inf)
    if first % 1 == 0 and first_off > 1 and (first > MIN_FRAMES or not column.label) and not stated:
        raise FormatError(
            f"begins {column} with {first:g}, far beyond its samples. Give --skip-rows the number "
            "of lines above the first sample, even if that is 0."
        )
    # Only the beginning is known, and the machine may have started since.
    if last % 1 == 0 and last_off > 50 and whole.mean() < 0.5 and not column.rises:
        raise FormatError(f"ends {column} with {last:g}, far beyond its samples. Remove that line.")


def timing_by(clock: Column | None, frames: int, stated: Timing) -> tuple[Timing, list[str]]:
    """What a clock tells, before what settings have `stated`, with notes on where it is off."""
    if clock is None:
        return stated, []
    if not np.isfinite(np.append(clock.head, clock.last)).all():
        raise FormatError("has a NaN or infinite value in its time column. Correct that row.")
    found, first = TIME_HEADING.fullmatch(clock.label), float(clock.head[0])
    unit = "s" if clock.is_stamps else found and (found[2] or found[3] or found[1])
    units_s = [seconds_in(unit)] if unit else [1, 1e-3, 1e-6, 1e-9]
    counts = [*product(units_s, (0, _LABVIEW_EPOCH_S))]
    counts += _DAY_COUNTS * bool(np.ptp(clock.head) < 1e-7 * len(clock.head))  # too fine for s
    fitting = (each for each in counts if 1e9 < first * each[0] - each[1] < 3e9)  # 2001 to 2065
    unit_s, epoch_s = next(fitting, (units_s[0], None))
    is_dated = epoch_s is not None or (clock.is_stamps and first > 2 * _DAY_S)
    time, origin = first * unit_s - (epoch_s or 0) if is_dated else None, f"the times in {clock}"
    of_day_s = first if clock.is_stamps and not time else None
    timing = Timing(None, "", time, origin, of_day_s).or_else(stated)
    rate_hz, notes = rate_of(times_s := (clock.head - first) * unit_s), []
    if not rate_hz or (rate_hz < SLOWEST_HZ and (stated.rate_hz or not (unit or time))):
        return timing, []
    if not math.isclose(stated.rate_hz or 0, rate_hz, rel_tol=RATE_TOLERANCE):
        timing = replace(timing, rate_hz=rate_hz, rate_from=origin)
        if stated.rate_hz:
            notes.append(f"states {stated.rate_hz:g} Hz, but is read at its times' {rate_hz:g} Hz.")
    step_s = 1 / (timing.rate_hz or rate_hz)
    jump_s = (clock.last - first) * unit_s - (frames - 1) * step_s
    if abs(jump_s) > max(np.percentile(np.diff(times_s), 99), frames * step_s * 1e-4):
        notes.append(f"has times that jump by {jump_s:+.3g} s in all. Read as one stretch.")
    return timing, notes
