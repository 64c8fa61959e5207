"""The actions that a point's page offers: those that apply, each with what it will do."""

import time
from typing import Any

from hi_edge.commands import Cause, Command
from hi_edge.judging.closings import MEASURING_KINDS
from hi_edge.judging.dismissals import can_dismiss
from hi_edge.judging.effects import called, closes_and_leaves, effect
from hi_edge.judging.greasings import incurable
from hi_edge.judging.point import PointState
from hi_edge.messages import FAULT_KINDS, utc
from hi_inference.verdicts import HEALTHY

PATIENCE_S = 20
"""For how long after a view an action can be carried out. The page waits for as long."""


def seen(state: PointState) -> dict[str, Any]:
    """The fields with which a command says what its user was shown."""
    return {
        "episodes": [episode.id for episode in state.standing],
        "life": state.life.number,
        "measurement": max(0, state.measurements - 1),
    }


def terms(state: PointState) -> dict[str, Any]:
    """What `dialogs.js` needs to send any action."""
    return {"seen": seen(state), "expires": utc(time.time() + PATIENCE_S), "wait_s": PATIENCE_S}


def choices(state: PointState) -> dict[str, Any]:
    """With the `offers` of each dialog that applies, by its name."""
    offers = {
        "mute": [_offer(state, "duration", action="mute", duration=1)],
        "relearn": [_offer(state, action="relearn")],
    }
    if not all(episode.acknowledged for episode in state.standing):
        offers["acknowledge"] = [_offer(state, action="acknowledge")]
    if state.standing:
        offers["resolve"] = [
            _offer(state, action="resolve", cause=cause) | {"label": label}
            for cause, label in _causes(state).items()
        ]
    if not state.faulty:
        offers["repaired"] = [_offer(state, action="resolve", cause="repaired")]
    for group in state.groups.groups:
        number = group.number
        if group.name:
            offers[f"unname-{number}"] = [_offer(state, action="unname", group=number)]
        else:
            offers[f"name-{number}"] = [
                _offer(state, "name", action="name", group=number, name="?")
            ]
            offers[f"normal-{number}"] = [_offer(state, action="name", group=number, name=HEALTHY)]
    for each in state.false_alarms:
        offers[f"undismiss-{each.id}"] = [_offer(state, action="undismiss", false_alarm=each.id)]
    return terms(state) | {
        "standing": called(state.standing),
        "offers": offers,
        "false_alarms": [each.listed() for each in reversed(state.false_alarms)],
    }


def _causes(state: PointState) -> dict[Cause, str]:
    kinds = {episode.kind for episode in state.standing}
    causes: dict[Cause, str] = {}
    if kinds.intersection(MEASURING_KINDS):
        mended = "Sensor mended" if "sensor_fault" in kinds else "Tachometer or speed put right"
        causes["sensor_mended"] = mended
    if state.faulty:
        causes["repaired"] = "Bearing repaired or replaced"
        if not any(incurable(each) for each in state.standing if each.kind in FAULT_KINDS):
            causes["lubricated"] = "Lubricated"
    if can_dismiss(state):
        causes["false_alarm"] = "False alarm"
    machine = "Machine balanced, aligned or tightened, or something else"
    return causes | {"other": machine if "vibration" in kinds else "Something else"}


def _offer(state: PointState, *typed: str, **fields: Any) -> dict[str, Any]:
    """The `typed` fields are the user's to fill in."""
    command = Command(**fields)
    closes, leaves = closes_and_leaves(state, command)
    return {
        "command": {key: value for key, value in fields.items() if key not in typed},
        "effect": effect(state, command),
        "closes": closes,
        "leaves": leaves,
    }
