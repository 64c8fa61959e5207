import statistics

import numpy as np
import pytest

from hi_daq.simulator import Bearing
from hi_edge.judging.monitor import Monitor
from hi_inference.remaining_life import KnownLives, life_moments
from tests.rig import GOOD, WORN, Rig, learned, shipped

PHYSICS = {
    "machine": [{"name": "fan", "rpm": 1800}],
    "point": [{"name": "ch1", "channel": 1, "bearing": 6205}],
}


def stopped(samples):
    return np.random.default_rng(0).normal(0, 3e-5, samples.shape)


def test_a_point_runs_in_then_learns_then_has_a_health_index():
    readings = Rig(learning={"run_in": "3s", "learn": "12s"}).feed(17)
    assert [r.state for r in readings] == ["run_in"] * 3 + ["learning"] * 12 + ["running"] * 2
    assert [r.hi is not None for r in readings] == [False] * 15 + [True] * 2
    assert [r.measurement for r in readings] == list(range(17))
    assert readings[0].level_db == pytest.approx(-40, abs=1)


def test_learning_waits_for_ten_measurements():
    readings = Rig(learning={"run_in": 0, "learn": "2s"}).feed(12)
    assert [r.state for r in readings].count("learning") == 10


def test_a_healthy_bearing_raises_nothing():
    rig = learned(**PHYSICS)
    assert min(reading.hi for reading in rig.feed(60)) > 0.9
    assert rig.events() == []
    assert rig.alarm.level == "none"


def test_a_lasting_fault_raises_each_kind_once_across_restarts():
    rig = learned(**PHYSICS)
    for _ in range(3):
        readings = rig.feed(12, WORN)
        rig.restart()
    kinds = [event.kind for event in rig.events() if event.kind != "severe_fault"]
    assert sorted(kinds) == ["defect", "initial_fault", "novel_fault"]
    assert rig.events("defect")[0].defect == "outer_race"
    assert readings[-1].hi <= 0.1
    assert readings[-1].novel


def test_one_knock_raises_nothing():
    rig = learned()
    rig.feed(1, Bearing("outer_race", 20))
    rig.feed(15)
    assert rig.events() == []


def test_knocks_that_do_not_last_leave_the_hi_alone():
    rig = learned()
    for _ in range(5):
        readings = rig.feed(2, Bearing("outer_race", 20)) + rig.feed(3)
        assert min(reading.hi for reading in readings) >= 0.9
    assert rig.events() == []


@pytest.mark.parametrize("measure_s", [0.25, 1, 5])
def test_a_rise_without_impacts_must_last_as_long_whatever_a_measurement_lasts(measure_s):
    def feed(seconds, gain=1):
        count = round(seconds / measure_s)
        return rig.feed(count, change=lambda samples: gain * samples)

    rig = Rig(capture={"measure": measure_s}, alarms={"friction_delay": "40s"})
    feed(60)
    for _ in range(2):
        assert min(reading.hi for reading in feed(20, 100) + feed(15)) >= 0.9
    assert rig.events() == []
    assert feed(70, 100)[-1].hi < 0.3
    assert [event.cause for event in rig.events("initial_fault")] == ["friction"]


@pytest.mark.parametrize("change", [None, lambda samples: 100 * samples], ids=["impacts", "rise"])
def test_a_replay_whose_clock_stands_still_does_not_hide_a_fault(change):
    rig = Rig(alarms={"friction_delay": "20s"})
    rig.monitor = Monitor(rig.monitor.config, shipped(), replay=True)
    rig.feed(25)
    for _ in range(40):
        rig.time -= 1
        (reading,) = rig.feed(1, GOOD if change else WORN, change=change)
    assert rig.events("initial_fault")
    assert reading.hi < 0.3


def test_the_shipped_model_gives_no_remaining_life():
    assert {reading.remaining_life_s for reading in learned().feed(20, WORN)} == {None}


@pytest.fixture
def known_lives(monkeypatch):
    running_s = np.linspace(1, 100, 100)
    rows = [life_moments(running_s, 11.0 * (running_s > at), at) for at in (40, 60, 80)]
    monkeypatch.setattr(shipped().health, "lives", KnownLives(np.vstack(rows)))


@pytest.mark.usefixtures("known_lives")
def test_remaining_life_is_given_only_while_worn():
    rig = learned()
    assert {reading.remaining_life_s for reading in rig.feed(30)} == {None}
    least, most = rig.feed(10, WORN)[-1].remaining_life_s
    assert 0 < least < most


@pytest.mark.usefixtures("known_lives")
def test_wear_from_the_first_judged_measurement_has_no_remaining_life():
    rig = Rig()
    assert rig.feed(20)[-1].state == "learning"
    assert {reading.remaining_life_s for reading in rig.feed(30, WORN)} == {None}
    assert rig.events("initial_fault")


def test_the_trend_stays_small_and_survives_a_restart():
    rig = learned()
    rig.feed(300, WORN)
    stored = rig.monitor.states["ch1"].trend.model_dump_json()
    assert len(stored) < 2000
    rig.restart()
    assert rig.monitor.states["ch1"].trend.model_dump_json() == stored
    assert rig.feed(1)[0].hi < 0.1


def test_a_fault_that_goes_away_clears():
    rig = learned()
    rig.feed(10, WORN)
    rig.feed(15)
    assert rig.events(phase="cleared") == []
    rig.feed(60)
    assert {e.episode for e in rig.events(phase="cleared")} == {e.episode for e in rig.events()}
    assert rig.alarm.level == "none"


def test_the_rsd_is_the_sample_deviation_of_the_life_across_a_restart():
    rig = Rig()
    readings = rig.feed(30)
    rig.restart()
    readings += rig.feed(10, WORN)
    values = [reading.hi for reading in readings if reading.hi is not None]
    assert readings[-1].rsd == pytest.approx(statistics.stdev(values), abs=1e-3)


@pytest.mark.parametrize(
    ("change", "state"), [(stopped, "stopped"), (np.zeros_like, "sensor_fault")]
)
def test_silence_is_not_health_and_clears_nothing(change, state):
    rig = learned()
    rig.feed(10, WORN)
    readings = rig.feed(70, change=change)
    assert {(r.state, r.hi, r.novel) for r in readings} == {(state, None, False)}
    assert rig.events(phase="cleared") == []
    assert len(rig.events("sensor_fault")) == (state == "sensor_fault")


def test_a_stop_during_learning_is_not_learned():
    rig = Rig()
    rig.feed(15)
    rig.feed(30, change=stopped)
    readings = rig.feed(10)
    assert [r.state for r in readings] == ["learning"] * 5 + ["running"] * 5
    assert readings[-1].hi > 0.9


def test_learning_starts_again_when_a_quiet_machine_starts():
    rig = Rig()
    rig.feed(12, change=lambda samples: samples / 30)
    assert rig.feed(40)[-1].hi > 0.9
    assert rig.events() == []


def test_a_new_rate_is_noticed_and_its_baseline_cannot_clear_the_alarm():
    rig = learned()
    rig.feed(10, WORN)
    readings = rig.feed(70, WORN, rate_hz=12_800)
    assert readings[0].state == "learning"
    assert rig.events("setup_changed")[0].evidence["relearning"]
    assert rig.events(phase="cleared") == []
    assert rig.feed(1, WORN)[0].hi < 0.5


def test_a_new_sensor_gets_a_new_baseline():
    rig = learned()
    rig.restart(point=[{"name": "ch1", "channel": 1, "sensor": {"serial": "B7"}}])
    assert rig.feed(1)[0].state == "learning"
    assert "sensor" in rig.events("setup_changed")[0].summary


def test_describing_the_bearing_later_keeps_the_baseline():
    rig = learned()
    rig.restart(**PHYSICS)
    assert rig.feed(1)[0].state == "running"


def test_a_point_is_judged_at_each_reported_speed():
    rig = Rig(machine=[{"name": "fan", "rpm_topic": "plc/rpm"}])
    for _ in range(2):
        for rpm, gain in ((900, 1), (1800, 5)):
            rig.monitor.operate("fan", rpm=rpm * (1 + rig.time % 3 / 100))
            readings = rig.feed(25, change=lambda samples, gain=gain: gain * samples)
            assert readings[-1].hi > 0.9
    assert {reading.state for reading in readings} == {"running"}
    assert rig.events() == []
    assert rig.feed(1, change=stopped)[0].cause == "no_signal"
    rig.monitor.operate("fan", rpm=0)
    assert rig.feed(1)[0].state == "stopped"


def test_the_louder_of_two_bearings_is_named_as_the_source():
    rig = learned(channels=2)
    rig.feed(10, Bearing("outer_race", 1), Bearing("outer_race", 5))
    assert {(e.point, e.source) for e in rig.events("initial_fault")} == {
        ("ch1", "ch2"),
        ("ch2", "ch2"),
    }


def test_lost_samples_are_published_as_a_gap():
    rig = Rig()
    rig.feed(1, GOOD, lost=2560)
    assert rig.events("gap")[0].evidence == {"lost_samples": 2560, "lost_s": 0.1}


def test_a_clock_jump_does_not_cut_learning_short():
    rig = Rig()
    rig.feed(12)
    rig.time += 86_400
    assert rig.feed(2)[-1].state == "learning"


def test_an_ultrasound_defect_is_heard():
    rig = Rig()
    rig.feed(25, rate_hz=204_800)
    readings = rig.feed(10, Bearing("outer_race", 0.5, (30_000, 60_000)), rate_hz=204_800)
    assert readings[-1].hi <= 0.1
    assert rig.events("initial_fault")


def test_a_silent_point_beside_a_running_one_has_lost_its_sensor():
    def second_silent(samples):
        return np.stack([samples[0], stopped(samples[1])])

    rig = learned(channels=2, machine=[{"name": "fan"}])
    rig.feed(5, change=stopped)
    assert rig.events("sensor_fault") == []
    rig.feed(5, change=second_silent)
    assert [(e.point, e.cause) for e in rig.events("sensor_fault")] == [("ch2", "no_signal")]

    unrelated = learned(channels=2)
    unrelated.feed(5, change=second_silent)
    assert unrelated.events("sensor_fault") == []


def driven(rpm):
    rig = Rig(machine=[{"name": "fan", "rpm_topic": "plc/rpm"}])
    rig.monitor.operate("fan", rpm=rpm)
    rig.feed(25)
    return rig


def test_a_stale_speed_of_zero_does_not_hide_a_loud_fault():
    rig = driven(1800)
    rig.monitor.operate("fan", rpm=0)
    assert rig.feed(5, WORN)[-1].cause == "speed_in_doubt"
    assert rig.alarm.level == "warning"
    assert rig.feed(5, change=stopped)[-1].state == "stopped"
    assert rig.alarm.level == "none"


def test_a_missing_speed_does_not_blind_a_point():
    rig = learned(machine=[{"name": "fan", "rpm_topic": "plc/rpm"}])
    assert rig.alarm.level == "none"
    assert rig.feed(10, WORN)[-1].hi < 0.1
    assert len(rig.events("initial_fault")) == 1


def test_a_new_speed_is_judged_at_once_and_does_not_learn_plain_wear():
    rig = driven(1800)
    rig.monitor.operate("fan", rpm=2000)
    readings = rig.feed(25, change=lambda samples: 8 * samples)
    assert {reading.state for reading in readings} == {"running"}
    assert readings[-1].hi > 0.9
    assert rig.events("setup_changed") == []
    assert rig.events() == []
    rig.monitor.operate("fan", rpm=1650)
    assert rig.feed(30, WORN)[-1].hi < 0.1
    assert len(rig.events("initial_fault")) == 1
