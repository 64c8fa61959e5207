"""Measurements on disk, read a window at a time, so that a life need not fit in memory."""

import fcntl
import hashlib
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hi_inference.record import Floats
from hi_inference.signal import Signal
from hi_train.errors import TrainError

Numbers = NDArray[np.intp]
_SAMPLE_BYTES = 4


@dataclass(frozen=True)
class Spool:
    """Centred float32 measurements in one file, which is named by their checksum.

    Attributes:
        bounds: Where each measurement starts, in samples, and where the last ends.
    """

    path: Path
    rate_hz: float
    bounds: Numbers

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def frames(self) -> Numbers:
        """The length of each measurement."""
        return np.diff(self.bounds)

    def signals(self, numbers: Iterable[int] | None = None) -> Iterator[Signal]:
        """Those measurements, or all."""
        for number in range(len(self)) if numbers is None else numbers:
            start, end = self.bounds[number : number + 2]
            samples = np.fromfile(self.path, np.float32, end - start, offset=start * _SAMPLE_BYTES)
            yield Signal(samples, self.rate_hz)

    def draw(
        self, numbers: Numbers, window: int, most: int, chance: np.random.Generator
    ) -> tuple[Floats, Numbers]:
        """Up to `most` different windows of those measurements, in time order.

        Returns:
            The windows, shape (n, window), and the number of each one's measurement.
        """
        firsts = np.concatenate([[0], np.cumsum(self.frames[numbers] // window)])
        chosen = np.sort(chance.choice(firsts[-1], min(most, firsts[-1]), replace=False))
        places = np.searchsorted(firsts, chosen, side="right") - 1
        starts = self.bounds[numbers[places]] + (chosen - firsts[places]) * window
        windows = np.empty((len(starts), window), np.float32)
        with self.path.open("rb", buffering=0) as file:
            for row, start in zip(windows, starts.tolist(), strict=True):
                file.seek(start * _SAMPLE_BYTES)
                file.readinto(row.data)
        return windows, numbers[places]


@contextmanager
def spool_folder(out: Path) -> Iterator[Path]:
    """A place for spools beside the results, since the system's temporary one may be memory.

    Its name is fixed, so that a run which was killed leaves nothing once it is repeated.
    """
    folder = out.resolve() / ".spool"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise TrainError(
                f"Another hi-train is working in {out}. Wait for it, or choose another -o."
            ) from error
        for left in folder.glob("*.f32"):
            left.unlink()
        try:
            yield folder
        finally:
            shutil.rmtree(folder)


def write_spool(signals: Iterable[Signal], rate_hz: float, folder: Path) -> Spool:
    digest, bounds = hashlib.sha256(), [0]
    with tempfile.NamedTemporaryFile(suffix=".f32", dir=folder, delete=False) as file:
        for signal in signals:
            file.write(signal.centred.data)
            digest.update(signal.centred.data)
            bounds.append(bounds[-1] + len(signal.centred))
    path = Path(file.name).replace(folder / f"{digest.hexdigest()[:32]}.f32")
    return Spool(path, rate_hz, np.array(bounds))
