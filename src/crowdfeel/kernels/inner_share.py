"""The encoder's inner views as further inputs of a network, as far as the training rows ask."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.splits import Split, group_codes, inner_splits
from crowdfeel.kernels.spaces import view_spaces
from crowdfeel.predictors import Columns, Join, Predictor, Sum, chain
from crowdfeel.training.checks import NONE, SHARE
from crowdfeel.training.columns import column_weights
from crowdfeel.training.estimator import Estimator, parameters
from crowdfeel.views import View, pooled_width

SHARES = (0.0, 0.25, 0.5, 0.75)
PENALTIES = (0.1, 0.4, 1.6, 6.4)
TRIAL_ROWS = 1000


@dataclass(frozen=True)
class Inputs:
    """What a network learns from.

    Attributes:
        columns: From whole rows to the pooled vectors, followed by any inner views that count.
        weights: What each of those columns is multiplied by once it is standardised.
    """

    columns: Predictor
    weights: Floats


@parameters
class TakesViews(Estimator):
    """A network that may look at more of a picture than its pooled vector.

    Parameters:
        views: The parts of a row, where it has more than pooled vectors.
        inner_share: How much of the inputs' variance comes from the inner views. By default
            ridge regression on inner folds decides, down to 0.
    """

    _rules: ClassVar = {"inner_share": SHARE | NONE}

    views: Sequence[View] | None = None
    inner_share: float | None = None

    def _fit_inputs(
        self,
        X: Floats,
        targets: Floats,
        groups: Ints,
        seed: int | None,
        comparable: Callable[[Floats], Floats] = np.asarray,
    ) -> Inputs:
        """Set ``inner_share_``, which is None where there are no inner views.

        Args:
            targets: Shape (rows, outputs): a stand-in for the loss, which least squares can fit.
            comparable: Takes out of any columns what the loss ignores, such as groups' offsets.
        """
        self.inner_share_: float | None = None
        if all(view.is_pooled for view in self.views or ()):
            return Inputs(chain(), column_weights(X))
        assert self.views
        pooled, inner = Columns(0, pooled_width(self.views)), _summed_views(X, self.views)
        share = self.inner_share
        if share is None:
            first, second, targets = map(comparable, (pooled.forward(X), inner(X), targets))
            share = best_share(first, second, targets, groups, np.random.default_rng(seed))
        self.inner_share_, weights = share, column_weights(pooled.forward(X))
        if share == 0:
            return Inputs(pooled, weights)
        width = inner.width_after(X.shape[1])
        added = np.full(width, np.sqrt(share * len(weights) / width), weights.dtype)
        return Inputs(Join((pooled, inner)), np.append(weights * (1 - share) ** 0.5, added))


def _summed_views(X: Floats, views: Sequence[View]) -> Predictor:
    """Add up an encoder's inner views of one width, so that a step costs as if there were one.

    A transformer's blocks all add to the same columns, and little is lost by the sum.
    """
    alike: dict[tuple[int, int], list[Predictor]] = {}
    for view, space in view_spaces(X, views).items():
        if not view.is_pooled:
            alike.setdefault((view.encoder, view.width), []).append(space)
    return Join(tuple(Sum(tuple(spaces)) for spaces in alike.values()))


def best_share(
    pooled: Floats, inner: Floats, targets: Floats, groups: Ints, rng: np.random.Generator
) -> float:
    """Return the share that does best in ridge regression, if it beats 0 by a standard error."""
    rows = np.sort(rng.permutation(len(groups))[:TRIAL_ROWS])
    groups, first, second = (
        group_codes(groups[rows], len(rows)),
        _gram(pooled[rows]),
        _gram(inner[rows]),
    )
    splits = inner_splits(groups, rng)
    errors = [_errors((1 - s) * first + s * second, targets[rows], splits) for s in SHARES]
    best = int(np.sum(errors, axis=1).argmin())
    units = groups if groups.max() else np.arange(len(groups))
    gains = np.bincount(units, errors[0] - errors[best])
    return SHARES[best] if gains.sum() > gains.std() * np.sqrt(len(gains)) else 0.0


def _gram(rows: Floats) -> Floats:
    """Return the products of centred rows, scaled to a mean length of 1."""
    centred = np.nan_to_num(rows - rows.mean(axis=0))
    gram = (centred @ centred.T).astype(float)
    return gram / (gram.diagonal().mean() or 1)


def _errors(gram: Floats, targets: Floats, splits: list[Split]) -> Floats:
    """Return each row's squared error out of fold, at the best of the penalties."""
    errors = np.zeros((len(PENALTIES), len(gram)))
    for kept, held in splits:
        # The 1 is an intercept. Without it, rows that add up to zero would give each other away.
        known, new = gram[np.ix_(kept, kept)] + 1, gram[np.ix_(held, kept)] + 1
        mean = targets[kept].mean(axis=0)
        for row, penalty in zip(errors, PENALTIES, strict=True):
            dual = cho_solve(cho_factor(known + penalty * np.eye(len(kept))), targets[kept] - mean)
            row[held] = np.square(mean + new @ dual - targets[held]).sum(axis=1)
    return errors[errors.sum(axis=1).argmin()]
