"""Settings of the alarms, for the plant, a machine or a point."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from hi_edge.config.fields import Duration, Section, listed_numbers

_Limits = Annotated[
    tuple[float, float, float],
    BeforeValidator(listed_numbers(3, "the A/B, B/C and C/D limits in mm/s", "[2.3, 4.5, 7.1]")),
]


class AlarmKeys(Section):
    """The keys of `[alarms]`. Of a machine's or a point's, only those that are set count."""

    raise_below_hi: float = Field(0.5, gt=0, lt=1)
    clear_above_hi: float = Field(0.8, gt=0, lt=1)
    danger_db: float = Field(16, gt=0)
    hysteresis_db: float = Field(4, ge=0)
    raise_after: int = Field(3, ge=1)
    clear_after: int = Field(30, ge=1)
    on_delay: Duration = 0
    off_delay: Duration = 0
    friction_delay: Duration = 300
    velocity_mm_s: _Limits | None = None
    velocity_rise: float = Field(2.5, gt=1)

    @property
    def stated(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self.model_fields_set}

    @field_validator("velocity_mm_s")
    @classmethod
    def _check_limits(cls, limits: _Limits | None) -> _Limits | None:
        if limits and not 0 < limits[0] < limits[1] < limits[2]:
            raise ValueError(
                "The A/B, B/C and C/D limits must be above 0, and each above the one before, "
                "as in [2.3, 4.5, 7.1]."
            )
        return limits


class Alarms(AlarmKeys):
    """When a finding becomes an event, and when it ends.

    Attributes:
        velocity_mm_s: The A/B, B/C and C/D limits. None means those of the machine's size and
            mounting.
        velocity_rise: The factor over the usual velocity that is a warning.
    """

    @model_validator(mode="after")
    def _check_hysteresis(self) -> Self:
        if self.clear_above_hi < self.raise_below_hi:
            raise ValueError("clear_above_hi must not be lower than raise_below_hi.")
        return self
