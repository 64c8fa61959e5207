"""What the page makes of a machine's speed: its trend, the envelope in orders, and speed faults."""

import weakref
from contextlib import closing, contextmanager

import numpy as np
import pytest

from hi_daq.drive import Ramp, Tach
from hi_daq.simulator import Bearing
from hi_daq.source import Block
from hi_edge.clips.recorder import ClipRecorder
from hi_edge.commands import Command
from hi_edge.config.settings import Config
from hi_edge.judging.monitor import Monitor
from hi_edge.store.speeds import keep_speeds
from hi_edge.store.writer import Store
from hi_edge.web.views import Detail, Views
from tests.rig import GOOD, RATE_HZ, WORN, shipped

BPFO = 3.585
START = 1.7e9


class Site:
    """One point's views, with no server. It learns from its first 10 measurements."""

    def __init__(self, config, store, clips):
        self.monitor, self.store, self.clips = Monitor(config, shipped()), store, clips
        self.views, self.seconds = Views(config, store.folder, live=True), 0

    def feed(self, count, *rows, every_s=1):
        for _ in range(count):
            samples = np.stack([row.signal(RATE_HZ, 1, start_s=self.seconds) for row in rows])
            outcomes = self.monitor.process(Block(samples, RATE_HZ, START + self.seconds))
            self.store.commit(outcomes)
            self.clips.add(outcomes)
            self.views.add(outcomes)
            self.seconds += every_s
        return outcomes[0]

    def point(self):
        return self.views.point("a", [])

    def history(self):
        return self.views.history("a", START, START + self.seconds, Detail())

    def signal(self, kind=None):
        """Now, or at the clip of that kind of event."""
        clips = self.views.clip_folder.clips("a")
        own = (clip for clip in clips if any(each.kind == kind for each in clip.triggers))
        return self.views.signal("a", kind and next(own))


@contextmanager
def site_of(folder, bearing="6205", **machine):
    config = Config.model_validate(
        {
            "learning": {"run_in": 0, "learn": "10s"},
            "machine": [{"name": "pump"} | machine],
            "point": [{"name": "a", "channel": 1, "bearing": bearing}],
        }
    )
    with (
        Store(folder, config, plot_tables=[keep_speeds], durable=False) as store,
        closing(ClipRecorder(config, folder, live=False)) as clips,
    ):
        yield Site(config, store, clips)


def found(signal):
    [line] = [line for line in signal["envelope"]["lines"] if line["found"]]
    return line["name"], pytest.approx(line["at"], rel=0.015)


def tallest(signal):
    """In multiples of the outer race's order. Sharp strikes make harmonics about equally tall."""
    plot = signal["envelope"]
    return round((plot["first"] + plot["step"] * np.argmax(plot["depth"])) / BPFO, 1)


def test_on_a_ramp_the_peaks_lie_on_the_race_s_orders_now_and_in_the_clip(tmp_path):
    ramp = Ramp(1200, 1800, 12)
    with site_of(tmp_path, tach=2) as site:
        site.feed(12, Bearing(rpm=ramp), Tach(ramp))
        diagnosis = site.feed(9, Bearing("outer_race", 2, rpm=ramp), Tach(ramp)).analysis.diagnosis
        for signal in (site.signal(), site.signal("defect")):
            assert found(signal) == ("Outer race", BPFO)
            assert tallest(signal) in (1, 2, 3)
            assert len(signal["envelope"]["depth"]) <= 1000
        assert site.signal()["envelope"]["shaft_hz"] == diagnosis.rpm / 60
        assert site.history()["rpm"] == pytest.approx(ramp.rpm(np.arange(21) + 0.5), rel=0.02)
        assert site.point()["speed_note"] == "From the tachometer"


def test_a_slow_shaft_shows_the_monitor_s_turns_and_its_clip_the_event_s_lines(tmp_path):
    with site_of(tmp_path, rpm=60) as site:
        worn = Bearing("outer_race", 2, rpm=60)
        site.feed(2, worn)
        assert "envelope" not in site.signal()
        site.feed(100, worn)
        now, clip = site.signal(), site.signal("defect")
        assert found(now) == found(clip) == ("Outer race", BPFO)
        assert tallest(now) in (1, 2, 3, 4, 5, 6)
        assert "damage to the outer race. The clip holds only" in clip["envelope_note"]
        assert "depth" not in clip["envelope"]
        assert clip["envelope"]["peaks"][0]["at"] == pytest.approx(BPFO, rel=0.015)

        with site.store.transaction() as db:
            db.execute("DELETE FROM events")
        assert "envelope" not in site.signal("defect")
        assert "damage to the outer race" in site.signal("defect")["envelope_note"]


@pytest.mark.parametrize(("every_s", "words"), [(1, "Read from 24 turns"), (60, "only 8 unbroken")])
def test_a_clip_joins_its_measurements_but_never_its_bursts(tmp_path, every_s, words):
    with site_of(tmp_path, rpm=480) as site:
        site.feed(20, Bearing("outer_race", 2, rpm=480), every_s=every_s)
        assert found(site.signal("defect")) == ("Outer race", BPFO)
        assert words in site.signal("defect")["envelope_note"]


def test_an_unknown_bearing_gets_the_line_that_was_found(tmp_path):
    with site_of(tmp_path, bearing=None, rpm=1800) as site:
        site.feed(12, GOOD)
        assert site.signal()["envelope"]["lines"] == []
        site.feed(10, WORN)
        assert found(site.signal()) == found(site.signal("defect")) == ("Impacts", BPFO)
        assert "suggest damage to the outer race" in site.point()["finding"]


def test_a_wrong_speed_shows_where_the_part_strikes_at_the_right_one(tmp_path):
    with site_of(tmp_path, rpm=1200) as site:
        site.feed(8, WORN)
        for signal in (site.signal(), site.signal("speed_fault")):
            name, order = found(signal)
            assert name.startswith("Outer race at 1")
            assert order == 1.5 * BPFO


def test_a_dead_tachometer_leaves_a_gap_and_hides_neither_health_nor_wear(tmp_path):
    dead = Tach(duty=0)
    with site_of(tmp_path, tach=2) as site:
        site.feed(14, GOOD, Tach())
        site.feed(8, GOOD, dead)
        point, rpm = site.point(), site.history()["rpm"]
        assert (point["label"], point["speed_note"]) == ("Speed fault", "Tachometer: no pulses")
        assert point["reading"].hi > 0.9
        assert (rpm[13], rpm[-1]) == (1800, None)
        seen = site.monitor.command("a", Command(action="acknowledge"), START + 22, "page")
        site.views.add([seen])
        assert (point["acknowledged"], site.point()["acknowledged"]) == (False, True)
        site.feed(8, WORN, dead)
        point = site.point()
        assert point["label"] in ("Warning", "Danger")
        assert "tachometer" not in point["finding"]
        assert any("tachometer" in reason["summary"] for reason in point["reasons"])
        assert not point["acknowledged"]
        assert point["since"] >= START + 22


def test_a_point_with_no_speed_has_neither_plot(tmp_path):
    with site_of(tmp_path, bearing=None) as site:
        site.feed(2, GOOD)
        assert (site.history()["had_speed"], site.point()["speed_note"]) == (False, None)
        assert "envelope" not in site.signal()


def test_the_page_keeps_the_plot_and_lets_go_of_the_turns_behind_it(tmp_path):
    with site_of(tmp_path, rpm=1800) as site:
        spectra = site.feed(1, WORN).analysis.naming.spectra
        held = [weakref.ref(each) for each in (spectra.power, spectra.stretches[0].rows)]
        site.monitor = spectra = None
        assert [each() for each in held] == [None, None]
        assert found(site.signal()) == ("Outer race", BPFO)
