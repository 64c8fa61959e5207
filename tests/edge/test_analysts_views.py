"""The velocity spectrum, the waveform and the tiles, and the unit that they need."""

import math
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from hi_daq.simulator import Bearing
from hi_daq.source import Block
from hi_daq.units import Unit
from hi_daq.wav import write_wav
from hi_edge.clips.folder import ClipFolder
from hi_edge.clips.recorder import ClipRecorder
from hi_edge.config.plant import Machine
from hi_edge.web.velocities import velocity_view
from hi_edge.web.waveforms import waveform_view
from hi_inference.signal import Signal
from tests.commands import payloads, run
from tests.rig import RATE_HZ
from tests.running import running, settings
from tests.served import Served, tab, trace

G = Unit("g")
REPLAY = "hi-edge", "replay", "--measure=1s"
FAN = Machine(name="fan")


def tone(hz, mm_s, rate_hz=RATE_HZ, seconds=1):
    """The acceleration in g of a velocity with that RMS."""
    peak_g = math.sqrt(2) * mm_s * 2 * math.pi * hz / 9806.65
    return np.float32(peak_g * np.sin(2 * np.pi * hz * np.arange(seconds * rate_hz) / rate_hz))


@pytest.mark.parametrize(("rate_hz", "seconds"), [(2000, 1), (RATE_HZ, 1), (RATE_HZ, 10)])
@pytest.mark.parametrize("hz", [24.5, 24.88, 30, 49.75])
def test_a_tone_is_one_line_as_tall_as_its_velocity(hz, rate_hz, seconds):
    samples = tone(hz, 5, rate_hz, seconds) + tone(3 * hz, 2, rate_hz, seconds)
    view = velocity_view(Signal(samples, rate_hz), G, FAN, 60 * hz)
    plot = view["velocity"]
    tall = [(at * plot["step_hz"], mm_s) for at, mm_s in enumerate(plot["mm_s"]) if mm_s > 0.8]
    assert [at for at, _ in tall] == pytest.approx([hz, 3 * hz], abs=plot["step_hz"])
    assert [mm_s for _, mm_s in tall] == pytest.approx([5, 2], rel=0.02)
    assert view["velocity_note"].endswith("order 1.00.")


def test_a_mesh_and_a_vane_pass_are_marked_only_at_a_known_speed():
    signal, geared = Signal(tone(690, 1), RATE_HZ), Machine(name="box", teeth=[23], vanes=7)
    plot = velocity_view(signal, G, geared, 1800)["velocity"]
    assert [mark["hz"] for mark in plot["marks"]] == [690, 210]
    assert plot["end_hz"] > 2 * 690
    plot = velocity_view(signal, G, geared, None)["velocity"]
    assert (plot["marks"], plot["shaft_hz"]) == ([], None)


@pytest.mark.parametrize("unit", [None, Unit("Pa"), Unit("V")])
def test_a_signal_that_is_no_known_motion_has_no_velocity_spectrum(unit):
    assert list(velocity_view(Signal(tone(30, 5), RATE_HZ), unit, FAN, 1800)) == ["velocity_note"]


def test_the_waveform_is_ten_turns_in_the_signal_s_unit_and_keeps_a_peak_of_one_sample():
    samples = np.full(RATE_HZ, 1000, np.float32)
    samples[20_001] -= 2500
    plot = waveform_view(samples, RATE_HZ, Unit("g", 0.001), 1800)["waveform"]
    assert (min(plot["values"]), plot["unit"]) == (pytest.approx(-2.5, abs=0.001), "g")
    assert plot["step_ms"] * len(plot["values"]) == pytest.approx(10 * 1000 / 30, rel=0.001)


def test_a_replayed_clip_has_the_figures_that_its_point_had(tmp_path):
    config = settings(tmp_path)
    with closing(ClipRecorder(config, tmp_path, live=False)) as clips, running(config) as box:
        box.daemon.observers.append(clips.add)
        box.card.unit = Unit("m/s2", 9.80665 * 2, volts=0.1)
        box.feed(6, Bearing(fault="imbalance", velocity_mm_s=3))
    clip_folder = ClipFolder(tmp_path)
    (clip,) = clip_folder.clips("ch1")
    replayed = payloads(run(*REPLAY, clip_folder.path(clip), "--json").stdout, "hi")
    for live, again in zip(box.told("hi"), replayed, strict=True):
        assert live.velocity_mm_s == pytest.approx(6, rel=0.05)
        assert (again["velocity_mm_s"], again["peak_g"]) == pytest.approx(
            (live.velocity_mm_s, live.peak_g), rel=0.001
        )


def test_a_report_shows_a_known_tone_in_its_tiles_trend_spectrum_and_waveform(tmp_path):
    samples = Bearing().signal(RATE_HZ, 6) / 10 + tone(30, 6, seconds=6)
    write_wav(tmp_path / "fan.wav", [Block(samples[None], RATE_HZ, 1.7e9)])
    report = tmp_path / "report.html"
    run(*REPLAY, tmp_path / "fan.wav", "--unit=g", "--rpm=1800", "--report", report)
    with tab(offline=True) as page:
        page.goto(report.as_uri())
        expect(page.locator("#tiles .warning")).to_contain_text("6.0 mm/sZone C")
        assert trace(page, "trends", "velocity_mm_s")["y"] == pytest.approx([6] * 6, rel=0.02)
        for moment in ("Last running measurement", "Vibration"):
            option = page.locator("#moment option", has_text=moment)
            with_note = page.locator("#spectrum-note").inner_text()
            page.locator("#moment").select_option(option.get_attribute("value"))
            if moment == "Vibration":
                expect(page.locator("#spectrum-note")).not_to_have_text(with_note)
            expect(page.locator("#velocity-note")).to_contain_text("at 30.0 Hz, order 1.00.")
            assert max(trace(page, "velocity", -1)["y"]) == pytest.approx(6, rel=0.02)
            assert trace(page, "velocity", 0)["x"][:3] == pytest.approx([30, 60, 90], abs=0.1)
            assert max(trace(page, "waveform", -1)["y"]) == pytest.approx(0.163, rel=0.05)


class ServedInVolts(Served):
    def put(self, block):
        super().put(block and replace(block, units=(Unit("g", volts=0.1), None)))


def test_the_page_shows_a_misalignment_and_no_velocity_without_a_unit(tmp_path):
    with ServedInVolts(tmp_path, rate_hz=102_400) as site, tab() as page:
        site.feed(6, Bearing(fault="misalignment", velocity_mm_s=9))
        page.goto(f"{site.url}#/ch1")
        expect(page.locator("#tiles .danger")).to_contain_text("Zone D")
        expect(page.locator("#tiles")).to_contain_text("dBµV")
        expect(page.locator("#velocity-note")).to_contain_text("order 2.00.")
        assert trace(page, "velocity", 0)["x"][:3] == pytest.approx([30, 60, 90], rel=0.005)
        assert max(trace(page, "waveform", -1)["y"]) > 0.4
        assert trace(page, "trends", "velocity_mm_s")["y"][-1] == pytest.approx(9, rel=0.05)
        level_dbuv = trace(page, "trends", "ultrasound_db")["y"][-1]

        page.goto(f"{site.url}#/ch2")
        expect(page.locator("#tiles")).to_contain_text("The signal has no unit")
        expect(page.locator("#velocity-note")).to_contain_text("Not shown")
        expect(page.locator("#velocity")).to_be_hidden()
        expect(page.locator("#trends")).not_to_contain_text("Velocity")
        level_db = trace(page, "trends", "ultrasound_db")["y"][-1]
        assert level_dbuv - level_db == pytest.approx(100, abs=0.5)  # like noise, at 10⁵ µV a g
