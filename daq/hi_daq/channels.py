"""Choosing among a file's channels, by name or by number."""

import re
from collections.abc import Sequence

from hi_daq.formats import Channel, FormatError

MAX_CHANNELS = 256
_NUMBER = re.compile(r"(?:ch)?(\d{1,9})", re.IGNORECASE | re.ASCII)
_NUMBERED = re.compile(r"ch ?(\d{1,9})", re.IGNORECASE | re.ASCII)
_LISTED = 12


def choose(
    channels: Sequence[Channel], asked: Sequence[str], tachs: Sequence[str] = ()
) -> tuple[list[int], tuple[int, ...]]:
    """The indices of the channels asked for, and the number from 1 by which each is then known.

    A channel picked by number keeps it. Those picked by name count in the order asked.
    Tachometers come last, and only there. Each keeps its number unless another channel took it.
    """
    asked, tachs = [text.strip() for text in asked], [text.strip() for text in tachs]
    tach_rows = [_find_tach(channels, text) for text in tachs]
    found = [row for text in asked for row in _find(channels, text)]
    rows = [row for row in dict.fromkeys(found or range(len(channels))) if row not in tach_rows]
    if not rows and tachs:
        raise NoSuchChannelError(
            "would give nothing but the tachometer. Choose a sensor's channel too, or correct "
            f"--tach. It has: {_choices(channels)}."
        )
    if not asked and len({(channels[r].group, *_timing(channels[r])) for r in rows}) > 1:
        raise FormatError(f"holds several signals. Choose with --channel: {_choices(channels)}.")
    if len(rows) > MAX_CHANNELS:
        raise FormatError(
            f"has {len(rows):,} channels, and the limit is {MAX_CHANNELS}. "
            "Choose some with --channel."
        )
    if len({_timing(channels[row]) for row in rows}) > 1:
        raise FormatError(
            f"holds {' and '.join(asked)} at different lengths or rates. Read one at a time."
        )
    by_number = all(_NUMBER.fullmatch(text) for text in asked)
    numbers = [row + 1 if by_number else order for order, row in enumerate(rows, 1)]
    for text, row in zip(tachs, tach_rows, strict=True):
        if _timing(channels[row]) != _timing(channels[rows[0]]):
            raise FormatError(
                f"holds the tachometer {text} at another length or rate than the sensors. "
                "Export them alike, or leave --tach out."
            )
        numbers.append(max(numbers) + 1 if row + 1 in numbers else row + 1)
    return rows + tach_rows, tuple(numbers)


def channel_number(text: str) -> int | None:
    """The number in `2` or `ch2`. None for a name."""
    return int(found[1]) if (found := _NUMBER.fullmatch(text.strip())) else None


class NoSuchChannelError(FormatError):
    """The file is usable, but has nothing by that name or number."""


def _timing(channel: Channel) -> tuple[int, float | None]:
    return channel.frames, channel.timing.rate_hz


def _find_tach(channels: Sequence[Channel], text: str) -> int:
    try:
        return _only(channels, _find(channels, text), text)[0]
    except FormatError as error:
        raise type(error)(str(error).replace(". Choose", " for the tachometer. Choose")) from error


def _find(channels: Sequence[Channel], text: str) -> list[int]:
    if not text.isdigit() and (rows := [r for r, c in enumerate(channels) if c.name == text]):
        return _only(channels, rows, text)
    if number := _NUMBER.fullmatch(text):
        # Where the file has a CH2 and a CH4, CH2 is not the second.
        own = [found and int(found[1]) for found in (_NUMBERED.match(c.name) for c in channels)]
        numbers = (
            own if not text.isdigit() and own.count(None) < len(own) else range(1, len(own) + 1)
        )
        rows = [row for row, each in enumerate(numbers) if each == int(number[1])]
    elif rows := [row for row, c in enumerate(channels) if text and c.group == text]:
        return rows
    else:
        rows = _with_words([c.name for c in channels], text)
        rows = rows or [
            r for r, c in enumerate(channels) if text in (c.place, f"{c.name} [{c.unit}]")
        ]
    return _only(channels, rows, text)


def _with_words(names: Sequence[str], text: str) -> list[int]:
    """Whole words of a name will do, so that DE finds X097_DE_time and X105_DE_time alike."""
    words = re.compile(rf"(?<![^\W_]){re.escape(text)}(?![^\W_])", re.IGNORECASE)
    return [row for row, name in enumerate(names) if text and words.search(name)]


def _only(channels: Sequence[Channel], rows: list[int], text: str) -> list[int]:
    if not rows:
        raise NoSuchChannelError(f"has no channel {text!r}. Choose from: {_choices(channels)}.")
    if len(rows) > 1:
        fitting = _choices([channels[row] for row in rows])
        raise FormatError(f"has several channels that {text!r} could mean. Choose from: {fitting}.")
    return rows


def _choices(channels: Sequence[Channel]) -> str:
    names = [channel.name or str(number) for number, channel in enumerate(channels, 1)]
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more
