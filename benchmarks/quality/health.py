"""Early warning and false alarms: the public recordings as cases for the scoreboard."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from numpy.lib.stride_tricks import sliding_window_view

import hi_inference
import hi_train
from benchmarks.quality.public_data import read_rows, unpacked_lives
from benchmarks.quality.replays import command
from benchmarks.quality.tables import Row, table
from hi_daq.archive import Archive
from hi_daq.source import Block
from hi_edge.scoreboard.cases import FAULTY, Case
from hi_edge.scoreboard.evaluation import read_cases
from hi_edge.scoreboard.scorecard import total_rows
from hi_edge.scoreboard.scoring import HI_EDGE, Score, score
from hi_edge.scoreboard.totals import mean_ratio
from hi_inference.models import Models, load_models
from hi_inference.verdicts import HEALTHY

FEMTO_OPTIONS = ("--run-in", "5m", "--learn", "20m")
_LEARNING = {
    "20 min of learning": {"run_in": FEMTO_OPTIONS[1], "learn": FEMTO_OPTIONS[3]},
    "the default learning": {},
}
_LOUDER_DB, _LOUDER_S = 7, 3600


def evaluate(data: Path, work: Path) -> str:
    """The tables, in Markdown. Bundles are kept in `work` until the recipe's code changes."""
    lives = unpacked_lives(data, work)
    listed = read_rows(data / "lives.csv")
    quiet = {row["life"]: int(row["quiet_until"]) for row in listed if row["quiet_until"]}
    femto, runs, shipped = sorted(lives.glob("femto_*")), work / _recipe_key(), load_models()
    models = {life: load_models([_without(life, femto, runs)]) for life in femto}
    sections = {
        **femto_tables(models, quiet),
        "The shipped model on `ims_2`": _ims(lives / "ims_2", quiet["ims_2"], shipped),
        "The shipped model on CWRU's 48 kHz records": _labelled(data / "cwru", shipped),
        "The shipped model on `hit_sm`": _labelled(data / "hit_sm", shipped),
    }
    return "\n".join(f"### {title}\n\n{table(rows)}" for title, rows in sections.items())


def femto_tables(models: dict[Path, Models], quiet: dict[str, int]) -> dict[str, list[Row]]:
    """A summary, then every life under each way of learning, as recorded and made louder."""
    ways: dict[str, list[tuple[Score, int | None]]] = {}
    for life, own in models.items():
        blocks = list(Archive([life]).measurements())
        case = Case(life.name, blocks.copy, quiet_until=quiet.get(life.name), label=FAULTY)
        for way, learning in _LEARNING.items():
            plain = replace(case, **learning)
            recorded = score(plain, own)
            louder = score(replace(plain, measurements=partial(_louder_at_first, blocks)), own)
            rule = _rule(recorded)
            ways.setdefault(way, []).append((recorded, rule))
            ways.setdefault(f"{way}, first hour {_LOUDER_DB} dB louder", []).append((louder, rule))
    return {
        "FEMTO, one operating condition left out": [_summary(*way) for way in ways.items()],
        **{f"FEMTO with {way}": [_life(*each) for each in lives] for way, lives in ways.items()},
    }


def _recipe_key() -> str:
    sources = [
        *sorted(Path(hi_train.__file__).with_name("health").glob("*.py")),
        *sorted(Path(hi_inference.__file__).parent.rglob("*.py")),
    ]
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:12]


def _without(life: Path, lives: list[Path], runs: Path) -> Path:
    """A bundle that has seen no life of this one's operating condition."""
    condition = life.name.split("_")[1]
    run = runs / f"without-{condition}"
    bundle = run.with_suffix(".bundle")
    if not bundle.exists():
        others = [other for other in lives if other.name.split("_")[1] != condition]
        command("hi-train", "hi", *others, "-o", run, "--seed", 0, *FEMTO_OPTIONS)
        command("hi-train", "export-tflite", run, "-o", bundle)
    return bundle


def _louder_at_first(blocks: list[Block]) -> Iterator[Block]:
    for block in blocks:
        early = block.time - blocks[0].time < _LOUDER_S
        yield replace(block, samples=block.samples * 10 ** (_LOUDER_DB / 20)) if early else block


def _rule(life: Score) -> int | None:
    """Where the RMS has been above the mean plus 3σ of measurements 30-149 three times.

    Unlike the scoreboard's rival, it is the same however the monitor learns.
    """
    rms = 10 ** (life.levels_db / 20)
    above = rms[150:] > rms[30:150].mean() + 3 * rms[30:150].std()
    thrice = sliding_window_view(above, 3).all(axis=1)
    return 152 + int(thrice.argmax()) if thrice.any() else None


def _gain(life: Score, rule: int | None) -> float | None:
    """Our warning time over the rule's."""
    last, raised_at = life.measurements - 1, life.marks[HI_EDGE].raised_at
    if rule is None or not life.faulty:
        return None
    return 0 if raised_at is None else (last - raised_at) / (last - rule)


def _cell(value: float | None, form: str = "") -> str:
    return "" if value is None else format(value, form)


def _life(life: Score, rule: int | None) -> Row:
    mark = life.marks[HI_EDGE]
    raised_at = _cell(mark.raised_at) or ("missed" if life.faulty else "")
    return {
        "life": f"`{life.name}`",
        "measurements": str(life.measurements),
        "quiet until": _cell(life.quiet_until),
        "raised at": raised_at if life.judged else "not judged",
        "RMS rule at": _cell(rule),
        "false alarms": str(mark.false_episodes),
        "warning over the rule's": _cell(_gain(life, rule), ".2f") if life.judged else "",
        "first HI": _cell(life.first_hi, ".2f"),
        "last HI": _cell(life.last_hi, ".2f"),
        "episodes": str(len(mark.alarms)),
    }


def _summary(way: str, lives: list[tuple[Score, int | None]]) -> Row:
    judged = [life for life, _ in lives if life.judged]
    marks = [life.marks[HI_EDGE] for life in judged]
    gains = [_gain(life, rule) for life, rule in lives if life.quiet_until and rule]
    return {
        "with": way,
        "lives judged": f"{len(judged)} of {len(lives)}",
        "found": str(sum(mark.raised_at is not None for mark in marks)),
        "false alarms": str(sum(life.marks[HI_EDGE].false_episodes for life, _ in lives)),
        "warning over the rule's, geometric mean": _cell(mean_ratio(gains), ".2f"),
        "ending at HI ≤ 0.1": str(sum(life.last_hi <= 0.1 for life in judged)),
        "with one episode": str(sum(len(mark.alarms) == 1 for mark in marks)),
    }


def _ims(life: Path, quiet_until: int, models: Models) -> list[Row]:
    """The second bearing survives, but hears the first one late in the run."""
    rows = []
    for channel, label in (("1", FAULTY), ("2", HEALTHY)):
        blocks = Archive([life], channels=[channel]).measurements
        result = score(Case(f"ch{channel}", blocks, quiet_until=quiet_until, label=label), models)
        alarms = ", ".join(map(str, result.marks[HI_EDGE].alarms))
        rows.append(_life(result, _rule(result)) | {"raised at": alarms or "never"})
    return rows


def _labelled(folder: Path, models: Models) -> list[Row]:
    """The list as `hi-edge evaluate` takes it, less the records that no healthy one fits."""
    entries = read_cases(folder / "recordings.csv", models, [])
    return total_rows([score(entry.case, models) for entry in entries if entry.case.baseline])
