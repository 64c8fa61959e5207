"""The two networks of the `default` health recipe. Importing this imports TensorFlow."""

from pathlib import Path
from typing import Any

from hi_inference.contrast import CHANNELS
from hi_inference.evidence import CELLS
from hi_train.fitting.backend import keras, tf
from hi_train.fitting.fit import with_weights

_WIDTH = 64


def autoencoder() -> Any:
    """Rebuilds a healthy row of rises. It cannot rebuild a rise: its output is never positive."""
    model = keras.Sequential(
        [
            keras.Input((CELLS,)),
            keras.layers.Dense(16, activation="tanh"),
            keras.layers.Dense(8, activation="tanh"),
            keras.layers.Dense(CELLS, activation="softplus"),
            keras.layers.Rescaling(-0.1),
        ]
    )
    model.compile(keras.optimizers.Adam(0.002), "mse")
    return model


def encoder(trained: Any) -> Any:
    """The first half of a trained autoencoder."""
    return keras.Sequential([keras.Input((CELLS,)), *trained.layers[:2]])


def classifier(steps: int = 1, start: Path | None = None) -> Any:
    """From a `contrast` to the three signs of wear, to be trained for about `steps` batches.

    It begins with the weights in `start`, if given, and then takes smaller steps.

    The same weights read every cell, beside its neighbours and a summary of the whole spectrum,
    and the worst cell decides. So a defect counts at any frequency.
    """
    layers = keras.layers

    def read(cells: Any, reach: int, width: int = _WIDTH, stride: int = 1) -> Any:
        # A bounded activation keeps int8's steps fine.
        shape = {"kernel_size": (1, reach), "strides": (1, stride), "padding": "same"}
        return layers.Conv2D(width, activation="relu6", **shape)(cells)

    def summed_up(cells: Any) -> Any:
        span = (1, cells.shape[2])
        return layers.Concatenate()(
            [layers.MaxPooling2D(span)(cells), layers.AveragePooling2D(span)(cells)]
        )

    given = keras.Input((CELLS, CHANNELS))
    near = read(read(layers.Reshape((1, CELLS, CHANNELS))(given), 1), 3, stride=2)
    near = read(near, 3)
    both = layers.Add()([near, layers.Conv2D(_WIDTH, 1)(read(summed_up(near), 1))])
    whole = layers.Reshape((-1,))(read(summed_up(read(both, 1)), 1))
    model = keras.Model(given, layers.Dense(3, activation="sigmoid")(whole))
    rate = keras.optimizers.schedules.CosineDecay(0.0008 if start else 0.003, steps)
    model.compile(keras.optimizers.AdamW(rate, weight_decay=0.05), signs_loss)
    return with_weights(model, start) if start else model


def signs_loss(targets: Any, signs: Any) -> Any:
    """Cross-entropy of each sign, of the worse of the first two and of the worst, where known."""
    worst = (tf.reduce_max(signs[:, :count], axis=1, keepdims=True) for count in (2, 3))
    signs = tf.concat([signs, *worst], axis=1)
    signs = 1e-5 + signs * (1 - 2e-5)
    losses = -targets * tf.math.log(signs) - (1 - targets) * tf.math.log(1 - signs)
    return tf.reduce_sum(tf.where(targets >= 0, losses, 0), axis=1)
