"""Settings of the card and its sensors."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from hi_daq.devices import parse_device
from hi_daq.errors import DaqError
from hi_daq.measurements import MAX_MEASURE_S
from hi_edge.config.fields import Duration, Section, lower
from hi_inference.signal import MAX_RATE_HZ, MIN_RATE_HZ

Coupling = Annotated[Literal["ac", "dc"], BeforeValidator(lower)]


class Sensor(Section):
    """What is wired to a channel. Any change here calls for a new baseline."""

    serial: str = Field("", coerce_numbers_to_str=True)
    iepe: bool = False
    coupling: Coupling = "ac"
    range_v: float | None = Field(None, gt=0)
    mv_per_g: float | None = Field(None, gt=0)
    mv_per_pa: float | None = Field(None, gt=0)

    @property
    def unit(self) -> Literal["g", "Pa"] | None:
        """The unit of the samples. Without one, the card's full scale is 1."""
        return "g" if self.mv_per_g else "Pa" if self.mv_per_pa else None

    @property
    def units_per_volt(self) -> float | None:
        millivolts = self.mv_per_g or self.mv_per_pa
        return 1000 / millivolts if millivolts else None

    @model_validator(mode="after")
    def _check_sensitivity(self) -> Self:
        if self.mv_per_g and self.mv_per_pa:
            raise ValueError("Give mv_per_g for an accelerometer or mv_per_pa for a microphone.")
        return self


class CaptureSettings(Section):
    """Which card is read, how fast, and when. Without `every`, capture is continuous."""

    device: str | None = None
    rate_hz: float | None = Field(None, ge=MIN_RATE_HZ, le=MAX_RATE_HZ)
    measure: Duration | None = None
    every: Duration | None = None

    @property
    def measure_s(self) -> float:
        return self.measure or 1.0

    @property
    def period_s(self) -> float:
        """The time from the start of one measurement to the start of the next."""
        return self.every or self.measure_s

    @field_validator("device")
    @classmethod
    def _check_device(cls, spec: str | None) -> str | None:
        try:
            if spec is not None:
                parse_device(spec)
        except DaqError as error:
            raise ValueError(str(error)) from error
        return spec

    @field_validator("measure")
    @classmethod
    def _check_measure(cls, seconds: float | None) -> float | None:
        if seconds is not None and not 0 < seconds <= MAX_MEASURE_S:
            raise ValueError(
                f"A measurement cannot last {seconds:g}s. Choose more than 0s, "
                f"up to the limit of {MAX_MEASURE_S:g}s."
            )
        return seconds

    @model_validator(mode="after")
    def _check_period(self) -> Self:
        if self.period_s < self.measure_s:
            raise ValueError(
                f"A measurement of {self.measure_s:g}s cannot be taken every {self.period_s:g}s. "
                "Lengthen every, or leave it out for continuous capture."
            )
        return self
