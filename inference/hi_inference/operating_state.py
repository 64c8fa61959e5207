"""The healthy signal at one speed and load, and which such state a measurement is of.

One rule tells operation from wear: what changes within minutes and then holds is another state,
and what creeps is the same state, growing worse. So each state keeps two spectra. `recent_db`
follows the machine, and is what a measurement is matched with. `healthy_db` stays as learned.
A sudden rise counts from the lower of the two, so a machine that settles is followed down.
"""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from hi_inference.bands import BANDS
from hi_inference.evidence import CELLS, Evidence, cells, median_db, worst_db
from hi_inference.record import Array, Floats, Record

LEAST_MEMBERS = 5
"""Fewer measurements than this are strays, and say nothing of how a state varies."""

_SAME_DB = (1.5, 3.0)  # how near their state half of the cells lie, and nine in ten
_FULL_MEMBERS = 20
_SHAPE_S, _GAIN_S = 60.0, 1800.0  # a ramp of speed or load must leave `recent_db` behind
_EMPTY_DB = 18.0  # a band this far under the median would rise with the faintest hiss


class OperatingState(Record):
    """The healthy signal at one speed and load.

    Attributes:
        number: The measurement in which it was first heard, which names it.
        known: Whether it has held for long enough to judge by. It then stops learning.
        scatter_db: The mean deviation of each cell from its mean, shape (CELLS,).
        features: The mean of the evidence's features, with their mean `deviations`. None where a
            stored baseline did not measure them, until healthy measurements have.
        late: Whether it joined after the learning time, on the model's word alone.
        rpm: The speed that was reported in it, if any, and by what share that varied: `reach`.
        label: The name that was reported with all of its members, if any.
        worn_db: The severity that it holds already, if it was learned while wear was heard.
    """

    number: int
    known: bool = False
    members: int = 0
    heard_s: float = 0
    level_db: float
    duration_s: float
    healthy_db: Array
    recent_db: Array
    scatter_db: Array
    features: Array | None = None
    deviations: Array | None = None
    late: bool = False
    rpm: float | None = None
    reach: float = 0
    label: str | None = None
    worn_db: float | None = None

    @property
    def bands_db(self) -> Floats:
        """The healthy fingerprint."""
        return self.healthy_db[:BANDS]

    @property
    def spectra_db(self) -> Floats:
        return np.array([self.recent_db, self.healthy_db])

    @property
    def floor_db(self) -> float:
        return median_db(self.healthy_db) - _EMPTY_DB

    def rise_db(self, bands_db: Floats) -> Floats:
        """Each band's rise over this state, as learned or as it has settled since."""
        return np.asarray(bands_db - self.spectra_db.min(axis=0).clip(min=self.floor_db))

    def severity_db(self, bands_db: Floats) -> float:
        return worst_db(self.rise_db(bands_db))

    def fits(self, evidence: Evidence) -> bool:
        """Whether a measurement is of this state, as it is now or as it was when healthy."""
        return bool(_fitting(cells(evidence.bands_db - self.spectra_db)).any())

    def joined_by(self, evidence: Evidence, step_s: float = 0) -> Self:
        """With one more member in its means and deviations."""
        share = 1 / (self.members + 1)
        change_db = evidence.bands_db - self.healthy_db
        fields = {
            "level_db": self.level_db + share * (evidence.level_db - self.level_db),
            "healthy_db": self.healthy_db + share * change_db,
            "recent_db": self._following(evidence, step_s, share),
            "scatter_db": self.scatter_db + share * (np.abs(cells(change_db)) - self.scatter_db),
        }
        return self._with_features(evidence).model_copy(update=fields)

    def followed_to(self, evidence: Evidence, step_s: float) -> Self:
        """After one more measurement without impacts."""
        state = self if self.members >= _FULL_MEMBERS else self._with_features(evidence)
        return state.model_copy(update={"recent_db": self._following(evidence, step_s)})

    def varying_like(self, other: "OperatingState", evidence: Evidence) -> Self:
        """Known from one measurement, which cannot say how it varies."""
        fields = {
            "known": True,
            "members": min(other.members, LEAST_MEMBERS),
            "scatter_db": other.scatter_db,
            "features": evidence.features,
            "deviations": other.deviations,
        }
        return self.model_copy(update=fields)

    def reported_as(self, rpm: float | None, label: str | None) -> Self:
        """With one more report of its speed and its name. A name that varies means nothing."""
        own = self.rpm or rpm
        reach = max(self.reach, abs(rpm / own - 1)) if rpm and own else self.reach
        label = label if label == self.label else None
        return self.model_copy(update={"rpm": own, "reach": reach, "label": label})

    def _following(self, evidence: Evidence, step_s: float, least: float = 0) -> Floats:
        change_db = evidence.bands_db - self.recent_db
        gain_db = median_db(change_db)
        shape, gain = (max(least, _share(step_s, span_s)) for span_s in (_SHAPE_S, _GAIN_S))
        return np.asarray(self.recent_db + shape * (change_db - gain_db) + gain * gain_db)

    def _with_features(self, evidence: Evidence) -> Self:
        share = 1 / (self.members + 1)
        mean = evidence.features if self.features is None else self.features
        change = evidence.features - mean
        deviations = np.abs(change) if self.deviations is None else self.deviations
        return self.model_copy(
            update={
                "members": self.members + 1,
                "features": mean + share * change,
                "deviations": deviations + share * (np.abs(change) - deviations),
            }
        )


def _share(step_s: float, span_s: float) -> float:
    """The weight of one measurement in a mean that follows over `span_s`."""
    return min(float(step_s) / span_s, 1 / LEAST_MEMBERS)


def new_state(
    number: int, evidence: Evidence, rpm: float | None = None, label: str | None = None
) -> OperatingState:
    """A state with no member yet."""
    return OperatingState(
        number=number,
        level_db=evidence.level_db,
        duration_s=evidence.duration_s,
        healthy_db=evidence.bands_db,
        recent_db=evidence.bands_db,
        scatter_db=np.zeros(CELLS, np.float32),
        rpm=rpm,
        label=label,
    )


def _fitting(rises_db: Floats) -> NDArray[np.bool_]:
    """From shape (..., CELLS) to (...)."""
    apart_db = np.sort(np.abs(rises_db))[..., [CELLS // 2, CELLS * 9 // 10]]
    return np.asarray((apart_db <= _SAME_DB).all(axis=-1))


def nearest_of(states: list[OperatingState], evidence: Evidence) -> OperatingState | None:
    """One that fits, or else the one that a fault would best explain the measurement from.

    A fault only adds, so falls count double. Roots let the cells that it has left alone count
    for more than those that it lifts.
    """
    if len(states) < 2:
        return states[0] if states else None
    rises_db = cells(evidence.bands_db - np.array([state.spectra_db for state in states]))
    distances = np.sqrt(np.abs(rises_db))
    if (fitting := _fitting(rises_db)).any():
        costs = np.where(fitting, distances.sum(axis=2), np.inf)
    else:
        costs = (distances * (1 + (rises_db < 0))).sum(axis=2)
    return states[int(costs.min(axis=1).argmin())]
