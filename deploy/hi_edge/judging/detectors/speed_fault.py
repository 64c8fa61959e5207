"""A speed that cannot be believed. The bearing is still watched, but its parts go unnamed."""

from collections.abc import Sequence

from hi_edge.judging.detector import Detection, Detector, Facts, Finding
from hi_edge.judging.operation import TACH_FAULTS
from hi_edge.judging.point import Episode

_WRONG = "wrong_speed"


def _detect(facts: Facts) -> Detection | None:
    operation, naming = facts.analysis.operation, facts.analysis.naming
    if fault := operation.tach_fault:
        if fault == "few_pulses" and not facts.assessment.usable:
            return None
        return Detection(Finding(fault, TACH_FAULTS[fault]), only=tuple(TACH_FAULTS))
    # A slow shaft's pulses are far apart, and a stop says nothing of them.
    unheard = operation.marks is None or not operation.marks.size
    counted = () if unheard and operation.has_tach else tuple(TACH_FAULTS)
    if not (naming and naming.measurements and facts.assessment.usable):
        return Detection(calm=True, only=counted if operation.has_speed else None)
    diagnosis = naming.diagnosis
    # Alone, another speed's lines may be a neighbour's. They matter where they hide a defect.
    if diagnosis.likely_rpm and diagnosis.suggested:
        found = Finding(_WRONG, diagnosis.reason, diagnosis.model_dump(mode="json"))
        return Detection(found, measurements=naming.measurements)
    return Detection(calm=True, only=counted if diagnosis.likely_rpm else (*counted, _WRONG))


def _tell(episodes: Sequence[Episode]) -> tuple[str, str]:
    if wrong := next((each for each in episodes if each.subject == _WRONG), None):
        return wrong.summary, "Check the speed, and inspect this bearing and its neighbours."
    return episodes[0].summary, "The bearing is still watched, but its speed may not be known."


DETECTOR = Detector(
    _detect,
    _tell,
    rank=-2,
    subject_field="cause",
    heals=True,
    recurs=True,
    over="The speed can be believed again.",
)
