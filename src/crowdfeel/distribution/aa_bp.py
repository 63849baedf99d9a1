"""AA-BP: Geng, "Label Distribution Learning", 2016."""

from crowdfeel.distribution.perceptron import Perceptron
from crowdfeel.predictors import Activation
from crowdfeel.predictors.operations import Array
from crowdfeel.training.estimator import parameters


@parameters
class AABP(Perceptron):
    """A layer of sigmoid units and a softmax, trained on squared error."""

    name = "aa-bp"
    _activation = Activation("tanh")  # A centred sigmoid makes the same networks in fewer steps.

    hidden: int = 64
    learning_rate: float = 3e-3

    def _item_losses(self, outputs: Array, shares: Array) -> Array:
        return (outputs.exp() - shares).square().sum(1)
