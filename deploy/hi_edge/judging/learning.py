"""A bearing's way from run-in through learning, and what its baseline may take in after that."""

from hi_edge.config.plant import Learning
from hi_edge.judging.analysis import Analysis
from hi_edge.judging.dismissals import same_shape
from hi_edge.judging.point import Loudness, PointState
from hi_edge.messages import State
from hi_inference.baseline import Baseline
from hi_inference.verdicts import HEALTHY

_CLOCK_SLACK_S = 1e-4


def advance(
    state: PointState, rules: Learning, step_s: float
) -> tuple[PointState, State, float | None]:
    """After `step_s` more of running: the point, its phase, and the share of learning done."""
    life = state.life.model_copy(update={"running_s": state.life.running_s + step_s})
    running_in = state.life.running_s < rules.run_in - _CLOCK_SLACK_S
    state, baseline = state.model_copy(update={"life": life}), state.baseline
    if baseline.ready:
        return (
            state,
            "run_in" if life.running_s < rules.run_in - _CLOCK_SLACK_S else "running",
            None,
        )
    if life.running_s < rules.run_in - _CLOCK_SLACK_S:
        return state, "run_in", None
    if running_in:  # of what was heard so far, only the running level is kept
        former = state.former or (baseline.usual and Loudness(usual_db=baseline.usual.level_db))
        baseline = Baseline()
        state = state.model_copy(update={"baseline": baseline, "former": former})
    taught_s = baseline.learned_s + step_s if baseline.lessons else 0
    learned = min(
        baseline.lessons / rules.least_measurements,
        (taught_s + _CLOCK_SLACK_S) / max(rules.learn, _CLOCK_SLACK_S),
    )
    if learned < 1:
        return state, "learning", learned
    return state.model_copy(update={"baseline": frozen(state), "former": None}), "running", None


def frozen(state: PointState) -> Baseline:
    """The baseline with learning over. Wear that was known by then is not forgotten."""
    baseline, wear, pattern_db = state.baseline.frozen(), state.wear, state.pattern_db
    if wear is None:
        return baseline
    states = tuple(
        each.model_copy(update={"worn_db": wear.told_db or 0})
        if pattern_db is not None and same_shape(each.bands_db, pattern_db)
        else each
        for each in baseline.states
    )
    return baseline.model_copy(update={"states": states, "worn": True})


def teach(
    state: PointState, analysis: Analysis, step_s: float, *, doubted: bool, joins: bool
) -> PointState:
    """Give the baseline a measurement. Until it is ready, it takes any."""
    baseline, verdict = state.baseline, analysis.verdict
    if not baseline.ready and verdict and verdict.label not in (HEALTHY, None):
        return state  # beside a loud fault, a running machine would pass for a stopped one
    taught = baseline.taught(
        analysis.evidence,
        number=state.measurements,
        running_s=state.life.running_s,
        step_s=step_s,
        rpm=analysis.operation.rpm,
        label=analysis.operation.state,
        doubted=doubted and baseline.ready,
        joins=joins or not baseline.ready,
    )
    return state if taught is baseline else state.model_copy(update={"baseline": taught})
