"""`hi-edge status`: the node and its points, worst first."""

import json
import math
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.table import Column, Table

from hi_edge.judging.point import PointState
from hi_edge.messages import Alarm, Reading, Status, utc
from hi_edge.status.console import plain_console
from hi_edge.status.point import PointStatus, point_status
from hi_edge.status.times import local_time
from hi_edge.store import journal
from hi_edge.store.folder import is_running, opened
from hi_edge.store.records import read_config, read_latest, read_payloads, read_states


def show_status(folder: Path, *, as_json: bool) -> None:
    """The node's status, and each point's with its latest reading and alarm, worst first."""
    recent = journal.read(folder)
    with opened(folder) as db:
        config, states = read_config(db), read_states(db)
        stored = read_latest(db, Status.leaf).get("", {"time": utc(0)})
        readings, alarms = read_payloads(db, Reading), read_payloads(db, Alarm)
    for new in (reading for line in recent for reading in line.readings):
        if new.point in readings and new.measurement > readings[new.point].measurement:
            readings[new.point] = new
    status = Status.model_validate(stored | {"online": is_running(folder)})
    for beat in (line.status for line in recent if line.status and status.online):
        status = max(status, beat, key=lambda each: each.time)
    points, now = [], time.time()
    for name in (point.name for point in config.point):
        reading = readings.get(name)
        age_s = now - reading.time.timestamp() if reading and status.online else math.inf
        points.append(point_status(name, alarms, reading, age_s, config.capture.period_s))
    if as_json:
        _print_json(config.node or "", status, points, readings, alarms)
        return
    points.sort(key=lambda each: each.rank)
    console = plain_console()
    console.print(f"Node {config.node} is {'running' if status.online else 'NOT running'}.")
    console.print(
        f"Models: {', '.join(' '.join(each) for each in status.models.items())}.\n"
        f"Waiting for the broker: {status.backlog} messages. "
        f"Lost: {status.lost_samples} samples, {status.lost_messages} messages."
    )
    for name, backlog in status.backlogs.items():
        if name != "mqtt":
            console.print(f"Waiting for [{name}]: {backlog} messages.")
    for problem in status.problems:
        console.print(f"Problem: {problem}")
    speeds = any(config.machine_of(point).has_speed for point in config.point)
    console.print(_points(points, alarms, speeds))
    if latest := [each.reading for each in points if each.reading]:
        console.print(_figures(latest))
    for each in points:
        if (state := states.get(each.point)) and (state.standing or each.concern):
            console.print(_explained(each, state))


def _print_json(
    node: str,
    status: Status,
    points: Sequence[PointStatus],
    readings: Mapping[str, Reading],
    alarms: Mapping[str, Alarm],
) -> None:
    """The line of each reading and alarm also has its point's status."""
    print(status.line(node))
    for latest in (readings, alarms):
        for each in points:
            if payload := latest.get(each.point):
                line = json.loads(payload.line(node)) | each.fields()
                print(json.dumps(line, separators=(",", ":")))


def _points(points: Sequence[PointStatus], alarms: Mapping[str, Alarm], speeds: bool) -> Table:
    def cells(reading: Reading, stale: bool) -> list[str]:
        hi = "-" if reading.hi is None else f"({reading.hi:.2f})" if stale else f"{reading.hi:.2f}"
        level = f"{reading.level_db:.1f} dB"
        return [local_time(reading.time), _state(reading), hi, level, *[_speed(reading)] * speeds]

    measured = ("Last reading", "State", "HI", "Level", *["Speed"] * speeds)
    table = Table("Point", Column("Status", min_width=12), *measured, box=None)
    for each in points:
        marks = [each.badge.label]
        if alarm := alarms.get(each.point):
            marks += ["acknowledged"] * alarm.acknowledged + ["muted"] * bool(alarm.muted_until)
        figures = cells(each.reading, each.stale) if each.reading else ["-"] * len(measured)
        table.add_row(each.point, "\n".join(marks), *figures)
    return table


def _figures(readings: Sequence[Reading]) -> Table:
    def figure(value: float | None, digits: int, unit: str | None = None) -> str:
        return "-" if value is None else f"{value:.{digits}f} {unit or ''}".strip()

    table = Table("Point", "Velocity", "Zone", "Peak", "Crest", "Kurtosis", "Ultrasound", box=None)
    for reading in readings:
        table.add_row(
            reading.point,
            figure(reading.velocity_mm_s, 2, "mm/s"),
            reading.zone or "-",
            figure(reading.peak_g, 2, "g"),
            figure(reading.crest, 1),
            figure(reading.kurtosis, 1),
            figure(reading.ultrasound_db, 1, reading.ultrasound_unit),
        )
    return table


def _explained(status: PointStatus, state: PointState) -> str:
    """The finding and the advice as the page has them, over the reasons."""
    from hi_edge.status.explanation import explain  # it loads SciPy, which only a fault is worth

    told = explain(status, state)
    since = "" if told.since is None else f", since {local_time(utc(told.since))}"
    earlier = " or earlier" * (told.since is not None and not told.began)
    lines = [f"{told.point}{since}{earlier}: {told.finding} {told.advice}"]
    lines += [f"  {each.summary}" for each in told.reasons if each.summary not in told.finding]
    if state.standing:
        episodes = ", ".join(f"{each.id} ({each.kind})" for each in state.standing)
        lines.append(f"  Life {state.life.number}. Episodes: {episodes}.")
    return "\n".join(lines)


def _state(reading: Reading) -> str:
    if reading.unjudged:
        return f"{reading.state} (rate too low for an HI)"
    if reading.learned is not None:
        return f"{reading.state} ({reading.learned:.0%})"
    return f"{reading.state} ({reading.cause})" if reading.cause else reading.state


def _speed(reading: Reading) -> str:
    if reading.rpm is None:
        return "-"
    return f"{reading.rpm:.0f} rpm" + f" ({reading.rpm_source})" * bool(reading.rpm_source)
