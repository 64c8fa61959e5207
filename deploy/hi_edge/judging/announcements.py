"""Readings, events and alarms: what a point's changes of state say to the outside."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

from hi_edge.judging.analysis import Analysis
from hi_edge.judging.assessment import Assessment
from hi_edge.judging.detector import detectors
from hi_edge.judging.last_concern import with_concern
from hi_edge.judging.point import Episode, PointState
from hi_edge.messages import (
    FAULT_KINDS,
    Alarm,
    Event,
    Kind,
    Level,
    Phase,
    PointPayload,
    Reading,
    Standing,
    utc,
)
from hi_inference.signal import SILENCE_DB


def alarm_level(state: PointState) -> Level:
    levels = [detectors()[episode.kind].level_of(episode) for episode in state.standing]
    return max(levels, key=get_args(Level).index, default="none")


def told(standing: Sequence[Episode]) -> tuple[str, str]:
    """One alarm: the names or else the most telling finding, and the most urgent advice."""
    words = [
        (any(detector.level_of(each) == "danger" for each in own), detector, detector.tell(own))
        for kind, detector in detectors().items()
        if (own := [episode for episode in standing if episode.kind == kind])
    ]
    words.sort(key=lambda each: (each[0], each[1].rank), reverse=True)
    # A danger that no name tells of, as of the whole machine, goes before the names.
    first = [finding for danger, detector, (finding, _) in words if danger and detector.dangers]
    names = [finding for _, detector, (finding, _) in words if detector.names]
    finding, advice = words[0][2]
    return " ".join(first + names) or finding, advice


@dataclass
class Draft:
    """A point's next state and its messages, while one measurement or command is worked out."""

    point: str
    state: PointState
    measurement: int
    time: float
    replay: bool
    messages: list[PointPayload] = field(default_factory=list)

    def update(self, **fields: Any) -> None:
        self.state = self.state.model_copy(update=fields)

    def header(self) -> dict[str, Any]:
        """The fields that every payload of this point and moment has."""
        return {
            "time": utc(self.time),
            "replay": self.replay,
            "point": self.point,
            "measurement": self.measurement,
        }

    def next_episode_id(self) -> str:
        self.update(episodes_raised=self.state.episodes_raised + 1)
        return f"{self.point}-{self.state.episodes_raised}"

    def read(self, analysis: Analysis, assessment: Assessment, overalls: dict[str, Any]) -> Reading:
        """The measurement's reading. A faulty sensor's `overalls` are left out."""
        health, usable, operation = assessment.health, assessment.usable, analysis.operation
        # A stated speed is what it runs at, and a shaft heard at a standstill is a neighbour's.
        known = operation.rpm is not None and (
            operation.running is not None or assessment.state != "stopped"
        )
        reading = Reading(
            **self.header(),
            **({} if assessment.state == "sensor_fault" else overalls),
            unjudged="low_rate" if usable and analysis.too_slow else None,
            state=assessment.state,
            hi=round(health.hi, 4) if health else None,
            rsd=round(self.state.life.rsd, 6) if health else None,
            level_db=round(analysis.traits.level_db, 3),
            fault=assessment.fault,
            novel=assessment.novel,
            group=assessment.group.number if assessment.group else None,
            severity=round(health.severity, 2) if health else None,
            remaining_life_s=health.remaining_s if health else None,
            defect=analysis.diagnosis.defect if usable and analysis.diagnosis else None,
            cause=assessment.cause,
            learned=assessment.learned and round(assessment.learned, 3),
            life=self.state.life.number,
            rpm=operation.rpm and round(operation.rpm, 2) if known else None,
            rpm_source=operation.source if known else None,
            tach_fault=operation.tach_fault,
            operating_state=operation.state,
        )
        self.state, reading = with_concern(self.state, reading, assessment)
        self.messages.append(reading)
        return reading

    def read_nothing(self, cause: str) -> Reading:
        """The reading of a measurement that has no samples."""
        reading = Reading(
            **self.header(),
            state="sensor_fault",
            cause=cause,
            level_db=SILENCE_DB,
            concern=self.state.life.concern,
            life=self.state.life.number,
        )
        self.messages.append(reading)
        return reading

    def notice(self, kind: Kind, summary: str, **evidence: Any) -> None:
        """An event that is over at once, and so has no `cleared`."""
        episode = self.next_episode_id()
        self.messages.append(
            Event(**self.header(), kind=kind, episode=episode, summary=summary, evidence=evidence)
        )

    def tell(self, phase: Phase, episode: Episode, summary: str, evidence: dict[str, Any]) -> None:
        """An event of an episode."""
        fields = self.header() | {"cause": episode.cause}
        if name := detectors()[episode.kind].subject_field:
            fields[name] = episode.subject
        assert episode.id
        self.messages.append(
            Event(
                **fields,
                kind=episode.kind,
                phase=phase,
                episode=episode.id,
                summary=summary,
                source=self.state.source if episode.kind in FAULT_KINDS else None,
                muted=self.state.muted_until is not None,
                evidence=evidence,
            )
        )

    def announce_alarm(self, before: PointState | None) -> None:
        """Publish the alarm if it differs from that of `before`."""
        if before is None or _alarm_key(before) != _alarm_key(self.state):
            self.messages.append(self.alarm())

    def alarm(self) -> Alarm:
        """What stands now."""
        state = self.state
        standing = tuple(
            Standing(
                kind=each.kind,
                episode=each.id,
                since=utc(each.since),
                summary=each.summary,
                subject=each.subject,
            )
            for each in state.episodes
            if each.id
        )
        return Alarm(
            **self.header(),
            level=alarm_level(state),
            standing=standing,
            source=state.source if state.faulty else None,
            acknowledged=bool(standing) and all(each.acknowledged for each in state.standing),
            muted_until=None if state.muted_until is None else utc(state.muted_until),
            life=state.life.number,
            false_alarms=tuple(each.listed() for each in state.false_alarms),
        )


def _alarm_key(state: PointState) -> tuple[object, ...]:
    standing = [
        (each.id, each.acknowledged, each.cause, each.told_at, each.remedy_failed)
        for each in state.standing
    ]
    dismissed = [each.id for each in state.false_alarms]
    return standing, state.faulty and state.source, state.muted_until, state.life.number, dismissed
