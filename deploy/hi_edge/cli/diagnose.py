"""`hi-edge diagnose` and `hi-edge bearings`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from hi_edge.cli import options
from hi_edge.errors import EdgeError

app = Typer()


@app.command()
def diagnose(
    file: Annotated[Path, Argument(metavar="FILE", help="A recording.")],
    rpm: options.Rpm = None,
    tach: options.Tach = None,
    pulses: options.Pulses = None,
    bearing: options.Bearing = None,
    orders: options.Orders = None,
    geometry: options.Geometry = None,
    bearing_table: options.BearingTable = None,
    rate: options.Rate = None,
    channel: Annotated[
        str | None, Option(metavar="NAME|NUMBER", help="The channel; numbers start at 1.")
    ] = None,
    columns: options.Columns = None,
    skip_rows: options.SkipRows = None,
    encoding: options.Encoding = None,
    json: Annotated[bool, Option("--json", help="Write one JSON object.")] = False,
) -> None:
    """Name the damaged part of a bearing from one recording."""
    from hi_daq.files import lossy_notes, open_file
    from hi_daq.layout import Layout
    from hi_edge.config.overrides import configure, described_point, place_points, with_file_tachs
    from hi_edge.offline.diagnose import diagnose_recording
    from hi_edge.offline.diagnosis_text import describe

    settings = configure(None, bearing_table=bearing_table)
    point = described_point(settings, bearing, orders, geometry)
    if rpm is None and tach is None:
        raise EdgeError(
            "A diagnosis needs the shaft's speed. Give --rpm 1480, a range such as "
            "--rpm 600-1500, or a tachometer's channel with --tach."
        )
    tachs = [] if tach is None else [tach]
    layout = Layout.typed(columns, skip_rows, encoding)
    source = open_file(
        file, rate_hz=rate, channels=[channel] if channel else [], tachs=tachs, layout=layout
    )
    settings = with_file_tachs(settings, source.tach_channels, tach, pulses)
    settings = place_points(settings, [], rpm=rpm)
    diagnosis = diagnose_recording(
        source, settings.machine[0], point.defect_orders() if point else None
    )
    for note in source.notes + lossy_notes([file] * source.lossy):
        print(note, file=sys.stderr)
    print(diagnosis.model_dump_json() if json else describe(diagnosis))


@app.command()
def bearings(bearing_table: options.BearingTable = None, config: options.ConfigFile = None) -> None:
    """List the bearings that --bearing knows, with their orders and sources."""
    from hi_edge.config.bearing_table import read_bearing_table
    from hi_edge.config.overrides import configure
    from hi_inference.bearings import bearing_table as built_in
    from hi_inference.markings import matching_names

    own = read_bearing_table(configure(config, bearing_table=bearing_table).bearing_table)
    rows = {**own, **{n: row for n, row in built_in().items() if not matching_names(n, own)}}
    width = max(map(len, rows)) + 2
    print(f"{'Bearing':<{width}}Elements{'BPFO':>8}{'BPFI':>8}{'BSF':>8}{'FTF':>8}  Figures of")
    for name, row in rows.items():
        orders = "".join(f"{order:8.3f}" for order in row.orders.model_dump().values())
        print(f"{name:<{width}}{row.orders.bpfo + row.orders.bpfi:8.0f}{orders}  {row.source}")
    print(
        "\nMakers fit different numbers of elements in one size. If yours differs, use --orders "
        "or --bearing-table."
    )
