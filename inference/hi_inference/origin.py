"""Which of the worn-looking points on one machine is the source, and which only hear it."""

from collections.abc import Mapping
from dataclasses import dataclass

_OVERTAKEN_DB = 3


@dataclass(frozen=True)
class FaultyPoint:
    """A point with a standing fault: when that began, on any shared clock, and its severity now."""

    onset_s: float
    severity: float | None


def likely_source(suspects: Mapping[str, FaultyPoint]) -> str:
    """Name the source among one or more suspects.

    Vibration weakens on its way through a machine, so the source rises first and most. The first
    to rise is named, unless another has since risen twice as far in power.
    """
    severity = {name: suspect.severity or 0.0 for name, suspect in suspects.items()}
    least = max(severity.values()) - _OVERTAKEN_DB
    return min(
        (name for name in suspects if severity[name] >= least),
        key=lambda name: (suspects[name].onset_s, -severity[name]),
    )
