"""What all studies share: their settings, their cached and spread runs, and their findings."""

import contextlib
import importlib.util
import io
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import joblib
from threadpoolctl import threadpool_limits

from hi_daq.whole_files import written_whole
from hi_train import report
from hi_train.errors import TrainError
from hi_train.fitting.convergence import MOST_EPOCHS, RULE, Losses
from hi_train.papers.schedule import Schedule
from hi_train.progress import say, track

T = TypeVar("T")
_MOST_JOBS = 8  # each holds a TensorFlow of its own
_CONNECT_S = 10
_QUICK = "This is the quick form: its figures mean nothing."
_FIXED = "With --epochs, nothing is set aside to show convergence."
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Study:
    """Where and how hard to work.

    Attributes:
        quick: Do every step in miniature. The figures then mean nothing.
        epochs: None to train the papers' networks to convergence.
        jobs: Processes on this machine, or None for one a core.
        dask: The address of a scheduler whose workers take the runs instead.
        losses: Of each network that `train` has seen to, by its name.
    """

    name: str
    out: Path
    quick: bool = False
    seed: int = 0
    epochs: int | None = None
    jobs: int | None = None
    dask: str | None = None
    losses: dict[str, Losses] = field(default_factory=dict)

    @property
    def schedule(self) -> Schedule:
        epochs = self.epochs or (1 if self.quick else MOST_EPOCHS)
        return Schedule(epochs, self.seed, self.epochs is None, self.out.resolve() / ".cache")

    def train(
        self,
        name: str,
        function: Callable[..., tuple[T, Losses]],
        calls: Mapping[str, tuple[Any, ...]],
    ) -> list[T]:
        """`run`, where each call trains the network that its key names."""
        runs = self.run(name, function, list(calls.values()))
        self.losses.update(zip(calls, (losses for _, losses in runs), strict=True))
        return [result for result, _ in runs]

    def run(
        self, name: str, function: Callable[..., T], calls: Sequence[tuple[Any, ...]]
    ) -> list[T]:
        """Call `function` with each tuple of arguments, unless that result is already on disk."""
        folder = self.out / ".cache" / version("hi-edge") / function.__name__
        folder.mkdir(parents=True, exist_ok=True)
        paths = [folder / joblib.hash(call) for call in calls]
        missing = {path: call for path, call in zip(paths, calls, strict=True) if not path.exists()}
        if done := len(calls) - len(missing):
            say(f"{name}: {done} of {len(calls)} runs are already done")
        with self._workers(len(missing)) as parallel:
            runs = parallel(joblib.delayed(_alone)(function, *each) for each in missing.items())
            for path, result in track(runs, name, len(missing), lambda: "runs"):
                with written_whole(path) as partial:
                    joblib.dump(result, partial)
        return [joblib.load(path) for path in paths]

    @contextlib.contextmanager
    def _workers(self, runs: int) -> Iterator[Any]:
        options = {"return_as": "generator_unordered", "batch_size": 1}
        if self.dask is None or not runs:
            jobs = self.jobs or min(joblib.cpu_count(), _MOST_JOBS)
            yield joblib.Parallel(max(1, min(jobs, runs)), **options)
            return
        with _connect(self.dask) as client, joblib.parallel_config("dask"):
            seen = client.run(os.path.isdir, self.out.resolve())
            installed = client.run(importlib.util.find_spec, "hi_train")
            if not seen or not all([*seen.values(), *installed.values()]):
                raise TrainError(
                    f"The cluster at {self.dask} is not ready. It needs workers, each with "
                    f"the `train` extra, and {self.out.resolve()} on a shared file system."
                )
            yield joblib.Parallel(-1, **options)


@dataclass
class Findings:
    """A study's page, and the tables behind it by their file names."""

    title: str
    sections: list[report.Html] = field(default_factory=list)
    tables: dict[str, list[report.Row]] = field(default_factory=dict)

    def table(self, name: str, title: str, rows: Sequence[report.Row]) -> None:
        """Show rows on the page, and keep them as CSV."""
        self.sections.append(report.table(title, rows))
        self.tables[name] = list(rows)

    def points(self, name: str, fixed: report.Row, **columns: Any) -> None:
        """Keep a figure's points as CSV. Each row starts with the `fixed` columns."""
        rows = self.tables.setdefault(name, [])
        for values in zip(*columns.values(), strict=True):
            rows.append({**fixed, **dict(zip(columns, values, strict=True))})

    def write(self, study: Study) -> Path:
        page = study.out / f"{study.name}.html"
        if study.quick and page.exists() and _QUICK not in page.read_text("utf-8"):
            raise TrainError(f"{page} is a full study. Give the quick form another folder with -o.")
        self._add_training(study)
        for name, rows in self.tables.items():
            report.write_csv(study.out / f"{name}.csv", rows)
        warning = report.paragraph(_QUICK)
        report.write_report(page, self.title, [warning] * study.quick + self.sections)
        return page

    def _add_training(self, study: Study) -> None:
        """How far each network got, so that an untrained one cannot pass for a failed claim."""
        trained = {name: losses for name, losses in study.losses.items() if losses.training}
        rows = [{"network": name} | losses.summary() for name, losses in trained.items()]
        self.table(f"{study.name}-training", "Training", rows)
        self.sections.append(report.paragraph(RULE if study.epochs is None else _FIXED))
        for name, losses in trained.items():
            for data, curve in asdict(losses).items():
                key, epochs = {"network": name, "data": data}, range(1, len(curve) + 1)
                self.points(f"{study.name}-losses", key, epoch=epochs, loss=curve)


def _alone(function: Callable[..., T], path: Path, call: tuple[Any, ...]) -> tuple[Path, T]:
    """Run on one thread, so that sums fall in the same order wherever a run takes place.

    Keras keeps its seed for the whole process, which a Dask worker's threads share.
    """
    os.environ["TF_NUM_INTEROP_THREADS"] = "1"
    import sklearn.cluster  # noqa: F401 - only the thread pools that are loaded can be limited

    with _ONE_AT_A_TIME, threadpool_limits(1), contextlib.redirect_stderr(io.StringIO()):
        return path, function(*call)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise TrainError("--dask needs Dask. Install hi-edge with its `dask` extra.") from error
    try:
        return Client(address, timeout=_CONNECT_S)
    except (OSError, ValueError) as error:
        raise TrainError(
            f"No Dask scheduler answers at {address}. Start one, or leave --dask out."
        ) from error
