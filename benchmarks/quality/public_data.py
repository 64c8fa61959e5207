"""The folder of public recordings: the benchmarks' DATA, and the tests' HI_EDGE_DATA.

cwru/, cwru_48k/, hit_sm/, uestc/
    The records, and a `recordings.csv` as for `hi-train faults`, with the further column `defect`.
lives.csv
    A row for each life: `life` (femto_1_1, ..., ims_2), `rate_hz`, `frames`, `interval_s`, `rpm`,
    `g_per_count`, and `quiet_until`, the measurement before which an alarm is false. That is
    model-labelled from the spectra, and empty where the life is ambiguous.
packed/
    Each life as one 24-bit FLAC file, its measurements end to end.
unpack.py
    `python DATA/unpack.py lives` must write a folder for each life, with a float WAV in g for each
    measurement, named by its time.
samples/, formats/
    For the tests alone: files as their publishers saved them, and SciPy's and npTDMS's test files.
"""

import csv
import subprocess
import sys
from pathlib import Path

from hi_daq.whole_files import written_whole


def read_rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


def unpacked_lives(data: Path, work: Path) -> Path:
    """The runs to failure, one folder a life. They are unpacked into `work` once."""
    lives = work / "lives"
    if not lives.exists():
        with written_whole(lives, synced=False) as partial:
            unpack = [sys.executable, data / "unpack.py", partial]
            subprocess.run(unpack, check=True, stdout=sys.stderr)
    return lives
