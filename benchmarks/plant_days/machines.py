"""The machines of the plant: which public records stand for each, healthy and faulty."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from scipy.io import loadmat
from scipy.signal import resample_poly

from benchmarks.quality.public_data import read_rows
from hi_daq.source import Samples

UESTC_SET_ASIDE = ("1000", "1400")

# The first measurement of a steady stretch before the quiet time ends, and one of plain wear.
_FEMTO = {
    "femto_1_1": (100, range(2700, 2740)),
    "femto_1_2": (450, range(831, 871)),
    "femto_1_4": (350, range(1270, 1310)),
    "femto_1_6": (1200, range(2418, 2448)),
    "femto_3_1": (100, range(495, 515)),
    "femto_3_2": (950, range(1607, 1637)),
}
_FEMTO_STEADY = 200
_IMS_STEADY = (range(100, 164), range(250, 314), range(400, 464))
_IMS_WORN = (range(705, 737), range(840, 872), range(900, 932))
_CWRU_TOO_SHORT = "174.mat"
_CWRU_SHARED_BAND_HZ = 5200.0  # above it, decimated records differ from native 12 kHz ones
_FULL_SCALE = {"uestc": 32.0, "hit_sm": 2.0}


@dataclass(frozen=True)
class Record:
    """A recording in one state, at one speed.

    Attributes:
        scale: The signal's unit for each unit of the file.
        variable: The signal's name in a MAT file.
        snapshots: The measurements of a life that make up the record.
        snapshot_frames: The length of each of those.
    """

    path: Path
    rate_hz: int
    rpm: float
    label: str
    defect: str
    scale: float = 1.0
    variable: str | None = None
    snapshots: range | None = None
    snapshot_frames: int = 0

    def read(self, rate_hz: int) -> Samples:
        """The samples at this rate, without their offset."""
        if self.variable:
            samples = loadmat(self.path, variable_names=[self.variable])[self.variable].T
        elif self.snapshots:
            start, stop = np.multiply(
                [self.snapshots[0], self.snapshots.stop], self.snapshot_frames
            )
            samples = soundfile.read(self.path, start=start, stop=stop, always_2d=True)[0]
            samples = samples[:, 0].reshape(-1, self.snapshot_frames)
        else:
            samples = soundfile.read(self.path, always_2d=True)[0].T[:1]
        samples = (samples - samples.mean(axis=1, keepdims=True)).ravel() * self.scale
        return resample_poly(samples, rate_hz, self.rate_hz).astype(np.float32)


@dataclass(frozen=True)
class Machine:
    """One sensor on one rig.

    Attributes:
        rpm: The speed at which it usually runs.
        speeds: Its healthy records, one for each real speed, slowest first.
        loads: Healthy records of the same machine under other loads.
        band_hz: Where healthy and faulty records alike are cut off.
    """

    rig: str
    rate_hz: int
    rpm: float
    speeds: tuple[Record, ...]
    faults: tuple[Record, ...]
    loads: tuple[Record, ...] = ()
    measure_s: float = 1.0
    band_hz: float | None = None

    @property
    def frames(self) -> int:
        return round(self.measure_s * self.rate_hz)


def machines(data: Path) -> dict[str, list[Machine]]:
    """By the name of their kind. Only `UESTC, all speeds` has the records that are set aside."""
    lives = {row["life"]: row for row in read_rows(data / "lives.csv")}
    uestc = read_rows(data / "uestc" / "recordings.csv")
    open_rows = [row for row in uestc if row["condition"] not in UESTC_SET_ASIDE]
    hit = read_rows(data / "hit_sm" / "recordings.csv")
    return {
        "UESTC": _at_speeds("UESTC", data / "uestc", open_rows, ("800", "1200")),
        "UESTC, all speeds": _at_speeds("UESTC", data / "uestc", uestc, UESTC_SET_ASIDE),
        "HIT": _at_speeds("HIT", data / "hit_sm", hit, ("600", "900", "1200")),
        "CWRU": _cwru(data / "cwru"),
        "IMS": [_life("IMS", data, lives["ims_2"], steady, _IMS_WORN) for steady in _IMS_STEADY],
        "FEMTO": [
            _life("FEMTO", data, lives[name], range(start, start + _FEMTO_STEADY), (worn,))
            for name, (start, worn) in _FEMTO.items()
        ],
    }


def _record(folder: Path, row: dict[str, str]) -> Record:
    return Record(
        folder / row["file"],
        int(row["rate_hz"]),
        float(row["rpm"]),
        row["label"],
        row["defect"],
        scale=_FULL_SCALE.get(folder.name, 1.0),
        variable=row["channel"] if row["file"].endswith(".mat") else None,
    )


def _at_speeds(
    rig: str, folder: Path, rows: list[dict[str, str]], usual: tuple[str, ...]
) -> list[Machine]:
    """A machine for each of the usual speeds."""
    healthy = {row["condition"]: _record(folder, row) for row in rows if row["defect"] == "none"}
    speeds = tuple(sorted(healthy.values(), key=lambda record: record.rpm))
    faults = tuple(_record(folder, row) for row in rows if row["defect"] != "none")
    return [Machine(rig, speeds[0].rate_hz, healthy[each].rpm, speeds, faults) for each in usual]


def _cwru(folder: Path) -> list[Machine]:
    """A machine for each rate at which faults were recorded."""
    rows = [row for row in read_rows(folder / "recordings.csv") if row["file"] != _CWRU_TOO_SHORT]
    records = [_record(folder, row) for row in rows]
    idle, *loaded = (each for each in records if each.defect == "none")
    return [
        Machine(
            "CWRU",
            rate_hz,
            idle.rpm,
            (idle,),
            tuple(each for each in records if each.defect != "none" and each.rate_hz == rate_hz),
            loads=tuple(loaded),
            band_hz=band_hz,
        )
        for rate_hz, band_hz in ((12_000, _CWRU_SHARED_BAND_HZ), (48_000, None))
    ]


def _life(
    rig: str, data: Path, row: dict[str, str], steady: range, worn: tuple[range, ...]
) -> Machine:
    rate_hz, rpm, frames = int(row["rate_hz"]), float(row["rpm"]), int(row["frames"])

    def stretch(snapshots: range, defect: str) -> Record:
        return Record(
            data / "packed" / f"{row['life']}.flac",
            rate_hz,
            rpm,
            f"{row['life']}@{snapshots.start}",
            defect,
            scale=float(row["g_per_count"]) * 2**23,
            snapshots=snapshots,
            snapshot_frames=frames,
        )

    defect = "outer_race" if rig == "IMS" else "unknown"
    faults = tuple(stretch(each, defect) for each in worn)
    measure_s = min(1.0, frames / rate_hz)
    return Machine(rig, rate_hz, rpm, (stretch(steady, "none"),), faults, measure_s=measure_s)
