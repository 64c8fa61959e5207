"""Trying out the card, and each sensor and tachometer on it."""

from collections.abc import Iterator, Sequence
from contextlib import closing

import numpy as np

from hi_daq.card import bits_used
from hi_daq.measurements import measurements
from hi_daq.resampling import empty_above_hz
from hi_daq.settling import UNSETTLED, Settled
from hi_daq.source import Block
from hi_daq.units import Unit
from hi_edge.capture.card import open_card, point_channels
from hi_edge.capture.recording import unbroken
from hi_edge.capture.thread import measure_size
from hi_edge.checks.result import CheckResult
from hi_edge.config.plant import Machine, Point
from hi_edge.config.settings import Config
from hi_inference.condition import ADVICE, condition, inspect
from hi_inference.signal import USABLE_BAND, Signal
from hi_inference.tachometer import Tachometer

_LISTEN_S = 1.0


def listen_to_card(
    config: Config, channels: Sequence[str] | None
) -> tuple[Block, tuple[int, ...], list[int]]:
    """A second of signal, its channels, and those of them that did not settle."""
    with closing(open_card(config, channels, continuous=True)) as card:
        measure_size(config.capture, card)
        heard = next(measurements(unbroken(card, _LISTEN_S), _LISTEN_S))
        return heard, card.channels, card.unsettled if isinstance(card, Settled) else []


def check_signal(
    config: Config, heard: Block, numbers: tuple[int, ...], unsettled: list[int]
) -> Iterator[CheckResult]:
    """Judge what `listen_to_card` gave."""
    yield from _check_card(config, heard)
    for row, point in enumerate(config.points_on(point_channels(config, numbers))):
        if point.channel in unsettled:
            yield CheckResult("FAIL", point.name, UNSETTLED)
        else:
            yield _check_sensor(point, heard, row)
    for machine in config.machine:
        if machine.tach:
            yield _check_tach(machine, heard, numbers.index(machine.tach))


def _check_card(config: Config, heard: Block) -> Iterator[CheckResult]:
    yield CheckResult(
        "ok",
        "card",
        f"{config.capture.device} samples at {heard.rate_hz:g} Hz, and hears up to "
        f"{USABLE_BAND * heard.rate_hz / 1000:.1f} kHz.",
    )
    asked_hz = config.capture.rate_hz
    if asked_hz and abs(asked_hz - heard.rate_hz) > 0.5:
        yield CheckResult("note", "card", f"It has no rate of {asked_hz:g} Hz, and chose that one.")
    if end_hz := empty_above_hz(heard):
        text = f"Nothing lies above {end_hz / 1000:.0f} kHz. It may be resampling: lower the rate."
        yield CheckResult("note", "card", text)
    if (bits := bits_used(heard)) and bits <= 16:
        yield CheckResult("note", "card", f"It gives {bits} bits at most. Faint defects need 24.")


def _check_sensor(point: Point, heard: Block, row: int) -> CheckResult:
    full_scale = heard.full_scale[row] if heard.full_scale else None
    signal = Signal(heard.samples[row], heard.rate_hz, full_scale)
    traits = inspect(signal)
    found = condition(
        traits, running_level_db=None, worn=False, stopped_below_db=point.stopped_below_db
    )
    unit = heard.units[row] if heard.units else None
    reference = unit.name if unit and unit.factor == 1 else "full scale"
    text = f"{_unit_said(unit)} The level is {signal.level_db:.1f} dB re {reference}"
    if full_scale:
        text += f", and peaks use {np.abs(signal.samples).max() / full_scale:.1%} of the range"
    if found != "ok":
        return CheckResult("FAIL", point.name, f"{text}. {ADVICE[found]}")
    if traits.featureless:
        doubt = "It is all featureless noise. If the machine runs, check the sensor and its power."
        return CheckResult("note", point.name, f"{text}. {doubt}")
    return CheckResult("ok", point.name, f"{text}.")


def _unit_said(unit: Unit | None) -> str:
    if unit is None:
        return "The unit is unknown; velocity needs the sensor's range_v and mv_per_g."
    if unit.name == "V":
        return f"The unit is V, with {unit.factor:.3g} V at full scale; velocity needs mv_per_g."
    return f"The unit is {unit}."


def _check_tach(machine: Machine, heard: Block, row: int) -> CheckResult:
    found = Tachometer(machine.pulses).read(heard.samples[row], heard.rate_hz, follows=False)
    text = f"The tachometer on channel {machine.tach} gives"
    speed = f"{found.rpm:.0f} rpm at {machine.pulses} pulse(s) a turn" if found.rpm else "no speed"
    if found.fault:
        doubt = f"with {found.fault.replace('_', ' ')}. Check its aim, its gap and its cable."
        return CheckResult("note", machine.name, f"{text} {speed}, {doubt}")
    if not found.rpm:
        doubt = "A standing or slow shaft gives too few pulses. Else check its power and its cable."
        return CheckResult(
            "note", machine.name, f"{text} {speed} in {heard.duration_s:g}s. {doubt}"
        )
    return CheckResult("ok", machine.name, f"{text} {speed}.")
