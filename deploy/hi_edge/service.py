"""`run` once the card is capturing: the daemon with its clips, page, output and signals."""

import logging
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from hi_edge.capture.thread import Capture
from hi_edge.clips.recorder import ClipRecorder
from hi_edge.config.settings import Config
from hi_edge.daemon.loop import Daemon
from hi_edge.errors import EdgeError
from hi_edge.judging.monitor import Outcome
from hi_edge.messages import Event, Payload
from hi_edge.status.event_line import event_line
from hi_edge.store.spectra import spaced_spectra
from hi_edge.store.speeds import keep_speeds
from hi_edge.web.fresh_trends import fresh_trends

_log = logging.getLogger(__name__)


@contextmanager
def assembled(config: Config, capture: Capture) -> Iterator[tuple[Daemon, str | None]]:
    """A daemon that SIGTERM and Ctrl-C stop, with its clips and page, and the page's address."""
    with ExitStack() as stack:
        plot_tables = [spaced_spectra(config.capture.period_s), keep_speeds]
        daemon = stack.enter_context(Daemon(config, capture, plot_tables=plot_tables))
        config, url = daemon.config, None
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: daemon.stop())
        clips = stack.enter_context(closing(ClipRecorder(config, daemon.folder)))
        daemon.observers.append(clips.add)
        if config.web.enabled:
            from hi_edge.web.endpoints import endpoints
            from hi_edge.web.grease import grease_routes
            from hi_edge.web.server import Page

            beside = endpoints(daemon), grease_routes(daemon), fresh_trends(daemon.store)
            try:
                page = stack.enter_context(closing(Page(config, daemon.folder, *beside)))
            except EdgeError as error:
                daemon.go_without_page(str(error))
            else:
                daemon.observers.append(page.add)
                url = page.url
        yield daemon, url


def serve(config: Config, capture: Capture, *, as_json: bool) -> None:
    """Run until the capture ends, or until SIGTERM or Ctrl-C."""
    with assembled(config, capture) as (daemon, url):
        _log.info(
            "Node %s monitors %s on %s. Its state is in %s.",
            *(daemon.node, ", ".join(daemon.store.points), config.capture.device, daemon.folder),
        )
        if not config.mqtt.url:
            _log.info("No broker is set, so no JSON is published. --mqtt sets one.")
        if url:
            _log.info("The page is at %s", url)
        printer = _Printer(daemon)
        if as_json:
            daemon.listeners.append(printer.add)
        daemon.observers.append(_EventLog().add)
        daemon.run()
    if printer.closed:
        raise EdgeError(
            "The reader of --json has gone, so the daemon has stopped. "
            "To keep it running, leave --json out or send it to a file."
        )


class _Printer:
    """Prints each message, and stops the daemon in good order once nobody reads them."""

    def __init__(self, daemon: Daemon) -> None:
        self.closed = False
        self._daemon = daemon

    def add(self, payload: Payload) -> None:
        try:
            print(payload.line(self._daemon.node), flush=True)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            self.closed = True
            self._daemon.stop()


class _EventLog:
    """Logs each event, and each change of a point's state."""

    def __init__(self) -> None:
        self._states: dict[str, str] = {}

    def add(self, outcomes: Sequence[Outcome]) -> None:
        for outcome in outcomes:
            if (reading := outcome.reading) and self._states.get(reading.point) != reading.state:
                self._states[reading.point] = reading.state
                _log.info("%s: %s, at %.1f dB.", reading.point, reading.state, reading.level_db)
            for message in outcome.messages:
                if isinstance(message, Event):
                    _log.info("%s", event_line(message))
