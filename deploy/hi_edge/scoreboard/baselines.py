"""Giving each row of a list the healthy recording that it learns from."""

import math
from collections.abc import Sequence
from dataclasses import replace

from hi_daq.archive import Archive
from hi_daq.units import differ
from hi_edge.config.overrides import configure, place_points
from hi_edge.errors import EdgeError
from hi_edge.offline.reference import open_reference
from hi_edge.scoreboard.entries import (
    ListedCase,
    channels,
    open_archive,
    seconds,
    without_clock_notes,
)
from hi_inference.verdicts import HEALTHY

_ENOUGH_MEASUREMENTS = 20
_SHORTEST_S, _LONGEST_S = 0.1, 1.0


def with_baseline(entry: ListedCase, entries: Sequence[ListedCase]) -> ListedCase:
    """The entry with the baseline that it names or, if it is too short to learn, borrows."""
    row, case, archive = entry.row, entry.case, entry.archive
    lender = None
    if not row.filled("baseline"):
        if not (_borrows(entry) and (lender := _lender(entry, entries))):
            return entry
    elif case.learn:
        raise EdgeError("All of `baseline` is learned, so `learn` has no use. Empty one of them.")

    def opened(measure_s: float | None) -> Archive:
        if lender:
            return open_archive(lender.row, measure_s, entry.archive.layout)
        measure = f"{measure_s:f}s" if measure_s else None
        config = configure(None, rate_hz=archive.rate_hz, measure=measure)
        config = place_points(config, [1], unit=row.text("unit") if row.filled("unit") else None)
        path = row.path("baseline")
        reference = open_reference(path, archive, config, channels(row), channels(row, "tach"))
        return without_clock_notes(reference)

    measure_s = seconds(row, "measure")
    baseline = opened(measure_s)
    if not lender and row.path("baseline").samefile(row.path("file")):
        raise EdgeError(
            f"{case.name} is its own `baseline`, which proves nothing. Name another recording, "
            "or leave it empty and give a `learn` to learn from its start."
        )
    # A row that counts measurements is cut as a replay cuts it, so that its numbers hold.
    if _lone(entry) and case.fault_from is None and case.quiet_until is None:
        if measure_s is None:
            measure_s = _measure_s(archive, baseline)
            archive, baseline = (
                open_archive(row, measure_s, entry.archive.layout),
                opened(measure_s),
            )
        case = replace(case, fault_from=0 if case.faulty else None)
    elif lender and measure_s is None and _lone(entry):
        baseline = opened(archive.files[0].duration_s / archive.most_measurements)
    name = lender.case.name if lender else row.text("baseline")
    case = replace(
        case, measurements=archive.measurements, baseline=baseline, span_s=archive.span_s
    )
    return ListedCase(row, case, archive, name)


def _lone(entry: ListedCase) -> bool:
    return not entry.row.path("file").is_dir()


def _borrows(entry: ListedCase) -> bool:
    """Whether it is a labelled recording that ends before the default learning would."""
    case, learning = entry.case, entry.case.config().learning
    return (
        _lone(entry)
        and bool(case.label or case.faulty)
        and not any(map(entry.row.filled, ("run_in", "learn", "interval")))
        and entry.archive.files[0].duration_s <= learning.run_in + learning.learn
    )


def _lender(entry: ListedCase, entries: Sequence[ListedCase]) -> ListedCase | None:
    """The likest healthy row of the same rate and unit that shares no sample with it."""

    def unlikeness(other: ListedCase) -> tuple[bool, bool, float]:
        ours, theirs = _usual_rpm(entry), _usual_rpm(other)
        return (
            other.row.text("condition").casefold() != entry.row.text("condition").casefold(),
            other.archive.point_channels != entry.archive.point_channels,
            abs(ours - theirs) if ours and theirs else math.inf,
        )

    fitting = (
        other
        for other in entries
        if other.case.label == HEALTHY
        and other.case.quiet_until is None
        and not other.case.sensor_fault
        and round(other.archive.rate_hz) == round(entry.archive.rate_hz)
        and not differ(other.archive.units[0], entry.archive.units[0])
        and _tachs_agree(entry, other)
    )
    likest = sorted(fitting, key=unlikeness)
    return next((other for other in likest if not _overlap(entry, other)), None)


def _usual_rpm(entry: ListedCase) -> float | None:
    rpm = entry.case.rpm
    return math.sqrt(math.prod(rpm)) if isinstance(rpm, tuple) else rpm


def _tachs_agree(*pair: ListedCase) -> bool:
    """A baseline's tachometer is read with the borrower's `pulses`."""
    return len({each.case.pulses or 1 for each in pair if each.case.tach}) < 2


def _overlap(*pair: ListedCase) -> bool:
    """Another channel of the same file is another sensor, and no baseline either."""
    start_s = max(each.row.number("start_s") or 0 for each in pair)
    end_s = min(each.row.number("end_s") or math.inf for each in pair)
    ours, theirs = ({file.path.resolve() for file in each.archive.files} for each in pair)
    return start_s < end_s and bool(ours & theirs)


def _measure_s(*archives: Archive) -> float:
    """One length for a recording and its baseline, which gives both enough measurements."""
    shortest_s = min(sum(file.duration_s for file in each.files) for each in archives)
    burst_s = min(each.files[0].duration_s for each in archives)
    return max(_SHORTEST_S, min(shortest_s / _ENOUGH_MEASUREMENTS, burst_s, _LONGEST_S))
