"""The spectra behind the waterfall: a table of the store that grows with the logarithm of time.

Every second measurement is of tier 0, every fourth of tier 1, and so on. Each tier is a ring, so
the recent past is kept whole and the distant past ever more thinly.
"""

import math
import sqlite3
from collections.abc import Sequence
from itertools import compress
from sqlite3 import Connection
from typing import Any

from hi_edge.judging.monitor import Outcome
from hi_edge.messages import is_usable
from hi_edge.store.batch import PlotTable

_RING = 256
_TABLE = """CREATE TABLE IF NOT EXISTS spectra (
    point TEXT, slot INTEGER, time REAL, measurement INTEGER, rate_hz REAL,
    relative INTEGER, bands_db BLOB, PRIMARY KEY (point, slot)
) WITHOUT ROWID"""


def keep_spectra(db: sqlite3.Connection, outcomes: Sequence[Outcome]) -> None:
    """A plot table. Band levels are kept less their baseline, where there is one."""
    db.execute(_TABLE)
    db.executemany(
        "INSERT OR REPLACE INTO spectra VALUES (?, ?, ?, ?, ?, ?, ?)",
        filter(None, map(_row, outcomes)),
    )


def _row(outcome: Outcome) -> tuple[object, ...] | None:
    reading, analysis, normal = outcome.reading, outcome.analysis, outcome.normal
    if not (reading and analysis):
        return None
    count = reading.measurement + 1
    tier = (count & -count).bit_length()
    levels = analysis.bands_db - (normal.bands_db if normal else 0)
    return (
        outcome.point,
        tier * _RING + (count >> tier) % _RING,
        reading.time.timestamp(),
        reading.measurement,
        analysis.signal.rate_hz,
        normal is not None,
        levels.astype("<f2").tobytes() if is_usable(reading.state) else None,
    )


_SPECTRA_APART_S = 8.0
_FIRST_SPECTRA = 240  # are all kept, and fill a new point's waterfall


def spaced_spectra(period_s: float) -> PlotTable:
    """A spectrum each second would be most of what the disk is written.

    The waterfall thins by halves as time goes on, and this leaves out just what it drops first.
    """
    stride = 1 << max(0, int(math.log2(_SPECTRA_APART_S / period_s)))

    def keep(db: Connection, outcomes: Sequence[Outcome]) -> None:
        counts = (each.state.measurements for each in outcomes)
        due = (count < _FIRST_SPECTRA or count % stride == 0 for count in counts)
        keep_spectra(db, list(compress(outcomes, due)))

    return keep


def read_spectra(db: sqlite3.Connection, point: str) -> list[Any]:
    """Rows of time, measurement, rate, whether it is less its baseline, and float16 levels."""
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'spectra'").fetchone():
        return []
    query = "SELECT time, measurement, rate_hz, relative, bands_db FROM spectra WHERE point = ?"
    return db.execute(f"{query} ORDER BY time", (point,)).fetchall()
