"""A machine that shakes or knocks. Its velocity needs no baseline, so it speaks at once."""

from collections.abc import Sequence

from hi_edge.judging.detector import Detection, Detector, Facts, Finding
from hi_edge.judging.point import Episode
from hi_edge.judging.shaking import has_risen
from hi_inference.machine_faults import Reasoning, likely_cause

WARNING, DANGER = "warning", "danger"

_CALM = 0.9  # of a limit
_LEAST_RISE = 0.25  # of zone C's limit, as ISO 20816-3 asks of a change
_ADVICE: dict[str | None, str] = {
    "imbalance": "Clean the rotor, look for lost weights or blades, and balance it.",
    "misalignment": "Check the coupling, the alignment and the feet.",
    "looseness": "Check the bolts, the base and the bearing's fit.",
    "gear": "Inspect the gear's teeth and its oil.",
    "unknown": "Look at the velocity spectrum, and measure in other directions.",
}
_SIGNS = {
    "knocks": "Something knocks in step with the shaft, as a loose part or a broken tooth does.",
    "tones": "The machine's low tones have risen, as with imbalance.",
}


def _detect(facts: Facts) -> Detection | None:
    shaking, assessment = facts.shaking, facts.assessment
    if not assessment.usable:
        return None
    mm_s, (_, warning_mm_s, danger_mm_s) = shaking.mm_s or 0, shaking.limits
    if shaking.usual_mm_s is not None:
        least_mm_s = shaking.usual_mm_s + _LEAST_RISE * warning_mm_s
        risen_mm_s = max(least_mm_s, facts.rules.velocity_rise * shaking.usual_mm_s)
        warning_mm_s = min(warning_mm_s, risen_mm_s)
    if mm_s >= danger_mm_s:
        return Detection(_finding(DANGER, facts), only=(DANGER,))
    if mm_s >= warning_mm_s:
        return Detection(_finding(WARNING, facts), calm=mm_s < _CALM * danger_mm_s)
    sign, over = assessment.machine, list(_SIGNS) if assessment.normal and facts.well else []
    if sign == "tones" and has_risen(facts.state, shaking):
        sign = None  # the velocity has them, and judges them
    if shaking.mm_s is not None:
        over += [DANGER, WARNING] if mm_s < _CALM * warning_mm_s else [DANGER]
    found = Finding(sign, _SIGNS[sign], cause="unknown", passing=sign == "tones") if sign else None
    return Detection(found, calm=True, only=tuple(over))


def _finding(subject: str, facts: Facts) -> Finding:
    shaking, analysis = facts.shaking, facts.analysis
    machine, why = shaking.machine, Reasoning("unknown", "", ())
    if analysis.velocity and shaking.mm_s:
        rpm = (analysis.diagnosis and analysis.diagnosis.rpm) or analysis.operation.rpm
        why = likely_cause(analysis.velocity, rpm, machine.teeth, machine.vanes)
    evidence = {
        "velocity_mm_s": shaking.mm_s and round(shaking.mm_s, 2),
        "zone": shaking.zone,
        "limits_mm_s": shaking.limits,
        "usual_mm_s": shaking.usual_mm_s and round(shaking.usual_mm_s, 2),
        "lines": [line.model_dump() for line in why.lines],
    }
    if shaking.zone in ("C", "D"):
        summary = f"The machine shakes at {shaking.mm_s:.1f} mm/s, in zone {shaking.zone}."
    else:
        summary = (
            f"The vibration has risen from {shaking.usual_mm_s:.1f} to {shaking.mm_s:.1f} mm/s."
        )
    likely = (
        "The cause is unknown" if why.cause == "unknown" else f"The likely cause is {why.cause}"
    )
    likely = likely.replace("is gear", "is a gear")
    return Finding(subject, f"{summary} {likely}: {why.reason}.", evidence, cause=why.cause)


def _tell(episodes: Sequence[Episode]) -> tuple[str, str]:
    worst = max(episodes, key=lambda episode: episode.subject == DANGER)
    urgency = "This can do damage: act now. " if worst.subject == DANGER else ""
    return worst.summary, urgency + _ADVICE[worst.cause]


DETECTOR = Detector(
    _detect,
    _tell,
    rank=1,
    dangers=(DANGER,),
    wavers=False,
    over="The vibration is back under its limit.",
)
