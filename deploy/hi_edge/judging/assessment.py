"""From one valid measurement and a point's memory to its wear, its health and its class."""

from dataclasses import dataclass, replace
from typing import Literal

from hi_edge.config.alarms import Alarms
from hi_edge.config.learning import Learning
from hi_edge.judging import learning
from hi_edge.judging.analysis import Analysis
from hi_edge.judging.health_index import Health, smoothed
from hi_edge.judging.places import has_fallen, place_of, same_shape
from hi_edge.judging.point import Place, PointState
from hi_edge.judging.shaking import without_tones
from hi_edge.messages import State, is_usable
from hi_inference.evidence import median_db
from hi_inference.groups import Group, fingerprint_noise_db
from hi_inference.operating_state import OperatingState
from hi_inference.verdicts import HEALTHY, HealthModel, Wear

MachineSign = Literal["knocks", "tones"]
"""A knock in step with the shaft, or a rise of low tones alone."""

_STRUCK_DB = 4


@dataclass(frozen=True)
class Assessment:
    """One measurement's verdict.

    Attributes:
        cause: Why the state is `sensor_fault`.
        learned: The share of learning that is done, while it lasts.
        normal: The operating state that it was judged by.
        wear: What it shows by itself. `health` is smoothed over the latest.
        worn: Whether it is abnormal, and in a way that no passing noise explains.
        machine: What would pass for wear, and is the machine's.
        fault: The known or taught class.
        group: The group of a novel measurement, or the named group that it was recognised as.
    """

    state: State
    cause: str | None = None
    learned: float | None = None
    normal: OperatingState | None = None
    place: Place | None = None
    wear: Wear | None = None
    health: Health | None = None
    worn: bool = False
    machine: MachineSign | None = None
    fault: str | None = None
    novel: bool = False
    group: Group | None = None

    @property
    def usable(self) -> bool:
        """Whether the measurement says anything about the bearing."""
        return is_usable(self.state)

    @property
    def called_normal(self) -> bool:
        return self.group is not None and self.group.name == HEALTHY


@dataclass(frozen=True)
class WearComparison:
    """The health model's verdict, and the operating state beside which it was reached."""

    normal: OperatingState | None
    wear: Wear
    machine: MachineSign | None = None


def hear(
    state: PointState, analysis: Analysis, model: HealthModel, rules: Alarms
) -> WearComparison:
    """Wear, unless it is the machine that knocks: physics then watches the bearing alone."""
    if analysis.too_slow:
        return WearComparison(state.baseline.nearest(analysis.evidence), Wear())
    heard = _heard(state, analysis, model, rules.danger_db)
    if analysis.shaken and heard.normal and not (state.wear or state.baseline.worn):
        # A mesh beats with its sidebands, but true impacts also lift the bands between the tones.
        most = heard.wear.severity_db / _STRUCK_DB
        heard = replace(heard, wear=replace(heard.wear, impacts=min(heard.wear.impacts, most)))
    worn = 1 - heard.wear.worst < rules.raise_below_hi
    knocks = analysis.diagnosis and analysis.diagnosis.knocks and not state.wear
    if knocks and 1 - heard.wear.worst < rules.clear_above_hi:
        return WearComparison(heard.normal, Wear(), "knocks" if worn else None)
    if worn and not analysis.shaken and heard.normal and not state.wear:
        between = _heard(state, without_tones(state, analysis), model, rules.danger_db)
        nothing_else = between.wear.severity_db < _STRUCK_DB
        if nothing_else and 1 - between.wear.worst > rules.clear_above_hi:
            return replace(between, machine="tones")
    return heard


def _heard(
    state: PointState, analysis: Analysis, model: HealthModel, danger_db: float
) -> WearComparison:
    """Judge a measurement by the nearest known state or, while there is none, by its impacts."""
    baseline, evidence, operation = state.baseline, analysis.evidence, analysis.operation
    normal, wear = baseline.nearest(evidence), Wear()
    if normal:
        wear = _beside(normal, analysis, model)
        # A failure must not pass for a heavier load that the machine has left behind.
        last = baseline.known[-1]
        louder = normal.level_db > last.level_db and same_shape(normal.bands_db, last.bands_db)
        if louder and not normal.fits(evidence):
            wear = max(wear, _beside(last, analysis, model), key=lambda each: each.own)
        # One late state must not vouch for the next, or wear could be learned a step at a time.
        learned = baseline.nearest(evidence, late=False) if normal.late else None
        if learned and (since := _beside(learned, analysis, model)).friction > wear.friction:
            severity_db = max(wear.severity_db, since.friction * since.severity_db)
            wear = replace(wear, friction=since.friction, severity_db=severity_db)
        if wear.severity_db < danger_db and not state.wear and operation.is_new(baseline.known):
            wear = Wear(wear.impacts, severity_db=wear.severity_db)  # the rise came with the change
    # Plain strikes speak for themselves, as far as nothing vouches for them.
    unvouched = float(baseline.worn or (normal is None and not state.life.accepted))
    if normal and normal.features is None:  # only its level was learned
        unvouched = max(unvouched, wear.friction)
    if unvouched > wear.impacts:
        struck = min(unvouched, model.judge(evidence, None).impacts)
        wear = replace(wear, impacts=max(wear.impacts, struck))
    if normal and normal.worn_db and not has_fallen(evidence, normal):
        # It is no quieter than when it was learned, and then it was worn.
        wear = replace(wear, ringing=1, severity_db=wear.severity_db + normal.worn_db)
    return WearComparison(normal, wear)


def _beside(normal: OperatingState, analysis: Analysis, model: HealthModel) -> Wear:
    """A reported speed accounts for no more than all bands have really risen."""
    evidence, gain_db = analysis.evidence, max(0, analysis.operation.gain_db(normal))
    if gain_db:
        gain_db = min(gain_db, max(0, median_db(evidence.bands_db - normal.recent_db)))
    return model.judge(evidence, normal, gain_db)


def assess(
    state: PointState,
    analysis: Analysis,
    heard: WearComparison,
    *,
    learn: Learning,
    rules: Alarms,
    model: HealthModel,
    time: float,
    step_s: float,
    friction_s: float,
    alone: bool,
) -> tuple[PointState, Assessment]:
    """Take in a measurement that comes `step_s` seconds of the machine's time after the last.

    `friction_s` is how long a rise must last before it is friction. One that is `alone` is a
    whole visit.
    """
    had_baseline = state.baseline.ready
    state, phase, learned = learning.advance(state, learn, step_s)
    if state.baseline.ready and not had_baseline:
        heard = hear(state, analysis, model, rules)
    normal, wear = heard.normal, heard.wear
    place, health = (
        place_of(analysis, normal, broad=wear.own <= 1 - rules.raise_below_hi < wear.friction),
        None,
    )
    if phase == "running" and not analysis.too_slow:
        state, health = smoothed(
            state, wear, place, analysis, model, time, step_s, friction_s, alone=alone
        )
    worn = 1 - (wear.worst if state.wear else wear.own) < rules.raise_below_hi

    healthy_db = normal.bands_db if normal and normal.worn_db is None else None
    group = state.groups.recognise(analysis.bands_db, healthy_db)
    fault, novel = None, False
    if group:
        fault = group.name
    elif analysis.verdict:
        fault, novel = analysis.verdict.label, analysis.verdict.label is None
    else:
        novel = worn and health is not None
    if novel:
        noise_db = fingerprint_noise_db(analysis.signal)
        groups, group = state.groups.assign(analysis.bands_db, time, noise_db)
        state = state.model_copy(update={"groups": groups})

    if not (heard.machine and state.baseline.ready):
        state = learning.teach(state, analysis, wear, rules, phase, step_s, alone=alone)
    shown = None if analysis.too_slow else wear
    return state, Assessment(
        phase, None, learned, normal, place, shown, health, worn, heard.machine, fault, novel, group
    )
