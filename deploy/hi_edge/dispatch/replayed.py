"""The outputs of a replay, which has no store: all is sent, or it fails and says what was not."""

import time
from collections.abc import Callable, Sequence

from hi_edge.config.outputs import OUTPUTS, enabled
from hi_edge.config.settings import Config
from hi_edge.dispatch.outputs import Outputs
from hi_edge.errors import EdgeError
from hi_edge.judging.monitor import Outcome
from hi_edge.messages import Status
from hi_edge.outputs.feed import Current, Feed
from hi_edge.outputs.queue import Queue

_AHEAD = 1000  # messages
_GOODBYE_S = 60.0


def chosen(config: Config, asked: Sequence[str]) -> list[str]:
    """The broker, where a replay has a node of its own, and no other output unless it is `asked`.

    The config may be a daemon's, and a recording must not page anyone or reach the plant's SCADA.
    """
    on = enabled(config)
    for name in asked:
        if name not in OUTPUTS:
            raise EdgeError(f"There is no output {name!r}. The outputs: {', '.join(OUTPUTS)}.")
        if name not in on:
            raise EdgeError(f"--output {name} needs a --config that turns [{name}] on.")
    return [name for name in on if name == "mqtt" or name in asked]


class ReplayOutputs:
    """Each method waits for outputs that are behind, and raises the failure of any."""

    def __init__(self, config: Config, names: Sequence[str]) -> None:
        assert config.node
        self._queues = {name: Queue(config.node, OUTPUTS[name].leaves) for name in names}
        self._outputs = Outputs(config, None, self._queues, Current())

    def start(self, status: Status) -> None:
        self._outputs.set_status(status)
        self._outputs.start()
        try:
            self._wait(lambda feed: True)
        except BaseException:
            self._outputs.close(status.model_copy(update={"online": False}), _GOODBYE_S)
            raise

    def add(self, outcomes: Sequence[Outcome]) -> None:
        for queue in self._queues.values():
            queue.add(message for outcome in outcomes for message in outcome.messages)
        self._outputs.add(outcomes)
        self._wait(lambda feed: feed.backlog > _AHEAD)

    def close(self, status: Status, *, failed: bool) -> None:
        """After a failure of the replay itself, that is the one to tell."""
        try:
            if not failed:
                self._wait(lambda feed: True)
        finally:
            self._outputs.close(status, _GOODBYE_S)
        if failed:
            return
        self._wait(lambda feed: False)
        for thread in self._outputs.threads:
            if thread.feed.backlog or thread.is_alive():
                raise EdgeError(
                    f"[{thread.name}] has not sent all, and {thread.feed.backlog} messages are "
                    f"left. {' '.join(thread.output.problems)}".strip()
                )

    def _wait(self, behind: Callable[[Feed], bool]) -> None:
        for thread in self._outputs.threads:
            while behind(thread.feed) and not thread.feed.resting and thread.is_alive():
                time.sleep(0.005)
            if thread.feed.outage:
                raise EdgeError(thread.feed.outage)
