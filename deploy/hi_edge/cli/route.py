"""`hi-edge route`."""

from pathlib import Path
from typing import Annotated

import typer

from hi_edge.cli import options

app = typer.Typer()


@app.command()
def route(
    folder: Annotated[
        Path,
        typer.Argument(help="Has a subfolder for each point, with a recording for each visit."),
    ],
    table: options.Table = None,
    report: options.Report = None,
    interval: options.Interval = None,
    config: options.ConfigFile = None,
    model: options.Model = None,
    rate: options.Rate = None,
    unit: options.Unit = None,
    channel: options.Channel = None,
    columns: options.Columns = None,
    skip_rows: options.SkipRows = None,
    encoding: options.Encoding = None,
    measure: options.Measure = None,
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
    """Judge the points of a walked route, visit by visit, and rank them."""
    from hi_daq.archive import Archive
    from hi_daq.duration import parse_duration
    from hi_daq.layout import Layout
    from hi_edge.config.overrides import (
        configure,
        for_replay,
        place_points,
        with_build,
        with_file_tachs,
    )
    from hi_edge.config.settings import Config
    from hi_edge.offline import route as routing
    from hi_edge.offline.route_points import Options

    def describe(own: Config, visits: Archive) -> Config:
        own = with_build(own, size, mounting, teeth, vanes)
        own = with_file_tachs(own, visits.tach_channels, tach, pulses)
        given = {"bearing": bearing, "orders": orders, "geometry": geometry, "unit": unit}
        return place_points(own, visits.point_channels, rpm=rpm, **given)

    settings = configure(
        config,
        node=node,
        models=model,
        bearing_table=bearing_table,
        rate_hz=rate,
        measure=measure,
        mqtt=mqtt,
    )
    interval_s = None if interval is None else parse_duration(interval)
    layout = Layout.typed(columns, skip_rows, encoding)
    routing.route(
        folder,
        for_replay(settings, node, "route"),
        Options(channel or (), [tach] if tach else (), interval_s, describe, layout),
        table_path=table,
        report=report,
        as_json=json,
        outputs=output or (),
    )
