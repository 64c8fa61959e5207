"""The fleet as a table for a terminal, as plain text, or as JSON."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from hi_daq.duration import format_duration
from hi_edge.fleet.nodes import FleetRow
from hi_edge.messages import FAULT_KINDS, utc
from hi_edge.status.times import local_time

_HEADER = (
    "NODE", "POINT", "ALARM", "STATE", "HI", "SEVERITY", "VELOCITY", "AGE", "STATUS", "NOTES",
)  # fmt: skip
_FIGURES = ("rpm", "velocity_mm_s", "peak_g", "crest", "kurtosis", "ultrasound_db")
_WORDS = ("rpm_source", "zone", "ultrasound_unit", "unjudged")
_STYLES = {
    "danger": "bold red",
    "warning": "yellow",
    "suspect": "blue",
    "sensor": "cyan",
    "silent": "magenta",
}
# As the detectors have them. Importing them would load SciPy, and make `watch` slow to start.
_RANKS = {"novel_fault": 1, "initial_fault": 2, "severe_fault": 3, "known_fault": 4, "defect": 5}
_LONGEST_NAME = 64
_LONGEST_NOTES = 300
_LONG_BACKLOG = 100


@dataclass(frozen=True)
class FleetTable:
    """The fleet at one moment. `outage` says why there is no connection, while there is none."""

    time: float
    rows: Sequence[FleetRow]
    heard: int
    unreadable: int
    outage: str | None

    def screen(self, height: int) -> Text:
        """As many of the worst rows as fit."""
        heading = self._heading()
        room = height - len(heading) - 1
        rows = self.rows if len(self.rows) <= room else self.rows[: max(1, room - 1)]
        header, *lines = _aligned(rows)
        styled = [Text(line, "bold") for line in (*heading, header)]
        styled += [Text(x, _style(row)) for x, row in zip(lines, rows, strict=True)]
        if hidden := len(self.rows) - len(rows):
            styled.append(Text(f"… and {hidden} more, none worse. --once lists all."))
        return Text("\n", no_wrap=True, overflow="ellipsis").join(styled)

    def plain(self) -> str:
        return "\n".join([*self._heading(), *_aligned(self.rows), ""])

    def json(self) -> str:
        """One line."""
        counts = {"messages": self.heard, "unreadable": self.unreadable, "outage": self.outage}
        points = [_fields(row) for row in self.rows]
        return json.dumps({"time": utc(self.time).isoformat()} | counts | {"points": points})

    def _heading(self) -> list[str]:
        levels = Counter(row.alarm.level for row in self.rows if row.alarm)
        nodes = {row.node for row in self.rows}
        silent = nodes - {row.node for row in self.rows if not row.silent}
        points = sum(row.point is not None for row in self.rows)
        lines = [
            f"{local_time(utc(self.time))}  nodes: {len(nodes)}  "
            f"silent: {len(silent)}  points: {points}  danger: {levels['danger']}  "
            f"warning: {levels['warning']}"
        ]
        if self.unreadable:
            lines[0] += f"  unreadable topics: {self.unreadable}"
        if self.outage:
            lines.append(f"NOT CONNECTED, trying again. {self.outage}")
        elif not nodes:
            lines.append("No node has been heard. Check the broker's address and its ACL.")
        return lines


def _style(row: FleetRow) -> str:
    return _STYLES.get(row.status.tone, "cyan" if row.troubled else "")


def _aligned(rows: Sequence[FleetRow]) -> list[str]:
    """By hand, because rich takes seconds to lay out a table of thousands of rows."""
    table: list[tuple[str, ...]] = [_HEADER, *map(_cells, rows)]
    if all(row.figure("velocity_mm_s") is None for row in rows):
        at = _HEADER.index("VELOCITY")
        table = [(*cells[:at], *cells[at + 1 :]) for cells in table]
    *widths, _ = (max(map(cell_len, column)) for column in zip(*table, strict=True))
    return ["  ".join([*map(set_cell_size, row, widths), row[-1]]).rstrip() for row in table]


def _cells(row: FleetRow) -> tuple[str, ...]:
    def figure(value: float | None, form: str) -> str:
        text = "-" if value is None else form.format(value)[:13]
        return f"({text})" if row.silent and value is not None else text

    level = row.alarm.level if row.alarm else "?"
    zone = row.reading.zone if row.reading else None
    return (
        _shown(row.node, _LONGEST_NAME),
        _shown(row.point or "-", _LONGEST_NAME),
        "-" if level == "none" else level.upper(),
        row.state.upper() if row.silent else row.state,
        figure(row.hi, "{:.2f}"),
        figure(row.severity, "{:+.1f} dB"),
        figure(row.figure("velocity_mm_s"), f"{{:.1f}} mm/s {zone or ''}".rstrip()),
        "-" if row.age_s is None else format_duration(row.age_s, whole=True),
        row.status.tone,
        _shown(" ".join(_notes(row)), _LONGEST_NOTES),
    )


def _notes(row: FleetRow) -> list[str]:
    notes = []
    if any(each and each.replay for each in (row.node_status, row.reading)):
        notes.append("Replay.")
    if alarm := row.alarm:
        notes += ["Acknowledged."] * alarm.acknowledged + ["Muted."] * bool(alarm.muted_until)
        if row.status.hears:
            notes.append(f"Probably hears {row.status.hears}.")
        if faults := [each for each in alarm.standing if each.kind in FAULT_KINDS]:
            notes.append(max(faults, key=lambda each: _RANKS.get(each.kind, 0)).summary)
        notes += [each.summary for each in alarm.standing if each.kind not in FAULT_KINDS]
    if row.status.concern and row.status.tone not in ("danger", "warning"):
        notes.append(f"The last usable measurement showed {row.status.concern}.")
    if row.reading and row.reading.unjudged:
        notes.append("The rate is too low to judge the bearing.")
    if status := row.node_status:
        notes += [problem for problem in status.problems if problem not in notes]
        if status.backlog > _LONG_BACKLOG:
            notes.append(f"{status.backlog} messages behind.")
    return notes


def _fields(row: FleetRow) -> dict[str, object]:
    return {
        "node": row.node,
        "point": row.point,
        **row.status.fields(),
        "alarm": row.alarm.level if row.alarm else None,
        "state": row.state,
        "silent": row.silent,
        "hi": row.hi,
        "severity": row.severity,
        **{name: row.figure(name) for name in _FIGURES},
        **{name: getattr(row.reading, name) if row.reading else None for name in _WORDS},
        "measurement": row.reading.measurement if row.reading else None,
        "age_s": None if row.age_s is None else round(row.age_s, 1),
        "notes": _notes(row),
    }


def _shown(text: str, longest: int) -> str:
    """Anyone on the broker can publish, so no control character may reach the terminal."""
    text = text if len(text) <= longest else f"{text[: longest - 1]}…"
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)
