"""What a reading shows to be wrong, whether or not that has raised an alarm."""

from hi_edge.messages import Reading, is_usable

# As `hi_inference` has them. Importing it would load SciPy, and make `watch` slow to start.
_PARTS = ("outer_race", "inner_race", "ball", "cage")
_HEALTHY = "healthy"
_LOW_HI = 0.5


def concern_in(reading: Reading, worn: bool = False) -> str | None:
    """What is wrong, in words that can follow "shows".

    Args:
        worn: Whether the measurement is so by itself. The HI is smoothed, and can still be high.
    """
    if not is_usable(reading.state):
        return None
    if reading.defect in _PARTS:
        return f"damage to the {reading.defect.replace('_', ' ')}"
    if reading.fault not in (None, _HEALTHY):
        return f"the known fault {reading.fault}"
    if reading.zone in ("C", "D") and reading.velocity_mm_s is not None:
        return f"a velocity of {reading.velocity_mm_s:.1f} mm/s, in zone {reading.zone}"
    if worn or (reading.hi is not None and reading.hi < _LOW_HI):
        return "signs of wear"
    return "an unknown pattern" if reading.novel else None
