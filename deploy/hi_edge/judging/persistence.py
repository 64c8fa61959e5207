"""Whether a finding has lasted: the only counting between a measurement and an alarm.

It knows no kind by name, and counts only measurements that could have shown the fault.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from hi_edge.config.alarms import Alarms
from hi_edge.judging.detector import Detection, Detector, Finding
from hi_edge.judging.operation import Operation
from hi_edge.judging.places import could_show, in_state_of
from hi_edge.judging.point import Episode, Place
from hi_edge.messages import Kind, Phase

MAX_STANDING_OF_A_KIND = 8
UPDATE_STEP_DB = 6

_LONGEST_RECOVERY = 10  # times `clear_after`
_LEAK = 0.25  # of its own pace, so that what came with the surroundings goes with them
_WHOLE = 1 - 1e-9


@dataclass(frozen=True)
class Occasion:
    """When and where a measurement was taken.

    Attributes:
        step_s: The time that it stands for.
        wait_s: How long any finding must last.
        friction_s: How long a passing one must.
        alone: Whether it is a whole visit, far in time from any other measurement.
        confirms: Is given when a measurement is gone through again because none will follow. It
            tells whether a kind's finding shows throughout, which then stands in for the count.
    """

    time: float
    step_s: float
    rules: Alarms
    wait_s: float = 0
    friction_s: float = 0
    place: Place | None = None
    operation: Operation = Operation()  # noqa: RUF009 (it is frozen)
    alone: bool = False
    confirms: Callable[[Kind, Finding], bool] | None = None

    def share(self, doubt: int = 0) -> float:
        """How far this measurement takes a finding towards being raised."""
        wait_s = max(self.wait_s, self.rules.on_delay)
        by_time = self.step_s / (self.step_s + wait_s)
        return min(1 / (self.rules.raise_after + doubt), by_time)

    @property
    def time_share(self) -> float:
        """The share of the time that a passing finding must last."""
        return self.step_s / max(self.friction_s, self.wait_s, self.rules.on_delay, self.step_s)


@dataclass(frozen=True)
class Change:
    """An episode that needs an event. A newly raised one has no id yet."""

    phase: Phase
    episode: Episode
    finding: Finding | None = None


def advance(
    kind: Kind, detector: Detector, episodes: Sequence[Episode], detection: Detection, now: Occasion
) -> list[Episode | Change]:
    """Count one more measurement for the episodes of a kind: each that goes on, or its change."""
    found, standing = detection.found, sum(episode.id is not None for episode in episodes)
    episodes, now = list(episodes), replace(now, step_s=now.step_s * detection.measurements)
    if found and all(episode.subject != found.subject for episode in episodes):
        if episodes and not standing and detector.wavers:
            episodes[0] = episodes[0].model_copy(update={"subject": found.subject})
        elif standing < MAX_STANDING_OF_A_KIND:
            episodes.append(Episode(kind=kind, subject=found.subject, since=now.time, summary=""))
    following: list[Episode | Change | None] = []
    for episode in episodes:
        if now.confirms:
            following.append(_confirmed(episode, found, detector, now))
        elif found and found.subject == episode.subject:
            following.append(_seen(episode, found, detector, now))
        elif detection.only is not None and episode.subject not in detection.only:
            following.append(episode)
        elif episode.id:
            following.append(_missed(episode, detection, detector, now))
        else:
            following.append(_refuted(episode, detection, now))
    return [step for step in following if step]


def _seen(episode: Episode, found: Finding, detector: Detector, now: Occasion) -> Episode | Change:
    place, best = None if detector.heals else now.place, episode.place
    if episode.id and best and place and best.state is not None and best.level_db > place.level_db:
        place = best
    # The time before the first sighting says little of how long it has lasted.
    time_share = now.time_share if episode.seen else min(now.time_share, now.share())
    gained = -now.share() if found.passing else now.share(found.doubt)
    fields = {
        "summary": found.summary,
        "cause": found.cause,
        "remedy_failed": found.remedy_failed,
        "place": place,
        "bundle": episode.bundle or found.bundle,
        "progress": min(1, max(0, episode.progress + gained)),
        "lasted": min(1, episode.lasted + time_share),
        "seen": episode.seen + 1,
        "calm": 0,
        "calm_s": 0,
    }
    worse = (found.grade_db or 0) >= (episode.told_db or 0) + UPDATE_STEP_DB
    news = worse or episode.cause not in (None, found.cause)
    episode = episode.model_copy(update=fields)
    lasted = episode.lasted >= _WHOLE and episode.seen >= now.rules.raise_after + found.doubt
    if not (news if episode.id else lasted or episode.progress >= _WHOLE):
        return episode
    told_db = episode.told_db if found.grade_db is None else found.grade_db
    told = episode.model_copy(update={"told_db": told_db})
    return Change("updated" if episode.id else "raised", told, found)


def _confirmed(
    episode: Episode, found: Finding | None, detector: Detector, now: Occasion
) -> Episode | Change:
    """The times that a finding must last still hold."""
    if episode.id or not (found and found.subject == episode.subject and now.confirms):
        return episode
    seen = max(1, episode.seen)
    least_s = max(now.wait_s, now.rules.on_delay, now.friction_s * found.passing)
    again = now.alone and seen > 1  # what comes by chance does not come at two visits
    if seen * now.step_s < least_s or not (again or now.confirms(episode.kind, found)):
        return episode
    counted = {"progress": 1, "lasted": 1, "seen": now.rules.raise_after + found.doubt}
    return _seen(episode.model_copy(update=counted), found, detector, now)


def _refuted(episode: Episode, detection: Detection, now: Occasion) -> Episode | None:
    """A finding that is not raised yet loses what it had gained, a measurement at a time."""
    progress, seen = episode.progress, episode.seen
    lasted = episode.lasted - _LEAK * now.time_share
    if in_state_of(episode.place, now.place):
        progress -= now.share() / (1 if detection.calm else 2)  # doubt refutes less than health
        lasted, seen = episode.lasted - max(now.share(), now.time_share), seen - 1
    left = {"progress": max(0, progress), "lasted": max(0, lasted), "seen": max(0, seen)}
    return episode.model_copy(update=left) if max(progress, lasted) > 1 - _WHOLE else None


def _missed(
    episode: Episode, detection: Detection, detector: Detector, now: Occasion
) -> Episode | Change:
    if not could_show(episode.place, now.place, now.operation, alone=now.alone):
        return episode
    if not detection.calm:
        return episode.model_copy(update={"calm": 0, "calm_s": 0})
    rules = now.rules
    calm = {"calm": episode.calm + 1, "calm_s": episode.calm_s + now.step_s}
    episode = episode.model_copy(update=calm)
    # Damage is often rolled smooth for a while: the longer it showed, the longer we wait.
    needed = max(rules.clear_after, min(episode.seen, _LONGEST_RECOVERY * rules.clear_after))
    if detector.heals:
        needed = rules.clear_after if detector.recurs else rules.raise_after
    over = episode.calm >= needed or now.alone
    return Change("cleared", episode) if over and episode.calm_s >= rules.off_delay else episode
