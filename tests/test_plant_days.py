"""The plant days are what they claim to be. No detector hears them here."""

import pickle
from collections import Counter
from dataclasses import replace
from itertools import islice, product

import numpy as np
import pytest
from scipy.signal import welch

from benchmarks.plant_days.day import SHOWING, UNDER_LOAD
from benchmarks.plant_days.days import FAINT_LEVELS_DB, days, faint_days
from benchmarks.plant_days.plan import LEARN_S, RUN_IN_S
from benchmarks.plant_days.sounds import healthy_sounds
from benchmarks.plant_days.stories import STORIES

RIGS = {"UESTC", "CWRU", "HIT", "IMS", "FEMTO"}


@pytest.fixture(scope="module")
def plant(data):
    return days(data)


def first(plant, **wanted):
    bursts = (day for day in plant if day.capture == "burst" and not day.set_aside)
    return next(day for day in bursts if all(getattr(day, k) == v for k, v in wanted.items()))


def samples_of(day, count=None):
    return np.concatenate([block.samples for block in islice(day.measurements(), count)])


def level_db(samples):
    return 10 * np.log10(np.mean(np.square(samples), axis=-1) + 1e-30)


def test_there_are_240_days_of_which_three_fifths_are_faulty(plant):
    assert len({day.name for day in plant}) == 240
    assert sum(day.fault is not None for day in plant) == 144
    assert Counter(day.capture for day in plant) == {"continuous": 60, "burst": 180}


def test_a_day_is_the_same_every_time_and_in_another_process(data, plant):
    assert days(data) == plant
    day = first(plant, story="wash-down", rig="UESTC")
    assert np.array_equal(samples_of(day), samples_of(pickle.loads(pickle.dumps(day))))


def test_the_split_stays_as_it_was_fixed(plant):
    aside = [number for number, day in enumerate(plant) if day.set_aside]
    assert (len(aside), sum(aside)) == (126, 14842)


def test_no_tuning_day_has_the_rig_or_the_speeds_that_are_set_aside(data, plant):
    for day in (*plant, *faint_days(data)):
        if not day.set_aside:
            assert day.rig != "HIT"
            files = [each.path.stem for each in (*day.machine.speeds, *day.machine.faults)]
            assert not any(file.endswith(("_1000", "_1400")) for file in files)


@pytest.mark.parametrize("set_aside", [False, True])
def test_each_side_has_every_story_in_both_captures(plant, set_aside):
    side = [day for day in plant if day.set_aside == set_aside]
    told = {(day.story, day.capture) for day in side}
    assert told == set(product(STORIES, ("continuous", "burst")))
    assert {day.rig for day in side} == (RIGS if set_aside else RIGS - {"HIT"})
    assert {day.fault.defect for day in side if day.fault} >= {"ball", "inner_race", "outer_race"}


def test_a_fault_begins_after_learning_and_has_40_measurements_to_show(plant):
    for day in (day for day in plant if day.fault):
        assert day.fault_from * day.every_s > RUN_IN_S + max(LEARN_S, 30 * day.every_s)
        assert day.shows(day.fault_from)
        assert sum(map(day.shows, range(day.fault_from, day.count))) == SHOWING


@pytest.mark.parametrize("rig", sorted(RIGS - {"HIT"}))
def test_a_fault_has_its_stated_level_and_sounds_only_where_it_shows(plant, rig):
    faulty = [day for day in plant if day.fault]
    day = first(
        faulty,
        rig=rig,
    )
    day = replace(day, story="load-cycles", fault=replace(day.fault, mode=UNDER_LOAD))
    healthy = samples_of(replace(day, fault=replace(day.fault, level_db=-np.inf)))
    added = samples_of(day) - healthy
    assert not added[: day.fault_from].any()
    over_db = (level_db(added) - level_db(healthy))[day.fault_from :]
    shows = np.array([day.shows(index) for index in range(day.fault_from, day.count)])
    assert np.median(over_db[shows]) == pytest.approx(day.fault.level_db, abs=0.7)
    assert shows.all() or np.median(over_db[~shows]) < -100


def test_a_new_load_is_8_db_louder(plant):
    day = first(plant, story="new-load", fault=None)
    levels_db, change = level_db(samples_of(day)), int(day.plan.change_s // day.every_s) + 1
    rise_db = levels_db[change : change + 40].mean() - levels_db[:change].mean()
    assert rise_db == pytest.approx(8, abs=0.7)


@pytest.mark.parametrize("ratio", [0.75, 1.3])
def test_a_made_speed_leaves_the_resonances_where_they_were(plant, ratio):
    machine = first(plant, rig="IMS").machine
    real, made = (
        10 * np.log10(welch(healthy_sounds(machine, rpm, 0)[0].samples, nperseg=64)[1][1:-1])
        for rpm in (machine.rpm, machine.rpm * ratio)
    )
    assert np.abs(made - real).mean() < 1


def test_the_faint_ladder_has_every_level_on_both_sides(data):
    rungs = {(day.set_aside, day.fault.level_db) for day in faint_days(data)}
    assert rungs == set(product((False, True), FAINT_LEVELS_DB))
