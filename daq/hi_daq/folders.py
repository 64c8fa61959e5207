"""Finding the recordings that belong together among files and folders, and ordering them."""

import math
import mimetypes
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import groupby, islice, pairwise
from pathlib import Path

from hi_daq.dates import times_in_names, year_last_times
from hi_daq.errors import DaqError
from hi_daq.files import KNOWN, FileSource, format_of
from hi_daq.notes import Doubt
from hi_daq.rates import RATE_TOLERANCE, SLOWEST_HZ
from hi_daq.units import Units, differ

Opener = Callable[[Path], FileSource]
_LISTED = 5
_TABLES = ("text", "parquet", "npy", "hdf5")
_RUNNING_NUMBER = re.compile(
    r"(?:\d\d?[-._]\d\d?[-._])?\d{3,}(?:(?:[-._:T ]| at )?\d+)*(?:.?[ap]m\b)?", re.IGNORECASE
)


def natural(path: Path) -> list[str | int]:
    """A sort key that puts file2 before file10."""
    parts = re.split(r"([0-9]+)", str(path).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def listed(paths: Sequence[Path]) -> str:
    """The first few names, for a message."""
    more = f" and {len(paths) - _LISTED:,} more" if len(paths) > _LISTED else ""
    return ", ".join(path.name for path in paths[:_LISTED]) + more


def as_meant(paths: Sequence[Path]) -> list[Path]:
    """Paths as typed, unless they are a numbered series as a shell expands `*`: 1, 10, 2."""
    names = [str(path) for path in paths]
    series = len(names) > 2 and len({re.sub(r"[0-9]+", "0", name) for name in names}) == 1
    # Most locales sort without regard to punctuation.
    by_shell = names in (sorted(names), sorted(names, key=lambda name: re.sub(r"[\W_]", "", name)))
    return sorted(paths, key=natural) if series and by_shell else list(paths)


def date_as_series(sources: Sequence[FileSource]) -> None:
    """Settle the times that no file can by itself: a counter in a name, a date like 28-02-2024.

    Where the series does not show which is the day, the files stay without a time, or are
    refused if their order would be a guess.
    """
    named = [source for source in sources if source.timing.time is None]
    if len({source.timing.time for source in sources}) == 1 < len(sources):
        by_name = times_in_names([source.path for source in sources])
        if None not in by_name and len(set(by_name)) > 1:  # all state the start of the whole test
            named = list(sources)
    for source, time in zip(named, times_in_names([each.path for each in named]), strict=True):
        source.time = source.time if time is None else time
    if any(source.time is not None for source in sources):
        return
    ways = year_last_times([source.timing.year_last for source in sources])
    if len(ways) != 1:
        ways = year_last_times([source.path.name for source in sources])
    if len(ways) == 1:
        for source, time in zip(sources, ways[0], strict=True):
            source.time = time
    elif any(times != sorted(times) for times in ways):
        raise DaqError(
            f"In the names {listed([source.path for source in sources])}, the day and the month "
            "cannot be told apart. Rename them with the year first, as in 2024-03-01."
        )


def reordered(one: FileSource, other: FileSource) -> bool:
    """Whether two files have the same named channels in another order."""
    return one.names != other.names and sorted(one.names) == sorted(other.names)


def alike(one: FileSource, other: FileSource) -> bool:
    """Whether two files can be of the same points."""
    same_rate = math.isclose(one.rate_hz, other.rate_hz, rel_tol=RATE_TOLERANCE)
    return same_rate and one.channels == other.channels


def common_units(sources: Sequence[FileSource]) -> Units:
    """Each row's unit, by the files that have one. Refuses two of them that differ."""
    units = []
    for row, channel in enumerate(sources[0].channels):
        knowing = [source for source in sources if source.units[row]]
        units.append(unit := knowing[0].units[row] if knowing else None)
        odd = next((source for source in knowing if differ(source.units[row], unit)), None)
        if odd and channel not in odd.tach_channels:
            raise DaqError(
                f"{odd.path} has channel {channel} in {odd.units[row]}, but {knowing[0].path} has "
                f"it in {unit}. Export them in the same unit, or read them apart."
            )
    return tuple(units)


def described(source: FileSource) -> str:
    count = len(source.channels)
    return f"{count} channel{'s' * (count > 1)} at {source.rate_hz:g} Hz"


def left_out(errors: Mapping[Path, DaqError]) -> list[str]:
    """Sentences on files that cannot be used: the cause for the first few, and then a count."""
    notes = [f"Left out: {error}" for error in islice(errors.values(), _LISTED)]
    if rest := list(errors)[_LISTED:]:
        notes.append(f"Left out {len(rest):,} more that cannot be used: {listed(rest)}.")
    return list(map(Doubt, notes))


def entries_of(folder: Path) -> list[Path]:
    """All that is not hidden, in natural order."""
    try:
        return sorted((p for p in folder.iterdir() if p.name[0] != "."), key=natural)
    except OSError as error:
        raise DaqError(f"{folder} cannot be listed ({error.strerror}). Check it.") from error


def read_folder(
    folder: Path, opener: Opener, notes: list[str], skip: Collection[Path] = ()
) -> list[FileSource]:
    """Open the recordings of the folder's commonest kind, and add to `notes` what is left out.

    A folder with no recording of its own may have a subfolder for each day or month.
    """
    entries = [path for path in entries_of(folder) if path not in skip]
    subfolders, strays, sources, errors = [], [], [], {}
    for path in entries:
        if path.is_dir():
            subfolders.append(path)
        elif format_of(path):
            try:
                sources.append(opener(path))
            except DaqError as error:
                errors[path] = DaqError(str(error))  # without the frames, which may hold samples
        elif path.suffix != ".tdms_index":
            strays.append(path)
    if sources:
        strays += subfolders
    elif subfolders and all(format_of(path) == "text" for path in errors):
        sources = _read_subfolders(folder, subfolders, opener, notes)
    if cause := _common_fault(errors, sources):
        raise DaqError(f"The recordings in {folder} cannot be used. {cause}")
    if not sources:
        raise DaqError(f"{folder} holds no recordings: no {KNOWN}. Check it.")
    if strays:
        unread = [path for path in strays if _may_be_recorded(path, sources[0].path)]
        if others := [path for path in strays if path not in unread]:
            notes.append(f"Left out of {folder}, as not recordings: {listed(others)}.")
        if unread:
            advice = "Put every recording in the folder itself, in a format that is read."
            notes.append(Doubt(f"Left out of {folder}: {listed(unread)}. {advice}"))
    # Among recordings of another format, text that cannot be read is somebody's notes.
    remarks = "text" not in {format_of(source.path) for source in sources}
    remarks &= all(format_of(path) == "text" for path in errors)
    notes += map(str, left_out(errors)) if remarks else left_out(errors)
    sources = _commonest(sources, notes)
    date_as_series(sources)
    _check_one_series(folder, sources)
    return sources


def _may_be_recorded(path: Path, recording: Path) -> bool:
    """Whether it holds recordings, is audio, or is of no known kind and about their size."""
    if path.is_dir():
        return any(format_of(each) not in (None, "text") for each in path.glob("*.*"))
    kind, _ = mimetypes.guess_type(path)
    return (
        kind.startswith("audio") if kind else 10 * path.lstat().st_size > recording.stat().st_size
    )


def _common_fault(errors: Mapping[Path, DaqError], sources: list[FileSource]) -> DaqError | None:
    """Why the folder's real recordings fail, if what did open is only a stray among them."""
    opened = {format_of(source.path) for source in sources}
    failed = [path for path in errors if format_of(path) not in opened]
    if len(failed) <= len(sources):
        return None
    sizes = {path: path.lstat().st_size for path in failed}
    if sum(sizes.values()) < sum(source.path.stat().st_size for source in sources):
        return None  # notes and logs
    return errors[max(failed, key=sizes.__getitem__)]


def _check_one_series(folder: Path, sources: list[FileSource]) -> None:
    """Refuse series that run side by side, as of two sensors: they would make a false history."""
    series: defaultdict[str, set[float]] = defaultdict(set)
    for source in sources:
        if source.time is not None:
            series[_pattern(source.path)].add(source.time)
    long = sorted((min(t), max(t), pattern) for pattern, t in series.items() if len(t) > 2)
    for (_, end, one), (start, _, other) in pairwise(long):
        if start < end:
            raise DaqError(
                f"{folder} has several recordings for the same days, named {one} and {other}. "
                f"Name one series, such as {folder / one}."
            )


def _pattern(path: Path) -> str:
    """A name with `*` for each date or long number: ch1_*.wav."""
    return _RUNNING_NUMBER.sub("*", path.stem) + path.suffix.lower()


def _read_subfolders(
    folder: Path, subfolders: list[Path], opener: Opener, notes: list[str]
) -> list[FileSource]:
    found, errors = [], {}
    for subfolder in subfolders:
        try:
            if not folder.resolve().is_relative_to(subfolder.resolve()):  # not a link back up
                found.append(read_folder(subfolder, opener, notes))
        except DaqError as error:
            errors[subfolder] = error
    if errors and not found:
        raise next(iter(errors.values()))
    notes += left_out(errors)
    times = sorted([s.time for s in sources if s.time is not None] for sources in found)
    if len(found) > 1 and not all(times):
        raise DaqError(
            f"The recordings in the folders of {folder} have no times, so they may be of different "
            f"machines: {listed(subfolders)}. Name one, put the date in each file's name, "
            "or rank them with `hi-edge route`."
        )
    if not all(max(a) < min(b) for a, b in pairwise(times)):
        raise DaqError(
            f"The folders in {folder} do not follow one another in time, so they may be of "
            f"different machines: {listed(subfolders)}. Name one or several in their order, "
            "or rank them with `hi-edge route`."
        )
    return [source for sources in found for source in sources]


def _commonest(sources: list[FileSource], notes: list[str]) -> list[FileSource]:
    # Any log or table of results would pass for a recording at the rate that was given.
    unrated = (source for source in sources if (source.timing.rate_hz or 0) < SLOWEST_HZ)
    logs = {source.path for source in unrated if format_of(source.path) in _TABLES}
    if 0 < len(logs) < len(sources) / 2:
        notes.append(f"Left out, as tables among recordings: {listed(sorted(logs))}.")
        sources = [source for source in sources if source.path not in logs]

    kinds = Counter((source.rate_hz, source.channels) for source in sources)
    kind = kinds.most_common(1)[0][0]
    usual = next(source for source in sources if (source.rate_hz, source.channels) == kind)
    odd = sorted((source for source in sources if not alike(source, usual)), key=described)
    for what, group in groupby(odd, described):
        names = listed([source.path for source in group])
        notes.append(
            Doubt(
                f"Left out, with {what} where the rest have {described(usual)}: {names}. "
                "Give those a folder of their own."
            )
        )
    sources = [source for source in sources if alike(source, usual)]

    untimed = [source.path for source in sources if source.time is None]
    if 0 < len(untimed) < len(sources) / 2:
        notes.append(
            Doubt(f"Left out, with no time to place them among the rest: {listed(untimed)}.")
        )
        return [source for source in sources if source.time is not None]
    return sources
