"""A state folder with a year of history in it, generated."""

import json
from contextlib import closing
from pathlib import Path

from hi_daq.simulator import RATE_HZ
from hi_edge.clips.folder import ClipFolder
from hi_edge.store.folder import connect
from hi_edge.store.schema import ROLLUP_S
from tests.commands import run

DAY_S = 86_400
YEAR_S = 365 * DAY_S
PHYSICS = ["--rpm", "1800", "--bearing", "6205"]


def live(points: int) -> list[str]:
    """The arguments of the daemon that made the folder."""
    channels = [f"--channel={number + 1}" for number in range(points)]
    return ["run", "--device", "sim", *PHYSICS, "--run-in", "0", "--learn", "10s", *channels]


def fill_year(state: Path, points: int, clips: int) -> None:
    """Give each point a year of rollups, a day of readings, 1,000 events and those clips."""
    run("hi-edge", *live(points), "--state-dir", state, "--duration", "14s")
    clip_folder = ClipFolder(state)
    with closing(connect(state, "rw")) as db:
        [(now,)] = db.execute("SELECT min(time) FROM readings")
        db.execute("BEGIN")
        db.execute("CREATE TEMP TABLE points AS SELECT DISTINCT point FROM readings")

        def insert(table: str, count: int, step_s: float, row: str) -> None:
            db.execute(
                "WITH RECURSIVE steps(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM steps LIMIT ?),"
                "past AS MATERIALIZED (SELECT n, ? - n * ? AS time, abs(random() % 100) / 1e3 AS x "
                f"FROM steps) REPLACE INTO {table} SELECT {row} FROM past CROSS JOIN points",
                (count, now // ROLLUP_S * ROLLUP_S, step_s),
            )

        sums = "600, 600 * (1 - x), 0.9, 1, 600, 6000 * x, 0, 1, 600, 600 * (x - 40), -41, -39"
        sums += ", 600, 600 + 6000 * x, 1, 2, 600, 600 * (x - 50), -51, -49, 'dB', 1, 3, 3"
        insert("rollups", YEAR_S // ROLLUP_S, ROLLUP_S, f"point, time, 1, 'running', x, {sums}")
        insert("speeds", YEAR_S // ROLLUP_S, ROLLUP_S, "point, time, 600, 600 * 1800, 1790, 1810")
        figures = "1 - x, x, 10 * x, x - 40, NULL, 0, 'none', 1800"
        figures += ", 'config', 1 + 10 * x, 'A', 1, 3, 3, x - 50, 'dB'"
        insert("readings", DAY_S, 1, f"NULL, point, time, n, 1, 'running', {figures}")
        event = {"id": "", "kind": "gap", "phase": "raised", "summary": "A gap.", "measurement": 0}
        payload = json.dumps(event | {"evidence": {}})
        row = f"NULL, point, time, n, 1, 'gap', 'raised', n, '{payload}'"
        insert("events", 1000, YEAR_S / 1000, row)
        spectrum = "(SELECT bands_db FROM spectra WHERE relative LIMIT 1)"
        row = f"point, -n, time, -n * {YEAR_S // 4500}, {RATE_HZ}, 1, {spectrum}"
        insert("spectra", 4500, YEAR_S // 4500, row)
        db.execute("COMMIT")
    for point in clip_folder.points():
        clip = clip_folder.clips(point)[0]
        for number in range(clips):
            copy = clip.model_copy(update={"name": f"old_{number}", "time": now - number * DAY_S})
            clip_folder.path(copy).symlink_to(clip_folder.path(clip))
            clip_folder.path(copy).with_suffix(".json").write_text(copy.model_dump_json())
