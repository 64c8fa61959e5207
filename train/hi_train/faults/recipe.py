"""The default fault recipe: a triplet encoder on spectra, within calibrated regions."""

import json
from collections.abc import Iterator
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hi_inference.bundle import Bundle, Manifest
from hi_inference.fault_features import FEATURES
from hi_inference.faults import Classifier, Regions, embed, encoder_input
from hi_inference.network import Network
from hi_inference.record import Floats
from hi_inference.signal import window_for
from hi_inference.verdicts import HEALTHY
from hi_train import report
from hi_train.faults.examples import HELD_OUT, Examples, Legend, read_examples
from hi_train.faults.regions import draw, fit_regions, too_wide
from hi_train.progress import say
from hi_train.recordings import Recording

_EPOCHS = 20
_ROWS_AN_EPOCH = 4096
_CALIBRATION_ROWS = 2000
_ROWS_AT_ONCE = 1024
_MARGIN = 0.8


def train(recordings: list[Recording], out: Path, *, seed: int, epochs: int | None) -> None:
    """Train on the first four fifths of each recording, and score on the rest."""
    examples, legend = read_examples(recordings)
    if HEALTHY not in legend.classes:
        say(f"No recording has the label `{HEALTHY}`, so a healthy machine will raise an alarm.")
    known = examples.where(examples.fold != HELD_OUT)
    held_out = examples.where(examples.fold == HELD_OUT)
    regions = fit_regions(known, legend.classes)
    for name in too_wide(regions[-1], legend.classes):
        say(
            f"{name!r} varies so much that unknown faults may be taken for it. "
            "Add recordings of it, and check that they all have the right label."
        )
    longest = known.where(known.length == known.length.max())
    centre = regions[-1].centres.mean(axis=0)

    from hi_train.fitting.fit import fit, predictor

    def epoch(chance: np.random.Generator) -> Iterator[tuple[Floats, NDArray[np.intp]]]:
        features, labels = _mixture(known, regions[-1], chance)
        yield encoder_input(features, centre), labels

    fitted = fit(_encoder, epoch, name="encoder", epochs=epochs or _EPOCHS, seed=seed, run=out)
    encoder = predictor(fitted.model)
    embeddings = embed(encoder, longest.features, centre)
    arrays: dict[str, Any] = {
        field.name: np.array([getattr(each, field.name) for each in regions])
        for field in fields(Regions)
    } | {
        "input_centre": centre,
        "prototypes": np.array(
            [embeddings[longest.label == n].mean(axis=0) for n in range(len(legend.classes))]
        ),
    }
    chosen = np.random.default_rng(seed).permutation(len(known.label))[:_CALIBRATION_ROWS]
    np.savez(out / "encoder.npz", *fitted.model.get_weights())
    np.savez(out / "arrays.npz", **arrays)
    np.savez(out / "held_out.npz", **asdict(held_out))
    np.save(out / "calibration.npy", encoder_input(known.features[chosen], centre))
    (out / "manifest.json").write_text(_manifest(recordings, legend, seed).model_dump_json())
    _report(out, Classifier(arrays, encoder), held_out, legend, fitted.losses.training)


def export(run: Path) -> Bundle:
    """Convert the encoder to int8, and score the whole decision with each encoder."""
    manifest = Manifest(**json.loads((run / "manifest.json").read_text()))
    arrays, weights, held_out = (
        _load(run / f"{name}.npz") for name in ("arrays", "encoder", "held_out")
    )

    from hi_train.fitting.fit import predictor
    from hi_train.fitting.quantize import quantize

    model = _encoder()
    model.set_weights(list(weights.values()))
    tflite = quantize(model, np.load(run / "calibration.npy"))
    scores = {
        name: _scores(Classifier(arrays, encoder), Examples(**held_out))
        for name, encoder in (("float", predictor(model)), ("int8", Network(tflite)))
    }
    return Bundle(manifest.model_copy(update={"scores": scores}), {"encoder": tflite}, arrays)


def _encoder() -> Any:
    """Its output is scaled to unit length outside, which int8 would do coarsely."""
    from hi_train.fitting.backend import keras
    from hi_train.fitting.triplet import semi_hard_triplet_loss

    def loss(labels: Any, embeddings: Any) -> Any:
        return semi_hard_triplet_loss(labels, keras.ops.normalize(embeddings), _MARGIN)

    layers = keras.layers
    model = keras.Sequential(
        [keras.Input((FEATURES,)), layers.Dense(64, activation="relu"), layers.Dense(16)]
    )
    model.compile(keras.optimizers.Adam(2e-3), loss)
    return model


def _mixture(
    known: Examples, regions: Regions, chance: np.random.Generator
) -> tuple[Floats, NDArray[np.intp]]:
    """As many rows of each class: half recorded, and half drawn from its region."""
    numbers = np.arange(len(regions.centres))
    count = -(-_ROWS_AN_EPOCH // (2 * len(numbers)))
    recorded = [chance.choice(known.features[known.label == number], count) for number in numbers]
    features = np.concatenate([recorded, draw(regions, count, chance)], axis=1)
    return features.reshape(-1, FEATURES), numbers.repeat(2 * count)


def _answers(classifier: Classifier, examples: Examples) -> NDArray[np.intp]:
    answers = np.empty_like(examples.label)
    for length in np.unique(examples.length):
        every = np.flatnonzero(examples.length == length)
        for rows in np.array_split(every, -(-len(every) // _ROWS_AT_ONCE)):
            answers[rows], _ = classifier(examples.features[rows], length)
    return answers


def _scores(classifier: Classifier, held_out: Examples) -> dict[str, float]:
    """The share named rightly, where novel is wrong: of the longest stretches, and of all."""
    right = _answers(classifier, held_out) == held_out.label
    return {
        "accuracy": float(right[held_out.length == held_out.length.max()].mean()),
        "accuracy_at_all_lengths": float(right.mean()),
    }


def _manifest(recordings: list[Recording], legend: Legend, seed: int) -> Manifest:
    return Manifest(
        kind="faults",
        recipe="default",
        rate_hz=legend.rates_hz[0],
        other_rates_hz=legend.rates_hz[1:],
        window=window_for(legend.rates_hz[0]),
        scaling={"top_hz": legend.top_hz, "stretch_frames": legend.stretch_frames},
        classes=legend.classes,
        thresholds={"novelty": 1.0},
        training_data={
            "seed": seed,
            "recordings": [
                {"file": each.path.name, "label": each.label, "condition": each.condition}
                for each in recordings
            ],
        },
    )


def _report(
    out: Path, classifier: Classifier, held_out: Examples, legend: Legend, losses: list[float]
) -> None:
    longest = held_out.where(held_out.length == held_out.length.max())
    names = np.array([*legend.classes, "(novel)"])
    truth, answers = names[longest.label], names[_answers(classifier, longest)]
    summary = (
        f"{np.mean(truth == answers):.1%} of {len(truth)} held-out stretches of "
        f"{legend.stretch_frames[-1] / legend.rates_hz[0]:.2g} s are named rightly, from the band "
        f"up to {legend.top_hz:g} Hz."
    )
    say(summary)
    classes = [
        {"class": name, "named rightly": np.mean(answers[truth == name] == name), "limit": limit}
        for name, limit in zip(legend.classes, classifier.regions[-1].limits, strict=True)
    ]
    embeddings = classifier.embed(longest.features)
    sections = [
        report.paragraph(summary),
        report.table("Classes, with the limit of each region in standard deviations", classes),
        report.confusion("Held-out stretches", truth.tolist(), answers.tolist()),
        report.embedding("Their embedding", embeddings, truth),
        report.loss_curves({"encoder": losses}),
    ]
    report.write_report(out / "report.html", "Fault model", sections)


def _load(path: Path) -> dict[str, Any]:
    with np.load(path) as arrays:
        return dict(arrays)
