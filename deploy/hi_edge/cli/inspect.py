"""`hi-edge inspect`."""

from pathlib import Path
from typing import Annotated

import typer

from hi_edge.cli import options

app = typer.Typer()


@app.command()
def inspect(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Recordings or folders.")],
    rate: options.Rate = None,
    channel: options.Channel = None,
    columns: options.Columns = None,
    skip_rows: options.SkipRows = None,
    encoding: options.Encoding = None,
    json: Annotated[bool, typer.Option("--json", help="Write a JSON line for each file.")] = False,
) -> None:
    """Show what is read of recordings: rate, channels, units, time, and where each came from."""
    from hi_daq.layout import Layout
    from hi_edge.offline.inspection import show

    show(paths, rate, channel or (), Layout.typed(columns, skip_rows, encoding), as_json=json)
