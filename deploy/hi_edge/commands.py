"""What a technician can ask of a point. The page, the CLI and MQTT all send these."""

from typing import Annotated, Literal, Self

from pydantic import (
    AwareDatetime,
    Field,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)

from hi_edge.config.fields import Seconds, Section
from hi_edge.config.refusals import explain
from hi_edge.errors import EdgeError
from hi_inference.greasing import Result
from hi_inference.verdicts import HEALTHY

MAX_COMMAND_BYTES = 16_384

Action = Literal[
    "acknowledge", "mute", "resolve", "undismiss", "grease", "relearn", "name", "unname"
]
Cause = Literal["false_alarm", "repaired", "lubricated", "sensor_mended", "other"]
_Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
_Level = Annotated[float, Field(ge=-400, le=400)]
NEEDS = {
    "mute": ("duration",),
    "resolve": ("cause",),
    "undismiss": ("false_alarm",),
    "name": ("group", "name"),
    "unname": ("group",),
}


class Command(Section):
    """One action on one point."""

    action: Action
    id: _Line | None = Field(default=None, description="A command with a used id is ignored.")
    episodes: tuple[_Line, ...] | None = Field(
        default=None, description="Refused unless just these episodes stand."
    )
    life: int | None = Field(default=None, ge=1, description="Refused in any other life.")
    measurement: int | None = Field(
        default=None, ge=0, description="Refused if an episode was raised or updated after it."
    )
    expires: AwareDatetime | None = Field(default=None, description="Refused after this time.")
    duration: Seconds | None = Field(default=None, description="How long to mute; 0 unmutes.")
    cause: Cause | None = None
    false_alarm: _Line | None = Field(default=None, description="The id of the one to undo.")
    group: int | None = None
    name: _Line | None = Field(default=None, description="`healthy` calls the group normal.")
    shots: int | None = Field(default=None, ge=0, le=1000, description="Of a grease gun.")
    grams: float | None = Field(default=None, ge=0, le=100_000, description="Of grease.")
    before_db: _Level | None = Field(default=None, description="The level before a greasing.")
    after_db: _Level | None = Field(default=None, description="The level after it.")
    baseline_db: _Level | None = Field(default=None, description="The healthy level.")
    level_unit: Literal["dB", "dBuV"] | None = Field(default=None, description="Of those three.")
    verdict: Result | None = Field(default=None, description="How a greasing ended.")
    note: str = Field(default="", max_length=2000)
    by: _Line | None = Field(default=None, description="Who asks, for the log.")

    @field_validator("id", mode="before", json_schema_input_type=_Line | int | None)
    @classmethod
    def _id_as_text(cls, given: object) -> object:
        return str(given) if type(given) is int else given

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str | None) -> str | None:
        if name and not name.isprintable():
            raise ValueError("A name is one line of printable text.")
        return HEALTHY if name and name.lower() in (HEALTHY, "normal") else name

    @model_validator(mode="after")
    def _check_needs(self) -> Self:
        for field in NEEDS.get(self.action, ()):
            if getattr(self, field) is None:
                raise ValueError(f"The action {self.action} needs a {field}.")
        return self


def parse_command(text: bytes | str) -> Command:
    """Read a command from JSON."""
    if len(text) > MAX_COMMAND_BYTES:
        raise EdgeError(f"The command is over the limit of {MAX_COMMAND_BYTES} bytes. Shorten it.")
    try:
        return Command.model_validate_json(text)
    except ValidationError as error:
        raise EdgeError(f"The command is not valid. {explain(error)}") from error
