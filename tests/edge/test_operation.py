"""Changing speed, load and surroundings, judged with the default alarm settings."""

from dataclasses import replace

import numpy as np
import pytest

from hi_inference.remaining_life import KnownLives, life_moments
from tests.plant import WRECK, Plant, hiss, in_danger, loose_mount, running_plant, sensor
from tests.rig import GOOD, WORN

MINUTE = 60


@pytest.mark.parametrize(
    ("loaded_s", "idle_s", "idle_db"), [(20, 10, -12), (40, 20, -6), (4, 8, -12)]
)
def test_a_defect_that_rings_only_under_load_is_one_danger(loaded_s, idle_s, idle_db):
    plant = Plant(learning={"run_in": 0, "learn": 60})

    def cycles(seconds, bearing):
        readings = []
        while len(readings) < seconds:
            readings += plant.play(loaded_s, bearing) + plant.play(idle_s, gain_db=idle_db)
        return readings

    cycles(90, GOOD)
    assert plant.events() == []
    readings = cycles(180, WRECK)
    assert len(plant.events("severe_fault")) == len(plant.events("initial_fault")) == 1
    assert plant.events(phase="cleared") == []
    assert max(reading.hi for reading in readings[30:]) < 0.5


@pytest.mark.parametrize(
    "signal",
    [
        pytest.param({"gain_db": -15}, id="quiet"),
        pytest.param({"bearing": WRECK, "gain_db": -35}, id="the wreck, faintly"),
        pytest.param({"bearing": WRECK, "sound": loose_mount}, id="loose"),
    ],
)
def test_a_sensor_that_comes_off_is_a_sensor_fault_and_the_danger_stays(signal):
    plant = in_danger()
    readings = plant.play(50, **signal)
    assert {(reading.state, reading.hi) for reading in readings} == {("sensor_fault", None)}
    assert plant.standing >= {"severe_fault", "sensor_fault"}
    assert plant.events(phase="cleared") == []


@pytest.mark.parametrize("change", ["sensor", "speed"])
def test_a_danger_outlasts_a_new_sensor_or_speed_and_comes_back_after_greasing(change):
    plant = in_danger(every=10, rpm=1800, point=sensor("A"))
    if change == "sensor":
        plant.restart(point=sensor("B"))
    else:
        plant.rpm = 1500
    plant.play(12 * MINUTE, WRECK)
    plant.play(45, WRECK, sound=hiss)
    assert plant.play(8 * MINUTE, WRECK)[-1].hi < 0.5
    assert (plant.alarm.level, plant.events(phase="cleared")) == ("danger", [])
    plant.ask("resolve", cause="lubricated")
    plant.play(2 * MINUTE, WRECK)
    assert plant.alarm.level == "danger"


def test_a_flood_of_states_evicts_no_baseline_and_hides_no_wreck():
    plant = running_plant(machine=[{"name": "pump", "state_topic": "pump/load"}])
    for load_percent in range(70):
        plant.monitor.operate("pump", state=str(load_percent))
        assert plant.play(1)[0].hi > 0.8
    assert [state.number for state in plant.monitor.states["ch1"].baseline.known] == [0]
    plant.play(10, WRECK)
    assert plant.alarm.level == "danger"


@pytest.mark.parametrize("worn", [WORN, WRECK], ids=["worn", "wreck"])
def test_a_repair_at_a_standstill_is_run_in_when_the_machine_starts(worn):
    plant = running_plant(every=MINUTE)
    plant.play(10 * MINUTE, worn)
    plant.stand(5 * MINUTE)
    plant.ask("resolve", cause="repaired")
    raised = plant.events()
    assert {reading.state for reading in plant.stand(78 * MINUTE)} == {"stopped"}
    readings = plant.play(85 * MINUTE)
    assert (readings[0].state, readings[-1].state) == ("run_in", "running")
    assert (readings[-1].hi > 0.8, plant.events()) == (True, raised)


@pytest.mark.parametrize("fault", [{"sound": hiss}, {"bearing": WORN}], ids=["hiss", "impacts"])
def test_the_end_of_an_alarming_noise_is_nothing_new(fault):
    plant = running_plant(every=10)
    plant.play(10 * MINUTE, **fault)
    plant.ask("acknowledge")
    raised, groups = plant.events(), plant.monitor.states["ch1"].groups
    assert not any(reading.novel or reading.group for reading in plant.play(2 * MINUTE))
    assert (plant.events(), plant.alarm.acknowledged) == (raised, True)
    assert plant.monitor.states["ch1"].groups is groups


def test_a_return_to_the_learned_speed_is_nothing_new():
    plant = running_plant(rpm=1800)
    plant.rpm = 2700
    plant.play(20, WORN, gain_db=5)
    plant.ask("acknowledge")
    raised, plant.rpm = plant.events(), 1800
    assert not any(reading.novel or reading.group for reading in plant.play(50))
    assert (plant.events(), plant.alarm.acknowledged) == (raised, True)


@pytest.mark.parametrize("fault", [{"sound": hiss}, {"bearing": WORN}], ids=["hiss", "impacts"])
def test_a_noise_that_is_dismissed_after_its_end_does_not_alarm_again(fault):
    plant = running_plant(every=10)
    plant.play(10 * MINUTE, **fault)
    plant.play(2 * MINUTE)
    plant.ask("resolve", cause="false_alarm")
    raised = plant.events()
    plant.play(10 * MINUTE, **fault)
    assert plant.events() == raised
    plant.play(2 * MINUTE, WRECK)
    assert plant.alarm.level == "danger"


@pytest.mark.parametrize("every", [1, MINUTE])
def test_a_bearing_that_is_greased_at_a_standstill_starts_healthy(every):
    plant = in_danger(every)
    plant.stand(10 * every)
    plant.ask("resolve", cause="lubricated")
    raised = plant.events()
    assert min(reading.hi for reading in plant.play(20 * every)) > 0.8
    assert (plant.events(), plant.alarm.level) == (raised, "none")


def test_a_defect_is_withdrawn_at_once_with_the_bearing_that_named_it():
    point = {"name": "ch1", "channel": 1}
    plant = in_danger(machine=[{"name": "pump", "rpm": 1800}], point=[point | {"bearing": "6205"}])
    assert "defect" in plant.standing
    plant.restart(point=[point])
    plant.stand(1)
    (cleared,) = plant.events(phase="cleared")
    assert (cleared.kind, cleared.evidence) == ("defect", {"withdrawn": True})
    assert "normal" not in cleared.summary
    assert plant.alarm.level == "danger"


def test_a_bearing_that_knocks_while_it_is_learned_is_reported_until_it_is_accepted():
    plant = Plant(learning={"run_in": 0, "learn": 30})
    assert plant.play(20, WRECK)[-1].state == "learning"
    (event,) = plant.events("initial_fault")
    assert (event.cause, "being learned" in event.summary) == ("impacts", True)
    assert plant.play(100, WRECK)[-1].hi < 0.5
    assert plant.events(phase="cleared") == []
    plant.ask("relearn")
    raised = plant.events()
    assert plant.play(60, WRECK)[-1].hi > 0.8
    assert (plant.events(), plant.alarm.level) == (raised, "none")


@pytest.mark.parametrize(
    ("fault", "cause"), [({"bearing": WORN}, "impacts"), ({"sound": hiss}, "friction")]
)
def test_wear_says_what_it_heard(fault, cause):
    plant = running_plant(every=10)
    plant.play(10 * MINUTE, **fault)
    assert [event.cause for event in plant.events("initial_fault")] == [cause]
    assert plant.events("initial_fault", "updated") == []


def test_impacts_under_a_brief_load_are_not_called_friction():
    plant = Plant(learning={"run_in": 0, "learn": 60})
    for bearing in [GOOD] * 8 + [WRECK] * 8:
        plant.play(2, bearing)
        plant.play(8, gain_db=-10)
    assert [event.cause for event in plant.events("initial_fault")] == ["impacts"]


@pytest.mark.parametrize("every", [1, 10, MINUTE])
def test_two_minutes_of_hiss_raise_nothing_and_ten_do(every):
    plant = running_plant(every)
    readings = plant.play(2 * MINUTE, sound=hiss) + plant.play(2 * MINUTE)
    assert min(reading.hi for reading in readings) > 0.8
    assert plant.events() == []
    plant.play(10 * MINUTE, sound=hiss)
    assert "initial_fault" in plant.standing


def test_a_further_pattern_leaves_a_wear_alarm_acknowledged():
    plant = running_plant()
    plant.play(15, WRECK)
    plant.ask("acknowledge")
    plant.play(15, replace(WRECK, defect="inner_race", band_hz=(1000, 2000)))
    assert len({event.group for event in plant.events("novel_fault")}) == 2
    assert plant.alarm.acknowledged


@pytest.mark.parametrize("every", [10, MINUTE])
def test_a_new_load_that_is_8_db_louder_becomes_a_state(every):
    plant = running_plant(every)
    readings = plant.play(20 * MINUTE, gain_db=8)
    assert min(reading.hi for reading in readings) > 0.8
    assert (readings[-1].severity < 2, plant.events()) == (True, [])
    assert len(plant.monitor.states["ch1"].baseline.known) == 2


def test_a_fault_that_first_appears_at_a_new_load_is_not_cleared_at_the_old_one():
    plant = running_plant()
    plant.play(10, WORN, gain_db=8)
    assert "initial_fault" in plant.standing
    assert max(reading.hi for reading in plant.play(80)) < 0.5
    assert plant.events(phase="cleared") == []


def test_a_fault_that_first_appears_at_a_new_load_clears_with_health_there():
    plant = running_plant(every=10)
    plant.play(100, WORN, gain_db=8)
    assert "initial_fault" in plant.standing
    plant.play(30 * MINUTE, gain_db=8)
    assert plant.alarm.level == "none"


def test_the_shipped_model_tells_no_remaining_life():
    plant = running_plant(every=MINUTE)
    growing = [replace(WORN, strength=strength) for strength in np.geomspace(0.1, 10, 60)]
    readings = [plant.play(MINUTE, bearing)[0] for bearing in growing]
    assert plant.alarm.level == "danger"
    assert {reading.remaining_life_s for reading in readings} == {None}


def lives(*shapes):
    """Each from its length, the share of it that was healthy, and its last severity."""
    shares = np.linspace(0.01, 1, 500)
    return np.vstack(
        [
            life_moments(shares * life_s, np.interp(shares, (at, 1), (0, end_db)), at * life_s)
            for life_s, at, end_db in shapes
        ]
    )


def test_only_lives_that_foretell_one_another_are_used():
    alike = [(1e6 * (1 + n / 20), 0.5 + n / 100, 30) for n in range(5)]
    unlike = [(1e6, 0.5, 30), (1e6, 0.99, 8), (3e4, 0.1, 60), (2e7, 0.9, 15), (3e5, 0.7, 4)]
    assert KnownLives.if_useful(lives(*alike))
    assert KnownLives.if_useful(lives(*alike[:2])) is None
    assert KnownLives.if_useful(lives(*unlike)) is None
