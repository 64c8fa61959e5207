"""`hi-edge watch`: following a broker, and showing its fleet again and again."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing

from rich.console import Console
from rich.live import Live

from hi_edge.config.broker import Mqtt
from hi_edge.fleet.nodes import Fleet
from hi_edge.fleet.table import FleetTable
from hi_edge.messages import TOPIC_ROOT
from hi_edge.mqtt.connection import BrokerError, Connection

_POLL_S = 0.05
_SETTLED_S = 0.5
_RETRY_S = 1.0
_SWEEP_S = 60.0
_MESSAGES_A_TURN = 100
_NODES_A_FETCH = 50
_MESSAGES_A_FETCH = 500  # half of what Mosquitto queues by default


class Follower:
    """Connects at once, or raises. After that it rides out any outage. It publishes nothing.

    A broker silently drops what it cannot queue for a reader, and an alarm is sent only when it
    changes. So the readings come by a connection of their own, where they crowd out nothing else,
    and what is retained is fetched again a few nodes at a time: on connecting, and every minute.

    Args:
        nodes: If empty, all of them.
    """

    def __init__(self, settings: Mqtt, nodes: Sequence[str]) -> None:
        # A reader gains nothing by MQTT 5, which takes half as long again to parse.
        if settings.protocol == "auto":
            settings = settings.model_copy(update={"protocol": "3.1.1"})
        self._settings, self._nodes = settings, nodes or ["+"]
        self._fleet = Fleet()
        self._outage: str | None = None
        self._links: list[Connection] = []
        self._unswept: dict[str, int] = {}
        self._sweep_due = 0.0
        self._connect()

    def follow(self, until: float) -> FleetTable:
        """Listen up to that monotonic time."""
        while (left_s := until - time.monotonic()) > 0:
            try:
                if self._links:
                    self._listen(0 if self._sweep() else min(left_s, _POLL_S))
                else:
                    time.sleep(min(left_s, _RETRY_S))
                    self._connect()
            except BrokerError as error:
                self.close()
                self._outage = str(error)
        now, fleet = time.time(), self._fleet
        return FleetTable(now, fleet.rows(now), fleet.heard, len(fleet.unreadable), self._outage)

    def close(self) -> None:
        while self._links:
            self._links.pop().close()

    def _connect(self) -> None:
        for leaves in (("status", "+/alarm"), ("+/hi",)):
            self._links.append(link := Connection(self._settings))
            topics = [f"{TOPIC_ROOT}/{node}/{leaf}" for leaf in leaves for node in self._nodes]
            if refused := link.subscribe(*topics, qos=0):
                raise BrokerError(
                    f"{link.name} refuses to let us read {refused[0]}. Check its ACL."
                )
        retained_at = time.monotonic()
        while time.monotonic() - retained_at < _SETTLED_S:
            if self._listen(_POLL_S):
                retained_at = time.monotonic()
        self._unswept, self._sweep_due, self._outage = {}, 0, None
        while self._sweep():
            self._listen(0)

    def _sweep(self) -> bool:
        """Fetch the next few nodes, if any are due."""
        if not self._unswept and time.monotonic() >= self._sweep_due:
            self._unswept = self._fleet.sizes
        topics: list[str] = []
        messages = 0
        while self._unswept and len(topics) < _NODES_A_FETCH and messages < _MESSAGES_A_FETCH:
            node, size = self._unswept.popitem()
            topics.append(f"{TOPIC_ROOT}/{node}/#")
            messages += size
        if topics:
            self._links[0].subscribe(*topics, qos=0)
            self._links[0].unsubscribe(*topics)
            self._sweep_due = time.monotonic() + _SWEEP_S
        return bool(topics)

    def _listen(self, timeout_s: float) -> bool:
        """Take a turn at each connection. Whether a retained message came."""
        retained = False
        for link, wait_s in zip(self._links, (0, timeout_s), strict=True):
            for _ in range(_MESSAGES_A_TURN):
                messages, wait_s = link.poll(0 if retained else wait_s), 0
                if not messages:
                    break
                for message in messages:
                    self._fleet.hear(message, time.time())
                    retained |= message.retain
        return retained


def watch(
    settings: Mqtt, nodes: Sequence[str], *, every_s: float | None, duration_s: float, as_json: bool
) -> None:
    """Redraw the table on a terminal, or else print one after another."""
    console = Console()
    live = console.is_interactive and duration_s and not as_json
    with closing(Follower(settings, nodes)) as follower:
        tables = _tables(follower, every_s or (1 if live else 5), duration_s)
        if not live:
            for table in tables:
                print(table.json() if as_json else table.plain(), flush=True)
            return
        with Live(console=console, auto_refresh=False) as screen:
            for table in tables:
                screen.update(table.screen(console.height - 1), refresh=True)


def _tables(follower: Follower, every_s: float, duration_s: float) -> Iterator[FleetTable]:
    """One now, one every `every_s`, and one at the end."""
    due = time.monotonic()
    end = due + duration_s
    while True:
        yield follower.follow(due)
        if due >= end:
            return
        due = min(time.monotonic() + every_s, end)
