"""Patterns that a technician has resolved as false alarms, and what they cover."""

import numpy as np

from hi_edge.judging.analysis import Analysis
from hi_edge.judging.point import FalseAlarm, PointState
from hi_edge.messages import Kind
from hi_inference.bands import smoother
from hi_inference.operating_state import OperatingState
from hi_inference.record import Floats

MAX_FALSE_ALARMS = 32

_PATTERN_WEIGHT = 0.25
_WORSE_DB = 4


def pattern_with(state: PointState, analysis: Analysis) -> Floats:
    """The pattern of what stands, with one more measurement that shows it."""
    if state.pattern_db is None or not state.faulty:
        return analysis.bands_db
    return np.asarray(state.pattern_db + _PATTERN_WEIGHT * (analysis.bands_db - state.pattern_db))


def with_dismissal(state: PointState) -> tuple[FalseAlarm, ...] | None:
    """The false alarms with what stands among them, if that has a pattern."""
    if state.setup is None or state.pattern_db is None:
        return None
    dismissed = FalseAlarm(
        rate_hz=state.setup.rate_hz,
        bands_db=state.pattern_db,
        findings=tuple((episode.kind, episode.subject) for episode in state.episodes),
    )
    return (*state.false_alarms, dismissed)[-MAX_FALSE_ALARMS:]


def is_dismissed(
    state: PointState,
    analysis: Analysis,
    normal: OperatingState | None,
    named: tuple[Kind, str] | None,
) -> bool:
    """A `named` part or class is new knowledge unless it was dismissed too."""
    return any(
        _is_like(alarm, analysis, normal)
        for alarm in state.false_alarms
        if named is None or named in alarm.findings
    )


def _is_like(alarm: FalseAlarm, analysis: Analysis, normal: OperatingState | None) -> bool:
    """Whether a measurement is no worse than a dismissed pattern, and of its shape."""
    if alarm.rate_hz != round(analysis.signal.rate_hz):
        return False
    change_db = smoother() @ (analysis.bands_db - alarm.bands_db)
    risen_db = alarm.bands_db - (normal or alarm).bands_db
    # A weaker form of the pattern is lower by about as much wherever the pattern stood out.
    own_db = change_db[risen_db >= min(risen_db.max(), risen_db.max() / 2)]
    return bool(max(change_db.max(), own_db.max() - np.median(own_db)) < _WORSE_DB)
