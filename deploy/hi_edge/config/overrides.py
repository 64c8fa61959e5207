"""The config as the command line changes it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from hi_daq.channels import channel_number
from hi_edge.config.bearing_table import read_bearing_table
from hi_edge.config.load import load_config
from hi_edge.config.plant import Point
from hi_edge.config.refusals import explain
from hi_edge.config.settings import Config
from hi_edge.config.speed import Speed
from hi_edge.errors import EdgeError

_OPTIONS = {"rate_hz": "rate", "models": "model", "url": "mqtt"}
BEARING_KEYS = {"bearing", "orders", "geometry", "table_orders"}


def configure(
    path: Path | None,
    *,
    node: str | None = None,
    state_dir: Path | None = None,
    models: Sequence[Path] | None = None,
    bearing_table: Path | None = None,
    device: str | None = None,
    rate_hz: float | None = None,
    measure: str | None = None,
    every: str | None = None,
    run_in: str | None = None,
    learn: str | None = None,
    mqtt: str | None = None,
) -> Config:
    """Load the config, if there is one, and put in each option that was given."""
    bearing_table = bearing_table and bearing_table.absolute()
    read_bearing_table(bearing_table)  # a bad one is refused before a card is opened
    fields = load_config(path, bearing_table).model_dump(exclude_unset=True) if path else {}
    fields |= _given(
        node=node, state_dir=state_dir, models=models or None, bearing_table=bearing_table
    )
    for section, given in (
        ("capture", _given(device=device, rate_hz=rate_hz, measure=measure, every=every)),
        ("learning", _given(run_in=run_in, learn=learn)),
        ("mqtt", _given(url=mqtt)),
    ):
        fields[section] = fields.get(section, {}) | given
    return _checked(fields)


def place_points(
    config: Config,
    channels: Sequence[int],
    *,
    rpm: Speed | str | None = None,
    bearing: str | None = None,
    orders: str | None = None,
    geometry: str | None = None,
    unit: str | None = None,
) -> Config:
    """The config with one point for each channel, in order, and the options that describe them."""
    fields = config.model_dump(exclude_unset=True)
    fields["point"] = [point.model_dump(exclude_unset=True) for point in config.points_on(channels)]
    if described := described_point(config, bearing, orders, geometry):
        if rpm is None and not any(machine.has_speed for machine in config.machine):
            raise EdgeError(
                "A bearing's defect frequencies follow from its speed. Add --rpm or --tach."
            )
        for point in fields["point"]:
            point.update(described.model_dump(include=BEARING_KEYS))
    for point in fields["point"]:
        point.update(_given(unit=unit))
    if rpm is not None:
        fields["machine"] = [machine | {"rpm": rpm} for machine in _machines(fields)]
    return _checked(fields)


def with_build(
    config: Config, size: str | None, mounting: str | None, teeth: str | None, vanes: int | None
) -> Config:
    """The config with the options that say how every machine is built."""
    if not (given := _given(size=size, mounting=mounting, teeth=teeth, vanes=vanes)):
        return config
    fields = config.model_dump(exclude_unset=True)
    fields["machine"] = [machine | given for machine in _machines(fields)]
    return _checked(fields)


def described_point(
    config: Config, bearing: str | None, orders: str | None, geometry: str | None
) -> Point | None:
    """A point with nothing but the bearing that the options describe, if they do."""
    if not (given := _given(bearing=bearing, orders=orders, geometry=geometry)):
        return None
    if len(given) > 1:
        raise EdgeError("Describe the bearing with only one of --bearing, --orders and --geometry.")
    context = {"bearings": read_bearing_table(config.bearing_table)}
    try:
        return Point.model_validate({"name": "point", "channel": 1} | given, context=context)
    except ValidationError as error:
        raise EdgeError(explain(error, lambda _: [f"--{key}" for key in given])) from error


def with_tach(config: Config, channel: int | None, pulses: int | None) -> Config:
    """The config with `--tach` for every machine, and `--pulses` for each that has one."""
    if channel is None and pulses is None:
        return config
    if channel is None and not config.tach_channels:
        raise EdgeError("--pulses describes a tachometer. Give its channel with --tach.")
    fields = config.model_dump(exclude_unset=True)
    given = _given(tach=channel, pulses=pulses)
    fields["machine"] = [
        machine | given if "tach" in given or machine.get("tach") else machine
        for machine in _machines(fields)
    ]
    return _checked(fields)


def with_file_tachs(
    config: Config, numbers: Sequence[int], option: str | None, pulses: int | None
) -> Config:
    """The config with the numbers that a file gave to `tachs_wanted`."""
    if option is not None:
        return with_tach(config, numbers[0], pulses)
    now = dict(zip(config.tach_channels, numbers, strict=True))
    machines = tuple(
        machine.model_copy(update={"tach": now[machine.tach]}) if machine.tach else machine
        for machine in config.machine
    )
    return with_tach(config.model_copy(update={"machine": machines}), None, pulses)


def without_tachs(config: Config) -> Config:
    """For a recording that lacks them. Each machine falls back on its other speed, if any."""
    machines = tuple(machine.model_copy(update={"tach": None}) for machine in config.machine)
    return config.model_copy(update={"machine": machines})


def with_rate(config: Config, rate_hz: float | None) -> Config:
    """The config with the rate of files that state none."""
    capture = config.capture.model_copy(update={"rate_hz": rate_hz})
    return config.model_copy(update={"capture": capture})


def for_replay(config: Config, node: str | None, word: str = "replay") -> Config:
    """A daemon's config made safe for a replay, which has its own node and hears no topics."""
    own = f"{config.node[:50].rstrip(' .-')}-{word}" if config.node else word
    deaf = {"rpm_topic": None, "state_topic": None}
    machines = tuple(machine.model_copy(update=deaf) for machine in config.machine)
    return config.model_copy(update={"node": node or own, "machine": machines})


def require_broker(config: Config) -> None:
    """For a daemon. The file alone cannot be judged, since --mqtt may give the broker."""
    if config.report_topics and not config.mqtt.url:
        raise EdgeError(
            f"No broker is set, so nothing can come on {', '.join(config.report_topics)}. "
            "Set url under [mqtt], or take rpm_topic and state_topic out of the config."
        )


def channels_wanted(config: Config, options: Sequence[str] | None) -> list[str]:
    """The channels to open: those of `--channel`, which may name points, or else the config's."""
    numbers = {point.name: str(point.channel) for point in config.point}
    return [numbers.get(name, name) for name in options or numbers]


def tachs_wanted(config: Config, option: str | None) -> list[str]:
    """The tachometers to open: that of `--tach`, or else the config's."""
    if option is None:
        return [str(channel) for channel in config.tach_channels]
    (name,) = channels_wanted(config, [option])
    with_tach(config, channel_number(name), None)  # refuses a point's channel
    return [name]


def _machines(fields: dict[str, Any]) -> Sequence[dict[str, Any]]:
    return fields.get("machine") or [{"name": "machine"}]


def _given(**options: Any) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}


def _checked(fields: dict[str, Any]) -> Config:
    try:
        return Config.model_validate(fields)
    except ValidationError as error:
        raise EdgeError(f"An option is not valid. {explain(error, _option)}") from error


def _option(place: Sequence[str | int]) -> list[str]:
    """The option that sets a place in the config."""
    keys = [key for key in place[1:] if isinstance(key, str)][-1:]
    return [f"--{_OPTIONS.get(key, key).replace('_', '-')}" for key in keys]
