"""The points' false alarms and groups, listed at the terminal."""

import json
from pathlib import Path

from rich.table import Table

from hi_edge.messages import utc
from hi_edge.status.console import plain_console
from hi_edge.status.times import local_time
from hi_edge.store.records import (
    configured_states,
)


def show_false_alarms(folder: Path, *, as_json: bool) -> None:
    """Every point's false alarms, the oldest first."""
    states = configured_states(folder).items()
    listed = [(point, each.listed()) for point, state in states for each in state.false_alarms]
    for point, each in listed:
        if as_json:
            print(json.dumps({"point": point} | each.model_dump(mode="json")))
        else:
            when = f"{each.time.astimezone():%Y-%m-%d %H:%M}" if each.time else "undated"
            print(point, each.id, when, each.summary, sep="  ")
    if not (listed or as_json):
        print("No point has a false alarm.")


def show_groups(folder: Path, *, as_json: bool) -> None:
    """Every point's novel and named groups."""
    states = configured_states(folder).items()
    groups = [(point, group) for point, state in states for group in state.groups.groups]
    if as_json:
        for point, group in groups:
            fields = {"point": point, "group": group.number, "name": group.name}
            seen = {"count": group.count, "last_time": utc(group.last_time).isoformat()}
            print(json.dumps(fields | seen))
        return
    table = Table("Point", "Group", "Name", "Seen", "First", "Last", box=None)
    for point, group in groups:
        times = (local_time(utc(time)) for time in (group.first_time, group.last_time))
        table.add_row(point, str(group.number), group.name or "-", str(group.count), *times)
    plain_console().print(table if groups else "No point has seen a novel pattern.")
