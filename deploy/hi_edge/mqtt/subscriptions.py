"""The topics that a daemon subscribes to, and reading a speed or a state from their payloads."""

import json
from contextlib import suppress

from hi_edge.commands import MAX_COMMAND_BYTES
from hi_edge.config.settings import Config
from hi_edge.judging.operation import plausible_rpm, plausible_state
from hi_edge.messages import TOPIC_ROOT
from hi_edge.store.folder import node_name

_MAX_STATE_CHARACTERS = 64


def subscriptions(config: Config) -> list[str]:
    """The topic filters that the config asks for."""
    return [*command_filters(config), *config.report_topics]


def unreadable(key: str, topic: str) -> str:
    return (
        f"The topic {topic} gives no {key}. "
        f'Send a plain value, or JSON with the key "{key}" or "value".'
    )


def parse_rpm(payload: bytes) -> float | None:
    """A speed from `1480`, `{"rpm": 1480}` or `{"value": 1480}`."""
    value = _value(payload, "rpm")
    with suppress(ValueError, OverflowError):
        if isinstance(value, str | int | float) and not isinstance(value, bool):
            return plausible_rpm(float(value))
    return None


def parse_state(payload: bytes) -> str | None:
    """A state from `loaded`, `2`, `{"state": "loaded"}` or `{"value": true}`."""
    value = _value(payload, "state")
    if not isinstance(value, str | int | float):
        return None
    text = value.strip() if isinstance(value, str) else json.dumps(value)
    readable = text.isprintable() and 0 < len(text) <= _MAX_STATE_CHARACTERS
    return plausible_state(text) if readable else None


PARSERS = {"rpm": parse_rpm, "state": parse_state}


def _value(payload: bytes, key: str) -> object:
    if len(payload) > MAX_COMMAND_BYTES:
        return None
    try:
        value = json.loads(payload)
    except (ValueError, RecursionError):
        return payload.decode(errors="surrogateescape")
    return value.get(key, value.get("value")) if isinstance(value, dict) else value


def command_filters(config: Config) -> list[str]:
    return [f"{TOPIC_ROOT}/{node_name(config)}/+/cmd"] if config.mqtt.allow_commands else []
