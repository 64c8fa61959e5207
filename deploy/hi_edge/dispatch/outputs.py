"""The outputs that are on, as the daemon and a replay drive them. None of them is waited for."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from hi_edge.config.settings import Config
from hi_edge.dispatch.classes import load
from hi_edge.judging.monitor import Outcome
from hi_edge.messages import Status
from hi_edge.outputs.feed import Current, Feed
from hi_edge.outputs.output import Output, OutputThread
from hi_edge.outputs.queue import Queue


class Outputs:
    """An output for each of the `queues`, which the caller fills.

    Args:
        folder: The state folder, or None in a replay.
        stored: What is known before the first outcome.
    """

    def __init__(
        self, config: Config, folder: Path | None, queues: Mapping[str, Queue], stored: Current
    ) -> None:
        self._current = stored
        self.threads: list[OutputThread] = []
        for name, queue in queues.items():
            feed = Feed(config, folder, queue, stored)
            self.threads.append(OutputThread(name, load(name, replay=feed.replay)(feed), feed))

    @property
    def problems(self) -> list[str]:
        problems = []
        for thread in self.threads:
            outage = thread.feed.outage
            problems += [outage] if outage else thread.output.problems
        return list(dict.fromkeys(problems))

    @property
    def backlogs(self) -> dict[str, int]:
        return {thread.name: thread.feed.backlog for thread in self.threads}

    @property
    def resting(self) -> bool:
        """Whether each has sent all that it can for now."""
        return all(thread.feed.resting or not thread.is_alive() for thread in self.threads)

    def get(self, name: str) -> Output | None:
        return next((thread.output for thread in self.threads if thread.name == name), None)

    def start(self) -> None:
        """Call this after the first `set_status`."""
        for thread in self.threads:
            thread.start()

    def add(self, outcomes: Sequence[Outcome]) -> None:
        """Take outcomes whose messages are in the queues."""
        self._show(self._current.after(outcomes, time.time()))

    def set_status(self, status: Status) -> None:
        self._show(replace(self._current, status=status))

    def begin_to_end(self) -> None:
        """An output that has failed tries once more, at once."""
        for thread in self.threads:
            thread.ending.set()
            thread.feed.wake()

    def close(self, status: Status, wait_s: float) -> None:
        """Have each say goodbye with that status."""
        for thread in self.threads:
            thread.feed.closed = status
        self.begin_to_end()
        deadline = time.monotonic() + wait_s
        for thread in self.threads:
            if thread.is_alive():
                thread.join(max(0, deadline - time.monotonic()))

    def _show(self, current: Current) -> None:
        self._current = current
        for thread in self.threads:
            thread.feed.wake(current)
