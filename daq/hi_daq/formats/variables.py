"""Signals among named arrays, with the settings beside them, as MAT, HDF5 and NumPy keep them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from hi_daq.formats import (
    Channel,
    Contents,
    FormatError,
    Timing,
    full_scale_of,
    in_units,
    spans,
    unit_as_read,
)
from hi_daq.formats.columns import HEAD_ROWS, Column, sort_out, timing_by, why_no_signal
from hi_daq.formats.settings import as_settings, timing_in
from hi_daq.measurements import MIN_FRAMES
from hi_daq.source import Samples
from hi_daq.unit_names import stated_unit, units_in_headings

_HEAD_CELLS = 1 << 21
_UNIT_KEYS = ("unit", "units", "unit_string", "y_unit")
_NAME_KEYS = ("name", "label", "title", "channel_name", "names", "channel_names", "columns")

Key = tuple[str, ...]
"""A variable's name, after those of the structs or groups around it."""


@dataclass(frozen=True)
class Array:
    """A NumPy array or an HDF5 dataset of one or two axes, or one `field` of its records.

    The longer axis is time.
    """

    data: Any
    field: str | None = None

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.data.dtype[self.field] if self.field else self.data.dtype)

    @property
    def frames(self) -> int:
        return int(max(self.data.shape))

    @property
    def width(self) -> int:
        return int(self.data.size) // self.frames

    def piece(self, start: int, stop: int) -> Any:
        """Shape (columns, frames)."""
        wide = self.data.shape[-1] > self.data.shape[0]
        part = self.data[:, start:stop] if wide else self.data[start:stop].T
        return np.atleast_2d(part[self.field] if self.field else part)


Variables = dict[Key, Any]
"""Each is an `Array`, or else a setting: a number, a text or a list of texts."""
Opener = Callable[[], AbstractContextManager[Variables]]


def variables_in(key: Key, data: Any) -> Iterator[tuple[Key, Any]]:
    """What an array or a dataset holds that is of use."""
    kind = data.dtype.kind
    if not data.size:
        return
    if kind in "USO" and data.size <= MIN_FRAMES:
        texts = [
            x.decode(errors="replace") if isinstance(x, bytes) else x for x in np.ravel(data[()])
        ]
        if all(isinstance(text, str) for text in texts):
            yield key, str(texts[0]) if len(texts) == 1 else list(map(str, texts))
    elif kind in "iufM" and data.size == 1:
        yield key, np.ravel(data[()])[0]
    elif 0 < data.ndim <= 2 and max(data.shape) >= MIN_FRAMES:  # a short one is a table of settings
        for field in data.dtype.names or [None]:
            if (array := Array(data, field)).dtype.kind in "iufM":
                yield (*key, field) if field else key, array


def inspect(kind: str, opened: Opener, joint: str = ".") -> Contents:
    """`joint` stands between the parts of a name."""
    settings: defaultdict[Key, dict[str, Any]] = defaultdict(dict)
    tables: list[tuple[Key, Array, list[int], Column | None]] = []
    clocks: dict[Key, tuple[int, Column]] = {}
    unread: list[str] = []
    with opened() as variables:
        for key, value in variables.items():
            if not isinstance(value, Array):
                owner, _, own = key[-1].rpartition("_")  # x_unit is of x
                of_one = isinstance(variables.get((*key[:-1], owner)), Array)
                settings[(*key[:-1], owner) if of_one else key[:-1]][
                    (own if of_one else key[-1]).lower()
                ] = value
        for key, array in variables.items():
            if not isinstance(array, Array):
                continue
            columns = _columns(joint.join(key), array, _names(key, array, settings, variables))
            if array.width > 1:
                signals, clock, others = sort_out(columns)
                tables.append((key, array, signals, clock))
                unread += others
            elif reason := _why_no_signal(key[-1], columns[0]):
                unread.append(f"{joint.join(key)}: {reason}")
                if reason == "times":
                    clocks[key] = (
                        array.frames,
                        replace(columns[0], label=columns[0].label or key[-1]),
                    )
            else:
                tables.append((key, array, [0], None))
    if not tables:
        raise FormatError(
            f"holds no signal: no row, column or matrix of {MIN_FRAMES} or more real numbers. "
            "Save the samples as a numeric variable or a field of a struct."
        )

    channels, places, notes = [], [], list[str]()
    for key, array, signals, clock in tables:
        whole, names = joint.join(key), _names(key, array, settings, variables)
        timing, more = timing_by(
            clock or _clock_for(key, array.frames, clocks), array.frames, _stated(key, settings)
        )
        notes += more
        # A struct's unit is not that of the structs within it.
        units = _for_each({**settings[key[:-1]], **settings[key]}, _UNIT_KEYS, array.width)
        for number, column in enumerate(signals, 1):
            place = f"{whole}:{number}" if len(signals) > 1 else whole
            name, stated = names[column] or place, stated_unit(units[column])
            unit = unit_as_read(
                stated or units_in_headings([name])[0] if not units[column] else stated, array.dtype
            )
            group = joint.join(key[:-1]) if array.field else whole
            unit_from = "its unit setting" if stated else "its name"
            channels.append(
                Channel(
                    name,
                    place,
                    array.frames,
                    timing,
                    group,
                    full_scale_of(array.dtype),
                    unit,
                    unit_from,
                )
            )
            places.append((key, column))
    read = partial(_read, opened, places)
    return Contents(
        kind, tuple(channels), read, "the longer axis", tuple(dict.fromkeys(notes)), tuple(unread)
    )


def _read(
    opened: Opener, places: list[tuple[Key, int]], rows: Sequence[int], frames: range
) -> Iterator[Samples]:
    wanted = [places[row] for row in rows]
    with opened() as variables:
        for start, stop in spans(frames):
            pieces = {key: in_units(variables[key].piece(start, stop)) for key in dict(wanted)}
            yield np.array([pieces[key][column] for key, column in wanted], np.float32)


def _columns(place: str, array: Array, names: list[str]) -> list[Column]:
    heads = array.piece(0, min(HEAD_ROWS, max(MIN_FRAMES, _HEAD_CELLS // array.width)))
    lasts = array.piece(array.frames - 1, array.frames)
    return [
        Column.of(name, f"column {n} of {place}" if array.width > 1 else place, head, last)
        for n, (name, head, last) in enumerate(zip(names, heads, lasts, strict=True), 1)
    ]


def _why_no_signal(name: str, column: Column) -> str:
    """Of a lone row or column. One with no name of its own holds times if it rises from zero."""
    timed = column.runs_from_zero or (column.rises and re.search(r"(?i)(?<![a-z])time", name))
    reason = why_no_signal(replace(column, label=column.label or name))
    return reason or "times" * bool(timed and not column.label)


def _names(
    key: Key, array: Array, settings: defaultdict[Key, dict[str, Any]], variables: Variables
) -> list[str]:
    """By its own settings, or by those of a struct in which it is the only array."""
    own = settings[key]
    if key[:-1] and settings[key[:-1]].keys() & _NAME_KEYS:
        beside = (v for k, v in variables.items() if k[:-1] == key[:-1] and k != key)
        own = own if any(isinstance(each, Array) for each in beside) else settings[key[:-1]] | own
    names = _for_each(own, _NAME_KEYS, array.width)
    return names if len(set(names)) == len(names) else [""] * len(names)


def _for_each(settings: dict[str, Any], keys: Sequence[str], width: int) -> list[str]:
    value = next(filter(None, map(settings.get, keys)), "")
    return (
        value if isinstance(value, list) and len(value) == width else [str(value).strip()] * width
    )


def _shared(one: Key, other: Key) -> int:
    return sum(one[:length] == other[:length] for length in range(1, len(one) + 1))


def _clock_for(key: Key, frames: int, clocks: dict[Key, tuple[int, Column]]) -> Column | None:
    """The nearest that is as long, unless others as near differ from it."""
    fitting = {own: clock for own, (length, clock) in clocks.items() if length == frames}
    nearest = max((_shared(key, own) for own in fitting), default=0)
    near = [clock for own, clock in fitting.items() if _shared(key, own) == nearest]
    spans_s = [clock.last - clock.head[0] for clock in near]
    return near[0] if near and np.allclose(spans_s, spans_s[0], rtol=1e-3) else None


def _stated(key: Key, settings: defaultdict[Key, dict[str, Any]]) -> Timing:
    """By the settings nearest to a variable, or else anywhere in the file, if those agree."""
    timing = Timing()
    for length in range(len(key), -1, -1):
        timing = timing.or_else(timing_in(as_settings(settings[key[:length]])))
    if timing.rate_hz:
        return timing
    anywhere = timing_in([line for own in settings.values() for line in as_settings(own)])
    return timing.or_else(Timing(anywhere.rate_hz, anywhere.rate_from))
