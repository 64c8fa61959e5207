"""The plot of a point's spectra over time."""

from typing import Any

import numpy as np

from hi_edge.store.folder import Connection
from hi_edge.store.spectra import read_spectra
from hi_inference.groups import fingerprint_edges_hz

_LATE_PERIODS = 2  # a measurement may be this late before that shows as a gap


def waterfall(db: Connection, point: str, start: float, end: float, columns: int) -> dict[str, Any]:
    """`db` has shape (bands, times), and is NaN where the machine was not heard running."""
    rows = read_spectra(db, point)
    times, numbers = (np.array([row[at] for row in rows], float) for at in (0, 1))
    # A spectrum stands for the measurements that were thinned out after it, but not for a gap.
    apart = np.diff(numbers).clip(min=1)
    period_s = float(np.median(np.diff(times) / apart)) if len(apart) else end - start
    until = times + period_s * np.append(apart + _LATE_PERIODS, 1.5)[: len(times)]
    columns = min(columns, max(2, round(2 * (end - start) / max(period_s, 1e-3))))
    edges = np.linspace(start, end, columns + 1)
    latest = np.searchsorted(times, edges[1:]) - 1
    shown = {
        column: rows[index]
        for column, index in enumerate(latest.tolist())
        if index >= 0 and until[index] >= edges[column] and rows[index][4]
    }
    if not shown:
        return {"time": [], "edges_hz": [], "db": [], "relative": False}
    rate_hz, relative = shown[max(shown)][2], any(row[3] for row in shown.values())
    edges_hz = fingerprint_edges_hz(rate_hz)
    levels = np.full((len(edges_hz) - 1, columns), np.nan)
    for column, row in shown.items():
        if (round(row[2]), row[3]) == (round(rate_hz), relative):
            levels[:, column] = np.frombuffer(row[4], "<f2")
    return {
        "time": edges.round(3).tolist(),
        "edges_hz": np.round(edges_hz).tolist(),
        "db": levels.round(1).tolist(),
        "relative": relative,
    }
