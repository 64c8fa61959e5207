"""Wear: the health model hears impacts, or friction that has lasted."""

from collections.abc import Sequence

from hi_edge.judging.detector import Detection, Detector, Facts, Finding
from hi_edge.judging.point import Episode, PointState
from hi_edge.messages import utc

CURED_S = 7 * 86_400
"""Friction that is back sooner than this after a greasing was not for want of grease."""

_WORDS = {
    "impacts": (
        "Wear has begun: something strikes in the bearing.",
        "Listen to the clip, and inspect at the next stop. Grease will not cure impacts.",
    ),
    "friction": (
        "Friction has risen, without clear impacts.",
        "Check the lubrication first: grease it while you watch the level. If that does not help, "
        "listen for a leak or a new noise nearby, and inspect.",
    ),
    None: (
        "Wear has begun.",
        "Listen to the clip, check the lubrication, and inspect at the next stop.",
    ),
}
INSTEAD_OF_GREASE = (
    "Check the seals, the kind of grease and that it reaches the bearing, then the alignment and "
    "the belt's tension. Inspect the bearing at the next stop."
)
_NOT_CURED = (
    "Friction is high within days of a greasing: grease was not the cure.",
    f"Add no more. {INSTEAD_OF_GREASE}",
)
_SUMMARIES = {
    "impacts": f"{_WORDS['impacts'][0]} Grease will not cure it.",
    "friction": f"{_WORDS['friction'][0]} Lubricate the bearing first.",
}
_FROM_THE_START = "Something strikes in the bearing already, while its baseline is being learned."


def _detect(facts: Facts) -> Detection | None:
    assessment, limit = facts.assessment, 1 - facts.rules.raise_below_hi
    wear, health, standing = assessment.wear, assessment.health, facts.state.wear
    if wear is None:
        return None
    if wear.worst <= limit or assessment.called_normal:
        return Detection(calm=facts.well)
    # A standing alarm changes its cause only on the smoothed sign, and only for the worse.
    impacts = max((health or wear).impacts, 0 if standing else wear.impacts)
    struck = impacts > limit or (standing and standing.cause == "impacts")
    cause = "impacts" if struck else "friction"
    summary, evidence = _SUMMARIES[cause] if assessment.normal else _FROM_THE_START, {}
    greased = None if struck else greased_in_vain(facts.state)
    if greased is not None:
        summary, evidence = " ".join(_NOT_CURED), {"greased": utc(greased).isoformat()}
    return Detection(
        Finding(
            "",
            summary,
            evidence,
            cause=cause,
            grade_db=health.severity if health else None,
            bundle=facts.models.health.bundle.id,
            doubt=facts.doubt,
            passing=wear.own <= limit,
            remedy_failed=greased is not None,
        )
    )


def greased_in_vain(state: PointState) -> float | None:
    """The time of a greasing that the present friction has outlasted, or has soon followed."""
    greasing = state.greasing
    own = next((each for each in state.episodes if each.kind == "initial_fault"), None)
    began = own.since if own else state.trend.time
    if greasing is None or began is None:
        return None
    return greasing.time if began < greasing.time + CURED_S else None


def _tell(episodes: Sequence[Episode]) -> tuple[str, str]:
    wear = episodes[0]
    return _NOT_CURED if wear.remedy_failed else _WORDS[wear.cause]


DETECTOR = Detector(_detect, _tell, rank=2)
