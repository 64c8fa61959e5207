"""A measurement that cannot be believed."""

from collections.abc import Sequence

from hi_edge.config.plant import Point
from hi_edge.judging.detector import Detection, Detector, Facts, Finding
from hi_edge.judging.point import Episode, PointState
from hi_inference.condition import ADVICE
from hi_inference.models import Models

_SUMMARIES: dict[str, str] = {
    **{str(cause): advice for cause, advice in ADVICE.items()},
    "no_signal": "The machine turns but the sensor hears nothing. Check its mounting and cable.",
    "too_quiet": "The signal is far quieter than the healthy machine's. Check the mounting.",
    "muffled": "The high frequencies are gone. Check that the sensor is firmly mounted.",
    "speed_in_doubt": "The speed says stopped, yet it is louder than when running. Check both.",
}
_OVER_AT_A_STOP = ("no_card", "speed_in_doubt", "too_quiet")


def _detect(facts: Facts) -> Detection:
    if cause := facts.assessment.cause:
        return Detection(Finding(cause, _SUMMARIES[cause]))
    return Detection(calm=True, only=None if facts.assessment.usable else _OVER_AT_A_STOP)


def _tell(episodes: Sequence[Episode]) -> tuple[str, str]:
    return episodes[0].summary, "The bearing is not being watched until this is put right."


def _withdrawn(episode: Episode, state: PointState, point: Point, models: Models) -> bool:
    return episode.subject not in (*_SUMMARIES, *_OVER_AT_A_STOP)


DETECTOR = Detector(
    _detect, _tell, rank=-1, subject_field="cause", withdrawn=_withdrawn, heals=True
)
