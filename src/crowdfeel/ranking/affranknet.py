"""AffRankNet+, from "AffRankNet+: Ranking Affect Using Privileged Information"."""

from typing import ClassVar

from crowdfeel.ranking.base import Order
from crowdfeel.ranking.loss import PairLoss
from crowdfeel.ranking.pools import spread
from crowdfeel.ranking.ranknet import RankNet
from crowdfeel.ranking.teacher import TEACHERS, teacher_scores
from crowdfeel.training.checks import FLAG, FRACTION, POSITIVE, one_of
from crowdfeel.training.estimator import parameters


@parameters
class AffRankNetPlus(RankNet):
    """RankNet whose outputs are also drawn toward a teacher's scores (eq. 5).

    The teacher is a ranker fitted on the ``privileged`` columns if there are any, and otherwise
    the scores themselves. With pairs alone there is no teacher, and this is RankNet.

    Parameters:
        lam: The weight of the pairs, from 0 to 1. The teacher has the rest.
        tau: The squared distance from the teacher beyond which its pull fades.
        standardise: Measure that distance in standard deviations, not on the scores' own scale.
        teacher: The method fitted on privileged columns: ridge, ranksvm or rankboost.
    """

    name = "affranknet"
    takes_privileged = True
    _rules: ClassVar = {
        "lam": FRACTION,
        "tau": POSITIVE,
        "standardise": FLAG,
        "teacher": one_of(*TEACHERS),
    }

    lam: float = 0.5
    tau: float = 1.0
    standardise: bool = True
    teacher: str = "ridge"

    def _objective(self, order: Order) -> PairLoss:
        loss = super()._objective(order)
        if self.lam == 1:
            return loss
        taught = order.scores
        if order.privileged is not None:
            taught = teacher_scores(self.teacher, order, self.within_groups, self.random_state)
        if taught is None:
            return loss
        # A teacher fitted on pairs alone already answers in the unit of the pairs' loss.
        if self.standardise and order.scores is not None:
            taught = (taught - taught.mean()) / spread(order.scores, loss.pairs.pools)
        return PairLoss(loss.pairs, taught, self.lam, self.tau, self.within_groups)
