"""E-GCN: a graph network over the emotions (He and Jin, 2019). A reconstruction."""

from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judgements
from crowdfeel.distribution.base import mean_shares, shares_of
from crowdfeel.distribution.neural import NeuralDistribution
from crowdfeel.distribution.wheel import Positions, label_angles
from crowdfeel.errors import InputError
from crowdfeel.predictors import Linear, Predictor, chain
from crowdfeel.predictors.operations import like, relu
from crowdfeel.training.checks import COUNT, SHARE, one_of
from crowdfeel.training.estimator import parameters
from crowdfeel.training.trainable import Drop, Weights, xavier

TINY = 1e-12


@parameters
class EGCN(NeuralDistribution):
    """Two graph layers turn the labels' vectors into the weights of a linear classifier.

    Parameters:
        hidden: The width of the first graph layer.
        graph: What joins two labels: ``"votes"`` for the same items, or nearness on the
            ``"wheel"``.
        mixing: The share that a label takes from its neighbours in each layer.
        label_vectors: Shape (labels, any width). Without them, each label is a one-hot vector.
        positions: For the wheel: each label's angle in degrees, in a list or by name.
        labels: For the wheel: the names of the labels.
    """

    name = "e-gcn"
    _rules: ClassVar = {"hidden": COUNT, "graph": one_of("votes", "wheel"), "mixing": SHARE}

    hidden: int = 64
    graph: Literal["votes", "wheel"] = "votes"
    mixing: float = 0.2
    label_vectors: Floats | None = None
    positions: Positions | None = None
    labels: Sequence[str] | None = None

    def _fit(self, X: Floats, counts: Floats, groups: Ints, raters: Judgements | None) -> Predictor:
        own = np.eye(self.n_labels_)
        links = (1 - own) * self._affinities(shares_of(counts))
        self.graph_ = shares_of((1 - self.mixing) * own + self.mixing * shares_of(links + TINY))
        nodes = own if self.label_vectors is None else np.asarray(self.label_vectors, dtype=float)
        if nodes.ndim != 2 or len(nodes) != self.n_labels_:
            raise InputError(
                f"Expected label_vectors with a row for each of the {self.n_labels_} labels, "
                f"but got shape {nodes.shape}."
            )
        # Descriptions of emotions lie close together: it is their differences that matter.
        nodes = nodes - nodes.mean(axis=0)
        self.nodes_ = nodes / (nodes.std() + TINY)
        return super()._fit(X, counts, groups, raters)

    def _affinities(self, shares: Floats) -> Floats:
        if self.graph == "votes":
            return shares.T @ shares
        angles = label_angles(self.name, self.positions, self.labels, self.n_labels_)
        return np.maximum(np.cos(angles[:, None] - angles), 0)

    def _initial_weights(
        self, inputs: Floats, targets: Floats, groups: Ints, rng: np.random.Generator
    ) -> Weights:
        return {
            "first": xavier(rng, self.nodes_.shape[1], self.hidden),
            "second": np.zeros((self.hidden, inputs.shape[1]), dtype=np.float32),
            "bias": np.log(mean_shares(shares_of(targets))).astype(np.float32),
        }

    def _network(self, weights: Weights, drop: Drop) -> Predictor:
        graph, nodes = (like(weights["first"], each) for each in (self.graph_, self.nodes_))
        classifier = graph @ relu(graph @ nodes @ weights["first"]) @ weights["second"]
        return chain(self._features(drop), Linear(classifier.T / self.hidden, weights["bias"]))
