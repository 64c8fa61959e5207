"""Confirming a finding within its own measurement, when no other will follow to do so."""

from dataclasses import replace
from functools import cache

import numpy as np

from hi_edge.judging.analysis import analyse
from hi_edge.judging.announcements import Draft
from hi_edge.judging.detector import Facts, Finding, detectors
from hi_edge.judging.episodes import follow_episodes
from hi_edge.judging.machine import assess_machine, measured
from hi_edge.judging.pace import TimeStep
from hi_edge.judging.persistence import Occasion
from hi_edge.judging.point_settings import PointSettings
from hi_edge.messages import Kind
from hi_inference.signal import MIN_FRAMES, Signal

_SHORTEST_PART_S = 0.08


def confirm(draft: Draft, settings: PointSettings, facts: Facts, now: Occasion) -> None:
    """Raise what a measurement has shown, if no part of it is free of that, as beside a knock.

    It is cut into as many parts as an event takes measurements. A finding that is in doubt must
    also show in most of them.
    """
    signal, count = facts.analysis.signal, settings.rules.raise_after
    divisible = len(signal.samples) >= count * max(MIN_FRAMES, _SHORTEST_PART_S * signal.rate_hz)

    @cache
    def parts() -> list[Facts]:
        pieces = np.array_split(signal.samples, count) if divisible else []
        signals = (Signal(piece, signal.rate_hz, signal.full_scale) for piece in pieces)
        return [_of_part(each, draft, settings, facts) for each in signals]

    def throughout(kind: Kind, found: Finding) -> bool:
        detect = detectors()[kind].detect
        detections = [
            each for part in parts() if (each := detect(replace(part, state=draft.state)))
        ]
        mostly = 2 * sum(each.shows(found.subject) for each in detections) > len(detections)
        refuted = any(each.refutes(found.subject) for each in detections)
        return divisible and not refuted and (mostly or not found.doubt)

    follow_episodes(draft, replace(facts, state=draft.state), replace(now, confirms=throughout))


def _of_part(signal: Signal, draft: Draft, settings: PointSettings, whole: Facts) -> Facts:
    """The speed and the damaged part are the whole's, since they take many turns.

    So is the velocity, if the part is too short for its band.
    """
    analysis = replace(
        analyse(signal, whole.models, None),
        operation=whole.analysis.operation,
        naming=whole.analysis.naming,
    )
    scratch = replace(draft, messages=[])
    part = measured(settings, scratch, analysis, whole.analysis.unit)
    (assessment,) = assess_machine([part], whole.models.health, TimeStep(0), one_shaft=False)
    own, full = part.analysis.velocity, whole.analysis.velocity
    shaking = whole.shaking if full and not (own and own.low_hz == full.low_hz) else part.shaking
    return replace(whole, analysis=part.analysis, assessment=assessment, shaking=shaking)
