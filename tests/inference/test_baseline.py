import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hi_inference.baseline import MAX_STATES, Baseline
from hi_inference.evidence import LEVELS, Evidence
from hi_inference.impacts import BANDS, TRAITS

SLOPE = np.linspace(-1, 1, LEVELS)
RESONANCE = np.exp(-(((np.arange(LEVELS) - 60) / 10) ** 2))
STEP_S = 10


class Machine:
    """A spectrum with a little scatter, and the baseline that it has taught."""

    def __init__(self, gain_db=0):
        self.baseline, self.count, self._gain_db = Baseline(), 0, gain_db
        self._chance = np.random.default_rng(0)

    def evidence(self, rise_db=0):
        bands_db = self._gain_db - 60 - 5 * SLOPE + rise_db + self._chance.normal(0, 0.3, LEVELS)
        features = self._chance.normal(size=(BANDS + 1, TRAITS))
        return Evidence(float(bands_db.max()), 1, np.float32(bands_db), np.float32(features))

    def run(self, count, rise_db=0, **options):
        for _ in range(count):
            self.count += 1
            clock = {"number": self.count, "running_s": self.count * STEP_S, "step_s": STEP_S}
            self.baseline = self.baseline.taught(self.evidence(rise_db), **clock, **options)

    def severity_db(self, rise_db=0):
        evidence = self.evidence(rise_db)
        return self.baseline.nearest(evidence).severity_db(evidence.bands_db)


def learned(*stretches, gain_db=0):
    """Each stretch is a count of measurements and their rise."""
    machine = Machine(gain_db)
    for stretch in stretches or [(30, 0)]:
        machine.run(*stretch)
    machine.baseline = machine.baseline.frozen()
    return machine


def test_nothing_is_judged_by_until_learning_is_over():
    machine = Machine()
    machine.run(100)
    assert machine.baseline.nearest(machine.evidence()) is None
    assert (machine.baseline.lessons, machine.baseline.learned_s) == (100, 99 * STEP_S)


def test_each_load_becomes_a_state_and_a_knock_does_not():
    machine = learned((10, 0), (6, 12), (1, 30), (10, 0), (6, 12), (5, 8 * SLOPE))
    assert sorted(state.members for state in machine.baseline.states) == [5, 12, 20]
    assert machine.baseline.usual.members == 20
    assert max(machine.severity_db(rise_db) for rise_db in (0, 12, 8 * SLOPE)) < 1
    assert machine.severity_db(30) == pytest.approx(18, abs=1)


def test_a_fault_at_a_light_load_is_not_judged_by_a_heavy_one():
    assert learned((10, 0), (10, 12)).severity_db(20 * RESONANCE) > 15


def test_a_new_load_counts_once_it_has_held_for_minutes():
    machine = learned()
    machine.run(12, 8)
    assert machine.severity_db(8) == pytest.approx(8, abs=1)
    machine.run(60, 8)
    assert max(machine.severity_db(8), machine.severity_db(0)) < 1


def test_what_may_not_join_never_becomes_a_state():
    machine = learned()
    machine.run(200, 8, joins=False)
    assert len(machine.baseline.states) == 1
    assert machine.severity_db(8) == pytest.approx(8, abs=1)


@pytest.mark.parametrize("shape", [1, RESONANCE], ids=["all bands", "a resonance"])
def test_a_rise_that_creeps_is_the_same_state_growing_worse(shape):
    machine = learned()
    for rise_db in np.linspace(0, 12, 4000):
        machine.run(1, rise_db * shape)
    assert len(machine.baseline.known) == 1
    assert machine.severity_db(12 * shape) > 10


def test_a_machine_that_settles_is_followed_down():
    machine = learned()
    for fall_db in np.linspace(0, 7, 2000):
        machine.run(1, -fall_db)
    machine.run(1000, -7)
    assert machine.severity_db(0) == pytest.approx(7, abs=1)


def test_a_state_keeps_the_reach_of_its_speeds_and_a_label_that_never_varied():
    machine = Machine()
    machine.run(5, rpm=1480, label="loaded")
    machine.run(5, rpm=1490, label="loaded")
    assert [(state.rpm, state.label) for state in machine.baseline.states] == [(1480, "loaded")]
    machine.run(1, rpm=600, label="idle")
    assert [(state.rpm, state.label) for state in machine.baseline.states] == [(1480, None)]
    assert machine.baseline.states[0].reach == pytest.approx(880 / 1480)


def test_a_frozen_baseline_is_not_rewritten_for_every_second():
    machine = learned()
    running_s = machine.baseline.taught_s + 1
    taught = machine.baseline.taught(machine.evidence(), number=99, running_s=running_s, step_s=1)
    assert taught is machine.baseline


def test_many_states_never_push_out_the_one_that_is_heard_most():
    machine = learned((100, 0))
    for number in range(1, 2 * MAX_STATES):
        machine.run(62, 5 * number)
    assert len(machine.baseline.states) == MAX_STATES
    assert machine.baseline.usual.number == 1


rises = st.builds(lambda db, tilt: db + tilt * SLOPE, st.integers(-40, 40), st.integers(-9, 9))
drifts = st.builds(lambda db, tilt: db + tilt * SLOPE, st.floats(-2, 2), st.floats(-2, 2))
stretches = st.lists(st.tuples(st.sampled_from([1, 4, 65]), rises | drifts), min_size=1, max_size=8)


@given(st.lists(rises, min_size=MAX_STATES, max_size=3 * MAX_STATES), st.booleans())
def test_the_states_are_bounded(heard, frozen):
    machine = learned() if frozen else Machine()
    for rise_db in heard:
        machine.run(1, rise_db)
        assert len(machine.baseline.states) <= MAX_STATES


@given(stretches)
def test_what_is_known_as_healthy_never_rises(later):
    machine = learned()
    for stretch in later:
        before = {state.number: state.healthy_db for state in machine.baseline.known}
        machine.run(*stretch)
        after = {state.number: state.healthy_db for state in machine.baseline.known}
        assert all((after[number] <= healthy_db).all() for number, healthy_db in before.items())


@given(stretches, st.integers(-60, 60))
def test_the_sensors_gain_changes_nothing(heard, gain_db):
    plain, amplified = learned(*heard), learned(*heard, gain_db=gain_db)
    for one, other in zip(plain.baseline.states, amplified.baseline.states, strict=True):
        assert (one.number, one.members) == (other.number, other.members)
        assert one.healthy_db + gain_db == pytest.approx(other.healthy_db, abs=0.01)
    assert plain.severity_db(9) == pytest.approx(amplified.severity_db(9), abs=0.01)


@given(stretches, stretches)
def test_a_stored_baseline_goes_on_as_if_it_had_never_been(first, later):
    kept, restarted = learned(*first), learned(*first)
    for stretch in later[:3]:
        restarted.baseline = Baseline.model_validate_json(restarted.baseline.model_dump_json())
        kept.run(*stretch)
        restarted.run(*stretch)
    assert restarted.baseline.model_dump_json() == kept.baseline.model_dump_json()
