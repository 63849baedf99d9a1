"""Which items are unfamiliar, and how far to trust a prediction. `calibration` fits both."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from crowdfeel.arrays import Flags, Floats
from crowdfeel.predictors import Constant, Join, Predictor, Scaler
from crowdfeel.predictors.base import NamedArrays, array, frozen
from crowdfeel.predictors.operations import finite

NEGLIGIBLE = 0.02
ROWS_AT_ONCE = 4000

_BY_OUTPUT = ("width", "blind_width", "ends", "are_closed")


@frozen
class Familiarity(NamedArrays):
    """Tells how far an item lies beyond what is usual, and keeps no item's vector to do so.

    An item can be odd in three ways. It can be far from the training items, by the Mahalanobis
    distance of a probabilistic PCA. It can lie in a direction that their main axes do not span.
    Or it can be of another kind, as a painting is among photographs, which distance alone misses.

    Attributes:
        variances: Along each of the axes.
        other_variance: Along any other direction.
        kinds: Gives how much more than usual an item looks like each kind of picture.
        limits: For each way of being odd. There are none if the training items were too few.
    """

    scaler: Scaler
    centre: Floats = array("inputs")
    axes: Floats = array("axes inputs")
    variances: Floats = array("axes")
    other_variance: float
    kinds: Predictor | None = None
    limits: Floats | None = array("ways", default=None)

    def check(self, width: int) -> None:
        """Raise `ValueError` unless it takes vectors of this width."""
        ways = 2 + bool(self.kinds and self.kinds.width_after(width))
        if (
            self.scaler.width_after(width) != len(self.centre)
            or self.sizes.get("ways", ways) != ways
        ):
            raise ValueError("the test of familiarity does not fit the model")

    def doubt(self, X: Floats) -> Floats:
        """Return 0 for a familiar item, and 1 or more for another.

        An item that lies several times as far out as the limit of distance has that multiple.
        """
        doubt, scaler = np.zeros(len(X)), self.scaler
        if self.limits is None:
            return doubt
        for start in range(0, len(X), ROWS_AT_ONCE):
            is_odd = (self.oddness(X[start : start + ROWS_AT_ONCE]) > self.limits).any(axis=1)
            if len(odd := start + np.flatnonzero(is_odd)):
                # The scaler clips wild values, which would hide how far out they lie.
                unclipped = finite((X[odd].astype(float) - scaler.mean) / scaler.scale)
                distance = self._distances(np.where(scaler.low < scaler.high, unclipped, 0))[0]
                doubt[odd] = np.maximum(distance / max(self.limits[0], NEGLIGIBLE), 1)
        return doubt

    def oddness(self, X: Floats) -> Floats:
        """Return one column for each way of being odd."""
        rows = X.astype(float)
        ways = self._distances(self.scaler.forward(rows))
        return np.column_stack(ways + ([self.kinds(rows).max(axis=1)] if self.kinds else []))

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        """Draw rows that spread as the training items do."""
        along = rng.normal(0, np.sqrt(self.variances), (size, len(self.axes))) @ self.axes
        anywhere = rng.normal(0, np.sqrt(self.other_variance), along.shape)
        scaled = self.centre + along + anywhere - anywhere @ self.axes.T @ self.axes
        return self.scaler.mean + self.scaler.scale * scaled

    def _distances(self, scaled: Floats) -> list[Floats]:
        """Return how far each row lies from the centre, and how much of that is off the axes."""
        centred = scaled - self.centre
        along, whole = (centred @ self._like(centred, "axes").T) ** 2, (centred**2).sum(axis=1)
        off = np.maximum(whole - along.sum(axis=1), 0)
        return [
            np.sqrt(along @ (1 / self.variances) + off / self.other_variance),
            np.maximum(off / (whole + 1), NEGLIGIBLE),
        ]


@frozen
class Intervals(NamedArrays):
    """Conformal intervals for what a panel like those in training would say of a new item.

    A score's interval has a fixed width. A share's is wider where a panel's share varies more,
    in proportion to sqrt(p (1 - p)).

    The held-out errors do not vouch for an unfamiliar item. Its answer may also be off by as much
    as one that ignores the item, so the two widths add up, as those of independent errors do.

    Of n judgements and a new one like them, the new one is the highest once in n + 1. So a familiar
    item's interval stops at the ends of training, whatever the scale. Every interval holds its own
    answer, which is never moved to fit it.

    Attributes:
        coverage: The share of true values that should fall inside.
        blind_width: The width for an answer that ignores the item.
        ends: The lowest and the highest judgement in training.
        are_closed: Whether each is known to be an end of the scale.
        discord: For votes, how often two voters differ, over what the predicted shares imply.
        spread: For single ratings, gives their standard deviation.

    Of several scores, one that could not be tested has NaN for its widths or its spread.
    """

    coverage: float
    width: Floats = array("outputs")
    blind_width: Floats = array("outputs")
    ends: Floats = array("2 outputs")
    are_closed: Flags = array("2 outputs", "flag")
    discord: float | None = None
    spread: Predictor | None = None

    @classmethod
    def side_by_side(cls, parts: Sequence["Intervals | None"]) -> "Intervals | None":
        """Join the intervals of several scores."""
        if (known := next(filter(None, parts), None)) is None:
            return None
        nothing = np.full(1, np.nan)
        unknown = replace(known, width=nothing, blind_width=nothing, spread=None)
        each = [part or unknown for part in parts]
        spreads = tuple(part.spread or Constant(nothing) for part in each)
        arrays = {name: np.hstack([getattr(part, name) for part in each]) for name in _BY_OUTPUT}
        spread = Join(spreads) if any(part.spread for part in each) else None
        return replace(known, spread=spread, **cast(dict[str, Any], arrays))

    def of_column(self, column: int) -> "Intervals | None":
        """Undo `side_by_side` for one score."""
        if np.isnan(self.width[column]):
            return None
        spread = self.spread.parts[column] if isinstance(self.spread, Join) else None
        own = {name: getattr(self, name)[..., [column]] for name in _BY_OUTPUT}
        return replace(self, spread=None if isinstance(spread, Constant) else spread, **own)

    def bounds(self, predictions: Floats, doubt: Floats) -> tuple[Floats, Floats]:
        """Return the low and high ends, given each item's `Familiarity.doubt`."""
        values, doubt = predictions.reshape(len(doubt), len(self.width)), doubt[:, None]
        reach = np.hypot(self.width, doubt * self.blind_width)
        if self.discord is not None:
            reach *= share_deviation(values)
        least, most = -self._limit(0, -values, doubt), self._limit(1, values, doubt)
        centres = values.clip(least, most)
        low = np.minimum(np.maximum(centres - reach, least), values)
        high = np.maximum(np.minimum(centres + reach, most), values)
        return low.reshape(predictions.shape), high.reshape(predictions.shape)

    def disagreement(self, X: Floats, predictions: Floats) -> Floats | None:
        """Return the chance that two voters differ, or the standard deviation of the ratings.

        The latter is None for a model that was not trained on single ratings.
        """
        if self.discord is not None:
            return np.minimum(self.discord * discord_of(predictions), 1)
        if self.spread is None:
            return None
        # Ratings whose mean is near an end of their scale cannot vary much (Bhatia and Davis).
        means = predictions.reshape(len(X), len(self.width))
        room = np.sqrt(np.maximum((means - self.ends[0]) * (self.ends[1] - means), 0))
        most = np.where(self.are_closed.all(axis=0), room, np.inf)
        return self.spread(X).clip(0, most).reshape(predictions.shape)

    def _limit(self, side: int, predictions: Floats, doubt: Floats) -> Floats:
        """Return the top of the scale. The bottom, ``side`` 0, is the top of the negated scale."""
        end = self.ends[1] if side else -self.ends[0]
        # An open end gives way at once to the usual width, and to the rest as the distance grows.
        opened = np.maximum(end, predictions + self.width) + (doubt**2 - 1) * self.blind_width
        return np.where(self.are_closed[side] | (doubt == 0), end, opened)


def share_deviation(shares: Floats) -> Floats:
    return np.sqrt(np.maximum(shares * (1 - shares), 1e-4))


def discord_of(shares: Floats) -> Floats:
    """The chance that two draws differ. Predicted shares overstate it, as they hedge."""
    return 1 - (shares**2).sum(axis=1)
