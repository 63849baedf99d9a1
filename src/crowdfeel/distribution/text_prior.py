"""The text prior: how far an image's likeness to each label's description can be trusted."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from crowdfeel.arrays import Floats
from crowdfeel.distribution.base import mean_shares

DOUBT = 1.0
"""The standard errors taken off the weight, so that a likeness by chance counts for little."""


def fit_prior(likeness: Floats, shares: Floats) -> tuple[float, Floats]:
    """Fit softmax(weight * likeness + biases) to the shares, with a weight of 0 or more.

    Args:
        likeness: Shape (items, labels), standardised.
    """
    mean = mean_shares(shares)
    # At a weight of 0, each item's evidence for raising it.
    evidence = ((shares - mean) * likeness).sum(axis=1)
    toll = DOUBT * np.sqrt(np.square(evidence).sum()) / len(shares)

    def objective(position: Floats) -> tuple[float, Floats]:
        log_p = log_softmax(position[0] * likeness + position[1:], axis=1)
        errors = (np.exp(log_p) - shares) / len(shares)
        loss = toll * position[0] - np.vdot(shares, log_p) / len(shares)
        return loss, np.append(toll + np.vdot(errors, likeness), errors.sum(axis=0))

    bounds = [(0, None), *((bias - 3, bias + 3) for bias in np.log(mean))]
    found = minimize(objective, np.append(0, np.log(mean)), jac=True, bounds=bounds).x
    return float(found[0]), found[1:]
