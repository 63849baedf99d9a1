"""How far to trust a prediction, learned from the errors on held-out items."""

from typing import Self

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats
from crowdfeel.data.dataset import Judged, Rankings, Votes
from crowdfeel.ranking.ridge import RidgeRanker
from crowdfeel.training.estimator import Estimator, parameters


@parameters
class Intervals(Estimator):
    """Conformal intervals for what a panel like those in training would say of a new item.

    A score's interval has a fixed width. A share's is wider where a panel's share varies more,
    in proportion to sqrt(p (1 - p)).

    Parameters:
        coverage: The share of true values that should fall inside.
    """

    coverage: float = 0.9

    def fit(self, X: Floats, held_out: Judged, predictions: Floats, fallback: Floats) -> Self:
        """Learn from items that the model behind ``predictions`` did not see.

        Args:
            fallback: The prior's predictions, whose errors serve for unfamiliar items.
        """
        truth = held_out.shares if isinstance(held_out, Votes) else held_out.scores
        assert truth is not None
        self.width_, self.fallback_width_ = (self._width(truth, p) for p in (predictions, fallback))
        self.discord_, self.spread_, self.ends_ = None, None, _ends(held_out)
        if isinstance(held_out, Votes):
            self.discord_ = _discord_ratio(held_out, predictions)
        else:
            self.spread_ = _fit_spread(X, held_out)
        return self

    def bounds(self, predictions: Floats, doubt: Floats) -> tuple[Floats, Floats]:
        """Return the low and high ends, given how far each item fell back toward the prior."""
        width = self.width_ + doubt * max(self.fallback_width_ - self.width_, 0)
        reach = (width * _scale(predictions).T).T
        low, high = predictions - reach, predictions + reach
        ends = (0, 1) if predictions.ndim == 2 else self.ends_
        least, most = np.minimum(ends[0], predictions), np.maximum(ends[1], predictions)
        return low.clip(least, most), high.clip(least, most)

    def disagreement(self, X: Floats, predictions: Floats) -> Floats | None:
        """Return the chance that two voters differ, or the standard deviation of the ratings.

        The latter is None for a model that was not trained on single ratings.
        """
        if self.discord_ is not None:
            return np.minimum(self.discord_ * _discord(predictions), 1)
        if self.spread_ is None:
            return None
        return np.maximum(self.spread_.predict(X), 0) if len(X) else np.empty(0)

    def _width(self, truth: Floats, predictions: Floats) -> float:
        errors = np.abs(truth - predictions) / _scale(predictions)
        level = min(self.coverage * (1 + 1 / errors.size), 1)
        return float(np.quantile(errors, level, method="inverted_cdf"))


def _ends(held_out: Judged) -> tuple[float, float]:
    """Return the ends of a rating scale of a few whole steps, which no panel's mean can pass."""
    steps = np.unique(held_out.raters.values) if held_out.raters else np.empty(0)
    is_scale = 1 < len(steps) <= 11 and (np.diff(steps) == 1).all()
    return (float(steps[0]), float(steps[-1])) if is_scale else (-np.inf, np.inf)


def _scale(predictions: Floats) -> Floats:
    if predictions.ndim == 1:
        return np.ones_like(predictions)
    return np.sqrt(np.maximum(predictions * (1 - predictions), 1e-4))


def _discord(shares: Floats) -> Floats:
    """The chance that two draws differ. Predicted shares overstate it, as they hedge."""
    return 1 - (shares**2).sum(axis=1)


def _discord_ratio(votes: Votes, predictions: Floats) -> float:
    """Compare how often two different voters disagreed with what the predictions imply."""
    observed, implied = _discord(votes.shares), _discord(predictions)
    if (voters := votes.voters) is not None:
        implied = implied * (1 - 1 / voters)  # Two draws from a panel may be the same voter.
    return float(observed.sum() / implied.sum()) if implied.any() else 1.0


def _fit_spread(X: Floats, rankings: Rankings) -> RidgeRanker | None:
    if rankings.raters is None:
        return None
    spreads = pd.Series(rankings.raters.values).groupby(rankings.raters.rows).std().dropna()
    if spreads.nunique() < 2:
        return None
    return RidgeRanker().fit(X[spreads.index], spreads)
