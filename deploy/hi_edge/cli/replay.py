"""`hi-edge replay`."""

from pathlib import Path
from typing import Annotated

import typer

from hi_edge.cli import options

app = typer.Typer()


@app.command()
def replay(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Recordings or folders.")],
    baseline: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Learn from this healthy recording.")
    ] = None,
    table: options.Table = None,
    interval: options.Interval = None,
    report: options.Report = None,
    config: options.ConfigFile = None,
    model: options.Model = None,
    rate: options.Rate = None,
    unit: options.Unit = None,
    channel: options.Channel = None,
    columns: options.Columns = None,
    skip_rows: options.SkipRows = None,
    encoding: options.Encoding = None,
    measure: options.Measure = None,
    run_in: options.RunIn = None,
    learn: options.Learn = None,
    rpm: options.Rpm = None,
    tach: options.Tach = None,
    pulses: options.Pulses = None,
    bearing: options.Bearing = None,
    orders: options.Orders = None,
    geometry: options.Geometry = None,
    bearing_table: options.BearingTable = None,
    size: options.Size = None,
    mounting: options.Mounting = None,
    teeth: options.Teeth = None,
    vanes: options.Vanes = None,
    node: options.Node = None,
    mqtt: options.Mqtt = None,
    output: options.Output = None,
    json: options.Json = False,
) -> None:
    """Judge recordings as the daemon would have: health index, faults and events."""
    from hi_daq.archive import Archive
    from hi_daq.duration import parse_duration
    from hi_daq.layout import Layout
    from hi_edge.config.overrides import (
        channels_wanted,
        configure,
        for_replay,
        place_points,
        tachs_wanted,
        with_build,
        with_file_tachs,
        with_rate,
    )
    from hi_edge.config.route_table import RouteTable, tables_in
    from hi_edge.offline import replay as replaying
    from hi_edge.offline.playback import by_table
    from hi_edge.offline.reference import give_units, open_reference

    settings = configure(
        config,
        node=node,
        models=model,
        bearing_table=bearing_table,
        rate_hz=rate,
        measure=measure,
        # A baseline recording stands for the run-in too.
        run_in=run_in or ("0" if baseline else None),
        learn=learn,
        mqtt=mqtt,
    )
    settings = with_build(settings, size, mounting, teeth, vanes)
    stated, notes = RouteTable(settings.bearing_table), list[str]()
    beside = [found for path in paths for found in tables_in(path)]
    for path in dict.fromkeys([*filter(None, [table]), *beside]):
        stated.read(path, notes.append)
    folder = (paths[0] if paths[0].is_dir() else paths[0].parent).absolute().name
    channel = channel or list(filter(None, [stated.stated("channel", folder)]))
    if rate_hz := stated.stated("rate_hz", folder):
        settings = with_rate(settings, rate_hz)
    channels, tachs = channels_wanted(settings, channel), tachs_wanted(settings, tach)
    archive = Archive(
        paths,
        rate_hz=settings.capture.rate_hz,
        channels=channels,
        tachs=tachs,
        measure_s=settings.capture.measure,
        interval_s=None if interval is None else parse_duration(interval),
        skip=[*beside, *filter(None, [table])],
        layout=Layout.typed(columns, skip_rows, encoding),
    )
    settings = with_file_tachs(settings, archive.tach_channels, tach, pulses)
    settings = place_points(
        settings,
        archive.point_channels,
        rpm=rpm,
        bearing=bearing,
        orders=orders,
        geometry=geometry,
        unit=unit,
    )
    settings, adjust = for_replay(settings, node), by_table(stated)
    give_units(archive, settings, adjust)
    reference = None
    if baseline:
        reference = open_reference(baseline, archive, settings, channels, tachs, adjust)
    archive.notes += [*notes, *stated.unused(folder)]
    replaying.replay(
        archive,
        settings,
        adjust,
        reference=reference,
        report=report,
        as_json=json,
        outputs=output or (),
    )
