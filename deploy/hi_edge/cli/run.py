"""`hi-edge run`."""

import logging
import math
import signal
import sys
from typing import Annotated

import typer

from hi_edge.cli import options

app = typer.Typer()


@app.command()
def run(
    device: options.Device = None,
    state_dir: options.StateDir = None,
    duration: Annotated[
        str | None, typer.Option(metavar="TIME", help="Stop after this long, as in 30s.")
    ] = None,
    every: Annotated[
        str | None, typer.Option(metavar="TIME", help="Measure in bursts, this far apart.")
    ] = None,
    config: options.ConfigFile = None,
    model: options.Model = None,
    rate: options.Rate = None,
    channel: options.Channel = None,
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
    json: options.Json = False,
) -> None:
    """Monitor a card or the simulator, and publish what it finds."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # until there is something to drain
    from hi_daq.duration import parse_duration
    from hi_edge.capture.card import with_card_tach
    from hi_edge.config.overrides import configure, place_points, with_build
    from hi_edge.daemon.launch import start_capture

    logging.basicConfig(format="%(message)s")
    logging.getLogger("hi_edge").setLevel(logging.INFO)
    settings = configure(
        config,
        node=node,
        state_dir=state_dir,
        models=model,
        bearing_table=bearing_table,
        device=device,
        rate_hz=rate,
        measure=measure,
        every=every,
        run_in=run_in,
        learn=learn,
        mqtt=mqtt,
    )
    settings = with_build(with_card_tach(settings, tach, pulses), size, mounting, teeth, vanes)
    duration_s = math.inf if duration is None else parse_duration(duration)
    capture, channels = start_capture(settings, channel, duration_s)
    with capture:
        from hi_edge.service import serve

        settings = place_points(
            settings, channels, rpm=rpm, bearing=bearing, orders=orders, geometry=geometry
        )
        serve(settings, capture, as_json=json)
