"""From what each detector finds to episodes, each raised and cleared once, and their events."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from hi_edge.config.plant import Point
from hi_edge.judging.announcements import Draft
from hi_edge.judging.detector import Facts, detectors
from hi_edge.judging.dismissals import is_dismissed, pattern_with
from hi_edge.judging.persistence import Change, Occasion, advance
from hi_edge.judging.point import Episode, Trend
from hi_edge.messages import FAULT_KINDS, Kind
from hi_inference.groups import Group, fingerprint_edges_hz
from hi_inference.models import Models


def follow_episodes(draft: Draft, facts: Facts, now: Occasion) -> None:
    """Take one measurement into a point's episodes, and announce what changes."""
    analysis, normal, patterned = facts.analysis, facts.assessment.normal, False
    for kind, detector in detectors().items():
        detection = detector.detect(facts)
        own = [episode for episode in draft.state.episodes if episode.kind == kind]
        if detection is None or not (detection.found or own):
            continue
        if detection.found and kind in FAULT_KINDS:
            apart = detector.names or detector.level == "danger"
            named = (kind, detection.found.subject) if apart else None
            if is_dismissed(draft.state, analysis, normal, named):
                detection = replace(detection, found=None)
            elif not patterned:
                draft.update(pattern_db=pattern_with(draft.state, analysis))
                patterned = True
        steps = advance(kind, detector, own, detection, now)
        told = (_told(draft, step, facts) if isinstance(step, Change) else step for step in steps)
        going_on = {episode.subject: episode for episode in told if episode}
        if detector.names and detection.found and (fault := facts.assessment.fault) in going_on:
            going_on[fault] = _heard_as(going_on[fault], facts.assessment.group)
        kept = [
            going_on.pop(episode.subject, None) if episode.kind == kind else episode
            for episode in draft.state.episodes
        ]
        draft.update(episodes=(*filter(None, kept), *going_on.values()))
        facts = replace(facts, state=draft.state)


def raise_at_once(draft: Draft, kind: Kind, subject: str, summary: str) -> None:
    """Raise what needs no persistence, unless it stands already. It clears like any other."""
    if all((each.kind, each.subject) != (kind, subject) for each in draft.state.episodes):
        number = draft.next_episode_id()
        episode = Episode(kind=kind, subject=subject, id=number, since=draft.time, summary=summary)
        episode = episode.model_copy(update={"told_at": draft.measurement})
        draft.update(episodes=(*draft.state.episodes, episode))
        draft.tell("raised", episode, summary, {})


def close(draft: Draft, chosen: Callable[[Episode], bool], summary: str, **evidence: Any) -> None:
    """End episodes at once. What the HI was smoothed from goes with the wear."""
    worn = draft.state.wear
    for episode in filter(chosen, draft.state.standing):
        draft.tell("cleared", episode, summary, evidence)
    draft.update(episodes=tuple(each for each in draft.state.episodes if not chosen(each)))
    if worn and chosen(worn):
        draft.update(trend=Trend(curve=draft.state.trend.curve))
    if not draft.state.faulty:
        draft.update(pattern_db=None)


def withdraw(draft: Draft, point: Point, models: Models, rolled_back: str | None = None) -> None:
    """Close what nothing can judge any longer, and what a `rolled_back` bundle had found."""

    def gone(episode: Episode) -> bool:
        if rolled_back and episode.bundle == rolled_back:
            return True
        return detectors()[episode.kind].withdrawn(episode, draft.state, point, models)

    if any(map(gone, draft.state.episodes)):
        summary = (
            "Withdrawn: the setting or bundle that found this is gone. It says nothing of health."
        )
        close(draft, gone, summary, withdrawn=True)


def _heard_as(episode: Episode, group: Group | None) -> Episode:
    """Several groups can bear one name, and each that was heard keeps its episode standing."""
    groups = dict.fromkeys((*episode.groups, group.number if group else None))
    return episode.model_copy(update={"groups": tuple(groups)})


def _told(draft: Draft, change: Change, facts: Facts) -> Episode | None:
    episode, evidence = change.episode, _evidence(facts)
    if change.finding is None:
        over = facts.well or episode.kind not in FAULT_KINDS
        eased = "This has eased, but is not healthy."
        summary = detectors()[episode.kind].over if over else eased
        draft.tell("cleared", episode, summary, evidence)
        return None
    episode, summary = episode.model_copy(update={"told_at": draft.measurement}), episode.summary
    if episode.id:
        summary = f"It has grown worse. {summary}"
    else:
        fields: dict[str, Any] = {"id": draft.next_episode_id()}
        if detectors()[episode.kind].adds_detail:
            seen = [each.acknowledged for each in draft.state.standing if each.kind in FAULT_KINDS]
            fields["acknowledged"] = episode.acknowledged or any(seen)
        episode = episode.model_copy(update=fields)
    draft.tell(change.phase, episode, summary, evidence | change.finding.evidence)
    return episode


def _evidence(facts: Facts) -> dict[str, Any]:
    """The figures that every event of a measurement carries."""
    analysis, health, normal = facts.analysis, facts.assessment.health, facts.assessment.normal
    evidence: dict[str, Any] = {"level_db": round(analysis.traits.level_db, 2)}
    if health:
        evidence |= {"hi": round(health.hi, 4), "severity": round(health.severity, 2)}
    if normal:
        rise_db = analysis.bands_db - normal.bands_db
        band = int(rise_db.argmax())
        edges_hz = fingerprint_edges_hz(analysis.signal.rate_hz)[band : band + 2]
        evidence |= {
            "baseline_level_db": round(normal.level_db, 2),
            "most_risen_band_hz": [round(edge) for edge in edges_hz],
            "most_risen_db": round(float(rise_db[band]), 1),
        }
    return evidence
