"""The commands that act on a daemon's state, whether it runs or not."""

import getpass
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from hi_edge.cli.options import ConfigFile, Json, StateDir
from hi_edge.errors import EdgeError

app = typer.Typer()

_PANEL = "Act on a daemon"
Point = Annotated[str, Argument(metavar="POINT", help="The point's name, as in ch1.")]
Group = Annotated[int, Argument(metavar="GROUP", help="A number from `hi-edge groups`.")]
Note = Annotated[str, Option(metavar="TEXT", help="Kept in the log of actions.")]
Episodes = Annotated[
    str | None,
    Option(
        metavar="ID[,ID…]", help="Those that you saw in `status`. Refused if they have changed."
    ),
]
Life = Annotated[int | None, Option(metavar="N", help="Refused if the bearing is another by now.")]


@app.command(rich_help_panel=_PANEL)
def status(state_dir: StateDir = None, config: ConfigFile = None, json: Json = False) -> None:
    """Show whether the daemon runs, and each point's reading and alarm."""
    from hi_edge.terminal.status import show_status

    show_status(_folder(state_dir, config), as_json=json)


@app.command(rich_help_panel=_PANEL)
def acknowledge(
    point: Point,
    episodes: Episodes = None,
    life: Life = None,
    note: Note = "",
    state_dir: StateDir = None,
    config: ConfigFile = None,
) -> None:
    """Say that an alarm has been seen."""
    _send(_folder(state_dir, config), point, episodes, life=life, action="acknowledge", note=note)


@app.command(rich_help_panel=_PANEL)
def mute(
    point: Point,
    duration: Annotated[str, Argument(metavar="TIME", help="As in 8h; 0 unmutes.")],
    note: Note = "",
    state_dir: StateDir = None,
    config: ConfigFile = None,
) -> None:
    """Mark a point's alarm and events as muted for a time."""
    _send(_folder(state_dir, config), point, action="mute", duration=duration, note=note)


@app.command(rich_help_panel=_PANEL)
def resolve(
    point: Point,
    cause: Annotated[
        str,
        Argument(
            metavar="CAUSE", help="false_alarm, repaired, lubricated, sensor_mended or other."
        ),
    ],
    episodes: Episodes = None,
    life: Life = None,
    note: Note = "",
    state_dir: StateDir = None,
    config: ConfigFile = None,
) -> None:
    """Close an alarm with its cause."""
    cause = cause.lower().replace("-", "_").replace(" ", "_")
    folder = _folder(state_dir, config)
    _send(folder, point, episodes, life=life, action="resolve", cause=cause, note=note)


@app.command(rich_help_panel=_PANEL)
def false_alarms(state_dir: StateDir = None, config: ConfigFile = None, json: Json = False) -> None:
    """List what has been resolved as a false alarm, and so raises nothing."""
    from hi_edge.terminal.listings import show_false_alarms

    show_false_alarms(_folder(state_dir, config), as_json=json)


@app.command(rich_help_panel=_PANEL)
def undismiss(
    point: Point,
    false_alarm: Annotated[str, Argument(metavar="ID", help="From `hi-edge false-alarms`.")],
    note: Note = "",
    state_dir: StateDir = None,
    config: ConfigFile = None,
) -> None:
    """Undo a false alarm, so that its pattern raises again."""
    _send(_folder(state_dir, config), point, action="undismiss", false_alarm=false_alarm, note=note)


@app.command(rich_help_panel=_PANEL)
def grease(
    point: Point,
    shots: Annotated[int | None, Option(metavar="N", help="Of the grease gun.")] = None,
    grams: Annotated[float | None, Option(metavar="G", help="Of grease.")] = None,
    note: Note = "",
    state_dir: StateDir = None,
    config: ConfigFile = None,
) -> None:
    """Log a greasing."""
    _send(_folder(state_dir, config), point, action="grease", shots=shots, grams=grams, note=note)


@app.command(rich_help_panel=_PANEL)
def relearn(
    point: Point,
    episodes: Episodes = None,
    life: Life = None,
    note: Note = "",
    state_dir: StateDir = None,
    config: ConfigFile = None,
) -> None:
    """Learn a point's baseline again, from the machine as it is now."""
    _send(_folder(state_dir, config), point, episodes, life=life, action="relearn", note=note)


@app.command(rich_help_panel=_PANEL)
def groups(state_dir: StateDir = None, config: ConfigFile = None, json: Json = False) -> None:
    """List the novel patterns that each point has seen."""
    from hi_edge.terminal.listings import show_groups

    show_groups(_folder(state_dir, config), as_json=json)


@app.command(rich_help_panel=_PANEL)
def name(
    point: Point,
    group: Group,
    name: Annotated[str, Argument(metavar="NAME", help="A fault's name, or `normal`.")],
    episodes: Episodes = None,
    note: Note = "",
    state_dir: StateDir = None,
    config: ConfigFile = None,
) -> None:
    """Name a novel pattern, or call it normal."""
    folder = _folder(state_dir, config)
    _send(folder, point, episodes, action="name", group=group, name=name, note=note)


@app.command(rich_help_panel=_PANEL)
def unname(
    point: Point,
    group: Group,
    episodes: Episodes = None,
    note: Note = "",
    state_dir: StateDir = None,
    config: ConfigFile = None,
) -> None:
    """Take a pattern's name away."""
    _send(_folder(state_dir, config), point, episodes, action="unname", group=group, note=note)


@app.command(rich_help_panel=_PANEL)
def install(
    bundle: Annotated[Path, Argument(metavar="BUNDLE", help="From `hi-train export-tflite`.")],
    state_dir: StateDir = None,
    config: ConfigFile = None,
) -> None:
    """Check a bundle, and put it in place of the running one of its kind."""
    from hi_edge.control import client

    print(client.install(_folder(state_dir, config), bundle))


@app.command(rich_help_panel=_PANEL)
def rollback(state_dir: StateDir = None, config: ConfigFile = None) -> None:
    """Undo the latest `install`."""
    from hi_edge.control import client

    print(client.roll_back(_folder(state_dir, config)))


def _folder(state_dir: Path | None, config: Path | None) -> Path:
    from hi_edge.config.overrides import configure
    from hi_edge.store.folder import daemon_folder

    return daemon_folder(configure(config, state_dir=state_dir))


def _send(folder: Path, point: str, episodes: str | None = None, **fields: Any) -> None:
    from pydantic import ValidationError

    from hi_edge.commands import Command
    from hi_edge.config.refusals import explain
    from hi_edge.control.client import as_it_stands, send

    if episodes is not None:
        fields["episodes"] = [each for each in episodes.split(",") if each.strip()]
    with suppress(KeyError, OSError):  # a container's user may have no name
        fields["by"] = getpass.getuser()
    try:
        command = Command(**fields)
    except ValidationError as error:
        raise EdgeError(explain(error)) from error
    print(send(folder, point, as_it_stands(folder, point, command), "cli"))
