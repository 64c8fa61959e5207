"""A table's columns as channels, whether it is text, LVM or Parquet."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from hi_daq.formats import Channel, Column, Contents, FormatError, Timing
from hi_daq.formats.roles import sort_out, timing_by
from hi_daq.formats.settings import UNITS_KEY, one_for_each, timing_in
from hi_daq.layout import Layout
from hi_daq.source import Samples
from hi_daq.unit_names import stated_unit, units_in_headings


def stated_columns(layout: Layout, headings: Sequence[str]) -> list[str]:
    """The user's headings, or else the file's. Words that follow the numbers need none."""
    width = len(headings)
    if layout.columns and (len(layout.columns) < width or set(layout.columns[width:]) - {"-"}):
        raise FormatError(
            f"has {width} columns, but --columns names {len(layout.columns)}. "
            "Name each, with - for one that is to be left out."
        )
    return list(layout.columns[:width] or headings)


def signals_among(
    columns: Mapping[int, Column], layout: Layout
) -> tuple[list[int], Column | None, tuple[str, ...]]:
    """The keys of the signals, the clock, and why each other column is no signal."""
    roles, clock = sort_out(list(columns.values()), bool(layout.columns))
    if all(roles):
        raise FormatError("holds no signal, only times or counts. Export it with its samples.")
    sorted_out = list(zip(columns, roles, strict=True))
    unread = tuple(f"{columns[key]}: {role}" for key, role in sorted_out if role)
    return [key for key, role in sorted_out if not role], clock, unread


def as_contents(
    kind: str,
    columns: Mapping[int, Column],
    frames: int,
    layout: Layout,
    settings: list[str],
    stated: Timing,
    read: Callable[[Sequence[int], Sequence[int], range], Iterator[Samples]],
) -> Contents:
    """Settings give a signal the name and the unit that its heading lacks.

    Args:
        read: A `Reader`, once it is given the keys of the signals.
    """
    keys, clock, unread = signals_among(columns, layout)
    for key in [key for key in keys if len(keys) > 1 and columns[key].head[0] == columns[key].last]:
        if (own := timing_in([f"{columns[key].label}: {columns[key].last}"])).rate_hz:
            keys.remove(key)
            stated, unread = stated.or_else(own), (*unread, f"{columns[key]}: the rate")
    timing, notes = timing_by(clock, frames, stated)
    signals = [columns[key] for key in keys]
    names = [each.label if each.name is None else each.name for each in signals]
    sources = one_for_each(settings, "source|tracename", len(signals))
    if set(names) <= {"", "Value", "Volt", "s"} and len(set(filter(None, sources))) == len(signals):
        names = sources
    headed = units_in_headings([each.label for each in signals])
    above = map(stated_unit, one_for_each(settings, UNITS_KEY, len(signals)))
    heading = "--columns" if layout.columns else "its heading"
    channels = tuple(
        Channel(name, each.place, frames, timing, unit=own or unit, unit_from=unit_from)
        for name, each, own, unit in zip(names, signals, headed, above, strict=True)
        for unit_from in [heading if own else "a setting"]
    )
    return Contents(kind, channels, partial(read, keys), "its rows", tuple(notes), unread)
