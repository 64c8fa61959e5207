"""The marks of a table in text, and parsing rows by them: many through Arrow, or one."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv as arrow_csv

_BLOCK_BYTES = 1 << 18  # for one thread
_MOST_THREADS = 4
_PLAIN = {0x2212: ord("-")} | {0xFEE0 + code: code for code in b"+-.0123456789()[]"}  # full-width

pa.set_cpu_count(min(pa.cpu_count(), _MOST_THREADS))
pa.enable_signal_handlers(False)  # they would take SIGTERM for a cancelled read


@dataclass(frozen=True, slots=True)
class Marks:
    """The delimiter, of which a space stands for any run of blanks, and the decimal mark."""

    delimiter: str
    decimal_comma: bool = False

    def __str__(self) -> str:
        words = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
        return f"with {words[self.delimiter]}" + " and decimal commas" * self.decimal_comma

    def cells(self, line: bytes) -> list[str]:
        text = line.decode(errors="replace").strip(" \r\n\x1a")
        text = text if text.isascii() else text.translate(_PLAIN)
        if self.delimiter == " ":  # a unit in brackets belongs to the word before it
            cells = re.findall(r'"[^"]*"|\S+(?:\s+[(\[]\S+)?', text)
            return [cell.strip('"') for cell in cells]
        row = csv.reader([text.replace("\r", " ")], delimiter=self.delimiter, skipinitialspace=True)
        return [cell.strip() for cell in next(row)]

    def numbers(self, piece: bytes, width: int, columns: Sequence[int]) -> NDArray[np.float64]:
        """Shape (columns, rows), of rows that all have `width` cells. Raises `ValueError`."""
        quoted_commas = self.decimal_comma and self.delimiter == ","
        piece = piece if self.delimiter == "," else piece.replace(b",", b".")
        names = [str(column) for column in range(width)]
        wanted = [names[column] for column in columns]
        table = arrow_csv.read_csv(
            pa.py_buffer(piece.replace(b"D", b"E")),  # Fortran's exponent
            arrow_csv.ReadOptions(
                use_threads=len(piece) > _BLOCK_BYTES, block_size=_BLOCK_BYTES, column_names=names
            ),
            arrow_csv.ParseOptions(
                delimiter=self.delimiter, quote_char='"' if b'"' in piece else False
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.float64()),
                include_columns=wanted,
                null_values=[],
                decimal_point="," if quoted_commas else ".",
            ),
            pa.system_memory_pool(),  # the default one reserves a gigabyte of addresses
        )
        values = np.empty((len(columns), len(table)))
        for row, column in zip(values, table.columns, strict=True):
            np.concatenate([np.from_dlpack(part) for part in column.chunks], out=row)
        return values


def single_spaced(piece: bytes) -> bytes:
    codes = np.frombuffer(piece.replace(b"\t", b" ").replace(b"\r", b" "), np.uint8)
    spaces = codes == ord(" ")
    kept: bytes = codes[~spaces | np.concatenate([[False], codes[:-1] > ord(" ")])].tobytes()
    return kept.replace(b" \n", b"\n")
