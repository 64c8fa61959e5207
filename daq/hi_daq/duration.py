"""Durations as people type them: `0.25s`, `15m`, `1h30m`."""

import re

from hi_daq.errors import DaqError

_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_PART = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(ms|sec|min|s|m|h|d)\s*", re.ASCII)


def parse_duration(text: str) -> float:
    """Return the seconds in `text`. Only zero may go without a unit."""
    lowered = text.strip().lower()
    if lowered == "0":
        return 0.0
    if not lowered or len(lowered) > 40 or _PART.sub("", lowered):
        raise DaqError(
            f"{text!r} is not a duration. Write a number and a unit, such as 0.25s, 15m, 1h or 7d."
        )
    return sum(float(number) * _SECONDS[unit] for number, unit in _PART.findall(lowered))


def format_duration(seconds: float, *, whole: bool = False) -> str:
    """Write a duration roughly, in its largest fitting unit, so that `parse_duration` reads it.

    Args:
        whole: Count only the whole units that have passed, from two of them on, as for an age.
    """
    for unit, least in (("d", 2), ("h", 1), ("m", 1)):
        if (count := seconds / _SECONDS[unit]) >= (2 if whole else least):
            return f"{int(count) if whole else round(count, 1):g}{unit}"
    return f"{int(seconds) if whole else round(seconds, 3):g}s"
