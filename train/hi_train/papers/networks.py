"""Both papers' networks, as published. Importing this imports TensorFlow.

Each takes windows of shape (n, window, 1) and is returned compiled.
"""

from typing import Any

from hi_train.fitting.backend import keras
from hi_train.fitting.triplet import semi_hard_triplet_loss

layers = keras.layers

LATENT = "latent"
"""The name of the layer whose output is a network's features."""

_DEPTH = 6
_CLASSIFIER_MAPS = (16, 32, 64)
_LSTM_UNITS = 64
_ENCODER_MAPS = (64, 32, 16, 8)
_ENCODER_KERNEL = 12
_SLOPE = 0.5


def autoencoder(window: int = 128, compression: float = 0.5) -> Any:
    """The first paper's CNN autoencoder, whose latent has `window * compression` values.

    At a stride of 1, a transposed convolution is a convolution with its kernel reversed.
    """
    maps = round(2**_DEPTH * compression)
    stack = []
    for _ in range(_DEPTH):
        stack += [layers.Conv1D(maps, 3, padding="same", activation="relu"), layers.MaxPool1D()]
    stack.append(layers.Identity(name=LATENT))
    for _ in range(_DEPTH - 1):
        stack += [layers.UpSampling1D(), layers.Conv1D(maps, 3, padding="same", activation="relu")]
    stack += [layers.UpSampling1D(), layers.Conv1D(1, 3, padding="same")]
    return _chain(window, stack, "mse", 0.002)


def lstm_autoencoder(window: int = 128) -> Any:
    """The first paper's baseline, after Malhotra et al. 2016.

    The decoder starts from the encoder's last state and rebuilds the window backwards. It is fed
    no samples, so that it works alike in training and in use.
    """
    windows = keras.Input((window, 1))
    _, *state = layers.LSTM(_LSTM_UNITS, return_state=True)(windows)
    steps = layers.LSTM(_LSTM_UNITS, return_sequences=True)(windows * 0, initial_state=state)
    model = keras.Model(windows, keras.ops.flip(layers.Dense(1)(steps), axis=1))
    model.compile(keras.optimizers.Adam(0.002), "mse")
    return model


def health_classifier(window: int = 128) -> Any:
    """The first paper's classifier: the probabilities of functional and of faulty."""
    stack = []
    for maps in _CLASSIFIER_MAPS:
        stack += [layers.Conv1D(maps, 3, padding="same", activation="relu"), layers.MaxPool1D()]
    stack += [layers.Flatten(), layers.Dense(100, activation="relu", name=LATENT)]
    stack += [layers.Dense(2), layers.Softmax()]
    return _chain(window, stack, "sparse_categorical_crossentropy", 0.002)


def triplet_encoder(window: int = 512) -> Any:
    """The second paper's encoder: 16 dimensions of length 1."""
    return _chain(window, [*_encoder(), layers.UnitNormalization()], semi_hard_triplet_loss)


def fault_classifier(classes: int, window: int = 512) -> Any:
    """The second paper's baseline CLE."""
    head = [layers.Dense(classes), layers.Softmax()]
    return _chain(window, [*_encoder(), *head], "sparse_categorical_crossentropy")


def fault_autoencoder(window: int = 512) -> Any:
    """The second paper's baseline AE."""
    stack = [*_encoder(), *_unflatten(window)]
    for maps in (*_ENCODER_MAPS[-2::-1], 1):
        stack += [layers.UpSampling1D(), layers.Conv1D(maps, _ENCODER_KERNEL, padding="same")]
        stack.append(layers.LeakyReLU(_SLOPE))
    return _chain(window, stack[:-1], "mse")


def spectrum_autoencoder(lines: int = 256) -> Any:
    """The second paper's baseline AE on FFT."""
    stack = []
    for maps in _ENCODER_MAPS:
        stack += [layers.Conv1D(maps, _ENCODER_KERNEL, 2, "same"), layers.LeakyReLU(_SLOPE)]
    stack += [layers.Flatten(), layers.Dense(64), layers.LeakyReLU(_SLOPE, name=LATENT)]
    stack += _unflatten(lines)
    for maps in (*_ENCODER_MAPS[-2::-1], 1):
        stack.append(layers.Conv1DTranspose(maps, _ENCODER_KERNEL, 2, "same"))
        stack.append(layers.LeakyReLU(_SLOPE))
    return _chain(lines, stack[:-1], "mse")


def up_to_latent(model: Any) -> Any:
    """The part of a network that computes its features, flattened."""
    return keras.Model(model.input, layers.Flatten()(model.get_layer(LATENT).output))


def _encoder() -> list[Any]:
    stack = []
    for maps in _ENCODER_MAPS:
        stack += [layers.Conv1D(maps, _ENCODER_KERNEL, padding="same"), layers.LeakyReLU(_SLOPE)]
        stack += [layers.MaxPool1D(), layers.Dropout(0.1)]
    return [*stack, layers.Flatten(), layers.Dense(16), layers.LeakyReLU(_SLOPE, name=LATENT)]


def _unflatten(window: int) -> list[Any]:
    steps, maps = window >> len(_ENCODER_MAPS), _ENCODER_MAPS[-1]
    return [layers.Dense(steps * maps), layers.LeakyReLU(_SLOPE), layers.Reshape((steps, maps))]


def _chain(window: int, stack: list[Any], loss: Any, learning_rate: float = 0.001) -> Any:
    values = windows = keras.Input((window, 1))
    for layer in stack:
        values = layer(values)
    model = keras.Model(windows, values)
    model.compile(keras.optimizers.Adam(learning_rate), loss)
    return model
