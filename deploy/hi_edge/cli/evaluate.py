"""`hi-edge evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from hi_edge.cli import options

app = Typer()


@app.command()
def evaluate(
    cases: Annotated[
        Path, Argument(metavar="CASES.csv", help="A row for each recording or life: file,label,…")
    ],
    model: options.Model = None,
    bearing_table: options.BearingTable = None,
    columns: options.Columns = None,
    skip_rows: options.SkipRows = None,
    encoding: options.Encoding = None,
    report: Annotated[
        Path | None, Option(metavar="FILE", help="Write the scorecard as .html, .csv or .json.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Write one JSON object.")] = False,
) -> None:
    """Score the monitor, beside three plain rules, on recordings whose truth is known."""
    from hi_daq.layout import Layout
    from hi_edge.scoreboard.evaluation import evaluate_list

    layout = Layout.typed(columns, skip_rows, encoding)
    evaluate_list(
        cases, model or [], bearing_table=bearing_table, report=report, as_json=json, layout=layout
    )
