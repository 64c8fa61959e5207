"""The first paper's recipe: an autoencoder, weak labels from its error, and a classifier."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hi_inference.bundle import Bundle, Manifest
from hi_inference.network import Network
from hi_inference.paper_health import WINDOW, Scaling
from hi_inference.record import Floats
from hi_inference.signal import decibels
from hi_train import report
from hi_train.errors import TrainError
from hi_train.lives import RecordedLife
from hi_train.paper_health.lives import (
    EPOCHS,
    Effort,
    SpooledLife,
    check_one_rate,
    check_wear,
    healthy_scaling,
    running_deviation,
    spool_life,
)
from hi_train.papers.spool import Numbers, spool_folder
from hi_train.progress import say

if TYPE_CHECKING:
    from hi_train.paper_health.training import LifeWithOnset

CLASSES = ("functional", "faulty")
_HELD_OUT_WINDOWS = 16_384
_CALIBRATION_WINDOWS = 2048


def train(
    lives: list[RecordedLife],
    out: Path,
    *,
    run_in_s: float | None,
    learn_s: float | None,
    seed: int,
    epochs: int | None,
    scaling: str = "range",
    change_point: str = "pelt",
) -> None:
    """Train on lives of one kind of machine. Several lives share one scale and one autoencoder."""
    check_one_rate(lives)
    with spool_folder(out) as folder:
        spooled = [spool_life(life, folder, run_in_s, learn_s) for life in lives]
        for life in spooled:
            check_wear(life)
        effort = Effort(epochs or EPOCHS, seed, checkpoints_in=out)
        _train(spooled, out, healthy_scaling(spooled, scaling), change_point, effort)


def export(run: Path) -> Bundle:
    """Convert both networks to int8, and score the classifier in each form on held-out windows."""
    manifest = Manifest.model_validate_json((run / "manifest.json").read_text())
    with np.load(run / "windows.npz") as saved:
        windows = dict(saved)

    from hi_train.fitting.fit import predictor, with_weights
    from hi_train.papers import networks
    from hi_train.papers.streamline import to_tflite

    models = {
        "autoencoder": with_weights(networks.autoencoder(), run / "autoencoder.npz"),
        "classifier": with_weights(networks.health_classifier(), run / "classifier.npz"),
    }
    tflite = {name: to_tflite(model, windows["calibration"]) for name, model in models.items()}
    forms: dict[str, Any] = {
        "float": predictor(models["classifier"]),
        "int8": Network(tflite["classifier"]),
    }
    scores = {
        form: _scores(classifier, windows["held_out"], windows["classes"])
        for form, classifier in forms.items()
    }
    return Bundle(manifest.model_copy(update={"scores": scores}), tflite, {})


def _train(
    lives: list[SpooledLife], out: Path, scaling: Scaling, method: str, effort: Effort
) -> None:
    from hi_train.fitting.fit import predictor, save_weights
    from hi_train.paper_health import training
    from hi_train.papers.networks import up_to_latent

    autoencoder = training.fit_autoencoder(lives, scaling, effort)
    errors = [training.error_curve(autoencoder.model, life, scaling) for life in lives]
    labelled = [
        training.LifeWithOnset(life, _weak_onset(life, curve, method))
        for life, curve in zip(lives, errors, strict=True)
    ]
    classifier = training.fit_classifier(labelled, scaling, effort)

    chance = np.random.default_rng(effort.seed)
    held_out, classes = _sample(labelled, scaling, _HELD_OUT_WINDOWS, chance, held_out=True)
    calibration, _ = _sample(labelled, scaling, _CALIBRATION_WINDOWS, chance, held_out=False)
    np.savez(out / "windows.npz", held_out=held_out, classes=classes, calibration=calibration)
    save_weights(autoencoder.model, out / "autoencoder.npz")
    save_weights(classifier.model, out / "classifier.npz")
    manifest = Manifest(
        kind="health",
        recipe="paper",
        rate_hz=lives[0].spool.rate_hz,
        window=WINDOW,
        scaling=scaling.model_dump(),
        classes=CLASSES,
        training_data={
            "seed": effort.seed,
            "epochs": effort.epochs,
            "change_point": method,
            "lives": [{"name": each.life.name, "onset": each.onset} for each in labelled],
        },
    )
    (out / "manifest.json").write_text(manifest.model_dump_json())

    names, shown = np.array(CLASSES), slice(None, None, 8)
    answers = names[predictor(classifier.model)(held_out).argmax(axis=1)]
    latent = predictor(up_to_latent(classifier.model))(held_out[shown])
    sections = [
        report.confusion("Held-out windows, by their weak label", names[classes], answers),
        report.embedding("The classifier's 100 neurons", latent, names[classes[shown]]),
        report.loss_curves(
            {"autoencoder": autoencoder.losses.training, "classifier": classifier.losses.training}
        ),
    ]
    for each, curve in zip(labelled, errors, strict=True):
        hi = training.hi_curve(classifier.model, each.life, scaling)
        sections += _life_curves(each, curve, hi)
    report.write_report(out / "report.html", "Health model, by the paper's recipe", sections)


def _weak_onset(life: SpooledLife, errors: Floats, method: str) -> int:
    onset = life.onset(decibels(errors), method)
    if onset is None:
        raise TrainError(
            f"Life {life.name} has no onset: the autoencoder's error does not rise and stay risen. "
            "Leave it out, or try another --change-point or --scaling."
        )
    life.check_onset(onset)
    say(f"{life.name}: initial fault at measurement {onset} of {len(errors)} (model-labelled)")
    return onset


def _sample(
    labelled: "Sequence[LifeWithOnset]",
    scaling: Scaling,
    count: int,
    chance: np.random.Generator,
    *,
    held_out: bool,
) -> tuple[Floats, Numbers]:
    share = -(-count // (2 * len(labelled)))
    drawn = [each.draw(scaling, share, chance, held_out=held_out) for each in labelled]
    inputs, classes = map(np.concatenate, zip(*drawn, strict=True))
    return inputs, classes


def _scores(classifier: Callable[[Any], Any], inputs: Floats, classes: Numbers) -> dict[str, float]:
    """The share of windows on the right side, and the mean probability of the right class."""
    chances = classifier(inputs)
    right = (chances / chances.sum(axis=1, keepdims=True))[np.arange(len(classes)), classes]
    return {
        "window_accuracy": float(np.mean(chances.argmax(axis=1) == classes)),
        "hi_agreement": float(right.mean()),
    }


def _life_curves(labelled: "LifeWithOnset", errors: Floats, hi: Floats) -> list[report.Html]:
    life, after = labelled.life, slice(labelled.life.learn_to, None)
    marks = {"weak initial fault": life.hours[labelled.onset]}
    error = {"autoencoder": (life.hours, errors)}
    health = {"HI": (life.hours, hi), "RSD": (life.hours[after], running_deviation(hi[after]))}
    return [
        report.curves(
            f"{life.name}: deterioration", error, "hours", "error", marks=marks, log=True
        ),
        report.curves(f"{life.name}: health index", health, "hours", "", marks=marks),
    ]
