"""A clip up close: the measurement of its event, and the turns of the shaft that led up to it."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic import ValidationError

from hi_daq.files import open_file
from hi_daq.source import Block
from hi_edge.clips.clip import Clip, ClipEvent, Part
from hi_edge.clips.folder import ClipFolder
from hi_edge.config.plant import Machine
from hi_edge.web.envelopes import NO_SPEED, Envelope, envelope_of
from hi_edge.web.moments import Moment
from hi_inference.bearings import Orders
from hi_inference.diagnosis import Diagnosis, diagnose_spectra
from hi_inference.envelope import envelopes_of
from hi_inference.gathering import Gathering
from hi_inference.naming import LEAST_TURNS
from hi_inference.operating_state import OperatingState
from hi_inference.parts import PARTS
from hi_inference.rotation import LEAST_RPM, MAX_RPM, Rotation
from hi_inference.signal import MIN_FRAMES, Signal

Evidence = Mapping[str, Mapping[str, Any]]
"""That of a clip's events, by episode, as far as the store still has them."""

_ENOUGH_TURNS = 24  # fewer can name a part, but cannot clear a bearing
_MOST_TURNS = 128


def moment_of(
    clip_folder: ClipFolder,
    clip: Clip,
    normal: OperatingState | None,
    machine: Machine,
    orders: Orders | None,
    evidence: Evidence,
) -> Moment:
    """The measurement of a clip that found damage, or else that raised its first event.

    `normal` stands in for the clip's own baseline, if it holds none.
    """
    damage = next(_damage(clip, evidence), None)
    trigger = damage[0] if damage else next(iter(clip.triggers), None)
    at_s = trigger.at_s if trigger else clip.duration_s
    ends = np.cumsum([part.frames for part in clip.parts])
    index = min(int(np.searchsorted(ends, round(at_s * clip.rate_hz), "right")), len(ends) - 1)
    part, end = clip.parts[index], int(ends[index])
    envelope = _envelope(_Run(clip_folder, clip, index, machine, orders), damage)
    block = _read(clip_folder, clip, max(0, end - max(part.frames, MIN_FRAMES)), end)
    unit, normal = block.units[0] if block.units else None, clip.normal or normal
    return Moment(part.time, block.samples[0], clip.rate_hz, normal, envelope, unit, part.rpm)


def _damage(clip: Clip, evidence: Evidence) -> Iterator[tuple[ClipEvent, Diagnosis | None]]:
    """The events that rest on a diagnosis, a damaged part's before a wrong speed's."""
    for kind in ("defect", "speed_fault"):
        for trigger in (each for each in clip.triggers if each.kind == kind):
            told = None
            with suppress(ValidationError):
                told = Diagnosis.model_validate(evidence.get(trigger.episode, {}))
            if told or kind == "defect":
                yield trigger, told


class _Run:
    """The parts that lead up to one of a clip's, with no break and with a speed."""

    def __init__(
        self,
        clip_folder: ClipFolder,
        clip: Clip,
        last: int,
        machine: Machine,
        orders: Orders | None,
    ) -> None:
        self._clip_folder, self._clip, self._orders = clip_folder, clip, orders
        self._latest_first: list[tuple[int, int, Rotation]] = []
        parts = clip.parts[: last + 1]
        end, breaks = sum(part.frames for part in parts), dict(clip.breaks)
        for part in reversed(parts):
            if part.frames < MIN_FRAMES or not (rotation := _rotation(part, machine)):
                break
            self._latest_first.append((end - part.frames, end, rotation))
            if (end := end - part.frames) in breaks:
                break
        frames_hz = [(end - start) * each.hz for start, end, each in self._latest_first]
        self._turns = np.cumsum(frames_hz) / clip.rate_hz

    @property
    def turns(self) -> float:
        return float(self._turns[-1]) if self._latest_first else 0

    def envelopes(self) -> Iterator[Envelope]:
        """Of the last few turns, since earlier ones may have been healthy, and then of more."""
        if self.turns < LEAST_TURNS:
            return
        counts = np.searchsorted(self._turns, (_ENOUGH_TURNS, _MOST_TURNS)) + 1
        for count in np.unique(counts.clip(max=len(self._turns))):
            parts, gathering = self._latest_first[:count], Gathering()
            top_hz = max(rotation.top_hz(self._orders) for *_, rotation in parts)
            for start, end, rotation in reversed(parts):
                block = _read(self._clip_folder, self._clip, start, end)
                signal = Signal(block.samples[0], self._clip.rate_hz)
                gathering.add(envelopes_of(signal, top_hz), rotation, follows=True)
            spectra, speed = gathering.spectra(self._orders)
            yield envelope_of(diagnose_spectra(spectra, speed, self._orders), spectra)


def _rotation(part: Part, machine: Machine) -> Rotation | None:
    if part.rpm is None:
        return Rotation(None, machine.rpm_range) if machine.rpm_range else None
    return Rotation(part.rpm) if LEAST_RPM <= part.rpm <= MAX_RPM else None


def _envelope(run: _Run, damage: tuple[ClipEvent, Diagnosis | None] | None) -> Envelope:
    """The monitor heard more turns than a clip may hold, and a tachometer, so its word stands."""
    short = f"The clip holds only {run.turns:.2g} unbroken turns of the shaft"
    if damage is None:
        envelope = None
        for envelope in run.envelopes():
            if envelope.diagnosis and envelope.diagnosis.ripe:
                break
        if envelope and (run.turns >= _ENOUGH_TURNS or _finding(envelope.diagnosis)):
            return envelope
        return Envelope(f"{short}, which say nothing of its parts.") if run.turns else NO_SPEED
    trigger, told = damage
    if agreeing := next((each for each in run.envelopes() if _agree(each, trigger, told)), None):
        return agreeing
    why = short if 0 < run.turns < _ENOUGH_TURNS else "The clip alone does not show it as well"
    if told is None:
        return Envelope(f"{trigger.summary} {why}.")
    return Envelope(f"{trigger.summary} {why}, so these are the event's own lines.", told)


def _agree(envelope: Envelope, trigger: ClipEvent, told: Diagnosis | None) -> bool:
    found = _finding(envelope.diagnosis)
    if told:
        return found == _finding(told)
    return found in PARTS and found.replace("_", " ") in trigger.summary


def _finding(diagnosis: Diagnosis | None) -> str:
    """What it says is damaged, and how surely. Empty if nothing is."""
    if diagnosis and diagnosis.defect in PARTS:
        return diagnosis.defect
    if diagnosis and diagnosis.suggested:
        return f"{diagnosis.suggested} {'at another speed' if diagnosis.likely_rpm else 'perhaps'}"
    return ""


def _read(clip_folder: ClipFolder, clip: Clip, start: int, end: int) -> Block:
    source = open_file(
        clip_folder.path(clip), start_s=start / clip.rate_hz, end_s=end / clip.rate_hz
    )
    return next(source.blocks(source.frames))
