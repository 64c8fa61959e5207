"""`hi-edge route`: every point's visits judged, and one table with the worst first."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from statistics import median

from hi_daq.folders import listed
from hi_daq.notes import Doubt
from hi_edge.config.fields import as_name
from hi_edge.config.route_table import RouteTable
from hi_edge.config.settings import Config
from hi_edge.errors import EdgeError
from hi_edge.judging.point import PointState
from hi_edge.messages import Reading
from hi_edge.offline.destinations import Destinations
from hi_edge.offline.forked import Jobs
from hi_edge.offline.ranking import show_ranking
from hi_edge.offline.route_points import Options, RoutePoint, open_point, point_folders
from hi_edge.offline.visits import History, history_of
from hi_edge.status.explanation import explained
from hi_edge.status.point import is_stale
from hi_edge.status.times import when
from hi_inference.models import load_models


def route(
    folder: Path,
    config: Config,
    options: Options,
    *,
    table_path: Path | None,
    report: Path | None,
    as_json: bool,
    outputs: Sequence[str] = (),
) -> None:
    """Returns only when the broker has accepted every message."""
    models, table, notes = load_models(config.models), RouteTable(config.bearing_table), list[str]()
    if table_path:
        table.read(table_path, notes.append)
    folders = point_folders(folder, table, notes.append)
    points = [open_point(each, config, table, options, models) for each in folders]
    if not any(point.visits for point in points):
        raise EdgeError(points[0].notes[0])
    _check_names(folders, points)
    _note_missed_visits(points)
    notes += [*table.unused(), *_unused_settings(config, folders, points)]
    destinations = Destinations(
        _together(config, points), models, [folder], report, as_json=as_json, outputs=outputs
    )
    states: dict[str, PointState] = {}
    readings: dict[str, Reading | None] = {}
    doubts: dict[str, str] = {}
    owners: dict[str, list[Path]] = defaultdict(list)
    jobs = Jobs(lambda n: history_of(points[n], models, signals=bool(report)), len(points))
    with closing(jobs), destinations:
        for done, (own, history) in enumerate(zip(folders, jobs, strict=True)):
            _hand_over(history, destinations, done / len(points))
            states |= history.states
            readings |= {each.point: each.reading for some in history.judged for each in some}
            if doubt := next((note for note in history.notes if isinstance(note, Doubt)), None):
                doubts |= dict.fromkeys(history.states, doubt)
            for note in history.notes:
                owners[note].append(own.absolute())
        if destinations.report:
            destinations.report.warn(notes)
    for note in [*notes, *(f"{listed(paths)}: {note}" for note, paths in owners.items())]:
        destinations.errors.print(f"Note: {note}")
    show_ranking(destinations.console, explained(states, readings, doubts=doubts), doubts)
    destinations.say_where()


def _hand_over(history: History, destinations: Destinations, progress: float) -> None:
    if report := destinations.report:
        for outcomes in history.healthy:
            report.add_healthy(outcomes)
        for name in history.states:
            report.warn(history.notes, name)
            if history.learned_from:
                report.name_baseline(history.learned_from, name, grows=True)
    for outcomes in history.judged:
        destinations.add(outcomes, progress)


def _check_names(folders: Sequence[Path], points: Sequence[RoutePoint]) -> None:
    owners: dict[str, Path] = {}
    for folder, point in zip(folders, points, strict=True):
        for each in point.config.point:
            if (other := owners.setdefault(each.name.casefold(), folder)) != folder:
                raise EdgeError(f"{other} and {folder} are both the point {each.name}. Rename one.")


def _unused_settings(
    config: Config, folders: Sequence[Path], points: Sequence[RoutePoint]
) -> list[str]:
    names = {each.name.casefold() for point in points for each in point.config.point}
    names |= {as_name(folder.absolute().name).casefold() for folder in folders}
    unused = ", ".join(point.name for point in config.point if point.name.casefold() not in names)
    return [f"These points of the config have no folder, and are not used: {unused}."] * bool(
        unused
    )


def _note_missed_visits(points: Sequence[RoutePoint]) -> None:
    """A point that the latest rounds have passed over is not known to be healthy."""
    dated = [point for point in points if point.visits and point.visits.timed]
    times = [[file.time or 0 for file in point.visits.files] for point in dated if point.visits]
    gaps_s = [[b - a for a, b in pairwise(own)] for own in times]
    usual_s = median([gap for own in gaps_s for gap in own] or [0])
    latest = median([own[-1] for own in times] or [0])
    for point, own, gaps in zip(dated, times, gaps_s, strict=True):
        if usual_s and is_stale(latest - own[-1], median(gaps or [usual_s])):
            note = f"It was last measured {when(own[-1])}, and has missed the rounds since."
            point.notes.append(Doubt(note))


def _together(config: Config, points: Sequence[RoutePoint]) -> Config:
    """One config of all the points, each on a machine of its own, as at its last visit."""
    all_points, machines = [], []
    for point in points:
        own = point.adjust(point.config, point.visits.files[-1]) if point.visits else point.config
        for each in own.point:
            machines.append(own.machine_of(each).model_copy(update={"name": each.name}))
            all_points.append(each.model_copy(update={"machine": each.name}))
    return config.model_copy(update={"point": tuple(all_points), "machine": tuple(machines)})
