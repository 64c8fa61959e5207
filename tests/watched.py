"""A daemon that can be restarted, with all that tells people its status."""

import io
import json
import time
from contextlib import ExitStack, redirect_stdout
from unittest.mock import patch

from flask import Flask

from hi_daq.source import Block
from hi_daq.units import Unit
from hi_edge.fleet.nodes import Fleet
from hi_edge.mqtt.connection import Message
from hi_edge.terminal.status import show_status
from hi_edge.web.endpoints import endpoints
from hi_edge.web.views import Views
from tests.broker import wait_until
from tests.rig import RATE_HZ
from tests.running import running

MEASURE_S = 0.5


class Watched:
    """One point, `ch1`. No reading grows old, however slowly the test runs."""

    def __init__(self, config):
        self.config, self.folder = config, config.state_dir
        self._stack, self._fleet, self._measured = ExitStack(), Fleet(), 0
        self._began = time.time() + 3600
        self.start()

    def start(self):
        self._stack.enter_context(patch("hi_edge.status.point.overdue_s", lambda period_s: 1e6))
        self.box = self._stack.enter_context(running(self.config))
        daemon = self.box.daemon
        self.page, self._report = (Views(self.config, self.folder, live=e) for e in (True, False))
        app = Flask(__name__)
        app.register_blueprint(endpoints(daemon))
        self._client, self._heard, self._observed = app.test_client(), 0, []
        daemon.observers += [self.page.add, self._report.add, self._observed.extend]
        self.box.wait_for("status", online=True)

    def stop(self):
        self._stack.close()
        self._listen()

    @property
    def state(self):
        return self.box.daemon.monitor.states["ch1"]

    def feed(self, count, signal):
        """Measure `signal(start_s)` so many times, and return the readings."""
        start, period_s = len(self._observed), self.config.capture.period_s
        for number in range(self._measured, self._measured + count):
            samples, at = signal(number * MEASURE_S)[None], self._began + number * period_s
            self.box.card.put(Block(samples, RATE_HZ, at, units=(Unit("g"),)))
        self._measured += count
        self.settle(start + count)
        return [outcome.reading for outcome in self._observed[start:]]

    @property
    def outcomes(self):
        return len(self._observed)

    def settle(self, outcomes):
        """Wait until the views have had so many outcomes."""
        wait_until(lambda: self.outcomes >= outcomes, "the outcomes")

    def statuses(self):
        """What each view says of the point."""
        self._listen()
        with redirect_stdout(io.StringIO()) as printed:
            show_status(self.folder, as_json=True)
        page, report = self.page.overview(), self._report.overview()
        return {
            "card": page["points"][0]["status"],
            "headline": page["verdict"].tone,
            "point": self.page.point("ch1", [])["status"],
            "report": report["points"][0]["status"],
            "report's headline": report["verdict"].tone,
            "status": json.loads(printed.getvalue().splitlines()[-1])["status"],
            "watch": self._fleet.rows(time.time())[0].status.tone,
            "health": self._client.get("/health").json["points"][0]["status"],
        }

    def _listen(self):
        news = self.box.daemon.heard[self._heard :]
        self._heard += len(news)
        for payload in news:
            message = Message(payload.topic("box"), payload.model_dump_json().encode(), False)
            self._fleet.hear(message, time.time())
