"""Putting recordings on one clock."""

from collections.abc import Callable, Sequence

from hi_daq.duration import format_duration
from hi_daq.files import FileSource
from hi_daq.folders import listed
from hi_daq.notes import Undated

_DAY_S = 86_400


def starts_of(
    files: Sequence[FileSource],
    interval_s: float | None,
    measure_of: Callable[[FileSource], float | None],
    notes: list[str],
) -> list[float]:
    """When each file starts. Time never runs backwards.

    `measure_of` gives the length to which a file is cut, or None if it stays whole.
    """
    stated = _stated_times(files, interval_s, notes)
    starts, moved = [stated[0] or 0.0], []
    for before, file, time in zip(files, files[1:], stated[1:], strict=False):
        # The measurements of a file that is cut take up its whole length on the clock.
        measure_s = measure_of(before)
        taken_s = before.span_s - measure_s / 2 if measure_s else 0.0
        if time is None or time <= starts[-1] + taken_s:
            if time is not None:
                moved.append(file.path)
            step_s = interval_s if interval_s and interval_s > taken_s else before.span_s
            time = starts[-1] + step_s
        starts.append(time)
    if moved:
        hint = " Give --interval if they were taken further apart." * (not interval_s)
        notes.append(f"Timed after the file before, which they overlap: {listed(moved)}.{hint}")
    return starts


def _stated_times(
    files: Sequence[FileSource], interval_s: float | None, notes: list[str]
) -> Sequence[float | None]:
    """When the files say they start, with a note on whatever must be assumed."""
    if all(file.time is not None for file in files):
        if interval_s and len({file.time for file in files}) == len(files):
            notes.append("--interval is not used: the recordings have their own times.")
        return [file.time for file in files]
    if not interval_s and all(file.timing.time_of_day_s is not None for file in files):
        notes.append(Undated("The recordings have a clock but no date: dates count from 1970."))
        return _across_midnight([file.timing.time_of_day_s or 0.0 for file in files])
    if interval_s:
        spacing = f", and they are taken to be {format_duration(interval_s)} apart"
    else:
        spacing = ", and they run back to back unless you give --interval" * (len(files) > 1)
    untimed = listed([file.path for file in files if file.time is None])
    notes.append(Undated(f"No time is known for {untimed}: the clock counts from 1970{spacing}."))
    return [None] * len(files)


def _across_midnight(times_of_day_s: list[float]) -> list[float]:
    """Times of day as a running clock. A step back is a slip of the clock, and is skipped."""
    times = []
    latest = times_of_day_s[0]
    for time in times_of_day_s:
        step_s = (time - latest) % _DAY_S
        if step_s < _DAY_S / 2:
            latest += step_s
        times.append(latest)
    return times
