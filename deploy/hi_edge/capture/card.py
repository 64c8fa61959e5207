"""Opening the card that the config describes."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial

from hi_daq.bursts import Bursts
from hi_daq.card import Input
from hi_daq.channels import channel_number
from hi_daq.devices import open_device
from hi_daq.source import Source
from hi_edge.config.overrides import channels_wanted, tachs_wanted, with_tach
from hi_edge.config.settings import Config
from hi_edge.errors import EdgeError


def with_card_tach(config: Config, tach: str | None, pulses: int | None) -> Config:
    """The config with `--tach` and `--pulses`, for a card."""
    return with_tach(config, None if tach is None else _number(*tachs_wanted(config, tach)), pulses)


def open_card(
    config: Config, channels: Sequence[str] | None = None, *, continuous: bool = False
) -> Source:
    """Open the config's device at its rate, with its sensors and on its schedule.

    Its rows are the points', and then one for each of the config's tachometers.

    Args:
        channels: Channel numbers or point names. By default the config's points, or else every
            channel of the card.
        continuous: Ignore the schedule.
    """
    capture = config.capture
    if capture.device is None:
        raise EdgeError(
            "No device is set. Pass --device sim, ni:Dev1/ai0:3 or audio:NAME, or set device "
            "under [capture] in the config. `hi-edge devices` lists the cards."
        )
    wanted = [_number(name) for name in channels_wanted(config, channels)]
    continuous |= capture.period_s == capture.measure_s
    opened = partial(open_device, capture.device, rate_hz=capture.rate_hz, inputs=_inputs(config))
    if config.tach_channels:
        if not wanted:
            with closing(opened()) as card:
                wanted = list(card.channels)
        if not (points := point_channels(config, wanted)):
            raise EdgeError(
                "Nothing but the tachometer would be read. Choose a sensor's channel too, or "
                "correct the tachometer's."
            )
        wanted = [*points, *config.tach_channels]
    bursts = None if continuous else Bursts(capture.measure_s, capture.period_s)
    return opened(channels=wanted, bursts=bursts)


def point_channels(config: Config, channels: Sequence[int]) -> tuple[int, ...]:
    """Those of the channels that are not a tachometer's."""
    return tuple(channel for channel in channels if channel not in config.tach_channels)


def _number(name: str) -> int:
    if (number := channel_number(name)) is None:
        raise EdgeError(
            f"The card has no channel {name!r}. Give a number from 1, or a point's name."
        )
    return number


def _inputs(config: Config) -> dict[int, Input]:
    inputs = {}
    for point in config.point:
        sensor = point.sensor
        inputs[point.channel] = Input(
            sensor.iepe, sensor.coupling, sensor.range_v, sensor.units_per_volt, unit=sensor.unit
        )
    for tach in config.tach_channels:
        alternating = any(m.tach == tach and m.tach_coupling == "ac" for m in config.machine)
        inputs[tach] = Input(coupling="ac" if alternating else "dc", tach=True)
    return inputs
