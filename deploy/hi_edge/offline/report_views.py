"""Which of the page's views a report holds, and how finely, so that it can still be mailed."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from pydantic_core import to_json

from hi_edge.clips.clip import Clip
from hi_edge.offline.report_conclusion import PointHistory
from hi_edge.web.assets import data_url
from hi_edge.web.sounds import AUDIBLE, sound, ultrasound_tuning_hz
from hi_edge.web.views import LATEST, Detail, View, Views

_CLIP_BYTES = 5_000_000
_CLOSE_UP_BYTES = 1_000_000
_CLIPS_A_POINT = 5
_SOUND_S = 6
_LARGE_PLOTS = ("envelope", "velocity", "waveform")
_LEFT_OUT = "Left out, to keep the report small. A report on this point alone has it."


class ReportViews:
    """Points must be added worst first, since they get clips and close-ups while there is room.

    Attributes:
        held: Each view, by the address at which the page asks for it.
    """

    def __init__(self, views: Views) -> None:
        self.held: dict[str, Any] = {"overview": views.overview()}
        self._views, count = views, len(views.points)
        columns = min(500, max(64, 5000 // count))
        self._detail = Detail(min(2000, 40_000 // count), columns, max(10, 1000 // count))
        self._clip_bytes = self._close_up_bytes = 0

    def add(self, name: str, course: PointHistory) -> View:
        """Hold all that a point's page asks for, and return the view of the point."""
        kept = self._views.clip_folder.clips(name)
        # A healthy clip is there to be compared with, so only the first point has one by itself.
        clips = kept if not self._clip_bytes or not all(clip.healthy for clip in kept) else []
        point = self._views.point(name, [], self._detail.entries)
        ultrasound = (ultrasound_tuning_hz(clip.rate_hz) for clip in clips[:1])
        tunings = sorted({AUDIBLE, point["tune_hz"] or next(ultrasound, AUDIBLE)})
        if clips := [clip for clip in _most_telling(clips) if self._add_clip(clip, tunings)]:
            clips.sort(key=lambda clip: clip.time)
            point = self._views.point(name, clips, self._detail.entries)
        point["clips_note"] = _LEFT_OUT if kept else "There is none."
        self.held[f"point/{name}"] = point
        self._add_latest(name)
        # Open on the latest moment that shows the damaged part.
        moments = [LATEST, *(clip.name for clip in reversed(clips))]
        telling = (each for each in moments if _names_part(self.held[f"signal/{name}/{each}"]))
        point |= {"tunings_hz": tunings, "moment": next(telling, LATEST)}
        if times := point["times"]:
            # The last measurement takes as much of the plots as any other.
            usual_s = (times["last"] - times["first"]) / max(1, course.states.total() - 1)
            times["end"] = times["last"] + max(usual_s, course.last_s)
            history = self._views.history(name, times["first"], times["end"], self._detail)
            history["waterfall"] = _merged(history["waterfall"])
            self.held[f"history/{name}"] = history
        return point

    def _add_clip(self, clip: Clip, tunings: list[int]) -> bool:
        if self._clip_bytes >= _CLIP_BYTES:
            return False
        address = f"{clip.point}/{clip.name}"
        views: dict[str, Any] = {f"signal/{address}": self._views.signal(clip.point, clip)}
        for hz in tunings:
            wav = sound(self._views.clip_folder, clip, hz, _SOUND_S)
            views[f"sound/{address}/{hz}"] = data_url("audio/wav", wav)
        self._clip_bytes += len(to_json(views))
        self.held |= views
        return True

    def _add_latest(self, name: str) -> None:
        signal = self._views.signal(name, None)
        if self._close_up_bytes >= _CLOSE_UP_BYTES:
            for plot in _LARGE_PLOTS:
                if signal.pop(plot, None):
                    signal[f"{plot}_note"] = _LEFT_OUT
        self._close_up_bytes += len(to_json(signal))
        self.held[f"signal/{name}/{LATEST}"] = signal


def _names_part(signal: View) -> bool:
    return any(line["found"] for line in signal.get("envelope", {}).get("lines", ()))


def _most_telling(clips: Iterable[Clip]) -> list[Clip]:
    """The first clip of each kind of event, a healthy one to set beside them, and then repeats."""
    seen: set[str] = set()
    firsts, repeats, healthy = list[Clip](), list[Clip](), list[Clip]()
    for clip in clips:
        kinds = {str(each.kind) for each in clip.triggers}
        (healthy if clip.healthy else repeats if kinds <= seen else firsts).append(clip)
        seen |= kinds
    healthy.sort(key=lambda clip: all(clip.baseline != each.baseline for each in firsts[:1]))
    ordered = firsts[:1] + healthy[:1] + firsts[1:] + (repeats + healthy[1:])[::-1]
    return ordered[:_CLIPS_A_POINT]


def _merged(waterfall: View) -> View:
    """With one wide column for each run of equal ones, as between two visits."""
    if not waterfall["db"]:
        return waterfall
    levels = np.array(waterfall["db"])
    same = np.isclose(levels[:, 1:], levels[:, :-1], equal_nan=True).all(axis=0)
    starts = np.flatnonzero(np.r_[True, ~same])
    edges = np.array(waterfall["time"])[[*starts, -1]]
    return waterfall | {"time": edges.tolist(), "db": levels[:, starts].tolist()}
