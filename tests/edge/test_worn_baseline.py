"""A baseline that was learned while wear stood, and the bearing's way back to health."""

import pytest

from tests.plant import WRECK, Plant, in_danger, sensor
from tests.rig import GOOD, WORN

MINUTE = 60


def knocking_from_the_start(bearing=WRECK):
    plant = Plant(every=10, learning={"run_in": 0, "learn": 5 * MINUTE})
    plant.play(10 * MINUTE, bearing)
    assert "initial_fault" in plant.standing
    return plant


def with_a_new_sensor(bearing=WRECK):
    plant = in_danger(every=10, point=sensor("A"))
    plant.restart(point=sensor("B"))
    plant.play(10 * MINUTE, bearing)
    return plant


@pytest.mark.parametrize(
    ("story", "learned_from"),
    [(knocking_from_the_start, WORN), (with_a_new_sensor, WRECK), (with_a_new_sensor, GOOD)],
    ids=["knocking from the start", "new sensor on the wreck", "new sensor after the greasing"],
)
def test_a_bearing_that_greasing_has_cured_is_healthy(story, learned_from):
    plant = story(learned_from)
    plant.ask("resolve", cause="lubricated")
    reading = plant.play(15 * MINUTE)[-1]
    assert (reading.state, plant.alarm.level) == ("running", "none")
    assert reading.hi > 0.8


@pytest.mark.parametrize("story", [knocking_from_the_start, with_a_new_sensor])
def test_a_repair_at_a_standstill_waits_for_the_machine(story):
    plant = story()
    plant.stand(MINUTE)
    plant.ask("resolve", cause="repaired")
    assert {reading.state for reading in plant.stand(10 * MINUTE)} == {"stopped"}
    assert plant.play(10 * MINUTE)[-1].hi > 0.8
