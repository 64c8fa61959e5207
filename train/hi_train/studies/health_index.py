"""The first paper's section 5.2: the HI from a given initial fault, and from a wrong one."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from hi_inference.record import Floats
from hi_train import report
from hi_train.fitting.convergence import Losses
from hi_train.paper_health.lives import (
    Effort,
    SpooledLife,
    healthy_scaling,
    running_deviation,
    split,
)
from hi_train.studies.study import Findings
from hi_train.studies.wear import WearStudy, health_curves

_SHIFTS = range(-15, 16, 5)
_SEEDS = 20
_RISEN = 1.25
_SCORED_WINDOWS = 4096


def hi(wear: WearStudy) -> Findings:
    """Figure 13. As in the paper, each life has a classifier of its own."""
    pairs = list(zip(wear.lives, wear.onsets, strict=True))
    calls = {life.name: ([(life, at)], [life], wear.effort, wear.scaling) for life, at in pairs}
    runs = wear.study.train("classifiers", health_curves, calls)
    findings, rows, figures = Findings("The health index and its RSD"), [], []
    for (life, onset), (own,), default in zip(pairs, runs, wear.by_default_recipe(), strict=True):
        for name, curve in {
            "paper, trained on this life": own,
            default.name: default.hi,
        }.items():
            numbers = np.flatnonzero(~np.isnan(curve) & (np.arange(len(curve)) >= life.learn_to))
            if not np.any(numbers < onset):  # the default recipe was still learning then
                continue
            hours, values = life.hours[numbers], curve[numbers]
            rsd = running_deviation(values)
            key = {"life": life.name, "recipe": name}
            rise = _rise(rsd, numbers < onset)
            lead = None if rise is None else 60 * (life.hours[onset] - hours[rise])
            functional, faulty = (curve[split(side)[1]] for side in life.labelled(onset))
            rows.append(
                key
                | {"hi_functional": np.nanmean(functional), "hi_faulty": np.nanmean(faulty)}
                | {"accuracy": _accuracy(functional, faulty), "rsd_lead_minutes": lead}
            )
            findings.points("hi-curves", key, measurement=numbers, hours=hours, hi=values, rsd=rsd)
            lines = {"HI": (hours, values), "RSD": (hours, rsd)}
            marks = {"true onset": life.hours[onset]}
            figures.append(report.curves(f"{life.name}: {name}", lines, "hours", "", marks=marks))
    findings.sections.append(report.paragraph("The shipped model was trained on FEMTO's lives."))
    findings.table("hi", "Held-out measurements, and how long before the onset the RSD rose", rows)
    findings.sections += figures
    return findings


def shift(wear: WearStudy) -> Findings:
    """Figure 14. A shift that leaves too few measurements on one side is left out."""
    shifts = _SHIFTS[::6] if wear.study.quick else _SHIFTS
    seeds = wear.study.seed + np.arange(wear.seeds or (2 if wear.study.quick else _SEEDS))
    cases = [
        (life, onset, moved)
        for life, onset in zip(wear.lives, wear.onsets, strict=True)
        for moved in sorted({0, *shifts})
        if life.can_label(onset + moved)
    ]
    # Hundreds of short trainings are not worth their checkpoints.
    efforts = [replace(wear.effort, seed=seed, checkpoints_in=None) for seed in seeds.tolist()]
    calls = {
        f"{life.name}: shift {moved}, seed {effort.seed}": (life, at + moved, effort, wear.scaling)
        for (life, at, moved), effort in product(cases, efforts)
    }
    scores = np.reshape(wear.study.train("classifiers", accuracies, calls), (len(cases), -1, 2))
    findings, rows = Findings("A wrong initial fault"), []
    lines: dict[str, tuple[list[Any], list[Any]]] = {}
    for (life, _, moved), runs in zip(cases, scores, strict=True):
        row: dict[str, Any] = {"life": life.name, "shift": moved}
        findings.points("shift-runs", row, seed=seeds, windows=runs[:, 0], measurements=runs[:, 1])
        for unit, values in zip(("windows", "measurements"), runs.T, strict=True):
            row |= {unit: values.mean(), f"{unit}_sd": values.std()}
            x, y = lines.setdefault(f"{life.name}, {unit}", ([], []))
            x.append(moved)
            y.append(values.mean())
        rows.append(row)
    findings.table("shift", f"Held-out accuracy by the shifted labels, {len(seeds)} seeds", rows)
    findings.sections.append(report.curves("Accuracy", lines, "shift in measurements", "mean"))
    return findings


def accuracies(
    life: SpooledLife, onset: int, effort: Effort, scaling: str
) -> tuple[tuple[float, float], Losses]:
    """Of the held-out windows and of the held-out measurements."""
    from hi_train.fitting.fit import predictor
    from hi_train.paper_health.training import LifeWithOnset, fit_classifier, hi_curve

    labelled, scale = LifeWithOnset(life, onset), healthy_scaling([life], scaling)
    fitted = fit_classifier([labelled], scale, effort)
    model, chance = fitted.model, np.random.default_rng(effort.seed)
    inputs, _ = labelled.draw(scale, _SCORED_WINDOWS, chance, held_out=True)
    sides = [hi_curve(model, life, scale, split(side)[1]) for side in life.labelled(onset)]
    windows = np.split(predictor(model)(inputs)[:, 0], 2)
    return (_accuracy(*windows), _accuracy(*sides)), fitted.losses


def _accuracy(functional: Floats, faulty: Floats) -> float:
    """Both classes count alike, however long each lasts. No HI is no alarm."""
    return float(1 - np.mean(functional < 0.5) + np.mean(faulty < 0.5)) / 2


def _rise(rsd: Floats, before_onset: Any) -> int | None:
    """From where the RSD stays a quarter above its median before the onset."""
    calm = np.flatnonzero(rsd <= _RISEN * np.median(rsd[before_onset]))
    return int(calm[-1]) + 1 if len(calm) and calm[-1] + 1 < len(rsd) else None
