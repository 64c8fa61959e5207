"""The heavy part of judging a measurement. It needs no memory, so it runs in any process."""

from dataclasses import dataclass

from hi_daq.source import Block
from hi_daq.units import Unit
from hi_edge.judging.operation import Operation
from hi_inference.bands import BANDS
from hi_inference.condition import Traits, inspect
from hi_inference.diagnosis import Diagnosis
from hi_inference.envelope import Envelopes, envelopes_of
from hi_inference.evidence import Evidence, gather
from hi_inference.models import Models
from hi_inference.naming import Naming
from hi_inference.overalls import kurtosis, peak
from hi_inference.record import Floats
from hi_inference.signal import BEARING_RATE_HZ, Signal
from hi_inference.velocity import LowBand, VelocitySpectrum, low_band
from hi_inference.verdicts import FaultVerdict


@dataclass(frozen=True)
class Analysis:
    """All that one point's measurement says.

    `analyse` gives what it says by itself. The monitor adds the fields that have defaults, which
    take the config, the machine's other points and the measurements before.

    Attributes:
        follows: Whether its first sample comes straight after the last measurement's last.
    """

    signal: Signal
    traits: Traits
    evidence: Evidence
    verdict: FaultVerdict | None
    envelopes: Envelopes | None
    low_band: LowBand
    peak: float
    kurtosis: float | None
    operation: Operation = Operation()  # noqa: RUF009 (it is frozen)
    naming: Naming | None = None
    unit: Unit | None = None
    velocity: VelocitySpectrum | None = None
    shaken: bool = False
    follows: bool = True

    @property
    def diagnosis(self) -> Diagnosis | None:
        return self.naming.diagnosis if self.naming else None

    @property
    def too_slow(self) -> bool:
        """Whether the rate is too low for wear to be heard, or a bearing to be cleared."""
        return self.signal.rate_hz < BEARING_RATE_HZ

    @property
    def bands_db(self) -> Floats:
        """The fingerprint."""
        return self.evidence.bands_db[:BANDS]


def signal_of(block: Block, row: int) -> Signal:
    full_scale = block.full_scale[row] if block.full_scale else None
    return Signal(block.samples[row], block.rate_hz, full_scale)


def analyse(signal: Signal, models: Models, top_hz: float | None) -> Analysis:
    """`top_hz` is the fastest beat that the envelopes must hold, or None for no envelopes."""
    # What walks the samples goes first, while they are still in the processor's cache.
    analysis = Analysis(
        signal=signal,
        kurtosis=kurtosis(signal) if signal.rms else None,
        peak=peak(signal),
        low_band=low_band(signal),
        traits=inspect(signal),
        verdict=models.faults.judge(signal) if models.faults else None,
        evidence=gather(signal, models.health.features(signal)),
        envelopes=envelopes_of(signal, top_hz) if top_hz else None,
    )
    signal.drop_copies()
    return analysis
