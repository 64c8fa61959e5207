"""The runs on lives that the first paper's studies share."""

import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hi_inference.bundle import SHIPPED_BUNDLE, read_bundle
from hi_inference.evidence import gather
from hi_inference.learning_times import LearningTimes
from hi_inference.models import open_model
from hi_inference.paper_health import WINDOW, Scaling, centred_windows
from hi_inference.record import Floats
from hi_inference.remaining_life import extend_curve
from hi_inference.signal import Signal
from hi_inference.verdicts import HealthModel
from hi_train.errors import TrainError
from hi_train.fitting.convergence import Losses
from hi_train.health import recipe as health
from hi_train.health.phases import Phases
from hi_train.lives import RecordedLife
from hi_train.paper_health.lives import Effort, SpooledLife, healthy_scaling
from hi_train.studies.study import Study

if TYPE_CHECKING:
    from hi_train.fitting.fit import Fitted

_QUICK_SAMPLES = 1 << 18
_WORN = 0.5


@dataclass(frozen=True)
class WearStudy:
    """The lives of a study, with the true onsets where the study needs them."""

    study: Study
    files: Sequence[RecordedLife]
    lives: Sequence[SpooledLife]
    onsets: Sequence[int]
    run_in_s: float | None
    learn_s: float | None
    given_scaling: str | None
    change_point: str
    seeds: int | None

    @property
    def scaling(self) -> str:
        return self.given_scaling or "range"

    @property
    def effort(self) -> Effort:
        effort = Effort(**asdict(self.study.schedule))
        return replace(effort, epoch_samples=_QUICK_SAMPLES) if self.study.quick else effort

    def deteriorations(self, forms: "Sequence[Autoencoder] | None" = None) -> list["Deterioration"]:
        """By those autoencoders, or each life by its own in the paper's best form."""
        forms = forms or [Autoencoder(life, self.scaling) for life in self.lives]
        calls = {form.name: (form, self.effort) for form in forms}
        return self.study.train("autoencoders", deterioration, calls)

    def by_default_recipe(self) -> list["DefaultCurves"]:
        """Each life by the default recipe, for comparison."""
        epochs = self.study.epochs or (1 if self.study.quick else None)
        contents = [read_bundle(SHIPPED_BUNDLE).id, *(life.spool.path.name for life in self.lives)]
        calls = [
            (life, others, contents, self.run_in_s, self.learn_s, self.study.seed, epochs)
            for file, life in zip(self.files, self.lives, strict=True)
            for others in [[other for other in self.files if other is not file]]
        ]
        return self.study.run("default recipe", default_curves, calls)


@dataclass(frozen=True)
class Autoencoder:
    """One autoencoder of one life: a CNN, or with no `compression` the LSTM."""

    life: SpooledLife
    scaling: str
    window: int = WINDOW
    compression: float | None = 0.5

    @property
    def name(self) -> str:
        network = f"CNN at {self.compression:.1%}" if self.compression else "LSTM"
        return f"{self.life.name}: {network}, windows of {self.window}, scaled by {self.scaling}"

    @property
    def scale(self) -> Scaling:
        return healthy_scaling([self.life], self.scaling)

    def fitted(self, effort: Effort) -> "Fitted":
        from hi_train.paper_health.training import fit_autoencoder
        from hi_train.papers.networks import autoencoder, lstm_autoencoder

        cnn = partial(autoencoder, self.window, self.compression) if self.compression else None
        build = cnn or lstm_autoencoder
        return fit_autoencoder([self.life], self.scale, effort, build, self.window)


@dataclass(frozen=True)
class Deterioration:
    """What an autoencoder makes of a life.

    Attributes:
        errors: One for each measurement.
        examples: A window of the first measurement after the healthy hour and one of a late
            measurement, each as given and as rebuilt: shape (2, 2, window).
    """

    errors: Floats
    examples: Floats


@dataclass(frozen=True)
class DefaultCurves:
    """Each measurement's own verdict, unsmoothed; NaN where the recipe gives none."""

    name: str
    hi: Floats
    severity_db: Floats
    remaining_s: Floats


def deterioration(form: Autoencoder, effort: Effort) -> tuple[Deterioration, Losses]:
    from hi_train.fitting.fit import predictor
    from hi_train.paper_health.training import error_curve

    life, fitted = form.life, form.fitted(effort)
    shown = life.spool.signals([life.learn_to, len(life.spool) * 99 // 100])
    given = form.scale(np.array([centred_windows(signal, form.window)[0] for signal in shown]))
    examples = np.stack([given, predictor(fitted.model)(given)], axis=1)[..., 0]
    return Deterioration(error_curve(fitted.model, life, form.scale), examples), fitted.losses


def health_curves(
    taught: Sequence[tuple[SpooledLife, int]],
    judged: Sequence[SpooledLife],
    effort: Effort,
    scaling: str,
) -> tuple[list[Floats], Losses]:
    """The HI of the `judged` lives, by a classifier trained on lives with their onsets."""
    from hi_train.paper_health.training import LifeWithOnset, fit_classifier, hi_curve

    scale = healthy_scaling([life for life, _ in taught], scaling)
    fitted = fit_classifier([LifeWithOnset(*each) for each in taught], scale, effort)
    return [hi_curve(fitted.model, life, scale) for life in judged], fitted.losses


def default_curves(
    life: SpooledLife,
    others: list[RecordedLife],
    contents: list[str],
    run_in_s: float | None,
    learn_s: float | None,
    seed: int,
    epochs: int | None,
) -> DefaultCurves:
    """Through an int8 bundle trained on the `others`, or the shipped one if they teach nothing.

    `contents` ties the cached result to the shipped model and to what the files hold.
    """
    name, bundle = "default, shipped model", read_bundle(SHIPPED_BUNDLE)
    if others:
        with tempfile.TemporaryDirectory() as folder, suppress(TrainError):
            run = Path(folder)
            health.train(others, run, run_in_s=run_in_s, learn_s=learn_s, seed=seed, epochs=epochs)
            name, bundle = "default, trained on the other lives", health.export(run)
    measurements = zip(life.times_s.tolist(), life.spool.signals(), strict=True)
    values = _judged(open_model(bundle), measurements, LearningTimes(run_in_s, learn_s))
    return DefaultCurves(name, *values.T)


def _judged(
    model: HealthModel, measurements: Iterable[tuple[float, Signal]], times: LearningTimes
) -> Floats:
    """Shape (measurements, 3): HI, severity and remaining life. The baseline follows health."""
    phases, curve, values = Phases(times), np.zeros((0, 2), np.float32), []
    for time_s, signal in measurements:
        evidence = gather(signal, model.features(signal))
        if phases.hear(time_s, signal, evidence) != "running":
            values.append([np.nan] * 3)
            continue
        wear, left_s = model.judge(evidence, phases.baseline.nearest(evidence)), None
        curve = extend_curve(curve, phases.running_s, wear.severity_db)
        if wear.worst <= _WORN:
            phases.teach(evidence)
        elif model.lives:
            left_s = model.lives.remaining_s(curve, phases.running_s, wear.severity_db)
        values.append([1 - wear.worst, wear.severity_db, float(np.mean(left_s or np.nan))])
    return np.array(values, np.float32)
