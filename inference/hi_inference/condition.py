"""Whether a measurement says anything about the bearing, or the machine or sensor is at fault.

`inspect` measures one signal and needs no history. `condition` judges the result against what the
point is like when it runs.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from hi_inference.hum import LEAST_SHARE, Hum, hum_of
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
_SAMPLED = 4096  # enough samples to tell the shape of their distribution


@dataclass(frozen=True)
class Traits:
    """What one measurement shows of the sensor and its wiring.

    Attributes:
        dropouts: Whether the signal sticks at some value, or is zero, more than chance allows.
        clipped_share: The share of the samples that lie on a rail.
        impulsive: Whether the signal's peaks are impacts, far above the rest of it.
        coarse: Whether the whole signal spans only a few of the converter's steps.
        featureless: Whether the spectrum is as level as white noise.
    """

    level_db: float
    flat_line: bool = False
    dropouts: bool = False
    hum: Hum = Hum()  # noqa: RUF009 (it is frozen)
    clipped_share: float = 0.0
    impulsive: bool = False
    coarse: bool = False
    featureless: bool = False


def inspect(signal: Signal) -> Traits:
    """Measure the traits of one signal."""
    samples = signal.samples
    low, high = signal.extremes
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
        mean = float(signal.mean)
        # Gaussian noise peaks near sqrt(2 ln n) deviations.
        crest = max(high - mean, mean - low) / signal.rms
        impulsive = crest > math.sqrt(2 * math.log(len(samples))) + 0.6
    return Traits(
        signal.level_db,
        dropouts=not coarse and (_has_stray_zeros(sampled) or _sticks(samples, low, high)),
        hum=hum_of(signal),
        clipped_share=sum(clipped),
        impulsive=impulsive,
        coarse=coarse,
        featureless=featureless,
    )


def condition(
    traits: Traits,
    *,
    running_level_db: float | None,
    worn: bool,
    stopped_below_db: float | None,
    rpm: float | None = None,
    humming: bool = False,
) -> Condition:
    """Judge one measurement.

    Args:
        running_level_db: The level of the healthy machine, once there is any.
        worn: Whether the bearing's health was already falling.
        stopped_below_db: The level under which the machine stands, if its owner has set one.
        humming: Whether the measurements before were of hum.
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
    hum_share = traits.hum.share * traits.hum.is_mains(rpm, lasting=humming)
    if (
        hum_share >= 0.95
        or (hum_share >= 0.55 and abs(change_db) >= 3)
        or (hum_share >= LEAST_SHARE and change_db >= 1.5 and not worn)
    ):
        return "mains_hum"
    # Failing bearings clip their sensors, and that must not hide them.
    failing = worn or (traits.impulsive and (rise_db is None or rise_db >= 3))
    return "clipping" if traits.clipped_share >= _CLIPPED and not failing else "ok"


def _is_stopped(traits: Traits, rise_db: float | None) -> bool:
    if rise_db is None:
        return traits.coarse or (traits.featureless and traits.level_db < _IDLE_DB)
    if traits.coarse or (traits.featureless and traits.hum.share < 0.95):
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


def _is_featureless(signal: Signal) -> bool:
    power = signal.spectrum()
    width = len(power) // 20
    # Hum and drift lie in the lowest band, and the anti-alias filter in the highest three.
    bands = power[width : 17 * width].reshape(16, width).sum(axis=1)
    return bool(bands.max() < 2.5 * bands.min())
