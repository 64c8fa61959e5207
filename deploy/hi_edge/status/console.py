"""The terminal, for text that may be a user's."""

from rich.console import Console


def plain_console(*, stderr: bool = False, soft_wrap: bool = False) -> Console:
    """It takes no text for markup or for an emoji's name, and colours none of its own accord."""
    return Console(stderr=stderr, soft_wrap=soft_wrap, markup=False, emoji=False, highlight=False)
