"""Home Assistant's MQTT discovery: a device for the node, and one for each point."""

import hashlib
import json
import re
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any, get_args

from hi_edge.config.settings import Config
from hi_edge.judging.detector import detectors
from hi_edge.messages import FAULT_KINDS, TOPIC_ROOT, Level, State, Zone, overdue_s
from hi_edge.mqtt.connection import Message

_PREFIX = "homeassistant"
_LONGEST_STATE = 255  # Home Assistant's limit
_LEAST_EXPIRY_S = 90

Entities = dict[str, dict[str, Any]]


def discovery(config: Config, known: Iterable[str]) -> list[Message]:
    """The retained messages that announce a node, if its config asks for them.

    Args:
        known: Every point that the node has had. Those that it no longer has are withdrawn.
    """
    node = config.node
    if not (node and config.mqtt.home_assistant):
        return []
    points = {point.name: config.machine_of(point).has_speed for point in config.point}
    expiry_s = round(max(_LEAST_EXPIRY_S, overdue_s(config.capture.period_s)))
    return [
        _device(_node_entities(f"{TOPIC_ROOT}/{node}/status"), node),
        *(
            _device(_point_entities(node, point, expiry_s, has_speed), node, point)
            for point, has_speed in points.items()
        ),
        *(Message(_topic(node, gone), b"", True) for gone in known if gone not in points),
    ]


def _device_id(*names: str) -> str:
    """An id allows fewer characters than a name, so a digest keeps similar names apart."""
    path = "/".join(names)
    digest = hashlib.sha256(path.encode()).hexdigest()[:8]
    return f"hi-edge_{re.sub(r'[^a-zA-Z0-9-]', '_', path)}_{digest}"


def _topic(*names: str) -> str:
    return f"{_PREFIX}/device/{_device_id(*names)}/config"


def _device(entities: Entities, node: str, *point: str) -> Message:
    own = _device_id(node, *point)
    device = {
        "identifiers": [own],
        "name": " ".join([node, *point]),
        "manufacturer": "hi-edge",
        "model": "Bearing" if point else "Node",
    }
    payload = {
        "device": device | ({"via_device": _device_id(node)} if point else {}),
        "origin": {"name": "hi-edge", "sw_version": version("hi-edge")},
        "components": {key: each | {"unique_id": f"{own}_{key}"} for key, each in entities.items()},
    }
    return Message(_topic(node, *point), json.dumps(payload).encode(), True)


def _sensor(name: str, topic: str, value: str, **more: Any) -> dict[str, Any]:
    """No name of the user's goes into `value`, which Home Assistant runs as a template."""
    source = {"state_topic": topic, "value_template": f"{{{{ {value} }}}}"}
    return {"platform": "sensor", "name": name} | source | more


def _flag(name: str, topic: str, test: str, **more: Any) -> dict[str, Any]:
    return _sensor(name, topic, f"'ON' if {test} else 'OFF'", platform="binary_sensor", **more)


def _node_entities(status: str) -> Entities:
    online = _while_online(status)
    count = online | {"state_class": "measurement", "entity_category": "diagnostic"}
    return {
        "online": _flag("Online", status, "value_json.online", device_class="connectivity"),
        "problem": _flag(
            "Problem", status, "value_json.problems", device_class="problem", **online
        ),
        "backlog": _sensor("Backlog", status, "value_json.backlog", **count),
        "lost_samples": _sensor("Lost samples", status, "value_json.lost_samples", **count),
    }


def _point_entities(node: str, point: str, expiry_s: int, has_speed: bool) -> Entities:
    hi, alarm = (f"{TOPIC_ROOT}/{node}/{point}/{leaf}" for leaf in ("hi", "alarm"))
    fresh = {"expire_after": expiry_s}
    number = fresh | {"state_class": "measurement", "suggested_display_precision": 2}
    decibels = number | {"unit_of_measurement": "dB", "suggested_display_precision": 1}
    speed = number | {"device_class": "speed", "unit_of_measurement": "mm/s", "icon": "mdi:vibrate"}
    finding = f"{_reasons()} | map(attribute='summary') | join(' ') or 'No alarm'"
    entities = {
        "hi": _sensor("Health index", hi, "value_json.hi", icon="mdi:heart-pulse", **number),
        "severity": _sensor("Severity", hi, "value_json.severity", **decibels),
        "level": _sensor("Level", hi, "value_json.level_db", **decibels),
        "velocity": _sensor("Velocity", hi, _added("velocity_mm_s"), **speed),
        "zone": _sensor("Zone", hi, _added("zone"), **_one_of(Zone), **fresh),
        "peak": _sensor("Peak", hi, _added("peak_g"), unit_of_measurement="g", **number),
        "crest": _sensor("Crest factor", hi, _added("crest"), **number),
        "kurtosis": _sensor("Kurtosis", hi, _added("kurtosis"), **number),
        "ultrasound": _sensor("Ultrasound", hi, _added("ultrasound_db"), **decibels),
        "state": _sensor("State", hi, "value_json.state", **_one_of(State), **fresh),
        "alarm": _sensor("Alarm", alarm, "value_json.level", **_one_of(Level)),
        "finding": _sensor("Finding", alarm, f"({finding})[:{_LONGEST_STATE}]"),
        "attention": _flag(
            "Needs attention",
            alarm,
            "value_json.standing and not (value_json.acknowledged or value_json.muted_until)",
            device_class="problem",
        ),
    }
    if has_speed:
        rpm = number | {"unit_of_measurement": "rpm", "suggested_display_precision": 0}
        entities["speed"] = _sensor("Speed", hi, "value_json.rpm", icon="mdi:speedometer", **rpm)
    online = _while_online(f"{TOPIC_ROOT}/{node}/status")
    return {key: each | online for key, each in entities.items()}


def _added(field: str) -> str:
    """A field that a reading from an earlier release's outbox lacks."""
    return f"value_json.get('{field}')"


def _reasons() -> str:
    """One fault is one alarm, so what only adds detail to another fault is left out.

    The bearing's come first, since a long text is cut off.
    """
    details = [kind for kind, detector in detectors().items() if detector.adds_detail]
    faults = [kind for kind in FAULT_KINDS if kind not in details]
    own, detail, others = (
        f"value_json.standing | {choose}attr('kind', 'in', {kinds}) | list"
        for choose, kinds in (("select", faults), ("select", details), ("reject", faults + details))
    )
    return f"(({own} or {detail}) + {others})"


def _one_of(literal: object) -> dict[str, Any]:
    return {"device_class": "enum", "options": get_args(literal)}


def _while_online(status: str) -> dict[str, Any]:
    return {
        "availability_topic": status,
        "availability_template": "{{ 'online' if value_json.online else 'offline' }}",
    }
