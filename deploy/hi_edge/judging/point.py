"""All that a point remembers between measurements, and across restarts."""

import math
import zlib

import numpy as np
from pydantic import Field

from hi_edge.messages import FAULT_KINDS, Dismissal, Kind, utc
from hi_inference.baseline import Baseline
from hi_inference.groups import Groups
from hi_inference.learning import Loudness
from hi_inference.record import Array, Record


class Setup(Record):
    """What a signal was measured with. A baseline holds for one setup only."""

    rate_hz: float
    sensor: str
    measure_s: float | None
    feature_set: str


class Life(Record):
    """One bearing, from fitting to repair, with Welford's sums of its HI values.

    Attributes:
        accepted: Whether a person has asked for it to be learned as it is, knocks and all.
        concern: What its last believable measurement showed to be wrong.
        clear_from: The time of its first measurement that showed health.
    """

    number: int = 1
    running_s: float = 0
    accepted: bool = False
    concern: str | None = None
    clear_from: float | None = None
    hi: float | None = None
    count: int = 0
    mean: float = 0
    squares: float = 0

    def with_hi(self, hi: float) -> "Life":
        mean = self.mean + (hi - self.mean) / (self.count + 1)
        squares = self.squares + (hi - self.mean) * (hi - mean)
        return self.model_copy(
            update={"hi": hi, "count": self.count + 1, "mean": mean, "squares": squares}
        )

    @property
    def rsd(self) -> float:
        """The sample standard deviation of every HI value so far."""
        return math.sqrt(self.squares / max(self.count - 1, 1))


class UsualVelocity(Record):
    """The healthy machine's velocity: the highest that its recent mean reached in learning.

    Attributes:
        lessons: The measurements that it was learned from.
    """

    lessons: int = 0
    recent_mm_s: float = 0
    most_mm_s: float = 0


class Trend(Record):
    """What the published HI is smoothed from.

    Attributes:
        recent: The latest measurements' wear, impacts and severity, a row each, up to `time`.
        risen_s: For how long there has been any sign of friction.
        curve: The severity over the life, for its remaining life.
    """

    recent: tuple[tuple[float, float, float], ...] = ()
    time: float | None = None
    risen_s: float = 0
    curve: Array = Field(default_factory=lambda: np.zeros((0, 2), np.float32))


class Place(Record):
    """The operation at which something was heard.

    Attributes:
        state: The number of the nearest operating state, if the point has a baseline.
        background_db: How far the bands that rose least lie over that state's.
        fits: Whether the whole signal is that state's.
    """

    state: int | None = None
    background_db: float | None = None
    fits: bool = False
    level_db: float
    rpm: float | None = None
    label: str | None = None


class Episode(Record):
    """A finding that is being counted or, once it has an `id`, has been raised.

    Attributes:
        cause: What it was put down to, where its kind tells causes apart.
        place: Where it showed best. Only there can it be seen to have gone.
        bundle: The id of the bundle that found it, if one did.
        progress: Towards being raised, from 0 to 1, by signs that only the fault gives.
        lasted: The share of the time that any other sign must last.
        seen: Measurements that showed it.
        calm: Healthy measurements in a row since, covering `calm_s` seconds.
        told_db: The severity in its latest event.
        told_at: The measurement of that event.
        groups: Those that a known fault was heard as. None stands for a bundle's class.
        remedy_failed: Whether its usual remedy has been tried, and did not help.
    """

    kind: Kind
    subject: str
    id: str | None = None
    since: float
    summary: str
    cause: str | None = None
    place: Place | None = None
    bundle: str | None = None
    progress: float = 0
    lasted: float = 0
    seen: int = 0
    calm: int = 0
    calm_s: float = 0
    told_db: float | None = None
    told_at: int = 0
    groups: tuple[int | None, ...] = ()
    remedy_failed: bool = False
    acknowledged: bool = False


class FalseAlarm(Record):
    """A pattern that a technician dismissed, and the findings that it gave.

    Attributes:
        worn_db: The wear that it declared harmless in the baseline, by operating state.
        learning: Whether the baseline was still being learned.
    """

    rate_hz: float
    bands_db: Array
    findings: tuple[tuple[Kind, str], ...]
    time: float | None = None
    summary: str = ""
    worn_db: dict[int, float] = {}
    learning: bool = False

    @property
    def id(self) -> str:
        return f"f{zlib.crc32(self.bands_db.tobytes()) >> 8:06x}"

    def listed(self) -> Dismissal:
        found = "; ".join(" ".join(finding).strip() for finding in self.findings)
        time = None if self.time is None else utc(self.time)
        return Dismissal(id=self.id, time=time, summary=self.summary or found)


class Greasing(Record):
    """The latest greasing."""

    time: float


class PointState(Record):
    """A point's memory. A field that did not change keeps its identity, and is not stored again.

    Attributes:
        measurements: How many there have been, and so the number of the next.
        episodes_raised: Numbers the episodes.
        shelved_baselines: Those of other setups, kept for a return to them.
        former: How loud the machine ran before its baseline was begun, which tells its stops.
        standstill_db: The lowest level of the latest stop, which goes on while `stopped`.
        shelved_groups: The groups of other sample rates, kept for a return to them.
        pattern_db: The band levels of the latest measurements that showed a fault.
        source: The machine's likeliest faulty point.
    """

    measurements: int = 0
    episodes_raised: int = 0
    setup: Setup | None = None
    bundles: tuple[str, ...] = ()
    life: Life = Life()
    baseline: Baseline = Baseline()
    shelved_baselines: tuple[tuple[Setup, Baseline], ...] = ()
    former: Loudness | None = None
    usual_velocity: UsualVelocity = UsualVelocity()
    standstill_db: float | None = None
    stopped: bool = False
    trend: Trend = Trend()
    groups: Groups = Groups()
    shelved_groups: dict[int, Groups] = {}
    episodes: tuple[Episode, ...] = ()
    pattern_db: Array | None = None
    false_alarms: tuple[FalseAlarm, ...] = ()
    greasing: Greasing | None = None
    muted_until: float | None = None
    source: str | None = None

    @property
    def standing(self) -> tuple[Episode, ...]:
        """The episodes that have been raised and not cleared."""
        return tuple(episode for episode in self.episodes if episode.id)

    @property
    def baselines(self) -> list[Baseline]:
        """That of the present setup, and the shelved ones."""
        return [self.baseline, *(baseline for _, baseline in self.shelved_baselines)]

    @property
    def wear(self) -> Episode | None:
        """The standing episode of wear."""
        return next((each for each in self.standing if each.kind == "initial_fault"), None)

    @property
    def faulty(self) -> bool:
        """Whether an episode that speaks of the bearing stands."""
        return any(episode.kind in FAULT_KINDS for episode in self.standing)
