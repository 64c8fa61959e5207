"""The papers' networks rearranged for LiteRT: the same functions, in fewer and fuller operators.

Importing this imports TensorFlow.
"""

import itertools
from typing import Any

import numpy as np

from hi_inference.record import Floats
from hi_train.fitting.backend import keras
from hi_train.fitting.quantize import quantize

layers = keras.layers

_FOLD = 4
_WIDE = 16  # maps in a tile
_BATCH_SAMPLES = 4096  # keeps a call's widest layer in the processor's cache


def to_tflite(model: Any, calibration: Floats) -> bytes:
    """The full-integer file of a paper's network. Calibration has shape (n, window, 1)."""
    return quantize(streamline(model), calibration, batch=_BATCH_SAMPLES // model.input_shape[1])


def streamline(model: Any) -> Any:
    """An equivalent of a chain of 1-D layers, with its weights, for inference only.

    A batch becomes one image with a window in each row, so that even short layers fill the
    processor's tiles. Pooling goes before LeakyReLU, which rises monotonically, and leaves it
    half the work. Upsampling goes into the next kernel.
    """
    idle = layers.Dropout | layers.Identity
    chain = [layer for layer in model.layers[1:] if not isinstance(layer, idle)]
    for at in range(len(chain) - 1):
        if isinstance(chain[at], layers.LeakyReLU) and isinstance(chain[at + 1], layers.MaxPool1D):
            chain[at : at + 2] = chain[at + 1], chain[at]
    windows = keras.Input(model.input_shape[1:])
    values = _first_stage(windows, chain[0])
    for before, layer in itertools.pairwise(chain[1:]):
        if isinstance(layer, layers.Conv1D) and isinstance(before, layers.UpSampling1D):
            values = _upsampled_convolution(values, layer)
        elif isinstance(layer, layers.Conv1D):
            kernel, bias = layer.get_weights()
            values = _convolve(values, kernel, bias, layer.activation)
        elif isinstance(layer, layers.MaxPool1D):
            values = layers.MaxPool2D((1, 2))(values)
        elif isinstance(layer, layers.Flatten):
            values = keras.ops.reshape(values, (-1, layer.output.shape[1]))
        elif not isinstance(layer, layers.UpSampling1D):
            values = layer(values)
    return keras.Model(windows, keras.ops.reshape(values, (-1, *model.output_shape[1:])))


def _first_stage(windows: Any, layer: Any) -> Any:
    """The first convolution and its pooling.

    The processor multiplies many maps at once, and one map in leaves it mostly idle. So the
    samples under a few neighbouring steps are gathered as maps. One matrix product then gives
    the even steps, another the odd ones, and pooling is the greater of the two.
    """
    kernel, bias = layer.get_weights()
    taps, _, maps = kernel.shape
    span, steps = taps + _FOLD - 1, windows.shape[1]
    reach = -(-(taps // 2) // _FOLD) * _FOLD
    gather = np.eye(_FOLD + 2 * reach, span, (taps - 1) // 2 - reach).reshape(-1, _FOLD, span)
    folded = keras.ops.reshape(windows, (1, -1, steps // _FOLD, _FOLD))
    patches = _convolve(folded, gather, np.zeros(span))
    phases = []
    for phase in (0, 1):
        product = _shifted(kernel, range(phase, _FOLD, 2), span).swapaxes(0, 1)
        phases.append(_convolve(patches, product, np.tile(bias, _FOLD // 2), layer.activation))
    return keras.ops.reshape(keras.ops.maximum(*phases), (1, -1, steps // 2, maps))


def _upsampled_convolution(values: Any, layer: Any) -> Any:
    """Repeat each step and convolve with a kernel of 3, by giving several steps as maps."""
    kernel, bias = layer.get_weights()
    stride = _WIDE // 2 if layer.filters == 1 else 1
    # Each pair of taps meets the two copies of one step.
    repeated = _shifted(kernel, range(1, 2 * stride + 1), 2 * stride + 4)
    merged = repeated[::2] + repeated[1::2]
    values = _convolve(values, merged, np.tile(bias, 2 * stride), layer.activation, stride)
    return keras.ops.reshape(values, (1, -1, *layer.output.shape[1:]))


def _convolve(image: Any, kernel: Any, bias: Any, activation: Any = None, stride: int = 1) -> Any:
    """Along each row, with a kernel of shape (taps, maps in, maps out)."""
    layer = layers.Conv2D(len(bias), (1, len(kernel)), (1, stride), "same", activation=activation)
    image = layer(image)
    layer.set_weights([kernel[None], bias])
    return image


def _shifted(kernel: Floats, starts: range, taps: int) -> Floats:
    """A copy of the kernel at each start, side by side: (taps, maps in, copies · maps out)."""
    gaps = [(start, taps - len(kernel) - start) for start in starts]
    return np.concatenate([np.pad(kernel, (gap, (0, 0), (0, 0))) for gap in gaps], axis=2)
