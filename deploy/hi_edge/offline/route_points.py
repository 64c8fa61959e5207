"""A route's folder as points: each one's name, settings, visits and healthy recording."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hi_daq.archive import Archive
from hi_daq.errors import DaqError
from hi_daq.folders import entries_of, listed
from hi_daq.layout import UNSTATED, Layout
from hi_daq.notes import Doubt
from hi_edge.config.fields import as_name
from hi_edge.config.overrides import with_rate
from hi_edge.config.plant import Point
from hi_edge.config.route_table import TABLE_NAME, RouteTable, tables_in
from hi_edge.config.settings import Config
from hi_edge.errors import EdgeError
from hi_edge.offline.playback import Adjust, by_table
from hi_edge.offline.reference import give_units, open_reference
from hi_inference.errors import InferenceError
from hi_inference.models import Models

_BASELINE = "baseline"
_WHOLE_S = 30.0  # a longer visit is cut, so that it stays within a measurement's limit


@dataclass(frozen=True)
class Options:
    """What the command line says of every point.

    Attributes:
        describe: Adds the speed, the bearing and the unit to a config of an archive's channels.
    """

    channels: Sequence[str]
    tachs: Sequence[str]
    interval_s: float | None
    describe: Callable[[Config, Archive], Config]
    layout: Layout = UNSTATED


@dataclass(frozen=True)
class RoutePoint:
    """One folder. A recording of several channels makes a point of each.

    Attributes:
        config: Of these points alone.
        visits: None if the folder cannot be used, as `notes` then says.
    """

    config: Config
    adjust: Adjust
    visits: Archive | None = None
    baseline: Archive | None = None
    replaced: frozenset[Path] = frozenset()
    notes: list[str] = field(default_factory=list)


def point_folders(folder: Path, table: RouteTable, say: Callable[[str], None]) -> list[Path]:
    """The subfolders or, if it has none but a baseline, the folder itself. Reads their tables."""
    if not folder.is_dir():
        raise EdgeError(f"{folder} is no folder. Name one that has a subfolder for each point.")
    entries = entries_of(folder)
    folders = [path for path in entries if path.is_dir() and not _is_baseline(path)]
    tables = tables_in(folder)
    if folders and (strays := [path for path in entries if path not in (*folders, *tables)]):
        say(f"Left out, as in no point's folder: {listed(strays)}. A table is called {TABLE_NAME}.")
    for path in tables:
        table.read(path, say)
    for own in folders:
        for path in tables_in(own):
            table.read(path, say, own.name)
    return folders or [folder]


def open_point(
    folder: Path, config: Config, table: RouteTable, options: Options, models: Models
) -> RoutePoint:
    """A folder that cannot be used must not keep the others from being judged."""
    name, adjust = folder.absolute().name, by_table(table, folder.absolute().name)
    try:
        healthy = [path for path in entries_of(folder) if _is_baseline(path)]
        if len(healthy) > 1:
            raise EdgeError(f"{folder} has several baselines: {listed(healthy)}. Keep one.")
        channel = table.stated("channel", name)
        channels = [channel] if channel else options.channels
        rate_hz = table.stated("rate_hz", name) or config.capture.rate_hz
        visits = Archive(
            [folder],
            rate_hz=rate_hz,
            channels=channels,
            tachs=options.tachs,
            measure_s=config.capture.measure or _WHOLE_S,
            interval_s=options.interval_s,
            skip=[*healthy, *tables_in(folder)],
            layout=options.layout,
        )
        _check_order(visits)
        models.check_rate(visits.rate_hz)
    except (DaqError, InferenceError, EdgeError) as error:
        return _unusable(config, name, adjust, error)
    own = options.describe(_config_of(config, name, visits.point_channels), visits)
    try:
        give_units(visits, own, adjust)
        baseline = None
        if healthy:
            alike = with_rate(own, rate_hz)
            baseline = open_reference(healthy[0], visits, alike, channels, options.tachs, adjust)
    except (DaqError, EdgeError) as error:
        return _unusable(config, name, adjust, error)
    paths = (file.path for file in visits.files)
    replaced = frozenset(path for path in paths if table.stated("replaced", name, path))
    return RoutePoint(own, adjust, visits, baseline, replaced)


def _unusable(config: Config, name: str, adjust: Adjust, error: Exception) -> RoutePoint:
    return RoutePoint(_config_of(config, name, [1]), adjust, notes=[Doubt(error)])


def _is_baseline(path: Path) -> bool:
    return path.stem.casefold() == _BASELINE


def _config_of(config: Config, folder: str, channels: Sequence[int]) -> Config:
    """With the config's point of the folder's name. Its channel is a card's, and is not used."""
    known = {point.name.casefold(): point for point in config.point}
    points = []
    for channel in channels:
        name = as_name(folder, f"-ch{channel}" if len(channels) > 1 else "")
        like = known.get(name.casefold()) or known.get(as_name(folder).casefold())
        fields = {"name": name, "channel": channel}
        points.append(like.model_copy(update=fields) if like else Point.model_validate(fields))
    # One folder is one machine, which is the config's only if that is plainly meant.
    meant = any(point.machine for point in points) or len(config.machine) == 1
    machine = config.machine_of(points[0]) if meant else None
    own = [machine.model_copy(update={"tach": None})] if machine else []
    points = [point.model_copy(update={"machine": None}) for point in points]
    return config.model_copy(update={"point": tuple(points), "machine": tuple(own)})


def _check_order(visits: Archive) -> None:
    """Without times, the last visit is known only if the names count up."""
    if visits.timed:
        return
    stems = [file.path.stem.casefold() for file in visits.files]
    series = len({re.sub(r"\d+", "0", stem) for stem in stems}) == 1
    numbers = zip(*(re.findall(r"\d+", stem) for stem in stems), strict=False)
    varying = [own for own in numbers if len(set(own)) > 1]
    if not series or (len(varying) > 1 and len(varying[0][0]) < len("2024")):
        raise EdgeError(
            f"The order of the visits {listed([file.path for file in visits.files])} is not "
            "known. Put the date in each name, with the year first, as in 2024-03-01."
        )
