"""What the greasing view asks for: the live level, and what to do about it in words."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from flask import Blueprint, Response, abort
from pydantic_core import to_json

from hi_edge.capture.thread import Capture
from hi_edge.daemon.loop import Daemon
from hi_edge.judging.detectors.initial_fault import INSTEAD_OF_GREASE, greased_in_vain
from hi_edge.judging.greasings import incurable
from hi_edge.judging.monitor import Outcome
from hi_edge.judging.point import PointState
from hi_edge.messages import Event
from hi_edge.web.choices import terms
from hi_edge.web.grease_meter import TRACE_S, GreaseMeter, Hindrance, MeterReading
from hi_inference.greasing import NEAR_DB, Step

_WORDS: dict[Step | Hindrance, tuple[str, str, str]] = {
    "listening": ("learning", "Listening", "Give no grease yet."),
    "not_needed": ("ok", "No grease needed", "The level is at its baseline already."),
    "go_on": ("warning", "Give one shot", "Pump slowly, then tap “Shot given”."),
    "wait": ("learning", "Wait", "Let the grease take effect."),
    "at_baseline": ("ok", "Stop", "The level is back at its baseline."),
    "no_longer_falling": ("sensor", "Stop", "More grease is not lowering the level."),
    "worse": ("danger", "Stop: it is getting worse", "The level has risen from its lowest."),
    "stopped": ("stopped", "Not running", "It is too quiet to be running. Grease it as it turns."),
    "sensor_fault": ("silent", "Bad signal", "Check the sensor, its mounting and its cable."),
    "no_signal": ("silent", "No live level", "No signal is coming from the card."),
}
_IN_VAIN = ("sensor", "Add no more", "It was greased within days, and that was not the cure.")
_NO_CURE = ("sensor", "Grease will not help", "The level is high, and an alarm says why.")
_PAUSED = "This device gives no signal between bursts. To grease by it, run without “every”."


def grease_routes(daemon: Daemon) -> Blueprint:
    """The routes for a daemon that is about to run. A finished greasing is sent as any action."""
    meters = {
        point.name: GreaseMeter(
            point, row, daemon.monitor.states[point.name], daemon.capture.recent
        )
        for row, point in enumerate(daemon.config.point)
    }
    routes = Blueprint("greasing", __name__)

    def observe(outcomes: Sequence[Outcome]) -> None:
        for outcome in outcomes:
            if meter := meters.get(outcome.point):
                meter.add(outcome)
                if any(isinstance(each, Event) and _ends_it(each) for each in outcome.messages):
                    meter.restart()

    daemon.observers.append(observe)

    def meter_of(point: str) -> GreaseMeter:
        return meters.get(point) or abort(404, f"There is no point {point!r}.")

    @routes.get("/api/grease/<point>")
    def look(point: str) -> Response:
        meter = meter_of(point)
        view = _view(meter.look(), meter.state, daemon.capture)
        return Response(to_json(view, inf_nan_mode="null"), mimetype="application/json")

    @routes.post("/api/grease/<point>/shot")
    def shot(point: str) -> dict[str, Any]:
        meter_of(point).shot()
        return {}

    @routes.post("/api/grease/<point>/restart")
    def restart(point: str) -> dict[str, Any]:
        meter_of(point).restart()
        return {}

    return routes


def _ends_it(event: Event) -> bool:
    said = {event.evidence.get("action"), event.evidence.get("cause")}
    return event.kind == "action" and bool(said & {"grease", "relearn", "lubricated", "repaired"})


def _view(look: MeterReading, state: PointState, capture: Capture) -> dict[str, Any]:
    # Whoever gives a shot all the same is guided as ever.
    high = look.step == "go_on" and look.baseline_db is not None
    in_vain = high and not look.shots_s and greased_in_vain(state) is not None
    tone, headline, advice = _IN_VAIN if in_vain else _WORDS[look.step]
    struck = any(incurable(each) and each.kind != "vibration" for each in state.standing)
    if struck and look.step == "go_on" and not look.shots_s:
        tone, headline, advice = _NO_CURE
    paused = capture.pauses and not capture.absence
    if look.step == "no_signal":
        advice = capture.absence or (_PAUSED if paused else advice)
    notes = [_PAUSED] if paused and advice != _PAUSED else []
    if any(map(incurable, state.standing)):
        notes.append("An alarm of impacts, damage or vibration stands. Grease will not cure it.")
    elif in_vain:
        notes.append(INSTEAD_OF_GREASE)
    if look.band_hz and look.baseline_db is None:
        notes.append("There is no healthy baseline, so only the fall of the level can guide you.")
    if not look.ultrasonic:
        notes.append(
            "The sample rate is too low for this point's ultrasound band. This is the highest band "
            "that it has, where friction may show less."
        )
    words = {"tone": tone, "headline": headline, "advice": advice, "notes": notes}
    return asdict(look) | words | {"near_db": NEAR_DB, "trace_s": TRACE_S, "terms": terms(state)}
