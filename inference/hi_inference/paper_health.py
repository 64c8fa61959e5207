"""The first paper's health index: a classifier on raw windows, fitted to one kind of machine."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from hi_inference.bundle import Bundle
from hi_inference.evidence import Evidence
from hi_inference.network import Network
from hi_inference.operating_state import OperatingState
from hi_inference.record import Floats, Record
from hi_inference.remaining_life import KnownLives
from hi_inference.signal import Signal, decibels
from hi_inference.verdicts import Wear

WINDOW = 128


class Scaling(Record):
    """To 0..1: by the healthy range from `low` to `high`, or by each window's own range."""

    method: Literal["range", "window"]
    low: float
    high: float

    def __call__(self, windows: Floats) -> Floats:
        """From centred samples of shape (n, window) to a network's input, (n, window, 1)."""
        if self.method == "range":
            return ((windows - self.low) / (self.high - self.low))[..., None]
        risen = windows - windows.min(axis=1, keepdims=True)
        return np.asarray(risen / risen.max(axis=1, keepdims=True).clip(min=1e-30))[..., None]


def centred_windows(signal: Signal, size: int) -> Floats:
    """Windows of shape (n, size), less the measurement's mean, which is the sensor's offset."""
    return np.asarray(signal.windows(size) - signal.samples.mean())


def reconstruction_errors(autoencoder: Callable[[Floats], Floats], inputs: Floats) -> Floats:
    """Each window's sum of squared errors (the paper's equation 1), shape (n,)."""
    misses = (autoencoder(inputs) - inputs)[..., 0]
    return np.asarray(np.einsum("ij,ij->i", misses, misses))


class PaperHealth:
    """The HI is the mean probability, over a measurement's windows, that it is functional.

    It does not depend on the point's baseline. Severity does: it is the rise of the autoencoder's
    error, which is taken against the float input and so goes on rising when int8 saturates.
    """

    smoothing = 1
    lives: KnownLives | None = None

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.feature_set = f"paper-{bundle.id}"
        self._scaling = Scaling(**bundle.manifest.scaling)
        self._classifier = Network(bundle.networks["classifier"])
        self._autoencoder = Network(bundle.networks["autoencoder"])

    def features(self, signal: Signal) -> Floats:
        """The HI, and the mean reconstruction error in dB."""
        inputs = self._scaling(centred_windows(signal, WINDOW))
        functional, faulty = self._classifier(inputs).sum(axis=0)
        error = reconstruction_errors(self._autoencoder, inputs).mean()
        # An int8 probability ends at 255/256.
        return np.array([functional / (functional + faulty), decibels(error)], np.float32)

    def judge(self, evidence: Evidence, state: OperatingState | None, gain_db: float = 0) -> Wear:
        """The paper does not say what it heard, so its verdict counts as ringing."""
        if state is None or state.features is None:
            return Wear()
        hi, error_db = evidence.features.tolist()
        return Wear(ringing=1 - hi, severity_db=max(0, error_db - float(state.features[1])))
