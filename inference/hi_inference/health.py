"""The `default` health model: an int8 network judges a measurement beside its operating state."""

from functools import cached_property

from hi_inference.bundle import SHIPPED_BUNDLE, Bundle, read_bundle
from hi_inference.contrast import FEATURE_SET, FIRST_FEATURE_SET, contrast, features
from hi_inference.errors import InferenceError
from hi_inference.evidence import Evidence
from hi_inference.network import Network
from hi_inference.operating_state import OperatingState
from hi_inference.record import Floats
from hi_inference.remaining_life import KnownLives
from hi_inference.signal import Signal
from hi_inference.verdicts import Wear

RECENT = 5
"""The measurements whose median is published."""


class BaselineHealth:
    """A `HealthModel` for any supported rate and any length of measurement."""

    feature_set = FEATURE_SET
    smoothing = RECENT

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = judge = bundle
        named = bundle.manifest.scaling["features"]
        if (bundle.manifest.format_version, named) == (1, FIRST_FEATURE_SET):
            # Its classifier is one fixed threshold, whatever it was trained on. Its lives stay.
            judge = read_bundle(SHIPPED_BUNDLE)
        elif named != FEATURE_SET:
            raise InferenceError(
                f"The health bundle reads the features {named!r}, and this hi-edge measures "
                f"{FEATURE_SET!r}. Train it again with the hi-train of this version."
            )
        self._network = Network(judge.networks["classifier"])
        self._least_rise_db = judge.manifest.thresholds["creep"]
        self._moments = bundle.arrays["life_moments"]

    @cached_property
    def lives(self) -> KnownLives | None:
        """The shipped model's lives are of a test rig, and say nothing of the user's machine."""
        shipped = self.bundle.id == read_bundle(SHIPPED_BUNDLE).id
        return None if shipped else KnownLives.if_useful(self._moments)

    def features(self, signal: Signal) -> Floats:
        return features(signal)

    def judge(self, evidence: Evidence, state: OperatingState | None, gain_db: float = 0) -> Wear:
        [[struck, rung, risen]] = self._network(contrast(evidence, state, gain_db)[None]).tolist()
        if state is None:
            return Wear(impacts=struck)
        severity_db = max(0, state.severity_db(evidence.bands_db) - gain_db)
        # A change of shape is no sign of wear unless something has risen.
        most = severity_db / self._least_rise_db / 2
        return Wear(struck, min(rung, most), min(risen, most), severity_db)
