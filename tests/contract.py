"""Holding messages to the published schemas. `conftest.py` applies this to every test."""

import json
import subprocess
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
from jsonschema_rs import Draft202012Validator

from hi_edge.messages import TOPIC_ROOT, Payload
from tests.broker import Subscriber
from tests.warm_start import WarmStart

INTEGRATIONS = Path(__file__).parents[1] / "integrations"
_LINE = f'{{"topic":"{TOPIC_ROOT}/'


@cache
def _validator(leaf):
    schema = json.loads((INTEGRATIONS / "schemas" / f"{leaf}.schema.json").read_text())
    # Readers must allow for new fields, but we may send none that the schema lacks.
    return Draft202012Validator(schema | {"additionalProperties": False})


def breaches(leaf, payload):
    """How a payload departs from the schema of its topic's last level."""
    return [
        f"{error.instance_path}: {error.message}" for error in _validator(leaf).iter_errors(payload)
    ]


class Witness:
    """Collects messages: those made in this process, printed by `--json`, or heard on a broker."""

    def __init__(self):
        self._made, self._seen, self._forged = [], [], set()

    @contextmanager
    def watching(self):
        with pytest.MonkeyPatch.context() as patch:
            for owner, name, note in (
                (Payload, "__init__", self._note_made),
                (subprocess.Popen, "communicate", self._note_printed),
                (WarmStart, "run", self._note_run),
                (Subscriber, "publish", self._note_forged),
                (Subscriber, "__exit__", self._note_heard),
            ):
                patch.setattr(owner, name, _followed(getattr(owner, name), note))
            yield self

    def breaches(self):
        """Among the messages since the last call."""
        (made, self._made), (seen, self._seen) = (self._made, []), (self._seen, [])
        # A test that fills a store makes thousands of readings that are all alike.
        readings = [each for each in made if each.leaf == "hi"]
        made = [each for each in made if each.leaf != "hi"] + readings[:: 1 + len(readings) // 500]
        seen += [(each.leaf, json.loads(each.model_dump_json())) for each in made]
        return [(leaf, found, each) for leaf, each in seen if (found := breaches(leaf, each))]

    def _note_made(self, _result, payload, **_fields):
        self._made.append(payload)

    def _note_printed(self, streams, *_args, **_options):
        text = streams[0] or ""
        text = text if isinstance(text, str) else text.decode(errors="replace")
        *whole, _unfinished = text.split("\n")
        for line in (json.loads(line) for line in whole if line.startswith(_LINE)):
            self._seen.append((line["topic"].rpartition("/")[2], line["payload"]))

    def _note_run(self, done, *_args, **_options):
        if done:
            self._note_printed([done.stdout])

    def _note_forged(self, _result, subscriber, topic, payload, retain=False):
        """What a test itself publishes is often wrong on purpose."""
        self._forged.add((subscriber, topic))

    def _note_heard(self, _result, subscriber, *_error):
        for topic, payload, *_ in subscriber.messages:
            if topic.startswith(f"{TOPIC_ROOT}/") and (subscriber, topic) not in self._forged:
                self._seen.append((topic.rpartition("/")[2], payload))


def _followed(method, note):
    def followed(*args, **options):
        result = method(*args, **options)
        note(result, *args, **options)
        return result

    return followed
