"""A damaged part, which physics names from the envelope spectrum."""

from collections.abc import Sequence

from hi_edge.config.plant import Point
from hi_edge.judging.detector import Detector, Facts, Finding, Verdict
from hi_edge.judging.point import Episode, PointState
from hi_inference.diagnosis import PARTS
from hi_inference.models import Models


def _detect(facts: Facts) -> Verdict | None:
    diagnosis = facts.analysis.diagnosis
    if not (diagnosis and facts.assessment.sound):
        return None
    if diagnosis.defect not in PARTS:
        return Verdict(calm=diagnosis.defect == "none" and facts.well)
    summary = f"The envelope spectrum shows damage to the {diagnosis.defect.replace('_', ' ')}."
    return Verdict(Finding(diagnosis.defect, summary, diagnosis.model_dump(mode="json")))


def _tell(episodes: Sequence[Episode]) -> tuple[str, str]:
    *others, last = (f"the {episode.subject.replace('_', ' ')}" for episode in episodes)
    parts = f"{', '.join(others)} and {last}" if others else last
    return f"Damage to {parts}.", "Plan to replace the bearing, and watch the severity until then."


def _withdrawn(episode: Episode, state: PointState, point: Point, models: Models) -> bool:
    return point.defect_orders() is None


DETECTOR = Detector(
    _detect, _tell, rank=5, names=True, subject_field="defect", withdrawn=_withdrawn, wavers=False
)
