"""The output: alarms become notices in the store, which each target takes at its own pace."""

import logging
import math
import time
from concurrent.futures import FIRST_COMPLETED, wait
from functools import partial

from hi_edge.errors import EdgeError
from hi_edge.messages import Alarm, Event
from hi_edge.notify.attempts import Attempts
from hi_edge.notify.changes import (
    Known,
    News,
    after_alarm,
    after_event,
    former_name,
    still_standing,
)
from hi_edge.notify.notice import Notice, Turn, explained, of_alarm, of_node, of_removal
from hi_edge.notify.pending import HOUR_S, Notification, Pending
from hi_edge.notify.targets import NOBODY, Target, read_recipients
from hi_edge.outputs.feed import Feed
from hi_edge.outputs.output import Output
from hi_inference.record import Record

FIRST_RETRY_S = 1.0
GOODBYE_S = 2.5
"""How long the message of a stop may take. The daemon waits little longer."""

_log = logging.getLogger(__name__)
_BATCH = 256
_TICK_S = 0.1
_IDLE_S = 0.5


class Memory(Record):
    """What outlasts a restart. `running` stays true after a crash, and is None at first."""

    points: dict[str, Known] = {}
    targets: dict[str, Pending] = {}
    running: bool | None = None


class Notifier(Output):
    """A message leaves the store only when its target has accepted it."""

    def __init__(self, feed: Feed) -> None:
        super().__init__(feed)
        self._settings = feed.config.notify
        assert self._settings.urls_file
        self._recipients = read_recipients(self._settings.urls_file)
        self._attempts = {each.name: Attempts() for each in self._recipients.targets}
        self._beats = Attempts()
        self._sent: dict[str, Notification] = {}
        self._begun = False
        self._stored = stored = Memory.model_validate(feed.recall({}))
        self._memory = stored.model_copy(update={"targets": self._carried_over(stored)})
        if not self._attempts:
            _log.warning(NOBODY)

    @property
    def problems(self) -> list[str]:
        problems = [
            f"Notifications to {name} wait, because {failure}."
            for name, attempts in self._attempts.items()
            if (failure := attempts.failure)
        ]
        if failure := self._beats.failure:
            problems.append(f"The heartbeat's address is not being called, because {failure}.")
        return problems

    def serve(self) -> None:
        if not self._begun:
            self._begun, running = True, self._memory.running
            turn: Turn | None = None if running is None else "crashed" if running else "started"
            self._turn("restored" if self.feed.current().restored else turn)
        self._keep(self._memory)
        self.feed.connected()
        while not self.feed.closed:
            more = self._read()
            self._beat()
            self._send(_TICK_S)
            hopeful = any(each.sending and not each.failure for each in self._attempts.values())
            if not (more or hopeful):
                self.feed.idle(_IDLE_S)
        self._turn("stopped")
        self._keep(self._memory)
        for attempts in self._attempts.values():
            attempts.pause(0)
        deadline = time.monotonic() + (math.inf if self.feed.replay else GOODBYE_S)
        while self._send(_TICK_S) and time.monotonic() < deadline:
            pass

    def _carried_over(self, stored: Memory) -> dict[str, Pending]:
        """What waits for each name of the file. A new one starts with the alarms that stand."""
        for name, pending in stored.targets.items():
            if pending.notices and name not in self._attempts:
                titles = "; ".join(each.title for each in pending.notices)
                _log.warning("%s has left the urls_file, and is never told: %s.", name, titles)
        standing = [
            self._notice(alarm, still_standing(alarm, "You are a new recipient."))
            for alarm in self.feed.current().alarms.values()
            # At the very first start, the queue brings each alarm as raised.
            if stored.running is not None and alarm.standing and not alarm.muted_until
        ]
        new = Pending().added(standing, self._settings.max_per_hour)
        return {name: stored.targets.get(name, new) for name in self._attempts}

    def _notice(self, alarm: Alarm, news: News) -> Notice:
        current = self.feed.current()
        told = explained(alarm, current.alarms, current.states.get(alarm.point))
        return of_alarm(self.feed.node, alarm, *news, told)

    def _turn(self, turn: Turn | None) -> None:
        if not self.feed.replay:
            notices = [of_node(self.feed.node, turn, time.time())] if turn else []
            self._memory = self._with(notices, running=turn != "stopped")

    def _read(self) -> bool:
        """Turn the queue's next entries into notices, in one transaction. Whether it had any."""
        entries, _ = self.feed.waiting(0, _BATCH)
        points, notices = dict(self._memory.points), []
        for payload in (entry.parse() for entry in entries):
            known = points.get(payload.point, Known())
            if isinstance(payload, Event):
                if old := former_name(payload):
                    known = points.pop(old, known)
                points[payload.point] = after_event(known, payload)
            elif isinstance(payload, Alarm):
                points[payload.point], news = after_alarm(known, payload)
                if news:
                    notices.append(self._notice(payload, news))
        if len(entries) < _BATCH and not self.feed.replay:  # no renaming is left in the queue
            for name in sorted(points.keys() - {point.name for point in self.feed.config.point}):
                notices.append(
                    of_removal(self.feed.node, name, points.pop(name).level, time.time())
                )
        if entries or notices:
            self._keep(self._with(notices, points=points), [entry.seq for entry in entries])
        if any(each.is_danger for each in notices):
            for attempts in self._attempts.values():
                attempts.due = -math.inf
        return bool(entries)

    def _with(self, notices: list[Notice], **fields: object) -> Memory:
        targets = {
            name: pending.added(notices, self._settings.max_per_hour)
            for name, pending in self._memory.targets.items()
        }
        return self._memory.model_copy(update={"targets": targets, **fields})

    def _keep(self, memory: Memory, done: list[int] | None = None) -> None:
        if memory != self._stored:
            held = sum(len(each.notices) + each.left_out for each in memory.targets.values())
            self.feed.remember(memory.model_dump(mode="json"), done or (), held)
        elif done:
            self.feed.done(done)
        self._memory = self._stored = memory

    def _send(self, timeout_s: float) -> bool:
        """Start what is due, and wait a little for an answer. Whether any was awaited."""
        for target in self._recipients.targets:
            self._collect(target)
            self._offer(target)
        sending = [each.sending for each in self._attempts.values() if each.sending]
        wait(sending, timeout_s, FIRST_COMPLETED)
        return bool(sending)

    def _collect(self, target: Target) -> None:
        attempts, per_hour = self._attempts[target.name], self._settings.max_per_hour
        if not attempts.finished():
            return
        if attempts.failure and self.feed.replay:
            raise EdgeError(f"{target.name} was not notified, because {attempts.failure}.")
        if attempts.failure:
            # One that seems to fail may have arrived, so retries slow to the limit's pace too.
            attempts.pause(min(max(FIRST_RETRY_S, 2 * attempts.pause_s), HOUR_S / per_hour))
            return
        attempts.pause(0)
        targets = self._memory.targets
        rest = targets[target.name].delivered(self._sent[target.name], time.time(), per_hour)
        # Even if the disk fails, it is not sent again.
        self._memory = self._memory.model_copy(update={"targets": targets | {target.name: rest}})
        self._keep(self._memory)

    def _offer(self, target: Target) -> None:
        attempts, pending = self._attempts[target.name], self._memory.targets[target.name]
        if not (attempts.ready and pending.notices):
            return
        message = pending.due(self.feed.node, time.time(), self._settings.max_per_hour)
        if self.feed.replay and self.feed.closed:  # no later start will send what was held back
            message = pending.whole(self.feed.node)
        if message:
            self._sent[target.name] = message
            attempts.start(partial(target.send, message))

    def _beat(self) -> None:
        """The heartbeat vouches that the points are measured, and that someone can be told."""
        heartbeat, feed = self._recipients.heartbeat, self.feed
        self._beats.finished()
        if heartbeat is None or feed.replay or not self._beats.ready:
            return
        current, now = feed.current(), time.time()
        statuses = [current.point_status(point.name, now) for point in feed.config.point]
        measured = all(each.reading and not each.stale for each in statuses)
        failures = [each.failure for each in self._attempts.values()]
        if measured and current.status.capturing and not (failures and all(failures)):
            self._beats.pause(self._settings.heartbeat)
            self._beats.start(heartbeat.send)
