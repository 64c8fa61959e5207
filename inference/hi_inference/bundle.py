"""A bundle: one zip file with a JSON manifest, plain `.tflite` networks and `.npy` arrays."""

import hashlib
import io
import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from hi_inference.errors import InferenceError
from hi_inference.record import Record

FORMAT_VERSION = 2
"""The newest that is read. A bundle states the oldest that it fits, so that older boxes run it."""

SHIPPED_BUNDLE = Path(__file__).with_name("shipped-health.bundle")
MAX_BUNDLE_BYTES = 256 * 2**20
_MANIFEST = "manifest.json"
_RATE_TOLERANCE = 0.005

Kind = Literal["health", "faults"]
Recipe = Literal["default", "paper"]


class Manifest(Record):
    """What a bundle holds, what it was trained on and how well it did.

    Attributes:
        rate_hz: The rate that the model fits, or None if it fits every supported rate.
        other_rates_hz: Further rates among the training recordings, which it fits too.
        window: Samples in a window, or None if that follows from the rate.
        scores: `float` and `int8`, each mapping a measure's name to a share from 0 to 1,
            on held-out data.
    """

    format_version: int = 1
    kind: Kind
    recipe: Recipe
    rate_hz: float | None = None
    other_rates_hz: tuple[float, ...] = ()
    window: int | None = None
    scaling: dict[str, Any] = {}
    classes: tuple[str, ...] = ()
    thresholds: dict[str, float] = {}
    training_data: dict[str, Any] = {}
    scores: dict[str, dict[str, float]] = {}


@dataclass(frozen=True)
class Bundle:
    """A manifest with its networks and arrays, each by its name without the ending."""

    manifest: Manifest
    networks: Mapping[str, bytes]
    arrays: Mapping[str, NDArray[Any]]

    @cached_property
    def id(self) -> str:
        """Names the contents: equal bundles have equal ids."""
        return _checksum(self._members()[_MANIFEST])[:12]

    def check_rate(self, rate_hz: float) -> None:
        """Refuse a signal that the model was not made for."""
        own = self.manifest.rate_hz
        if own is not None and not any(
            math.isclose(fit_hz, rate_hz, rel_tol=_RATE_TOLERANCE)
            for fit_hz in (own, *self.manifest.other_rates_hz)
        ):
            raise InferenceError(
                f"The {self.manifest.kind} bundle was trained at {own:g} Hz, but the signal's "
                f"rate is {rate_hz:g} Hz. Record at {own:g} Hz, or train a bundle at this rate."
            )

    def write(self, path: Path) -> None:
        """Equal bundles give equal files."""
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in self._members().items():
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)

    def _members(self) -> dict[str, bytes]:
        members = {f"{name}.tflite": data for name, data in sorted(self.networks.items())}
        for name, array in sorted(self.arrays.items()):
            buffer = io.BytesIO()
            np.save(buffer, array, allow_pickle=False)
            members[f"{name}.npy"] = buffer.getvalue()
        checksums = {name: _checksum(data) for name, data in members.items()}
        manifest = self.manifest.model_dump(mode="json") | {"checksums": checksums}
        return {_MANIFEST: json.dumps(manifest, indent=1).encode()} | members


def read_bundle(path: Path) -> Bundle:
    """Read a bundle and check it against its checksums."""
    try:
        with zipfile.ZipFile(path) as archive:
            return _unpack(archive, path)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InferenceError(
            f"Cannot read the bundle {path}: {error.strerror}. "
            "Give the file that `hi-train export-tflite` wrote."
        ) from error
    except ValidationError as error:
        first = error.errors()[0]
        raise _damaged(path, f"its manifest's {first['loc']}: {first['msg']}") from error
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
        *(KeyError, ValueError, TypeError, AttributeError),
    ) as error:
        raise _damaged(path, str(error)) from error


def _unpack(archive: zipfile.ZipFile, path: Path) -> Bundle:
    if sum(member.file_size for member in archive.infolist()) > MAX_BUNDLE_BYTES:
        raise InferenceError(
            f"The bundle {path} unpacks to more than the limit of {MAX_BUNDLE_BYTES >> 20} MB. "
            "Train a smaller model."
        )
    fields = json.loads(archive.read(_MANIFEST))
    if fields["format_version"] > FORMAT_VERSION:
        raise InferenceError(
            f"The bundle {path} has format {fields['format_version']}, and this hi-edge reads "
            f"up to {FORMAT_VERSION}. Upgrade hi-edge."
        )
    networks, arrays = {}, {}
    for name, checksum in fields["checksums"].items():
        data = archive.read(name)
        if _checksum(data) != checksum:
            raise _damaged(path, f"{name} does not match its checksum")
        stem, _, ending = name.rpartition(".")
        if ending == "tflite":
            networks[stem] = data
        else:
            arrays[stem] = np.load(io.BytesIO(data), allow_pickle=False)
    return Bundle(Manifest.model_validate(fields), networks, arrays)


def _damaged(path: Path, cause: str) -> InferenceError:
    return InferenceError(
        f"The bundle {path} is damaged or is no bundle ({cause}). Copy or export it again."
    )


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
