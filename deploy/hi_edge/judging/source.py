"""Which of a machine's points has the fault that they all hear."""

from collections.abc import Sequence

from hi_edge.judging.announcements import Draft
from hi_edge.judging.assessment import Assessment
from hi_inference.origin import FaultyPoint, likely_source


def name_source(points: Sequence[tuple[Draft, Assessment]]) -> None:
    """Tell every point which of them is likeliest to be the faulty one."""
    suspects = {}
    for draft, assessment in points:
        wear, health = draft.state.wear, assessment.health
        if wear or (health and assessment.worn):
            severity = health.severity if health else wear.told_db if wear else None
            suspects[draft.point] = FaultyPoint(wear.since if wear else draft.time, severity)
    source = likely_source(suspects) if suspects else None
    for draft, _ in points:
        if draft.state.source != source:
            draft.update(source=source)
