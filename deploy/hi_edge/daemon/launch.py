"""The start of `run`: the card is capturing before the models, the store and the page load."""

import math
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress

from hi_daq.devices import physical_input
from hi_daq.errors import CardLostError
from hi_daq.source import Source
from hi_edge.capture.card import open_card, point_channels
from hi_edge.capture.thread import Capture, measure_size
from hi_edge.config.overrides import require_broker
from hi_edge.config.settings import Config
from hi_edge.errors import EdgeError
from hi_edge.store.folder import StoreError, connect, hold, state_folder


def start_capture(
    config: Config, channels: Sequence[str] | None, duration_s: float = math.inf
) -> tuple[Capture, tuple[int, ...]]:
    """Begin to capture, and return the numbers of the points' channels too.

    A card that is away is waited for only if it has worked here before: else its name is more
    likely wrong.
    """
    if duration_s < config.capture.measure_s:
        raise EdgeError(
            f"A measurement of {config.capture.measure_s:g}s does not fit in the duration. "
            "Lengthen --duration, or shorten --measure."
        )
    require_broker(config)
    with hold(state_folder(config)):  # a second daemon must not touch the card
        pass
    try:
        source: Source | None = open_card(config, channels)
    except CardLostError:
        source = None
        if not (numbers := _channels_before(config)):
            raise
    if source:
        numbers = point_channels(config, source.channels)
        with ExitStack() as on_failure:
            on_failure.callback(source.close)
            measure_size(config.capture, source)
            on_failure.pop_all()

    def reopen() -> Source:
        return open_card(config, [str(number) for number in numbers])

    return Capture(source, config.capture, reopen=reopen, duration_s=duration_s), numbers


def _channels_before(config: Config) -> tuple[int, ...]:
    from hi_edge.store.records import read_config

    with suppress(StoreError), closing(connect(state_folder(config))) as db:
        before = read_config(db)
        if physical_input(before.capture.device, 1) == physical_input(config.capture.device, 1):
            return point_channels(config, [each.channel for each in config.point or before.point])
    return ()
