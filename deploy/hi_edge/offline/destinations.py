"""Where the outcomes of recordings go: the outputs, JSON lines, a report and the terminal."""

from collections.abc import Sequence
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from time import time
from typing import TYPE_CHECKING, Any, Self

from rich.progress import Progress

from hi_edge.config.settings import Config
from hi_edge.dispatch.replayed import ReplayOutputs, chosen
from hi_edge.judging.monitor import Outcome
from hi_edge.messages import Payload, Status, utc
from hi_edge.status.console import plain_console
from hi_inference.models import Models

if TYPE_CHECKING:
    from hi_edge.offline.report import Report


class Destinations:
    """Enter it once any workers have forked. Leaving waits for the outputs, and writes the report.

    Args:
        files: The recordings or their folder, after which the report is named.
        outputs: Those of the config that were asked for, beside the broker.

    Attributes:
        console, errors: For the result, and for remarks on it.
    """

    def __init__(
        self,
        config: Config,
        models: Models,
        files: Sequence[Path],
        report: Path | None,
        *,
        as_json: bool,
        outputs: Sequence[str] = (),
    ) -> None:
        assert config.node
        self._config, self._node, self._models = config, config.node, models
        self._as_json, self._report_path = as_json, report
        self._outputs = ReplayOutputs(config, chosen(config, outputs))
        self.console = plain_console(stderr=as_json, soft_wrap=True)
        self.errors = plain_console(stderr=True, soft_wrap=True)
        self.report: Report | None = None
        if report:
            from hi_edge.offline import report as reports

            self.report = reports.Report(report, config, files)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if self.report:
                stack.enter_context(self.report)
            self._bar = Progress(
                console=self.errors,
                transient=True,
                disable=not self.errors.is_terminal,
                redirect_stdout=not self._as_json and self.console.is_terminal,
            )
            self._task = stack.enter_context(self._bar).add_task("Judging", total=1)
            self._outputs.start(status := self._status(online=True))
            self._print([status])
            stack.push(self._leave)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)

    def add(self, outcomes: list[Outcome], progress: float) -> None:
        """Take one measurement, with which that share of the work is done."""
        self._outputs.add(outcomes)
        self._print([message for outcome in outcomes for message in outcome.messages])
        if self.report:
            self.report.add(outcomes)
        self._bar.update(self._task, completed=progress)

    def say_where(self) -> None:
        """Tell, after a clean exit, where it all went."""
        if self._config.mqtt.url:
            self.console.print(f"The broker accepted every message, under hi-edge/{self._node}/.")
        if self._report_path:
            self.console.print(f"The report is in {self._report_path}.")

    def _leave(self, failure: type[BaseException] | None, *_: object) -> None:
        self._outputs.close(status := self._status(online=False), failed=failure is not None)
        self._print([status])

    def _print(self, payloads: Sequence[Payload]) -> None:
        for payload in payloads if self._as_json else ():
            print(payload.line(self._node))

    def _status(self, *, online: bool) -> Status:
        return Status(
            time=utc(time()),
            replay=True,
            online=online,
            version=version("hi-edge"),
            models={bundle.manifest.kind: bundle.id for bundle in self._models.bundles},
            points=tuple(point.name for point in self._config.point),
        )
