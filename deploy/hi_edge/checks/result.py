"""A line of `hi-edge check`."""

from typing import Literal, NamedTuple


class CheckResult(NamedTuple):
    """One thing that was tried. A `note` is worth knowing, but does not stop the daemon."""

    grade: Literal["ok", "note", "FAIL"]
    subject: str
    text: str
