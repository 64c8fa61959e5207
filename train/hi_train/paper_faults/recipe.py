"""The second paper's recipe: a triplet encoder, an SVM, and OPTICS's outliers as novel faults."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hi_inference.bundle import Bundle, Manifest
from hi_inference.network import Network
from hi_inference.paper_faults import WINDOW, Decision
from hi_inference.record import Floats
from hi_train import report
from hi_train.errors import TrainError
from hi_train.paper_faults.recordings import SpooledRecordings, check_classes, spool_recordings
from hi_train.papers.schedule import Schedule
from hi_train.papers.spool import Numbers, spool_folder
from hi_train.recordings import Recording

if TYPE_CHECKING:
    from hi_train.fitting.fit import Examples, Fitted

EPOCHS = 100
EPOCH_WINDOWS = 20_000
"""About the paper's training set. From more data, each epoch draws that many afresh."""

# The paper's table 2.
SVM = {"C": 1.67, "gamma": 0.046}
MIN_SAMPLES = 10
EPSILON = 0.08

_KEPT_WINDOWS = 4096
_CALIBRATION_WINDOWS = 1024
_CORE_SHARE = 0.95


def train(recordings: list[Recording], out: Path, *, seed: int, epochs: int | None) -> None:
    """Train on the first four fifths of each recording, and score on the rest."""
    check_classes(recordings)
    if len(rates := sorted({recording.open().rate_hz for recording in recordings})) > 1:
        raise TrainError(
            f"The recordings have different rates, {rates[0]:g} and {rates[-1]:g} Hz, and the "
            "paper's encoder fits one. List one rate only, or use the default recipe."
        )
    with spool_folder(out) as folder:
        data = spool_recordings(recordings, folder)
        known, held_out = np.flatnonzero(~data.held_out), np.flatnonzero(data.held_out)
        data.deviation(known)

        from hi_train.fitting.fit import predictor, save_weights
        from hi_train.papers.networks import triplet_encoder

        schedule = Schedule(epochs or EPOCHS, seed, checkpoints_in=out)
        fitted = fit_network("encoder", triplet_encoder, data, known, schedule)
        manifest, windows = describe(data, known, held_out, seed)
    listed = [{"file": each.path.name, "label": each.label} for each in recordings]
    trained = {"seed": seed, "epochs": schedule.epochs, "recordings": listed}
    manifest = manifest.model_copy(update={"training_data": trained})
    save_weights(fitted.model, out / "encoder.npz")
    np.savez(out / "windows.npz", **windows)
    (out / "manifest.json").write_text(manifest.model_dump_json())
    _report(out, predictor(fitted.model), manifest, windows, fitted.losses.training)


def export(run: Path) -> Bundle:
    manifest = Manifest.model_validate_json((run / "manifest.json").read_text())
    with np.load(run / "windows.npz") as saved:
        windows = dict(saved)

    from hi_train.fitting.fit import with_weights
    from hi_train.papers.networks import triplet_encoder

    return to_bundle(with_weights(triplet_encoder(), run / "encoder.npz"), manifest, windows)


def fit_network(
    name: str,
    build: Callable[[], Any],
    data: SpooledRecordings,
    known: Numbers,
    schedule: Schedule,
    examples: Callable[[Floats, Numbers], "Examples"] = lambda *both: both,
) -> "Fitted":
    """Train on those measurements. `examples` makes inputs and targets of windows and classes."""
    from hi_train.fitting.fit import fit

    deviation, classes = data.deviation(known), np.unique(data.labels[known])

    owners = data.recording[known]
    divided = [schedule.divide(known[owners == number]) for number in np.unique(owners)]
    trained, aside = map(np.concatenate, zip(*divided, strict=True))

    def draw(numbers: Numbers, chance: np.random.Generator) -> "Examples":
        inputs, owners = data.draw(numbers, deviation, EPOCH_WINDOWS, chance)
        return examples(inputs, np.searchsorted(classes, data.labels[owners]))

    return fit(
        build,
        lambda chance: [draw(trained, chance)],
        name=name,
        epochs=schedule.epochs,
        seed=schedule.seed,
        run=schedule.checkpoints_in,
        source=data.spool.path.name,
        validation=draw(aside, np.random.default_rng(schedule.seed)) if len(aside) else None,
    )


def describe(
    data: SpooledRecordings, known: Numbers, held_out: Numbers, seed: int
) -> tuple[Manifest, dict[str, Any]]:
    """All that export needs beside the encoder: a manifest, and some windows of each class."""
    deviation, classes = data.deviation(known), np.unique(data.labels[known])
    chance, share = np.random.default_rng(seed), _KEPT_WINDOWS // len(classes)
    windows = {}
    for side, numbers in {"known": known, "held_out": held_out}.items():
        drawn = [
            data.draw(numbers[data.labels[numbers] == name], deviation, share, chance)
            for name in classes
        ]
        windows[side], owners = map(np.concatenate, zip(*drawn, strict=True))
        windows[f"{side}_classes"] = np.searchsorted(classes, data.labels[owners])
    manifest = Manifest(
        kind="faults",
        recipe="paper",
        rate_hz=data.spool.rate_hz,
        window=WINDOW,
        scaling={"deviation": deviation},
        classes=tuple(classes.tolist()),
    )
    return manifest, windows


def to_bundle(model: Any, manifest: Manifest, windows: dict[str, Any]) -> Bundle:
    """Convert the encoder. The SVM and the core points are fitted to the form that they serve."""
    from hi_train.fitting.fit import predictor
    from hi_train.papers.streamline import to_tflite

    known = windows["known"]
    tflite = to_tflite(model, known[:: -(-len(known) // _CALIBRATION_WINDOWS)])
    scores = {}
    forms: dict[str, Any] = {"float": predictor(model), "int8": Network(tflite)}
    for form, encoder in forms.items():
        arrays, thresholds = fit_decision(encoder(known), windows["known_classes"])
        decision = Decision(arrays, thresholds, len(manifest.classes))
        numbers, _ = decision.windows(encoder(windows["held_out"]))
        scores[form] = {"window_accuracy": float(np.mean(numbers == windows["held_out_classes"]))}
    manifest = manifest.model_copy(update={"scores": scores, "thresholds": thresholds})
    return Bundle(manifest, {"encoder": tflite}, arrays)


def fit_decision(embeddings: Floats, classes: Numbers) -> tuple[dict[str, Any], dict[str, float]]:
    """The arrays and thresholds of a `Decision`, from the known data.

    The paper's epsilon suits its own, tight clusters. Where most of the known data would be
    outliers under it, every measurement would be a false alarm, so there it is widened.
    """
    from sklearn.neighbors import NearestNeighbors
    from sklearn.svm import SVC

    reach = NearestNeighbors().fit(embeddings).kneighbors(embeddings, MIN_SAMPLES)[0][:, -1]
    epsilon = max(EPSILON, *(np.quantile(reach[classes == n], _CORE_SHARE) for n in set(classes)))
    svm = SVC(**SVM).fit(embeddings, classes)
    # scikit-learn packs each vector's weights against the other classes, and flips a lone pair.
    owners, sign = classes[svm.support_], -1 if len(svm.classes_) == 2 else 1
    weights = [
        np.select([owners == first, owners == second], svm.dual_coef_[[second - 1, first]])
        for first, second in zip(*np.triu_indices(len(svm.classes_), 1), strict=True)
    ]
    arrays = {
        "support": svm.support_vectors_,
        "weights": sign * np.transpose(weights),
        "intercepts": sign * svm.intercept_,
        "cores": embeddings[reach <= epsilon],
    }
    return arrays, {"gamma": SVM["gamma"], "epsilon": float(epsilon)}


def _report(
    out: Path,
    encoder: Callable[[Floats], Floats],
    manifest: Manifest,
    windows: dict[str, Any],
    losses: list[float],
) -> None:
    arrays, thresholds = fit_decision(encoder(windows["known"]), windows["known_classes"])
    embeddings = encoder(windows["held_out"])
    numbers, distances = Decision(arrays, thresholds, len(manifest.classes)).windows(embeddings)
    names = np.array(manifest.classes)
    truth = names[windows["held_out_classes"]]
    sections = [
        report.paragraph(
            f"Of {len(truth)} held-out windows, {np.mean(names[numbers] == truth):.1%} are named "
            f"rightly, and {np.mean(distances > 1):.1%} are outliers at an epsilon of "
            f"{thresholds['epsilon']:.3g}. A measurement is novel if most of its windows are."
        ),
        report.confusion("Held-out windows", truth, names[numbers]),
        report.embedding("Their embedding", embeddings, truth),
        report.loss_curves({"encoder": losses}),
    ]
    report.write_report(out / "report.html", "Fault model, by the paper's recipe", sections)
