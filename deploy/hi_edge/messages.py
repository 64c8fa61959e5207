"""The MQTT payloads: the product's public contract."""

import json
import secrets
from datetime import UTC, datetime
from typing import Any, ClassVar, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

State = Literal["run_in", "learning", "running", "stopped", "sensor_fault"]
Phase = Literal["raised", "updated", "cleared"]
Level = Literal["none", "warning", "danger"]
Zone = Literal["A", "B", "C", "D"]
RpmSource = Literal["tachometer", "topic", "config", "signal"]
TachFault = Literal["missed_pulses", "extra_pulses", "erratic_pulses", "few_pulses", "no_pulses"]
Kind = Literal[
    "initial_fault",
    "severe_fault",
    "novel_fault",
    "known_fault",
    "defect",
    "sensor_fault",
    "speed_fault",
    "vibration",
    "gap",
    "setup_changed",
    "action",
]
FAULT_KINDS: tuple[Kind, ...] = (
    "initial_fault",
    "severe_fault",
    "novel_fault",
    "known_fault",
    "defect",
)
"""The kinds of event that speak of the bearing."""

EPISODE_KINDS: tuple[Kind, ...] = (*FAULT_KINDS, "vibration", "sensor_fault", "speed_fault")
"""The kinds that are raised and cleared. Each has a file in `hi_edge.judging.detectors`."""

TOPIC_ROOT = "hi-edge"
HEARTBEAT_S = 30.0
"""The longest time between two statuses of a daemon."""


def overdue_s(period_s: float | None) -> float:
    """How long a message that is due every `period_s` may stay away before its sender is silent."""
    return 2 * (period_s or 0) + 10


def is_usable(state: State) -> bool:
    """Whether a measurement in that state says anything about the bearing."""
    return state not in ("stopped", "sensor_fault")


def utc(time: float) -> datetime:
    """Seconds since 1970 as a payload's time."""
    return datetime.fromtimestamp(round(time, 3), UTC)


class Payload(BaseModel):
    """What every message has."""

    model_config = ConfigDict(
        frozen=True,
        serialize_by_alias=True,
        validate_by_name=True,
        json_schema_serialization_defaults_required=True,
        defer_build=True,
    )
    leaf: ClassVar[str]
    retained: ClassVar[bool] = True
    added: ClassVar[tuple[str, ...]] = ()
    """Fields that an earlier release did not send, and that a message from its outbox lacks."""

    contract: Literal[1] = Field(default=1, alias="schema", description="The contract's version.")
    id: str = Field(
        default_factory=lambda: secrets.token_hex(12), description="The same when sent again."
    )
    time: AwareDatetime = Field(description="In UTC; a measurement's is that of its first sample.")
    replay: bool = Field(default=False, description="True if the signal came from files.")

    def topic(self, node: str) -> str:
        return f"{TOPIC_ROOT}/{node}/{self.leaf}"

    def line(self, node: str) -> str:
        """The message as `--json` writes it."""
        return f'{{"topic":{json.dumps(self.topic(node))},"payload":{self.model_dump_json()}}}'


class PointPayload(Payload):
    """What every message about a point has."""

    point: str
    measurement: int = Field(description="Counts the point's measurements from 0.")

    def topic(self, node: str) -> str:
        return f"{TOPIC_ROOT}/{node}/{self.point}/{self.leaf}"


class Reading(PointPayload):
    """The verdict on one measurement."""

    leaf = "hi"
    added = (
        *("rpm_source", "tach_fault", "unjudged", "unit", "velocity_mm_s", "zone", "peak_g"),
        *("crest", "kurtosis", "ultrasound_db", "ultrasound_unit", "concern"),
    )

    state: State
    hi: float | None = Field(default=None, ge=0, le=1, description="1 is healthy, 0 faulty.")
    rsd: float | None = Field(default=None, description="The deviation of this life's HI values.")
    level_db: float = Field(description="20·log10 of the RMS about the mean.")
    fault: str | None = Field(default=None, description="A known class, `healthy` included.")
    novel: bool = Field(default=False, description="Abnormal, and like no known class.")
    group: int | None = Field(default=None, description="The novel or named group.")
    severity: float | None = Field(default=None, description="The rise over the baseline in dB.")
    remaining_life_s: tuple[float, float] | None = Field(
        default=None, description="The least and the most running time left."
    )
    defect: str | None = Field(default=None, description="The part that physics names.")
    cause: str | None = Field(default=None, description="Why the state is `sensor_fault`.")
    learned: float | None = Field(default=None, description="The share of learning that is done.")
    life: int = Field(default=1, description="Goes up at each repair.")
    rpm: float | None = Field(default=None, description="The speed that was used, if any.")
    rpm_source: RpmSource | None = Field(default=None, description="Where `rpm` came from.")
    tach_fault: TachFault | None = Field(
        default=None, description="What was wrong with the tachometer's pulses."
    )
    operating_state: str | None = None
    unjudged: Literal["low_rate"] | None = Field(
        default=None, description="Why a running bearing has no HI."
    )
    unit: str | None = Field(default=None, description="What the sensor measures in, if known.")
    velocity_mm_s: float | None = Field(
        default=None, description="The RMS from 10 Hz, or 2 Hz under 600 rpm, to 1 kHz."
    )
    zone: Zone | None = Field(default=None, description="The velocity's zone of ISO 20816-3.")
    peak_g: float | None = Field(default=None, description="The greatest swing from the mean.")
    crest: float | None = Field(default=None, description="The peak over the RMS.")
    kurtosis: float | None = Field(default=None, description="3 for Gaussian noise.")
    ultrasound_db: float | None = Field(default=None, description="The ultrasound band's level.")
    ultrasound_unit: Literal["dBuV", "dB"] | None = Field(
        default=None, description="`dBuV` where the volts are known; else it is like `level_db`."
    )
    concern: str | None = Field(
        default=None, description="What the last believable measurement showed to be wrong."
    )


class Event(PointPayload):
    """The start, a worsening or the end of an episode."""

    leaf = "event"
    retained = False

    kind: Kind
    phase: Phase = "raised"
    episode: str = Field(description="The same from `raised` to `cleared`.")
    summary: str = Field(description="The event in plain words.")
    fault: str | None = None
    defect: str | None = None
    group: int | None = None
    cause: str | None = Field(
        default=None, description="Of wear, of vibration, or of a sensor or speed fault."
    )
    source: str | None = Field(default=None, description="The machine's likeliest faulty point.")
    muted: bool = False
    evidence: dict[str, Any] = {}


class Standing(BaseModel):
    """An episode that has been raised and not cleared."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    kind: Kind
    episode: str
    since: AwareDatetime
    summary: str
    subject: str = Field(default="", description="Tells apart the episodes of one kind.")


class Dismissal(BaseModel):
    """A false alarm, whose pattern raises nothing until it is undone."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    id: str
    time: AwareDatetime | None = Field(description="When it was resolved, if that is known.")
    summary: str


class Alarm(PointPayload):
    """What stands now at a point."""

    leaf = "alarm"
    added = ("life", "false_alarms")

    level: Level
    standing: tuple[Standing, ...] = ()
    source: str | None = None
    acknowledged: bool = False
    muted_until: AwareDatetime | None = None
    life: int = Field(default=1, description="A reading of an earlier life is another bearing's.")
    false_alarms: tuple[Dismissal, ...] = ()


class Reply(Payload):
    """The answer to a command that came over MQTT."""

    leaf = "reply"
    retained = False

    point: str
    command_id: str | None = None
    accepted: bool
    summary: str

    def topic(self, node: str) -> str:
        return f"{TOPIC_ROOT}/{node}/{self.point}/{self.leaf}"


class Status(Payload):
    """The node itself. The last will sets `online` false."""

    leaf = "status"
    added = ("started", "backlogs")

    online: bool
    started: AwareDatetime | None = Field(
        default=None, description="When the daemon started. It tells two of one name apart."
    )
    version: str | None = None
    models: dict[str, str] = Field(default={}, description="The id of each kind's bundle.")
    points: tuple[str, ...] = ()
    period_s: float | None = Field(default=None, description="The time between readings.")
    capturing: bool | None = Field(default=None, description="False while the card is lost.")
    problems: tuple[str, ...] = Field(default=(), description="What keeps the node from working.")
    backlog: int = Field(default=0, description="Messages that wait for the broker.")
    backlogs: dict[str, int] = Field(
        default={}, description="The messages that wait for each output that is on."
    )
    lost_samples: int = Field(default=0, description="Samples a channel that were never analysed.")
    lost_messages: int = Field(default=0, description="Messages given up, as on a full disk.")
    pruned_readings: int = Field(default=0, description="Old readings that the disk cap removed.")
    pruned_events: int = Field(default=0, description="Old events that the disk cap removed.")
