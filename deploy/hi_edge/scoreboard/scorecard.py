"""Scores set out for people and for programs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

from hi_edge.scoreboard.scoring import HI_EDGE, JUDGES, Score
from hi_edge.scoreboard.totals import PROMPT_MEASUREMENTS, Total, totals

Table = list[dict[str, str]]
"""Rows of cells, by their headings."""


@dataclass(frozen=True)
class Scorecard:
    """A list's results.

    Attributes:
        baselines: For each score, the recording that it learned from, unless that was its start.
        models: The id of each kind's bundle.
    """

    scores: Sequence[Score]
    baselines: Sequence[str | None]
    models: dict[str, str]
    notes: Sequence[str]

    def tables(self) -> dict[str, Table]:
        """By their titles."""
        return {
            "Cases": list(map(case_row, self.scores, self.baselines)),
            "Totals": total_rows(self.scores),
        }

    def record(self) -> dict[str, Any]:
        """All of it, as JSON holds it."""
        return {
            "version": version("hi-edge"),
            "models": self.models,
            "cases": list(map(_case_record, self.scores, self.baselines)),
            "totals": {judge: asdict(total) for judge, total in totals(self.scores).items()},
            "notes": list(self.notes),
        }


def case_row(score: Score, baseline: str | None) -> dict[str, str]:
    named = filter(None, (score.named_class, score.named_part, score.cause))
    return {
        "case": score.name,
        "truth": _truth(score),
        "baseline": baseline or "its own start",
        **{judge: _verdict(score, judge) for judge in JUDGES},
        "false sensor faults": str(score.marks[HI_EDGE].sensor_episodes),
        "named": ", ".join(named),
        "HI": f"{score.first_hi:.2f} to {score.last_hi:.2f}" if score.judged else "",
    }


def total_rows(scores: Sequence[Score]) -> Table:
    """A row for each figure, with a column for each judge."""
    columns = {judge: _figures(total) for judge, total in totals(scores).items()}
    return [
        {"figure": figure} | {judge: column[figure] or "-" for judge, column in columns.items()}
        for figure in columns[HI_EDGE]
        if any(column[figure] for column in columns.values())
    ]


def _truth(score: Score) -> str:
    words = [score.label or ("faulty" if score.faulty else "healthy"), score.defect]
    if score.quiet_until is not None:
        words.append(f"quiet until {score.quiet_until}")
    if score.fault_from:
        words.append(f"from {score.fault_from}")
    return ", ".join(dict.fromkeys(filter(None, words)))


def _verdict(score: Score, judge: str) -> str:
    mark = score.marks[judge]
    words = [f"{mark.false_episodes} false"] if mark.false_episodes else []
    if not score.judged:
        words.append("not judged")
    elif mark.raised_at is not None:
        delay = "" if mark.delay is None else f" (delay {mark.delay})"
        words.append(f"found at {mark.raised_at}{delay}")
    elif score.faulty:
        words.append("missed")
    return ", ".join(words) or "quiet"


def _figures(total: Total) -> dict[str, str]:
    """A figure that nothing bears on is empty."""

    def share(part: int, whole: int) -> str:
        return f"{part} of {whole}" if whole else ""

    judged = total.cases > total.not_judged or total.false_episodes
    ratio, delay = total.warning_ratio, total.median_delay
    return {
        "cases not judged": share(total.not_judged, total.cases),
        "healthy cases with a false episode": share(total.healthy_alarmed, total.healthy),
        "false episodes": str(total.false_episodes) if judged else "",
        "of them, sensor faults": str(total.sensor_episodes) if judged else "",
        "faults found": share(total.found, total.faults),
        f"found within {PROMPT_MEASUREMENTS} measurements": share(
            total.found_promptly, total.timed_faults
        ),
        "median delay, in measurements": "" if delay is None else f"{delay:g}",
        "warning time over the RMS rule's": "" if ratio is None else f"{ratio:.2f}",
        "names right": share(total.names_right, total.names_right + total.names_wrong),
    }


def _case_record(score: Score, baseline: str | None) -> dict[str, Any]:
    truth = ("name", "faulty", "label", "defect", "fault_from", "quiet_until")
    found = ("measurements", "judged", "first_hi", "last_hi", "named_class", "named_part", "cause")
    return {
        **{key: getattr(score, key) for key in truth},
        "baseline": baseline,
        **{key: getattr(score, key) for key in found},
        "judges": {
            judge: asdict(mark) | {"warning_ratio": score.warning_ratio(judge)}
            for judge, mark in score.marks.items()
        },
    }
