"""A weighted sum of ridge models and trees, with every setting chosen on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from crowdfeel.arrays import Floats, Ints
from crowdfeel.kernels.bases import (
    MOST_RAMPS_PER_COLUMN,
    Features,
    landmarks,
    ramps,
    unclipped_lines,
)
from crowdfeel.kernels.selection import Task, choose_penalty, choose_shares
from crowdfeel.kernels.spaces import TableSpace, fit_space
from crowdfeel.kernels.trees import Boosting, can_grow
from crowdfeel.kernels.weighing import Outline, weigh
from crowdfeel.predictors import Linear, Predictor, Ramps, Scaler, Sum, chain
from crowdfeel.progress import track
from crowdfeel.views import View

MOST_VALUES = 64_000_000
"""The size of one basis at the training rows. It bounds both memory and time."""

MOST_RAMPS = 2048

USUAL_SHARES = {"landmarks": 4, "lines": 2, "unclipped": 0, "ramps": 2, "trees": 2}
"""What each kind of model deserves, beside the others, before any row is seen."""

TREND_KEPT = 0.1
"""The share of a trend's slope that goes on beyond the data: enough for an order, and no bet."""


@dataclass(frozen=True)
class Blend:
    """Models of one task, mixed as far as held-out rows bear each one out.

    Attributes:
        shares_: How much was taken of each kind of model, by its name.
        terms: The models that add up to the blend, for rows in double precision.
        held_outputs: For the task's held-out rows, by models that lacked them.
        outputs: For all of its rows.
    """

    shares_: dict[str, float]
    terms: tuple[Predictor, ...]
    held_outputs: Floats
    outputs: Floats


class _Fit(NamedTuple):
    """One ridge model. Its weights are those of its basis, with the biases last."""

    held_outputs: Floats
    outputs: Floats
    weights: Floats


class Blender:
    """What the blends of all tasks on the same rows share: their space and their bases.

    Args:
        outlines: The judgements, by which the parts of the space are weighed.
        views, concept_vectors: See `fit_space`.
        most_landmarks: By default they grow with the root of the number of rows, as far as memory
            allows.

    Attributes:
        even_space: From rows to coordinates, with the usual weights. Raters may differ in what
            says nothing of their mean.
        view_shares: For pictures, how much of the kernel's distance comes from each view.
        trust: For each outline, what its text prior is to be multiplied by.
    """

    def __init__(
        self,
        X: Floats,
        groups: Ints,
        outlines: Sequence[Outline],
        *,
        views: Sequence[View] | None = None,
        concept_vectors: Floats | None = None,
        most_landmarks: int | None = None,
        seed: int | None = 0,
    ) -> None:
        self._X, self._seed = X, seed
        self._parts = parts = fit_space(X, views, concept_vectors)
        weights, self.trust, self._flattery = weigh(parts, X, groups, outlines, seed)
        self.even_space = parts.weighted(parts.usual)
        names = () if isinstance(parts, TableSpace) else parts.named
        self.view_shares = dict(zip(names, (weights / weights.sum()).tolist(), strict=False))
        self._bases = self._fit_bases(parts.weighted(weights), most_landmarks)

    def blends(self, lessons: Sequence[Sequence[Task]]) -> list[Blend]:
        """Learn the first task of each lesson. Models of the others join as far as they help it."""
        fits: list[dict[str, list[_Fit]]] = [{} for _ in lessons]
        for name, basis in track(self._bases.items(), "Training auto"):
            features, shared = Features(basis, self._X), dict[Any, Any]()
            for own, tasks in zip(fits, lessons, strict=True):
                own[name] = [_ridge_fit(features, task, shared) for task in tasks]
        return [self._mixed(tasks[0], own) for tasks, own in zip(lessons, fits, strict=True)]

    def trends(self, blend: Blend) -> list[Predictor]:
        """Return the term that keeps a ranker from tying rows beyond a column's training values.

        The blend goes on the way that it went over the last quarter of that column's range, with
        the other columns at their medians. Inside the ranges nothing changes.
        """
        if not isinstance(self._parts, TableSpace) or "ramps" not in self._bases:
            return []
        scaler = self._parts.plain
        points = scaler(self._X.astype(float))
        least, most = points.min(axis=0), points.max(axis=0)
        columns, ends = np.tile(np.arange(len(least)), 2), np.append(least, most)
        inward = np.append(most - least, least - most) / 4
        wild = scaler(np.array([scaler.low, scaler.high], dtype=float)).ravel()
        kept = (ends - wild) * np.sign(inward) > 1e-3
        if not kept.any():
            return []
        columns, ends, inward, wild = (each[kept] for each in (columns, ends, inward, wild))
        rows = np.tile(np.median(points, axis=0), (3, len(columns), 1))
        rows[:, np.arange(len(columns)), columns] = ends + inward, ends, wild
        inside, last, beyond = (
            Sum(blend.terms)(scaler.mean + scaler.scale * r)[:, 0] for r in rows
        )
        room = np.abs(wild - ends)
        wanted, has = TREND_KEPT * (last - inside) * room / np.abs(inward), beyond - last
        gains = np.where(has * wanted < wanted**2, wanted - has, 0)
        is_below = inward > 0  # A ramp below the data stands at 1 inside them.
        line = Linear(np.where(is_below, -gains, gains)[:, None], np.array([gains[is_below].sum()]))
        return [chain(scaler, Ramps(columns, np.minimum(ends, wild), room), line)]

    def _fit_bases(self, space: Predictor, count: int | None) -> dict[str, Predictor]:
        X, plain, is_table = self._X, self._parts.plain, isinstance(self._parts, TableSpace)
        room = max(MOST_VALUES // len(X), 64)
        # In a large table, trees learn the fine detail for less than more landmarks would cost.
        count = count or min(max(1024, int((4 if is_table else 12) * len(X) ** 0.5)), room)
        bases = {"landmarks": landmarks(space, X, count, self._seed, levels_off=is_table)}
        if is_table or count < len(X):
            bases["lines"] = plain
        if isinstance(plain, Scaler) and (unclipped := unclipped_lines(plain, X)):
            bases["unclipped"] = unclipped
        each = min(min(MOST_RAMPS, room) // X.shape[1], MOST_RAMPS_PER_COLUMN)
        if is_table and each >= 2 and (points := plain(X)).any():
            bases["ramps"] = chain(plain, ramps(points, each))
        return bases

    def _mixed(self, task: Task, fits: dict[str, list[_Fit]]) -> Blend:
        held = {name: [fit.held_outputs for fit in own] for name, own in fits.items()}
        rows = self._X[task.rows]
        if isinstance(self._parts, TableSpace) and can_grow(len(rows)):
            boosting = Boosting(task, rows, self._seed)
            held["trees"] = [boosting.held_outputs]
        # The models of a lesson's other tasks have to earn their place.
        usual = np.concatenate([USUAL_SHARES[n] * np.eye(len(own))[0] for n, own in held.items()])
        outputs = np.concatenate(list(held.values()))
        tolls = self._flattery * np.concatenate([[n == "landmarks"] * len(held[n]) for n in held])
        found = choose_shares(task, outputs, usual / usual.sum(), tolls)
        stops = np.cumsum([len(own) for own in held.values()])
        shares = dict(zip(held, np.split(found, stops[:-1]), strict=True))
        terms, fitted = [], np.zeros((len(rows), task.outputs))
        for name, own in fits.items():
            if shares[name].any():
                weights = np.tensordot(shares[name], [fit.weights for fit in own], 1)
                terms.append(chain(self._bases[name], Linear.of(weights)))
                fitted += np.tensordot(shares[name], [fit.outputs for fit in own], 1)
        if "trees" in shares and shares["trees"].any():
            terms.append(chain(boosting.trees(), Linear(shares["trees"] * np.eye(task.outputs))))
            fitted += terms[-1](rows.astype(float))
        totals = {name: float(own.sum()) for name, own in shares.items()}
        return Blend(totals, tuple(terms), np.tensordot(found, outputs, 1), fitted)


def _ridge_fit(features: Features, task: Task, shared: dict[Any, Any]) -> _Fit:
    values = features.values[task.rows]
    solver = task.solver(values, shared)
    penalty, held_outputs = choose_penalty(task, solver)
    solution = solver.solve(penalty)
    weights = features.of_basis(solution[:-1])
    weights[-1] += solution[-1]
    return _Fit(held_outputs, Linear.of(solution)(values), weights)
