"""The second paper's five feature spaces, each classified and clustered. One call is one run."""

import tempfile
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.cluster import OPTICS, KMeans
from sklearn.manifold import TSNE
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from hi_inference.bundle import Bundle
from hi_inference.models import open_model
from hi_inference.record import Floats
from hi_inference.signal import Signal
from hi_train.faults import recipe as faults
from hi_train.fitting.convergence import Losses
from hi_train.paper_faults import recipe as paper_faults
from hi_train.paper_faults.recordings import MEASURE_S, SpooledRecordings, halves
from hi_train.papers.schedule import Schedule
from hi_train.papers.spool import Numbers
from hi_train.recordings import Recording

SPACES = ("FFT", "AE_FFT", "AE", "CLE", "TE")
_DRAWN = ("AE", "CLE", "TE")
_BASELINE_SVM = {"C": 5.99, "gamma": 0.001}
_PERPLEXITY = 100
_MOST_CLUSTERS = 20
_MOST_DRAWN = 1200
_SILHOUETTE_POINTS = 2000


@dataclass(frozen=True)
class Selection:
    """Measurements to train on, the test set T, and the withheld set Tp."""

    known: Numbers
    test: Numbers
    withheld: Numbers


@dataclass(frozen=True)
class Space:
    """What one feature space shows.

    Attributes:
        scores: A row of table 4 or 5.
        plane: The columns of a t-SNE figure, for the spaces that the paper draws.
        verdicts: The measurements' scores through the int8 bundle, for the triplet encoder.
    """

    scores: dict[str, float]
    plane: dict[str, Any] | None
    verdicts: dict[str, float] | None


def examine(
    space: str,
    data: SpooledRecordings,
    selection: Selection,
    epsilon: float,
    schedule: Schedule,
    most_windows: int,
) -> tuple[Space, Losses]:
    """Train one space on the known data. T and Tp get about as many windows, as in the paper."""
    seed = schedule.seed
    chance, deviation = np.random.default_rng(seed), data.deviation(selection.known)
    known, known_owners = data.draw(selection.known, deviation, 4 * most_windows, chance)
    test, test_owners = data.draw(selection.test, deviation, most_windows, chance)
    withheld, withheld_owners = data.draw(selection.withheld, deviation, len(test), chance)
    inputs = np.concatenate([test, withheld])
    truth = data.labels[np.concatenate([test_owners, withheld_owners])]
    classes, in_test = np.unique(data.labels[selection.known]), np.arange(len(truth)) < len(test)

    from hi_train.fitting.fit import predictor

    model, losses, encode = _train(space, data, selection.known, len(classes), schedule)
    features = encode(inputs)
    if space == "CLE":
        answers = classes[predictor(model)(inputs).argmax(axis=1)]
    else:
        # The baselines' gamma suits features of unit variance. On a raw FFT, every kernel is 0.
        baseline = make_pipeline(StandardScaler(), SVC(**_BASELINE_SVM))
        svm = SVC(**paper_faults.SVM) if space == "TE" else baseline
        answers = svm.fit(encode(known), data.labels[known_owners]).predict(features)
    if space in ("AE", "CLE"):
        features = features / np.abs(features).mean(axis=0).clip(min=1e-12)

    right = answers == truth
    scores = {"acc T": right[in_test].mean(), "acc Tp": right[~in_test].mean()}
    clusters = {}
    for method, cluster in {
        "OPTICS": partial(_optics, epsilon=epsilon if space == "TE" else None),
        "k-means": partial(_k_means, least=len(classes), seed=seed),
    }.items():
        for name, rows in {"T": in_test, "T+Tp": np.ones_like(in_test)}.items():
            clusters[method] = cluster(features[rows])
            agreement = _agreement(truth[rows], clusters[method])
            scores |= {f"{method} {name} {key}": value for key, value in agreement.items()}
    outliers = clusters["OPTICS"] < 0
    scores |= {"outliers T": outliers[in_test].mean(), "outliers Tp": outliers[~in_test].mean()}
    scores["silhouette"] = _silhouette(features, truth, seed)

    plane = verdicts = None
    if space in _DRAWN:
        shown = slice(None, None, -(-len(truth) // _MOST_DRAWN))
        tsne = TSNE(perplexity=min(_PERPLEXITY, len(truth[shown]) / 3), random_state=seed)
        x, y = tsne.fit_transform(features[shown]).T
        columns = {"set": np.where(in_test, "T", "Tp"), "label": truth, **clusters}
        plane = {"x": x, "y": y} | {name: column[shown] for name, column in columns.items()}
    if space == "TE":
        described = paper_faults.describe(data, selection.known, selection.test, seed)
        sides = [
            zip(data.labels[numbers], data.spool.signals(numbers), strict=True)
            for numbers in (selection.test, selection.withheld)
        ]
        verdicts = _verdicts(paper_faults.to_bundle(model, *described), *sides)
    return Space(scores, plane, verdicts), losses


def default_verdicts(
    known: Sequence[Recording],
    withheld: Sequence[Recording],
    contents: str,
    epochs: int | None,
    seed: int,
) -> dict[str, float]:
    """The default recipe on the same split. `contents` ties the cached result to the samples."""
    trained, tested = zip(*map(halves, known), strict=True)
    with tempfile.TemporaryDirectory() as folder:
        faults.train(list(trained), Path(folder), seed=seed, epochs=epochs)
        bundle = faults.export(Path(folder))
    sides = [
        ((each.label, signal) for each in side for signal in each.signals(MEASURE_S))
        for side in (tested, withheld)
    ]
    return _verdicts(bundle, *sides)


def _train(
    space: str, data: SpooledRecordings, known: Numbers, classes: int, schedule: Schedule
) -> tuple[Any, Losses, Callable[[Floats], Floats]]:
    """The space's network, if it has one, its losses, and what turns windows into its features."""
    from hi_train.fitting.fit import predictor
    from hi_train.papers import networks

    if space == "FFT":
        return None, Losses(), lambda windows: _spectra(windows)[..., 0]
    builds: dict[str, Callable[[], Any]] = {
        "AE_FFT": networks.spectrum_autoencoder,
        "AE": networks.fault_autoencoder,
        "CLE": partial(networks.fault_classifier, classes),
        "TE": networks.triplet_encoder,
    }
    prepare: Callable[[Floats], Floats] = _spectra if space == "AE_FFT" else np.asarray

    def examples(windows: Floats, numbers: Numbers) -> tuple[Any, ...]:
        return (windows, numbers) if space in ("CLE", "TE") else (prepare(windows),) * 2

    fitted = paper_faults.fit_network(space, builds[space], data, known, schedule, examples)
    encode = predictor(fitted.model if space == "TE" else networks.up_to_latent(fitted.model))
    return fitted.model, fitted.losses, lambda windows: encode(prepare(windows))


def _spectra(windows: Floats) -> Floats:
    return np.asarray(np.abs(np.fft.rfft(windows, axis=1))[:, :-1], np.float32)


def _optics(features: Floats, epsilon: float | None) -> Any:
    """Outliers are cluster -1."""
    method = {"cluster_method": "dbscan", "max_eps": epsilon} if epsilon else {}
    optics = OPTICS(min_samples=min(paper_faults.MIN_SAMPLES, len(features)), **method)
    with warnings.catch_warnings(action="ignore"):  # of equal points, or of nothing but outliers
        return optics.fit_predict(features)


def _k_means(features: Floats, least: int, seed: int) -> Any:
    """The clustering with the best silhouette, from as many clusters as there are known classes."""
    counts = range(least, max(least, min(_MOST_CLUSTERS, len(features) // 2)) + 1)
    tried = [KMeans(count, n_init=3, random_state=seed).fit_predict(features) for count in counts]
    return max(tried, key=lambda clusters: _silhouette(features, clusters, seed))


def _silhouette(features: Floats, groups: Any, seed: int) -> float:
    options = {"sample_size": _SILHOUETTE_POINTS, "random_state": seed}
    return float(metrics.silhouette_score(features, groups, **options))


def _agreement(truth: Any, clusters: Any) -> dict[str, float]:
    """R counts the outliers as a cluster."""
    homogeneity, completeness, _ = metrics.homogeneity_completeness_v_measure(truth, clusters)
    information = metrics.adjusted_mutual_info_score(truth, clusters)
    return {"R": len(set(clusters)), "AMI": information, "h": homogeneity, "c": completeness}


def _verdicts(
    bundle: Bundle, test: Iterable[tuple[str, Signal]], withheld: Iterable[tuple[str, Signal]]
) -> dict[str, float]:
    model, scores = open_model(bundle), {}
    for name, side in {"T": test, "Tp": withheld}.items():
        pairs = [(label, model.judge(signal).label) for label, signal in side]
        scores[f"measurements {name}"] = float(len(pairs))
        scores[f"named {name}"] = float(np.mean([given == label for label, given in pairs]))
        scores[f"novel {name}"] = float(np.mean([given is None for _, given in pairs]))
    return scores
