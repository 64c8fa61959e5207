"""The JSON Schema of every payload and of commands, generated from their models."""

import json
from pathlib import Path
from typing import Any

from hi_edge.commands import NEEDS, Command
from hi_edge.errors import EdgeError
from hi_edge.messages import Alarm, Event, Payload, Reading, Reply, Status

Schema = dict[str, Any]
_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def schemas() -> dict[str, Schema]:
    """By the last level of the topic."""
    sent = {model.leaf: _sent(model) for model in (Status, Reading, Event, Alarm, Reply)}
    return {leaf: _DIALECT | schema for leaf, schema in (sent | {"cmd": _command()}).items()}


def write_schemas(folder: Path) -> None:
    """Write each as `LEAF.schema.json`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for leaf, schema in schemas().items():
            (folder / f"{leaf}.schema.json").write_text(json.dumps(schema, indent=2) + "\n")
    except OSError as error:
        raise EdgeError(f"Cannot write to {folder}: {error.strerror}. Choose another.") from error


def _sent(model: type[Payload]) -> Schema:
    schema = model.model_json_schema(mode="serialization")
    return schema | {"required": [name for name in schema["required"] if name not in model.added]}


def _command() -> Schema:
    """With the rules that the model keeps in validators, which pydantic cannot see into."""
    schema = Command.model_json_schema()
    schema["properties"]["duration"]["anyOf"] = [
        {"type": "number", "minimum": 0, "description": "Seconds."},
        {"type": "string", "pattern": r"\d", "examples": ["90s", "15m", "8h", "2d"]},
        {"type": "null"},
    ]
    schema["allOf"] = [
        {
            "if": {"properties": {"action": {"const": action}}},
            "then": {
                "required": list(fields),
                "properties": {field: {"not": {"type": "null"}} for field in fields},
            },
        }
        for action, fields in NEEDS.items()
    ]
    return schema
