"""NumPy's .npy and .npz. What is pickled is never loaded, since that can run any code."""

import zipfile
from contextlib import nullcontext
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from hi_daq.formats import Contents, FormatError, variables, version_of
from hi_daq.formats.variables import Array, Variables, variables_in
from hi_daq.layout import Layout


def inspect(path: Path, layout: Layout) -> Contents:
    return variables.inspect("NumPy", partial(_opened, path), layout)


def _opened(path: Path) -> nullcontext[Variables]:
    return nullcontext(_load(path, version_of(path)))


@lru_cache(maxsize=1)  # an .npz must be inflated whole, for inspecting and for reading
def _load(path: Path, _version: tuple[int, ...]) -> Variables:
    found: Variables = {}
    pickled = False
    with path.open("rb") as file:
        zipped = file.read(2) == b"PK"
    with zipfile.ZipFile(path) if zipped else nullcontext() as archive:
        for name in archive.namelist() if archive else ["samples.npy"]:
            try:
                data = npy.read_array(archive.open(name)) if archive else npy.open_memmap(path, "r")
                found |= variables_in((name.removesuffix(".npy"),), np.asarray(data))
            except ValueError as error:
                if "object" not in str(error).lower():
                    raise
                pickled = True
    if pickled and not any(isinstance(each, Array) for each in found.values()):
        raise FormatError(
            "holds pickled Python objects, which are never loaded. Save plain arrays of numbers."
        )
    return found
