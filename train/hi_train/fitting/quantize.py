"""From a Keras model to a full-integer TFLite file. Importing this imports TensorFlow."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hi_inference.record import Floats
from hi_train.fitting.backend import silenced, tf


def quantize(model: Any, calibration: Floats, *, batch: int = 1) -> bytes:
    """Convert a model with one input and one output, for `hi_inference`'s `Network`.

    Args:
        model: The float model.
        calibration: Shape (n, *input). Whatever lies beyond these rows' range will saturate,
            so they must include faulty data.
        batch: The rows in one call. It is fixed, so that every shape is known when the file loads.
    """
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    shape = (batch, *model.input_shape[1:])

    def batches() -> Iterator[list[Floats]]:
        for at in range(0, len(calibration), batch):
            yield [np.resize(calibration[at : at + batch], shape).astype(np.float32)]

    with silenced():
        graph = tf.function(model.call, autograph=False).get_concrete_function(tf.TensorSpec(shape))
        frozen = convert_variables_to_constants_v2(graph)
        converter = tf.lite.TFLiteConverter.from_concrete_functions([frozen])
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = batches
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
        # tflite-runtime 2.14 has no dense layer with a scale for each unit.
        converter._experimental_disable_per_channel_quantization_for_dense_layers = True
        return bytes(converter.convert())
