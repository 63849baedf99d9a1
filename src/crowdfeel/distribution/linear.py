"""The linear probe."""

from functools import partial

from crowdfeel.arrays import Floats
from crowdfeel.distribution.base import mean_shares
from crowdfeel.distribution.maxent import constant_weights, cross_entropy
from crowdfeel.distribution.penalised import PenalisedLinear, minimise
from crowdfeel.training.estimator import parameters


@parameters
class LinearProbe(PenalisedLinear):
    """Softmax regression, trained on KL with a ridge penalty."""

    name = "linear"

    def _solve(
        self, inputs: Floats, shares: Floats, penalty: float, start: Floats | None = None
    ) -> Floats:
        if start is None:
            start = constant_weights(inputs.shape[1], shares)
        loss = partial(cross_entropy, inputs, shares)
        return minimise(loss, inputs, mean_shares(shares), penalty, start)
