"""SAMNet as an estimator."""

from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judgements, are_counts
from crowdfeel.distribution.base import mean_shares, shares_of
from crowdfeel.distribution.neural import NeuralDistribution
from crowdfeel.distribution.samnet import network
from crowdfeel.distribution.samnet.matching import ballots, match
from crowdfeel.distribution.text_prior import fit_prior
from crowdfeel.errors import InputError
from crowdfeel.kernels.inner_share import TakesViews
from crowdfeel.predictors import (
    Branches,
    Columns,
    Join,
    Linear,
    MeanSoftmax,
    Predictor,
    Sum,
    branch_shares,
    chain,
)
from crowdfeel.predictors.operations import Array, like, log_softmax
from crowdfeel.training.checks import COUNT, FLAG, NONE, NOT_NEGATIVE, SHARE, WHOLE, one_of
from crowdfeel.training.estimator import parameters
from crowdfeel.training.trainable import Drop, Weights, dropout
from crowdfeel.views import pooled_width

if TYPE_CHECKING:
    from torch import Tensor

MOST_BRANCHES = 16
BRANCHES_FOR_SHARES = 10
UNITS_IN_ALL = 352


@parameters
class SAMNet(TakesViews, NeuralDistribution):
    """A crowd of branches, each with its own memory, whose mean is the prediction.

    Parameters:
        branches: N. By default the usual number of votes per item, up to 16, or 10 for shares.
        hidden: d2, the units in a branch. By default 352 are shared out, and at least 32 each.
        slots: K, the size of a branch's memory. With 0 it has none.
        memory: ``"printed"`` replaces a feature with its read-out, as eq. 3 does.
            ``"residual"`` adds the two.
        votes: How branches get their votes: ``"matched"`` by eq. 8, or ``"sorted"`` by label,
            which is the plain cross-entropy of Table III.
        subjectivity_weight: The weight of eq. 6 in the loss.
        vote_weight: The weight of eq. 10.
        kl_weight: The weight of eq. 12.
        dropout: The share of the hidden units zeroed in training.
        bias: Add a bias to the logits, which eq. 4 has not.
        text_prior: Add to the logits the input's likeness to each of ``label_vectors``, with a
            weight that the data decides.
        label_vectors: Shape (labels, features): a description of each label, as the encoder
            embeds it. Without them there is no text prior.
    """

    name = "samnet"
    _rules: ClassVar = {
        "branches": COUNT | NONE,
        "hidden": COUNT | NONE,
        "slots": WHOLE,
        "memory": one_of("residual", "printed"),
        "votes": one_of("matched", "sorted"),
        "subjectivity_weight": NOT_NEGATIVE,
        "vote_weight": NOT_NEGATIVE,
        "kl_weight": NOT_NEGATIVE,
        "dropout": SHARE,
        "bias": FLAG,
        "text_prior": FLAG,
    }
    _dropout_odds = 2.0  # Less than the others have, as hidden units are dropped too.

    branches: int | None = None
    hidden: int | None = None
    slots: int = 32
    memory: Literal["residual", "printed"] = "residual"
    votes: Literal["matched", "sorted"] = "matched"
    subjectivity_weight: float = 1.0
    vote_weight: float = 1.0
    kl_weight: float = 1.0
    dropout: float = 0.2
    bias: bool = True
    text_prior: bool = True
    label_vectors: Floats | None = None
    learning_rate: float = 2e-3

    def predict_branches(self, X: ArrayLike) -> Floats:
        """Return each branch's prediction (eq. 4), of shape (items, branches, labels)."""
        rows = self._new_rows(X)
        shares = branch_shares(self.predictor_, rows)
        assert shares is not None
        return shares

    def _fit(self, X: Floats, counts: Floats, groups: Ints, raters: Judgements | None) -> Predictor:
        if not (self.kl_weight or self.vote_weight):
            raise InputError("With kl_weight and vote_weight both 0, SAMNet would learn nothing.")
        counted = are_counts(counts)
        voters = round(np.median(counts.sum(axis=1))) if counted else BRANCHES_FOR_SHARES
        self.branches_ = self.branches or min(voters, MOST_BRANCHES)
        width = pooled_width(self.views) if self.views else X.shape[1]
        expected, given = (self.n_labels_, width), np.asarray(self.label_vectors).shape
        if self._has_prior and given != expected:
            raise InputError(
                f"Expected label_vectors of shape {expected}, a row per label, but got {given}."
            )
        inputs = self._fit_inputs(X, shares_of(counts), groups, self.random_state)
        votes = counts if counted else shares_of(counts) * self.branches_
        network = self._fit_weighted(inputs.columns(X), inputs.weights, votes, groups)
        return chain(inputs.columns, network)

    @property
    def _has_prior(self) -> bool:
        return self.text_prior and self.label_vectors is not None

    def _columns(self) -> Predictor:
        if not self._has_prior:
            return super()._columns()
        # What an image shares with every description says nothing of which label it gets.
        vectors = np.asarray(self.label_vectors, dtype=float)
        likeness = chain(Columns(0, vectors.shape[1]), Linear((vectors - vectors.mean(axis=0)).T))
        return Join((chain(), likeness))

    def _initial_weights(
        self, inputs: Floats, targets: Floats, groups: Ints, rng: np.random.Generator
    ) -> Weights:
        weights = network.initial_weights(
            rng,
            inputs=len(self.column_weights_),
            branches=self.branches_,
            hidden=self.hidden or max(UNITS_IN_ALL // self.branches_, 32),
            slots=self.slots,
            labels=self.n_labels_,
        )
        if self.memory == "residual" or not self.slots:
            weights["classifier"] *= 0.1  # Start from the prior, and not from noise.
        shares = shares_of(targets)
        bias = np.log(mean_shares(shares))
        if self._has_prior:
            trust, bias = fit_prior(inputs[:, -self.n_labels_ :], shares)
            weights["text_weight"] = np.full(1, trust, dtype=np.float32)
        if self.bias:
            weights["bias"] = np.tile(bias.astype(np.float32), self.branches_)
        return weights

    def _network(self, weights: Weights, drop: Drop) -> Predictor:
        own = {name: weight for name, weight in weights.items() if name != "text_weight"}
        own["residual"] = self.memory == "residual"
        step = dropout(drop, self.dropout)
        branches = network.BranchesInTraining(**own, dropout=step) if step else Branches(**own)
        logits = chain(self._features(drop), branches)
        if "text_weight" not in weights:
            return logits
        width, trust = len(self.column_weights_), weights["text_weight"]
        to_branches = Linear(trust * like(trust, np.tile(np.eye(self.n_labels_), self.branches_)))
        prior = chain(Columns(width, width + self.n_labels_), to_branches)
        return Sum((chain(Columns(0, width), logits), prior))

    def _outputs(self, scores: Array) -> Array:
        """Return log-probabilities of shape (items, branches, labels)."""
        return log_softmax(scores.reshape(len(scores), self.branches_, -1))

    def _loss(
        self, weights: Weights, outputs: "Tensor", targets: Floats, rng: np.random.Generator
    ) -> "Tensor":
        """Eq. 13."""
        from crowdfeel.distribution.samnet import losses

        loss = self.kl_weight * losses.distribution_loss(outputs, like(outputs, shares_of(targets)))
        if self.vote_weight:
            votes = ballots(targets, self.branches_, rng)
            if self.votes == "matched":
                votes = match(outputs.detach().float().exp().cpu().numpy(), votes)
            loss = loss + self.vote_weight * losses.vote_loss(outputs, votes)
        if self.subjectivity_weight and self.slots:
            loss = loss + self.subjectivity_weight * losses.subjectivity_loss(weights["memory"])
        return loss

    def _link(self) -> Predictor:
        return MeanSoftmax(self.branches_, self.n_labels_)
