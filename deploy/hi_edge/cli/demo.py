"""`hi-edge demo`."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def demo(
    stay: Annotated[
        bool, typer.Option("--stay", help="Go on until Ctrl-C, to look around the page.")
    ] = False,
) -> None:
    """Watch a simulated bearing wear out. Needs no card, data or broker."""
    from hi_edge.demo.scenario import run_demo

    run_demo(stay=stay)
