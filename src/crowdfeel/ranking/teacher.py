"""The teacher g, which turns columns known at training time only into scores."""

from dataclasses import replace

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.data.splits import inner_splits
from crowdfeel.ranking.base import Order
from crowdfeel.ranking.pairs import Pairs
from crowdfeel.ranking.pools import pools_of
from crowdfeel.ranking.rankboost import RankBoost
from crowdfeel.ranking.ranksvm import RankSVM
from crowdfeel.ranking.ridge import RidgeRanker
from crowdfeel.ranking.selection import linked_groups

TEACHERS = {"ridge": RidgeRanker, "ranksvm": RankSVM, "rankboost": RankBoost}


def teacher_scores(method: str, order: Order, within_groups: bool, seed: int | None) -> Floats:
    """Score each row from its privileged columns, by a ranker that never saw the row's group.

    A teacher that had seen the row could recite its label, and would have nothing to add to it.
    """
    assert order.privileged is not None
    teacher = TEACHERS[method](within_groups=within_groups, random_state=seed)
    scores = np.zeros(len(order))
    for train, test in inner_splits(linked_groups(order), np.random.default_rng(seed)):
        known = replace(order, privileged=None)[train]
        if _has_order(known, within_groups):
            columns = order.privileged[train]
            teacher.fit(columns, known.scores, groups=known.groups, pairs=known.pairs)
            scores[test] = teacher.predict(order.privileged[test])
        elif known.scores is not None:
            scores[test] = known.scores.mean()
    return scores


def _has_order(order: Order, within_groups: bool) -> bool:
    if order.scores is not None and np.ptp(order.scores) == 0:
        return False
    if order.pairs is not None:
        return len(order.pairs) > 0
    return Pairs(pools_of(order, within_groups), order.scores).count > 0
