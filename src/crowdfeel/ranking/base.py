"""What every estimator of order has in common."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import RegressorTags, Tags, column_or_1d

from crowdfeel.arrays import Floats, Ints, Names
from crowdfeel.data.dataset import Judgements, pairs_among
from crowdfeel.data.splits import group_codes
from crowdfeel.errors import InputError
from crowdfeel.metrics.ranking import checked_pairs, kendall
from crowdfeel.predictors import Predictor
from crowdfeel.ranking.scale import onto_the_scale
from crowdfeel.training.estimator import Estimator, parameters, runs_predictor
from crowdfeel.training.precision import fit_rounding
from crowdfeel.training.threads import one_scipy_thread


@dataclass(frozen=True)
class Order:
    """What is known of the order of the training rows. `Ranker.fit` describes the parts."""

    groups: Ints
    scores: Floats | None = None
    pairs: Ints | None = None
    privileged: Floats | None = None
    raters: Judgements | None = None

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, rows: Ints) -> "Order":
        return Order(
            group_codes(self.groups[rows], len(rows)),
            None if self.scores is None else self.scores[rows],
            None if self.pairs is None else pairs_among(self.pairs, rows),
            None if self.privileged is None else self.privileged[rows],
            self.raters and self.raters.of_rows(rows),
        )


@parameters
class Ranker(Estimator):
    """Learns from scores or pairs, and predicts a score that orders items.

    Parameters:
        within_groups: Compare items only inside their group.
    """

    _bends: ClassVar[bool] = True

    within_groups: bool = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # y is not required, as pairs may stand in for it.
        tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        groups: Names | None = None,
        pairs: ArrayLike | None = None,
        privileged: ArrayLike | None = None,
        raters: Judgements | None = None,
    ) -> Self:
        """Learn from the rows of ``X``, given ``y``, ``pairs`` or both.

        Args:
            X: Shape (items, features). NaN stands for a missing value.
            y: Each item's score.
            groups: Items that share a value stay together when some are held out.
            pairs: Shape (pairs, 2): the rows of the preferred item and of the other. Pairs may
                repeat and contradict each other. A tie is given once in each direction.
            privileged: Shape (items, columns): what is known at training time only.
            raters: The single ratings, for the methods that model who gave them.
        """
        rows = self._training_rows(X)
        order = self._checked_order(len(rows), y, groups, pairs, privileged, raters)
        with one_scipy_thread():
            self._end_on_scale(self._fit(rows, order), order)
        return self

    def _checked_order(
        self,
        size: int,
        y: ArrayLike | None = None,
        groups: Names | None = None,
        pairs: ArrayLike | None = None,
        privileged: ArrayLike | None = None,
        raters: Judgements | None = None,
    ) -> Order:
        if y is None and pairs is None:
            raise InputError("A ranker needs scores or pairs to learn from, but got neither.")
        if self.within_groups and groups is None:
            raise InputError("Comparing within groups needs the groups. Name them with --group.")
        return Order(
            group_codes(groups, size),
            None if y is None else _checked_scores(y, size),
            None if pairs is None else checked_pairs(pairs, size),
            None if privileged is None else _checked_privileged(privileged, size),
            raters,
        )

    def _end_on_scale(self, predictor: Predictor, order: Order) -> None:
        if self._bends and isinstance(predictor, Predictor) and order.scores is not None:
            # A mean rating can pass the means of training, but not the single ratings.
            given = order.raters.values if order.raters and len(order.raters.rows) else order.scores
            predictor = onto_the_scale(predictor, given)
        self._end_in(predictor)

    @abstractmethod
    def _fit(self, X: Floats, order: Order) -> Predictor:
        """Learn from checked input, and return the predictor of such rows' one score."""

    @runs_predictor
    def predict(self, X: ArrayLike) -> Floats:
        """Return one score per row, on the scale of the training scores if there were any."""
        rows = self._new_rows(X)
        return self.predictor_(rows)[:, 0]

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Return Kendall's tau between the predictions and ``y``."""
        return kendall(column_or_1d(y), self.predict(X))


def _checked_scores(y: ArrayLike, size: int) -> Floats:
    scores = np.asarray(y, dtype=float)
    if scores.shape == (size, 1):
        scores = column_or_1d(scores, warn=True)
    if scores.shape != (size,):
        raise InputError(f"Expected {size} scores, but got shape {scores.shape}.")
    if not np.isfinite(scores).all():
        raise InputError(f"Expected finite scores, but row {np.isfinite(scores).argmin()} is not.")
    if np.ptp(scores) == 0:
        raise InputError(f"Every score is {scores[0]:g}, so there is no order to learn.")
    return scores


def _checked_privileged(privileged: ArrayLike, size: int) -> Floats:
    columns = np.asarray(privileged, dtype=float).reshape(size, -1)
    return fit_rounding(columns).forward(columns)
