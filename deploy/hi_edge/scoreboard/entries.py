"""The rows of a list of cases, each checked and with its files open."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from hi_daq.archive import Archive
from hi_daq.duration import parse_duration
from hi_daq.errors import DaqError
from hi_daq.given_units import GivenUnit
from hi_daq.layout import Layout
from hi_daq.lists import Row, other_columns, read_list
from hi_daq.notes import Undated
from hi_daq.unit_names import parse_unit
from hi_edge.config.bearing_table import read_bearing_table
from hi_edge.config.speed import speed_in
from hi_edge.errors import EdgeError
from hi_edge.scoreboard.cases import FAULTY, Case
from hi_inference.errors import InferenceError
from hi_inference.parts import PARTS
from hi_inference.verdicts import HEALTHY

_OPTIONAL = (
    *("label", "defect", "fault_from", "quiet_until", "baseline", "condition"),
    *("rate_hz", "unit", "channel", "start_s", "end_s", "measure", "interval"),
    *("rpm", "tach", "pulses", "bearing", "orders", "geometry", "run_in", "learn"),
)
_RENAMED = {"rate": "rate_hz", "run-in": "run_in"}
_OPTION = re.compile(rf"(?<![\w-])--({'|'.join((*_RENAMED, *_OPTIONAL))})(?![\w-])")
_HEALTHY_WORDS = (HEALTHY, "normal")


@dataclass(frozen=True)
class ListedCase:
    """A row, the case that it states, and the recordings that the case plays."""

    row: Row
    case: Case
    archive: Archive
    baseline_name: str | None = None


def read_entries(
    path: Path, say: Callable[[str], None], bearing_table: Path | None, layout: Layout
) -> list[ListedCase]:
    """The list's rows, still without their baselines."""
    read_bearing_table(bearing_table)  # its faults are no row's
    rows = list(read_list(path, ["file"], _OPTIONAL, say))
    if not rows:
        raise EdgeError(f"{path} lists no cases. Add a row for each, under the header.")
    if ignored := other_columns(rows[0], ("file", *_OPTIONAL)):
        say(f"{path}: these columns are not used: {', '.join(ignored)}.")
    files = Counter(row.cells["file"] for row in rows)
    entries = []
    for row in rows:
        with blamed_on(row):
            row.require("file")
            name = row.text("file") + f" (line {row.line})" * (files[row.cells["file"]] > 1)
            archive = open_archive(row, seconds(row, "measure"), layout)
            entries.append(ListedCase(row, _case(row, name, archive, bearing_table), archive))
    return entries


def open_archive(row: Row, measure_s: float | None, layout: Layout) -> Archive:
    """The one channel of a row's recording or folder, and then any tachometer."""
    path, part_s = row.path("file"), (row.number("start_s"), row.number("end_s"))
    if any(part_s) and path.is_dir():
        raise EdgeError(f"{path} is a folder. Leave `start_s` and `end_s` empty: they cut a file.")
    archive = Archive(
        [path],
        rate_hz=row.number("rate_hz"),
        channels=channels(row),
        tachs=channels(row, "tach"),
        measure_s=measure_s,
        interval_s=seconds(row, "interval"),
        part_s=part_s,
        layout=layout,
    )
    if (count := len(archive.point_channels)) > 1:
        raise EdgeError(f"{path} has {count} channels. Choose one in `channel`, a row for each.")
    archive.give_units(lambda _: [given_unit(row)])
    return without_clock_notes(archive)


def without_clock_notes(archive: Archive) -> Archive:
    """A score does not depend on when a lone file began."""
    if len(archive.files) == 1:
        archive.notes = [note for note in archive.notes if not isinstance(note, Undated)]
    return archive


def channels(row: Row, column: str = "channel") -> list[str]:
    return [row.text(column)] if row.filled(column) else []


def given_unit(row: Row) -> GivenUnit:
    try:
        return GivenUnit(parse_unit(row.text("unit")) if row.filled("unit") else None)
    except DaqError as error:
        raise EdgeError(f"`unit`: {error}") from error


def seconds(row: Row, column: str) -> float | None:
    try:
        return parse_duration(row.cells[column]) if row.filled(column) else None
    except DaqError as error:
        raise EdgeError(f"`{column}`: {error}") from error


def as_columns(sentence: str) -> str:
    """Here the options of a replay are columns."""
    return _OPTION.sub(lambda found: f"`{_RENAMED.get(found[1], found[1])}`", sentence)


@contextmanager
def blamed_on(row: Row) -> Iterator[None]:
    """Begin any error with the row's line."""
    try:
        yield
    except (DaqError, InferenceError, EdgeError) as error:
        cause = str(error).removeprefix("An option is not valid. ")
        raise EdgeError(f"{row.place}: {as_columns(cause)}") from error


def _case(row: Row, name: str, archive: Archive, bearing_table: Path | None) -> Case:
    def text(column: str) -> str | None:
        return row.text(column) if row.filled(column) else None

    label, defect = text("label"), text("defect")
    fault_from, quiet_until = row.count("fault_from"), row.count("quiet_until")
    if defect and _word(defect) not in PARTS:
        raise EdgeError(f"`defect` is {defect!r}. Write one of {', '.join(PARTS)} or none.")
    kind = _word(label or "")
    if kind in (*_HEALTHY_WORDS, "sensor_fault"):
        label = HEALTHY
    elif kind not in ("unhealthy", "abnormal") and get_close_matches(kind, _HEALTHY_WORDS, 1, 0.9):
        raise EdgeError(f"`label` is {label!r}, which would be a fault. Write healthy instead.")
    elif not label and row.text("defect").casefold() == "none" and fault_from is None:
        label = HEALTHY
    elif kind == FAULTY or (not label and quiet_until is not None):
        label = FAULTY
    count = archive.most_measurements
    for column, number, most in (
        ("fault_from", fault_from, count - 1),
        ("quiet_until", quiet_until, count),
    ):
        if number is not None and number > most:
            raise EdgeError(
                f"`{column}` is {number}, but {name} has only {count} measurement(s). Give the "
                "number of one, counted from 0, or cut the recording finer with `measure`."
            )
    case = Case(
        name,
        archive.measurements,
        fault_from,
        quiet_until,
        label=label,
        defect=defect and _word(defect),
        sensor_fault=kind == "sensor_fault",
        rpm=speed_in(row),
        tach=row.filled("tach"),
        pulses=row.count("pulses"),
        bearing=text("bearing"),
        orders=text("orders"),
        geometry=text("geometry"),
        bearing_table=bearing_table,
        run_in=text("run_in"),
        learn=text("learn"),
    )
    case.config()
    return case


def _word(text: str) -> str:
    return re.sub(r"[\s-]+", "_", unicodedata.normalize("NFKC", text).casefold())
