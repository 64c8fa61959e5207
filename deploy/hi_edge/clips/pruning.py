"""Deciding which clips and lives go when they are too old or the disk has no room."""

import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from hi_daq.whole_files import UNFINISHED
from hi_edge.clips.clip import Clip
from hi_edge.clips.clip import baseline_key as baseline_key
from hi_edge.clips.file_names import file_name
from hi_edge.clips.folder import ClipFolder
from hi_edge.judging.point import PointState

_RESERVE_BYTES = 200e6


class Worth(IntEnum):
    """The least goes first. Only `ORDINARY` goes for its age, or to keep the disk's reserve."""

    ORDINARY = 0
    PAST_LIFE = 1
    STANDING = 2
    PRESENT_LIFE = 3
    NAMED = 4
    REFERENCE = 5


@dataclass(frozen=True, order=True)
class _Item:
    worth: Worth
    time: float
    paths: tuple[Path, ...]
    size: int


def spare_bytes(folder: Path) -> float:
    """The free space beyond what is left for the store and the system."""
    disk = shutil.disk_usage(folder)
    return disk.free - min(_RESERVE_BYTES, disk.total / 10)


def prune(
    clip_folder: ClipFolder, states: Mapping[str, PointState], max_bytes: float, oldest: float
) -> None:
    """Remove what is ordinary and from before `oldest`, then more until `max_bytes` are left."""
    states = {file_name(point): state for point, state in states.items()}
    items = sorted(
        item
        for point in clip_folder.points()
        for item in _items(clip_folder, point, states.get(point))
    )
    excess, lacking = sum(item.size for item in items) - max_bytes, -spare_bytes(clip_folder.folder)
    for item in items:
        if excess > 0 or (item.worth == Worth.ORDINARY and (item.time < oldest or lacking > 0)):
            for path in item.paths:
                (path.rmdir if path.is_dir() else path.unlink)()
            excess, lacking = excess - item.size, lacking - item.size


def _items(clip_folder: ClipFolder, point: str, state: PointState | None) -> Iterator[_Item]:
    for partial in clip_folder.folder_of(point).rglob(UNFINISHED):
        partial.unlink()
    clips = {clip.name: clip for clip in clip_folder.clips(point)}
    for wav in clip_folder.folder_of(point).glob("*.wav"):
        paths = tuple(path for path in (wav.with_suffix(".json"), wav) if path.exists())
        clip, facts = clips.get(wav.stem), wav.stat()
        worth = _worth(clip, state) if clip else Worth.ORDINARY
        yield _Item(worth, clip.time if clip else facts.st_mtime, paths, facts.st_size)
    for number, folder in clip_folder.lives(point).items():
        files = list(folder.iterdir())
        worth = Worth.PRESENT_LIFE if state and state.life.number == number else Worth.PAST_LIFE
        size = sum(file.stat().st_size for file in files)
        yield _Item(worth, folder.stat().st_mtime, (*files, folder), size)


def _worth(clip: Clip, state: PointState | None) -> Worth:
    if state is None:  # a point that this run does not capture may have named it
        return Worth.PAST_LIFE
    if clip.healthy:
        baselines = {baseline_key(each) for baseline in state.baselines for each in baseline.known}
        return Worth.REFERENCE if clip.baseline in baselines else Worth.PAST_LIFE
    all_groups = (state.groups, *state.shelved_groups.values())
    if any(each.name and each.number in clip.groups for kept in all_groups for each in kept.groups):
        return Worth.NAMED
    if {episode.id for episode in state.standing} & {each.episode for each in clip.triggers}:
        return Worth.STANDING
    return Worth.ORDINARY
