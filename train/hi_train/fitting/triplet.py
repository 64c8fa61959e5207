"""The triplet loss with semi-hard mining (Schroff, Kalenichenko and Philbin 2015)."""

from typing import Any

from keras import ops

_FAR = 1e9
_TINY = 1e-12  # the root of zero has no gradient


def semi_hard_triplet_loss(labels: Any, embeddings: Any, margin: float = 1.0) -> Any:
    """The mean loss over a batch's anchor-positive pairs, by Euclidean distance.

    Each pair takes the nearest negative that lies farther from the anchor than the positive
    does, or the farthest negative if there is none. A batch with no triplet costs nothing.

    Args:
        labels: Class numbers, shape (n,) or (n, 1).
        embeddings: Shape (n, dimensions).
        margin: How much farther than the positive the negative should lie.
    """
    labels = ops.reshape(labels, (-1, 1))
    same = ops.equal(labels, ops.transpose(labels))
    offsets = embeddings[:, None, :] - embeddings[None, :, :]
    distances = ops.sqrt(ops.sum(ops.square(offsets), axis=-1) + _TINY)

    # Mining needs no gradient, which keeps the cube of triplets out of the backward pass.
    negatives = ops.stop_gradient(ops.where(same, -_FAR, distances))[:, None, :]
    beyond = negatives - ops.stop_gradient(distances)[:, :, None]
    nearest_beyond = ops.argmin(ops.where(beyond > 0, beyond, _FAR), axis=-1)
    farthest = ops.argmax(negatives, axis=-1)
    chosen = ops.where(ops.max(beyond, axis=-1) > 0, nearest_beyond, farthest)
    losses = ops.relu(margin + distances - ops.take_along_axis(distances, chosen, axis=1))

    has_negative = ops.cast(ops.any(~same, axis=1, keepdims=True), losses.dtype)
    pairs = (ops.cast(same, losses.dtype) - ops.eye(ops.shape(same)[0])) * has_negative
    return ops.sum(losses * pairs) / ops.maximum(ops.sum(pairs), 1.0)
