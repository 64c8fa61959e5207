"""Publishing without a store, for a run that ends: all is accepted, or it says what was not."""

import threading
from typing import Self

from hi_edge.config.broker import Mqtt
from hi_edge.errors import EdgeError
from hi_edge.messages import Payload, Status
from hi_edge.mqtt.connection import BrokerError, Connection, Message
from hi_edge.mqtt.namesakes import refuse_daemons_name
from hi_edge.outputs.output import Output

_BATCH = 100


class Publisher:
    """Connects at once under a client id of its own. Leaving it waits for the broker's answers.

    Args:
        will: What the broker publishes if this process dies.
    """

    def __init__(self, settings: Mqtt, node: str, will: Payload | None = None) -> None:
        self._node = node
        self._connection = Connection(settings, will=Message.of(will, node) if will else None)
        self._given = self._accepted = 0
        self._lock = threading.Lock()
        self._left = threading.Event()
        threading.Thread(target=self._keep_alive, name="keepalive", daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *error: object) -> None:
        self._left.set()
        with self._lock, self._connection:
            try:
                self._connection.flush()
                self._count()
            except BrokerError as failure:
                if kind is None:
                    raise self._loss(failure) from failure

    def publish(self, payload: Payload) -> None:
        """Send a message. This waits while the broker is behind."""
        with self._lock:
            self._given += 1
            try:
                self._connection.publish(Message.of(payload, self._node))
                self._count()
            except BrokerError as failure:
                raise self._loss(failure) from failure

    def _count(self) -> None:
        receipts, self._connection.receipts = self._connection.receipts, []
        refusals = [receipt.refusal for receipt in receipts if receipt.refusal]
        self._accepted += len(receipts) - len(refusals)
        if refusals:
            raise BrokerError(refusals[0])

    def _loss(self, failure: BrokerError) -> EdgeError:
        accepted = self._accepted + sum(not each.refusal for each in self._connection.receipts)
        return EdgeError(
            f"{self._given - accepted} of {self._given} messages were not accepted. {failure}"
        )

    def _keep_alive(self) -> None:
        """Answers the broker while a slow file is read. A failure shows at the next message."""
        while not self._left.wait(0.5):
            with self._lock:
                try:
                    self._connection.poll(0)
                except BrokerError:
                    return


class ReplayOutput(Output):
    """A replay's output of our JSON."""

    def serve(self) -> None:
        feed, after = self.feed, 0
        refuse_daemons_name(feed.config.mqtt, feed.node)
        status = feed.current().status
        will = Status(**status.model_dump(exclude={"id", "online"}), online=False)
        with Publisher(feed.config.mqtt, feed.node, will) as publisher:
            publisher.publish(status)
            while not feed.closed or feed.backlog:
                entries, after = feed.waiting(after, _BATCH)
                for entry in entries:
                    publisher.publish(entry.parse())
                feed.done([entry.seq for entry in entries])
                if not entries:
                    feed.idle(1)
            publisher.publish(feed.closed)
