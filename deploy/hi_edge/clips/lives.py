"""A bounded sample of a life's raw measurements, to train on once the life has ended."""

from itertools import pairwise
from pathlib import Path
from typing import Literal

from hi_daq.source import Block
from hi_daq.wav import write_wav
from hi_edge.clips.file_names import stamp

Stage = Literal["new", "well", "worn"]
"""Each stage is thinned by itself, or a year of good running would crowd out the hour of
learning and the days of wear."""


class Series:
    """One stage of one life: evenly spaced measurements, halved whenever they pass `most`.

    Args:
        stride: The measurements between two at first. What is written only to be halved soon
            after wears the disk for nothing.
    """

    def __init__(self, folder: Path, stage: Stage, most: int, stride: int) -> None:
        self._folder, self._stage, self._most = folder, stage, most
        kept = sorted(map(_number, folder.glob(f"*_{stage}_*.wav")))
        self._count = len(kept)
        self._stride = min((later - earlier for earlier, later in pairwise(kept)), default=stride)
        self._next = kept[-1] + self._stride if kept else 0

    def wants(self, measurement: int) -> bool:
        """Whether to `keep` this one. Asked of each measurement in turn."""
        if measurement < self._next:
            return False
        self._count += 1
        if self._count > self._most:
            self._count, self._stride = (self._count + 1) // 2, 2 * self._stride
        self._next = measurement + self._stride
        return True

    def keep(self, measurement: int, block: Block) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        write_wav(self._folder / f"{stamp(block.time)}_{self._stage}_{measurement}.wav", [block])
        files = sorted(self._folder.glob(f"*_{self._stage}_*.wav"), key=_number)
        if len(files) > self._most:
            for file in files[1::2]:
                file.unlink()


def _number(file: Path) -> int:
    return int(file.stem.rpartition("_")[2])
