"""The daemon's loop: measurements in, judged, committed, and only then told to anyone."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Self, cast

from hi_edge.capture.thread import Capture
from hi_edge.config.settings import Config
from hi_edge.control.bundles import models_at_start
from hi_edge.control.handler import RequestHandler
from hi_edge.daemon.inbound import Inbound
from hi_edge.daemon.renames import Renames
from hi_edge.daemon.status_reporter import StatusReporter
from hi_edge.daemon.systemd import Systemd
from hi_edge.dispatch.outputs import Outputs
from hi_edge.judging.monitor import Monitor, Outcome
from hi_edge.messages import Alarm, Payload, Reading
from hi_edge.mqtt.connection import Message
from hi_edge.mqtt.home_assistant import discovery
from hi_edge.mqtt.uplink import Uplink
from hi_edge.outputs.feed import Current
from hi_edge.store.batch import PlotTable
from hi_edge.store.folder import DamagedError, StoreError, node_name, state_folder
from hi_edge.store.records import read_latest, read_meta, read_payloads, write_meta
from hi_edge.store.writer import Note, Store

Observer = Callable[[Sequence[Outcome]], None]

DRAIN_S = 10.0
"""How long the outbox may drain after a stop, or without progress at the capture's own end."""

_log = logging.getLogger(__name__)
_TICK_S = 0.05
_RETRY_S = 1.0
_GOODBYE_S = 3.0
_REPORTS_S = 2.0  # well within what the capture can queue
_LOSS_REPORT_S = 600.0
_INBOUND_A_TICK = 500
_CRASHED = "The daemon ended without warning. Nothing was measured from the last reading until now."
_RESTORED = (
    "The state was restored from a backup. Later readings, alarms and actions are forgotten."
)


class Daemon:
    """Holds the state folder from when it is made until it is closed.

    Args:
        config: With one point for each row of the capture's measurements.
        plot_tables: See `hi_edge.store.batch.PlotTable`.

    Attributes:
        observers: Each gets every batch of outcomes once it is committed, on the loop's thread.
            Its failure is logged, and the loop goes on.
        listeners: Each gets every message, status and replies included.
        status: Gives how the node is now, to any thread.
    """

    def __init__(
        self, config: Config, capture: Capture, *, plot_tables: Sequence[PlotTable] = ()
    ) -> None:
        self.node, self.folder = node_name(config), state_folder(config)
        models = tuple(path.absolute() for path in config.models)
        self.config = config = config.model_copy(update={"node": self.node, "models": models})
        self.observers: list[Observer] = []
        self.listeners: list[Callable[[Payload], None]] = []
        self.capture = capture
        self._systemd = Systemd()
        self._stops = 0
        self._failed_observers: set[Observer] = set()
        self._absent_due = self._losses_due = -math.inf
        with ExitStack() as stack:
            self.store = stack.enter_context(Store(self.folder, config, plot_tables=plot_tables))
            running = models_at_start(config, self.store, capture.rate_hz)
            self._renames = Renames(config, self.store)
            self.monitor = Monitor(config, running, self.store.states)
            self._requests = RequestHandler(self.store, self.monitor, self._commit)
            self._inbound = Inbound(config, self.monitor, self._requests, self.store)
            stored = self._stored()
            self._restored = stored.restored
            self._outputs = Outputs(config, self.folder, self.store.queues, stored)
            self._uplink = cast(Uplink | None, self._outputs.get("mqtt"))
            if self._uplink:
                known = {*self.store.states, *self._renames.former}
                self._uplink.topics = self._inbound.topics
                self._uplink.greetings = discovery(config, known)
            self._reporter = StatusReporter(
                self.monitor, capture, self.store, self._outputs, self._inbound
            )
            self.store.repairs.alive = self._systemd.feed_watchdog
            self.status = self._reporter.status
            with self.store.reading() as db:
                self._losses_told: int = read_meta(db, "losses_told", 0)
            self.close = stack.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def run(self) -> None:
        """Monitor until the capture ends or `stop` is called, and then drain the outbox."""
        self._systemd.tell("READY=1")
        with self.store.reading() as db:
            crashed = read_latest(db, "status").get("", {}).get("online")
        self._show_life()
        self._outputs.start()
        try:
            self._tell(self._renames.outcomes)
            if self._restored:
                gaps = self.monitor.gap(time.time(), _RESTORED, cause="restored")
                self._commit(gaps, lambda db: write_meta(db, "restored", False))
            elif crashed:
                self._commit(self.monitor.gap(time.time(), _CRASHED, cause="crash"))
            self._await_reports()
            while not self.capture.finished:
                self._turn()
            self._systemd.tell("STOPPING=1")
            self._inbound.keep(now=True)
            if dropped := self.capture.dropped:
                summary = f"The last {dropped} samples were lost."
                self._commit(self.monitor.gap(time.time(), summary, lost_samples=dropped))
            self._report_lost_messages()
            self._drain()
        finally:
            status = self.status(online=False)
            self._outputs.close(status, _GOODBYE_S)
        if unsent := sum(self._outputs.backlogs.values()):
            _log.warning("%d messages wait in the store for the next start.", unsent)
        # After a failure the stored status stays online, so that the next start reports a gap.
        self.store.set_status(status)
        self._echo(status)

    def stop(self) -> None:
        """Ask `run` to end; asking twice skips the drain. Safe in a signal handler or a thread."""
        self._stops += 1

    def go_without_page(self, cause: str) -> None:
        """Make it a problem in the status that the page did not start."""
        self._reporter.page_failure = f"{cause} Monitoring goes on without the page."

    def _stored(self) -> Current:
        with self.store.reading() as db:
            readings, alarms = read_payloads(db, Reading), read_payloads(db, Alarm)
            restored = read_meta(db, "restored", False)
        return Current(
            readings={point: readings[point] for point in self.store.points if point in readings},
            alarms={point: alarms[point] for point in self.store.points if point in alarms},
            states=dict(self.monitor.states),
            restored=restored,
        )

    def _await_reports(self) -> None:
        """What was captured during the start would else be judged by an old speed, or none."""
        deadline = time.monotonic() + _REPORTS_S
        while self._uplink and self._inbound.unheard and time.monotonic() < deadline:
            time.sleep(_TICK_S)
            self._receive()

    def _turn(self) -> None:
        if self._stops:
            self.capture.stop()
        measurement = self.capture.take(_TICK_S)
        self._receive()
        if measurement:
            self._reporter.lost_samples += measurement.lost
            self._absent_due = -math.inf
            self._commit(self.monitor.process(measurement))
        elif (absence := self.capture.absence) and time.monotonic() >= self._absent_due:
            self._absent_due = time.monotonic() + self.config.capture.period_s
            self._commit(self.monitor.absent(time.time(), absence))
        with suppress(DamagedError):  # it is repaired next
            self._requests.serve(self.capture.rate_hz)
        self.store.repairs.make()
        while self.store.repairs.untold:
            summary = self.store.repairs.untold.pop(0)
            self._commit(self.monitor.gap(time.time(), summary, cause="damaged_store"))
        self._inbound.keep()
        if self._renames.moving:
            with suppress(StoreError):  # the next commit reports it
                self._renames.move_readings()
        if time.monotonic() >= self._losses_due:
            self._report_lost_messages()
        self._show_life()

    def _receive(self) -> None:
        if uplink := self._uplink:
            for _ in range(min(uplink.incoming.qsize(), _INBOUND_A_TICK)):
                if reply := self._inbound.receive(uplink.incoming.get()):
                    uplink.send(Message.of(reply, self.node))
                    self._echo(reply)

    def _commit(self, outcomes: Sequence[Outcome], note: Note | None = None) -> None:
        """Keep trying, since the monitor has moved on. The capture counts what is lost by that."""
        while True:
            try:
                self.store.commit(outcomes, note)
                break
            except StoreError as error:
                if self._stops or self.capture.ended:
                    raise
                self._reporter.disk_failure = str(error)
                self._show_life()
                time.sleep(_RETRY_S)
        self._reporter.disk_failure = None
        self._tell(outcomes)

    def _tell(self, outcomes: Sequence[Outcome]) -> None:
        self._outputs.add(outcomes)
        for outcome in outcomes:
            for message in outcome.messages:
                self._echo(message)
        for observer in self.observers if outcomes else ():
            try:
                observer(outcomes)
            except Exception:
                if observer not in self._failed_observers:
                    self._failed_observers.add(observer)
                    _log.exception("The page or the clips failed. Monitoring goes on.")

    def _echo(self, payload: Payload) -> None:
        for listener in self.listeners:
            listener(payload)

    def _show_life(self) -> None:
        self._systemd.feed_watchdog()
        if status := self._reporter.report():
            self._systemd.tell(f"STATUS={' '.join(status.problems) or 'Monitoring.'}")
            self._echo(status)

    def _report_lost_messages(self) -> None:
        total = self.store.losses["lost_messages"]
        if lost := total - self._losses_told:
            self._losses_told, self._losses_due = total, time.monotonic() + _LOSS_REPORT_S
            summary = (
                f"{lost} of this node's messages were given up, because the store was full or "
                "they were too large for the broker."
            )
            outcomes = self.monitor.gap(time.time(), summary, lost_messages=lost)
            self._commit(outcomes, lambda db: write_meta(db, "losses_told", total))

    def _drain(self) -> None:
        backlog, deadline = math.inf, math.inf
        self._outputs.begin_to_end()
        while not self._outputs.resting and self._stops < 2 and time.monotonic() < deadline:
            left = sum(self._outputs.backlogs.values())
            if deadline == math.inf or (not self._stops and left < backlog):
                backlog, deadline = left, time.monotonic() + DRAIN_S
            self._systemd.feed_watchdog()
            time.sleep(_TICK_S / 5)
