import numpy as np
import pytest

from benchmarks.quality import speeds
from benchmarks.quality.fault_records import records
from hi_daq.drive import Ramp
from hi_daq.simulator import Bearing
from hi_inference.bearings import find_bearing
from hi_inference.envelope import envelopes_of
from hi_inference.parts import PARTS
from hi_inference.rotation import Rotation
from hi_inference.signal import Signal
from hi_inference.tracking import even_angles
from tests.strikes import verdict_on

RATE = 24_000
ORDERS = find_bearing("6205")


def heard(samples, rpm):
    return envelopes_of(Signal(samples, RATE), Rotation(rpm).top_hz(ORDERS))


@pytest.mark.parametrize("part", ["outer_race", "inner_race", "ball"])
@pytest.mark.parametrize("ramp", [Ramp(1440, 2160, 4), Ramp(480, 720, 5), Ramp(900, 1800, 10)])
def test_the_shafts_angle_is_found_without_a_tachometer(part, ramp):
    rpm = (ramp.low_rpm + ramp.high_rpm) / 2
    envelopes = heard(Bearing(part, rpm=ramp).signal(RATE, 5), rpm)
    turns = ramp.turns(even_angles(envelopes, rpm / 60) / envelopes.rate_hz)
    off = turns - np.linspace(turns[0], turns[-1], len(turns))
    assert off[len(off) // 10 : -len(off) // 10].std() < 0.08


@pytest.mark.parametrize("seed", range(20))
def test_tracking_makes_no_defect_out_of_noise(seed):
    rng = np.random.default_rng(seed)
    gusts = rng.lognormal(0, seed % 4 / 3, 4000).repeat(3 * RATE // 4000)
    signal = Signal(gusts * rng.normal(size=3 * RATE), RATE)
    for rotation in (Rotation(900), Rotation(range_rpm=(500, 2000))):
        assert verdict_on(signal, rotation, ORDERS).defect not in PARTS


@pytest.mark.parametrize("part", ["outer_race", "inner_race", "ball"])
def test_a_ramp_is_followed_under_the_mains_hum_which_stays_put(part):
    time = np.arange(5 * RATE) / RATE
    hum = sum(0.01 * np.sin(2 * np.pi * 50 * n * time) for n in (1, 2, 3, 5, 7))
    signal = Signal(Bearing(part, rpm=Ramp(1120, 1680, 5)).signal(RATE, 5) + hum, RATE)
    assert verdict_on(signal, Rotation(1400), ORDERS).defect == part


def test_real_faults_keep_their_names_when_the_speed_swings(data, tmp_path):
    faulty = [each for each in records(data) if each.truth != "none" and each.rig != "uestc"]
    counts = speeds.swung_outcomes(faulty[::3], "one wave", tmp_path)
    for source, own in counts.items():
        assert own["kept"] >= (0.95 if source == "tachometer" else 0.8) * own["steady"] > 15
        assert not own["wrong"]


@pytest.mark.parametrize("factor", [0.662, 1.315, 1.51])
def test_real_faults_seldom_get_a_wrong_part_from_a_wrong_speed(data, factor):
    row = speeds.misstated(list(records(data)), factor)
    assert int(row["wrong part"]) <= 0.03 * int(row["records"])
    assert int(row["the true one"]) > 0.7 * int(row["records"])
