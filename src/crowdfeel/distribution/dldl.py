"""DLDL: Gao et al., "Deep Label Distribution Learning with Label Ambiguity", 2017."""

from crowdfeel.distribution.perceptron import Perceptron
from crowdfeel.training.estimator import parameters


@parameters
class DLDL(Perceptron):
    """A softmax head trained on KL."""

    name = "dldl"
