"""A measurement beside its operating state, as the default health network reads it.

Everything is relative, so it means the same on any machine, sensor and rate. The numbers here
only bring each channel to the one range of an int8 input; they decide nothing.
"""

import math

import numpy as np

from hi_inference.evidence import CELL, CELLS, LEVELS, Evidence, cells
from hi_inference.filter_bank import PIECE_S
from hi_inference.impacts import BANDS, TRAITS, impacts
from hi_inference.operating_state import LEAST_MEMBERS, OperatingState
from hi_inference.record import Floats
from hi_inference.signal import Signal
from hi_inference.tones import TONES, tones

FEATURE_SET = "levels-and-impacts-2"
FIRST_FEATURE_SET = "bands-and-rhythm-1"
"""What bundles and stores of format 1 name."""

REACH = 4.0
"""Every channel lies within ± this."""

_OF_LEVEL = 18
CHANNELS = _OF_LEVEL + 5 * TRAITS
_BAND_OF_CELL = np.arange(CELLS) * BANDS // CELLS
_TRAIT_UNITS = np.array([4, 3, 4, *[5, 3, 0.25] * 3], np.float32)
_LEVEL_UNIT_DB = 8


def features(signal: Signal) -> Floats:
    """The impacts, then the tones."""
    return np.concatenate([impacts(signal).ravel(), tones(signal)])


def contrast(evidence: Evidence, state: OperatingState | None, gain_db: float = 0) -> Floats:
    """Shape (CELLS, CHANNELS). With no state, the impacts must speak for themselves.

    `gain_db` is the part of a rise that a reported change of speed accounts for.
    """
    table = np.zeros((CHANNELS, CELLS), np.float32)
    traits = np.zeros((3, BANDS + 1, TRAITS), np.float32)
    traits[0] = _traits(evidence.features)
    table[0] = math.log(min(evidence.duration_s, PIECE_S))
    if state:
        floor_db = state.floor_db
        now_db = (evidence.bands_db - gain_db).clip(min=floor_db)
        recent_db, healthy_db = state.recent_db.clip(min=floor_db), state.healthy_db.clip(floor_db)
        jump_db = now_db - recent_db
        creep_db = 2 * (recent_db - healthy_db)
        ranked = np.sort(np.array([jump_db, creep_db, now_db, recent_db]).reshape(-1, CELLS, CELL))
        table[1:7] = ranked[:2].swapaxes(1, 2).reshape(-1, CELLS)
        table[7:9] = ranked[2:, :, -1] - ranked[2:, :, 0]
        table[9:11] = np.sort(jump_db)[[LEVELS // 10, LEVELS // 2], None]
        table[11] = cells(recent_db - floor_db) / 2
        table[12] = state.scatter_db * 4
        table[1:13] /= _LEVEL_UNIT_DB
        table[13] = np.arange(CELLS) / CELLS + 1
        if state.members >= LEAST_MEMBERS and state.features is not None:
            assert state.deviations is not None
            table[14] = math.log(min(state.duration_s, PIECE_S)) + REACH
            now, then = evidence.features[-TONES:], state.features[-TONES:]
            likeness = now @ then / math.sqrt((now @ now) * (then @ then) + 1e-9)
            table[15] = likeness * REACH
            table[16] = math.sqrt(then @ then / TONES) / 2
            table[17] = state.deviations[-TONES:].mean() / 2
            traits[1] = _traits(state.features)
            traits[2] = np.arcsinh(surprise(evidence, state) / 2)
    table[_OF_LEVEL : -2 * TRAITS] = traits[:, _BAND_OF_CELL].swapaxes(1, 2).reshape(-1, CELLS)
    table[-2 * TRAITS :] = traits[::2, -1].reshape(-1, 1)
    return table.T.clip(-REACH, REACH)


def surprise(evidence: Evidence, state: OperatingState) -> Floats:
    """The impacts over the state's, in its deviations. Few members understate those: so a floor."""
    assert state.features is not None
    assert state.deviations is not None
    return _traits(evidence.features - state.features) / (_traits(state.deviations) + 0.05)


def _traits(row: Floats) -> Floats:
    return row[:-TONES].reshape(-1, TRAITS) / _TRAIT_UNITS
