"""The shipped health model on the public recordings."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.quality.health import FEMTO_OPTIONS
from benchmarks.quality.replays import replay
from hi_daq.archive import Archive
from hi_edge.scoreboard.cases import Case
from hi_edge.scoreboard.scoring import HI_EDGE, score
from hi_inference.models import load_models


@pytest.fixture(scope="module")
def ims(lives):
    return replay(lives / "ims_2")


def test_the_failing_bearing_of_an_unseen_rig_is_raised_early_and_once(ims):
    his = [reading["hi"] for reading in ims["ch1"].readings]
    (onset,) = ims["ch1"].onsets
    assert min(his[300:501]) >= 0.9
    assert max(his[560:980]) < 0.5
    assert max(his[710:980]) <= 0.1
    assert onset <= 540
    assert [point.before(500) for point in ims.values()] == [0, 0]


def test_the_neighbour_that_hears_it_names_it_as_the_source(ims):
    assert [{event["source"] for event in point.events} for point in ims.values()] == [{"ch1"}] * 2


def test_its_severity_goes_on_rising(ims):
    severities = [ims["ch1"].readings[at]["severity"] for at in (545, 620, 710, 975)]
    assert min(np.diff(severities)) > 1


@pytest.mark.parametrize(
    ("life", "quiet_until", "by"), [("1_2", 700, 831), ("1_4", 600, 1090), ("3_1", 450, 498)]
)
def test_the_lives_that_drift_most_while_healthy_raise_only_wear(lives, life, quiet_until, by):
    point = replay(lives / f"femto_{life}", *FEMTO_OPTIONS)["ch1"]
    (onset,) = point.onsets
    assert point.before(quiet_until) == 0
    assert onset <= by


@pytest.mark.parametrize(("record", "faulty"), [(98, False), (99, False), (122, True)])
def test_another_load_raises_nothing_and_a_weak_fault_does(data, record, faulty):
    (point,) = replay(
        *(data / "cwru" / f"{record}.mat", "--channel", f"X{record:03}_DE_time", "--rate", 48_000),
        *("--baseline", data / "cwru" / "97.mat", "--measure", "0.25s"),
    ).values()
    assert point.judged
    assert bool(point.events) == faulty


def test_it_has_heard_femto_alone_and_tells_no_remaining_life(ims):
    lives = load_models().health.bundle.manifest.training_data["lives"]
    assert {life["life"].split("_")[0] for life in lives} == {"femto"}
    assert {reading["remaining_life_s"] for reading in ims["ch1"].readings} == {None}


def test_a_life_whose_first_hour_is_louder_still_has_its_failure_found(lives):
    blocks = list(Archive([lives / "femto_3_1"]).measurements())
    louder = [replace(block, samples=block.samples * 10 ** (7 / 20)) for block in blocks[:360]]
    case = Case("3_1", (louder + blocks[360:]).copy, quiet_until=450, run_in="5m", learn="20m")
    result = score(replace(case, label="faulty"), load_models())
    assert result.marks[HI_EDGE].false_episodes == 0
    assert result.marks[HI_EDGE].raised_at <= 498
    assert result.last_hi <= 0.1
