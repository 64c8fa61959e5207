"""TensorFlow and Keras, imported without their chatter. Takes seconds: check the input first."""

import contextlib
import io
import os
import sys
import warnings
from collections.abc import Iterator

__all__ = ["keras", "silenced", "tf"]


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """Drop what TensorFlow prints. Its C++ side writes to stderr whatever the log level."""
    sys.stderr.flush()
    stderr, null = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(null, 2)
    try:
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        os.close(null)


os.environ["KERAS_BACKEND"] = "tensorflow"
# A gradient is summed in one part for each thread, so its rounding, and with it the weights, would
# depend on the number of cores. `enable_op_determinism` holds only for a given number of threads.
os.environ["TF_NUM_INTRAOP_THREADS"] = "1"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # a study's workers share one GPU
with silenced():
    import keras
    import tensorflow as tf

    tf.get_logger().setLevel("ERROR")
    tf.config.experimental.enable_op_determinism()
    tf.config.list_physical_devices()
