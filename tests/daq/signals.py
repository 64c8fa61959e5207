"""Seeded noise of a known level, and reading it back."""

import numpy as np

from hi_daq.files import open_file

START = 1_714_566_600  # 2024-05-01T12:30:00Z
LEVELS_DB = [-20.0, -26.02]


def noise(frames, channels=2):
    """Shape (channels, frames), at `LEVELS_DB`."""
    rows = np.random.default_rng(frames).normal(size=(channels, frames))
    rows -= rows.mean(axis=1, keepdims=True)
    return rows / rows.std(axis=1, keepdims=True) * [[0.1], [0.05]][:channels]


def samples_of(source):
    return np.hstack([block.samples for block in source.blocks(1000)])


def read_as(path, rate_hz, expected, /, atol=2e-5, **options):
    """Check a file's rate and every sample, and with them its length and levels."""
    source = open_file(path, **options)
    assert source.rate_hz == rate_hz
    np.testing.assert_allclose(samples_of(source), expected, atol=atol)
    assert (len(source.channels), source.frames) == np.shape(expected)
    return source
