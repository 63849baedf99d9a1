"""The last steps, from scores to shares."""

from crowdfeel.arrays import Floats
from crowdfeel.predictors.base import Predictor, frozen
from crowdfeel.predictors.composition import Chain
from crowdfeel.predictors.operations import Array, at_least, namespace, normalised, softmax


@frozen
class Softmax(Predictor):
    """Shares in proportion to exp(score)."""

    kind = "softmax"

    def forward(self, rows: Array) -> Array:
        return softmax(rows)


@frozen
class MeanSoftmax(Predictor):
    """The mean of several branches' shares (SAMNet's eq. 11), from their scores in turn."""

    kind = "mean_softmax"

    branches: int
    labels: int

    def forward(self, rows: Array) -> Array:
        return namespace(rows).mean(self.by_branch(rows), axis=1)

    def by_branch(self, rows: Array) -> Array:
        return softmax(namespace(rows).reshape(rows, (-1, self.branches, self.labels)))

    def width_after(self, width: int) -> int:
        self._require(width == self.branches * self.labels, f"cannot take {width} columns")
        return self.labels


@frozen
class Floor(Predictor):
    """Shares in proportion to the scores, of which none counts as less than ``least``."""

    kind = "floor"

    least: float

    def forward(self, rows: Array) -> Array:
        return normalised(at_least(rows, self.least))


def branch_shares(predictor: Predictor, rows: Floats) -> Floats | None:
    """Return each branch's shares, of shape (rows, branches, labels), if there are branches."""
    match predictor:
        case Chain(parts=[*body, MeanSoftmax() as link]):
            return link.by_branch(Chain(tuple(body))(rows))
    return None
