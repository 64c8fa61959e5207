"""Training that is seeded, survives an interruption, and never holds a whole life."""

import os
import re
import signal
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pytest

from hi_daq.simulator import Bearing
from hi_train.errors import TrainError
from hi_train.faults import recipe
from hi_train.fitting import fit
from hi_train.health.networks import classifier
from hi_train.lives import open_life
from hi_train.paper_health.lives import spool_life
from hi_train.papers.networks import fault_classifier, triplet_encoder
from hi_train.papers.spool import spool_folder
from tests.commands import BIN, refusal, run
from tests.train.simulated import BEARINGS, listed, recorded

WINDOWS = np.random.default_rng(0).standard_normal((64, 32, 1), np.float32)


def weights(run, stop_at=None, windows=WINDOWS):
    """Of a network with dropout, and how many times its data was drawn."""
    draws = []

    def epoch(chance):
        draws.append(chance)
        if len(draws) == stop_at:
            raise KeyboardInterrupt
        yield windows, np.arange(64) % 2

    fitted = fit.fit(lambda: fault_classifier(2, 32), epoch, name="n", epochs=4, seed=3, run=run)
    return np.concatenate([each.ravel() for each in fitted.model.get_weights()]), len(draws)


def test_an_interrupted_training_ends_with_the_weights_of_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "_SAVE_EVERY_S", 0)
    unbroken, all_draws = weights(tmp_path / "unbroken")
    with pytest.raises(KeyboardInterrupt):
        weights(tmp_path / "broken", stop_at=all_draws - 1)
    resumed, draws = weights(tmp_path / "broken")
    np.testing.assert_array_equal(resumed, unbroken)
    assert draws == all_draws - 2
    assert weights(tmp_path / "broken", windows=-WINDOWS)[1] == all_draws


def test_a_seed_gives_the_same_weights_on_any_number_of_cores(tmp_path):
    """TensorFlow takes the variable in place of the number of cores."""
    code = f"import sys, {__name__} as tests; tests.weights(None)[0].tofile(sys.argv[1])"
    elsewhere = os.environ | {"TF_NUM_INTRAOP_THREADS": "7"}
    subprocess.run([sys.executable, "-c", code, tmp_path / "weights"], env=elsewhere, check=True)
    np.testing.assert_array_equal(np.fromfile(tmp_path / "weights", np.float32), weights(None)[0])


@pytest.mark.parametrize(
    ("build", "stored"),
    [
        (triplet_encoder, "hi_train.triplet"),
        (classifier, "hi_train.health_networks"),
        (recipe._encoder, "hi_train.faults"),
    ],
)
def test_a_checkpoint_keeps_its_released_name_wherever_its_loss_lives(build, stored):
    assert re.findall(r"hi_train[\w.]*", repr(fit._described(build()))) == [stored]


def test_a_killed_command_is_not_exported_and_resumes(tmp_path):
    recordings = listed(tmp_path, dict(list(BEARINGS.items())[:2]), seconds=0.9)
    out = tmp_path / "run"
    command = "faults", recordings, "--recipe", "paper", "--epochs", "9999", "-o", out

    with subprocess.Popen([BIN / "hi-train", *command]) as training:
        while not list(out.glob("*/checkpoints/" + "?" * 32 + ".npz")):
            assert training.poll() is None
            time.sleep(0.1)
        training.kill()
    assert "will resume" in refusal("hi-train", "export-tflite", out, "-o", tmp_path / "bundle")

    with subprocess.Popen([BIN / "hi-train", *command], stderr=subprocess.PIPE, text=True) as again:
        first = again.stderr.readline()
        again.send_signal(signal.SIGINT)
        assert "Traceback" not in again.stderr.read()
    assert first.startswith("encoder: resuming after epoch")


def test_a_folder_without_a_training_is_not_exported(tmp_path):
    done = run("hi-train", "export-tflite", tmp_path, "-o", tmp_path / "bundle", check=False)
    assert "holds no finished training" in done.stderr


def test_two_commands_cannot_spool_into_one_folder(tmp_path):
    with spool_folder(tmp_path) as folder:
        with pytest.raises(TrainError, match="Another hi-train"), spool_folder(tmp_path):
            pass
        assert folder.exists()


def test_a_life_is_read_and_drawn_from_without_being_held(tmp_path):
    path = recorded(tmp_path / "long.wav", Bearing(), 100, rate_hz=204_800)
    tracemalloc.start()
    spool = spool_life(open_life(path, measure_s=1), tmp_path, 1, 10).spool
    windows, _ = spool.draw(np.arange(100), 128, 8192, np.random.default_rng(0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert windows.shape == (8192, 128)
    assert peak < path.stat().st_size / 4
