"""How each rater departs from the crowd: a hierarchical model, fitted by EM.

A rater's output for an item is the crowd's output f plus a weighted sum of the item's traits:
f itself (some feel everything more strongly), a constant (some rate high, or favour a label), and
the kernel's main components (some like dogs). Each rater's weights are drawn from N(0, S).
The covariance S is learned from all raters. It knows which tastes go together, and so lets a few
judgements say much about a new person.
"""

from abc import abstractmethod
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from sklearn.utils import gen_batches

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judgements
from crowdfeel.errors import InputError, first_few
from crowdfeel.kernels.bases import Landmarks
from crowdfeel.kernels.spaces import sample_of
from crowdfeel.progress import track
from crowdfeel.training.estimator import Estimator, parameters

LANDMARKS = 512
MOST_TRAITS = 64
MOST_WEIGHTS = 128

ROUNDS = 8
MOST_RATERS = 500
MOST_JUDGEMENTS = 500
"""The covariance is learned from this many raters, and this many judgements of each."""

USUAL_VARIANCES = np.array([0.05, 0.2, 0.3])
"""Of the weight on the crowd's output, on the constant, and on each component."""

PLAIN_RATERS = 20
"""The covariance is shrunk as if by this many raters whose tastes do not go together."""


@dataclass(frozen=True)
class Seen:
    """One rater's judgements, with the traits of their items and the crowd's outputs for them."""

    traits: Floats
    crowd: Floats
    values: Floats


@parameters
class Tastes(Estimator):
    """A subclass says how a judgement follows from a rater's outputs.

    Every method takes the items as points of a space, and as the crowd's outputs for them.

    Attributes:
        names_: The raters' ids, as text.
        weights_: One row for each of them.
        precision_: The inverse of S.
    """

    random_state: int | None = 0

    @abstractmethod
    def _fit_unit(self, values: Floats) -> float:
        """Return the size of a typical difference between outputs."""

    @abstractmethod
    def _derivatives(
        self, outputs: Floats, design: Floats, values: Floats
    ) -> tuple[Floats, Floats]:
        """Return the log likelihood's gradient in the weights, and minus its Hessian."""

    @abstractmethod
    def _expected(self, outputs: Floats) -> Floats:
        """Turn outputs into the mean judgement."""

    def _fit_noise(self, raters: list[Seen], weights: Floats, freedom: float) -> None:
        """Learn what the weights leave unexplained, given the degrees of freedom they took."""

    def fit(self, points: Floats, crowd: Floats, judgements: Judgements) -> Self:
        rng = np.random.default_rng(self.random_state)
        self.centre_, self.unit_ = crowd.mean(axis=0), self._fit_unit(judgements.values)
        self._fit_traits(sample_of(points))
        traits = self._traits(points)
        codes, names = pd.factorize(np.asarray(judgements.raters).astype(str))
        own = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])

        def seen(places: Ints) -> Seen:
            rows = judgements.rows[places]
            return Seen(traits[rows], crowd[rows], judgements.values[places])

        busiest = sorted(own, key=len, reverse=True)[:MOST_RATERS]
        self._fit_covariance([seen(rng.permutation(p)[:MOST_JUDGEMENTS]) for p in busiest])
        self.names_ = np.asarray(names, dtype=object)
        self.weights_ = np.array([self._weights(seen(p)) for p in track(own, "Learning raters")])
        return self

    def predict(self, points: Floats, crowd: Floats, raters: Sequence[str]) -> Floats:
        """Return the mean over these raters of the judgement that each is expected to give."""
        places = pd.Index(self.names_).get_indexer(raters)
        if (places < 0).any():
            unknown = [rater for rater, place in zip(raters, places, strict=True) if place < 0]
            raise InputError(
                f"The model knows no rater {first_few(unknown)}. "
                f"Its raters are {first_few(self.names_.tolist())}."
            )
        traits, total = self._traits(points), np.zeros_like(crowd)
        for weights in self.weights_[places]:
            total += self._expected(self._outputs(weights, traits, crowd))
        return total / len(places)

    def adapted(self, points: Floats, crowd: Floats, values: Floats, name: str) -> Self:
        """Return a copy that also knows the rater who gave these judgements."""
        if name in self.names_:
            raise InputError(f"The model already knows a rater {name!r}. Choose another name.")
        adapted = copy(self)
        adapted.names_ = np.append(self.names_, name)
        weights = self._weights(Seen(self._traits(points), crowd, values))
        adapted.weights_ = np.vstack([self.weights_, weights])
        return adapted

    def _fit_traits(self, points: Floats) -> None:
        self.kernel_ = Landmarks(count=LANDMARKS, random_state=self.random_state).fit(points)
        features = self.kernel_.features(points)
        axes = np.linalg.eigh((features.values.T @ features.values).astype(float))[1][:, ::-1]
        traits = np.clip(MOST_WEIGHTS // len(self.centre_), 2, MOST_TRAITS)
        self.components_ = features.of_basis(axes[:, : traits - 1])

    def _traits(self, points: Floats) -> Floats:
        return np.column_stack([np.ones(len(points)), self.kernel_.sums(points, self.components_)])

    def _outputs(self, weights: Floats, traits: Floats, crowd: Floats) -> Floats:
        leanings = traits @ weights[1:].reshape(traits.shape[1], -1)
        return crowd + weights[0] * (crowd - self.centre_) + self.unit_ * leanings

    def _design(self, traits: Floats, crowd: Floats) -> Floats:
        """Return the derivative of `_outputs`, in shape (items, outputs, weights)."""
        leanings = np.kron(traits[:, None, :], self.unit_ * np.eye(crowd.shape[1]))
        return np.concatenate([(crowd - self.centre_)[:, :, None], leanings], axis=2)

    def _fit_covariance(self, raters: list[Seen]) -> None:
        outputs = len(self.centre_)
        kinds = np.repeat([0, 1, 2], [1, outputs, self.components_.shape[1] * outputs])
        self.precision_ = np.diag(1 / USUAL_VARIANCES[kinds])
        weights = np.zeros((len(raters), len(kinds)))
        for _ in track(range(ROUNDS), "Learning how raters differ"):
            doubts = np.zeros_like(self.precision_)
            for own, seen in zip(weights, raters, strict=True):
                step, curvature = self._step(own, seen)
                own += step
                doubts += np.linalg.inv(curvature)
            self._fit_noise(raters, weights, weights.size - np.vdot(doubts, self.precision_))
            moments = weights.T @ weights + doubts
            by_kind = np.bincount(kinds, moments.diagonal()) / np.bincount(kinds)
            plain = np.diag((by_kind + USUAL_VARIANCES)[kinds] / (len(raters) + 1))
            covariance = (moments + PLAIN_RATERS * plain) / (len(raters) + PLAIN_RATERS)
            self.precision_ = np.linalg.inv(covariance)

    def _weights(self, seen: Seen) -> Floats:
        """Return one rater's most probable weights."""
        weights = np.zeros(len(self.precision_))
        for _ in range(50):
            step = self._step(weights, seen)[0]
            weights += step
            if np.abs(step).max() < 1e-3:
                break
        return weights

    def _step(self, weights: Floats, seen: Seen) -> tuple[Floats, Floats]:
        """Return Newton's step from one rater's weights, and the log posterior's curvature."""
        gradient, curvature = -self.precision_ @ weights, self.precision_.copy()
        outputs = self._outputs(weights, seen.traits, seen.crowd)
        for rows in gen_batches(len(outputs), MOST_JUDGEMENTS):
            design = self._design(seen.traits[rows], seen.crowd[rows])
            slope, bend = self._derivatives(outputs[rows], design, seen.values[rows])
            gradient += slope
            curvature += bend
        step = np.linalg.solve(curvature, gradient)
        # A softmax is far from quadratic, so no output may move far on one step's word.
        moves = self._outputs(weights + step, seen.traits, seen.crowd) - outputs
        return step / max(np.abs(moves).max() / (2 * self.unit_), 1), curvature
