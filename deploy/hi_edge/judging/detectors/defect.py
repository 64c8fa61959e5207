"""A damaged part, which physics names from the envelope spectrum."""

from collections.abc import Sequence

from hi_edge.config.plant import Point
from hi_edge.judging.detector import Detection, Detector, Facts, Finding
from hi_edge.judging.point import Episode, PointState
from hi_inference.diagnosis import Diagnosis, spoken
from hi_inference.models import Models
from hi_inference.parts import PARTS

_UNKNOWN = "unknown"
_FEW_STRIKES = 10  # in a measurement: too few for the health model to hear their rhythm


def _detect(facts: Facts) -> Detection | None:
    naming = facts.analysis.naming
    if not (naming and naming.measurements and facts.assessment.usable):
        return None
    diagnosis, found = naming.diagnosis, None
    if diagnosis.likely_rpm and diagnosis.defect == "unclear":
        return None  # at a wrong speed, no part could have been named
    if diagnosis.defect in PARTS:
        summary = f"The envelope spectrum shows damage to the {spoken(diagnosis.defect)}."
        found = Finding(diagnosis.defect, summary, diagnosis.model_dump(mode="json"))
    elif _is_unknown_part(diagnosis, facts):
        summary = (
            f"Impacts {diagnosis.found_order:.2f} times a turn, out of step with the shaft, "
            f"suggest damage to the {spoken(diagnosis.suggested or '')}."
        )
        found = Finding(_UNKNOWN, summary, diagnosis.model_dump(mode="json"))
    calm = diagnosis.defect == "none" and facts.well
    return Detection(found, calm, measurements=naming.measurements)


def _is_unknown_part(diagnosis: Diagnosis, facts: Facts) -> bool:
    """With no bearing to fit, impacts may be a belt's, so the health model must agree."""
    if diagnosis.expected_hz or not (diagnosis.suggested and diagnosis.found_hz):
        return False
    unheard = diagnosis.found_hz * facts.analysis.evidence.duration_s < _FEW_STRIKES
    return unheard or bool(facts.state.wear)


def _tell(episodes: Sequence[Episode]) -> tuple[str, str]:
    advice = "Plan to replace the bearing, and watch the severity until then."
    if not (named := [f"the {spoken(each.subject)}" for each in episodes if each.subject in PARTS]):
        return episodes[0].summary, advice
    *others, last = named
    return f"Damage to {', '.join(others) + ' and ' if others else ''}{last}.", advice


def _withdrawn(episode: Episode, state: PointState, point: Point, models: Models) -> bool:
    return (point.defect_orders() is None) != (episode.subject == _UNKNOWN)


DETECTOR = Detector(
    _detect, _tell, rank=5, names=True, subject_field="defect", withdrawn=_withdrawn, wavers=False
)
