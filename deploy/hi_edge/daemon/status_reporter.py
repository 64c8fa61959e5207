"""The node's status: told at the start, when it changes, and as a heartbeat."""

import logging
import math
import time
from contextlib import suppress
from importlib.metadata import version

from hi_edge.capture.thread import Capture
from hi_edge.daemon.inbound import Inbound
from hi_edge.dispatch.outputs import Outputs
from hi_edge.judging.monitor import Monitor
from hi_edge.messages import HEARTBEAT_S, Status, utc
from hi_edge.store.folder import StoreError
from hi_edge.store.writer import Store

_log = logging.getLogger(__name__)
_LOOK_S = 0.25
_USUAL_BACKLOG = 10  # messages a point that may simply be on their way
_LOW_DISK = "The disk is nearly full, so the oldest readings make way for new ones. Free some room."


class StatusReporter:
    """Gathers the status from the daemon's parts, and logs each problem as it appears.

    Attributes:
        lost_samples: The frames whose loss has been published since the start.
        disk_failure: Why commits fail, while they do.
        page_failure: Why the page did not start.
    """

    def __init__(
        self,
        monitor: Monitor,
        capture: Capture,
        store: Store,
        outputs: Outputs,
        inbound: Inbound,
    ) -> None:
        self.lost_samples = 0
        self.disk_failure: str | None = None
        self.page_failure: str | None = None
        self._monitor, self._capture, self._store = monitor, capture, store
        self._outputs, self._inbound = outputs, inbound
        self._version, self._started = version("hi-edge"), utc(time.time())
        self._news: object = None
        self._unstored: Status | None = None
        self._heartbeat = False
        self._problems: tuple[str, ...] = ()
        self._looked = self._told = -math.inf

    def status(self, online: bool = True) -> Status:
        store, capture = self._store, self._capture
        disk = self.disk_failure or (_LOW_DISK if store.space.low else None)
        outputs = self._outputs.problems
        problems = [capture.absence, disk, *outputs, *self._inbound.problems, self.page_failure]
        return Status(
            time=utc(time.time()),
            online=online,
            started=self._started,
            version=self._version,
            models={each.manifest.kind: each.id for each in self._monitor.models.bundles},
            points=tuple(store.points),
            period_s=self._monitor.config.capture.period_s,
            capturing=online and not capture.absence,
            problems=tuple(filter(None, problems)),
            backlog=store.backlog,
            backlogs=self._outputs.backlogs,
            lost_samples=self.lost_samples + capture.dropped,
            lost_messages=store.losses["lost_messages"],
            pruned_readings=store.losses["pruned_readings"],
            pruned_events=store.losses["pruned_events"],
        )

    def report(self) -> Status | None:
        """Publish, store and return the status, if it is due."""
        now = time.monotonic()
        if now - self._looked < _LOOK_S:
            return None
        self._looked, status = now, self.status()
        behind = [each > _USUAL_BACKLOG * len(status.points) for each in status.backlogs.values()]
        news = status.models, status.problems, status.lost_samples, status.lost_messages, behind
        if news == self._news and now - self._told < HEARTBEAT_S:
            self._keep()
            return None
        for problem in status.problems:
            if problem not in self._problems:
                _log.warning("%s", problem)
        self._heartbeat = news == self._news and not self._unstored
        self._news, self._told, self._problems = news, now, status.problems
        self._outputs.set_status(status)
        self._unstored = status
        self._keep()
        return status

    def _keep(self) -> None:
        if self._unstored:
            with suppress(StoreError):  # the next commit reports it
                self._store.set_status(self._unstored, heartbeat=self._heartbeat)
                self._unstored = None
