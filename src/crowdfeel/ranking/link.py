"""The rising curve that carries a ranker's outputs onto the scale of the scores."""

import numpy as np
from scipy.optimize import lsq_linear

from crowdfeel.arrays import Floats, Ints
from crowdfeel.predictors import Activation, Join, Linear, chain
from crowdfeel.ranking.pools import centred

BENDS = np.array([-1.0, 0.0, 1.0])
"""Where the curve may be steeper, in standard deviations of the scores."""

STRAIGHT = np.append(1.0, np.zeros(len(BENDS)))

LEAST_SLOPE = 0.1
"""The curve rises everywhere, so that it never ties two items."""

shapes = Join((chain(), chain(Linear(np.full((1, 3), 2.0), -2 * BENDS), Activation("tanh"))))
"""From a column of outputs to a line and some soft steps. The curve is a weighted sum of these."""


def fit_link(held_outputs: Floats, scores: Floats, pools: Ints) -> Floats:
    """Return the weights that fit standardised scores, with a slight pull toward a line.

    Ratings crowd together at the ends of their scale, which a sum of kernels cannot know.
    """
    design = np.vstack([centred(shapes(held_outputs[:, None]), pools), np.eye(len(STRAIGHT))])
    wanted = np.append(centred(scores, pools), STRAIGHT)
    return lsq_linear(design, wanted, (LEAST_SLOPE * STRAIGHT, np.inf), method="bvls").x


def without_overshoot(link: Floats, outputs: Floats, scores: Floats, pools: Ints) -> Floats:
    """Flatten a link that would put the training items further out than they were judged.

    Held-out outputs are timid, and the link that stretches them also stretches those of a kernel's
    own rows, which need none. People predict those too, and pictures that are much like them.
    """
    bent = centred(shapes(outputs[:, None]) @ link, pools)
    return link * np.clip(
        bent @ scores / np.maximum(bent @ bent, np.finfo(float).tiny), LEAST_SLOPE, 1
    )
