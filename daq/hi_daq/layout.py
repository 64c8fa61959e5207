"""What a user states of a table's layout, where the file leaves it open."""

import io
from dataclasses import dataclass
from typing import Self

from hi_daq.errors import DaqError


@dataclass(frozen=True)
class Layout:
    """Nothing is stated by default.

    Attributes:
        columns: A heading for each column, such as `time[ms]` or `DE[g]`; `-` leaves one out.
        skip_rows: The lines at the top that are ignored. Once it is stated, even as 0, a
            first value is not doubted for standing out.
        encoding: None for UTF-8, or UTF-16 where the first bytes say so.
    """

    columns: tuple[str, ...] = ()
    skip_rows: int | None = None
    encoding: str | None = None

    @classmethod
    def typed(cls, columns: str | None, skip_rows: int | None, encoding: str | None) -> Self:
        """From `--columns`, `--skip-rows` and `--encoding`."""
        if skip_rows and skip_rows < 0:
            raise DaqError(f"{skip_rows} rows cannot be skipped. Correct --skip-rows.")
        try:
            io.TextIOWrapper(io.BytesIO(), encoding or "utf-8")
        except (LookupError, ValueError) as error:
            raise DaqError(
                f"{encoding!r} is not an encoding. Give --encoding one such as cp1252 or utf-16."
            ) from error
        headings = [heading.strip() or "-" for heading in columns.split(",")] if columns else []
        return cls(tuple(headings), skip_rows, encoding or None)


UNSTATED = Layout()
