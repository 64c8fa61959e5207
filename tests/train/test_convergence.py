"""Training until the loss on data that is set aside has stopped falling."""

import numpy as np
import pytest

from hi_train.fitting import fit
from hi_train.fitting.backend import keras
from hi_train.fitting.convergence import LEAST_EPOCHS, PATIENCE, Losses
from hi_train.lives import open_life
from hi_train.paper_faults.recipe import fit_network
from hi_train.paper_faults.recordings import spool_recordings
from hi_train.paper_health import training
from hi_train.paper_health.lives import Effort, healthy_scaling, split, spool_life
from hi_train.papers.schedule import Schedule, set_aside
from hi_train.papers.spool import Spool
from hi_train.recordings import read_recordings
from tests.train.simulated import ONSET, life, listed

INPUTS = np.ones((8, 1), np.float32)


@pytest.mark.parametrize(
    ("validation", "converged"),
    [
        ([], False),
        ([1] * (PATIENCE + 1), False),  # it may not have begun to learn
        ([1] * LEAST_EPOCHS, True),
        ([1] * LEAST_EPOCHS + [0.98], False),  # the end of a plateau
        (np.linspace(1, 0.9, 50), False),  # by under the tolerance an epoch, but steadily
        (0.5 ** np.arange(LEAST_EPOCHS), True),  # still halving, but nothing is left
        ([1] * LEAST_EPOCHS + [0.5] + [0.7] * (PATIENCE - 1), False),
        ([1] * LEAST_EPOCHS + [0.5] + [0.7] * PATIENCE, True),
    ],
)
def test_a_network_has_converged_once_its_validation_loss_stays_put(validation, converged):
    assert Losses([], list(validation)).converged == converged


def overshooting(run, stop_at=None):
    """One weight that climbs towards 9, where validation wants 1."""

    def build():
        weight = keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")
        model = keras.Sequential([keras.Input((1,)), weight])
        model.compile(keras.optimizers.SGD(0.25), "mae")
        return model

    def epoch(chance):
        if next(draws) == stop_at:
            raise KeyboardInterrupt
        yield INPUTS, 9 * INPUTS

    draws = iter(range(99))
    return fit.fit(build, epoch, name="n", epochs=50, seed=0, run=run, validation=(INPUTS, INPUTS))


def test_training_ends_there_with_its_best_weights_even_if_interrupted(tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "_SAVE_EVERY_S", 0)
    with pytest.raises(KeyboardInterrupt):
        overshooting(tmp_path, stop_at=8)
    unbroken, resumed, finished = (overshooting(run) for run in (None, tmp_path, tmp_path))
    for fitted in unbroken, resumed, finished:
        assert fitted.model.get_weights()[0].item() == 1
        assert list(fitted.losses.summary().values())[:3] == ["yes", LEAST_EPOCHS, 4]
        assert fitted.losses == unbroken.losses


@pytest.mark.parametrize(("count", "aside"), [(1, 0), (2, 1), (6, 1), (13, 1), (360, 36)])
def test_a_tenth_is_set_aside_and_never_all(count, aside):
    trained, validated = set_aside(np.arange(count))
    assert len(validated) == aside
    assert sorted([*trained, *validated]) == list(range(count))


@pytest.fixture
def drawn(monkeypatch):
    """The measurements of each draw, by a `fit` that draws one epoch and trains nothing."""
    draws, draw = [], Spool.draw

    def noted(spool, numbers, *rest):
        draws.append(set(numbers))
        return draw(spool, numbers, *rest)

    def one_epoch(build, stream, **_):
        stream(np.random.default_rng(0))

    monkeypatch.setattr(Spool, "draw", noted)
    monkeypatch.setattr(fit, "fit", one_epoch)
    monkeypatch.setattr(training, "fit", one_epoch)
    return draws


def test_a_classifier_validates_on_neither_its_training_nor_its_test(tmp_path, drawn):
    worn = spool_life(open_life(life(tmp_path / "worn.wav"), measure_s=0.1), tmp_path, 0.2, 1)
    effort = Effort(1, 0, to_convergence=True, epoch_samples=1 << 12)
    scaling = healthy_scaling([worn], "range")
    training.fit_classifier([training.LifeWithOnset(worn, ONSET)], scaling, effort)
    sides = [*drawn, *(set(split(side)[1]) for side in worn.labelled(ONSET))]
    assert [bool(side) for side in sides] == [True] * 6
    assert len(set().union(*sides)) == sum(map(len, sides))


def test_an_encoder_validates_on_every_recording_apart_from_its_training(tmp_path, drawn):
    data = spool_recordings(read_recordings(listed(tmp_path)), tmp_path)
    known = np.flatnonzero(~data.held_out)
    fit_network("n", None, data, known, Schedule(1, 0, to_convergence=True))
    validated, trained = drawn
    assert sorted([*validated, *trained]) == known.tolist()
    assert set(data.recording[list(validated)]) == set(data.recording)
