"""Watching the outcomes go by, and keeping the raw signal around events and of healthy running."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from hi_edge.clips.clip import Clip, ClipEvent, baseline_key
from hi_edge.clips.file_names import stamp
from hi_edge.clips.folder import ClipFolder
from hi_edge.clips.healthy_recording import HealthyRecording
from hi_edge.clips.lives import Series, Stage
from hi_edge.clips.pieces import MOST_PIECES, ClipPiece, Margin, frames_of
from hi_edge.clips.writer import Writer
from hi_edge.config.settings import Config
from hi_edge.judging.monitor import Outcome
from hi_edge.messages import EPISODE_KINDS, Event, Reading, is_usable
from hi_inference.operating_state import OperatingState
from hi_inference.parts import PARTS
from hi_inference.verdicts import HEALTHY

_MEMORY_FRAMES = 1 << 22  # for the margins of all points together
_LEAST_MARGIN_S = 1.0
_LONGEST_CLIP = 6  # margins; a later event starts a clip of its own
_SAMPLE_FRAMES = 1 << 16  # of each measurement that is kept of a life
_MOST_IN_A_STAGE = 128
_SAMPLES_OF_LEARNING = 100
# At a stage's start, beside that of learning. Good running lasts months, and wear may last minutes.
_SPACING: dict[Stage, float] = {"new": 1, "well": 25, "worn": 0.2}
_LIVES_SHARE = 0.25  # of the disk cap, for the lives that are running


@dataclass
class _Track:
    """What is held of one point: the margin before now, and a clip that awaits its end."""

    baselines: set[str | None]
    before: Margin = field(default_factory=Margin)
    clip: Clip | None = None
    written_frames: int = 0
    after: list[ClipPiece] = field(default_factory=list)
    series: dict[tuple[int, Stage], Series] = field(default_factory=dict)


class ClipRecorder:
    """Keeps clips under `state_dir`. It never raises for the disk's sake.

    Args:
        live: Whether the loop must never wait, lives are sampled too, and clips age.
        healthy: The only source of healthy clips for the first life of the points it has heard.
    """

    def __init__(
        self,
        config: Config,
        state_dir: Path,
        *,
        live: bool = True,
        healthy: HealthyRecording | None = None,
    ) -> None:
        self._config, self._live, self._healthy = config, live, healthy
        self._clip_folder = ClipFolder(state_dir)
        self._writer = Writer(self._clip_folder, config.clips, patient=not live)
        self._tracks: dict[str, _Track] = {}
        self._points = 1
        self._margin_frames = 0

    def add(self, outcomes: Iterable[Outcome]) -> None:
        """Take the outcomes of one measurement or command."""
        if not self._config.clips.enabled:
            return
        outcomes = list(outcomes)
        self._writer.states.update({outcome.point: outcome.state for outcome in outcomes})
        self._points = len(self._writer.states)
        for outcome in outcomes:
            if piece := ClipPiece.of(outcome):
                if self._live:
                    self._writer.tick(piece.block.time)
                self._take(outcome, piece)

    def close(self) -> None:
        """Write out what is held, and wait for the disk."""
        for track in self._tracks.values():
            self._end_clip(track)
        self._writer.close()

    def _begin(self, outcome: Outcome) -> _Track:
        clips = self._clip_folder.clips(outcome.point)
        if any(clip.baseline and not clip.baseline_state for clip in clips):
            normals = [each for baseline in outcome.state.baselines for each in baseline.known]
            attach = partial(self._clip_folder.attach_baselines, outcome.point, normals)
            self._writer.submit(attach, 0, 3 * self._all_margins())
        return _Track(baselines={None, *(clip.baseline for clip in clips if clip.healthy)})

    def _take(self, outcome: Outcome, piece: ClipPiece) -> None:
        if outcome.point not in self._tracks:
            self._tracks[outcome.point] = self._begin(outcome)
        track, rate_hz = self._tracks[outcome.point], piece.block.rate_hz
        if track.before and track.before[-1].block.rate_hz != rate_hz:
            self._end_clip(track)
            track.before.clear()
        affordable = max(_MEMORY_FRAMES / self._points, _LEAST_MARGIN_S * rate_hz)
        self._margin_frames = max(1, round(min(self._config.clips.margin * rate_hz, affordable)))
        events = [
            message
            for message in outcome.messages
            if isinstance(message, Event)
            and message.phase == "raised"
            and message.kind in EPISODE_KINDS
        ]
        if self._healthy and outcome.point in self._healthy and piece.reading.life == 1:
            for normal, margin in self._healthy.hand_over(outcome.point, outcome.state.baseline):
                self._write(_new_clip(margin[0], "healthy", normal), 0, list(margin))
        elif baseline_key(outcome.normal) not in track.baselines:
            self._keep_healthy(track, outcome, piece)
        if events:
            self._keep_events(track, outcome, piece, events)
        elif track.clip:
            self._keep_after(track, piece)
        if self._live and is_usable(piece.reading.state):
            self._sample_life(track, outcome, piece)
        track.before.take(piece, self._margin_frames)

    def _keep_healthy(self, track: _Track, outcome: Outcome, piece: ClipPiece) -> None:
        """As a rule, these are the last measurements that the baseline was learned from."""
        diagnosis = outcome.analysis.diagnosis if outcome.analysis else None
        if diagnosis and diagnosis.suggested:  # damage that no reading names
            return
        if track.before and all(_well(each.reading, piece.reading) for each in track.before):
            clip = _new_clip(piece, "healthy", outcome.normal)
            if self._write(clip, 0, list(track.before)):
                track.baselines.add(clip.baseline)

    def _keep_events(
        self, track: _Track, outcome: Outcome, piece: ClipPiece, events: list[Event]
    ) -> None:
        if track.written_frames > _LONGEST_CLIP * max(self._margin_frames, piece.block.frames):
            self._end_clip(track)
        lead = track.after if track.clip else list(track.before)
        clip = track.clip or _new_clip(piece, events[0].kind, outcome.normal)
        at_s = (track.written_frames + frames_of(lead)) / clip.rate_hz
        triggers = [
            ClipEvent(kind=event.kind, episode=event.episode, summary=event.summary, at_s=at_s)
            for event in events
        ]
        track.clip = clip.model_copy(update={"triggers": (*clip.triggers, *triggers)})
        # Written at once: between bursts, the rest may be a long time coming.
        self._write(track.clip, track.written_frames, [*lead, piece])
        track.written_frames += frames_of([*lead, piece])
        track.after = []

    def _keep_after(self, track: _Track, piece: ClipPiece) -> None:
        track.after.append(piece.first(self._margin_frames - frames_of(track.after)))
        if frames_of(track.after) >= self._margin_frames or len(track.after) == MOST_PIECES:
            self._end_clip(track)

    def _end_clip(self, track: _Track) -> None:
        if track.clip and track.after:
            self._write(track.clip, track.written_frames, track.after)
        track.clip, track.written_frames, track.after = None, 0, []

    def _sample_life(self, track: _Track, outcome: Outcome, piece: ClipPiece) -> None:
        reading = piece.reading
        hidden = any(each.subject == "wrong_speed" for each in outcome.state.standing)
        stage: Stage = (
            "worn" if outcome.state.faulty or hidden else "well" if outcome.normal else "new"
        )
        frames = min(piece.block.frames, _SAMPLE_FRAMES)
        if (reading.life, stage) not in track.series:
            stage_bytes = _LIVES_SHARE * self._config.clips.max_mb * 1e6 / self._points / 3
            most = 2 * max(1, min(_MOST_IN_A_STAGE, int(stage_bytes / (3 * frames))) // 2)
            folder = self._clip_folder.folder_of(outcome.point) / f"life-{reading.life}"
            learning = self._config.learning
            until_learned = (learning.run_in + learning.learn) / self._config.capture.period_s
            stride = max(1, int(until_learned // _SAMPLES_OF_LEARNING * _SPACING[stage]))
            track.series[reading.life, stage] = Series(folder, stage, most, stride)
        series = track.series[reading.life, stage]
        # While clips wait for the disk, a later measurement will do as well.
        room = self._writer.waiting_frames < 2 * self._all_margins()
        if room and series.wants(reading.measurement):
            keep = partial(series.keep, reading.measurement, piece.cut(0, frames).block)
            self._writer.submit(keep, frames, 3 * self._all_margins())

    def _write(self, clip: Clip, start: int, pieces: list[ClipPiece]) -> bool:
        parts, blocks = [each.part() for each in pieces], [each.own().block for each in pieces]
        write = partial(self._clip_folder.extend, clip, start, parts, blocks)
        return self._writer.submit(write, frames_of(pieces), 3 * self._all_margins())

    def _all_margins(self) -> int:
        """Frames that come at once to a working disk, when all points learn or raise together."""
        return max(_MEMORY_FRAMES, self._points * self._margin_frames)


def _new_clip(piece: ClipPiece, what: str, normal: OperatingState | None) -> Clip:
    return Clip(
        point=piece.reading.point,
        name=f"{stamp(piece.block.time)}_{what}_{piece.reading.measurement}",
        time=piece.block.time,
        life=piece.reading.life,
        rate_hz=piece.block.rate_hz,
    ).judged_by(normal)


def _well(reading: Reading, now: Reading) -> bool:
    """Whether a measurement was healthy, with the machine doing what it does `now`."""
    return (
        (reading.state == "learning" or (reading.hi or 0) >= 0.9)
        and reading.fault in (None, HEALTHY)
        and not reading.novel
        and reading.defect not in PARTS
        and (reading.life, reading.operating_state) == (now.life, now.operating_state)
    )
