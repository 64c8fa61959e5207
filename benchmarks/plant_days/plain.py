"""Plain limits on the network's own evidence, baseline and persistence: what the network adds."""

from dataclasses import dataclass

import numpy as np

from hi_inference.bundle import Bundle
from hi_inference.contrast import FEATURE_SET, features, surprise
from hi_inference.evidence import Evidence
from hi_inference.health import RECENT
from hi_inference.operating_state import LEAST_MEMBERS, OperatingState
from hi_inference.verdicts import Wear

Limits = tuple[float, float]
"""For impacts, in the state's own deviations, and for the rise of a band over the rest, in dB."""


@dataclass(frozen=True)
class PlainHealth:
    """A `HealthModel`. Impacts are peaks that last, or a comb that is both high and deep."""

    bundle: Bundle
    limits: Limits
    feature_set = FEATURE_SET
    smoothing = RECENT
    lives = None
    features = staticmethod(features)

    def judge(self, evidence: Evidence, state: OperatingState | None, gain_db: float = 0) -> Wear:
        if state is None or state.members < LEAST_MEMBERS:
            return Wear()
        over = surprise(evidence, state)
        struck = max(over[:, :2].max(), np.minimum(over[:, 3::3], over[:, 5::3]).max())
        severity_db = max(0, state.severity_db(evidence.bands_db))
        common_db = max(0, np.quantile(state.rise_db(evidence.bands_db), 0.25))
        risen = severity_db - common_db > self.limits[1]
        return Wear(float(struck > self.limits[0]), 0, float(risen), severity_db)
