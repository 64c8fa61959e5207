"""Parquet, streamed through Arrow. Numbers are taken as they are, as in any table."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from hi_daq.formats import Channel, Contents, FormatError, recut
from hi_daq.formats.columns import HEAD_ROWS, Column, sort_out, timing_by
from hi_daq.formats.settings import as_settings, timing_in
from hi_daq.formats.text import stated_columns
from hi_daq.layout import Layout
from hi_daq.measurements import MIN_FRAMES
from hi_daq.source import Samples
from hi_daq.unit_names import stated_unit, units_in_headings

_KINDS = (
    pa.types.is_integer,
    pa.types.is_floating,
    pa.types.is_decimal,
    pa.types.is_timestamp,
    pa.types.is_duration,
)


def inspect(path: Path, layout: Layout) -> Contents:
    with _opened(path) as file:
        schema, frames = file.schema_arrow, file.metadata.num_rows
        labels = stated_columns(layout, len(schema)) if layout.columns else schema.names
        kept = [
            n
            for n, field in enumerate(schema)
            if labels[n] != "-" and any(is_kind(field.type) for is_kind in _KINDS)
        ]
        if frames < MIN_FRAMES or not kept:
            raise FormatError(f"holds no signal: no column of {MIN_FRAMES} or more numbers.")
        names = [schema.names[n] for n in kept]
        heads = next(file.iter_batches(HEAD_ROWS, columns=names))
        group = max(n for n in range(file.num_row_groups) if file.metadata.row_group(n).num_rows)
        for lasts in file.iter_batches(HEAD_ROWS, [group], names):  # noqa: B007
            pass
    columns = [
        Column.of(labels[n], f"column {n + 1}", _values(heads[name]), _values(lasts[name])[-1:])
        for n, name in zip(kept, names, strict=True)
    ]
    found, clock, unread = sort_out(columns, bool(layout.columns))
    settings = _decoded(schema.metadata)
    settings |= json.loads(settings.get("PANDAS_ATTRS", "{}"))
    timing, notes = timing_by(clock, frames, timing_in(as_settings(settings)))
    channels = []
    for index, own in zip(found, units_in_headings([columns[i].label for i in found]), strict=True):
        stated = settings | _decoded(schema.field(kept[index]).metadata)
        unit = own or stated_unit(str(stated.get("unit") or stated.get("units")))
        label, place = columns[index].label, columns[index].place
        channels.append(
            Channel(
                label,
                place,
                frames,
                timing,
                "",
                None,
                unit,
                "its heading" if own else "the metadata",
            )
        )
    read = partial(_read, path, [names[index] for index in found])
    return Contents("Parquet", tuple(channels), read, "its rows", tuple(notes), tuple(unread))


def _opened(path: Path) -> Any:
    return parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False)


def _decoded(metadata: dict[bytes, bytes] | None) -> dict[str, Any]:
    return {
        k.decode(errors="replace"): v.decode(errors="replace") for k, v in (metadata or {}).items()
    }


def _values(column: Any) -> Any:
    """An empty cell is NaN."""
    return column.to_numpy(zero_copy_only=False)


def _read(path: Path, names: list[str], rows: Sequence[int], frames: range) -> Iterator[Samples]:
    wanted = [names[row] for row in rows]
    with _opened(path) as file:
        batches = file.iter_batches(HEAD_ROWS, columns=wanted, use_threads=False)
        pieces = (
            np.array([_values(batch[name]) for name in wanted], np.float32) for batch in batches
        )
        yield from recut(pieces, frames)
