"""SA-BFGS: Geng, "Label Distribution Learning", 2016."""

from collections.abc import Iterator
from itertools import repeat

from scipy.optimize import minimize

from crowdfeel.arrays import Floats
from crowdfeel.distribution.iterative import IterativeSoftmax
from crowdfeel.distribution.maxent import constant_weights, cross_entropy
from crowdfeel.training.estimator import parameters


@parameters
class SABFGS(IterativeSoftmax):
    """The maximum-entropy model, fitted by limited-memory BFGS."""

    name = "sa-bfgs"

    def _steps(self, inputs: Floats, shares: Floats) -> Iterator[Floats]:
        start = constant_weights(inputs.shape[1], shares)

        def objective(position: Floats) -> tuple[float, Floats]:
            loss, gradient = cross_entropy(inputs, shares, position.reshape(start.shape))
            return loss, gradient.ravel()

        def run(steps: int) -> list[Floats]:
            trail = [start]
            minimize(
                objective,
                start.ravel(),
                jac=True,
                method="L-BFGS-B",
                callback=lambda position: trail.append(position.reshape(start.shape)),
                options={"maxiter": steps},
            )
            return trail

        # SciPy's optimiser cannot be paused, so it is run again, three times as far, on demand.
        given, steps = 0, 24
        while len(trail := run(steps)) > steps:
            yield from trail[given:]
            given, steps = len(trail), 3 * steps
        yield from trail[given:]
        yield from repeat(trail[-1])
