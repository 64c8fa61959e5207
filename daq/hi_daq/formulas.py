"""Keeping a user's text in a CSV file from being run as a formula by a spreadsheet."""

import re

# A spreadsheet that expects semicolons starts a cell at each one, whatever the quotes say.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@]|')""")


def inert(text: str) -> str:
    """The text with an apostrophe wherever a formula, or an apostrophe of its own, could begin."""
    return _FORMULA.sub(r"\1'", text)
