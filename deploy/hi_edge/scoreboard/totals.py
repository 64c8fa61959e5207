"""Many cases' scores, added up for each judge."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean, median

from hi_edge.scoreboard.scoring import HI_EDGE, JUDGES, Score

PROMPT_MEASUREMENTS = 20


@dataclass(frozen=True)
class Total:
    """One judge's results. A case that was not judged is never a pass.

    Attributes:
        healthy: The healthy cases that were judged, or that had a false episode all the same.
        healthy_alarmed: Those of them with a false episode.
        false_episodes: In all cases, the quiet time of faulty ones included.
        sensor_episodes: Those of them that were sensor faults.
        faults: The faulty cases, judged or not.
        timed_faults: Those of them whose onset is known.
        found_promptly: Those found with a delay of `PROMPT_MEASUREMENTS` at most.
        median_delay: Of the timed faults that were found.
        warning_ratio: The geometric mean of `Score.warning_ratio`, over `lives` lives. One miss
            makes it 0.
    """

    cases: int
    not_judged: int
    healthy: int
    healthy_alarmed: int
    false_episodes: int
    sensor_episodes: int
    faults: int
    found: int
    timed_faults: int
    found_promptly: int
    median_delay: float | None
    lives: int
    warning_ratio: float | None
    names_right: int
    names_wrong: int


def totals(scores: Sequence[Score]) -> dict[str, Total]:
    """The total of each of `JUDGES`."""
    return {judge: _total(scores, judge) for judge in JUDGES}


def mean_ratio(ratios: Sequence[float]) -> float | None:
    """The geometric mean, which a 0 makes 0."""
    return (min(ratios) and geometric_mean(ratios)) if ratios else None


def _total(scores: Sequence[Score], judge: str) -> Total:
    marks = [score.marks[judge] for score in scores]
    healthy = [
        mark
        for score, mark in zip(scores, marks, strict=True)
        if not score.faulty and (score.judged or mark.false_episodes)
    ]
    delays = [mark.delay for mark in marks if mark.delay is not None]
    ratios = [ratio for score in scores if (ratio := score.warning_ratio(judge)) is not None]
    names = [right for score in scores for right in score.names_right if judge == HI_EDGE]
    return Total(
        cases=len(scores),
        not_judged=sum(not score.judged for score in scores),
        healthy=len(healthy),
        healthy_alarmed=sum(mark.false_episodes > 0 for mark in healthy),
        false_episodes=sum(mark.false_episodes for mark in marks),
        sensor_episodes=sum(mark.sensor_episodes for mark in marks),
        faults=sum(score.faulty for score in scores),
        found=sum(mark.raised_at is not None for mark in marks),
        timed_faults=sum(score.fault_from is not None for score in scores),
        found_promptly=sum(delay <= PROMPT_MEASUREMENTS for delay in delays),
        median_delay=median(delays) if delays else None,
        lives=len(ratios),
        warning_ratio=mean_ratio(ratios),
        names_right=names.count(True),
        names_wrong=names.count(False),
    )
