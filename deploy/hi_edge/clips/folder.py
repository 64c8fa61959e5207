"""The clips on disk: `clips/POINT/NAME.wav`, with what it shows in `NAME.json`."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path

from pydantic import ValidationError

from hi_daq.files import open_file
from hi_daq.source import Block
from hi_daq.wav import write_wav
from hi_daq.whole_files import written_whole
from hi_edge.clips.clip import Clip, Part, baseline_key
from hi_edge.clips.file_names import file_name
from hi_inference.operating_state import OperatingState

_STEADY = 1.1  # the fastest speed of a stretch over its slowest


@dataclass(frozen=True)
class Excerpt:
    """Seconds of a clip that show one thing only. They have an `rpm` if it was steady."""

    clip: Clip
    path: Path
    start_s: float
    end_s: float
    rpm: float | None


def _steady_rpm(parts: list[Part]) -> float | None:
    rpms = sorted(part.rpm for part in parts if part.rpm)
    return rpms[len(rpms) // 2] if rpms and rpms[-1] <= _STEADY * rpms[0] else None


class ClipFolder:
    """The clips of one state folder. Any process may read them while the daemon writes."""

    def __init__(self, state_dir: Path) -> None:
        self.folder = state_dir / "clips"

    def folder_of(self, point: str) -> Path:
        return self.folder / file_name(point)

    def points(self) -> list[str]:
        """The names of the folders, which stand for their points' in every method."""
        return sorted(path.name for path in self.folder.glob("*") if path.is_dir())

    def clips(self, point: str) -> list[Clip]:
        """A point's clips, oldest first."""
        clips = (self.clip(point, path.stem) for path in self.folder_of(point).glob("*.json"))
        return sorted(filter(None, clips), key=lambda clip: (clip.time, clip.name))

    def clip(self, point: str, name: str) -> Clip | None:
        """None if it has been pruned, or was cut short by a loss of power."""
        try:
            clip = Clip.model_validate_json((self.folder_of(point) / f"{name}.json").read_bytes())
        except (OSError, ValidationError):
            return None
        return clip.model_copy(update={"point": point})  # it may have been renamed since

    def rename(self, old: str, new: str) -> None:
        """Give a point's clips and lives, if it has any, to its new name."""
        with suppress(OSError):
            self.folder_of(old).rename(self.folder_of(new))

    def path(self, clip: Clip) -> Path:
        return self.folder_of(clip.point) / f"{clip.name}.wav"

    def excerpts(self, point: str, group: int | None) -> Iterator[Excerpt]:
        """The stretches that show only that group or, for None, the healthy ones."""
        for clip in self.clips(point):
            if clip.healthy != (group is None):
                continue
            start = 0
            for shown, run in groupby(clip.parts, lambda part: part.group):
                parts = list(run)
                end = start + sum(part.frames for part in parts)
                if shown == group:
                    seconds = start / clip.rate_hz, end / clip.rate_hz
                    yield Excerpt(clip, self.path(clip), *seconds, _steady_rpm(parts))
                start = end

    def lives(self, point: str) -> dict[int, Path]:
        """By life number, a folder of measurements that `replay` and `hi-train hi` read."""
        folders = self.folder_of(point).glob("life-[0-9]*")
        return dict(sorted((int(path.name.removeprefix("life-")), path) for path in folders))

    def extend(self, clip: Clip, start: int, parts: list[Part], blocks: list[Block]) -> None:
        """Write a clip from frame `start` on, unless what comes before that was lost."""
        path, old = self.path(clip), self.clip(clip.point, clip.name)
        held = old.parts if old else ()
        if sum(part.frames for part in held) != start:
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        before = open_file(path, end_s=old.duration_s).blocks() if old else iter(())
        whole = clip.model_copy(update={"parts": (*held, *parts)})
        write_wav(path, chain(before, blocks), whole.breaks)
        self._describe(whole)

    def attach_baselines(self, point: str, normals: Iterable[OperatingState]) -> None:
        """Give clips that only name their baseline a copy of it, while the point still has it."""
        known = {baseline_key(normal): normal for normal in normals}
        for clip in self.clips(point):
            if clip.baseline in known and not clip.baseline_state:
                self._describe(clip.judged_by(known[clip.baseline]))

    def _describe(self, clip: Clip) -> None:
        with written_whole(self.path(clip).with_suffix(".json")) as partial:
            partial.write_text(clip.model_dump_json(), "utf-8")
