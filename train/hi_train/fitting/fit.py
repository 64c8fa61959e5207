"""Seeded Keras training that resumes after an interruption. Importing this imports TensorFlow."""

import hashlib
import itertools
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hi_daq.whole_files import written_whole
from hi_inference.record import Floats
from hi_train.errors import TrainError
from hi_train.fitting.backend import keras, silenced, tf
from hi_train.fitting.convergence import Losses
from hi_train.progress import say, track

Examples = tuple[NDArray[Any], ...]
"""Inputs, targets and, if wanted, weights: one row for each example."""

Stream = Callable[[np.random.Generator], Iterable[Examples]]
"""Yields one epoch in pieces that fit in memory, drawing all chance from the generator."""

_SAVE_EVERY_S = 2.0
_STEPS_AT_ONCE = 64  # many enough to hide Python's overhead, few enough for a prompt Ctrl-C
_PREDICT_VALUES = 1 << 17
_STORED_MODULES = {
    "hi_train.faults.recipe": "hi_train.faults",
    "hi_train.fitting.triplet": "hi_train.triplet",
    "hi_train.health.networks": "hi_train.health_networks",
}
"""A loss's module is part of a checkpoint's name, which must outlast a move of the loss."""


@dataclass(frozen=True)
class Fitted:
    """A trained Keras model, and its losses."""

    model: Any
    losses: Losses


def fit(
    build: Callable[[], Any],
    data: Examples | Stream,
    *,
    name: str,
    epochs: int,
    seed: int,
    batch_size: int = 64,
    run: Path | None = None,
    source: str = "",
    validation: Examples | None = None,
) -> Fitted:
    """Train the compiled model that `build` returns, on a GPU if there is one.

    Rows are shuffled within each piece of the data. With `run`, checkpoints go into that folder,
    each named by its data, network and settings, so that only the same training resumes from it.
    A stream whose first epoch is only a sample of its data gives a checksum of all as `source`.
    With `validation`, training ends once it has converged, or else after `epochs`.
    """
    keras.backend.clear_session(free_memory=False)
    keras.utils.set_random_seed(seed)
    model = build()
    model.optimizer.build(model.trainable_variables)
    stream: Stream = data if callable(data) else lambda _: [data]
    state = [*model.weights, *model.non_trainable_variables, *model.optimizer.variables]
    losses = Losses()
    best: list[Floats] = []
    checkpoint = None
    if run:
        first = itertools.chain(stream(np.random.default_rng([seed, 0])), [validation or ()])
        digest = _digest(model, first, epochs, seed, batch_size, source)
        checkpoint = run / "checkpoints" / f"{digest}.npz"
        if checkpoint.exists():
            losses, best = _restore(checkpoint, state)
            say(f"{name}: resuming after epoch {len(losses.training)} of {epochs}")

    train, validate = (_pass(model, s, batch_size) for s in (model.train_step, model.test_step))
    saved = time.monotonic()
    remaining = range(len(losses.training), 0 if losses.converged else epochs)
    for epoch in track(
        remaining, name, len(remaining), lambda: f"epochs, loss {losses.training[-1]:.4g}"
    ):
        chance = np.random.default_rng([seed, epoch])
        losses.training.append(train(stream(chance), chance))
        if not math.isfinite(losses.training[-1]):
            raise TrainError(
                f"Training the {name} diverged in epoch {epoch + 1}. "
                "Check the recordings for huge spikes, or try another --seed."
            )
        if validation:
            # The triplet loss depends on the batch, so every epoch gets the same batches.
            losses.validation.append(validate([validation], np.random.default_rng(seed)))
            if losses.kept_epoch == epoch + 1:
                best = model.get_weights()
        last = losses.converged or epoch + 1 == epochs
        if checkpoint and (last or time.monotonic() - saved > _SAVE_EVERY_S):
            _save(checkpoint, state, losses, best)
            saved = time.monotonic()
        if last and validation:
            break
    if best:
        model.set_weights(best)
    return Fitted(model, losses)


def predictor(model: Any) -> Callable[[Floats], Floats]:
    """The float model as a function of any number of rows, like `hi_inference`'s `Network`."""
    shape = model.input_shape[1:]
    call = tf.function(model.call, input_signature=[tf.TensorSpec((None, *shape))], autograph=False)
    step = max(1, _PREDICT_VALUES // math.prod(shape))

    def predict(rows: Floats) -> Floats:
        rows = np.asarray(rows, np.float32).reshape(-1, *shape)
        return np.concatenate([call(rows[at : at + step]) for at in range(0, len(rows), step)])

    return predict


def save_weights(model: Any, path: Path) -> None:
    np.savez(path, *model.get_weights())


def with_weights(model: Any, path: Path) -> Any:
    """The model, with the weights that `save_weights` wrote."""
    with np.load(path) as arrays:
        model.set_weights(list(arrays.values()))
    return model


def _pass(
    model: Any, take_step: Any, batch_size: int
) -> Callable[[Iterable[Examples], np.random.Generator], float]:
    """One pass over shuffled pieces, which gives their mean loss.

    Many steps go into one graph call: for a tiny network, `model.fit` is mostly overhead.
    """

    def steps(parts: Any) -> None:
        def step(at: Any) -> Any:
            take_step(tuple(part[at : at + batch_size] for part in parts))
            return (at + batch_size,)

        rows = tf.shape(parts[0])[0]
        tf.while_loop(lambda at: at < rows, step, (0,), parallel_iterations=1)

    traced = tf.function(steps, autograph=False)
    graphs: list[Any] = []

    def call(parts: Examples) -> None:
        if not graphs:
            specs = tuple(tf.TensorSpec((None, *part.shape[1:]), part.dtype) for part in parts)
            graphs.append(traced.get_concrete_function(specs))
        graphs[0](tuple(map(tf.constant, parts)))

    def run(pieces: Iterable[Examples], chance: np.random.Generator) -> float:
        rows = batch_size * _STEPS_AT_ONCE
        model.reset_metrics()
        for piece in pieces:
            order = chance.permutation(len(piece[0]))
            for at in range(0, len(order), rows):
                call(tuple(_narrow(part[order[at : at + rows]]) for part in piece))
        return float(model.get_metrics_result()["loss"])

    return run


def _narrow(part: NDArray[Any]) -> NDArray[Any]:
    return part if part.dtype.kind in "iu" else part.astype(np.float32, copy=False)


def _digest(model: Any, pieces: Iterable[Examples], *settings: int | str) -> str:
    digest = hashlib.sha256(repr((settings, _described(model))).encode())
    for weights in model.get_weights():
        digest.update(weights.tobytes())
    for piece in pieces:
        for part in piece:
            digest.update(np.ascontiguousarray(part).data)
    return digest.hexdigest()[:32]


def _described(model: Any) -> Any:
    with silenced():
        layers = [layer.get_config() for layer in model.layers]
        return _stable(keras.saving.serialize_keras_object([layers, model.get_compile_config()]))


def _stable(config: Any) -> Any:
    """Keras notes memory addresses in a config, and those differ from run to run."""
    if isinstance(config, dict):
        return {key: _stable(item) for key, item in config.items() if key != "shared_object_id"}
    if isinstance(config, str):
        return _STORED_MODULES.get(config, config)
    return list(map(_stable, config)) if isinstance(config, list | tuple) else config


def _save(path: Path, state: list[Any], losses: Losses, best: list[Floats]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    arrays = [*(variable.numpy() for variable in state), *best]
    with written_whole(path) as partial, partial.open("wb") as file:
        np.savez(file, *arrays, losses=losses.training, validation=losses.validation)


def _restore(path: Path, state: list[Any]) -> tuple[Losses, list[Floats]]:
    """Set the state. Returns the losses so far, and any best weights, which follow the state."""
    with np.load(path) as saved:
        arrays = [saved[key] for key in saved if key.startswith("arr_")]
        losses = Losses(*(list(map(float, saved.get(key, []))) for key in ("losses", "validation")))
    for variable, array in zip(state, arrays, strict=False):
        variable.assign(array)
    return losses, arrays[len(state) :]
