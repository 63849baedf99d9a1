"""AA-BP: Geng, "Label Distribution Learning", 2016."""

from crowdfeel.distribution.neural import tanh
from crowdfeel.distribution.perceptron import Perceptron
from crowdfeel.training.estimator import parameters
from crowdfeel.training.operations import Array


@parameters
class AABP(Perceptron):
    """A layer of sigmoid units and a softmax, trained on squared error."""

    name = "aa-bp"

    hidden: int = 64
    learning_rate: float = 3e-3

    def _activate(self, values: Array) -> Array:
        return tanh(values)

    def _item_losses(self, outputs: Array, shares: Array) -> Array:
        return (outputs.exp() - shares).square().sum(1)
