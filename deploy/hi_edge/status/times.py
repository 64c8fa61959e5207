"""Times as people read them."""

from datetime import datetime

from hi_daq.duration import format_duration
from hi_edge.messages import utc

_UNDATED_S = 1e8  # recordings with no date count from 1970
_UNITS = {"m": "min", "d": "days"}


def span(seconds: float) -> str:
    """A length of time for reading, not for typing."""
    short = format_duration(seconds)
    return f"{short[:-1]} {_UNITS.get(short[-1], short[-1])}"


def when(time: float) -> str:
    """A time in a report, whose clock is that of its files."""
    return f"{span(time)} into the recording" if time < _UNDATED_S else f"at {_date(time)}"


def extent(first: float, last: float) -> str:
    """What stretch of time a report covers."""
    if last < _UNDATED_S:
        return "The files have no date, so times count from their start."
    return f"The recording runs from {_date(first)} to {_date(last)} UTC."


def _date(time: float) -> str:
    return f"{utc(time):%Y-%m-%d %H:%M:%S}"


def local_time(time: datetime) -> str:
    """By this computer's clock."""
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S}"
