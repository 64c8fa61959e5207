"""The `hi-edge` command. Its modules import the heavy parts only when a command runs."""

import gc
import os
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from hi_daq.errors import DaqError
from hi_edge.errors import EdgeError
from hi_inference.errors import InferenceError

_MODULES = (
    "demo",
    "run",
    "inspect",
    "replay",
    "route",
    "evaluate",
    "diagnose",
    "cards",
    "actions",
    "integrations",
    "backup",
)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for _module in _MODULES:
    app.add_typer(import_module(f"hi_edge.cli.{_module}").app)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"hi-edge {version('hi-edge')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Monitor bearings: a health index and fault events over MQTT, from the first day."""


def main() -> None:
    # Our matrices are small: BLAS threads would only spin, and take cores from the analysis.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    stops: list[int] = []

    def stop(number: int, _: object) -> None:
        stops.append(number)
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    signal.signal(signal.SIGTERM, stop)  # and so clean up
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, stop)
    try:
        app()
    except (DaqError, InferenceError, EdgeError, OSError) as error:
        sys.exit(f"Error: {error}")
    except Exception:
        if not stops:
            raise
        sys.exit(128 + stops[0])  # ctypes, or a loading library, turns a stop into its own error
    finally:
        gc.freeze()  # or Python's last collection would take a tenth of a short command's time
