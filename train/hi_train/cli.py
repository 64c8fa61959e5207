"""The `hi-train` command. The heavy parts are imported only when a command runs."""

import importlib.util
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from hi_daq.duration import parse_duration
from hi_daq.errors import DaqError
from hi_daq.layout import Layout
from hi_inference.errors import InferenceError
from hi_train.errors import TrainError

if TYPE_CHECKING:
    from hi_train.lives import RecordedLife

_EXTRA = ("tensorflow", "keras", "sklearn", "ruptures", "matplotlib", "joblib")

app = typer.Typer(
    help="Train bundles for hi-edge, and repeat the papers' studies on your own data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


class Recipe(StrEnum):
    default = "default"
    paper = "paper"


class ScalingMethod(StrEnum):
    range = "range"
    window = "window"


class ChangePoint(StrEnum):
    pelt = "pelt"
    binseg = "binseg"
    window = "window"
    threshold = "threshold"


class StudyName(StrEnum):
    hi = "hi"
    roc = "roc"
    grid = "grid"
    latent = "latent"
    weak_labels = "weak-labels"
    shift = "shift"
    remaining_life = "remaining-life"
    conditions = "conditions"
    novel_faults = "novel-faults"


Out = Annotated[Path, Option("--out", "-o", metavar="DIR", help="The folder to write into.")]
RecipeName = Annotated[Recipe, Option(help="The best we can make, or the paper's as published.")]
Seed = Annotated[int, Option(min=0, max=2**31, metavar="N", help="The same seed, the same result.")]
Epochs = Annotated[int | None, Option(min=1, metavar="N", help="Instead of the recipe's own.")]
RunIn = Annotated[str | None, Option(metavar="TIME", help="Ignored at the start of a life.")]
Learn = Annotated[str | None, Option(metavar="TIME", help="Taken as healthy after the run-in.")]
Rate = Annotated[float | None, Option(metavar="HZ", help="For files that hold no sample rate.")]
Channel = Annotated[str | None, Option(metavar="NAME|NUMBER", help="For files with several.")]
Columns = Annotated[
    str | None, Option(metavar="NAME,…", help="A table's columns, as in 'time(ms),DE(g),-'.")
]
SkipRows = Annotated[int | None, Option(metavar="N", help="The lines to ignore atop a text.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="Of text; UTF-8 unless given.")]
Measure = Annotated[str | None, Option(metavar="TIME", help="Cut files into such measurements.")]
Interval = Annotated[str | None, Option(metavar="TIME", help="Between files that hold no time.")]
ScalingName = Annotated[
    ScalingMethod | None,
    Option(help="Paper only: to 0..1 by the healthy range (the default), or by each window's own."),
]
Method = Annotated[
    ChangePoint | None, Option(help="Paper only: what finds the initial fault; pelt unless given.")
]


@app.command("hi")
def train_health(
    lives: Annotated[
        list[Path], Argument(metavar="LIFE...", help="Runs to failure: a folder or a file each.")
    ],
    out: Out,
    recipe: RecipeName = Recipe.default,
    run_in: RunIn = None,
    learn: Learn = None,
    seed: Seed = 0,
    epochs: Epochs = None,
    rate: Rate = None,
    channel: Channel = None,
    columns: Columns = None,
    skip_rows: SkipRows = None,
    encoding: Encoding = None,
    measure: Measure = None,
    interval: Interval = None,
    scaling: ScalingName = None,
    change_point: Method = None,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="Repeat the first stage, on made-up machines, too.")
    ] = False,
) -> None:
    """Learn a health index from runs to failure, with no labels."""
    _require_extra()
    from hi_train.runs import recipe_module, training

    choices = _given(scaling=scaling, change_point=change_point)
    if choices and recipe != Recipe.paper:
        raise TrainError("--scaling and --change-point belong to the paper. Add --recipe paper.")
    if from_scratch and recipe != Recipe.paper:  # the paper's recipe has no other way
        choices["from_scratch"] = True
    spans = {"run_in_s": _seconds(run_in), "learn_s": _seconds(learn)}
    layout = Layout.typed(columns, skip_rows, encoding)
    opened = _open_lives(lives, rate, channel, measure, interval, layout)
    with training(out, "health", recipe) as work:
        module = recipe_module("health", recipe)
        module.train(opened, work, seed=seed, epochs=epochs, **spans, **choices)
    _trained(out)


@app.command("faults")
def train_faults(
    recordings: Annotated[
        Path, Argument(metavar="RECORDINGS.csv", help="A list with the columns file and label.")
    ],
    out: Out,
    recipe: RecipeName = Recipe.default,
    seed: Seed = 0,
    epochs: Epochs = None,
    columns: Columns = None,
    skip_rows: SkipRows = None,
    encoding: Encoding = None,
) -> None:
    """Learn to name the listed faults, and to tell a new one from them."""
    _require_extra()
    from hi_train.recordings import read_recordings
    from hi_train.runs import recipe_module, training

    listed = read_recordings(recordings, Layout.typed(columns, skip_rows, encoding))
    with training(out, "faults", recipe) as work:
        recipe_module("faults", recipe).train(listed, work, seed=seed, epochs=epochs)
    _trained(out)


@app.command("export-tflite")
def export_tflite(
    run: Annotated[Path, Argument(metavar="DIR", help="The folder that training wrote.")],
    out: Annotated[Path, Option("--out", "-o", metavar="BUNDLE", help="The file to write.")],
) -> None:
    """Write a run as an int8 bundle, unless that loses more than a point."""
    _require_extra()
    from hi_train.export import export

    scores = export(run, out).manifest.scores
    for name, score in scores["float"].items():
        _say(f"{name} on held-out data: float {score:.1%}, int8 {scores['int8'][name]:.1%}")
    _say(f"Wrote {out}. Pass it to hi-edge with --model.")


@app.command("study")
def run_study(
    name: Annotated[StudyName, Argument(metavar="NAME", help="One of the studies above.")],
    data: Annotated[list[Path], Argument(metavar="DATA...", help="Lives, or RECORDINGS.csv.")],
    out: Out,
    onset: Annotated[
        list[int] | None,
        Option(metavar="N", help="A life's first faulty measurement, from 0. Once for each life."),
    ] = None,
    withhold: Annotated[
        list[str] | None,
        Option(metavar="NAMES", help="Conditions or labels, as in 1 or 'B*,IR7'. Repeatable."),
    ] = None,
    quick: Annotated[bool, Option("--quick", help="Only try that every step works.")] = False,
    jobs: Annotated[int | None, Option(min=1, metavar="N", help="Processes; one a core.")] = None,
    dask: Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to use.")] = None,
    seeds: Annotated[int | None, Option(min=1, metavar="N", help="For shift; 20 runs.")] = None,
    seed: Seed = 0,
    epochs: Annotated[
        int | None, Option(min=1, metavar="N", help="Instead of training to convergence.")
    ] = None,
    run_in: RunIn = None,
    learn: Learn = None,
    rate: Rate = None,
    channel: Channel = None,
    columns: Columns = None,
    skip_rows: SkipRows = None,
    encoding: Encoding = None,
    measure: Measure = None,
    interval: Interval = None,
    scaling: ScalingName = None,
    change_point: Method = None,
) -> None:
    """Repeat a paper's study, as CSV and HTML. Run it again to resume.

    \b
    On lives, with --onset:
      hi              the HI and its RSD
      roc             the CNN autoencoder against the LSTM
      grid            7 window sizes by 3 compressions
      weak-labels     the initial fault by each change-point method
      shift           the initial fault, moved by up to 15 measurements
    On lives:
      latent          PCA and t-SNE of the autoencoder's latent
      remaining-life  curve matching with a time lag
    On RECORDINGS.csv:
      conditions      a load or speed withheld
      novel-faults    a family of faults withheld
    """
    _require_extra()
    from hi_train.recordings import read_recordings
    from hi_train.studies.study import Study

    layout = Layout.typed(columns, skip_rows, encoding)
    study = Study(name.value, out, quick, seed, epochs, jobs, dask)
    if name in (StudyName.conditions, StudyName.novel_faults):
        from hi_train.studies import cases

        if any((data[1:], onset, run_in, learn, rate, channel, measure, interval, scaling)):
            raise TrainError(f"{name} takes one RECORDINGS.csv, and none of the options of lives.")
        case = cases.conditions if name == StudyName.conditions else cases.novel_faults
        findings = case(study, read_recordings(data[0].absolute(), layout), withhold or [])
    else:
        from hi_train.studies.lives import study_lives

        findings = study_lives(
            study,
            _open_lives(data, rate, channel, measure, interval, layout),
            onset or [],
            run_in_s=_seconds(run_in),
            learn_s=_seconds(learn),
            seeds=seeds,
            **_given(scaling=scaling, change_point=change_point),
        )
    _say(f"Wrote {findings.write(study)}, and its tables beside it as CSV.")


def _require_extra() -> None:
    if missing := [name for name in _EXTRA if not importlib.util.find_spec(name)]:
        raise TrainError(
            f"Training needs {missing[0]}, which is not installed. Install hi-edge with its "
            "`train` extra: in the checkout, pip install '.[train]'"
        )


def _open_lives(
    paths: list[Path],
    rate: float | None,
    channel: str | None,
    measure: str | None,
    interval: str | None,
    layout: Layout,
) -> "list[RecordedLife]":
    from hi_train.lives import open_life

    if len({path.resolve() for path in paths}) < len(paths):
        raise TrainError("A life is given twice. Name each once.")
    measure_s, interval_s = _seconds(measure), _seconds(interval)
    return [
        open_life(
            path.absolute(),
            rate_hz=rate,
            channel=channel,
            measure_s=measure_s,
            interval_s=interval_s,
            layout=layout,
        )
        for path in paths
    ]


def _seconds(text: str | None) -> float | None:
    return None if text is None else parse_duration(text)


def _given(**choices: StrEnum | None) -> dict[str, Any]:
    return {name: choice.value for name, choice in choices.items() if choice}


def _trained(out: Path) -> None:
    _say(f"Trained. See {out / 'report.html'}, then run: hi-train export-tflite {out} -o BUNDLE")


def _say(text: str) -> None:
    typer.echo(text, err=True)


def main() -> None:
    try:
        app()
    except (DaqError, InferenceError, TrainError) as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        place = error.filename or "the output folder"
        sys.exit(
            f"Error: {place}: {error.strerror}. Check the path, its rights and the free space."
        )
