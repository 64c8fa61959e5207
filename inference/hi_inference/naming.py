"""Name the damaged part as measurements come in, from as many turns as that takes.

A fast shaft gives a verdict with every measurement, and a slow one after many. No two verdicts
share any signal, so each is evidence of its own.
"""

from dataclasses import dataclass

from hi_inference.bearings import Orders
from hi_inference.diagnosis import Diagnosis, diagnose_spectra
from hi_inference.envelope import Envelopes
from hi_inference.gathering import Gathering
from hi_inference.order_spectra import OrderSpectra
from hi_inference.rotation import Rotation

LEAST_TURNS = 9
"""Fewer show no sidebands, and so cannot check the speed."""

_CLEARING_TURNS = 24  # a faint defect needs these, so no bearing is cleared on fewer
_MOST_TURNS = 128
_GROWTH = 1.4
_GATHERING = Diagnosis(defect="unclear", reason="Too few turns of the shaft have been heard yet.")


@dataclass(frozen=True)
class Naming:
    """What is known of the damaged part after a measurement.

    Attributes:
        diagnosis: The latest verdict or, before the first, what the turns so far suggest.
        spectra: What it was read from.
        measurements: How many it was gathered from, if it was reached with this one; else 0.
    """

    diagnosis: Diagnosis = _GATHERING
    spectra: OrderSpectra | None = None
    measurements: int = 0


class Namer:
    """One point's gathering, and when to read it."""

    def __init__(self, orders: Orders | None) -> None:
        self._orders = orders
        self.forget()

    def forget(self) -> None:
        """Begin again, as after a stop."""
        self._gathering, self._due = Gathering(), float(LEAST_TURNS)
        self._held: Naming | None = None
        self._so_far = Naming()

    def hear(self, envelopes: Envelopes, rotation: Rotation, *, follows: bool) -> Naming:
        gathering = self._gathering
        gathering.add(envelopes.thinned(rotation.top_hz(self._orders)), rotation, follows=follows)
        if (turns := gathering.turns) < self._due:
            return self._held or self._so_far
        spectra, speed = gathering.spectra(self._orders)
        diagnosis = diagnose_spectra(spectra, speed, self._orders)
        ripe = diagnosis.ripe and (diagnosis.defect != "none" or turns >= _CLEARING_TURNS)
        self._so_far = Naming(diagnosis, spectra)
        if not ripe and turns < _MOST_TURNS:
            self._due = min(
                _GROWTH * turns, _CLEARING_TURNS if turns < _CLEARING_TURNS else _MOST_TURNS
            )
            # An old verdict does not vouch for turns that are in doubt.
            self._held = self._held if turns < _CLEARING_TURNS and not diagnosis.knocks else None
            return self._held or self._so_far
        self._gathering, self._due, self._held = Gathering(), LEAST_TURNS, self._so_far
        return Naming(diagnosis, spectra, gathering.measurements)
