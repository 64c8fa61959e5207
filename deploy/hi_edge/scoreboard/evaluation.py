"""From a list of cases to its scorecard, as `hi-edge evaluate` does it."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from rich.progress import track

from hi_daq.archive import Archive
from hi_daq.duration import format_duration
from hi_daq.layout import UNSTATED, Layout
from hi_edge.offline.forked import Jobs, process_count
from hi_edge.scoreboard import reports
from hi_edge.scoreboard.baselines import with_baseline
from hi_edge.scoreboard.entries import ListedCase, as_columns, blamed_on, read_entries
from hi_edge.scoreboard.playing import Learned
from hi_edge.scoreboard.scorecard import Scorecard
from hi_edge.scoreboard.scoring import Score, score
from hi_edge.status.console import plain_console
from hi_inference.models import Models, load_models

_CASES_A_PROCESS = 4  # with fewer, the longest would keep the other cores waiting


def evaluate_list(
    path: Path,
    bundles: Sequence[Path],
    *,
    bearing_table: Path | None,
    report: Path | None,
    as_json: bool,
    layout: Layout = UNSTATED,
) -> None:
    """Check every row and the report's place, then score the cases and print the result."""
    errors = plain_console(stderr=True, soft_wrap=True)
    models = load_models(bundles)
    notes: list[str] = []
    entries = read_cases(path, models, notes, bearing_table, layout)
    if report:
        files = (file.path for entry in entries for a in _archives(entry) for file in a.files)
        reports.check_report(report, [path, *bundles, *files, *filter(None, [bearing_table])])
    scores = []
    # The bar has no thread of its own, of which a fork would take a copy.
    for result, said in track(
        _scored(entries, models),
        "Scoring",
        total=len(entries),
        auto_refresh=False,
        console=errors,
        transient=True,
        disable=not errors.is_terminal,
    ):
        scores.append(result)
        notes += said
    card = Scorecard(
        scores,
        [entry.baseline_name for entry in entries],
        {bundle.manifest.kind: bundle.id for bundle in models.bundles},
        [*dict.fromkeys(notes), *_not_judged(entries, scores)],
    )
    print(reports.as_json(card) if as_json else reports.as_text(card), flush=True)
    for note in card.notes:
        errors.print(f"Note: {note}")
    if report:
        reports.write_report(report, card)
        errors.print(f"The report is in {report}.")


def read_cases(
    path: Path,
    models: Models,
    notes: list[str],
    bearing_table: Path | None = None,
    layout: Layout = UNSTATED,
) -> list[ListedCase]:
    """A list's entries, ready to be scored. What was left out is added to `notes`."""
    listed, entries = read_entries(path, notes.append, bearing_table, layout), []
    for entry in listed:
        with blamed_on(entry.row):
            models.check_rate(entry.archive.rate_hz)
            entries.append(with_baseline(entry, listed))
    return entries


def _scored(entries: Sequence[ListedCase], models: Models) -> Iterator[tuple[Score, list[str]]]:
    """Each case's score and notes. The cores take whole cases, or share each of a few long ones."""
    lengths_s = [sum(file.duration_s for file in entry.archive.files) for entry in entries]
    shared = sum(lengths_s) < _CASES_A_PROCESS * process_count() * max(lengths_s, default=0)
    baselines: Learned = {}

    def scored(number: int) -> tuple[Score, list[str]]:
        entry = entries[number]
        with blamed_on(entry.row):
            result = score(entry.case, models, baselines, parallel=shared)
        return result, [as_columns(note) for archive in _archives(entry) for note in archive.notes]

    if shared:
        yield from map(scored, range(len(entries)))
    else:
        with closing(Jobs(scored, len(entries))) as jobs:
            yield from jobs


def _archives(entry: ListedCase) -> list[Archive]:
    return [entry.archive, *filter(None, [entry.case.baseline])]


def _not_judged(entries: Sequence[ListedCase], scores: Sequence[Score]) -> Iterator[str]:
    """A sentence for each reason, with the lines that it applies to."""
    lines: dict[str, list[str]] = {}
    for entry, each in zip(entries, scores, strict=True):
        if not each.judged:
            lines.setdefault(_reason(entry, each), []).append(str(entry.row.line))
    for reason, numbers in lines.items():
        yield f"Not judged (line{'s' * (len(numbers) > 1)} {', '.join(numbers)}): {reason}"


def _reason(entry: ListedCase, result: Score) -> str:
    if not (result.states["run_in"] or result.states["learning"]):
        return "the machine stood still or the sensor was faulty in every measurement."
    if entry.case.baseline:
        return "the baseline is too short, or `run_in` takes up the whole recording."
    learning = entry.case.config().learning
    return (
        f"too short for a run-in of {format_duration(learning.run_in)} and "
        f"{format_duration(learning.learn)} of learning. Name a `baseline`, or give it a `label` "
        f"and list another, healthy recording at {entry.archive.rate_hz:g} Hz. If it starts "
        "healthy, give a shorter `run_in` and `learn` instead."
    )
