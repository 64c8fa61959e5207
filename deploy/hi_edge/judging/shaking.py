"""How hard the whole machine shakes, in the units and zones of ISO 20816-3.

That is the machine's fault and not the bearing's, so it is also kept out of the bearing's evidence.
"""

import math
from bisect import bisect_right
from dataclasses import dataclass, replace

import numpy as np

from hi_daq.units import Unit
from hi_edge.config.plant import Machine, Point
from hi_edge.config.settings import Config
from hi_edge.judging.analysis import Analysis
from hi_edge.judging.point import PointState, UsualVelocity
from hi_edge.judging.velocities import velocity_of
from hi_edge.messages import Zone
from hi_inference.between_tones import between_tones_db
from hi_inference.evidence import Evidence, level_edges_hz, median_db
from hi_inference.operating_state import OperatingState

Limits = tuple[float, float, float]
"""In mm/s: where zones B, C and D begin."""

_LIMITS: dict[tuple[str, str], Limits] = {
    ("medium", "rigid"): (1.4, 2.8, 4.5),
    ("medium", "flexible"): (2.3, 4.5, 7.1),
    ("large", "rigid"): (2.3, 4.5, 7.1),
    ("large", "flexible"): (3.5, 7.1, 11.0),
}
_ZONES: tuple[Zone, ...] = ("A", "B", "C", "D")
_LEAST_MEASUREMENTS = 30
_SMOOTHING = 0.2
_GROWTH = 3  # imbalance grows with the cube of the speed, and the broad level about as the speed
_TONE_SHARE, _AS_LOUD_DB = 0.2, 3
_RISEN = 1.3  # over the usual velocity: the tones are then worth the transform that takes them out


@dataclass(frozen=True)
class Shaking:
    """One measurement's velocity beside what it should be.

    Attributes:
        mm_s: None where the unit is unknown, or no motion's.
        usual_mm_s: The most that the healthy machine would have at this operation, once learned.
    """

    machine: Machine
    limits: Limits
    mm_s: float | None = None
    usual_mm_s: float | None = None

    @property
    def zone(self) -> Zone | None:
        return None if self.mm_s is None else _ZONES[bisect_right(self.limits, self.mm_s)]


def limits_of(config: Config, point: Point) -> Limits:
    machine = config.machine_of(point)
    return config.alarms_of(point).velocity_mm_s or _LIMITS[machine.size, machine.mounting]


def with_velocity(analysis: Analysis, unit: Unit | None) -> Analysis:
    """With its unit and, if that is of a motion, its velocity."""
    duration_s, operation = analysis.evidence.duration_s, analysis.operation
    velocity = velocity_of(analysis.low_band, duration_s, unit, operation.slowest_rpm)
    return replace(analysis, unit=unit, velocity=velocity) if unit else analysis


def shaking_of(state: PointState, analysis: Analysis, machine: Machine, limits: Limits) -> Shaking:
    """A machine that is faster, or louder throughout, may shake more than it did when learned."""
    if analysis.velocity is None:
        return Shaking(machine, limits)
    usual_mm_s, usual, known = None, state.usual_velocity, state.baseline.known
    if usual.lessons >= _LEAST_MEASUREMENTS and known:
        loudest = max(known, key=lambda each: median_db(each.healthy_db))
        louder_db = median_db(analysis.evidence.bands_db - loudest.healthy_db)
        faster_db = min(analysis.operation.gain_db(each) for each in known)
        usual_mm_s = usual.most_mm_s * math.pow(10, _GROWTH * max(0, louder_db, faster_db) / 20)
    return Shaking(machine, limits, analysis.velocity.rms, usual_mm_s)


def taught(state: PointState, shaking: Shaking, *, learning: bool) -> PointState:
    """The usual velocity is learned with the baseline, or at once where that has none."""
    usual = state.usual_velocity
    if shaking.mm_s is None or not (
        learning or (state.baseline.ready and usual.lessons < _LEAST_MEASUREMENTS)
    ):
        return state
    share = max(_SMOOTHING, 1 / (usual.lessons + 1))
    recent_mm_s = usual.recent_mm_s + share * (shaking.mm_s - usual.recent_mm_s)
    usual = UsualVelocity(
        lessons=usual.lessons + 1,
        recent_mm_s=recent_mm_s,
        most_mm_s=max(usual.most_mm_s, recent_mm_s),
    )
    return state.model_copy(update={"usual_velocity": usual})


def fully_learned(usual: UsualVelocity) -> UsualVelocity:
    """A healthy recording is all that there is to learn from, however short it is."""
    return usual.model_copy(update={"lessons": _LEAST_MEASUREMENTS}) if usual.lessons else usual


def is_mended(state: PointState, analysis: Analysis, limits: Limits) -> bool:
    """Whether a machine that was learned shaking has only lost that, and so is quiet but runs."""
    velocity, normal = analysis.velocity, state.baseline.nearest(analysis.evidence)
    if not (velocity and normal and state.usual_velocity.most_mm_s > limits[0]):
        return False
    turning = velocity.power.max() > _TONE_SHARE * velocity.rms**2
    fall_db = median_db(normal.healthy_db - analysis.evidence.bands_db)
    return bool(turning and fall_db < _AS_LOUD_DB)


def for_the_bearing(state: PointState, analysis: Analysis, shaking: Shaking) -> Analysis:
    """Without the machine's tones, if its velocity has risen out of zone A, or is in C or D."""
    shakes = shaking.zone in ("C", "D") or (shaking.zone == "B" and has_risen(state, shaking))
    return without_tones(state, analysis) if shakes else analysis


def has_risen(state: PointState, shaking: Shaking) -> bool:
    return (shaking.mm_s or 0) > _RISEN * state.usual_velocity.most_mm_s


def without_tones(state: PointState, analysis: Analysis) -> Analysis:
    """The analysis less the rise that the shaft's and the gears' tones have made in its bands."""
    if (usual := state.baseline.usual) is None:
        return analysis
    evidence, signal = analysis.evidence, analysis.signal
    floor_db = between_tones_db(signal, level_edges_hz(signal.rate_hz))

    def beside(normal: OperatingState) -> Evidence:
        bands_db, low = evidence.bands_db.copy(), slice(len(floor_db))
        bands_db[low] = np.minimum(bands_db[low], np.maximum(floor_db, normal.recent_db[low]))
        return replace(evidence, bands_db=bands_db)

    normal = state.baseline.nearest(beside(usual)) or usual
    return replace(analysis, evidence=beside(normal), shaken=True)
