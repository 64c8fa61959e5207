"""Stock: the yardstick for speed.

It is the papers' three networks as Keras Conv1D, with the stock int8 conversion, one window a
call and every sample analysed, on LiteRT with one thread. Speed does not depend on the weights,
so the networks are left untrained.

    python benchmarks/stock.py    # stock beside the same networks as `--recipe paper` exports them
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from hi_inference.network import Network
from hi_inference.record import Floats

RATE_HZ = 204_800
WINDOWS = {"autoencoder": 128, "health_classifier": 128, "triplet_encoder": 512}


def build(folder: Path) -> None:
    """Write the three stock `.tflite` files. Needs TensorFlow."""
    from hi_train.fitting.backend import keras, silenced, tf
    from hi_train.papers import networks

    keras.utils.set_random_seed(0)
    folder.mkdir(parents=True, exist_ok=True)
    for name, window in WINDOWS.items():
        rows = _noise(64 * window).reshape(-1, 1, window, 1)
        with silenced():
            converter = tf.lite.TFLiteConverter.from_keras_model(getattr(networks, name)())
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
            converter.representative_dataset = lambda rows=rows: ([row] for row in rows)
            converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
            converter.inference_input_type = converter.inference_output_type = tf.int8
            (folder / f"{name}.tflite").write_bytes(converter.convert())


def channels(folder: Path, samples: Floats) -> float:
    """How many channels of 204.8 kHz one core carries, timed on samples of shape (frames,)."""
    spent_s = 0.0
    for name, window in WINDOWS.items():
        interpreter = Interpreter(str(folder / f"{name}.tflite"), num_threads=1)
        interpreter.allocate_tensors()
        source, result = interpreter.get_input_details()[0], interpreter.get_output_details()[0]
        scale, zero = source["quantization"]
        began = time.process_time()
        counts = np.rint(_windows(samples, window) / scale + zero).clip(-128, 127).astype(np.int8)
        for row in counts:
            interpreter.set_tensor(source["index"], row[None])
            interpreter.invoke()
            interpreter.get_tensor(result["index"])
        spent_s += time.process_time() - began
    return len(samples) / RATE_HZ / spent_s


def _streamlined() -> dict[str, Network]:
    from hi_train.papers import networks
    from hi_train.papers.streamline import to_tflite

    return {
        name: Network(to_tflite(getattr(networks, name)(), _windows(_noise(1 << 15), window)))
        for name, window in WINDOWS.items()
    }


def _streamlined_channels(networks: dict[str, Network], samples: Floats) -> float:
    began = time.process_time()
    for second in samples.reshape(-1, RATE_HZ):
        for name, network in networks.items():
            network(_windows(second, WINDOWS[name]))
    return len(samples) / RATE_HZ / (time.process_time() - began)


def _windows(samples: Floats, window: int) -> Floats:
    return samples[: len(samples) // window * window].reshape(-1, window, 1)


def _noise(frames: int) -> Floats:
    return np.random.default_rng(0).standard_normal(frames, np.float32)


def main() -> None:
    samples, networks = _noise(5 * RATE_HZ), _streamlined()
    with tempfile.TemporaryDirectory() as name:
        build(Path(name))
        rounds = [
            (channels(Path(name), samples), _streamlined_channels(networks, samples))
            for _ in range(5)
        ]
    stock, ours = np.median(rounds, axis=0)
    print(f"stock        {stock:5.1f} channels of 204.8 kHz on one core")
    print(f"streamlined  {ours:5.1f} channels, {ours / stock:.1f} times stock")


if __name__ == "__main__":
    main()
