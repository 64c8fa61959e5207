"""`hi-edge watch`, `export` and `schemas`."""

import math
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from hi_daq.duration import parse_duration
from hi_edge.cli.options import ConfigFile, Json, Mqtt, StateDir
from hi_edge.errors import EdgeError

app = typer.Typer()

_PANEL = "Work with the plant's tools"
Out = Annotated[Path, Option("--out", "-o", metavar="DIR", help="The folder to write into.")]


@app.command(rich_help_panel=_PANEL)
def watch(
    mqtt: Mqtt = None,
    config: ConfigFile = None,
    node: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this node. Repeatable.")
    ] = None,
    once: Annotated[bool, Option("--once", help="Print the whole table once, and end.")] = False,
    every: Annotated[
        str | None, Option(metavar="TIME", help="Between tables; 1s, or 5s into a pipe.")
    ] = None,
    duration: Annotated[
        str | None, Option(metavar="TIME", help="Stop after this long, as in 30s.")
    ] = None,
    json: Json = False,
) -> None:
    """Show every node and point on a broker, worst first."""
    from hi_edge.config.overrides import configure
    from hi_edge.fleet.watch import watch

    settings = configure(config, mqtt=mqtt).mqtt
    if not settings.url:
        raise EdgeError("Name the broker: pass --mqtt mqtt://HOST:PORT, or a --config with one.")
    if once and (every or duration):
        raise EdgeError("--once prints one table. Leave it out to use --every or --duration.")
    nodes = [configure(None, node=name).node or "" for name in node or ()]
    every_s = None if every is None else max(parse_duration(every), 0.1)
    duration_s = 0 if once else math.inf if duration is None else parse_duration(duration)
    with suppress(KeyboardInterrupt):
        watch(settings, nodes, every_s=every_s, duration_s=duration_s, as_json=json)


@app.command(rich_help_panel=_PANEL)
def export(
    out: Out,
    point: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this point. Repeatable.")
    ] = None,
    last: Annotated[
        str | None, Option(metavar="TIME", help="Only the latest trends and events, as in 30d.")
    ] = None,
    state_dir: StateDir = None,
    config: ConfigFile = None,
) -> None:
    """Write trends and events as CSV, and named clips and finished lives for hi-train."""
    from hi_edge.config.overrides import configure
    from hi_edge.export.folder import export
    from hi_edge.store.folder import daemon_folder

    since = -math.inf if last is None else time.time() - parse_duration(last)
    folder = daemon_folder(configure(config, state_dir=state_dir))
    print(*export(folder, out, point or (), since), sep="\n")


@app.command(rich_help_panel=_PANEL)
def schemas(out: Out) -> None:
    """Write the JSON Schema of each MQTT payload and of commands."""
    from hi_edge.export.schemas import write_schemas

    write_schemas(out)
    print(f"The schemas are in {out}.")
