"""MATLAB files: versions 4 to 7 through SciPy. Version 7.3 is HDF5."""

import warnings
from collections.abc import Iterator
from contextlib import nullcontext
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import matlab

from hi_daq.formats import Contents, variables, version_of
from hi_daq.formats.variables import Array, Key, Variables, variables_in
from hi_daq.layout import Layout


def inspect(path: Path, layout: Layout) -> Contents:
    with path.open("rb") as file:
        is_hdf5 = file.read(4) == b"\x89HDF" or matlab.matfile_version(file)[0] == 2
    if is_hdf5:
        from hi_daq.formats import hdf5

        return variables.inspect("MATLAB 7.3", partial(hdf5.opened, path), layout)
    return variables.inspect("MATLAB", partial(_opened, path), layout)


def _opened(path: Path) -> nullcontext[Variables]:
    return nullcontext(_load(path, version_of(path)))


@lru_cache(maxsize=1)  # inspecting and reading both need the whole file, and inflating it is slow
def _load(path: Path, _version: tuple[int, ...]) -> Variables:
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        found = dict(_in_struct((), matlab.loadmat(file)))
        if any(isinstance(each, Array) and each.dtype.kind != "f" for each in found.values()):
            # MATLAB stores whole doubles as integers. Asking for the true types from the start
            # would turn complex numbers into real ones.
            typed = dict(_in_struct((), matlab.loadmat(file, mat_dtype=True)))
            found = {key: typed[key] for key in found if key in typed}
    return found


def _in_struct(outer: Key, fields: Any) -> Iterator[tuple[Key, Any]]:
    for name, value in fields.items():
        if name.startswith("__") or type(value) is not np.ndarray:
            continue
        if not (value.dtype.names or value.dtype.kind == "O"):
            yield from variables_in((*outer, name), value)
            continue
        for number, item in enumerate(value.ravel("F"), 1):  # structs or cells
            label = f"{name}({number})" if value.size > 1 else name
            if value.dtype.names:
                inner = dict(zip(value.dtype.names, item, strict=True))
                yield from _in_struct((*outer, label), inner)
            else:
                yield from _in_struct(outer, {label: item})
