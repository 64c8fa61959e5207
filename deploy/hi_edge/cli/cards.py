"""Setting up a box: `init`, `devices`, `check` and `record`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hi_daq.duration import format_duration, parse_duration
from hi_daq.errors import DaqError
from hi_edge.cli import options
from hi_edge.errors import EdgeError

app = typer.Typer()


@app.command()
def init(
    file: Annotated[Path, typer.Argument(help="Where the config goes.")] = Path("hi-edge.toml"),
) -> None:
    """Write a config in which every setting is explained."""
    from hi_edge.config.template import write_template

    write_template(file)
    print(f"Wrote {file}. Set the device and the broker in it, then: hi-edge check --config {file}")


@app.command()
def devices() -> None:
    """List the cards, with their rates and the band that they can hear."""
    from hi_daq.devices import DRIVERS, SIMULATOR, list_devices, why_unlisted
    from hi_inference.signal import USABLE_BAND

    listings = [SIMULATOR]
    notes = []
    for driver in DRIVERS:
        try:
            found = list_devices(driver)
        except DaqError as error:
            notes.append(f"{driver}: {error}")
        else:
            listings += found
            if not found:
                notes.append(f"{driver}: No card found. {why_unlisted(driver)}")
    for listing in listings:
        print(f"{listing.spec}\n  {listing.description}, {listing.channels} channels")
        if listing.rates_hz:
            rates = ", ".join(f"{rate_hz:g}" for rate_hz in listing.rates_hz)
            print(f"  {rates} Hz; hears up to {USABLE_BAND * listing.rates_hz[-1] / 1000:.1f} kHz")
    print(*notes, sep="\n", file=sys.stderr)


@app.command()
def check(
    config: options.ConfigFile = None,
    device: options.Device = None,
    rate: options.Rate = None,
    channel: options.Channel = None,
    tach: options.Tach = None,
    pulses: options.Pulses = None,
    bearing_table: options.BearingTable = None,
    model: options.Model = None,
    state_dir: options.StateDir = None,
    node: options.Node = None,
    mqtt: options.Mqtt = None,
    send_test: Annotated[
        bool, typer.Option("--send-test", help="Send each recipient of notifications a test.")
    ] = False,
) -> None:
    """Test the config, bundles, card, sensors, page and broker, and say what to fix."""
    from hi_edge.capture.card import with_card_tach
    from hi_edge.checks.installation import check_all
    from hi_edge.config.overrides import configure

    settings = configure(
        config,
        device=device,
        rate_hz=rate,
        models=model,
        bearing_table=bearing_table,
        state_dir=state_dir,
        node=node,
        mqtt=mqtt,
    )
    failed = []
    for result in check_all(with_card_tach(settings, tach, pulses), channel, send_test):
        print(f"{result.grade:<5} {result.subject}: {result.text}", flush=True)
        if result.grade == "FAIL":
            failed.append(result.subject)
    if failed:
        raise EdgeError(f"Fix what failed ({', '.join(failed)}), then check again.")


@app.command()
def record(
    file: Annotated[Path, typer.Argument(help="The WAV file to write.")],
    duration: Annotated[
        str, typer.Option(metavar="TIME", help="How long to record. Ctrl-C ends it early.")
    ] = "10s",
    config: options.ConfigFile = None,
    device: options.Device = None,
    rate: options.Rate = None,
    channel: options.Channel = None,
    tach: options.Tach = None,
) -> None:
    """Save the card's signal as a 24-bit WAV, for `replay` and `diagnose`."""
    from hi_edge.capture.card import with_card_tach
    from hi_edge.capture.recording import record_card
    from hi_edge.config.overrides import configure

    settings = with_card_tach(configure(config, device=device, rate_hz=rate), tach, None)
    written, channels = record_card(settings, channel, file, parse_duration(duration))
    print(f"Wrote {file}: {format_duration(written.duration_s)} at {written.rate_hz:g} Hz.")
    if channels != tuple(range(1, len(channels) + 1)):
        print(f"The card's channels {', '.join(map(str, channels))} count from 1 in the file.")
