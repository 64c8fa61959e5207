"""A bearing's way from run-in through learning, and what its baseline may take in after that."""

from hi_edge.config.alarms import Alarms
from hi_edge.config.learning import Learning
from hi_edge.judging.analysis import Analysis
from hi_edge.judging.places import same_shape
from hi_edge.judging.point import PointState
from hi_edge.messages import State
from hi_inference.learning import advanced
from hi_inference.verdicts import HEALTHY, Wear


def advance(
    state: PointState, rules: Learning, step_s: float
) -> tuple[PointState, State, float | None]:
    """After `step_s` more of running: the point, its phase, and the share of learning done."""
    running_s = state.life.running_s
    worn_for = next((each.seen for each in state.episodes if each.kind == "initial_fault"), None)
    now = advanced(state.baseline, state.former, rules.times, running_s, step_s, worn_for)
    life = state.life.model_copy(update={"running_s": running_s + step_s})
    changes = {"life": life, "baseline": now.baseline, "former": now.former}
    return state.model_copy(update=changes), now.phase, now.learned


def teach(
    state: PointState,
    analysis: Analysis,
    wear: Wear,
    rules: Alarms,
    phase: State,
    step_s: float,
    *,
    alone: bool,
) -> PointState:
    """Give the baseline a measurement. Until it is ready it takes any, and marks the worn ones."""
    baseline, verdict = state.baseline, analysis.verdict
    if phase == "run_in" and verdict and verdict.label != HEALTHY:
        return state  # beside a loud fault, a running machine would pass for a stopped one
    ready, worn_db, pattern_db = baseline.ready, None, state.pattern_db
    if state.wear and not ready and pattern_db is not None:
        told_db = state.wear.told_db or 0
        worn_db = told_db if same_shape(analysis.bands_db, pattern_db) else None
        # What led up to the alarm was taught before it was known to be wear.
        states = tuple(
            each.model_copy(update={"worn_db": told_db})
            if each.worn_db is None and same_shape(each.bands_db, pattern_db)
            else each
            for each in baseline.states
        )
        baseline = baseline.model_copy(update={"states": states})
    rubbing = 1 - wear.friction < rules.raise_below_hi
    taught = baseline.taught(
        analysis.evidence,
        number=state.measurements,
        running_s=state.life.running_s,
        step_s=step_s,
        rpm=analysis.operation.rpm,
        label=analysis.operation.state,
        doubted=ready and 1 - (wear.worst if alone else wear.own) <= rules.clear_above_hi,
        joins=not (ready and (rubbing or state.faulty)),
        explained=analysis.operation.is_new(baseline.known),
        worn_db=worn_db,
        alone=alone,
    )
    return state if taught is baseline else state.model_copy(update={"baseline": taught})
