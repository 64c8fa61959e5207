"""The views that the page asks for and the report holds, as values ready for JSON."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hi_edge.clips.clip import Clip, baseline_key
from hi_edge.clips.folder import ClipFolder
from hi_edge.clips.listening import tunings_hz
from hi_edge.config.settings import Config
from hi_edge.judging.greasings import wants_grease
from hi_edge.judging.monitor import Outcome
from hi_edge.judging.point import PointState
from hi_edge.judging.shaking import limits_of
from hi_edge.messages import Reading
from hi_edge.status.conclusion import conclusion
from hi_edge.status.explanation import Explanation
from hi_edge.status.point import is_stale
from hi_edge.status.times import span
from hi_edge.store import history
from hi_edge.store.folder import Connection, connect
from hi_edge.store.records import read_latest, read_payloads, read_states
from hi_edge.store.speeds import had_speed
from hi_edge.web.choices import choices
from hi_edge.web.clip_moments import moment_of
from hi_edge.web.moments import close_up
from hi_edge.web.present import Present
from hi_edge.web.sounds import AUDIBLE, best_tuning_hz
from hi_edge.web.speed_note import speed_note
from hi_edge.web.waterfall import waterfall
from hi_inference.overalls import carried_hz

View = dict[str, Any]

LATEST = "latest"
_OF_A_REASON = {"id", "kind", "summary", "since"}


@dataclass(frozen=True)
class Detail:
    """How much of a point's past a view holds."""

    rows: int = 1000
    columns: int = 240
    entries: int = 100


class Views:
    """The present from the outcomes, the past from the store. Any thread may ask for a view.

    Attributes:
        doubts: By point, a sentence that says why its health would prove nothing.
    """

    def __init__(self, config: Config, state_dir: Path, *, live: bool) -> None:
        self.clip_folder = ClipFolder(state_dir)
        self.points = {point.name: point for point in config.point}
        self._config, self._state_dir, self._live = config, state_dir, live
        self.doubts: dict[str, str] = {}
        with self._store() as db:
            self._present = Present(config, read_states(db), read_payloads(db, Reading), live=live)

    def add(self, outcomes: Iterable[Outcome]) -> None:
        self._present.add(outcomes)

    def overview(self) -> View:
        ranked, cards = self._present.ranked(self.doubts), []
        with self._store() as db:
            for each in ranked:
                times = self._times(db, each.point)
                spark = times and history.sparkline(
                    db, each.point, each.state.life.number, times["life_began"], times["last"]
                )
                cards.append(self._card(each, ranked) | {"spark": spark or []})
            header = self._header(db, ranked)
        return {"header": header, "verdict": conclusion(ranked, self._live), "points": cards}

    def point(self, name: str, clips: list[Clip], entries: int = Detail.entries) -> View:
        """A point's page, which offers those `clips`."""
        ranked, moment = self._present.ranked(self.doubts), self._present[name].moment
        own = next(each for each in ranked if each.point == name)
        state, card = own.state, self._card(own, ranked)
        alarms = self._config.alarms_of(self.points[name])
        normal = moment.normal if moment else None
        rate_hz = state.setup.rate_hz if state.setup else 0
        band_hz = self.points[name].ultrasound_hz
        with self._store() as db:
            past = {
                "header": self._header(db, ranked),
                "times": self._times(db, name),
                "events": history.log(db, name, entries),
                "baseline_from": history.baseline_begun(db, name),
            }
        return {
            **card,
            **past,
            "about": self._about(name),
            "speed_note": speed_note(self._config.machine_of(self.points[name]), card["reading"]),
            "raise_below_hi": alarms.raise_below_hi,
            "danger_db": alarms.danger_db,
            "limits_mm_s": limits_of(self._config, self.points[name]),
            "ultrasound_hz": carried_hz(band_hz, rate_hz) or band_hz,
            "choices": choices(state) if self._live else None,
            "dry": wants_grease(state),
            "baseline_db": normal and normal.level_db,
            "groups": _groups(state, clips),
            "clips": [_clip(clip) for clip in _references_first(state, clips)],
            "tunings_hz": [AUDIBLE, *tunings_hz(rate_hz)],
            "tune_hz": best_tuning_hz(state, normal, rate_hz),
            "moment": LATEST,
        }

    def history(self, name: str, start: float, end: float, detail: Detail) -> View:
        with self._store() as db:
            trends = history.trends(db, name, start, end, detail.rows)
            return {
                **trends,
                "had_speed": had_speed(db, name) or any(trends["rpm"]),
                "events": history.marks(db, name, start, end, detail.entries),
                "waterfall": waterfall(db, name, start, end, detail.columns),
            }

    def signal(self, name: str, clip: Clip | None) -> View:
        """The latest measurement, or a clip's."""
        present, point = self._present[name], self.points[name]
        moment, machine = present.moment, self._config.machine_of(point)
        if clip:
            normals = (each for baseline in present.state.baselines for each in baseline.known)
            normal = next((each for each in normals if baseline_key(each) == clip.baseline), None)
            with self._store() as db:
                episodes = (trigger.episode for trigger in clip.triggers)
                evidence = {each: history.evidence(db, name, each, clip.time) for each in episodes}
            orders = point.defect_orders()
            moment = moment_of(self.clip_folder, clip, normal, machine, orders, evidence)
        return close_up(moment, machine)

    def _store(self) -> closing[Connection]:
        return closing(connect(self._state_dir))

    def _header(self, db: Connection, ranked: list[Explanation]) -> View:
        age_s, worst = self._present.age_s, ranked[0]
        status = read_latest(db, "status").get("", {})
        troubles = list(status.get("problems", ()))
        late = is_stale(age_s, self._config.capture.period_s)
        stale = self._live and (late or status.get("capturing") is False)
        if stale:
            silent = f"Nothing has been measured for {span(round(age_s))}."
            troubles.insert(0, f"{silent} What you see is old.")
        return {
            "title": worst.status.badge.label if worst.state.standing else None,
            "stale": stale,
            "trouble": " ".join(troubles),
            "age_s": age_s if self._present.measured else None,
            "now": self._present.now,
        }

    def _times(self, db: Connection, name: str) -> dict[str, float] | None:
        present = self._present[name]
        first, life = history.began(db, name), history.began(db, name, present.state.life.number)
        if present.time is None or first is None or life is None:
            return None
        return {"first": first, "life_began": min(life, present.time), "last": present.time}

    def _card(self, point: Explanation, ranked: list[Explanation]) -> View:
        state, status = point.state, point.status
        machine = self._config.machine_of(self.points[point.point])
        return {
            **status.fields(),
            "name": point.point,
            "machine": machine.name if machine.name not in ("machine", point.point) else None,
            "tone": status.tone,
            "unwatched": status.unwatched,
            "finding": point.finding,
            "advice": point.advice,
            "since": point.since,
            "began": point.began,
            "faulty": state.faulty,
            "reasons": [each.model_dump(include=_OF_A_REASON) for each in point.reasons],
            "is_source": any(each.status.hears == point.point for each in ranked),
            "acknowledged": all(episode.acknowledged for episode in state.standing),
            "muted_until": state.muted_until,
            "reading": status.reading if self._present[point.point].since_start else None,
        }

    def _about(self, name: str) -> str:
        point, present = self.points[name], self._present[name]
        facts = (
            f"channel {point.channel}",
            point.bearing and f"bearing {point.bearing}",
            present.state.life.number > 1 and f"life {present.state.life.number}",
        )
        return " · ".join(fact for fact in facts if isinstance(fact, str))


def _groups(state: PointState, clips: list[Clip]) -> list[View]:
    """Strays are left out, unless an alarm speaks of them."""
    raised = {episode.subject for episode in state.standing if episode.kind == "novel_fault"}
    return [
        group.model_dump(include={"number", "name", "count", "last_time"})
        | {"clip": next((clip.name for clip in clips[::-1] if group.number in clip.groups), None)}
        for group in sorted(state.groups.groups, key=lambda group: -group.number)
        if group.lasting or group.name or str(group.number) in raised
    ]


def _references_first(state: PointState, clips: list[Clip]) -> list[Clip]:
    """This life's healthy clips, then the rest, the newest first."""
    life = state.life.number
    return sorted(clips, key=lambda clip: (clip.healthy and clip.life == life, clip.time))[::-1]


def _clip(clip: Clip) -> View:
    return clip.model_dump(include={"name", "time", "triggers"}) | {"duration_s": clip.duration_s}
