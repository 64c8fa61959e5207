"""From bundles to the models that run them."""

import pkgutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hi_inference.bundle import SHIPPED_BUNDLE, Bundle, read_bundle
from hi_inference.errors import InferenceError
from hi_inference.signal import check_rate
from hi_inference.verdicts import FaultModel, HealthModel

_RECIPES = {
    ("health", "default"): "hi_inference.health:BaselineHealth",
    ("health", "paper"): "hi_inference.paper_health:PaperHealth",
    ("faults", "default"): "hi_inference.faults:SpectralFaults",
    ("faults", "paper"): "hi_inference.paper_faults:PaperFaults",
}


@dataclass(frozen=True)
class Models:
    """A health model, and a fault model if a fault bundle was given."""

    health: HealthModel
    faults: FaultModel | None = None

    @property
    def bundles(self) -> list[Bundle]:
        return [model.bundle for model in (self.health, self.faults) if model]

    def check_rate(self, rate_hz: float) -> None:
        """Refuse a rate that the front end or a bundle does not fit."""
        check_rate(rate_hz)
        for bundle in self.bundles:
            bundle.check_rate(rate_hz)


def open_model(bundle: Bundle) -> Any:
    """The `HealthModel` or `FaultModel` that runs a bundle."""
    recipe = pkgutil.resolve_name(_RECIPES[bundle.manifest.kind, bundle.manifest.recipe])
    try:
        return recipe(bundle)
    except KeyError as error:
        raise InferenceError(
            f"The {bundle.manifest.kind} bundle is damaged: it lacks {error}. Export it again."
        ) from error


def load_models(paths: Iterable[Path] = ()) -> Models:
    """Load bundles. Each replaces only its own kind; the shipped health model is the default."""
    bundles: dict[str, Bundle] = {}
    for path in paths:
        bundle = read_bundle(path)
        if bundles.setdefault(bundle.manifest.kind, bundle) is not bundle:
            raise InferenceError(
                f"{path} is a second {bundle.manifest.kind} bundle. Give at most one of each kind."
            )
    health = open_model(bundles.get("health") or read_bundle(SHIPPED_BUNDLE))
    return Models(health, open_model(bundles["faults"]) if "faults" in bundles else None)
