"""Wear: the health model hears impacts, or friction that has lasted."""

from collections.abc import Sequence

from hi_edge.judging.detector import Detector, Facts, Finding, Verdict
from hi_edge.judging.point import Episode

_WORDS = {
    "impacts": (
        "Wear has begun: something strikes in the bearing.",
        "Listen to the clip, and inspect at the next stop. Grease will not cure impacts.",
    ),
    "friction": (
        "Friction has risen, without clear impacts.",
        "Check the lubrication, and listen for a leak or a new noise nearby. Inspect if it stays.",
    ),
    None: (
        "Wear has begun.",
        "Listen to the clip, check the lubrication, and inspect at the next stop.",
    ),
}
_FROM_THE_START = "Something strikes in the bearing already, while its baseline is being learned."


def _detect(facts: Facts) -> Verdict | None:
    assessment, limit = facts.assessment, 1 - facts.rules.raise_below_hi
    wear, health, standing = assessment.wear, assessment.health, facts.state.wear
    if wear is None:
        return None
    if wear.worst <= limit or assessment.called_normal:
        return Verdict(calm=facts.well)
    # A standing alarm changes its cause only on the smoothed sign, and only for the worse.
    impacts = max((health or wear).impacts, 0 if standing else wear.impacts)
    struck = impacts > limit or (standing and standing.cause == "impacts")
    cause = "impacts" if struck else "friction"
    return Verdict(
        Finding(
            "",
            _WORDS[cause][0] if assessment.normal else _FROM_THE_START,
            cause=cause,
            grade_db=health.severity if health else None,
            bundle=facts.models.health.bundle.id,
            doubt=facts.doubt,
            passing=wear.own <= limit,
        )
    )


def _tell(episodes: Sequence[Episode]) -> tuple[str, str]:
    return _WORDS[episodes[0].cause]


DETECTOR = Detector(_detect, _tell, rank=2)
