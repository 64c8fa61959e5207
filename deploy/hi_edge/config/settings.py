"""The whole config, and how its sections must agree."""

from collections.abc import Sequence
from typing import Self

from pydantic import model_validator

from hi_edge.config.alarms import Alarms
from hi_edge.config.broker import Mqtt
from hi_edge.config.capture import CaptureSettings
from hi_edge.config.fields import ConfigPath, MisfitError, Name, Section
from hi_edge.config.learning import Learning
from hi_edge.config.notify import Notify
from hi_edge.config.opcua import OpcUa
from hi_edge.config.page import Clips, Web
from hi_edge.config.plant import Machine, Point
from hi_edge.config.sparkplug import Sparkplug
from hi_edge.config.storage import Storage


class Config(Section):
    """Every setting. `machine` and `point` are singular because TOML repeats `[[point]]`."""

    node: Name | None = None
    state_dir: ConfigPath | None = None
    models: tuple[ConfigPath, ...] = ()
    bearing_table: ConfigPath | None = None
    capture: CaptureSettings = CaptureSettings()
    learning: Learning = Learning()
    alarms: Alarms = Alarms()
    mqtt: Mqtt = Mqtt()
    sparkplug: Sparkplug = Sparkplug()
    opcua: OpcUa = OpcUa()
    notify: Notify = Notify()
    storage: Storage = Storage()
    web: Web = Web()
    clips: Clips = Clips()
    machine: tuple[Machine, ...] = ()
    point: tuple[Point, ...] = ()

    @property
    def report_topics(self) -> list[str]:
        """The topics that report a machine's speed or state."""
        return sorted({topic for machine in self.machine for topic in machine.topics.values()})

    @property
    def tach_channels(self) -> tuple[int, ...]:
        """Those of the tachometers. A block has a row for each, after the points' rows."""
        return tuple(dict.fromkeys(machine.tach for machine in self.machine if machine.tach))

    def machine_of(self, point: Point) -> Machine:
        """A point that names no machine is on the only one, or on a nameless one."""
        for machine in self.machine:
            if point.machine in (machine.name, None):
                return machine
        return Machine(name="machine")

    def alarms_of(self, point: Point) -> Alarms:
        """Each key as the point sets it, or else as its machine does, or else `[alarms]`."""
        stated = self.machine_of(point).alarms.stated | point.alarms.stated
        return self.alarms.model_copy(update=stated) if stated else self.alarms

    def points_on(self, channels: Sequence[int]) -> tuple[Point, ...]:
        """The point on each channel: the config's own, or else `ch1`, `ch2`, …"""
        named = {point.channel: point for point in self.point}
        return tuple(named.get(n) or Point(name=f"ch{n}", channel=n) for n in channels)

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        machines = [machine.name for machine in self.machine]
        for section, key, what, values in (
            ("machine", "name", "machines are named", machines),
            ("point", "name", "points are named", [point.name.casefold() for point in self.point]),
            (
                "point",
                "channel",
                "points are on channel",
                [str(point.channel) for point in self.point],
            ),
        ):
            for at, value in enumerate(values):
                if value in values[:at]:
                    message = f"{values.count(value)} {what} {value}. Give each its own."
                    raise MisfitError(message, section, at, key)
        for at, point in enumerate(self.point):
            if point.machine not in machines and (point.machine or len(machines) > 1):
                raise MisfitError(
                    f"Point {point.name} must name one of the machines: "
                    f"{', '.join(machines) or 'add a [[machine]]'}.",
                    *("point", at, "machine"),
                )
            if point.channel in self.tach_channels:
                raise MisfitError(
                    f"Point {point.name} is on channel {point.channel}, which is a tachometer's. "
                    "A tachometer is not a point: remove the point, or correct the channel.",
                    *("point", at, "channel"),
                )
            if point.defect_orders() and not self.machine_of(point).has_speed:
                raise MisfitError(
                    f"Point {point.name} has a bearing but no speed. "
                    "Give its machine an rpm, a tach or an rpm_topic.",
                    *("point", at, "bearing"),
                )
        return self

    @model_validator(mode="after")
    def _check_alarms(self) -> Self:
        """A key that is set for a machine or a point must agree with those that it inherits."""
        for at, machine in enumerate(self.machine):
            alarms = self.alarms.model_copy(update=machine.alarms.stated)
            _check_together(alarms, "machine", at, machine.name)
        for at, point in enumerate(self.point):
            _check_together(self.alarms_of(point), "point", at, point.name)
        return self


def _check_together(alarms: Alarms, section: str, at: int, name: str) -> None:
    if alarms.clear_above_hi < alarms.raise_below_hi:
        raise MisfitError(
            f"For {section} {name}, clear_above_hi is {alarms.clear_above_hi:g}, which is lower "
            f"than its raise_below_hi of {alarms.raise_below_hi:g}. Set both for it.",
            *(section, at, "alarms"),
        )
