"""A pattern that is abnormal, and like no known fault."""

from collections.abc import Sequence

from hi_edge.config.plant import Point
from hi_edge.judging.detector import Detection, Detector, Facts, Finding
from hi_edge.judging.point import Episode, PointState
from hi_inference.models import Models
from hi_inference.verdicts import HEALTHY


def class_verdict(facts: Facts, subject: object, summary: str) -> Detection | None:
    """With a `subject` of None the kind is absent. Only a healthy class, or health, is calm."""
    assessment, verdict, faults = facts.assessment, facts.analysis.verdict, facts.models.faults
    if not assessment.usable:
        return None
    if subject is None:
        well = assessment.health is not None and facts.unworn and not verdict
        return Detection(calm=assessment.fault == HEALTHY or well)
    if verdict and faults:
        evidence = {"novelty": round(verdict.novelty, 3)}
        return Detection(Finding(str(subject), summary, evidence, bundle=faults.bundle.id))
    bundle, doubt = facts.models.health.bundle.id, facts.doubt * assessment.novel
    return Detection(Finding(str(subject), summary, bundle=bundle, doubt=doubt))


def _detect(facts: Facts) -> Detection | None:
    group = facts.assessment.group
    number = group.number if group and facts.assessment.novel else None
    summary = f"A lasting pattern matches no known fault (group {number})."
    return class_verdict(facts, number, summary)


def _tell(episodes: Sequence[Episode]) -> tuple[str, str]:
    return "An unknown pattern.", "Listen to the clip, and name the pattern or call it normal."


def _withdrawn(episode: Episode, state: PointState, point: Point, models: Models) -> bool:
    """The fault bundle that called it novel is gone, and no other has taken its place."""
    return not models.faults and episode.bundle in state.bundles[1:]


DETECTOR = Detector(
    _detect, _tell, rank=0, subject_field="group", withdrawn=_withdrawn, adds_detail=True
)
