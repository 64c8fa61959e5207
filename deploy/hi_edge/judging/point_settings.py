"""All that the config says of one point, resolved once."""

from dataclasses import dataclass

from hi_daq.devices import physical_input
from hi_edge.config.alarms import Alarms
from hi_edge.config.learning import Learning
from hi_edge.config.plant import Machine, Point
from hi_edge.config.settings import Config
from hi_edge.judging.shaking import Limits, limits_of


@dataclass(frozen=True)
class PointSettings:
    """A point with what it inherits.

    Attributes:
        friction_s: How long a rise must last before it is friction.
        sensor: Names its input and its sensor, for telling a change of either.
    """

    point: Point
    machine: Machine
    learning: Learning
    rules: Alarms
    limits: Limits
    friction_s: float
    sensor: str


def settings_of(config: Config, point: Point, patience_s: float) -> PointSettings:
    """`patience_s` is the longest that a rise can be waited for."""
    rules, sensor = config.alarms_of(point), point.sensor.model_dump_json(exclude_defaults=True)
    return PointSettings(
        point=point,
        machine=config.machine_of(point),
        learning=config.learning,
        rules=rules,
        limits=limits_of(config, point),
        friction_s=min(rules.friction_delay, patience_s),
        sensor=f"{physical_input(config.capture.device, point.channel)} {sensor}",
    )
