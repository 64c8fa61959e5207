import os

import numpy as np
import pytest
import soundfile

from hi_daq.simulator import Bearing
from hi_inference.contrast import REACH
from hi_train.health import classifier
from hi_train.health import recipe as health
from hi_train.health.examples import machine_examples
from hi_train.health.labels import FAULTY, HEALTHY, UNSURE, read_course, weak_labels
from hi_train.health.targets import UNKNOWN
from hi_train.lives import open_life
from tests.commands import payloads, refusal, run, train_here

OPTIONS = ("--measure", "0.25s", "--run-in", "1s", "--learn", "5s")


def recorded(path, bearing, seconds, rate_hz=25_600, stopped_s=0):
    samples = bearing.signal(rate_hz, seconds)
    samples[len(samples) - stopped_s * rate_hz :] /= 1000
    soundfile.write(path, samples, rate_hz, "FLOAT")
    return path


def test_a_model_from_unlabelled_lives_finds_another_defect_at_another_rate(tmp_path, capfd):
    worn = recorded(tmp_path / "worn.wav", Bearing("outer_race", 5, wear_s=(20, 30)), 30)
    healthy = recorded(tmp_path / "healthy.wav", Bearing(), 9, 20_000)
    other = recorded(tmp_path / "other.wav", Bearing("ball", 5, wear_s=(12, 15)), 18, 96_000)
    folder, bundle = tmp_path / "run", tmp_path / "own.bundle"

    train_here("hi", worn, healthy, "-o", folder, *OPTIONS, "--epochs", 2)
    exported = health.export(folder)
    exported.write(bundle)

    assert "Life healthy shows no onset" in capfd.readouterr().err
    assert "Held-out stretches" in (folder / "report.html").read_text()
    onsets_s = [life["onset_s"] for life in exported.manifest.training_data["lives"]]
    assert 20 < onsets_s[0] < 27
    assert onsets_s[1] is None
    assert exported.manifest.scores["int8"]["accuracy"] > 0.95
    replayed = run("hi-edge", "replay", other, "--model", bundle, "--json", *OPTIONS)
    his = [reading["hi"] for reading in payloads(replayed.stdout, "ch1/hi")]
    assert min(his[24:48]) >= 0.9
    assert max(his[-8:]) <= 0.1


@pytest.mark.parametrize(
    ("bearing", "seconds", "cause"),
    [
        (Bearing(), 12, "no onset of a fault in brief"),
        (Bearing("ball", 5), 7, "brief is too short"),
    ],
)
def test_the_command_refuses_before_it_loads_tensorflow(tmp_path, bearing, seconds, cause):
    life = recorded(tmp_path / "brief.wav", bearing, seconds)
    traced = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    said = refusal("hi-train", "hi", life, "-o", tmp_path / "run", *OPTIONS, env=traced)
    assert cause in said
    assert "| numpy" in said
    assert "tensorflow" not in said
    assert not (tmp_path / "run").exists()


def test_a_life_ends_when_the_machine_stops(tmp_path):
    life = open_life(recorded(tmp_path / "life.wav", Bearing(), 12, stopped_s=2), measure_s=0.25)
    assert read_course(life, 1, 5).running_s[-1] == pytest.approx(9.75)


def test_stops_and_learning_fall_where_the_daemon_puts_them(tmp_path):
    """The machine stands in its run-in, in its learning time, and twice after it."""
    seconds = Bearing().signal(25_600, 16).reshape(16, -1)
    seconds[[2, 6, 12]] /= 1000
    seconds[14] /= 6
    soundfile.write(tmp_path / "life.wav", seconds.ravel(), 25_600, "FLOAT")
    options = "--measure", "0.25s", "--run-in", "3s", "--learn", "4s", "--json"
    replayed = run("hi-edge", "replay", tmp_path / "life.wav", *options).stdout
    states = np.array([reading["state"] for reading in payloads(replayed, "ch1/hi")])
    course = read_course(open_life(tmp_path / "life.wav", measure_s=0.25), 3, 4)
    assert np.sum(states == "stopped") == 16
    assert course.start_numbers.tolist() == np.flatnonzero(states == "learning").tolist()
    assert course.numbers.tolist() == np.flatnonzero(states == "running").tolist()
    assert course.running_s[-1] == pytest.approx(15.75 - 4)


@pytest.mark.parametrize("stretch", [20, 3000])
def test_labels_follow_change_points_and_leave_a_recovery_unsure(stretch):
    levels = np.repeat([0.1, 0.6, 1.8, 0.4, 1.8], stretch)
    error = levels + np.random.default_rng(0).normal(0, 0.05, len(levels))
    truth = np.repeat([HEALTHY, HEALTHY, FAULTY, UNSURE, FAULTY], stretch)
    assert np.mean(weak_labels(error) == truth) > 0.99


def test_the_first_stage_is_of_the_shape_that_is_shipped(tmp_path, monkeypatch):
    monkeypatch.setattr(classifier, "_FIRST_EPOCHS", 1)
    monkeypatch.setattr(classifier, "_MACHINES_AN_EPOCH", 4)
    with (
        np.load(classifier.first_stage(tmp_path, 0)) as new,
        np.load(classifier.FIRST_STAGE) as shipped,
    ):
        assert [each.shape for each in new.values()] == [each.shape for each in shipped.values()]


@pytest.mark.parametrize("seed", range(6))
def test_a_made_up_machine_is_the_same_every_time_and_fits_the_network(seed):
    inputs, targets = map(np.array, zip(*machine_examples([seed], None, None), strict=True))
    assert np.array_equal(inputs, [seen for seen, _ in machine_examples([seed], None, None)])
    assert np.abs(inputs).max() <= REACH
    assert np.all((targets == UNKNOWN) | ((targets >= 0) & (targets <= 1)))
    assert targets.max() > 0.9
