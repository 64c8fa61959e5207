"""The shipped health model on the public recordings."""

import numpy as np
import pytest
from hi_inference.rise import CELLS

from benchmarks.quality.health import FEMTO_OPTIONS
from benchmarks.quality.replays import replay
from hi_inference.bundle import SHIPPED_BUNDLE, read_bundle
from hi_inference.network import Network
from tests.commands import run


@pytest.fixture(scope="module")
def ims(lives):
    return replay(lives / "ims_2")


def test_the_failing_bearing_of_an_unseen_rig_is_raised_early_and_once(ims):
    his = [reading["hi"] for reading in ims["ch1"].readings]
    (onset,) = ims["ch1"].onsets
    assert min(his[300:501]) >= 0.9
    assert max(his[540:980]) <= 0.1
    assert onset <= 540
    assert [point.before(500) for point in ims.values()] == [0, 0]


def test_the_neighbour_that_hears_it_names_it_as_the_source(ims):
    assert [{event["source"] for event in point.events} for point in ims.values()] == [{"ch1"}] * 2


def test_its_severity_goes_on_rising(ims):
    severities = [ims["ch1"].readings[at]["severity"] for at in (545, 620, 710, 975)]
    assert min(np.diff(severities)) > 1


@pytest.mark.parametrize(
    ("life", "quiet_until", "by"), [("1_2", 700, 750), ("1_4", 600, 850), ("3_1", 450, 498)]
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


def test_the_documented_command_rebuilds_it(lives, tmp_path):
    run("hi-train", "hi", *sorted(lives.glob("femto_*")), "-o", tmp_path / "run", *FEMTO_OPTIONS)
    run("hi-train", "export-tflite", tmp_path / "run", "-o", tmp_path / "new.bundle")
    new, old = read_bundle(tmp_path / "new.bundle"), read_bundle(SHIPPED_BUNDLE)
    assert new.arrays["life_moments"] == pytest.approx(old.arrays["life_moments"], abs=0.01)
    # Another processor rounds otherwise, so the weights are compared by what they decide.
    rises = np.float32(np.concatenate([np.eye(CELLS)[1:-1] * excess for excess in (0.85, 1.15)]))
    verdicts = [Network(each.networks["classifier"])(rises) > 0.5 for each in (new, old)]
    assert np.array_equal(*verdicts)
