"""Noticing that a point's rate, sensor or bundle is not what it was."""

from hi_edge.judging.announcements import Draft
from hi_edge.judging.point import Setup, UsualVelocity
from hi_inference.baseline import Baseline
from hi_inference.groups import Groups

MAX_SHELVED = 64
_WORDS = {
    "rate_hz": "sample rate",
    "sensor": "sensor",
    "measure_s": "measurement length",
    "feature_set": "kind of health model",
}


def adopt(draft: Draft, setup: Setup, bundles: tuple[str, ...]) -> None:
    """Make `setup` the point's own. Baselines of earlier setups stay, for a return to them."""
    state = draft.state
    if (state.setup, state.bundles) == (setup, bundles):
        return
    draft.update(setup=setup, bundles=bundles)
    if state.setup is None:
        return
    changed = [
        word for key, word in _WORDS.items() if getattr(state.setup, key) != getattr(setup, key)
    ]
    if state.bundles != bundles:
        changed.append("bundle")
    if state.setup != setup:
        baselines = dict(state.shelved_baselines) | {state.setup: state.baseline}
        baseline = baselines.pop(setup, Baseline())
        shelved = tuple(baselines.items())[-MAX_SHELVED:]
        draft.update(baseline=baseline, shelved_baselines=shelved, former=None)
        draft.update(usual_velocity=UsualVelocity())
    if state.setup.rate_hz != setup.rate_hz:
        by_rate = state.shelved_groups | {round(state.setup.rate_hz): state.groups}
        groups = by_rate.pop(round(setup.rate_hz), Groups())
        groups = groups.model_copy(update={"next_number": state.groups.next_number})
        draft.update(groups=groups, shelved_groups=by_rate, pattern_db=None)
    kept = bool(draft.state.baseline.states)
    draft.notice(
        "setup_changed",
        f"The {' and the '.join(changed)} changed. "
        + ("The baseline of this setup still holds." if kept else "A new baseline is learned."),
        before=state.setup.model_dump() | {"bundles": state.bundles},
        after=setup.model_dump() | {"bundles": bundles},
        relearning=not kept,
    )
