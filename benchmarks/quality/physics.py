"""How often envelope analysis names the right part, and whether it is quiet on healthy bearings.

python -m benchmarks.quality.physics DATA   # the whole records alone, in seconds
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.quality.fault_records import counted, records
from benchmarks.quality.public_data import read_rows, unpacked_lives
from benchmarks.quality.tables import table
from hi_daq.archive import Archive
from hi_daq.measurements import measurements
from hi_daq.source import Block
from hi_edge.config.overrides import place_points
from hi_edge.config.settings import Config
from hi_edge.judging.monitor import Monitor
from hi_edge.messages import Event
from hi_inference.models import load_models

_RIG_BEARINGS = {"femto": "6804", "ims": "ZA-2115"}


def evaluate(data: Path, work: Path) -> str:
    """The tables, in Markdown."""
    tables = {
        "`hi-edge diagnose` on whole records": _records_table(data),
        "Records that raise a `defect` event: right part / wrong part": _events_table(data),
        "`defect` events on runs to failure": _lives_table(data, unpacked_lives(data, work)),
    }
    return "\n".join(f"### {title}\n\n{text}" for title, text in tables.items())


def whole_records(
    data: Path, speed_error: float = 0, *, set_aside: bool = False
) -> dict[str, Counter[str]]:
    """The outcomes of `hi-edge diagnose` in each group of records, with the speed misstated."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for record in records(data, set_aside=set_aside):
        found = record.diagnosed(rpm=record.nominal_rpm * (1 + speed_error))
        counts[record.group][record.outcome(found.defect)] += 1
    return counts


def defect_events(
    blocks: Iterable[Block], channels: int, rpm: float, bearing: str
) -> Iterator[Event]:
    """Each `defect` that the monitor raises, with default settings."""
    config = place_points(Config(), range(1, channels + 1), rpm=rpm, bearing=bearing)
    monitor = Monitor(config, load_models(), replay=True)
    for block in blocks:
        for outcome in monitor.process(block):
            for each in outcome.messages:
                if isinstance(each, Event) and (each.kind, each.phase) == ("defect", "raised"):
                    yield each


def _records_table(data: Path) -> str:
    errors = {"stated speed": 0, "3% low": -0.03, "3% high": 0.03}
    runs = {title: whole_records(data, error, set_aside=True) for title, error in errors.items()}
    return table(
        [
            {"records": group, "count": str(outcomes.total())}
            | {title: counted(run[group]) for title, run in runs.items()}
            for group, outcomes in sorted(runs["stated speed"].items())
        ]
    )


def _events_table(data: Path) -> str:
    lengths_s = (0.25, 1.0)
    counts: dict[tuple[str, float], Counter[str]] = defaultdict(Counter)
    for record in records(data, set_aside=True):
        for length_s in lengths_s:
            blocks = measurements(record.open().blocks(), length_s)
            events = defect_events(blocks, 1, record.nominal_rpm, record.bearing)
            counts[record.group, length_s].update({record.outcome(each.defect) for each in events})
    return table(
        [
            {"records": group}
            | {f"{s:g} s": "{right} / {wrong}".format_map(counts[group, s]) for s in lengths_s}
            for group in sorted({group for group, _ in counts})
        ]
    )


def _lives_table(data: Path, lives: Path) -> str:
    rows = []
    for life in read_rows(data / "lives.csv"):
        archive, rpm = Archive([lives / life["life"]]), float(life["rpm"])
        bearing = _RIG_BEARINGS[life["life"].partition("_")[0]]
        events = defect_events(archive.measurements(), len(archive.channels), rpm, bearing)
        raised = (f"{each.point} {each.defect} at {each.measurement}" for each in events)
        rows.append(
            {
                "life": life["life"],
                "measurements": life["measurements"],
                "quiet until": life["quiet_until"] or "–",
                "raised": ", ".join(raised) or "nothing",
            }
        )
    return table(rows)


if __name__ == "__main__":
    print(_records_table(Path(sys.argv[1])))
