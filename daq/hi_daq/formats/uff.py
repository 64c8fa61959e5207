"""Time records of the Universal File Format, data sets 58 and 58b, through pyuff."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from pyuff import UFF

from hi_daq.dates import time_in, year_first
from hi_daq.formats import Channel, Contents, FormatError, Timing, spans, version_of
from hi_daq.layout import Layout
from hi_daq.rates import SECONDS, rate_of, rate_of_step, seconds_in
from hi_daq.source import Samples
from hi_daq.unit_names import stated_unit

_FUNCTION = 58
_UNKNOWN, _TIME_RESPONSE = 0, 1  # kinds of function
_TIME = 17  # a kind of axis
_REAL = (2, 4)
_DIRECTIONS = ("", "X", "Y", "Z", "RX", "RY", "RZ")


def inspect(path: Path, layout: Layout) -> Contents:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 4096))
        # pyuff passes over a last data set that has no end.
        if not file.read().rstrip(b" \r\n\0\x1a").endswith(b"    -1"):
            raise FormatError(
                "is cut short, or is not UFF: it does not end with -1. Copy it again."
            )
    records, unread = _load(path, version_of(path))
    if not records:
        raise FormatError("holds no signal: none of its data sets is a time record of type 58.")
    titles = [record["id1"] for record in records.values()]
    channels = tuple(
        Channel(
            _name(record, titles),
            f"data set {number}",
            len(record["data"]),
            _timing(record),
            unit=stated_unit(record["ordinate_axis_units_lab"]),
            unit_from="the ordinate's label",
        )
        for number, record in records.items()
    )
    return Contents("UFF58", channels, partial(_read, path), "the header", unread=unread)


@lru_cache(maxsize=1)  # inspecting and reading both need the whole file
def _load(path: Path, _version: tuple[int, ...]) -> tuple[dict[int, Any], tuple[str, ...]]:
    """The time records by their number in the file, and what else there is."""
    file = UFF(str(path))
    records, unread = {}, []
    for index, kind in enumerate(file.get_set_types()):
        record = file.read_sets(index) if kind == _FUNCTION else None
        if not (record and _is_time_record(record)):
            unread.append(f"data set {index + 1}: no time record")
            continue
        if len(record["data"]) < record["num_pts"]:
            raise FormatError(
                f"has {len(record['data']):,} samples in data set {index + 1}, whose header "
                f"promises {record['num_pts']:,}. Export it again."
            )
        # Some programs fill the last line with zeros.
        record["data"] = record["data"][: record["num_pts"]].astype(np.float32)
        record["x"] = record["x"][: min(record["num_pts"], 1 << 16)].copy()
        records[index + 1] = record
    return records, tuple(unread)


def _is_time_record(record: dict[str, Any]) -> bool:
    timed = record["func_type"] == _UNKNOWN and record["abscissa_spec_data_type"] == _TIME
    return record["ord_data_type"] in _REAL and (timed or record["func_type"] == _TIME_RESPONSE)


def _name(record: dict[str, Any], titles: list[str]) -> str:
    """Its title if that tells it from the others, or else its point and direction."""
    if record["id1"] not in ("", "NONE") and titles.count(record["id1"]) == 1:
        return str(record["id1"])
    entity = record["rsp_ent_name"].replace("NONE", "")
    direction = _DIRECTIONS[min(abs(record["rsp_dir"]), 6)]
    return " ".join(filter(None, (entity, str(record["rsp_node"] or ""), direction)))


def _timing(record: dict[str, Any]) -> Timing:
    unit = re.fullmatch(SECONDS, record["abscissa_axis_units_lab"], re.IGNORECASE)
    unit_s = seconds_in(unit[0]) if unit else 1.0
    even = record["abscissa_spacing"]
    rate_hz = (
        rate_of_step(record["abscissa_inc"] * unit_s) if even else rate_of(record["x"] * unit_s)
    )
    time = time_in(year_first(" ".join(record["id3"].split())))
    return Timing(rate_hz, "the abscissa", time, "the third ID line")


def _read(path: Path, rows: Sequence[int], frames: range) -> Iterator[Samples]:
    records = list(_load(path, version_of(path))[0].values())
    for start, stop in spans(frames):
        yield np.array([records[row]["data"][start:stop] for row in rows])
