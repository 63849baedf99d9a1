"""Subjectivity appraising (eq. 1 to 4): a branch per voter, each with a memory of its own.

For N branches, d1 inputs, d2 hidden units, K slots and C labels, the weights are:

    embedding       (d1, N * d2)    E_n of eq. 1, side by side
    embedding_bias  (N * d2,)
    memory          (N, d2, K)      M_n; absent if there are no slots
    classifier      (N, C, d2)      W_n of eq. 4, transposed
"""

import numpy as np
from array_api_compat import array_namespace

from crowdfeel.training.operations import Array, Weights, relu, softmax, xavier


def initial_weights(
    rng: np.random.Generator, *, inputs: int, branches: int, hidden: int, slots: int, labels: int
) -> Weights:
    """Draw each branch's matrices by Xavier's rule."""
    weights = {
        "embedding": np.hstack(xavier(rng, branches, inputs, hidden)),
        "embedding_bias": np.zeros(branches * hidden, dtype=np.float32),
        "classifier": xavier(rng, branches, labels, hidden),
    }
    if slots:
        weights["memory"] = xavier(rng, branches, hidden, slots)
    return weights


def individual_features(weights: Weights, objects: Array) -> Array:
    """Eq. 1: from (items, d1) to (N, items, d2), all branches in one product."""
    branches, _, hidden = weights["classifier"].shape
    features = relu(_product(objects, weights["embedding"]) + weights["embedding_bias"])
    return features.reshape(len(objects), branches, hidden).swapaxes(0, 1)


def appraise(weights: Weights, features: Array, residual: bool) -> Array:
    """Eq. 2 to 4: from (N, items, d2) to the logits, (items, N, C).

    The read-out of eq. 3 is never formed. It only ever meets the classifier, and
    (a M^T) W = a (W^T M)^T, so each slot is classified and attention mixes the C logits.
    The classifier's rows ride along with the features, for a single pass over the memory.

    Args:
        residual: Add the feature to its read-out. As printed, the read-out replaces it.
    """
    classifier = weights["classifier"]
    if "memory" not in weights:
        return (features @ classifier.mT).swapaxes(0, 1)
    items = features.shape[1]
    queries = array_namespace(features).concat([features, classifier], axis=1)
    products = _product(queries, weights["memory"])
    attention, slot_logits = softmax(products[:, :items]), products[:, items:]
    logits = attention @ slot_logits.mT
    return (logits + features @ classifier.mT if residual else logits).swapaxes(0, 1)


def _product(inputs: Array, weight: Array) -> Array:
    if isinstance(weight, np.ndarray):
        return inputs @ weight
    from crowdfeel.distribution.samnet.recycling import product

    return product(inputs, weight)
