"""A replay's report: the page's views and scripts in one HTML file that needs nothing else."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Self

from pydantic_core import to_json

from hi_daq.whole_files import written_whole
from hi_edge.clips.healthy_recording import HealthyRecording
from hi_edge.clips.recorder import ClipRecorder
from hi_edge.config.page import Clips
from hi_edge.config.settings import Config
from hi_edge.errors import EdgeError
from hi_edge.judging.monitor import Outcome
from hi_edge.offline.report_conclusion import PointHistory, verdict_on_all
from hi_edge.offline.report_names import name_of
from hi_edge.offline.report_views import ReportViews
from hi_edge.offline.report_warnings import Warnings
from hi_edge.store.spectra import keep_spectra
from hi_edge.store.speeds import keep_speeds
from hi_edge.store.writer import Store
from hi_edge.web import assets
from hi_edge.web.views import View, Views

_BATCH_FRAMES = 1 << 20
_BATCH_OUTCOMES = 100
_CLIP_RULES = Clips(margin=2, max_mb=300)


class Report:
    """Takes a replay's outcomes into a temporary store, and writes the file on a clean exit.

    Args:
        files: The recordings or their folders, which give the report its title.
    """

    def __init__(self, path: Path, config: Config, files: Sequence[Path] = ()) -> None:
        self._path = path
        self._title = f"Report on {name}" if files and (name := name_of(files)) else "Report"
        self._warnings = Warnings(files)
        self._healthy = HealthyRecording(_CLIP_RULES.margin)
        self._config = config.model_copy(update={"clips": _CLIP_RULES})
        self._batch: list[Outcome] = []
        self._batch_frames = 0
        self._histories: dict[str, PointHistory] = defaultdict(PointHistory)

    def __enter__(self) -> Self:
        if self._path.suffix.lower() not in (".html", ".htm") or self._path.is_dir():
            raise EdgeError(f"{self._path} cannot be the report. Name a file that ends in .html.")
        with ExitStack() as stack, self._explained():
            TemporaryFile(dir=self._path.parent).close()  # fail now, and not after all the work
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="hi-edge-report-")))
            store = Store(
                folder, self._config, plot_tables=[keep_spectra, keep_speeds], durable=False
            )
            self._store = stack.enter_context(store)
            self._recorder = ClipRecorder(self._config, folder, live=False, healthy=self._healthy)
            stack.enter_context(closing(self._recorder))
            self._views = Views(self._config, folder, live=False)
            self._stack = stack.pop_all()
        return self

    def add(self, outcomes: list[Outcome]) -> None:
        """Take one measurement of any of the points. Each point's must come in order."""
        self._recorder.add(outcomes)
        self._views.add(outcomes)
        self._batch += outcomes
        for outcome in outcomes:
            assert outcome.analysis
            self._batch_frames += len(outcome.analysis.signal.samples)
            self._histories[outcome.point].add(outcome)
        if self._batch_frames >= _BATCH_FRAMES or len(self._batch) >= _BATCH_OUTCOMES:
            self._commit()

    def add_healthy(self, outcomes: list[Outcome]) -> None:
        """Take a measurement of the healthy recording, before those of its points are judged."""
        self._healthy.add(outcomes)

    def name_baseline(
        self, files: Sequence[Path], point: str | None = None, *, grows: bool = False
    ) -> None:
        """Say what a point, or else every point, is judged against.

        Args:
            grows: Whether the recordings that were judged healthy since have joined these.
        """
        self._warnings.name_baseline(files, point, grows)

    def warn(self, notes: Iterable[str], point: str | None = None) -> None:
        """Carry what the terminal is told, of a point or of all. A `Doubt` undoes an all-clear."""
        self._warnings.warn(notes, point)

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._stack:
            if failure is None:
                self._commit()
                self._recorder.close()
                html = self._html()
                with self._explained(), written_whole(self._path) as partial:
                    partial.write_text(html, "utf-8", "replace")

    def _commit(self) -> None:
        self._store.commit(self._batch)
        self._batch, self._batch_frames = [], 0

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise EdgeError(
                f"The report {self._path} cannot be written ({error.strerror}). "
                "Check that its folder exists, may be written to and has room."
            ) from error

    def _html(self) -> str:
        warnings = self._warnings
        everywhere = warnings.doubts(None)
        for name in self._views.points:
            if doubts := warnings.doubts(name) or everywhere:
                self._views.doubts[name] = doubts[0]
        contents = ReportViews(self._views)
        overview = contents.held["overview"]
        names = [card["name"] for card in overview["points"]]
        points = [contents.add(name, self._histories[name]) for name in names]
        for point in points:
            self._annotate(point)
        verdict = verdict_on_all(
            overview["verdict"], points, self._histories, warnings, self._config
        )
        overview["verdict"] = verdict
        policy, nonce = assets.content_policy("data:")
        return assets.render(
            "page.html",
            assets.inlined,
            node=self._title,
            policy=policy,
            nonce=nonce,
            verdict=verdict,
            views=json.loads(to_json(contents.held, inf_nan_mode="null")),
        )

    def _annotate(self, point: View) -> None:
        """Give a point's page its own warnings and its baseline."""
        name, warnings = point["name"], self._warnings
        own = [*warnings.doubts(name), *warnings.remarks(name)]
        sentences = [point["advice"], *(each for each in own if each != point["finding"])]
        point["advice"] = " ".join(sentences).strip()
        if baseline := warnings.baseline(name):
            point["about"] += f" · baseline {baseline}"
