"""An event as a line of a log or of a terminal."""

from rich.text import Text

from hi_edge.messages import Event

_STYLES = {"raised": "bold yellow", "updated": "yellow", "cleared": "green"}


def event_line(event: Event) -> Text:
    """One event on one line."""
    source = f" Likely source: {event.source}." if event.source not in (None, event.point) else ""
    return Text.assemble(
        f"{event.time:%Y-%m-%d %H:%M:%S}  {event.point}  #{event.measurement}  ",
        (f"{event.kind} {event.phase}", _STYLES[event.phase]),
        f"  {event.summary}{source}",
    )
