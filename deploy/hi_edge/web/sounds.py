"""What the page plays: a clip at a tuning, as loud beside the healthy clip as it really was."""

import math

import numpy as np

from hi_daq.files import open_file
from hi_daq.source import Samples
from hi_edge.clips.clip import Clip
from hi_edge.clips.folder import ClipFolder
from hi_edge.clips.listening import band_heard_hz, heard, playable, tunings_hz
from hi_edge.judging.point import PointState
from hi_inference.groups import fingerprint_edges_hz
from hi_inference.operating_state import OperatingState

AUDIBLE = 0
_USUAL_TUNING_HZ = 40_000
_ULTRASOUND_HZ = 18_000
_MOST_FRAMES = 1 << 22
_PIECE = 1 << 16


def sound(clip_folder: ClipFolder, clip: Clip, tune_hz: int, most_s: float = 60) -> bytes:
    """A WAV that browsers play: the whole clip, or `most_s` seconds around its first event."""
    most_s = min(most_s, _MOST_FRAMES / clip.rate_hz)
    samples, rate_hz = _heard(clip_folder, clip, tune_hz, most_s)
    healthy = (each for each in clip_folder.clips(clip.point) if each.healthy)
    healthy_rms = None
    if clip.healthy:
        healthy_rms = float(samples.std())
    elif reference := next((each for each in healthy if each.baseline == clip.baseline), None):
        healthy_rms = float(_heard(clip_folder, reference, tune_hz, most_s)[0].std())
    elif normal := clip.normal:
        healthy_rms = _rms_of(normal, clip.rate_hz, tune_hz)
    return playable(samples, rate_hz, healthy_rms)


def _rms_of(normal: OperatingState, rate_hz: float, tune_hz: int) -> float:
    """What a clip of the baseline would have at that tuning."""
    edges_hz, density = np.array(fingerprint_edges_hz(rate_hz)), 10 ** (normal.bands_db / 10)
    power = float(density @ np.diff(edges_hz.clip(*band_heard_hz(tune_hz))))
    if tune_hz == AUDIBLE:  # the shaft's own tones lie under the lowest band
        power += max(0, 10 ** (normal.level_db / 10) - float(density @ np.diff(edges_hz)))
    return math.sqrt(power)


def _heard(clip_folder: ClipFolder, clip: Clip, tune_hz: int, most_s: float) -> tuple[Samples, int]:
    start_s = max(0, clip.triggers[0].at_s - most_s / 2) if clip.triggers else 0
    blocks = open_file(clip_folder.path(clip), start_s=start_s, end_s=start_s + most_s).blocks(
        _PIECE
    )
    return heard((block.samples[0] for block in blocks), clip.rate_hz, tune_hz)


def best_tuning_hz(state: PointState, normal: OperatingState | None, rate_hz: float) -> int:
    """Where the standing fault has risen most; with none, ultrasound if the rate carries it."""
    hz: float = _USUAL_TUNING_HZ
    if normal and state.faulty and state.pattern_db is not None:
        hz = fingerprint_edges_hz(rate_hz)[int(np.argmax(state.pattern_db - normal.bands_db))]
    return ultrasound_tuning_hz(rate_hz, hz) if hz >= _ULTRASOUND_HZ else AUDIBLE


def ultrasound_tuning_hz(rate_hz: float, near_hz: float = _USUAL_TUNING_HZ) -> int:
    """The nearest tuning that the rate carries, or `AUDIBLE` if it carries no ultrasound."""
    return min(tunings_hz(rate_hz), key=lambda each: abs(each - near_hz), default=AUDIBLE)
