"""Whether a measurement can be believed: every decision on stops and sensors."""

from collections.abc import Sequence

import numpy as np

from hi_edge.config.plant import Point
from hi_edge.judging.analysis import Analysis
from hi_edge.judging.point import PointState
from hi_inference.condition import QUIET_DB, STOPPED_DB, condition
from hi_inference.evidence import LEVELS
from hi_inference.learning import Loudness, running_loudness
from hi_inference.parts import PARTS

OK, STOPPED = "ok", "stopped"

_NEAR_DB = 6  # a level within this of the running machine's is of the running machine
_BOTTOM, _TOP = slice(LEVELS // 16), slice(LEVELS // 2, None)


def loudness(state: PointState) -> Loudness | None:
    """How loud the machine runs, which it also does wherever an alarm stands."""
    heard_db = [each.place.level_db for each in state.standing if each.place]
    return running_loudness(state.baseline, state.former, heard_db)


def validity(
    state: PointState, analysis: Analysis, point: Point, *, worn: bool, struck: bool
) -> str:
    """`OK`, `STOPPED`, or the cause of a sensor fault.

    Args:
        worn: Whether the bearing's health was already falling.
        struck: Whether the health model hears a defect's impacts, which only a turning one gives.
    """
    operation, level_db, known = analysis.operation, analysis.traits.level_db, loudness(state)
    if operation.running is False:
        # A stale speed of 0 must not hide a fault that no alarm tells of yet.
        loud = known and level_db > known.most_db + _NEAR_DB
        return "speed_in_doubt" if loud and not state.faulty else STOPPED
    usual = state.baseline.usual
    slower_db = min(0, operation.gain_db(usual)) if usual else 0
    found: str = condition(
        analysis.traits,
        running_level_db=known.usual_db + slower_db if known else None,
        worn=worn,
        stopped_below_db=point.stopped_below_db,
        rpm=operation.rpm,
        humming=any(each.id and each.subject == "mains_hum" for each in state.episodes),
    )
    if found == "clipping" and analysis.diagnosis and analysis.diagnosis.defect in PARTS:
        return OK  # too much gain makes no defect's lines
    # The level is only a guess at a stop. An owner's limit, or a class that fits, is better.
    if point.stopped_below_db is None and analysis.verdict and analysis.verdict.running:
        return OK if found == STOPPED else found
    standstill_db = state.standstill_db
    as_at_rest = standstill_db is not None and level_db < standstill_db + _NEAR_DB
    guessing = not struck and point.stopped_below_db is None
    if found == OK and not state.baseline.ready:
        # A new baseline that is begun at a standstill waits for the start.
        waiting = state.stopped and as_at_rest and guessing and not operation.running
        return STOPPED if waiting else OK
    if found == OK and not (as_at_rest and guessing) and _is_muffled(state, analysis):
        return "muffled"
    if found == OK and known and known.is_too_quiet(level_db, slower_db):
        if state.faulty and not as_at_rest:
            return "too_quiet"  # wear never makes a bearing quieter than it was when healthy
        if guessing and not operation.is_new(state.baseline.known):
            found = STOPPED
    return "no_signal" if found == STOPPED and operation.running else found


def noting_stops(state: PointState, analysis: Analysis, found: str) -> PointState:
    """The point with the level of its standstill, in whole dB so that it is seldom stored."""
    if found == OK and state.stopped:
        return state.model_copy(update={"stopped": False})
    if found != STOPPED or analysis.operation.running is False:  # a report may be stale
        return state
    level_db = round(analysis.traits.level_db)
    if state.stopped and state.standstill_db is not None and state.standstill_db <= level_db:
        return state
    return state.model_copy(update={"stopped": True, "standstill_db": level_db})


def plainly_stopped(state: PointState) -> bool:
    known, standstill_db = loudness(state), state.standstill_db
    if known is None or standstill_db is None:
        return False
    return state.stopped and standstill_db < known.usual_db - STOPPED_DB


def together(
    points: Sequence[tuple[Point, PointState, Analysis, str]], clear_above_hi: float
) -> list[str]:
    """The validity of one machine's points: all stop together, and none stops alone."""
    if len(points) > 1 and all(found in (STOPPED, "too_quiet") for *_, found in points):
        return [STOPPED] * len(points)

    def plainly_runs(state: PointState, analysis: Analysis, found: str) -> bool:
        # A worn bearing stays loud while the machine coasts down, and so is no witness.
        well = found == OK and (state.life.hi or 0) > clear_above_hi and not state.faulty
        known = state.baseline.known
        loudest_db = max((each.level_db for each in known), default=np.inf)
        return well and analysis.traits.level_db > loudest_db - _NEAR_DB / 2

    running = any(plainly_runs(state, analysis, found) for _, state, analysis, found in points)
    return [
        "no_signal" if running and found == STOPPED and point.stopped_below_db is None else found
        for point, _, _, found in points
    ]


def _is_muffled(state: PointState, analysis: Analysis) -> bool:
    """Whether the top of the spectrum is gone while the bottom is there, as on a loose mount."""
    if state.baseline.worn or not (known := state.baseline.known):
        return False
    now_db, healthy_db = analysis.evidence.bands_db, np.array([each.healthy_db for each in known])
    tops_db = np.sort(now_db[_TOP] - healthy_db[:, _TOP].min(axis=0))
    top_db = tops_db[len(tops_db) // 2]
    # The bottom is held against the loudest state's, since a standstill has a bottom too.
    bottom_db = now_db[_BOTTOM].mean() - healthy_db[:, _BOTTOM].mean(axis=1).max()
    # A neighbour that falls silent takes some of the top too, but not from under a standing alarm.
    lost_db = QUIET_DB if state.faulty else 2 * QUIET_DB
    return bool(top_db < -lost_db and bottom_db > max(-_NEAR_DB, top_db + QUIET_DB))
