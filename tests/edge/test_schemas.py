import json
import re
from typing import get_args

import pytest
from jsonschema_rs import meta

from hi_edge.commands import Action, Cause, parse_command
from hi_edge.errors import EdgeError
from hi_edge.export.schemas import schemas
from hi_edge.messages import Kind, Reading, State, utc
from tests.commands import refusal, run
from tests.contract import INTEGRATIONS, breaches

MANUAL = (INTEGRATIONS.parent / "docs" / "mqtt.md").read_text()


def contents(folder):
    return {path.name: json.loads(path.read_text()) for path in folder.iterdir()}


def test_the_published_schemas_are_current(tmp_path):
    run("hi-edge", "schemas", "-o", tmp_path)
    fresh = contents(tmp_path)
    assert contents(INTEGRATIONS / "schemas") == fresh, "hi-edge schemas -o integrations/schemas"
    for schema in fresh.values():
        meta.validate(schema)
    assert "Cannot write" in refusal("hi-edge", "schemas", "-o", tmp_path / "hi.schema.json")


@pytest.mark.parametrize(
    ("command", "valid"),
    [
        ({"action": "acknowledge", "note": "seen", "by": "night shift", "id": "7"}, True),
        ({"action": "mute", "duration": "8h"}, True),
        ({"action": "mute", "duration": 0}, True),
        ({"action": "resolve", "cause": "repaired"}, True),
        ({"action": "name", "group": 1, "name": "rub"}, True),
        ({"action": "mute", "duration": 60, "id": 4711}, True),
        ({"action": "relearn", "id": True}, False),
        ({"action": "mute"}, False),
        ({"action": "mute", "duration": "long"}, False),
        ({"action": "mute", "duration": -1}, False),
        ({"action": "resolve", "cause": None}, False),
        ({"action": "name", "group": 1}, False),
        ({"action": "trip"}, False),
        ({"action": "relearn", "force": True}, False),
    ],
)
def test_the_schema_and_the_daemon_agree_on_a_command(command, valid):
    assert (breaches("cmd", command) == []) == valid
    if valid:
        assert parse_command(json.dumps(command)).action == command["action"]
    else:
        with pytest.raises(EdgeError):
            parse_command(json.dumps(command))


def test_a_message_that_breaks_its_schema_is_noticed_in_any_test(witness):
    Reading(time=utc(0), point="ch1", measurement=0, state="running", level_db=float("nan"))
    [(leaf, [breach], _)] = witness.breaches()
    assert leaf == "hi"
    assert "level_db" in breach


def test_the_manual_names_every_field_and_value():
    fields = {name for schema in schemas().values() for name in schema["properties"]}
    values = {value for each in (Kind, State, Action, Cause) for value in get_args(each)}
    assert (fields | values) - set(re.findall(r"`(\w+)`", MANUAL)) == set()


def test_the_manuals_examples_fit_their_schemas():
    examples = re.findall(r"```json (\w+)\n(.*?)```", MANUAL, re.DOTALL)
    assert {leaf for leaf, _ in examples} == set(schemas())
    assert [found for leaf, text in examples if (found := breaches(leaf, json.loads(text)))] == []
