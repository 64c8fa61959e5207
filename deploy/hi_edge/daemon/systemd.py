"""Telling systemd that the daemon is ready, alive or stopping."""

import logging
import os
import socket
import time

_log = logging.getLogger(__name__)


class Systemd:
    """Speaks the protocol of sd_notify(3). Outside systemd it does nothing."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._period_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6
        self._due = 0.0

    def tell(self, text: str) -> None:
        if not self._address:
            return
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
                link.sendto(text.encode(), socket.MSG_DONTWAIT, self._address)
        except OSError as error:
            _log.warning("Cannot notify systemd: %s.", error.strerror)

    def feed_watchdog(self) -> None:
        """Call this often, and only from the loop whose health it vouches for."""
        if self._period_s and time.monotonic() >= self._due:
            self._due = time.monotonic() + self._period_s / 4
            self.tell("WATCHDOG=1")
