"""A daemon on a thread of the test's process, fed one simulated second at a time."""

import queue
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from hi_daq.source import Block
from hi_edge.capture.thread import Capture
from hi_edge.config.overrides import place_points
from hi_edge.config.settings import Config
from hi_edge.daemon.loop import Daemon
from hi_edge.store.folder import connect
from tests.broker import wait_until
from tests.rig import GOOD, RATE_HZ


class Card:
    """A source that gives the blocks, and raises the errors, that are `put`."""

    rate_hz = RATE_HZ
    channels = (1,)
    unit = None

    def __init__(self):
        self._queue = queue.SimpleQueue()
        self.seconds = 0

    def put(self, item):
        self._queue.put(item)

    def play(self, count, bearing=GOOD, seconds=1):
        for _ in range(count):
            samples = bearing.signal(RATE_HZ, seconds, start_s=self.seconds)
            self.put(Block(samples[None], RATE_HZ, 1.7e9 + self.seconds, units=(self.unit,)))
            self.seconds += seconds

    def blocks(self):
        for item in iter(self._queue.get, None):
            if isinstance(item, Exception):
                raise item
            yield item

    def close(self):
        self.put(None)


def settings(folder, broker=None, **fields):
    """Node `box` with point `ch1`, which learns from its first 20 seconds."""
    mqtt = ({"url": broker.url} if broker else {}) | fields.pop("mqtt", {})
    own = {"node": "box", "state_dir": folder, "learning": {"run_in": 0, "learn": 20}, "mqtt": mqtt}
    return place_points(Config.model_validate(own | fields), Card.channels)


def query(folder, sql):
    with closing(connect(folder)) as db:
        return db.execute(sql).fetchall()


class Running:
    def __init__(self, daemon, card, future):
        self.daemon, self.card, self._future = daemon, card, future

    def feed(self, count, bearing=GOOD):
        """Return the last reading, once all are committed."""
        due = len(self.told("hi")) + count
        self.card.play(count, bearing)
        return self.wait_for("hi", count=due)[-1]

    def told(self, leaf, **fields):
        return [
            payload
            for payload in list(self.daemon.heard)
            if payload.leaf == leaf and all(getattr(payload, k) == v for k, v in fields.items())
        ]

    def wait_for(self, leaf, count=1, **fields):
        wait_until(lambda: len(self.told(leaf, **fields)) >= count or self._future.done(), leaf)
        assert not self._future.done(), self._future.result()
        return self.told(leaf, **fields)

    def problem(self, words):
        wait_until(lambda: words in " ".join(self.daemon.status().problems), words)


@contextmanager
def running(config, *, reopen=None, plot_tables=()):
    card = Card()
    with (
        Capture(card, config.capture, reopen=reopen, patient=True) as capture,
        Daemon(config, capture, plot_tables=plot_tables) as daemon,
        ThreadPoolExecutor(1) as pool,
    ):
        daemon.heard = []
        daemon.listeners.append(daemon.heard.append)
        future = pool.submit(daemon.run)
        try:
            yield Running(daemon, card, future)
        finally:
            daemon.stop()
        future.result()
