"""Diagnose a recording of any length, in bounded memory."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from hi_daq.files import FileSource
from hi_daq.measurements import measurements
from hi_edge.config.plant import Machine
from hi_edge.errors import EdgeError
from hi_edge.judging.operation import TACH_FAULTS, Operation
from hi_edge.judging.speed_sources import PointSignal, SpeedSources
from hi_edge.messages import RpmSource, TachFault
from hi_inference.bearings import Orders
from hi_inference.condition import ADVICE, Condition, condition, inspect
from hi_inference.diagnosis import Defect, Diagnosis, diagnose_spectra, spoken
from hi_inference.envelope import Envelopes, envelopes_of
from hi_inference.gathering import Gathering
from hi_inference.naming import LEAST_TURNS
from hi_inference.parts import PARTS
from hi_inference.rotation import Rotation
from hi_inference.signal import Signal

_PIECE_S = 1.0
_MOST_TURNS = 600  # of one stretch, which bounds the memory
_LEAST_SHARE = 0.1  # of the turns, in which a part must be named
_STOPPING = 2  # pieces in which a machine that stops may still be loud
_AS_STATED = 0.01
_AS_LONG = 0.8  # the shortest burst that is averaged with the others, as a share of the longest
_NO_TURNS = (
    "The tachometer shows no turns. Check its channel and --pulses, and that the machine ran."
)


class RecordingDiagnosis(Diagnosis):
    """With where its speed came from, and what was most often wrong with the tachometer."""

    rpm_source: RpmSource | None = None
    tach_fault: TachFault | None = None


@dataclass(frozen=True)
class _Piece:
    operation: Operation
    envelopes: Envelopes | None
    condition: Condition
    follows: bool
    duration_s: float


def diagnose_recording(
    source: FileSource, machine: Machine, orders: Orders | None
) -> RecordingDiagnosis:
    """One verdict on a whole channel. A long one is diagnosed in stretches, which vote."""
    if (count := len(source.channels) - len(source.tach_channels)) > 1:
        pairs = zip(source.names[:count], source.channels[:count], strict=True)
        choices = [name or str(number) for name, number in pairs]
        raise EdgeError(
            f"{source.path} has {len(choices)} channels. Choose the bearing's with --channel: "
            + ", ".join(choices[:12])
        )
    if machine.fixed_rpm:
        Rotation(machine.fixed_rpm)  # refuses a speed that nothing can strike at
    votes = _Votes(orders)
    faults: Counter[TachFault | None] = Counter()
    conditions: Counter[Condition] = Counter()
    unjudged = 0
    listener = _Listener(machine, orders)
    for stretches in _alike(source.stretches()):
        gathering, left_s = Gathering(), sum(each.duration_s for each in stretches)
        for piece in chain.from_iterable(map(listener.pieces, stretches)):
            faults[piece.operation.tach_fault] += 1
            unjudged += bool(piece.operation.tach_fault and not piece.envelopes)
            rotation, left_s = piece.operation.rotation, left_s - piece.duration_s
            if rotation and piece.envelopes:
                conditions[piece.condition] += 1
                envelopes = piece.envelopes.thinned(rotation.top_hz(orders))
                gathering.add(envelopes, rotation, follows=piece.follows)
            # A short tail would get a poor verdict of its own.
            more = rotation and left_s * rotation.hz > _MOST_TURNS / 4
            if not rotation or (more and gathering.turns >= _MOST_TURNS):
                votes.take(gathering)
                gathering = Gathering()
        votes.take(gathering)
    if faults["no_pulses"] <= _STOPPING < faults.total():
        del faults["no_pulses"]
    fault = next((each for each, _ in faults.most_common() if each), None)
    if (winner := votes.winner()) is None:
        reason = TACH_FAULTS[fault] if fault not in (None, "no_pulses") else _NO_TURNS
        return RecordingDiagnosis(defect="unclear", reason=reason, tach_fault=fault)
    diagnosis, counted = winner
    share = unjudged / faults.total()
    if diagnosis.defect == "none" and (doubt := _doubt(votes, diagnosis, conditions, share)):
        kept = diagnosis.model_dump(include={"rpm", "expected_hz"})
        diagnosis = Diagnosis(defect="unclear", reason=doubt, **kept)
    rpm_source = _source(diagnosis.rpm, machine, counted)
    return RecordingDiagnosis(**dict(diagnosis), rpm_source=rpm_source, tach_fault=fault)


def _alike(stretches: list[FileSource]) -> list[list[FileSource]]:
    """In sets of about one length, since spectra are averaged at the resolution of the shortest."""
    sets: list[list[FileSource]] = []
    for each in sorted(stretches, key=lambda each: -each.frames):
        if not sets or each.frames < _AS_LONG * sets[-1][0].frames:
            sets.append([])
        sets[-1].append(each)
    return sets


class _Listener:
    """Follows the shaft through unbroken stretches."""

    def __init__(self, machine: Machine, orders: Orders | None) -> None:
        self._speeds, self._orders, self._counted = SpeedSources(machine), orders, False

    def pieces(self, stretch: FileSource) -> Iterator[_Piece]:
        blocks = stretch.blocks(round(_PIECE_S * stretch.rate_hz))
        for number, block in enumerate(measurements(blocks, _PIECE_S, look_ahead=True)):
            signal, follows = Signal(block.samples[0], block.rate_hz), number > 0
            tach = block.samples[-1] if stretch.tach_channels else None
            operation = self._speeds.before(tach, block.rate_hz, follows=follows)
            rotation, traits = operation.rotation, inspect(signal)
            envelopes = envelopes_of(signal, rotation.top_hz(self._orders)) if rotation else None
            # Nobody records a standstill, so until a pulse has come, silence is the tachometer's.
            heard = PointSignal(envelopes, traits.level_db, None if self._counted else -math.inf)
            operation = self._speeds.after(operation, [heard], follows=follows)
            self._counted |= operation.source == "tachometer"
            found = condition(
                traits, running_level_db=None, worn=False, stopped_below_db=None, rpm=operation.rpm
            )
            yield _Piece(operation, envelopes, found, follows, block.duration_s)


class _Votes:
    """The turns behind each verdict, and its clearest diagnosis."""

    def __init__(self, orders: Orders | None) -> None:
        self._orders = orders
        self._turns: dict[Defect, float] = defaultdict(float)
        self._stretches: Counter[Defect] = Counter()
        self._clearest: dict[Defect, tuple[Diagnosis, bool]] = {}

    @property
    def turns(self) -> float:
        return sum(self._turns.values())

    def take(self, gathering: Gathering) -> None:
        if not gathering.measurements:
            return
        spectra, speed = gathering.spectra(self._orders)
        found = diagnose_spectra(spectra, speed, self._orders)
        self._turns[found.defect] += gathering.turns
        self._stretches[found.defect] += 1
        best = self._clearest.get(found.defect)
        if best is None or _clearness(found) > _clearness(best[0]):
            self._clearest[found.defect] = found, speed.counted

    def outvoted(self) -> Defect | None:
        return next((defect for defect in self._turns if defect in PARTS), None)

    def winner(self) -> tuple[Diagnosis, bool] | None:
        """And whether a tachometer gave its speed. A defect need not strike all the time."""

        def rank(defect: Defect) -> tuple[bool, float]:
            turns = self._turns[defect]
            enough = self._stretches[defect] > 1 or turns >= _LEAST_SHARE * self.turns
            return defect in PARTS and enough, turns

        return self._clearest[max(self._turns, key=rank)] if self._turns else None


def _clearness(diagnosis: Diagnosis) -> tuple[bool, float]:
    return bool(diagnosis.suggested), diagnosis.score


def _source(rpm: float | None, machine: Machine, counted: bool) -> RpmSource | None:
    if rpm is None or counted:
        return "tachometer" if rpm else None
    return "config" if abs((machine.fixed_rpm or 0) / rpm - 1) <= _AS_STATED else "signal"


def _doubt(
    votes: _Votes, diagnosis: Diagnosis, conditions: Counter[Condition], unjudged: float
) -> str:
    """Why a recording that shows no defect does not clear the bearing; empty if it does."""
    if unjudged >= _LEAST_SHARE:
        return f"The tachometer gave no speed in {unjudged:.0%} of it. The rest shows no defect."
    if outvoted := votes.outvoted():
        return (
            f"One stretch shows damage to the {spoken(outvoted)}, and the rest none. Measure again."
        )
    if (turns := votes.turns) < LEAST_TURNS:
        return (
            f"At {diagnosis.rpm:g} rpm the recording holds only {turns:.2g} turns of the shaft. "
            "Check that the speed is in rpm, or measure for longer."
        )
    ((usual, _),) = conditions.most_common(1)
    return ADVICE.get(usual, "")
