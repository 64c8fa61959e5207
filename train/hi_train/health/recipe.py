"""The `default` health recipe: autoencoder, weak labels, classifier, with no human label.

These are the three steps of the self-supervised health index. The classifier also learns what no
life shows: that made-up damage on a healthy background is faulty, and that made-up speed, load,
knocks and hiss on the same background are not.
"""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hi_inference.bundle import Bundle, Manifest
from hi_inference.contrast import FEATURE_SET, REACH
from hi_inference.network import Network
from hi_inference.record import Floats
from hi_inference.remaining_life import life_moments
from hi_train import report
from hi_train.errors import TrainError
from hi_train.health.classifier import FIRST_STAGE, first_stage, second_stage
from hi_train.health.labels import (
    ERROR_DB,
    FAULTY_ERROR,
    Course,
    LabelledCourse,
    read_course,
    rise_error,
    weak_labels,
)
from hi_train.health.targets import LIMITS_DB, SIGNS
from hi_train.lives import RecordedLife
from hi_train.progress import say

_EPOCHS = 5
_CODER_EPOCHS = 20
_DRAWN = 4096
_CLASSES = ("healthy", "faulty")

Predict = Callable[[Floats], Floats]


def train(
    lives: list[RecordedLife],
    out: Path,
    *,
    run_in_s: float | None,
    learn_s: float | None,
    seed: int,
    epochs: int | None,
    from_scratch: bool = False,
) -> None:
    """Train on one life or many, and leave in `out` a report and all that `export` needs."""
    courses = [read_course(life, run_in_s, learn_s) for life in lives]
    _check_onset([course.rise.max() >= FAULTY_ERROR for course in courses], courses)
    from hi_train.fitting.fit import fit, predictor, save_weights
    from hi_train.health import networks

    epochs = epochs or _EPOCHS

    def healthy_starts(chance: np.random.Generator) -> Iterator[tuple[Floats, Floats]]:
        rows = np.vstack([chance.choice(each.start, _DRAWN // len(courses)) for each in courses])
        yield rows, rows

    coder = fit(
        networks.autoencoder,
        healthy_starts,
        name="autoencoder",
        epochs=_CODER_EPOCHS,
        seed=seed,
        run=out,
    )
    labelled = [_label(course, predictor(coder.model)) for course in courses]
    _check_onset([each.onset_s is not None for each in labelled], courses)
    start = first_stage(out, seed) if from_scratch else FIRST_STAGE
    classifier, held, calibration = second_stage(labelled, start, out, seed, epochs)
    save_weights(classifier.model, out / "classifier.npz")
    moments = [
        life_moments(each.course.running_s, each.course.severity_db, each.onset_s)
        for each in labelled
        if each.onset_s is not None
    ]
    inputs, targets = held
    faulty = targets[:, -1] == 1
    np.savez(
        out / "health.npz",
        held=inputs,
        faulty=faulty,
        calibration=calibration,
        life_moments=np.vstack(moments),
    )
    training_data = {"lives": _summary(labelled), "seed": seed, "epochs": epochs}
    (out / "health.json").write_text(json.dumps(training_data))
    _write_report(
        out / "report.html",
        labelled,
        (faulty, _faulty(predictor(classifier.model), inputs)),
        {"autoencoder": coder.losses.training, "classifier": classifier.losses.training},
        predictor(classifier.model),
        predictor(networks.encoder(coder.model)),
    )


def export(run: Path) -> Bundle:
    """The int8 bundle of a run, scored against the weak labels of its held-out stretches."""
    from hi_train.fitting.fit import predictor, with_weights
    from hi_train.fitting.quantize import quantize
    from hi_train.health.networks import classifier

    training_data = json.loads((run / "health.json").read_text())
    with np.load(run / "health.npz") as stored:
        arrays = dict(stored)
    model = with_weights(classifier(), run / "classifier.npz")
    calibration = arrays["calibration"]
    calibration[0, 0, :2] = -REACH, REACH
    tflite = quantize(model, calibration)
    scores = {
        name: {"accuracy": float(np.mean(_faulty(predict, arrays["held"]) == arrays["faulty"]))}
        for name, predict in (("float", predictor(model)), ("int8", Network(tflite)))
    }
    manifest = Manifest(
        format_version=2,
        kind="health",
        recipe="default",
        scaling={"features": FEATURE_SET},
        classes=SIGNS,
        thresholds={"faulty_error": FAULTY_ERROR * ERROR_DB, **LIMITS_DB},
        training_data=training_data,
        scores=scores,
    )
    return Bundle(manifest, {"classifier": tflite}, {"life_moments": arrays["life_moments"]})


def _check_onset(found: list[bool], courses: list[Course]) -> None:
    if not any(found):
        names = ", ".join(course.life.name for course in courses)
        raise TrainError(
            f"There is no onset of a fault in {names}: the spectrum never stays clearly above its "
            "baseline. Add a life that ends in a failure, or shorten --run-in and --learn if the "
            "fault began during them."
        )


def _label(course: Course, reconstruct: Predict) -> LabelledCourse:
    error = rise_error(reconstruct, course.rise)
    labelled = LabelledCourse(course, error, weak_labels(error))
    if labelled.onset_s is None:
        say(f"Life {course.life.name} shows no onset of a fault, so it only teaches health.")
    return labelled


def _faulty(predict: Predict, inputs: NDArray[np.float16]) -> NDArray[np.bool_]:
    return np.asarray(predict(inputs.astype(np.float32)).max(axis=1) > 0.5)


def _summary(labelled: list[LabelledCourse]) -> list[dict[str, str | float | None]]:
    return [
        {
            "life": each.course.life.name,
            "onset_s": each.onset_s,
            "end_s": round(each.course.running_s[-1], 3),
        }
        for each in labelled
    ]


def _write_report(
    path: Path,
    labelled: list[LabelledCourse],
    held: tuple[NDArray[np.bool_], NDArray[np.bool_]],
    losses: dict[str, list[float]],
    predict: Predict,
    encode: Predict,
) -> None:
    truth, answers = ([_CLASSES[int(faulty)] for faulty in flags] for flags in held)
    rises = np.vstack([each.course.rise for each in labelled])
    names = [(*_CLASSES, "unsure")[label] for each in labelled for label in each.labels]
    sections = [
        report.table("Lives and their model-labelled onsets", _summary(labelled)),
        report.loss_curves(losses),
        report.confusion("Held-out stretches against their weak labels", truth, answers),
        report.embedding("The autoencoder's latent", encode(rises), names),
    ]
    for each in labelled:
        hours = each.course.running_s / 3600
        healthy = 1 - predict(np.array(list(each.contrasts()))).max(axis=1)
        lines = {"autoencoder error": (hours, each.error), "chance of health": (hours, healthy)}
        marks = None if each.onset_s is None else {"onset": each.onset_s / 3600}
        sections.append(report.curves(each.course.life.name, lines, "hours", "", marks=marks))
    report.write_report(path, "Health index, default recipe", sections)
