"""What `hi-edge inspect` prints."""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from hi_daq.archive import Archive
from hi_daq.errors import DaqError
from hi_daq.files import format_of
from hi_daq.folders import entries_of
from hi_daq.inventory import ChannelFacts, Inventory, inventory
from hi_daq.layout import Layout
from hi_edge.config.route_table import tables_in
from hi_edge.messages import utc

_ENDS = 5  # the files that are listed at each end of a long series


def show(
    paths: Sequence[Path],
    rate_hz: float | None,
    channels: Sequence[str],
    layout: Layout,
    *,
    as_json: bool,
) -> None:
    """Each file by itself, and each folder as a replay takes it. A bad one hides no other."""

    def file(path: Path, time: float | None = None) -> None:
        found = inventory(path, rate_hz, channels, layout, time)
        print(_as_json(found) if as_json else _plain("\n".join(_as_lines(found))))

    def folder(path: Path) -> None:
        tables = tables_in(path)
        try:
            series = Archive([path], rate_hz=rate_hz, channels=channels, skip=tables, layout=layout)
        except DaqError:  # one of its files shows what there is to choose from
            own = [p for p in entries_of(path) if p.is_file() and format_of(p) and p not in tables]
            if own:
                file(max(own, key=lambda each: each.stat().st_size))
            raise
        for source in series.files if as_json else series.files[:1]:
            file(source.path, source.time)
        print(_plain("\n".join(_listed(path, series))), file=sys.stderr if as_json else sys.stdout)

    errors = []
    for path in paths:
        try:
            folder(path) if path.is_dir() else file(path)
        except DaqError as error:
            errors.append(str(error))
    if errors:
        raise DaqError("\n".join(errors))


def _as_json(found: Inventory) -> str:
    fields = asdict(found)
    for channel in fields["channels"]:
        channel["time"] = None if channel["time"] is None else _stamp(channel["time"])
    return json.dumps(fields)


def _as_lines(found: Inventory) -> Iterator[str]:
    """What all channels share is said once."""
    yield f"{found.file}: {found.format}"
    facts = [_facts(signal) for signal in found.channels]
    shared = {key: text for key, text in facts[0].items() if all(f[key] == text for f in facts)}
    yield from (f"  {key:<9} {text}" for key, text in shared.items())
    for signal, own in zip(found.channels, facts, strict=True):
        place = [signal.place] if signal.place != f"channel {signal.number}" else []
        name = ", in ".join(dict.fromkeys(filter(None, [signal.name, *place])))
        level = "flat" if signal.level_db is None else f"{signal.level_db:.2f} dB"
        yield f"  {f'Channel {signal.number}':<9} {f'{name}: ' if name else ''}{level}"
        yield from (f"    {key:<7} {text}" for key, text in own.items() if key not in shared)
    yield from (f"  Not read  {each}" for each in found.not_read)
    yield from (f"Note: {note}" for note in found.notes)


def _facts(signal: ChannelFacts) -> dict[str, str]:
    def fact(text: str, origin: str | None) -> str:
        return f"{text}, from {origin}" if origin else "not stated"

    seconds = f" ({signal.duration_s:g} s)" if signal.duration_s else ""
    return {
        "Rate": fact(f"{signal.rate_hz or 0:,.10g} Hz", signal.rate_from),
        "Length": fact(f"{signal.frames:,} frames{seconds}", signal.frames_from),
        "Start": fact(_stamp(signal.time or 0), signal.time_from),
        "Unit": fact(str(signal.unit), signal.unit_from),
    }


def _listed(folder: Path, series: Archive) -> Iterator[str]:
    count = len(series.files)
    yield f"{folder}: {count:,} recording{'s' * (count > 1)}, in this order"
    for number, file in enumerate(series.files):
        if number < _ENDS or number >= count - _ENDS:
            start = _stamp(series.start_of(file))
            yield f"  {start:<27} {file.duration_s:>8g} s  {file.path.relative_to(folder)}"
        elif number == _ENDS:
            yield f"  and {count - 2 * _ENDS:,} more"
    yield from (f"Note: {note}" for note in series.notes if note not in series.files[0].notes)


def _stamp(time: float) -> str:
    return utc(time).isoformat().replace("+00:00", "Z")


def _plain(text: str) -> str:
    """A file's own words must not steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else "\ufffd" for c in text)
