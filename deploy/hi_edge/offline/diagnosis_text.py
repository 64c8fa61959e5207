"""A recording's diagnosis, set out for people."""

from collections.abc import Iterator

from hi_edge.judging.operation import TACH_FAULTS
from hi_edge.offline.diagnose import RecordingDiagnosis
from hi_inference.combs import Line
from hi_inference.diagnosis import spoken

_SOURCES = {
    "tachometer": "by the tachometer",
    "config": "about as stated",
    "signal": "from the signal",
}


def describe(diagnosis: RecordingDiagnosis) -> str:
    """The verdict, then its evidence."""
    verdict = {"none": "No defect found", "unclear": "Unclear"}.get(
        diagnosis.defect, f"Defect: {spoken(diagnosis.defect)}"
    )
    rows = []
    if diagnosis.rpm and diagnosis.rpm_source:
        rpm = f"{diagnosis.rpm:.{int(diagnosis.rpm < 100)}f} rpm"
        rows.append(("Speed", f"{rpm}, {_SOURCES[diagnosis.rpm_source]}"))
    if diagnosis.tach_fault and TACH_FAULTS[diagnosis.tach_fault] != diagnosis.reason:
        rows.append(("Note", TACH_FAULTS[diagnosis.tach_fault]))
    if expected := [f"{spoken(part)} {hz:.1f} Hz" for part, hz in diagnosis.expected_hz.items()]:
        rows.append(("Expected", ", ".join(expected)))
    if diagnosis.band_hz:
        low_hz, high_hz = diagnosis.band_hz
        found = f"{diagnosis.found_hz:.1f} Hz, order {diagnosis.found_order:.2f}"
        if diagnosis.part:
            found = f"{spoken(diagnosis.part)} at {found}"
        if diagnosis.found_rpm:
            found += f", as at {diagnosis.found_rpm:.0f} rpm"
        rows += [
            ("Found" if diagnosis.defect != "none" else "Nearest", found),
            ("Band", f"{low_hz / 1000:.1f} to {high_hz / 1000:.1f} kHz"),
            ("Score", f"{diagnosis.score:.1f} sigma above the noise"),
            *_listed("Harmonics", diagnosis.harmonics),
            *_listed("Sidebands", diagnosis.sidebands),
        ]
    lines = [f"{verdict}. {diagnosis.reason}", "", *(f"{a:<11}{b}" for a, b in rows)]
    return "\n".join(lines).rstrip()


def _listed(title: str, lines: tuple[Line, ...]) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(lines):
        text = f"{line.hz:7.1f} Hz  depth {line.depth:4.0%}  {line.sigma:5.1f} sigma"
        yield "" if number else title, text
