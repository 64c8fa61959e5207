"""The notices that wait for one target, and the limit that keeps them from flooding it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from hi_edge.notify.notice import Notice, Urgency, clock
from hi_inference.record import Record

HOUR_S = 3600
_DIGEST_CHARACTERS = 1500  # chats refuse more than about 2,000


class Allowance(Record):
    """A bucket of `per_hour` messages, which refills in an hour. `used` is as of `time`."""

    used: float = 0
    time: float = 0

    def used_at(self, now: float, per_hour: int) -> float:
        # A clock that is set back must not hold messages until it has caught up.
        return max(0, min(self.used, per_hour) - abs(now - self.time) * per_hour / HOUR_S)

    def left(self, now: float, per_hour: int) -> float:
        return per_hour - self.used_at(now, per_hour)

    def spent(self, now: float, per_hour: int) -> "Allowance":
        return Allowance(used=self.used_at(now, per_hour) + 1, time=now)


@dataclass(frozen=True)
class Notification:
    """What is sent: one notice, or a digest of several and of the `left_out` between them."""

    urgency: Urgency
    title: str
    body: str
    notices: tuple[Notice, ...] = ()
    left_out: int = 0


class Pending(Record):
    """One target's own.

    Attributes:
        left_out: How many notices were dropped because later ones outdate them.
        reserve: Is for dangers, once `usual` is spent.
    """

    notices: tuple[Notice, ...] = ()
    left_out: int = 0
    usual: Allowance = Allowance()
    reserve: Allowance = Allowance()

    def added(self, notices: Sequence[Notice], per_hour: int) -> "Pending":
        """More than the limit could only go as a digest, so no more than that needs is kept."""
        every = (*self.notices, *notices)
        kept = _condensed(every) if len(every) > per_hour else every
        left_out = self.left_out + len(every) - len(kept)
        return self.model_copy(update={"notices": kept, "left_out": left_out})

    def due(self, node: str, now: float, per_hour: int) -> Notification | None:
        """The oldest notice if the limit allows one message for each, and else all in one."""
        left = self.usual.left(now, per_hour)
        danger = any(each.is_danger for each in self.notices)
        if not self.notices or (
            left < 1 and not (danger and self.reserve.left(now, per_hour) >= 1)
        ):
            return None
        return self.whole(node) if self.left_out or len(self.notices) > left else self._oldest()

    def whole(self, node: str) -> Notification:
        """All that waits, in one message."""
        if len(self.notices) + self.left_out == 1:
            return self._oldest()
        kept = _condensed(self.notices)
        title = f"{node}: {len(self.notices) + self.left_out} changes"
        if dangers := [each.point for each in kept if each.is_danger]:
            title += f", with danger at {', '.join(dangers)}"
        worst = max(kept, key=_rank)
        return Notification(worst.urgency, title, _digest(kept), self.notices, self.left_out)

    def delivered(self, message: Notification, now: float, per_hour: int) -> "Pending":
        notices = tuple(each for each in self.notices if each not in message.notices)
        left_out = self.left_out - message.left_out if notices else 0
        bucket = "usual" if self.usual.left(now, per_hour) >= 1 else "reserve"
        spent = getattr(self, bucket).spent(now, per_hour)
        return self.model_copy(update={"notices": notices, "left_out": left_out, bucket: spent})

    def _oldest(self) -> Notification:
        first = self.notices[0]
        return Notification(first.urgency, first.title, first.body, (first,))


def _rank(notice: Notice) -> int:
    return get_args(Urgency).index(notice.urgency)


def _by_point(notices: Sequence[Notice]) -> list[list[Notice]]:
    points = dict.fromkeys(each.point for each in notices)
    return [[each for each in notices if each.point == point] for point in points]


def _condensed(notices: Sequence[Notice]) -> tuple[Notice, ...]:
    """Of each point, the latest of its most urgent notices, and its last."""
    kept = [each for own in _by_point(notices) for each in (max(own[::-1], key=_rank), own[-1])]
    return tuple(each for each in notices if any(each is one for one in kept))


def _digest(notices: Sequence[Notice]) -> str:
    """The worst point first. Each notice has its title, and its text as long as there is room."""
    points = sorted(_by_point(notices), key=lambda own: -max(map(_rank, own)))
    ordered = [each for own in points for each in own]
    heads = [f"{each.title} ({clock(each.time)})" for each in ordered]
    room, parts = _DIGEST_CHARACTERS - len("\n\n".join(heads)), []
    for head, each in zip(heads, ordered, strict=True):
        text = f"\n{each.text} {each.facts}".rstrip()
        room -= len(text)
        parts.append(head + text if room >= 0 else head)
    return "\n\n".join(parts)
