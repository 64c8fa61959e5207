"""Danger: wear that has lifted the signal far above its baseline."""

from collections.abc import Sequence

from hi_edge.judging.detector import Detection, Detector, Facts, Finding
from hi_edge.judging.point import Episode


def _detect(facts: Facts) -> Detection | None:
    assessment, rules = facts.assessment, facts.rules
    if not (assessment.wear and assessment.health):
        return None
    severity_db = assessment.wear.severity_db
    if not facts.worn or assessment.called_normal:
        return Detection(calm=facts.unworn)
    if severity_db < rules.danger_db:
        return Detection(calm=severity_db < rules.danger_db - rules.hysteresis_db)
    summary = f"The signal is over {rules.danger_db:g} dB above its baseline. Inspect it now."
    if facts.state.wear and facts.state.wear.cause == "friction":
        summary += " If it was learned at a standstill, or with another gain or unit, relearn."
    return Detection(Finding("", summary, bundle=facts.models.health.bundle.id, doubt=facts.doubt))


def _tell(episodes: Sequence[Episode]) -> tuple[str, str]:
    return "Advanced wear.", "Inspect the bearing now, and replace it at the first chance."


DETECTOR = Detector(_detect, _tell, rank=3, level="danger")
