"""The first paper's figure 2: remaining life by matching a curve with those of other lives."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hi_inference.record import Floats
from hi_inference.signal import decibels
from hi_train import report
from hi_train.errors import TrainError
from hi_train.studies.study import Findings
from hi_train.studies.wear import WearStudy, health_curves

_AGES = (0.5, 0.7, 0.9, 0.97)
_STEPS = 500  # in the longest life
_CONSTANT = "the other lives' mean length"


def remaining_life(wear: WearStudy) -> Findings:
    """Each life is left out in turn, of the references and of the classifier's training."""
    lives = wear.lives
    errors = [run.errors for run in wear.deteriorations()]
    onsets = [
        life.onset(decibels(curve), wear.change_point)
        for life, curve in zip(lives, errors, strict=True)
    ]
    taught = [
        (life, at) for life, at in zip(lives, onsets, strict=True) if at and life.can_label(at)
    ]
    if len(taught) < 2:
        raise TrainError(
            f"The autoencoder's error has an onset in {len(taught)} of the lives, and leaving one "
            "out needs two. Add lives that end in a failure, or try another --change-point."
        )
    calls = {
        f"classifier without {life.name}": (others, lives, wear.effort, wear.scaling)
        for life in lives
        for others in [[each for each in taught if each[0] is not life]]
    }
    his = wear.study.train("classifiers", health_curves, calls)
    step_s = max(life.times_s[-1] for life in lives) / _STEPS
    rows = []
    for (out, life), default in zip(enumerate(lives), wear.by_default_recipe(), strict=True):
        others = [number for number in range(len(lives)) if number != out]
        mean_s = np.mean([lives[number].times_s[-1] for number in others])
        for age in _AGES:
            now = int(age * len(life.spool))
            now_s = life.times_s[now]
            guesses = {}
            kinds = {"autoencoder": errors, "self-supervised": his[out]}
            for (kind, curves), lagged in product(kinds.items(), (False, True)):
                past = _regular(life.times_s[: now + 1], curves[out][: now + 1], step_s)
                known = [_regular(lives[n].times_s, curves[n], step_s) for n in others]
                name = f"{kind}, {'with' if lagged else 'no'} time lag"
                guesses[name] = step_s * matched_remainder(past, known, lagged=lagged)
            guesses[default.name] = float(default.remaining_s[now])
            guesses[_CONSTANT] = max(0.0, float(mean_s - now_s))
            true_s = life.times_s[-1] - now_s
            rows += [
                {"life": life.name, "age": age, "method": name, "true_s": true_s, "guess_s": guess}
                | {"error": abs(guess - true_s) / life.times_s[-1]}
                for name, guess in guesses.items()
            ]
    findings = Findings("Remaining life by curve matching")
    title = "The median error as a share of the whole life, by the share that has passed"
    findings.table("remaining-life", title, _summary(rows))
    findings.tables["remaining-life-guesses"] = list(rows)
    left_out = [his[number][number] for number in range(len(lives))]
    for kind, curves in {"autoencoder": errors, "self-supervised, left out": left_out}.items():
        lines = {life.name: (life.hours, curve) for life, curve in zip(lives, curves, strict=True)}
        for name, (hours, curve) in lines.items():
            key = {"life": name, "curve": kind}
            findings.points("remaining-life-curves", key, hours=hours, value=curve)
        findings.sections.append(report.curves(kind, lines, "hours", "", log=curves is errors))
    return findings


def matched_remainder(past: Floats, known: Sequence[Floats], *, lagged: bool) -> float:
    """The steps that remain, or NaN if no known curve is as long as `past`.

    Each known curve answers with what follows its best match, and counts by exp(-d / least d),
    where d is the match's mean squared distance. A time lag lets the match start anywhere.
    """
    matches = []
    for curve in known:
        if len(curve) >= len(past):
            stretches = sliding_window_view(curve, len(past))[: None if lagged else 1]
            distances = np.square(stretches - past).mean(axis=1)
            matches.append((distances.min(), len(curve) - len(past) - distances.argmin()))
    if not matches:
        return float("nan")
    distances, remainders = np.transpose(matches)
    return float(np.average(remainders, weights=np.exp(-distances / (distances.min() + 1e-30))))


def _regular(times_s: Any, curve: Floats, step_s: float) -> Floats:
    return np.asarray(np.interp(np.arange(0, times_s[-1], step_s), times_s, curve), np.float32)


def _summary(rows: Sequence[report.Row]) -> list[report.Row]:
    summary: list[report.Row] = []
    for method in dict.fromkeys(row["method"] for row in rows):
        own = [row for row in rows if row["method"] == method]
        answered = [row for row in own if not np.isnan(row["error"])]
        errors = {age: [row["error"] for row in answered if row["age"] == age] for age in _AGES}
        medians = {f"at {age:.0%}": np.median(each or np.nan) for age, each in errors.items()}
        summary.append({"method": method, "answered": len(answered) / len(own), **medians})
    return summary
