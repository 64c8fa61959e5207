"""What the terminal's tables have in common."""

from datetime import datetime

from rich.console import Console


def plain_console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def local_time(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S}"
