import itertools

import keras
import numpy as np
import pytest

from hi_train.fitting.triplet import semi_hard_triplet_loss


def loss_pair_by_pair(labels, points, margin):
    losses = []
    for anchor, positive in itertools.permutations(range(len(labels)), 2):
        if labels[anchor] == labels[positive]:
            distances = np.linalg.norm(points - points[anchor], axis=1)
            negatives = distances[labels != labels[anchor]]
            beyond = negatives[negatives > distances[positive]]
            negative = beyond.min() if len(beyond) else negatives.max()
            losses.append(max(0, margin + distances[positive] - negative))
    return np.mean(losses)


@pytest.mark.parametrize("margin", [0.2, 1.0])
def test_each_pair_takes_its_semi_hard_negative(margin):
    rng = np.random.default_rng(0)
    labels, points = rng.integers(3, size=14), rng.normal(size=(14, 4)).astype(np.float32)
    expected = loss_pair_by_pair(labels, points, margin)
    assert float(semi_hard_triplet_loss(labels, points, margin)) == pytest.approx(expected, 1e-4)


@pytest.mark.parametrize("labels", [[1, 1, 1], [0, 1, 2]])
def test_a_batch_without_triplets_costs_nothing(labels):
    assert float(semi_hard_triplet_loss(np.array(labels), np.eye(3, dtype=np.float32))) == 0


def test_training_draws_classes_apart_even_with_repeated_rows():
    keras.utils.set_random_seed(0)
    labels = np.arange(50) % 2
    rows = np.random.default_rng(0).normal(size=(50, 4)).astype(np.float32)
    rows[:, 0] = labels
    rows[2] = rows[0]
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(2)])
    model.compile(keras.optimizers.Adam(0.05), semi_hard_triplet_loss)
    losses = model.fit(rows, labels, batch_size=16, epochs=15, verbose=0).history["loss"]
    assert losses[-1] < 0.1 * losses[0]
