"""A class of the fault bundle, or a pattern that a technician has named."""

from collections.abc import Sequence

from hi_edge.config.plant import Point
from hi_edge.judging.detector import Detection, Detector, Facts
from hi_edge.judging.detectors.novel_fault import class_verdict
from hi_edge.judging.point import Episode, PointState
from hi_inference.models import Models
from hi_inference.verdicts import HEALTHY


def _detect(facts: Facts) -> Detection | None:
    name = None if facts.assessment.fault == HEALTHY else facts.assessment.fault
    return class_verdict(facts, name, f"The signal matches the known fault {name}.")


def _tell(episodes: Sequence[Episode]) -> tuple[str, str]:
    names = ", ".join(episode.subject for episode in episodes)
    return f"Known fault: {names}.", "Check the machine for this fault."


def _withdrawn(episode: Episode, state: PointState, point: Point, models: Models) -> bool:
    all_groups = (state.groups, *state.shelved_groups.values())
    taught = any(
        group.name == episode.subject for clip_folder in all_groups for group in clip_folder.groups
    )
    return not (taught or models.faults)


DETECTOR = Detector(_detect, _tell, rank=4, names=True, subject_field="fault", withdrawn=_withdrawn)
