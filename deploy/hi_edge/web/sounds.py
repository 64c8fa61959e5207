"""What the page plays: a clip at a tuning, as loud beside the healthy clip as it really was."""

import numpy as np

from hi_daq.files import open_file
from hi_daq.source import Samples
from hi_edge.clips.listening import heard, playable, tunings_hz
from hi_edge.clips.shelf import Clip, Shelf
from hi_edge.judging.point import PointState
from hi_inference.groups import fingerprint_edges_hz
from hi_inference.operating_state import OperatingState

AUDIBLE = 0
_USUAL_TUNING_HZ = 40_000
_ULTRASOUND_HZ = 18_000
_MOST_FRAMES = 1 << 22
_PIECE = 1 << 16


def sound(shelf: Shelf, clip: Clip, tune_hz: int, most_s: float = 60) -> bytes:
    """A WAV that browsers play: the whole clip, or `most_s` seconds around its first event."""
    most_s = min(most_s, _MOST_FRAMES / clip.rate_hz)
    healthy = [each for each in shelf.clips(clip.point) if each.healthy]
    reference = next((each for each in healthy if each.baseline == clip.baseline), None)
    healthy_rms = float(_heard(shelf, reference, tune_hz, most_s)[0].std()) if reference else None
    return playable(*_heard(shelf, clip, tune_hz, most_s), healthy_rms)


def _heard(shelf: Shelf, clip: Clip, tune_hz: int, most_s: float) -> tuple[Samples, int]:
    start_s = max(0, clip.triggers[0].at_s - most_s / 2) if clip.triggers else 0
    blocks = open_file(shelf.path(clip), start_s=start_s, end_s=start_s + most_s).blocks(_PIECE)
    return heard((block.samples[0] for block in blocks), clip.rate_hz, tune_hz)


def best_tuning_hz(state: PointState, normal: OperatingState | None, rate_hz: float) -> int:
    """Where the standing fault has risen most; with none, ultrasound if the rate carries it."""
    hz: float = _USUAL_TUNING_HZ
    if normal and state.faulty and state.pattern_db is not None:
        hz = fingerprint_edges_hz(rate_hz)[int(np.argmax(state.pattern_db - normal.bands_db))]
    choices = tunings_hz(rate_hz) if hz >= _ULTRASOUND_HZ else []
    return min(choices, key=lambda each: abs(each - hz), default=AUDIBLE)
