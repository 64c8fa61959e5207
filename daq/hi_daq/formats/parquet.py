"""Parquet, streamed through Arrow. Numbers are taken as they are, as in any table."""

import json
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pyarrow import parquet, types

from hi_daq.dates import time_in
from hi_daq.formats import HEAD_ROWS, Column, Contents, FormatError, recut
from hi_daq.formats.columns import as_contents, stated_columns
from hi_daq.formats.roles import check_one_sensor
from hi_daq.formats.settings import as_settings, timing_in
from hi_daq.layout import Layout
from hi_daq.measurements import MIN_FRAMES
from hi_daq.source import Samples

_KINDS = (types.is_integer, types.is_floating, types.is_timestamp, types.is_duration)
_WORDS = (types.is_string, types.is_large_string, types.is_dictionary)
_STAMPS = 4096  # times in words are slow to parse


def inspect(path: Path, layout: Layout) -> Contents:
    with _opened(path) as file:
        schema, frames = file.schema_arrow, file.metadata.num_rows
        labels = stated_columns(layout, schema.names)
        names = _of_kinds(schema, labels, _KINDS)
        if frames < MIN_FRAMES or not names:
            raise FormatError(f"holds no signal: no column of {MIN_FRAMES} or more numbers.")
        group = max(n for n in range(file.num_row_groups) if file.metadata.row_group(n).num_rows)
        words = _of_kinds(schema, labels, _WORDS)
        wanted = [*names.values(), *words.values()]
        head = next(file.iter_batches(HEAD_ROWS, columns=wanted))
        (end,) = deque(file.iter_batches(HEAD_ROWS, [group], wanted), maxlen=1)
    columns = {
        n: Column.of(labels[n], f"column {n + 1}", _values(head[name]), _values(end[name])[-1:])
        for n, name in names.items()
    }
    for n, name in words.items():
        texts = [str(x) for x in head[name][:_STAMPS].to_pylist() + end[name][-1:].to_pylist()]
        check_one_sensor(texts[:64])
        if texts[0] != texts[-1] and all(":" in text and time_in(text) for text in texts):
            times = np.array([time_in(text) for text in texts])
            columns[n] = Column(labels[n], f"column {n + 1}", times[:-1], times[-1], is_stamps=True)
    settings = [line for each in (schema, *schema) for line in _settings(each.metadata or {})]
    read = partial(_read, path, names)
    return as_contents("Parquet", columns, frames, layout, settings, timing_in(settings), read)


def _of_kinds(schema: Any, labels: list[str], kinds: Sequence[Any]) -> dict[int, str]:
    return {
        n: field.name
        for n, field in enumerate(schema)
        if labels[n] != "-" and any(is_kind(field.type) for is_kind in kinds)
    }


def _opened(path: Path) -> Any:
    return parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False)


def _settings(metadata: dict[bytes, bytes]) -> list[str]:
    """A data frame keeps its `attrs` there as JSON."""
    pairs = [b": ".join(pair).decode(errors="replace") for pair in metadata.items()]
    return pairs + as_settings(json.loads(metadata.get(b"PANDAS_ATTRS", b"{}")))


def _values(column: Any) -> Any:
    """An empty cell is NaN."""
    return column.to_numpy(zero_copy_only=False)


def _read(
    path: Path, names: dict[int, str], keys: Sequence[int], rows: Sequence[int], frames: range
) -> Iterator[Samples]:
    wanted = [names[keys[row]] for row in rows]
    with _opened(path) as file:
        batches = file.iter_batches(HEAD_ROWS, columns=wanted, use_threads=False)
        pieces = (np.array([_values(each[name]) for name in wanted]) for each in batches)
        yield from recut(pieces, frames)
