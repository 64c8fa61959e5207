"""HDF5, streamed through h5py, with the conventions by which MATLAB 7.3 uses it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from hi_daq.formats import Contents, variables
from hi_daq.formats.variables import Key, Variables, variables_in
from hi_daq.layout import Layout
from hi_daq.measurements import MIN_FRAMES

_NUMERIC = {"double", "single"} | {f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)}


def inspect(path: Path, layout: Layout) -> Contents:
    return variables.inspect("HDF5", partial(opened, path), layout, "/")


@contextmanager
def opened(path: Path) -> Iterator[Variables]:
    with h5py.File(path, "r") as root:
        yield dict(_in_item((), root, ()))


def _in_item(key: Key, item: Any, around: tuple[Any, ...]) -> Iterator[tuple[Key, Any]]:
    """An attribute is a setting of its dataset or group. A link may lead back to one `around`."""
    if item in around or {"MATLAB_sparse", "MATLAB_empty"} & item.attrs.keys():
        return
    for name in item.attrs:
        if (
            not name.startswith("MATLAB_")
            and (value := np.asarray(item.attrs[name])).size < MIN_FRAMES
        ):
            yield from variables_in((*key, name), value)
    kind = np.bytes_(item.attrs.get("MATLAB_class", "double")).decode()
    if isinstance(item, h5py.Group):
        for own, member in _members(key, item, kind):
            yield from _in_item(own, member, (*around, item))
    elif not isinstance(item, h5py.Dataset) or not item.size:
        return
    elif kind == "cell":
        for own, member in _elements(key, item):
            yield from _in_item(own, member, (*around, item))
    elif kind == "char":
        yield key, np.ravel(item).astype("<u2").tobytes().decode("utf-16-le", "replace")
    elif kind in _NUMERIC:
        yield from variables_in(key, item)


def _members(key: Key, group: Any, kind: str) -> Iterator[tuple[Key, Any]]:
    """Each field of an array of structs is a dataset of references, one for each struct."""
    for name in group:
        if name.startswith("#") or not isinstance(group.get(name, getlink=True), h5py.HardLink):
            continue
        member = group[name]
        refers = isinstance(member, h5py.Dataset) and h5py.check_ref_dtype(member.dtype)
        if kind == "struct" and refers and "MATLAB_class" not in member.attrs:
            yield from (((*own, name), each) for own, each in _elements(key, member))
        else:
            yield (*key, name), member


def _elements(key: Key, references: Any) -> Iterator[tuple[Key, Any]]:
    for number, reference in enumerate(np.ravel(references), 1):
        label = f"{key[-1]}({number})" if references.size > 1 else key[-1]
        yield (*key[:-1], label), references.file[reference]
