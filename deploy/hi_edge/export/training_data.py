"""What a site has learned, in the form that `hi-train` reads: named clips and finished lives."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hi_daq.formulas import inert
from hi_edge.clips.file_names import file_name
from hi_edge.clips.folder import ClipFolder, Excerpt
from hi_edge.export.sheets import write_sheet
from hi_edge.judging.point import PointState
from hi_inference.verdicts import HEALTHY

RECORDINGS = "recordings.csv"
WORN_LIVES = "lives"
UNWORN_LIVES = "lives-without-wear"

_HEADER = ("file", "label", "start_s", "end_s", "condition", "rpm", "point", "group")
_SHORTEST_S = 0.1  # a sliver at a clip's edge would limit the stretches that all classes train on


@dataclass
class TrainingData:
    """Copies from the clips into `folder`. What the daemon prunes meanwhile is left out.

    Attributes:
        seconds: How much signal each label has.
        unheard: The point and name of each named group that no clip shows.
        lives: The folder of each life, relative to `folder`.
    """

    clip_folder: ClipFolder
    folder: Path
    seconds: dict[str, float] = field(default_factory=dict)
    unheard: list[tuple[str, str]] = field(default_factory=list)
    lives: list[Path] = field(default_factory=list)

    def copy(self, states: dict[str, PointState]) -> None:
        rows = (row for point, state in states.items() for row in self._recordings(point, state))
        write_sheet(self.folder / RECORDINGS, _HEADER, rows)
        for point, state in states.items():
            for number, life in self.clip_folder.lives(point).items():
                if number < state.life.number:
                    self._copy_life(life, file_name(point, f"-{life.name}"))

    def _recordings(self, point: str, state: PointState) -> Iterator[tuple[object, ...]]:
        labels: dict[int | None, str] = {None: HEALTHY}
        for kept in (state.groups, *state.shelved_groups.values()):
            labels |= {group.number: group.name for group in kept.groups if group.name}
        for group, label in labels.items():
            copied = [
                each for each in self.clip_folder.excerpts(point, group) if self._copy_clip(each)
            ]
            if group is not None and not copied:
                self.unheard.append((point, label))
            for each in copied:
                self.seconds[label] = self.seconds.get(label, 0) + each.end_s - each.start_s
                # A measured speed wavers, and must not make each clip a condition of its own.
                condition = f"{float(f'{each.rpm:.2g}'):g} rpm" if each.rpm else None
                span = round(each.start_s, 6), round(each.end_s, 6)
                yield _file(each), inert(label), *span, condition, each.rpm, point, group

    def _copy_clip(self, excerpt: Excerpt) -> bool:
        if excerpt.end_s - excerpt.start_s < _SHORTEST_S:
            return False
        target = self.folder / _file(excerpt)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            shutil.copyfile(excerpt.path, target)
        except FileNotFoundError:
            return False
        return True

    def _copy_life(self, life: Path, name: str) -> None:
        files = list(life.glob("[!.]*.wav"))
        if not files:
            return
        # A bearing that was replaced while it was well is no run to failure.
        worn = any(file.match("*_worn_*") for file in files)
        target = Path(WORN_LIVES if worn else UNWORN_LIVES, name)
        (self.folder / target).mkdir(parents=True)
        try:
            for file in files:
                shutil.copyfile(file, self.folder / target / file.name)
        except FileNotFoundError:
            shutil.rmtree(self.folder / target)
        else:
            self.lives.append(target)


def _file(excerpt: Excerpt) -> str:
    return f"clips/{excerpt.path.parent.name}/{excerpt.path.name}"
