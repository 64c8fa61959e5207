"""What takes days: slow wear that must not be learned, and slow changes that are no wear."""

import numpy as np
import pytest
from scipy import fft

from tests.plant import RATE_HZ, WRECK, Plant, running_plant, sensor

EVERY = 600
HOUR = 3600


def dry(db):
    """The upper bands rise, with no impacts."""

    def sound(samples, random):
        gains = np.where(fft.rfftfreq(RATE_HZ, 1 / RATE_HZ) > 2500, 10 ** (db / 20), 1)
        return fft.irfft(fft.rfft(samples) * gains)

    return sound


def learned(**settings):
    plant = Plant(EVERY, learning={}, **settings)
    assert plant.play(6 * HOUR)[-1].state == "running"
    return plant


@pytest.mark.parametrize("seed", range(3))
def test_wear_is_not_learned_a_shift_at_a_time(seed):
    plant, loads_db = learned(), np.random.default_rng(seed).uniform(-4, 4, 14)
    for rise_db, load_db in enumerate(loads_db):
        plant.play(3 * HOUR, gain_db=load_db, sound=dry(rise_db))
    assert "initial_fault" in plant.standing


def test_a_reported_speed_that_sounds_the_same_does_not_excuse_a_later_rise():
    plant = learned(rpm=1800)
    plant.rpm = 1950
    plant.play(3 * HOUR)
    plant.play(2 * HOUR, sound=dry(13))
    assert "initial_fault" in plant.standing


def test_a_slow_return_to_the_learned_level_is_no_wear():
    plant = learned()
    for gain_db in np.interp(range(200), [0, 70, 130, 199], [0, -11, -11, 0]):
        plant.play(EVERY, gain_db=gain_db)
    assert plant.play(HOUR)[-1].hi > 0.9
    assert plant.events() == []


def test_greasing_during_learning_does_not_make_the_fault_healthy():
    plant = Plant(EVERY, learning={})
    plant.play(4 * HOUR, WRECK)
    plant.ask("resolve", cause="lubricated")
    plant.play(4 * HOUR)
    assert plant.play(2 * HOUR, WRECK)[-1].hi < 0.5
    assert "initial_fault" in plant.standing


def test_friction_that_a_new_sensor_has_learned_raises_again_when_it_is_worse():
    plant = learned()
    plant.play(2 * HOUR, sound=dry(20))
    plant.restart(point=sensor("B"))
    plant.play(2 * HOUR, sound=dry(20))
    plant.ask("resolve", cause="lubricated")
    plant.play(6 * HOUR, sound=dry(20))
    assert plant.play(HOUR, sound=dry(24))[-1].hi < 0.5
    assert "initial_fault" in plant.standing


@pytest.mark.parametrize(
    ("act", "standstill_db"),
    [
        (lambda plant: plant.restart(point=sensor("B")), -30),
        (lambda plant: plant.ask("relearn"), -30),
        (lambda plant: plant.ask("resolve", cause="repaired"), -17),
    ],
    ids=["a new sensor", "relearn", "repaired"],
)
def test_a_baseline_that_is_begun_at_a_standstill_waits_for_the_start(act, standstill_db):
    plant = learned()
    plant.play(HOUR, gain_db=standstill_db)
    act(plant)
    assert {each.state for each in plant.play(30 * HOUR, gain_db=standstill_db)} == {"stopped"}
    assert plant.play(7 * HOUR)[-1].hi > 0.9
    assert plant.events() == []


def test_a_machine_that_has_become_far_quieter_can_be_relearned():
    plant = learned()
    assert plant.play(HOUR, gain_db=-16)[-1].state == "stopped"
    plant.ask("relearn")
    assert plant.play(6 * HOUR, gain_db=-16)[-1].hi > 0.9


def test_a_stop_like_the_earlier_ones_is_no_sensor_fault_beside_an_alarm():
    plant = running_plant()
    plant.play(5, gain_db=-18)
    plant.play(10, WRECK)
    assert {each.state for each in plant.play(10, gain_db=-18)} == {"stopped"}
    assert plant.events("sensor_fault") == []


def test_friction_under_load_alone_is_raised():
    plant = Plant(10, learning={"run_in": 0, "learn": "10m"})
    for rise_db in [0] * 11 + [20] * 40:
        plant.play(20, gain_db=8, sound=dry(rise_db))
        plant.play(40)
    assert "initial_fault" in plant.standing


def test_health_before_a_long_stop_does_not_vouch_for_the_start():
    plant = learned()
    plant.stand(HOUR)
    plant.time += 50 * HOUR
    assert plant.play(EVERY, WRECK)[0].hi < 0.1
