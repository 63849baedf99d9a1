"""PT-SVM: Geng, "Label Distribution Learning", 2016."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from crowdfeel.arrays import Floats
from crowdfeel.data.splits import Split
from crowdfeel.distribution.base import mean_shares, shares_of
from crowdfeel.distribution.maxent import scores, weight_gradient
from crowdfeel.distribution.penalised import PenalisedLinear, minimise
from crowdfeel.predictors import Activation, Predictor, Softmax, chain
from crowdfeel.training.estimator import parameters


@parameters
class PTSVM(PenalisedLinear):
    """A linear SVM for each label against the rest, with Platt's probabilities, normalised.

    An item is a positive example with the weight of the label's share, and a negative one with
    the weight of the rest. That is what resampling it into single labels comes to, on average.
    """

    name = "pt-svm"

    def _solve(
        self, inputs: Floats, shares: Floats, penalty: float, start: Floats | None = None
    ) -> Floats:
        def squared_hinge(weights: Floats) -> tuple[float, Floats]:
            margins = scores(inputs, weights)
            below, above = np.maximum(1 - margins, 0), np.maximum(1 + margins, 0)
            up, down = shares * below / len(inputs), (1 - shares) * above / len(inputs)
            loss = (np.vdot(up, below) + np.vdot(down, above)) / 2
            return float(loss), weight_gradient(inputs, down - up)

        if start is None:
            start = np.zeros((inputs.shape[1] + 1, shares.shape[1]))
        return minimise(squared_hinge, inputs, np.ones(shares.shape[1]), penalty, start)

    def _trial_shares(self, scores: Floats) -> Floats:
        # The squared hinge is least at a margin of 2 d - 1.
        return shares_of(np.maximum((scores + 1) / 2, 0.1 / self.n_labels_))

    def _final_weights(self, inputs: Floats, shares: Floats, splits: list[Split]) -> Floats:
        """Fold Platt's slopes and offsets, fitted on held-out margins, into the weights."""
        weights = self._solve(inputs, shares, self.penalty_)
        margins = [
            scores(inputs[held], self._solve(inputs[kept], shares[kept], self.penalty_, weights))
            for kept, held in splits
        ]
        truth = np.concatenate([shares[held] for _, held in splits])
        slopes, offsets = _platt(np.concatenate(margins), truth)
        return np.vstack([weights[:-1] * slopes, weights[-1] * slopes + offsets])

    def _link(self) -> Predictor:
        return chain(Activation("log_sigmoid"), Softmax())


def _platt(margins: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Fit sigmoid(slope * margin + offset) to each label's shares, with a slope of 0 or more."""
    mean, spread = margins.mean(axis=0), margins.std(axis=0) + 1e-3
    standard, labels = (margins - mean) / spread, shares.shape[1]
    # As Platt has it, targets short of 0 and 1 keep the slope finite where a label is separable.
    targets = (len(shares) * shares + 0.5 * mean_shares(shares)) / (len(shares) + 0.5)

    def objective(position: Floats) -> tuple[float, Floats]:
        logits = position[:labels] * standard + position[labels:]
        errors = expit(logits) - targets
        loss = (np.logaddexp(0, logits) - targets * logits).sum()
        return loss, np.append((errors * standard).sum(axis=0), errors.sum(axis=0))

    start = np.append(np.zeros(labels), logit(mean_shares(shares)))
    bounds = [(0, None)] * labels + [(None, None)] * labels
    slopes, offsets = minimize(objective, start, jac=True, bounds=bounds).x.reshape(2, labels)
    return slopes / spread, offsets - slopes * mean / spread
