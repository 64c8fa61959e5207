"""Signals among named arrays, with the settings beside them, as MAT, HDF5 and NumPy keep them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from hi_daq.formats import (
    HEAD_ROWS,
    Channel,
    Column,
    Contents,
    FormatError,
    Timing,
    full_scale_of,
    in_units,
    spans,
    unit_as_read,
)
from hi_daq.formats.columns import signals_among, stated_columns
from hi_daq.formats.roles import role_of, timing_by, with_time_unit
from hi_daq.formats.settings import UNITS_KEY, as_settings, timing_in
from hi_daq.layout import Layout
from hi_daq.measurements import MIN_FRAMES
from hi_daq.source import Samples
from hi_daq.unit_names import stated_unit, units_in_headings

_HEAD_CELLS = 1 << 21
_NAME_KEYS = ("name", "label", "title", "channel_?names?", "names|labels|columns")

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
        dtype: np.dtype[Any] = self.data.dtype[self.field] if self.field else self.data.dtype
        return dtype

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


def inspect(kind: str, opened: Opener, layout: Layout, joint: str = ".") -> Contents:
    """`joint` stands between the parts of a name."""
    signals: dict[Key, tuple[Array, dict[int, Column], Column | None]] = {}
    clocks: dict[Key, tuple[int, Column]] = {}
    unread: list[str] = []
    with opened() as variables:
        arrays = {key: each for key, each in variables.items() if isinstance(each, Array)}
        settings = _Settings(variables, arrays)
        for key, array in arrays.items():
            names = settings.names(key, array.width)
            names = stated_columns(layout, names) if array.width > 1 else names
            columns = _columns(joint.join(key), array, names)
            if array.width > 1:
                kept, clock, others = signals_among(columns, layout)
                signals[key] = array, {n: columns[n] for n in kept}, clock
                unread += others
                continue
            alone = replace(
                columns[0], label=with_time_unit(names[0] or key[-1], *settings.units(key, 1))
            )
            # With no name of its own, as dSPACE's X(1).Data, a clock is known by its values.
            clocklike = alone.runs_from_zero or (alone.rises and "time" in key[-1].lower())
            if role := role_of(alone) or "times" * (clocklike and not names[0]):
                unread.append(f"{alone.place}: {role}")
                clocks |= {key: (array.frames, alone)} if role == "times" else {}
            else:
                signals[key] = array, columns, None
        channels, notes = list[Channel](), list[str]()
        for key, (array, columns, clock) in signals.items():
            clock = clock or _clock_for(key, array.frames, clocks)
            timing, more = timing_by(clock, array.frames, settings.timing(key))
            notes += more
            channels += _channels(
                key, joint, array, columns, timing, settings.units(key, array.width)
            )
    if not signals:
        raise FormatError(
            f"holds no signal: no row, column or matrix of {MIN_FRAMES} or more real numbers. "
            "Save the samples as a numeric variable or a field of a struct."
        )
    read = partial(_read, opened, [(key, n) for key, (_, own, _) in signals.items() for n in own])
    return Contents(
        kind, tuple(channels), read, "the longer axis", tuple(dict.fromkeys(notes)), tuple(unread)
    )


def _channels(
    key: Key, joint: str, array: Array, columns: dict[int, Column], timing: Timing, units: list[str]
) -> Iterator[Channel]:
    whole, full_scale = joint.join(key), full_scale_of(array.dtype)
    group = joint.join(key[:-1]) if array.field else whole
    for number, (n, column) in enumerate(columns.items(), 1):
        place = f"{whole}:{number}" if len(columns) > 1 else whole
        name, origin = column.label or place, "a setting" if units[n] else "its name"
        unit = unit_as_read(stated_unit(units[n]) or units_in_headings([name])[0], array.dtype)
        yield Channel(name, place, array.frames, timing, group, full_scale, unit, origin)


def _read(
    opened: Opener, places: list[tuple[Key, int]], rows: Sequence[int], frames: range
) -> Iterator[Samples]:
    wanted = [places[row] for row in rows]
    with opened() as variables:
        for start, stop in spans(frames):
            pieces = {key: in_units(variables[key].piece(start, stop)) for key in dict(wanted)}
            yield np.array([pieces[key][column] for key, column in wanted], np.float32)


def _columns(place: str, array: Array, names: list[str]) -> dict[int, Column]:
    heads = array.piece(0, min(HEAD_ROWS, max(MIN_FRAMES, _HEAD_CELLS // array.width)))
    lasts = array.piece(array.frames - 1, array.frames)
    return {
        n: Column.of(name, f"column {n + 1} of {place}" if array.width > 1 else place, head, last)
        for n, (name, head, last) in enumerate(zip(names, heads, lasts, strict=True))
        if name != "-" or array.width == 1
    }


def _shared(one: Key, other: Key) -> int:
    return sum(one[:length] == other[:length] for length in range(1, len(one) + 1))


def _clock_for(key: Key, frames: int, clocks: dict[Key, tuple[int, Column]]) -> Column | None:
    """The nearest that is as long, unless others as near differ from it."""
    fitting = {own: clock for own, (length, clock) in clocks.items() if length == frames}
    nearest = max((_shared(key, own) for own in fitting), default=0)
    near = [clock for own, clock in fitting.items() if _shared(key, own) == nearest]
    spans_s = [clock.last - clock.head[0] for clock in near]
    return near[0] if near and np.allclose(spans_s, spans_s[0], rtol=1e-3) else None


class _Settings:
    """By the variable, struct or group that they are of. `x_unit` is of `x`."""

    def __init__(self, variables: Variables, arrays: Collection[Key]) -> None:
        self._arrays_in = Counter(key[:-1] for key in arrays)
        self._of: defaultdict[Key, dict[str, Any]] = defaultdict(dict)
        for key, value in variables.items():
            owner, _, own = key[-1].rpartition("_")
            if (*key[:-1], owner) in arrays and key not in arrays:
                self._of[*key[:-1], owner][own.lower()] = value
            elif isinstance(value, str) and (cell := re.fullmatch(r"(.*)\(\d+\)", key[-1])):
                self._of[key[:-1]].setdefault(cell[1].lower(), []).append(value)
            elif key not in arrays:
                self._of[key[:-1]][key[-1].lower()] = value
        self._anywhere = timing_in([each for own in self._of.values() for each in as_settings(own)])

    def names(self, key: Key, width: int) -> list[str]:
        """Its own, or those of a struct in which it is the only array."""
        alone = (len(key) > 1 or width > 1) and self._arrays_in[key[:-1]] == 1
        names = self._for_each([key[:-1], key] if alone else [key], _NAME_KEYS, width)
        return names if len(set(names)) == width else [""] * width

    def units(self, key: Key, width: int) -> list[str]:
        """A struct's unit is not that of the structs within it."""
        return self._for_each([key[:-1], key], [UNITS_KEY], width)

    def timing(self, key: Key) -> Timing:
        """By the nearest settings, or else the rate anywhere in the file, if there is just one."""
        timing = Timing()
        for length in range(len(key), -1, -1):
            timing = timing.or_else(timing_in(as_settings(self._of[key[:length]])))
        return timing.or_else(Timing(self._anywhere.rate_hz, self._anywhere.rate_from))

    def _for_each(self, owners: list[Key], keys: Sequence[str], width: int) -> list[str]:
        values = (
            value
            for owner in owners[::-1]
            for key in keys
            for name, value in self._of[owner].items()
            if re.fullmatch(key, name)
        )
        value = next(filter(None, values), "")
        return value if isinstance(value, list) and len(value) == width else [str(value)] * width
