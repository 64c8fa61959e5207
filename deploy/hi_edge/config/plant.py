"""Settings that describe the plant: its machines and their points."""

from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from hi_daq.channels import MAX_CHANNELS
from hi_daq.given_units import GivenUnit
from hi_daq.unit_names import parse_unit
from hi_daq.units import Unit
from hi_edge.config.alarms import AlarmKeys
from hi_edge.config.capture import Coupling, Sensor
from hi_edge.config.fields import (
    DERIVED,
    MisfitError,
    Name,
    Section,
    Topic,
    UnitText,
    listed_numbers,
    lower,
)
from hi_edge.config.speed import Speed, read_speed
from hi_inference.bearings import Orders, find_bearing, orders_from_geometry, read_geometry
from hi_inference.errors import InferenceError
from hi_inference.printed_orders import parse_orders

_MOST_PULSES = 10_000


def _as_text(value: Any) -> Any:
    """People write `bearing = 6205` and `orders = [3.6, 5.4, 2.4, 0.4]` without quotes."""
    if isinstance(value, dict):
        return " ".join(f"{label}={order}" for label, order in value.items())
    if isinstance(value, list):
        return ",".join(map(str, value))
    return str(value) if isinstance(value, int) else value


def _as_list(value: Any) -> Any:
    """One number stands for a list of one, and an option parts its numbers with commas."""
    if isinstance(value, str):
        return value.replace(",", " ").split() or [value]
    return value if isinstance(value, list | tuple) else [value]


Size = Literal["medium", "large"]
Mounting = Literal["rigid", "flexible"]
_Text = Annotated[str, BeforeValidator(_as_text)]
_Count = Annotated[int, Field(ge=2, le=1000)]
_Band = Annotated[
    tuple[float, float],
    BeforeValidator(listed_numbers(2, "the band's ends in Hz", "[20000, 60000]")),
]


class Machine(Section):
    """A shaft that points share. Its speed and state help, and are not needed.

    Attributes:
        size, mounting: They choose the velocity limits of ISO 20816-3.
        teeth: Of each gear on the shaft.
        vanes: Of its impeller or fan.
    """

    name: Name
    rpm: Annotated[Speed, BeforeValidator(read_speed)] | None = None
    tach: int | None = Field(None, ge=1, le=MAX_CHANNELS)
    pulses: int = Field(1, ge=1, le=_MOST_PULSES)
    tach_coupling: Coupling = "dc"
    rpm_topic: Topic | None = None
    state: _Text | None = None
    state_topic: Topic | None = None
    speed_tolerance_percent: float = Field(5, gt=0, le=100)
    stopped_below_rpm: float = Field(10, ge=0)
    size: Annotated[Size, BeforeValidator(lower)] = "medium"
    mounting: Annotated[Mounting, BeforeValidator(lower)] = "flexible"
    teeth: Annotated[tuple[_Count, ...], BeforeValidator(_as_list)] = ()
    vanes: _Count | None = None
    alarms: AlarmKeys = AlarmKeys()

    @property
    def fixed_rpm(self) -> float | None:
        return None if isinstance(self.rpm, tuple) else self.rpm

    @property
    def rpm_range(self) -> tuple[float, float] | None:
        """The slowest and the fastest speed, between which the signal is searched for it."""
        return self.rpm if isinstance(self.rpm, tuple) else None

    @property
    def has_speed(self) -> bool:
        """Whether it has any source of its speed."""
        return bool(self.rpm or self.tach or self.rpm_topic)

    @property
    def topics(self) -> dict[str, str]:
        """Those that it has, by what they report: `rpm` or `state`."""
        both = {"rpm": self.rpm_topic, "state": self.state_topic}
        return {key: topic for key, topic in both.items() if topic}

    @model_validator(mode="after")
    def _check_tach(self) -> Self:
        for key in ("pulses", "tach_coupling"):
            if key in self.model_fields_set and self.tach is None:
                raise MisfitError(
                    f"{key} describes a tachometer, and machine {self.name} has none. "
                    f"Set tach to its channel, or take {key} out.",
                    key,
                )
        return self


class Geometry(Section):
    """A bearing's dimensions, both diameters in the same unit."""

    elements: int
    element_diameter: float
    pitch_diameter: float
    contact_angle_deg: float = 0


def _as_geometry(value: Any) -> Any:
    """A geometry may be written as its option is."""
    try:
        return read_geometry(_as_text(value)) if isinstance(value, str | list) else value
    except InferenceError as error:
        raise ValueError(str(error)) from error


class Point(Section):
    """One sensor on one bearing.

    Attributes:
        table_orders: What the `bearings` of the validation context gave for `bearing`. It is no
            setting: it lets a stored config do without the table's file.
        unit: What a file's samples are in, where the file does not say. A card ignores it.
    """

    name: Name
    channel: int = Field(ge=1, le=MAX_CHANNELS)
    machine: Name | None = None
    bearing: _Text | None = None
    orders: _Text | None = None
    geometry: Annotated[Geometry | None, BeforeValidator(_as_geometry)] = None
    table_orders: Annotated[Orders | None, DERIVED] = None
    sensor: Sensor = Sensor()
    stopped_below_db: float | None = None
    unit: UnitText | None = None
    ultrasound_hz: _Band = (20_000, 60_000)
    alarms: AlarmKeys = AlarmKeys()

    def given_unit(self) -> GivenUnit:
        """What the settings tell of the unit of this point's recordings."""
        name, amount = self.sensor.unit, self.sensor.units_per_volt
        return GivenUnit(
            parse_unit(self.unit) if self.unit else None,
            Unit(name, amount, volts=1.0) if name and amount else None,
            f"--unit (or the unit of point {self.name})",
        )

    def defect_orders(self) -> Orders | None:
        """The bearing's defect frequencies over the shaft speed, if the bearing is known."""
        with suppress(InferenceError):  # only a stored config can hold what cannot be read
            return self._read_orders()
        return None

    def _read_orders(self) -> Orders | None:
        if self.geometry:
            return orders_from_geometry(**self.geometry.model_dump())
        if self.orders is not None:
            return parse_orders(self.orders)
        return None if self.bearing is None else self.table_orders or find_bearing(self.bearing)

    @field_validator("ultrasound_hz")
    @classmethod
    def _check_band(cls, band: _Band) -> _Band:
        if not 1000 <= band[0] <= band[1] - 1000:
            raise ValueError(
                f"{band[0]:g} to {band[1]:g} Hz is no band for ultrasound. Write it in Hz, from "
                "1000 up and at least 1000 wide, with the lower end first: [20000, 60000]."
            )
        return band

    @model_validator(mode="before")
    @classmethod
    def _look_up(cls, fields: Any, info: ValidationInfo) -> Any:
        context = info.context or {}
        if not isinstance(fields, dict):
            return fields
        if context.get("typed") and "table_orders" in fields:
            raise MisfitError("table_orders is no setting. Write orders.", "table_orders")
        if context.get("bearings") and isinstance(name := _as_text(fields.get("bearing")), str):
            try:
                return fields | {"table_orders": find_bearing(name, context["bearings"])}
            except InferenceError as error:
                raise MisfitError(str(error), "bearing") from error
        return fields

    @model_validator(mode="after")
    def _check_bearing(self, info: ValidationInfo) -> Self:
        ways = [way for way in ("bearing", "orders", "geometry") if getattr(self, way) is not None]
        if len(ways) > 1:
            raise ValueError("Give only one of bearing, orders and geometry.")
        try:
            self._read_orders()
        except InferenceError as error:
            if not (info.context or {}).get("stored"):
                raise MisfitError(str(error), *ways) from error
        return self
