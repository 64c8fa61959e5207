"""Bundles installed in the state folder, which take the place of the configured ones."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hi_edge.config.settings import Config
from hi_edge.errors import EdgeError
from hi_edge.store.folder import Connection
from hi_edge.store.records import read_meta
from hi_edge.store.writer import Store
from hi_inference.bundle import Kind, read_bundle
from hi_inference.errors import InferenceError
from hi_inference.evidence import gather
from hi_inference.models import Models, load_models
from hi_inference.operating_state import new_state
from hi_inference.record import Record
from hi_inference.signal import Signal

BUNDLE_FOLDER = "bundles"


class Installed(Record):
    """One installation. It holds until the config names another bundle than it went `over`."""

    kind: Kind
    id: str
    over: str | None = None


def bundle_path(folder: Path, bundle_id: str) -> Path:
    return folder / BUNDLE_FOLDER / f"{bundle_id}.bundle"


def read_installed(db: Connection) -> list[Installed]:
    """The installations that have not been rolled back, oldest first."""
    return [Installed.model_validate(each) for each in read_meta(db, "bundles", [])]


def configured_ids(config: Config) -> dict[Kind, str]:
    return {bundle.manifest.kind: bundle.id for bundle in map(read_bundle, config.models)}


def running_models(config: Config, folder: Path, installed: Sequence[Installed]) -> Models:
    """The configured models, each replaced by the latest installation of its kind."""
    configured = configured_ids(config)
    paths = {
        each.kind: bundle_path(folder, each.id)
        for each in installed
        if configured.get(each.kind) in (None, each.over)
    }
    others = [path for path in config.models if read_bundle(path).manifest.kind not in paths]
    return load_models([*paths.values(), *others])


def models_at_start(config: Config, store: Store, rate_hz: float | None) -> Models:
    """The models that a daemon starts with. Refuses those that do not fit the rate."""
    with store.reading() as db:
        installed = read_installed(db)
    try:
        models = running_models(config, store.folder, installed)
        if rate_hz:
            models.check_rate(rate_hz)
    except InferenceError as error:
        if not installed:
            raise
        raise EdgeError(f"{error} `hi-edge rollback` removes an installed bundle.") from error
    return models


def try_models(models: Models, rate_hz: float, measure_s: float) -> None:
    """Run the models on noise, as the daemon would. Refuse those that give no usable answer."""
    models.check_rate(rate_hz)
    random, frames = np.random.default_rng(0), round(rate_hz * min(measure_s, 1))

    def noise() -> Signal:
        return Signal(0.01 * random.standard_normal(frames, np.float32), rate_hz, None)

    try:
        first, second = (gather(each, models.health.features(each)) for each in (noise(), noise()))
        wear = models.health.judge(second, new_state(0, first).joined_by(first))
        novelty = models.faults.judge(noise()).novelty if models.faults else 0
        if not 0 <= wear.worst <= 1 or math.isnan(novelty):
            raise ValueError("its answer is not a number")
    except InferenceError:
        raise
    except Exception as error:  # a bundle can be wrong in any way, and must not end the daemon
        raise EdgeError(f"The bundle does not run ({error}). Export it again.") from error
