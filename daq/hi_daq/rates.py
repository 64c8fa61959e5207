"""The sample rates that files state: as a setting, or by the times of their samples."""

import math
import re

import numpy as np
from numpy.typing import NDArray

RATE_TOLERANCE = 1e-3
"""Rates that differ by less than this share are one rate, rounded in two ways."""
SLOWEST_HZ = 1000
"""Less is no sample rate: an `fs` may be the shaft's, and times with no unit may not be seconds."""
SECONDS = r"(?:[mnuµμ\ufffd]|milli|micro|nano)?s(?:ec(?:ond)?s?)?"
"""A unit of time. A code page's µ is no UTF-8, and comes as U+FFFD."""

_UNIT = rf"[km]?(?:hz|s(?:a|amples)?/s(?:ec)?|sps)|{SECONDS}"
_SETTING = re.compile(
    rf"""(?:(?P<rate>fs|sr|odr|(?:sampl(?:e|ing)|scan|acquisition)?[ _]?rate|sampled\ at
                |samples[ _]per[ _]sec(?:ond)?
                |sampl(?:e|ing)[ _]?freq(?:uency|\.)?|abtast(?:rate|frequenz))
         |dt|ts|delta[ _]?[tx]|(?:[tx]|wf|time)?[ _]?(?:inc(?:rement)?|interval)|time[ _]?step
         |sampl(?:e|ing)[ _]?(?:interval|period|time)|hresolution)
        [ _(\[]*(?P<unit>{_UNIT})?[)\]]?[\s:=]+(?:ch\d:\ ?)?
        \+?(?P<number>\d+(?:[\ ']\d{{3}})?(?:[.,]\d*)?(?:e[-+]?\d+)?)
        \ ?(?:\t?(?P<own>{_UNIT})|(?P<k>k))?
        (?!\ ?[a-z%](?![a-z_]*\d*\ ?[:=])|[.,]?\d)""",
    re.IGNORECASE | re.VERBOSE,
)


def seconds_in(unit: str) -> float:
    """Of a unit that `SECONDS` matches."""
    prefix = unit.lower().rpartition("sec" if "sec" in unit.lower() else "s")[0]
    return {"": 1.0, "m": 1e-3, "milli": 1e-3, "n": 1e-9, "nano": 1e-9}.get(prefix, 1e-6)


def stated_rate(setting: str) -> float | None:
    """The rate in Hz of a setting such as `fs=25600`, `Rate (kHz): 25.6` or `dt 39.0625 us`."""
    if not (found := _SETTING.match(setting)):
        return None
    unit, number = found["own"] or found["k"] or found["unit"] or "", found["number"]
    factor = {"k": 1e3, "m": 1e6}.get(unit[:1].lower(), 1)
    value = float(re.sub("[ ']", "", number).replace(",", "."))
    if found["rate"]:
        rate_hz: float | None = roundest(value * factor, 1e-7)
    else:
        rate_hz = rate_of_step(value * seconds_in(unit), number)
    return rate_hz if rate_hz and SLOWEST_HZ <= rate_hz < math.inf else None


def rate_of_step(step_s: float, written: str = "") -> float | None:
    """The roundest rate that a step's digits allow. None for 0.000039, which has lost too many."""
    if not 0 < step_s < math.inf:
        return None
    digits = f"{step_s:.5e}".partition("e")[0].replace(".", "").rstrip("0")
    if (rate_hz := roundest(1 / step_s, 1e-7)).is_integer():
        return rate_hz
    if (doubt := 0.5 / int(digits)) <= RATE_TOLERANCE:
        return roundest(1 / step_s, doubt)
    return None if re.fullmatch(r"0[.,]\d{6}", written) else rate_hz


def rate_of(times_s: NDArray[np.float64]) -> float | None:
    """The roundest rate that fits sample times as they were printed; None if they are uneven."""
    if len(times_s) < 2 or not np.isfinite(times_s).all():
        return None
    index = np.arange(len(times_s)) - (len(times_s) - 1) / 2
    elapsed = times_s - times_s[0]
    steps = np.diff(elapsed)
    step = float(index @ elapsed / (index @ index))
    error_s = float(np.ptp(elapsed - step * index))
    # Times printed with too few digits repeat, and then move by one digit.
    resolution_s = float(steps.max()) if (steps == 0).mean() > 0.01 else 0.6 * step
    if step > 0 and error_s <= min(1.5 * resolution_s, 0.02 * step * len(times_s)):
        # Fitting averages the rounding out, so the rate is much surer than any one time.
        tolerance = max(error_s / (step * len(times_s)) / 4, 1e-9)
    else:  # a few rows may be missing
        usual = np.median(steps)
        regular = steps[np.abs(steps - usual) < usual / 2]
        if len(regular) < 0.99 * len(steps):
            return None
        step, tolerance = float(regular.mean()), 5e-4
    return roundest(1 / step, tolerance) if step > 1e-12 else None


def roundest(value: float, tolerance: float = 1e-9) -> float:
    """The number with the fewest digits within a relative tolerance: 49999.99999999 is 50000."""
    candidates = (float(f"{value:.{digits}g}") for digits in range(1, 17))
    return next((x for x in candidates if math.isclose(x, value, rel_tol=tolerance)), value)
