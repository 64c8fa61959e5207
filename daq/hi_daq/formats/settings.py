"""What instruments write beside their samples: the rate, the start, and names and units."""

import re
from collections.abc import Iterable, Mapping

from hi_daq.dates import time_in, year_first
from hi_daq.formats import Timing
from hi_daq.rates import stated_rate

UNITS_KEY = r"(?:[vy]|vertical)?[ _]?units?(?:_label|_string)?"
_BEGINNING = re.compile(r"(?:^|\t|[,;] |(?<=\d) (?=\w+ ?=))[#%{ ]*(?=[a-z])", re.IGNORECASE)
_START = re.compile(
    r"(?:[^\t\d]*start[^\t\d]*|(?:trigger)?[ _/]?(?:date[ _/]?)?(?:date|time(?:stamp)?)|t0"
    r"|recorded(?:[ _](?:at|on))?)(?: ?\(\w+\))?[\s:=]+"
    r"((?:\d{8}|\d\d?:|\d+[-./_]\d\d?[-./_])[^\t]*(?:\t\d\d?:[^\t]*)?)",
    re.IGNORECASE,
)
_UNIX_TIME = re.compile(r"\d{10}(?:\d{3})*(?!\d)")
_ZONE = re.compile(r"(?:time[ _]?zone|utc[ _]?offset)[\s:=]+([^\t]+)", re.IGNORECASE)


def settings_in(lines: Iterable[str]) -> list[str]:
    """Each line, whose cells are apart by tabs, from every place where a setting may begin."""
    bare = (line.replace('"', "") for line in lines)
    return [line[found.end() :] for line in bare for found in _BEGINNING.finditer(line)]


def as_settings(properties: Mapping[str, object]) -> list[str]:
    return [f"{key}: {value}" for key, value in properties.items()]


def timing_in(settings: list[str]) -> Timing:
    """Rates that contradict each other are none. The date and the time may be two settings."""
    rates = {rate_hz: each for each in settings[::-1] if (rate_hz := stated_rate(each))}
    rate_hz = min(rates) if rates and max(rates) < 1.01 * min(rates) else None
    starts = [found for found in map(_START.match, map(year_first, settings)) if found]
    dates = [found for found in starts if ":" not in found[1][:3]]
    dates.sort(key=lambda found: "start" not in found[0].lower())
    start = dates[0][1].replace("\t", " ") if dates else ""
    if start and ":" not in start and not _UNIX_TIME.match(start):
        clocks = [f"{start} {found[1]}" for found in starts if found not in dates]
        # The file's name may know more than the day.
        start = clocks[0] if clocks else start * ("start" in dates[0][0].lower())
    if ":" in start and (zones := list(filter(None, map(_ZONE.match, settings)))):
        start += f" {zones[0][1]}"
    rate_from = _quoted(rates[rate_hz]) if rate_hz else ""
    return Timing(
        rate_hz, rate_from, time_in(start), _quoted(dates[0][0]) if start else "", None, start
    )


def one_for_each(settings: list[str], key: str, count: int) -> list[str]:
    """The values of the settings that `key` matches, if there is one for each of `count`."""
    values: list[str] = []
    for found in map(re.compile(rf"(?:{key})\s*?[:=,\t]\s*(.*?)(?:\t\t|$)", re.I).match, settings):
        cells = re.split(r"[,;|\t]|\bCH\d:", found[1]) if found else []
        values += filter(None, map(str.strip, cells))
    return values if len(values) == count else values * count if len(values) == 1 else [""] * count


def _quoted(setting: str) -> str:
    return f"the setting {' '.join(setting.split(chr(9))[:2])[:60]!r}"
