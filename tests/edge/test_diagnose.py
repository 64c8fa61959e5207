import json
import re
import tracemalloc

import numpy as np
import pytest
import soundfile

from hi_daq.drive import Ramp, Tach
from hi_daq.files import open_file
from hi_daq.simulator import Bearing
from hi_edge.config.plant import Machine
from hi_edge.offline.diagnose import diagnose_recording
from hi_inference.bearings import bearing_table, find_bearing
from tests.commands import refusal, run
from tests.strikes import strikes

ORDERS = find_bearing("6205")
LINE_HZ = ORDERS.lines_hz(1770)["outer_race"]


@pytest.fixture
def pump(tmp_path):
    """A healthy bearing on channel 1, and a damaged outer race on channel 2."""
    damaged = strikes(LINE_HZ, seconds=3.3)
    healthy = np.random.default_rng(1).normal(size=len(damaged))
    soundfile.write(tmp_path / "pump.wav", np.c_[healthy, damaged] / 20, 48_000, "PCM_24")
    return tmp_path / "pump.wav"


@pytest.mark.parametrize(
    "bearing",
    [
        ("--bearing", "6205-2RS"),
        ("--orders", "3.585,5.415,2.357,0.398"),
        ("--geometry", "9,7.94,39"),
    ],
)
def test_json_names_the_part_however_the_bearing_is_given(pump, bearing):
    done = run("hi-edge", "diagnose", pump, "--rpm", 1800, "--channel", 2, "--json", *bearing)
    found = json.loads(done.stdout)
    assert found["defect"] == "outer_race"
    assert found["found_rpm"] == pytest.approx(1770, abs=3)


@pytest.mark.parametrize(
    ("channel", "verdict"), [(1, "No defect found."), (2, "Defect: outer race.")]
)
def test_people_get_the_verdict_first_and_then_the_evidence(pump, channel, verdict):
    text = run(
        "hi-edge", "diagnose", pump, "--rpm", 1770, "--bearing", 6205, "--channel", channel
    ).stdout
    assert text.startswith(verdict)
    assert "outer race 105.8 Hz" in text
    assert "Harmonics" in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--bearing", 6205), "--channel: 1, 2"),
        (("--bearing", 6205, "--channel", 1, "--pulses", 2), "Give its channel with --tach"),
        (("--bearing", 6205, "--tach", 3), "no channel '3' for the tachometer"),
        (("--bearing", 6205, "--tach", 2, "--channel", 2), "nothing but the tachometer"),
        (("--bearing", 6205, "--geometry", "9,7.94,39"), "one of --bearing"),
        (("--bearing", 9999), "not in the table"),
    ],
)
def test_nothing_is_guessed(pump, arguments, cause):
    assert cause in refusal("hi-edge", "diagnose", pump, "--rpm", 1770, *arguments)


@pytest.mark.parametrize(
    ("change", "rpm", "reason"),
    [
        (lambda noise: noise, 30, "only 2.5 turns"),
        (lambda noise: noise / 10_000, 1770, "Start the machine"),
        (lambda noise: noise.clip(-0.1, 0.1), 1770, "clips"),
    ],
)
def test_a_recording_that_could_show_nothing_clears_no_bearing(tmp_path, change, rpm, reason):
    noise = np.random.default_rng(0).normal(0, 0.1, 5 * 24_000)
    soundfile.write(tmp_path / "pump.wav", change(noise), 24_000, "FLOAT")
    found = diagnose_recording(
        open_file(tmp_path / "pump.wav"), Machine(name="pump", rpm=rpm), ORDERS
    )
    assert found.defect == "unclear"
    assert reason in found.reason


def test_a_diagnosis_needs_some_speed(pump):
    assert "--tach" in refusal("hi-edge", "diagnose", pump, "--bearing", 6205)


def test_a_longer_file_takes_no_more_memory(tmp_path):
    peaks = []
    for seconds in (45, 180):
        path = tmp_path / "long.wav"
        soundfile.write(path, strikes(LINE_HZ, rate_hz=24_000, seconds=seconds) / 20, 24_000)
        source = open_file(path)
        tracemalloc.start()
        found = diagnose_recording(source, Machine(name="pump", rpm=1770), ORDERS)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert found.defect == "outer_race"
    assert peaks[1] < 1.3 * peaks[0] < 50e6


@pytest.fixture
def ramping(tmp_path):
    """An inner race on channel 2 and two pulses a turn on channel 1, from 900 to 1500 rpm."""
    ramp = Ramp(900, 1500, period_s=12)
    rows = Tach(ramp, pulses=2), Bearing("inner_race", rpm=ramp)
    samples = np.stack([each.signal(24_000, 6) for each in rows], axis=1)
    soundfile.write(tmp_path / "ramp.wav", samples, 24_000, "FLOAT")
    return tmp_path / "ramp.wav"


@pytest.mark.parametrize(
    ("speed", "source"),
    [
        (("--tach", 1, "--pulses", 2), "tachometer"),
        (("--channel", 2, "--rpm", "600-1800"), "signal"),
        (("--channel", 2, "--rpm", 1200), "config"),
        (("--channel", 2, "--rpm", 1480), "signal"),
    ],
)
def test_a_ramp_is_diagnosed_by_any_source_of_its_speed(ramping, speed, source):
    done = run("hi-edge", "diagnose", ramping, "--bearing", 6205, "--json", *speed)
    found = json.loads(done.stdout)
    assert (found["defect"], found["rpm_source"]) == ("inner_race", source)
    assert found["rpm"] == pytest.approx(1200, rel=0.01)
    assert found["found_order"] == pytest.approx(5.415, rel=0.003)


def test_a_wrong_count_of_pulses_is_told_as_a_wrong_speed(ramping):
    text = run("hi-edge", "diagnose", ramping, "--bearing", 6205, "--tach", 1).stdout
    assert re.match(r"Unclear. The speed seems to be 1(19|20)\d rpm, not 2[34]\d\d", text)


def test_a_dead_tachometer_is_named_and_a_stated_speed_stands_in(tmp_path):
    samples = np.c_[strikes(LINE_HZ, seconds=20), np.zeros(20 * 48_000)] / 20
    soundfile.write(path := tmp_path / "dead.wav", samples, 48_000)
    words = "hi-edge", "diagnose", path, "--bearing", 6205, "--tach", 2
    assert run(*words).stdout.startswith("Unclear. The tachometer shows no turns.")
    text = run(*words, "--rpm", 1770).stdout
    assert text.startswith("Defect: outer race.")
    assert "gives no pulses" in text


@pytest.mark.parametrize(
    ("later", "verdict", "fault"),
    [(1, "unclear", "no_pulses"), (0.01, "none", None)],
    ids=["the tachometer dies", "the machine stops"],
)
def test_what_comes_after_the_last_pulse_is_not_cleared_unless_it_is_a_stop(
    tmp_path, later, verdict, fault
):
    samples = np.c_[Bearing().signal(24_000, 12), Tach().signal(24_000, 12)]
    samples[6 * 24_000 :] *= later, 0
    soundfile.write(path := tmp_path / "fan.wav", samples, 24_000, "FLOAT")
    found = diagnose_recording(open_file(path, tachs=["2"]), Machine(name="fan", tach=2), ORDERS)
    assert (found.defect, found.tach_fault) == (verdict, fault)


@pytest.mark.parametrize(("damaged_s", "verdict"), [(8, "unclear"), (25, "outer_race")])
def test_damage_at_the_end_of_a_long_file_is_not_outvoted(tmp_path, damaged_s, verdict):
    rows = Bearing(rpm=3500), Bearing("outer_race", 2, rpm=3500)
    samples = np.r_[rows[0].signal(24_000, 297 - damaged_s), rows[1].signal(24_000, damaged_s)]
    soundfile.write(path := tmp_path / "fan.wav", samples, 24_000, "FLOAT")
    found = diagnose_recording(open_file(path), Machine(name="fan", rpm=3500), ORDERS)
    assert found.defect == verdict
    assert "outer race" in found.reason


def test_with_no_bearing_the_order_and_the_likely_race_are_told(pump):
    text = run("hi-edge", "diagnose", pump, "--rpm", 1770, "--channel", 2).stdout
    assert "3.58 times a turn, not in step with the shaft" in text
    assert "suggests an outer race" in text


def test_the_table_is_listed_with_sources():
    rows = run("hi-edge", "bearings").stdout.splitlines()
    for number, bearing in bearing_table().items():
        assert any(row.startswith(number) and row.endswith(bearing.source) for row in rows)


@pytest.mark.parametrize("defect", ["none", "outer_race"])
def test_a_shaft_that_shakes_at_the_frequency_of_the_mains_is_no_hum(tmp_path, defect):
    bearing = Bearing(defect, 2, rpm=2988, fault="imbalance", velocity_mm_s=11)
    soundfile.write(tmp_path / "a.wav", bearing.signal(25_600, 2), 25_600, "FLOAT")
    machine = Machine(name="fan", rpm=2988)
    assert diagnose_recording(open_file(tmp_path / "a.wav"), machine, ORDERS).defect == defect
