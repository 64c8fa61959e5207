"""One measurement of one machine's points: which can be believed, and then what each shows."""

from collections.abc import Sequence
from dataclasses import dataclass

from hi_daq.units import Unit
from hi_edge.judging.analysis import Analysis
from hi_edge.judging.announcements import Draft
from hi_edge.judging.assessment import Assessment, WearComparison, assess, hear
from hi_edge.judging.pace import TimeStep
from hi_edge.judging.point_settings import PointSettings
from hi_edge.judging.shaking import Shaking, for_the_bearing, is_mended, shaking_of, with_velocity
from hi_edge.judging.source import name_source
from hi_edge.judging.validity import OK, STOPPED, noting_stops, together, validity
from hi_inference.verdicts import HealthModel


@dataclass(frozen=True)
class Measured:
    """A point, and all that its latest signal says."""

    settings: PointSettings
    draft: Draft
    analysis: Analysis
    shaking: Shaking


def measured(
    settings: PointSettings, draft: Draft, analysis: Analysis, unit: Unit | None
) -> Measured:
    analysis = with_velocity(analysis, unit)
    shaking = shaking_of(draft.state, analysis, settings.machine, settings.limits)
    return Measured(settings, draft, for_the_bearing(draft.state, analysis, shaking), shaking)


def assess_machine(
    points: Sequence[Measured], model: HealthModel, step: TimeStep, *, one_shaft: bool
) -> list[Assessment]:
    """`one_shaft` is whether anything says that the points start and stop together."""
    comparisons = [hear(p.draft.state, p.analysis, model, p.settings.rules) for p in points]
    causes = list(map(_validity, points, comparisons))
    if one_shaft and set(causes) != {OK}:
        checked = [
            (each.settings.point, each.draft.state, each.analysis, cause)
            for each, cause in zip(points, causes, strict=True)
        ]
        causes = together(checked, max(each.settings.rules.clear_above_hi for each in points))
    assessments = []
    for each, heard, cause in zip(points, comparisons, causes, strict=True):
        draft, settings = each.draft, each.settings
        draft.state = noting_stops(draft.state, each.analysis, cause)
        if cause == OK:
            draft.state, assessment = assess(
                draft.state,
                each.analysis,
                heard,
                learn=settings.learning,
                rules=settings.rules,
                model=model,
                time=draft.time,
                step_s=step.seconds if draft.measurement else 0,
                friction_s=min(settings.friction_s, step.patience_s),
                alone=step.alone,
            )
        elif cause == STOPPED:
            assessment = Assessment("stopped")
        else:
            assessment = Assessment("sensor_fault", cause)
        assessments.append(assessment)
    name_source([(each.draft, own) for each, own in zip(points, assessments, strict=True)])
    return assessments


def _validity(own: Measured, heard: WearComparison) -> str:
    state, analysis, settings = own.draft.state, own.analysis, own.settings
    hi, rules, point = state.life.hi, settings.rules, settings.point
    worn = bool(state.wear) or (hi is not None and hi < rules.clear_above_hi)
    struck = 1 - heard.wear.impacts < rules.raise_below_hi
    found = validity(state, analysis, point, worn=worn, struck=struck)
    by_level = point.stopped_below_db is None and analysis.operation.running is not False
    quiet = by_level and found in (STOPPED, "too_quiet", "no_signal")
    return OK if quiet and is_mended(state, analysis, settings.limits) else found
