"""Saving days as recordings that `hi-edge evaluate` and `hi-edge replay` read."""

import csv
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.plant_days.day import Day
from hi_daq.wav import write_wav


def write_days(days: Iterable[Day], folder: Path) -> Path:
    """Write each day, and return the list of cases.

    The list cannot say which measurements could show a fault, so its delays count them all.
    """
    folder.mkdir(parents=True, exist_ok=True)
    rows = [("file", "label", "fault_from")]
    for day in days:
        label = "faulty" if day.fault else "healthy"
        rows.append((_write(day, folder).name, label, day.fault_from))
    cases = folder / "CASES.csv"
    with cases.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return cases


def _write(day: Day, folder: Path) -> Path:
    """One long file, or a folder with a file for each burst."""
    path = folder / day.name
    if day.capture == "continuous":
        write_wav(path.with_suffix(".wav"), day.measurements())
        return path.with_suffix(".wav")
    path.mkdir(exist_ok=True)
    for burst in day.measurements():
        write_wav(path / f"{datetime.fromtimestamp(burst.time, UTC):%Y%m%dT%H%M%SZ}.wav", [burst])
    return path
