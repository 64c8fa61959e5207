"""The first paper's section 5.1: how well an autoencoder's error marks the initial fault."""

from itertools import product
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.metrics import auc, roc_curve

from hi_inference.paper_health import WINDOW, centred_windows
from hi_inference.record import Floats
from hi_inference.signal import decibels
from hi_train import report
from hi_train.fitting.convergence import Losses
from hi_train.paper_health.lives import Effort, SpooledLife
from hi_train.paper_health.onsets import METHODS
from hi_train.studies.study import Findings
from hi_train.studies.wear import Autoencoder, WearStudy

_WINDOWS = (128, 256, 512, 1024, 2048, 4096, 6144)
_COMPRESSIONS = (0.5, 0.25, 0.125)
_LATENT_WINDOWS = (128, 1024, 6144)
_MOST_POINTS = 1500


def roc(wear: WearStudy) -> Findings:
    """Figures 9 to 11, under both readings of "scaled to 0..1" unless one is given."""
    scalings = [wear.scaling] if wear.given_scaling or wear.study.quick else ["range", "window"]
    forms = list(product({"CNN": 0.5, "LSTM": None}.items(), scalings))
    autoencoders = [
        Autoencoder(life, scaling, WINDOW, compression)
        for life, ((_, compression), scaling) in product(wear.lives, forms)
    ]
    runs = iter(wear.deteriorations(autoencoders))
    findings, rows, figures = Findings("CNN against LSTM"), [], []
    for life, onset, default in zip(wear.lives, wear.onsets, wear.by_default_recipe(), strict=True):
        own = {f"{name}, scaled by {scaling}": next(runs) for (name, _), scaling in forms}
        errors = {name: run.errors for name, run in own.items()}
        levels = {"RMS": np.array([signal.rms for signal in life.spool.signals()])}
        levels[f"{default.name}: severity"] = default.severity_db
        lines = {}
        for name, curve in (errors | levels).items():
            lines[name] = false, true = _roc(life, curve, onset)
            key = {"life": life.name, "curve": name}
            rows.append(key | {"auc": auc(false, true), "lag_minutes": _lag(life, curve, onset)})
            findings.points("roc-points", key, false_positive_rate=false, true_positive_rate=true)
            findings.points("roc-deterioration", key, hours=life.hours, value=curve)
        shown = {
            f"{state}, {form}": (np.arange(WINDOW), samples)
            for state, pair in zip(
                ("early", "late"), next(iter(own.values())).examples, strict=True
            )
            for form, samples in zip(("given", "rebuilt"), pair, strict=True)
        }
        for name, (steps, samples) in shown.items():
            key = {"life": life.name, "window": name}
            findings.points("roc-reconstructions", key, sample=steps, value=samples)
        relative = {
            name: (life.hours, curve / np.median(curve[life.healthy]))
            for name, curve in errors.items()
        }
        figures += [
            report.curves(f"{life.name}: the CNN's reconstructions", shown, "sample", "scaled"),
            report.curves(
                f"{life.name}: deterioration",
                relative,
                "hours",
                "error over the healthy hour's",
                marks={"true onset": life.hours[onset]},
                log=True,
            ),
            report.curves(f"{life.name}: ROC", lines, "false positives", "true positives"),
        ]
    findings.table("roc", "AUC, and the lag of the lowest threshold with no false positive", rows)
    findings.sections += figures
    return findings


def grid(wear: WearStudy) -> Findings:
    """Table 1. A window that is longer than a life's measurements leaves its cells empty."""
    windows = _WINDOWS[:2] if wear.study.quick else _WINDOWS
    compressions = _COMPRESSIONS[:1] if wear.study.quick else _COMPRESSIONS
    cells = [
        (number, window, compression)
        for (number, life), compression in product(enumerate(wear.lives), compressions)
        for window in _fitting(windows, life)
    ]
    runs = wear.deteriorations(
        [Autoencoder(wear.lives[n], wear.scaling, *shape) for n, *shape in cells]
    )
    rows: dict[Any, dict[str, Any]] = {}
    for (number, window, compression), run in zip(cells, runs, strict=True):
        life = wear.lives[number]
        empty = {"life": life.name, "compression": compression} | dict.fromkeys(map(str, windows))
        row = rows.setdefault((number, compression), empty)
        row[str(window)] = auc(*_roc(life, run.errors, wear.onsets[number]))
    findings = Findings("Window size and compression")
    findings.table("grid", "AUC by window size", list(rows.values()))
    return findings


def latent(wear: WearStudy) -> Findings:
    """Figure 12."""
    windows = _LATENT_WINDOWS[:1] if wear.study.quick else _LATENT_WINDOWS
    forms = [
        Autoencoder(life, wear.scaling, w) for life in wear.lives for w in _fitting(windows, life)
    ]
    calls = {form.name: (form, wear.effort) for form in forms}
    runs = wear.study.train("autoencoders", latent_planes, calls)
    findings = Findings("The autoencoder's latent")
    for form, planes in zip(forms, runs, strict=True):
        life, window = form.life, form.window
        hours = life.hours[_spaced(life)]
        for method, plane in planes.items():
            key = {"life": life.name, "window": window, "method": method}
            findings.points("latent", key, hours=hours, x=plane[:, 0], y=plane[:, 1])
            title = f"{life.name}: {method}, windows of {window}"
            findings.sections.append(report.embedding(title, plane, hours, "hours"))
    return findings


def weak_labels(wear: WearStudy) -> Findings:
    """Section 3.1.4: the initial fault by each change-point method."""
    findings, rows, figures = Findings("Weak labels"), [], []
    for life, truth, run in zip(wear.lives, wear.onsets, wear.deteriorations(), strict=True):
        onsets = {"true": truth} | {m: life.onset(decibels(run.errors), m) for m in METHODS}
        rows.append({"life": life.name} | onsets)
        marks = {name: life.hours[onset] for name, onset in onsets.items() if onset is not None}
        lines = {"error": (life.hours, run.errors)}
        figures.append(report.curves(life.name, lines, "hours", "error", marks=marks, log=True))
    findings.table("weak-labels", "The measurement of the initial fault", rows)
    findings.sections += figures
    return findings


def latent_planes(form: Autoencoder, effort: Effort) -> tuple[dict[str, Floats], Losses]:
    """A point for each measurement: the latents of its first windows, joined, on a plane."""
    from hi_train.fitting.fit import predictor
    from hi_train.papers.networks import up_to_latent

    life, window, scale, fitted = form.life, form.window, form.scale, form.fitted(effort)
    encode = predictor(up_to_latent(fitted.model))
    count = min(life.spool.frames.min(), _WINDOWS[-1]) // window
    signals = life.spool.signals(_spaced(life))
    joined = np.array([encode(scale(centred_windows(s, window)[:count])).ravel() for s in signals])
    tsne = TSNE(perplexity=min(30, len(joined) / 3), init="random", random_state=effort.seed)
    pca = PCA(2, random_state=effort.seed)
    return {"PCA": pca.fit_transform(joined), "t-SNE": tsne.fit_transform(joined)}, fitted.losses


def _spaced(life: SpooledLife) -> range:
    return range(0, len(life.spool), -(-len(life.spool) // _MOST_POINTS))


def _fitting(windows: tuple[int, ...], life: SpooledLife) -> list[int]:
    return [window for window in windows if window <= life.spool.frames.min()]


def _roc(life: SpooledLife, curve: Any, onset: int) -> tuple[Floats, Floats]:
    """False and true positive rates, over the measurements that the model did not learn from."""
    numbers = np.arange(life.learn_to, len(curve))
    false, true, _ = roc_curve(numbers >= onset, np.nan_to_num(curve[numbers]))
    return false, true


def _lag(life: SpooledLife, curve: Any, onset: int) -> float | None:
    above = np.flatnonzero(curve[onset:] > np.nan_to_num(curve[life.learn_to : onset]).max())
    return float(life.times_s[onset + above[0]] - life.times_s[onset]) / 60 if len(above) else None
