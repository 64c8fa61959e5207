"""What `check` says of the notifications."""

from collections.abc import Iterator
from typing import Literal

from hi_edge.config.notify import Notify
from hi_edge.notify.pending import Notification
from hi_edge.notify.targets import HEARTBEAT, NOBODY, read_recipients

_TEST = "This is a test from hi-edge check. Alarms will reach you this way. Nothing needs doing."

Line = tuple[Literal["ok", "note", "FAIL"], str]


def try_recipients(settings: Notify, node: str, send: bool) -> Iterator[Line]:
    """Read the file of URLs and, if asked to `send`, call each once."""
    assert settings.urls_file
    recipients = read_recipients(settings.urls_file)
    if not recipients.targets:
        yield "note", NOBODY
    for target in recipients.targets:
        if send:
            yield _tried(target.name, target.send(Notification("info", f"{node}: Test", _TEST)))
        else:
            yield "note", f"The URL of {target.name} is well formed. --send-test tries it."
    if recipients.heartbeat is None:
        yield "note", f"There is no {HEARTBEAT}, so nobody is told if this box loses its power."
    elif send:
        yield _tried(f"The {HEARTBEAT}", recipients.heartbeat.send())
    if settings.urls_file.stat().st_mode & 0o004:
        yield "note", f"Every user can read {settings.urls_file}. Use chmod o-r on it."


def _tried(name: str, failure: str | None) -> Line:
    if failure:
        return "FAIL", f"{name} did not take the test, because {failure}."
    return "ok", f"{name} took the test."
