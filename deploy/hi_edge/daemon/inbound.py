"""What others send the daemon: commands, and each machine's speed and state."""

import logging
import math
import time
from contextlib import suppress
from typing import Any

from paho.mqtt.client import topic_matches_sub

from hi_edge.commands import parse_command
from hi_edge.config.settings import Config
from hi_edge.control.handler import Request, RequestHandler
from hi_edge.errors import EdgeError
from hi_edge.judging.monitor import Monitor
from hi_edge.messages import Reply, utc
from hi_edge.mqtt.connection import Message
from hi_edge.mqtt.subscriptions import PARSERS, command_filters, subscriptions, unreadable
from hi_edge.store.folder import StoreError
from hi_edge.store.records import read_meta, write_meta
from hi_edge.store.writer import Store

_log = logging.getLogger(__name__)
_KEEP_S = 60.0  # a speed may change many times a second, and each write wears an SD card
_PATIENCE_S = 60.0


class Inbound:
    """Routes the messages of its `topics`. Each speed and state starts from its last stored value.

    Attributes:
        unheard: The topics of speeds and states on which nothing has come yet.
    """

    def __init__(
        self, config: Config, monitor: Monitor, requests: RequestHandler, store: Store
    ) -> None:
        self._config, self._monitor, self._requests, self._store = config, monitor, requests, store
        self._commands = command_filters(config)
        self._unreadable: dict[tuple[str, str], str] = {}
        self.unheard = set(config.report_topics)
        self.topics = subscriptions(config)
        self._began, self._keep_due = time.monotonic(), -math.inf
        with store.reading() as db:
            self._kept: dict[str, Any] = read_meta(db, "reports", {})
        self._reports: dict[str, Any] = {}
        for machine in config.machine:
            for key, topic in machine.topics.items():
                if (value := self._kept.get(f"{key} {topic}")) is not None:
                    self._operate(machine.name, key, topic, value)

    @property
    def problems(self) -> list[str]:
        overdue = time.monotonic() - self._began > _PATIENCE_S
        return [
            *self._unreadable.values(),
            *(
                f"Nothing has come on {topic} since the start, so its last value holds, if it "
                "ever had one. Check the topic, and have its sender retain it."
                for topic in sorted(self.unheard)
                if overdue
            ),
        ]

    def keep(self, *, now: bool = False) -> None:
        """Store the speeds and states, if they have changed and it is time."""
        if self._reports != self._kept and (now or time.monotonic() >= self._keep_due):
            self._keep_due = time.monotonic() + _KEEP_S
            with suppress(StoreError):  # the next commit reports it
                with self._store.transaction(synced=True) as db:
                    write_meta(db, "reports", self._reports)
                self._kept = dict(self._reports)

    def receive(self, message: Message) -> Reply | None:
        """Act on a message. A command gets a reply."""
        if not message.payload:  # someone has cleared a retained message
            return None
        self.unheard.discard(message.topic)
        for machine in self._config.machine:
            for key, topic in machine.topics.items():
                if topic == message.topic:
                    self._operate(machine.name, key, topic, PARSERS[key](message.payload))
        if not any(topic_matches_sub(each, message.topic) for each in self._commands):
            return None
        if message.retain:
            _log.warning("A retained command on %r is ignored. Clear it.", message.topic)
            return None
        return self._command(message.topic.split("/")[2], message.payload)

    def _operate(self, machine: str, key: str, topic: str, value: Any) -> None:
        if value is not None:
            self._monitor.operate(machine, **{key: value})
            self._reports[f"{key} {topic}"] = value
            self._unreadable.pop((machine, key), None)
        else:
            self._unreadable[machine, key] = f"{unreadable(key, topic)} The last one holds."

    def _command(self, point: str, payload: bytes) -> Reply:
        command = None
        try:
            command = parse_command(payload)
        except EdgeError as error:
            _log.warning("Refused (mqtt): %r", str(error)[:500])
            accepted, summary = False, str(error)[:500]
        else:
            answer = self._requests.handle(Request(via="mqtt", point=point, command=command))
            accepted, summary = answer.accepted, answer.summary
        return Reply(
            time=utc(time.time()),
            point=point,
            command_id=command.id if command else None,
            accepted=accepted,
            summary=summary,
        )
