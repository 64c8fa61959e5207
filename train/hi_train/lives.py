"""A bearing's life, from new to worn out, as a stream of measurements."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hi_daq.archive import Archive
from hi_daq.errors import DaqError
from hi_daq.layout import UNSTATED, Layout
from hi_daq.source import Block
from hi_inference.errors import InferenceError
from hi_inference.signal import BEARING_RATE_HZ, Signal, check_rate
from hi_train.errors import TrainError


@dataclass(frozen=True)
class RecordedLife:
    """One channel of a run to failure. It holds no samples, and can be pickled."""

    name: str
    path: Path
    archive: Archive = field(repr=False, compare=False)

    @property
    def rate_hz(self) -> float:
        return self.archive.rate_hz

    @property
    def notes(self) -> list[str]:
        """Sentences on what was left out, recovered or assumed."""
        return self.archive.notes

    def measurements(self) -> Iterator[tuple[float, Signal]]:
        """Yield each measurement after its seconds since the first. Each call reads anew."""
        start = None
        try:
            for block in self.archive.measurements():
                start = block.time if start is None else start
                yield block.time - start, signal_of(block)
        except (DaqError, InferenceError) as error:
            raise TrainError(f"Life {self.name}: {error}") from error


def signal_of(block: Block) -> Signal:
    """The first channel of a measurement."""
    full_scale = block.full_scale[0] if block.full_scale else None
    return Signal(block.samples[0], block.rate_hz, full_scale)


def open_life(
    path: Path | str,
    *,
    rate_hz: float | None = None,
    channel: str | None = None,
    measure_s: float | None = None,
    interval_s: float | None = None,
    layout: Layout = UNSTATED,
) -> RecordedLife:
    """Open a folder of recordings, or one long file, by the rules of a replay."""
    path = Path(path)
    try:
        archive = Archive(
            [path],
            rate_hz=rate_hz,
            channels=[channel] if channel else [],
            measure_s=measure_s,
            interval_s=interval_s,
            layout=layout,
        )
        check_rate(archive.rate_hz, BEARING_RATE_HZ)
    except DaqError as error:
        raise TrainError(str(error)) from error
    except InferenceError as error:
        raise TrainError(f"{path}: {error}") from error
    if len(archive.channels) > 1:
        raise TrainError(
            f"{path} has {len(archive.channels)} channels, and a life is one bearing's. "
            "Choose it with --channel, such as --channel 1."
        )
    return RecordedLife(path.resolve().name if path.is_dir() else path.stem, path, archive)
