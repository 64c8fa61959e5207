"""The variables of a node, a machine and a point: their names, types and units."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, get_args

from asyncua.ua import VariantType as Type

from hi_edge.messages import Level, Reading


class EngineeringUnit(NamedTuple):
    """An engineering unit, by its code in UNECE Recommendation 20."""

    code: str
    symbol: str
    name: str


ONE = EngineeringUnit("C62", "1", "one")
DECIBEL = EngineeringUnit("2N", "dB", "decibel")
MM_S = EngineeringUnit("C16", "mm/s", "millimetre per second")
G = EngineeringUnit("K40", "g", "standard acceleration of free fall")
RPM = EngineeringUnit("M46", "r/min", "revolution per minute")
SECOND = EngineeringUnit("SEC", "s", "second")


@dataclass(frozen=True)
class Variable:
    """One that a client can read. `states` name the numbers from 0 on."""

    name: str
    type: Type
    description: str
    unit: EngineeringUnit | None = None
    range: tuple[float, float] | None = None
    states: tuple[str, ...] = ()


def _number(name: str, unit: EngineeringUnit, description: str) -> Variable:
    return Variable(name, Type.Double, description, unit)


def _text(name: str, description: str) -> Variable:
    return Variable(name, Type.String, description)


def _flag(name: str, description: str) -> Variable:
    return Variable(name, Type.Boolean, description)


FIGURES: dict[Variable, Callable[[Reading], float | str | None]] = {
    Variable("HealthIndex", Type.Double, "1 is healthy, 0 faulty.", ONE, (0, 1)): lambda r: r.hi,
    _number("Severity", DECIBEL, "The rise over the baseline."): lambda r: r.severity,
    _number("Level", DECIBEL, "The RMS level of the signal."): lambda r: r.level_db,
    _number("Velocity", MM_S, "The RMS in the band of ISO 20816-3."): lambda r: r.velocity_mm_s,
    _text("Zone", "The velocity's zone, A to D."): lambda r: r.zone,
    _number("Peak", G, "The greatest swing from the mean."): lambda r: r.peak_g,
    _number("Crest", ONE, "The peak over the RMS."): lambda r: r.crest,
    _number("Kurtosis", ONE, "3 for Gaussian noise, and more for impacts."): lambda r: r.kurtosis,
    _number("Ultrasound", DECIBEL, "The ultrasound band's level."): lambda r: r.ultrasound_db,
    _number("Speed", RPM, "The speed of the shaft."): lambda r: r.rpm,
    _text("Fault", "A known class, healthy included."): lambda r: r.fault,
    _text("Defect", "The part that physics names."): lambda r: r.defect,
    _number("RemainingLifeLeast", SECOND, "The least running time left."): (
        lambda r: r.remaining_life_s[0] if r.remaining_life_s else None
    ),
    _number("RemainingLifeMost", SECOND, "The most running time left."): (
        lambda r: r.remaining_life_s[1] if r.remaining_life_s else None
    ),
}
"""What a measurement says of the bearing."""

STATUS = _text("Status", "How it stands. Only ok says that health was shown.")
ALARM_LEVEL = Variable("AlarmLevel", Type.UInt16, "The worst that stands.", states=get_args(Level))
ALARM_TEXT = _text("AlarmText", "The standing episodes, in plain words.")
ACKNOWLEDGED = _flag("Acknowledged", "Whether all that stands is acknowledged.")
MUTED = _flag("Muted", "Whether the point is muted.")
EVENT = _text("Event", "The latest event, as JSON. Its history has the earlier ones.")
MONITORING = _flag("Monitoring", "Whether the card captures and every point is measured on time.")
PROBLEMS = _text("Problems", "What keeps the node from working.")

OF_A_POINT = (STATUS, ALARM_LEVEL, ALARM_TEXT, ACKNOWLEDGED, MUTED, *FIGURES, EVENT)
OF_A_MACHINE = (STATUS, ALARM_LEVEL)
OF_THE_NODE = (MONITORING, PROBLEMS)
