"""Self-contained HTML reports, and CSV tables. Users' names stay text in both."""

import base64
import csv
import html
import io
import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NewType

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from hi_daq.formulas import inert
from hi_daq.whole_files import written_whole

Html = NewType("Html", str)
Row = Mapping[str, Any]

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
img { max-width: 100% } section { overflow-x: auto } table { border-collapse: collapse }
th, td { padding: .2rem .6rem; border-bottom: 1px solid #ccc; text-align: right }
th:first-child, td:first-child { text-align: left }
"""
_MARKERS = "osv^DPX"
_DASHES = ("-", "--", ":", "-.")


def write_report(path: Path, title: str, sections: Iterable[Html]) -> None:
    """Write one page that loads nothing from outside."""
    heading = html.escape(title)
    _write_whole(
        path,
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{heading}</title>'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<style>{_STYLE}</style><h1>{heading}</h1>\n" + "\n".join(sections) + "</html>\n",
    )


def write_csv(path: Path, rows: Sequence[Row]) -> None:
    """Write rows so that a spreadsheet takes no text for a formula."""
    buffer = io.StringIO()
    columns = _columns(rows)
    lines: list[list[Any]] = [columns, *([row.get(column) for column in columns] for row in rows)]
    csv.writer(buffer).writerows([_inert(value) for value in line] for line in lines)
    _write_whole(path, buffer.getvalue())


def paragraph(text: str) -> Html:
    return Html(f"<p>{html.escape(text)}</p>")


def table(title: str, rows: Sequence[Row]) -> Html:
    """The rows' keys are the columns."""
    columns = _columns(rows)
    lines = ["".join(f"<th>{html.escape(column)}</th>" for column in columns)]
    for row in rows:
        lines.append("".join(f"<td>{html.escape(_shown(row.get(c), 4))}</td>" for c in columns))
    return _section(title, "<table><tr>" + "</tr><tr>".join(lines) + "</tr></table>")


def curves(
    title: str,
    lines: Mapping[str, tuple[ArrayLike, ArrayLike]],
    x_label: str,
    y_label: str,
    *,
    marks: Mapping[str, float] | None = None,
    log: bool = False,
) -> Html:
    """Named (x, y) lines, with a named vertical line at each of the `marks`."""
    with _axes() as axes:
        handles = [
            axes.plot(x, y, _DASHES[index // 10 % len(_DASHES)], linewidth=1.2)[0]
            for index, (x, y) in enumerate(lines.values())
        ]
        for index, x in enumerate((marks or {}).values(), 1):
            handles.append(axes.axvline(x, color="black", linestyle=_DASHES[index % len(_DASHES)]))
        axes.set(xlabel=x_label, ylabel=y_label)
        if log:
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter("")
        axes.figure.legend(handles, [*lines, *(marks or {})], loc="outside right upper")
        return _picture(title, axes)


def loss_curves(losses: Mapping[str, Sequence[float]]) -> Html:
    """Each network's loss by epoch."""
    lines = {name: (np.arange(1, len(loss) + 1), loss) for name, loss in losses.items()}
    return curves("Training loss", lines, "epoch", "loss", log=True)


def confusion(title: str, truth: ArrayLike, answers: ArrayLike) -> Html:
    """How often each true class, in the rows, got each answer, in the columns."""
    true, given = np.asarray(truth), np.asarray(answers)
    columns = list(dict.fromkeys([*np.unique(true), *np.unique(given)]))
    rows = [
        {"truth ↓ answer →": name}
        | {str(column): int(np.sum((true == name) & (given == column))) for column in columns}
        for name in np.unique(true)
    ]
    return table(title, rows)


def embedding(title: str, points: ArrayLike, labels: ArrayLike, scale: str = "") -> Html:
    """Points of shape (n, dimensions), by their two principal components if they have more.

    Labels are class names, or numbers on a colour scale with the name `scale`.
    """
    plane, labels = np.asarray(points, np.float64), np.asarray(labels)
    if plane.shape[1] > 2:
        plane = plane - plane.mean(axis=0)
        plane = plane @ np.linalg.eigh(plane.T @ plane)[1][:, :-3:-1]
    with _axes() as axes:
        if scale:
            axes.figure.colorbar(axes.scatter(*plane.T, s=8, c=labels), label=scale)
        else:
            names = np.unique(labels).tolist()
            handles = [
                axes.scatter(*plane[labels == name].T, s=8, marker=_MARKERS[index % len(_MARKERS)])
                for index, name in enumerate(names)
            ]
            axes.figure.legend(
                handles, names, loc="outside right upper", ncols=-(-len(names) // 16), markerscale=2
            )
        return _picture(title, axes)


@contextmanager
def _axes() -> Iterator[Any]:
    # A name may hold dollar signs, or letters that the font lacks.
    with (
        matplotlib.rc_context({"text.parse_math": False}),
        warnings.catch_warnings(action="ignore"),
    ):
        yield Figure(figsize=(9, 4), layout="constrained").subplots()


def _picture(title: str, axes: Any) -> Html:
    buffer = io.BytesIO()
    axes.figure.savefig(buffer, format="png", dpi=100, metadata={"Software": None})
    data = base64.b64encode(buffer.getvalue()).decode()
    return _section(title, f'<img alt="{html.escape(title)}" src="data:image/png;base64,{data}">')


def _section(title: str, body: str) -> Html:
    return Html(f"<section><h2>{html.escape(title)}</h2>{body}</section>")


def _columns(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(column for row in rows for column in row))


def _shown(value: Any, digits: int) -> str:
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else f"{float(f'{value:.{digits}g}'):.12g}"
    return "" if value is None else str(value)


def _inert(value: Any) -> str:
    return inert(value) if isinstance(value, str) else _shown(value, 6)


def _write_whole(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with written_whole(path) as partial:
        partial.write_text(text, "utf-8", errors="replace", newline="")
