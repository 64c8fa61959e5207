"""Why a setting or a command is not valid, in sentences."""

from collections.abc import Callable, Iterable, Sequence

from pydantic import (
    ValidationError,
)


def explain(
    error: ValidationError, name: Callable[[Sequence[str | int]], Iterable[object]] = list
) -> str:
    """Pydantic's findings as sentences, each after the `name` of its place."""
    findings = (
        [*name(found["loc"]), found["msg"].removeprefix("Value error, ").rstrip(".")]
        for found in error.errors()
    )
    return " ".join(": ".join(map(str, parts)) + "." for parts in findings)
