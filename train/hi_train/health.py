"""The `default` health recipe: autoencoder, weak labels, classifier, with no human label.

These are the three steps of the self-supervised health index. The classifier also learns what no
life shows: that made-up damage on a healthy background is faulty, and that made-up speed, load,
knocks and hiss on the same background are not.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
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
from hi_train.health_examples import LIMITS_DB, SIGNS, Example, Stretch, machine_examples
from hi_train.health_labels import (
    ERROR_DB,
    FAULTY,
    FAULTY_ERROR,
    HEALTHY,
    Course,
    Labelled,
    read_course,
    rise_error,
    weak_labels,
)
from hi_train.lives import Life
from hi_train.progress import say, track

_EPOCHS = 24
_MACHINES_AN_EPOCH = 150  # so that a short training makes few examples, and a long one many
_REAL_MACHINES = 0.3
_REAL_EXAMPLES = 0.06
_BATCH = 256
_DRAWN = 4096
_PIECE = 1 << 14
_CLASSES = ("healthy", "faulty")

Predict = Callable[[Floats], Floats]
Table = tuple[NDArray[np.float16], Floats]


def train(
    lives: list[Life],
    out: Path,
    *,
    run_in_s: float | None,
    learn_s: float | None,
    seed: int,
    epochs: int | None,
) -> None:
    """Train on one life or many, and leave in `out` a report and all that `export` needs."""
    courses = [read_course(life, run_in_s, learn_s) for life in lives]
    _check_onset([course.rise.max() >= FAULTY_ERROR for course in courses], courses)
    from hi_train import health_networks
    from hi_train.fit import fit, predictor, save_weights

    epochs = epochs or _EPOCHS

    def healthy_starts(chance: np.random.Generator) -> Iterator[tuple[Floats, Floats]]:
        rows = np.vstack([chance.choice(each.start, _DRAWN // len(courses)) for each in courses])
        yield rows, rows

    coder = fit(
        health_networks.autoencoder,
        healthy_starts,
        name="autoencoder",
        epochs=epochs,
        seed=seed,
        run=out,
    )
    labelled = [_label(course, predictor(coder.model)) for course in courses]
    _check_onset([each.onset_s is not None for each in labelled], courses)
    real, held = _real(labelled)
    healthy, worn = zip(*(each.stretches() for each in labelled), strict=True)
    made = _made_up([*chain(*healthy)], [*chain(*worn)], epochs * _MACHINES_AN_EPOCH, seed)

    def examples(chance: np.random.Generator) -> Iterator[Table]:
        for rows in np.array_split(chance.permutation(len(made[0])), -(-len(made[0]) // _PIECE)):
            # As many from a short life or stretch as from a long one.
            count = round(_REAL_EXAMPLES * len(rows) / max(1, len(real)))
            picks = [(made, rows), *((t, chance.integers(len(t[0]), size=count)) for t in real)]
            inputs, targets = (np.concatenate([t[n][at] for t, at in picks]) for n in (0, 1))
            yield inputs, targets

    steps = round(epochs * len(made[0]) * (1 + _REAL_EXAMPLES) / _BATCH)
    classifier = fit(
        lambda: health_networks.classifier(steps),
        examples,
        name="classifier",
        epochs=epochs,
        seed=seed,
        batch_size=_BATCH,
        run=out,
    )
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
        calibration=made[0][:: -(-len(made[0]) // _DRAWN)],
        life_moments=np.vstack(moments),
    )
    training_data = {"lives": _summary(labelled), "seed": seed, "epochs": epochs}
    (out / "health.json").write_text(json.dumps(training_data))
    _write_report(
        out / "report.html",
        labelled,
        (faulty, _faulty(predictor(classifier.model), inputs)),
        {"autoencoder": coder.losses, "classifier": classifier.losses},
        predictor(classifier.model),
        predictor(health_networks.encoder(coder.model)),
    )


def export(run: Path) -> Bundle:
    """The int8 bundle of a run, scored against the weak labels of its held-out stretches."""
    from hi_train.fit import predictor, with_weights
    from hi_train.health_networks import classifier
    from hi_train.quantize import quantize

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


def _label(course: Course, reconstruct: Predict) -> Labelled:
    error = rise_error(reconstruct, course.rise)
    labelled = Labelled(course, error, weak_labels(error))
    if labelled.onset_s is None:
        say(f"Life {course.life.name} shows no onset of a fault, so it only teaches health.")
    return labelled


def _real(labelled: list[Labelled]) -> tuple[list[Table], Table]:
    """A table of each life's healthy examples and one of its faulty ones, and all held out."""
    tables, held = [], []
    for each in labelled:
        (inputs, targets), (taught, kept) = _table(list(each.examples())), each.parts
        chosen = (taught & (each.labels == label) for label in (HEALTHY, FAULTY))
        tables += [(inputs[rows], targets[rows]) for rows in chosen if rows.any()]
        held.append((inputs[kept], targets[kept]))
    inputs, targets = map(np.concatenate, zip(*held, strict=True))
    return tables, (inputs, targets)


def _made_up(healthy: list[Stretch], worn: list[Stretch], machines: int, seed: int) -> Table:
    """Each machine has a seed of its own, so the examples do not depend on the number of cores."""
    from joblib import Parallel, delayed

    real = _REAL_MACHINES * machines
    tables = Parallel(n_jobs=-1, return_as="generator")(
        delayed(_machine_table)(
            (seed, n),
            healthy[n % len(healthy)] if n < real else None,
            worn[n // 2 % len(worn)] if worn else None,
        )
        for n in range(machines)
    )
    inputs, targets = zip(*track(tables, "made-up machines", machines), strict=True)
    return np.concatenate(inputs), np.concatenate(targets)


def _machine_table(seed: Sequence[int], background: Stretch | None, worn: Stretch | None) -> Table:
    return _table(machine_examples(seed, background, worn))


def _table(examples: Sequence[Example]) -> Table:
    inputs, targets = zip(*examples, strict=True)
    return np.array(inputs, np.float16), np.array(targets, np.float32)


def _faulty(predict: Predict, inputs: NDArray[np.float16]) -> NDArray[np.bool_]:
    return np.asarray(predict(inputs.astype(np.float32)).max(axis=1) > 0.5)


def _summary(labelled: list[Labelled]) -> list[dict[str, str | float | None]]:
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
    labelled: list[Labelled],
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
