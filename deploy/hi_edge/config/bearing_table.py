"""A user's own table of bearings: a row for each, with its orders or its geometry."""

import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from hi_daq.errors import DaqError
from hi_daq.lists import TOTAL, Row, read_list
from hi_edge.errors import EdgeError
from hi_inference.bearings import ListedBearing, Orders, orders_from_geometry, parse_geometry
from hi_inference.errors import InferenceError
from hi_inference.markings import plain
from hi_inference.printed_orders import complete_orders, order_named, parse_orders

_ELEMENT = "(ball|roller|element|rolling_element)"
_NUMBER = "(number|no|nr)"
# Of the headings that fit a column, the one with the earliest pattern is read.
_HEADINGS = {
    "bearing": (
        "(bearing_)?designation",
        f"bearing(_name|_{_NUMBER}|_code|_model)?",
        f"name|marking|model|part(_{_NUMBER})?",
        f"(bearing_)?(type|id)|{_NUMBER}",
    ),
    "maker": ("maker|make|manufacturer|mfr|mfg|brand",),
    "elements": (f"({_NUMBER}_(of_)?|n_|num_)?{_ELEMENT}s(_per_row)?|{_ELEMENT}_count", "z|n|nb"),
    "element_diameter": (f"{_ELEMENT}_(diameter|dia)", "bd|dw"),
    "pitch_diameter": ("pitch(_circle)?(_diameter|_dia)?", "pd|pcd|dpw|dm"),
    "contact_angle_deg": ("(contact_)?angle", "alpha|\u03b1"),
    "orders": ("orders",),
    "geometry": ("geometry",),
}
_UNIT = re.compile(r"_(mm|in|inch|inches|deg|degrees)$")
_ORDERS = ("bpfo", "bpfi", "bsf", "twice_bsf", "ftf", "outer_ftf")
_SIZES = ("elements", "element_diameter", "pitch_diameter")
_ENOUGH = ({"bpfo", "bpfi"}, set(_SIZES), {"orders"}, {"geometry"})
_HEADER = (
    "a name and either orders or geometry in it. Make line 1 `bearing,BPFO,BPFI,BSF,FTF` or "
    "`bearing,elements,element_diameter,pitch_diameter,contact_angle_deg`."
)


def read_bearing_table(path: Path | None) -> Mapping[str, ListedBearing]:
    """The bearings by name. Without a file there are none."""
    if path is None:
        return {}
    try:
        status = path.stat()
        return _read(path, status.st_mtime_ns, status.st_size)
    except OSError as error:
        raise EdgeError(
            f"The bearing table {path} cannot be read ({error.strerror}). Check the path."
        ) from error
    except DaqError as error:
        raise EdgeError(str(error)) from error


@lru_cache(1)
def _read(path: Path, *_version: int) -> dict[str, ListedBearing]:
    """A maker's whole catalogue takes a while, and each of a list's cases asks for it."""
    table: dict[str, ListedBearing] = {}
    firsts: dict[str, tuple[int, Orders]] = {}
    columns = (*_HEADINGS, *_ORDERS)
    for row in read_list(path, ["bearing"], columns, lambda _: None, _columns, _HEADER):
        if not (row.filled("bearing") or re.search(r"\d", "".join(row.cells.values()))):
            continue  # a row of units
        if any(map(TOTAL.fullmatch, (row.cells["bearing"], row.cells.get("maker", "")))):
            continue
        try:
            row.require("bearing")
            name, orders = _name(row), _orders(row)
        except (DaqError, InferenceError) as error:
            raise EdgeError(f"{row.place}: {error}") from error
        line, first = firsts.setdefault(plain(name), (row.line, orders))
        if first != orders:
            raise EdgeError(
                f"{row.place}: {name} has other figures on line {line}. Remove one of the rows, "
                "or put each one's maker in its name."
            )
        if line == row.line:
            table[name] = ListedBearing(orders=orders, source=f"{path.name}, line {line}")
    if not table:
        raise EdgeError(f"{path} lists no bearings. Add a row for each, under the header.")
    return table


def _columns(headings: list[str]) -> list[str]:
    """Our names for a line's headings. They are all empty unless they describe a bearing."""
    meanings = [_meaning(heading) for heading in headings]
    names = [
        name if all(rank <= other for each, other in meanings if each == name) else ""
        for name, rank in meanings
    ]
    return names if any(enough <= set(names) for enough in _ENOUGH) else [""] * len(names)


def _meaning(heading: str) -> tuple[str, int]:
    for name, patterns in _HEADINGS.items():
        for rank, pattern in enumerate(patterns):
            if re.fullmatch(pattern, _UNIT.sub("", heading)):
                return name, rank
    # An export may give each frequency at some speed too, and have a column for the cage's kind.
    spelled = not re.search("bp|bsf|ftf", heading)
    return order_named(heading) or "", 2 * bool(re.search("_(hz|cpm)", heading)) + spelled


def _name(row: Row) -> str:
    name, maker = row.text("bearing"), row.text("maker") if row.filled("maker") else ""
    return name if plain(name).startswith(plain(maker)) else f"{maker} {name}"


def _orders(row: Row) -> Orders:
    """A maker's orders come before the geometry, which is often rounded."""
    if given := {name: value for name in _ORDERS if (value := row.number(name))}:
        return complete_orders(given)
    if row.filled("orders"):
        return parse_orders(row.text("orders"))
    if row.filled("geometry"):
        return parse_geometry(row.text("geometry"))
    elements, diameter, pitch = row.count("elements"), *map(row.number, _SIZES[1:])
    if elements is None or diameter is None or pitch is None:
        raise DaqError(
            f"{row.text('bearing')} has neither orders nor a whole geometry. Give BPFO and BPFI, "
            "or the elements, their diameter and the pitch diameter."
        )
    return orders_from_geometry(elements, diameter, pitch, row.number("contact_angle_deg") or 0)
