"""The dates and times that files state, in their names and in their text."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

_STAMP = re.compile(
    r"""(?<!\d)(?!\d{8}.\d{4}[-._]\d\d[-._]\d\d)  # not a serial number before the date
    (?P<year>(?:19[7-9]|20\d)\d)(?P<mark>[-._/]?)
    (?P<month>\d\d|(?<=/)\d)(?P=mark)(?P<day>\d\d|(?<=/)\d)
    (?:(?:[-._T]|,?\ +|_-_|\ at\ )?(?P<hour>\d\d|\d(?=[-._:h]\d\d))[-._:h]?(?P<minute>\d\d)
       (?![\ _]?(?:rpm|hz))
       (?:[-._:m]?(?P<second>\d\d(?:[.,]\d+)?))?
       (?:[\ _\u202f]?(?P<half>[ap])m(?![a-z]))?
       # A dash before a counter is no zone.
       (?:(?:[\ _]?\(?(?:UTC|GMT)|(?(second)\ ?(?=\+\d\d:?\d\d|-\d\d:\d\d|(?<=\ )-\d{4})|(?!)))
          (?P<sign>[-+])(?P<zone_hour>[01]?\d):?(?P<zone_minute>[034][05])?)?)?(?!\d)""",
    re.VERBOSE | re.ASCII | re.IGNORECASE,
)
# Not BST, CST or IST, which each stand for several zones.
_ZONES = {
    "CET": "+1", "CEST": "+2", "MEZ": "+1", "MESZ": "+2", "EET": "+2", "EEST": "+3",
    "JST": "+9", "KST": "+9", "AEST": "+10", "AEDT": "+11", "NZST": "+12", "NZDT": "+13",
    "EST": "-5", "EDT": "-4", "CDT": "-5", "MST": "-7", "MDT": "-6", "PST": "-8", "PDT": "-7",
}  # fmt: skip
_ZONE_NAME = re.compile(rf"(?<![A-Za-z])(?:{'|'.join(_ZONES)})(?![A-Za-z\d])")
# In a file's name, most words after the time are no zones.
_ANY_ZONE = re.compile(r"\d\d[ _(]+([A-Z][SD]T)(?![A-Za-z])|:\d\d\S* (?:[AP]M )?\(?([A-Z][\w/.]+)")
_YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)([-._/])(\d\d?)\2(20\d\d)(?!\d)", re.ASCII)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*"
_WORDED = [
    re.compile(rf"\b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[,\s]+)?{form}\b,?", re.I | re.ASCII)
    for form in (
        rf"(?P<day>\d\d?)[-/ ]{_MONTH}[-/ ](?P<year>(?:19|20)?\d\d)(?!:)(?P<clock>)",
        rf"{_MONTH} +(?P<day>\d\d?)(?P<clock> [\d:]{{8}}|)[,\s]+(?P<year>\d{{4}})",
    )
]
_DATE = re.compile(r"\d{4}[-._]?\d\d[-._]?\d\d")
_TIME_OF_DAY = re.compile(r"\d\d[-._:]\d\d[-._:]\d\d")
_UNIX_TIME = re.compile(r"(?<![\d.])(1[2-9]\d{8})\.?(\d{3}(?:\d{3})?)?(?!\d)", re.ASCII)
_NUMBER_AFTER_DATE = re.compile(r"(\d{4}[-._]?\d\d[-._]?\d\d)[-._ ](\d{4}|\d{6})(?!\d)")


def time_in(text: str) -> float | None:
    """The year-first date or Unix time in `text`, as seconds since 1970. No zone means UTC."""
    for match in _STAMP.finditer(_ZONE_NAME.sub(lambda name: f"UTC{_ZONES[name[0]]}", text)):
        parts = match.groupdict("0")
        second = float(parts["second"].replace(",", "."))
        year, month, day, hour, minute = (
            int(parts[name]) for name in ("year", "month", "day", "hour", "minute")
        )
        if match["half"] and hour <= 12:
            hour = hour % 12 + 12 * (match["half"] in "pP")
        try:
            time = datetime(year, month, day, hour, minute, int(second), tzinfo=UTC)
        except ValueError:  # a serial number
            continue
        zone = timedelta(hours=int(parts["zone_hour"]), minutes=int(parts["zone_minute"]))
        return (time + zone if parts["sign"] == "-" else time - zone).timestamp() + second % 1
    unix = _UNIX_TIME.search(text)
    return float(f"{unix[1]}.{unix[2] or 0}") if unix else None


def unknown_zone(text: str) -> str | None:
    """The name after a time of day that `time_in` cannot use."""
    names = (found[1] or found[2] for found in _ANY_ZONE.finditer(text))
    return next((name for name in names if name not in (*_ZONES, "UTC", "GMT", "AM", "PM")), None)


def year_first(text: str) -> str:
    """With dates such as 01-May-24 or May 1, 2024 written as `time_in` takes them."""

    def stamp(date: re.Match[str]) -> str:
        month = _MONTHS.index(date["month"].lower()) + 1
        year = date["year"] if len(date["year"]) > 2 else 1970 + (int(date["year"]) - 70) % 100
        return f"{year}-{month:02}-{date['day']:0>2}{date['clock']}"

    for form in _WORDED:
        text = form.sub(stamp, text)
    return text


def times_in_names(paths: Sequence[Path]) -> list[float | None]:
    """The time in each name. Its folder may have the date, as in 2024-05-01/12-30-00.wav.

    The digits after a date are a counter if one of the series is no time of day, or if all are
    below 100 and have no seconds, or count up by one below 1000.
    """
    names = [
        f"{path.parent.name} {path.stem}"
        if _TIME_OF_DAY.fullmatch(path.stem) and _DATE.fullmatch(path.parent.name)
        else path.name
        for path in paths
    ]
    matches = [each for each in map(_NUMBER_AFTER_DATE.search, names) if each]
    dates: dict[str, str] = {}
    for digits in 4, 6:
        series = [each for each in matches if len(each[2]) == digits and time_in(each[1])]
        numbers = sorted({int(each[2]) for each in series}) or [0]
        counting = 2 < len(numbers) > numbers[-1] - numbers[0]
        low = numbers[-1] < (1000 if counting else 100 * (digits == 4))
        if low or any(time_in(each[0]) is None for each in series):
            dates |= {each.string: each[1] for each in series}
    return [time_in(dates.get(name, name)) for name in names]


def year_last_times(names: Sequence[str]) -> list[list[float]]:
    """The names' times if the day comes first, and if the month does: each way that fits all."""
    ways = []
    for form in r"\4/\3/\1", r"\4/\1/\3":
        times = list(filter(None, (time_in(_YEAR_LAST.sub(form, name)) for name in names)))
        if len(times) == len(names) and times not in ways:
            ways.append(times)
    return ways
