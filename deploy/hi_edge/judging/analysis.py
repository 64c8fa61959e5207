"""The heavy part of judging a measurement. It needs no memory, so it runs in any process."""

from dataclasses import dataclass

from hi_daq.source import Block
from hi_edge.judging.operation import Operation
from hi_inference.bands import BANDS
from hi_inference.bearings import Orders
from hi_inference.condition import Traits, inspect
from hi_inference.diagnosis import Diagnosis, diagnose
from hi_inference.evidence import Evidence, gather
from hi_inference.models import Models
from hi_inference.record import Floats
from hi_inference.signal import Signal
from hi_inference.verdicts import FaultVerdict


@dataclass(frozen=True)
class Analysis:
    """All that one point's measurement says by itself."""

    signal: Signal
    operation: Operation
    traits: Traits
    evidence: Evidence
    verdict: FaultVerdict | None
    diagnosis: Diagnosis | None

    @property
    def bands_db(self) -> Floats:
        """The fingerprint."""
        return self.evidence.bands_db[:BANDS]


def signal_of(block: Block, row: int) -> Signal:
    full_scale = block.full_scale[row] if block.full_scale else None
    return Signal(block.samples[row], block.rate_hz, full_scale)


def analyse(
    signal: Signal, models: Models, operation: Operation, orders: Orders | None
) -> Analysis:
    rpm = operation.turning_rpm
    return Analysis(
        signal=signal,
        operation=operation,
        traits=inspect(signal),
        evidence=gather(signal, models.health.features(signal)),
        verdict=models.faults.judge(signal) if models.faults else None,
        diagnosis=diagnose(signal, rpm, orders) if orders and rpm else None,
    )
