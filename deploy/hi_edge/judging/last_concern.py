"""Remembering what the last believable measurement showed, through stops and restarts."""

from hi_edge.judging.assessment import Assessment
from hi_edge.judging.concern import concern_in
from hi_edge.judging.point import PointState
from hi_edge.messages import Reading

_PLAIN_SIGN = 0.5


def with_concern(
    state: PointState, reading: Reading, assessment: Assessment
) -> tuple[PointState, Reading]:
    """The state with the measurement's concern, and the reading with the state's."""
    life, wear = state.life, assessment.wear
    if assessment.usable:
        worn = assessment.worn or (wear is not None and wear.worst > _PLAIN_SIGN)
        concern = concern_in(reading, worn and not assessment.called_normal)
        clear_from = life.clear_from
        if clear_from is None and concern is None and _is_judged(reading):
            clear_from = reading.time.timestamp()
        life = life.model_copy(update={"concern": concern, "clear_from": clear_from})
    if life != state.life:
        state = state.model_copy(update={"life": life})
    return state, reading.model_copy(update={"concern": life.concern}) if life.concern else reading


def _is_judged(reading: Reading) -> bool:
    """Whether it could have shown a fault. At a low rate, only the machine can have one."""
    if reading.unjudged:
        return reading.zone is not None
    return reading.hi is not None and reading.defect != "unclear"
