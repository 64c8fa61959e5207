"""`hi-edge export`: a daemon's history and training data, copied out while it runs."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from hi_daq.formulas import inert
from hi_edge.clips.folder import ClipFolder
from hi_edge.errors import EdgeError
from hi_edge.export.sheets import write_sheet
from hi_edge.export.training_data import RECORDINGS, UNWORN_LIVES, WORN_LIVES, TrainingData
from hi_edge.messages import Reading
from hi_edge.store.folder import opened
from hi_edge.store.records import read_states
from hi_edge.store.recovery import uncommitted
from hi_edge.store.trends import trend_tables


def export(state_dir: Path, out: Path, points: Sequence[str], since: float) -> list[str]:
    """Fill the new or empty folder `out`, and return lines that say with what.

    Args:
        points: If empty, every point that the node has had.
        since: The time of the oldest trends and events to write.
    """
    with opened(state_dir) as db:
        states = read_states(db)
        for point in points:
            if point not in states:
                known = ", ".join(states) or "none yet"
                raise EdgeError(f"There is no point {point!r}. The points: {known}.")
        later = [each for line in uncommitted(state_dir, states) for each in line.readings]
        states = {point: states[point] for point in points or sorted(states)}
        with _filling(out) as folder:
            data = TrainingData(ClipFolder(state_dir), folder)
            data.copy(states)
            counts = {
                name: write_sheet(folder / name, header, rows)
                for name, header, rows in trend_tables(db, list(states), since, inert)
            }
    return [
        *(f"{out / name}: {rows} row{'s' * (rows != 1)}" for name, rows in counts.items()),
        *_left_out([each for each in later if each.point in states]),
        *_told(data, out),
    ]


def _left_out(readings: Sequence[Reading]) -> Iterator[str]:
    if readings:
        yield (
            f"The trends end before {readings[0].time:%Y-%m-%d %H:%M:%S} UTC. Later readings "
            f"({len(readings)}) wait in the journal for the daemon's next commit, stop or start."
        )


@contextmanager
def _filling(out: Path) -> Iterator[Path]:
    """A place to write, whose contents appear in `out` only when they are whole."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        if taken := next(out.iterdir(), None):
            raise EdgeError(f"{out} already holds {taken.name}. Export to a new or empty folder.")
        with TemporaryDirectory(prefix="unfinished-", dir=out) as folder:
            yield Path(folder)
            for path in list(Path(folder).iterdir()):
                path.rename(out / path.name)
    except OSError as error:
        raise EdgeError(
            f"Cannot export to {out}: {error}. Check that it is a folder with room, and that "
            "this user may write there and read the state folder."
        ) from error


def _told(data: TrainingData, out: Path) -> Iterator[str]:
    labels = ", ".join(f"{label} {seconds:.1f} s" for label, seconds in data.seconds.items())
    yield f"{out / RECORDINGS}: {labels or 'no clips'}"
    for point, name in data.unheard:
        yield f"No clip shows {name} at {point}. One is kept when it next raises an event."
    for life in data.lives:
        yield f"{out / life}: a finished life"
    if any(life.parent.name == UNWORN_LIVES for life in data.lives):
        yield f"The bearings under {UNWORN_LIVES} were replaced with no fault raised."
    if len(data.seconds) > 1:
        yield f"To train on the clips: hi-train faults {shlex.quote(str(out / RECORDINGS))} -o run"
    if any(life.parent.name == WORN_LIVES for life in data.lives):
        yield f"To train on the lives: hi-train hi {shlex.quote(str(out / WORN_LIVES))}/* -o run"
