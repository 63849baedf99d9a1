"""The layers of networks, beside `Linear`. Under torch, their arrays are the trained weights."""

from typing import Literal

from crowdfeel.predictors.base import Predictor, array, frozen
from crowdfeel.predictors.operations import Array, namespace, relu, softmax


@frozen
class Activation(Predictor):
    """A function of each cell.

    Attributes:
        leak: For ``relu``, the slope below 0.
    """

    kind = "activation"

    function: Literal["relu", "tanh", "square", "log_sigmoid"]
    leak: float = 0.0

    def forward(self, rows: Array) -> Array:
        xp = namespace(rows)
        match self.function:
            case "relu":
                return xp.maximum(rows, self.leak * rows) if self.leak else relu(rows)
            case "tanh":
                return xp.tanh(rows)
            case "square":
                return rows * rows
            case "log_sigmoid":
                return -relu(-rows) - xp.log(1 + xp.exp(-xp.abs(rows)))
        raise ValueError(f"there is no activation {self.function!r}")


@frozen
class Conditional(Predictor):
    """Scores a row with each label in turn, by hidden units that see both.

    The units are linear in the two, so the row's part comes in once for all labels.

    Attributes:
        labels: Each label's part.
    """

    kind = "conditional"

    labels: Array = array("outputs inputs")
    weights: Array = array("inputs")
    bias: Array = array("outputs")

    def forward(self, rows: Array) -> Array:
        units = namespace(rows).tanh(rows[:, None, :] + self._like(rows, "labels"))
        return (units @ self._like(rows, "weights")[:, None])[:, :, 0] + self._like(rows, "bias")


@frozen
class Branches(Predictor):
    """SAMNet's subjectivity appraising (eq. 1 to 4): the logits of one branch after another.

    Attributes:
        embedding: E_n of eq. 1, side by side.
        classifier: W_n of eq. 4, transposed.
        memory: M_n, if there are any slots.
        residual: Add a feature to its read-out. As printed, the read-out replaces it.
    """

    kind = "branches"

    embedding: Array = array("inputs units")
    embedding_bias: Array = array("units")
    classifier: Array = array("branches labels hidden")
    memory: Array = array("branches hidden slots", default=None)
    bias: Array = array("outputs", default=None)
    residual: bool = True

    def forward(self, rows: Array) -> Array:
        xp, (branches, labels, _) = namespace(rows), self.classifier.shape
        by_row = xp.permute_dims(self._appraised(self._features(rows)), (1, 0, 2))
        logits = xp.reshape(by_row, (-1, branches * labels))
        return logits if self.bias is None else logits + self._like(rows, "bias")

    def width_after(self, width: int) -> int:
        super().width_after(width)
        branches, labels, hidden = self.classifier.shape
        self._require(
            self.sizes["units"] == branches * hidden, "has other units than it classifies"
        )
        self._require(self.sizes.get("outputs") in (None, branches * labels), "lacks a bias")
        return branches * labels

    def _features(self, rows: Array) -> Array:
        """Eq. 1, for all branches in one product. The shape is (branches, rows, hidden)."""
        xp, (branches, _, hidden) = namespace(rows), self.classifier.shape
        product = self._product(rows, self._like(rows, "embedding"))
        units = relu(product + self._like(rows, "embedding_bias"))
        return xp.permute_dims(xp.reshape(units, (-1, branches, hidden)), (1, 0, 2))

    def _appraised(self, features: Array) -> Array:
        """Eq. 2 to 4. The shape is (branches, rows, labels).

        The read-out of eq. 3 is never formed. It only ever meets the classifier, and
        (a M^T) W = a (W^T M)^T, so each slot is classified and attention mixes the logits.
        The classifier's rows ride along with the features, for a single pass over the memory.
        """
        classifier, labels = self._like(features, "classifier"), self.sizes["labels"]
        if self.memory is None:
            return features @ classifier.mT
        queries = namespace(features).concat([features, classifier], axis=1)
        products = self._product(queries, self._like(features, "memory"))
        logits = softmax(products[:, :-labels, :]) @ products[:, -labels:, :].mT
        return logits + features @ classifier.mT if self.residual else logits

    def _product(self, values: Array, weight: Array) -> Array:
        return values @ weight
