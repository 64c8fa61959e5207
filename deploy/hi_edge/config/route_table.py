"""The table beside the recordings: speeds, bearings and units, for each point or each file."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from hi_daq.errors import DaqError
from hi_daq.lists import Row, other_columns, read_list
from hi_edge.config.bearing_table import read_bearing_table
from hi_edge.config.overrides import BEARING_KEYS
from hi_edge.config.plant import Machine, Point
from hi_edge.config.refusals import explain
from hi_edge.config.settings import Config
from hi_edge.config.speed import speed_in
from hi_edge.errors import EdgeError

TABLE_NAME = "route.csv"

_OF_MACHINE = ("size", "mounting", "teeth", "vanes")
_OF_BEARING = ("bearing", "orders", "geometry")
_COLUMNS = (
    *("point", "file", "rpm", "unit", "rate_hz", "channel", "replaced"),
    *(*_OF_BEARING, *_OF_MACHINE),
)
_ALSO_CALLED = {"speed": "rpm", "speed_rpm": "rpm", "units": "unit", "rate": "rate_hz"}
_YES, _NO = ("yes", "y", "true", "x", "1"), ("no", "n", "false", "0")

_Key = tuple[str, tuple[str, ...]]
"""A point's name and the end of a file's path. An empty one stands for all."""


@dataclass(frozen=True, eq=False)
class _Entry:
    """A row, checked, as the fields that it sets."""

    row: Row
    machine: dict[str, Any]
    point: dict[str, Any]
    others: dict[str, Any]


class RouteTable:
    """The rows of any number of tables. A file's row goes before its point's."""

    def __init__(self, bearing_table: Path | None) -> None:
        self._context = {"bearings": read_bearing_table(bearing_table)}
        self._entries: dict[_Key, list[_Entry]] = defaultdict(list)
        self._used: set[_Entry] = set()

    def read(self, path: Path, say: Callable[[str], None], point: str = "") -> None:
        """Add a table. One that lies in a point's own folder is of that `point`."""
        advice = "`point` or `file` in it. Make line 1 `point,file,rpm,bearing,unit`."
        rows = list(read_list(path, ["point|file|rpm"], _COLUMNS, say, _columns, advice))
        if rows and (ignored := other_columns(rows[0], _COLUMNS)):
            say(f"{path}: these columns are not used: {', '.join(ignored)}.")
        for row in rows:
            try:
                named = row.text("point") if row.filled("point") else point
                own = self._entries[_folded(named), _path_end(row)]
                own.append(self._entry(row))
                _check_agreement(own)
            except (DaqError, EdgeError) as error:
                raise EdgeError(f"{row.place}: {error}") from error

    def stated(self, column: str, folder: str, file: Path | None = None) -> Any:
        """The `rate_hz` or `channel` of a point's folder, or whether a file's was `replaced`."""
        values = [each.others.get(column) for each in self._matching([folder], file)]
        return next((value for value in reversed(values) if value is not None), None)

    def applied(self, config: Config, folder: str, file: Path | None) -> Config:
        """The config for a file of a point's `folder`. It is the same object if no row applies."""
        for row, point in enumerate(config.point):
            for entry in self._matching([folder, point.name], file):
                config = _with_entry(config, row, entry)
        return config

    def unused(self, folder: str | None = None) -> list[str]:
        """A sentence on the rows that have fitted nothing, of one point's `folder` or of all."""
        rows = [
            entry.row
            for (point, _), entries in self._entries.items()
            for entry in entries
            if entry not in self._used and (folder is None or point in ("", _folded(folder)))
        ]
        if not rows:
            return []
        more = f", and neither do {len(rows) - 1} more rows" * (len(rows) > 1)
        named = " ".join(rows[0].cells.get(column, "") for column in ("point", "file")).strip()
        return [f"{rows[0].place}: {named} fits no recording here{more}."]

    def _matching(self, names: Iterable[str], file: Path | None) -> Iterator[_Entry]:
        """From the most general to the most particular."""
        parts = tuple(map(_folded, file.absolute().parts)) if file and self._entries else ()
        for count in range(len(parts) + 1):
            for name in dict.fromkeys(["", *map(_folded, names)]):
                for entry in self._entries.get((name, parts[len(parts) - count :]), ()):
                    self._used.add(entry)
                    yield entry

    def _entry(self, row: Row) -> _Entry:
        machine = _cells(row, _OF_MACHINE) | ({"rpm": rpm} if (rpm := speed_in(row)) else {})
        point = _cells(row, (*_OF_BEARING, "unit"))
        others = _cells(row, ("channel",)) | {"rate_hz": row.number("rate_hz")}
        if row.filled("file") and any(others.values()):
            raise EdgeError("`rate_hz` and `channel` hold for all of a point. Leave `file` empty.")
        if (replaced := row.text("replaced").lower()) in _YES:
            row.require("file")
            others["replaced"] = True
        elif row.filled("replaced") and replaced not in _NO:
            raise EdgeError(f"`replaced` is {replaced!r}. Write yes, or leave it empty.")
        try:
            own_machine = Machine.model_validate({"name": "machine"} | machine)
            own = Point.model_validate({"name": "p", "channel": 1} | point, context=self._context)
        except ValidationError as error:
            raise EdgeError(explain(error, lambda place: [f"`{k}`" for k in place[:1]])) from error
        keys = {*point, *(BEARING_KEYS if point.keys() & _OF_BEARING else ())}
        stopped = row.filled("rpm") and not rpm
        return _Entry(
            row,
            {key: getattr(own_machine, key) for key in machine},
            {key: getattr(own, key) for key in keys}
            | ({"stopped_below_db": math.inf} if stopped else {}),
            {key: value for key, value in others.items() if value},
        )


def tables_in(folder: Path) -> list[Path]:
    """The table that lies in a folder, in whatever case it is named."""
    return sorted(folder.glob("".join(f"[{c}{c.upper()}]" for c in TABLE_NAME)))


def _with_entry(config: Config, row: int, entry: _Entry) -> Config:
    points, machines = list(config.point), {each.name: each for each in config.machine}
    if entry.machine:
        machine = config.machine_of(points[row])
        machines[machine.name] = machine.model_copy(update=entry.machine)
    points[row] = points[row].model_copy(update=entry.point)
    return config.model_copy(update={"point": tuple(points), "machine": tuple(machines.values())})


def _check_agreement(entries: list[_Entry]) -> None:
    *earlier, last = (each.machine | each.point | each.others for each in entries)
    for entry, fields in zip(entries, earlier, strict=False):
        if keys := sorted(key for key in fields if last.get(key, fields[key]) != fields[key]):
            raise EdgeError(
                f"Line {entry.row.line} gives another `{keys[0]}` for the same. Keep one."
            )


def _cells(row: Row, columns: Iterable[str]) -> dict[str, Any]:
    return {column: row.text(column) for column in columns if row.filled(column)}


def _columns(headings: list[str]) -> list[str]:
    return [_ALSO_CALLED.get(heading, heading) for heading in headings]


def _path_end(row: Row) -> tuple[str, ...]:
    name = row.text("file").replace("\\", "/") if row.filled("file") else ""
    return tuple(map(_folded, Path(name).parts))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
