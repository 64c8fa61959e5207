"""Whether a measurement says anything about the bearing, or the machine or sensor is at fault.

`inspect` measures one signal and needs no history. `condition` judges the result against what the
point is like when it runs.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist
from typing import Literal

import numpy as np

from hi_inference.record import Floats
from hi_inference.signal import Signal

Condition = Literal["ok", "stopped", "flat_line", "dropouts", "mains_hum", "clipping"]

ADVICE: dict[Condition, str] = {
    "stopped": "There is little but noise. Start the machine, or check the sensor's mounting.",
    "flat_line": "The signal is flat. Check the cable, the sensor's power and the channel number.",
    "dropouts": "The signal drops out. Check the connectors, the cable and the card's USB link.",
    "mains_hum": "Mains hum swamps the signal. Check the cable's shield and earth it at one end.",
    "clipping": "The signal clips. Lower the gain or widen the input range.",
}

QUIET_DB = 13
"""No change of speed or load is taken to make a machine quieter by more than this."""

STOPPED_DB = 25
"""This far under its usual level, a machine plainly stands."""

_FLAT_DB = -130.0  # under the noise of any 24-bit converter
_IDLE_DB = -75.0  # featureless noise this quiet is the converter's own
_CLIPPED = 0.001  # from here on, the splatter of clipping can pass for wear
_BURST_RATIO = 2.5  # healthy bearings mostly give 1.3 to 2.3
_SHORTEST_DROPOUT = 5
_MAINS_HZ = np.outer((50, 60), np.arange(1, 10))
_WANDER_HZ = 0.25
_HUM_PIECE_S = 0.1  # whole cycles of both mains
_SAMPLED = 4096  # enough samples to tell the shape of their distribution


@dataclass(frozen=True)
class Traits:
    """What one measurement shows of the sensor and its wiring.

    Attributes:
        dropouts: Whether the signal sticks at some value, or is zero, more than chance allows.
        hum_share: The share of the power at 50 or 60 Hz and their harmonics.
        clipped_share: The share of the samples that lie on a rail.
        impulsive: Whether the signal's peaks are impacts, far above the rest of it.
        coarse: Whether the whole signal spans only a few of the converter's steps.
        featureless: Whether the spectrum is as level as white noise.
    """

    level_db: float
    flat_line: bool = False
    dropouts: bool = False
    hum_share: float = 0.0
    clipped_share: float = 0.0
    impulsive: bool = False
    coarse: bool = False
    featureless: bool = False


def inspect(signal: Signal) -> Traits:
    """Measure the traits of one signal."""
    samples = signal.samples
    low, high = float(samples.min()), float(samples.max())
    featureless = _is_featureless(signal)
    if low == high:
        return Traits(signal.level_db, flat_line=True)
    # An odd stride keeps out of step with signals whose period is a round number of samples.
    sampled = np.sort(samples[:: len(samples) // _SAMPLED | 1])
    steps = sampled[1:] - sampled[:-1]
    coarse = bool(np.count_nonzero(steps) < 8 and np.all(high - low <= 16 * steps[steps > 0]))
    if signal.level_db < _FLAT_DB and (coarse or featureless):  # else it is only in small units
        return Traits(signal.level_db, flat_line=True)
    clipped = _clipped_shares(signal, sampled, low, high)
    if sum(clipped) >= _CLIPPED:
        impulsive = _clips_on_impacts(sampled, *clipped) or _comes_in_bursts(signal)
    else:
        mean = float(samples[0] - signal.centred[0])
        # Gaussian noise peaks near sqrt(2 ln n) deviations.
        crest = max(high - mean, mean - low) / signal.rms
        impulsive = crest > math.sqrt(2 * math.log(len(samples))) + 0.6
    return Traits(
        signal.level_db,
        dropouts=not coarse and (_has_stray_zeros(sampled) or _sticks(samples, low, high)),
        hum_share=_hum_share(signal),
        clipped_share=sum(clipped),
        impulsive=impulsive,
        coarse=coarse,
        featureless=featureless,
    )


def condition(
    traits: Traits, *, running_level_db: float | None, worn: bool, stopped_below_db: float | None
) -> Condition:
    """Judge one measurement.

    Args:
        running_level_db: The level of the healthy machine, once there is any.
        worn: Whether the bearing's health was already falling.
        stopped_below_db: The level under which the machine stands, if its owner has set one.
    """
    rise_db = None if running_level_db is None else traits.level_db - running_level_db
    if traits.flat_line:
        return "flat_line"
    if traits.dropouts:
        return "dropouts"
    if stopped_below_db is None:
        if _is_stopped(traits, rise_db):
            return "stopped"
    elif traits.level_db < stopped_below_db:
        return "stopped"
    # A two-pole motor has a line of its own at the mains frequency, but that is in its level.
    change_db = rise_db or 0.0
    if (
        traits.hum_share >= 0.95
        or (traits.hum_share >= 0.55 and abs(change_db) >= 3)
        or (traits.hum_share >= 0.3 and change_db >= 1.5 and not worn)
    ):
        return "mains_hum"
    # Failing bearings clip their sensors, and that must not hide them.
    failing = worn or (traits.impulsive and (rise_db is None or rise_db >= 3))
    return "clipping" if traits.clipped_share >= _CLIPPED and not failing else "ok"


def _is_stopped(traits: Traits, rise_db: float | None) -> bool:
    if rise_db is None:
        return traits.coarse or (traits.featureless and traits.level_db < _IDLE_DB)
    if traits.coarse or (traits.featureless and traits.hum_share < 0.95):
        return rise_db < -QUIET_DB
    return rise_db < -STOPPED_DB - 10 * traits.impulsive  # impacts show that something turns


def _clipped_shares(
    signal: Signal, sampled: Floats, low: float, high: float
) -> tuple[float, float]:
    """The share of the samples on the lower rail, and on the upper."""
    samples, rail = signal.samples, 0.99 * (signal.full_scale or math.inf)

    def share(extreme: float, inwards: Floats) -> float:
        if abs(extreme) >= rail:  # a converter's filter ripples, so its samples are only near it
            return np.count_nonzero(samples * math.copysign(1, extreme) >= rail) / len(samples)
        # An unknown rail shows as a pile of samples, far more than the next value gets.
        pile = np.count_nonzero(samples == extreme) if inwards[0] == extreme else 0
        if pile < 5:
            return 0.0
        beside = np.count_nonzero(samples == inwards[np.argmax(inwards != extreme)])
        return pile / len(samples) if pile > 2.5 * beside else 0.0

    return share(low, sampled), share(high, sampled[::-1])


def _clips_on_impacts(sampled: Floats, low_share: float, high_share: float) -> bool:
    """Whether the signal is too quiet between its clipped peaks to be amplified noise."""
    if low_share + high_share > 0.6:
        return False
    shares = np.linspace(max(low_share, 0.002), 1 - max(high_share, 0.002), 5)
    values = sampled[(shares * len(sampled)).astype(int)]
    normal = [NormalDist().inv_cdf(share) for share in shares]
    whole, middle = ((values[b] - values[a]) / (normal[b] - normal[a]) for a, b in ((0, 4), (1, 3)))
    return bool(whole > 1.5 * middle)


def _comes_in_bursts(signal: Signal) -> bool:
    """Whether the loud milliseconds stand far above the quiet ones, which survives clipping."""
    envelope = signal.ringing(min(round(signal.rate_hz / 1000), len(signal.samples) // 16))
    quiet, loud = np.quantile(envelope, [0.1, 0.9])
    return bool(loud > _BURST_RATIO * quiet > 0)


def _has_stray_zeros(sampled: Floats) -> bool:
    """Whether zero is far more common than the values beside it."""
    first, stop = sampled.searchsorted(np.float32(0)), sampled.searchsorted(np.float32(0), "right")
    if stop - first < 20 or first == 0 or stop == len(sampled):
        return False
    beside = np.count_nonzero((sampled == sampled[first - 1]) | (sampled == sampled[stop]))
    return bool(stop - first >= 20 + 3 * beside)


def _sticks(samples: Floats, low: float, high: float) -> bool:
    same = samples[1:] == samples[:-1]
    if np.count_nonzero(same) < _SHORTEST_DROPOUT:
        return False
    edges = np.flatnonzero(np.diff(same, prepend=False, append=False))
    starts, lengths = edges[::2], edges[1::2] - edges[::2]
    short = lengths < _SHORTEST_DROPOUT
    # Coarse steps make neighbours equal by chance, and then only a longer run means anything.
    chance = lengths[short].sum() / (len(samples) - lengths[~short].sum())
    stuck = samples[starts[lengths >= _SHORTEST_DROPOUT + 1000 * chance]]
    return bool(np.any((stuck == 0) | ((low < stuck) & (stuck < high))))


def _hum_share(signal: Signal) -> float:
    if signal.duration_s < 0.999 * _HUM_PIECE_S:
        return 0.0
    slow, rate_hz = signal.slowed
    size = min(len(slow), round(_HUM_PIECE_S * rate_hz))
    pieces = slow[: len(slow) // size * size].reshape(-1, size)
    lines = (pieces @ _mains_waves(rate_hz, size)).view(np.complex64).reshape(-1, *_MAINS_HZ.shape)
    shares = np.square(np.abs(lines) / signal.rms).sum(axis=0) / len(pieces)
    mains, harmonic = divmod(int(shares.argmax()), shares.shape[1])
    # How the strongest line's phase creeps tells an induction motor's slip from the grid's wander.
    line, step_s = lines[:, mains, harmonic], size / rate_hz
    creep = np.vdot(line[:-1], line[1:]) * np.exp(-2j * np.pi * _MAINS_HZ[mains, harmonic] * step_s)
    off_hz = abs(np.angle(creep)) / (2 * np.pi * step_s) if len(pieces) > 1 else 0
    return float(shares[mains].sum()) if off_hz <= _WANDER_HZ * (harmonic + 1) else 0.0


@lru_cache(maxsize=8)
def _mains_waves(rate_hz: float, size: int) -> Floats:
    """Shape (size, 36): the real and imaginary part of each wave of `_MAINS_HZ`."""
    waves = np.exp(-2j * np.pi * np.outer(np.arange(size) / rate_hz, _MAINS_HZ))
    return np.asarray(waves * math.sqrt(2) / size, np.complex64).view(np.float32)


def _is_featureless(signal: Signal) -> bool:
    power = signal.spectrum()
    width = len(power) // 20
    # Hum and drift lie in the lowest band, and the anti-alias filter in the highest three.
    bands = power[width : 17 * width].reshape(16, width).sum(axis=1)
    return bool(bands.max() < 2.5 * bands.min())
