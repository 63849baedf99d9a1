"""A weighted sum of ridge models on several bases, with every setting chosen on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.kernels.bases import MOST_RAMPS_PER_COLUMN, Features, landmarks, lines, ramps
from crowdfeel.kernels.selection import Task, choose_penalty, choose_shares
from crowdfeel.kernels.spaces import fit_space
from crowdfeel.predictors import Linear, Predictor, Ramps, Scaler, Sum, chain
from crowdfeel.progress import track

MOST_VALUES = 64_000_000
"""The size of one basis at the training rows. It bounds both memory and time."""

MOST_RAMPS = 2048

TREND_KEPT = 0.1
"""The share of a trend's slope that goes on beyond the data: enough for an order, and no bet."""


@dataclass(kw_only=True, eq=False)
class Blend:
    """Linear, additive and kernel models, mixed as far as held-out rows bear each one out.

    Parameters:
        concept_vectors: See `vector_space`.
        landmarks: The most landmarks of the kernel. By default they grow with the root of the
            number of rows, as far as memory allows.
        random_state: The seed that picks them.

    Attributes:
        shares_: How much was taken of each basis, by its name.
        models_: The blend, for points of the space.
        predictor_: The blend, for rows in double precision.
    """

    concept_vectors: Floats | None = None
    landmarks: int | None = None
    random_state: int | None = 0

    def fit_held_out(self, X: Floats, task: Task, helpers: Sequence[Task] = ()) -> Floats:
        """Learn ``task``, and return the outputs for its held-out rows by models that lacked them.

        Models of the ``helpers`` join the blend as far as they are of use to the task.
        """
        self.space_ = fit_space(X, self.concept_vectors)
        points = self.space_(X)
        bases, usual = self._bases(points)
        tried = track(bases.values(), "Training auto")
        fits = [_fits(basis, points, [task, *helpers]) for basis in tried]
        held_outputs = np.array([outputs for own in fits for outputs, _ in own])
        usual_by_task = np.pad(np.array(usual)[:, None], ((0, 0), (0, len(helpers))))
        shares = choose_shares(task, held_outputs, usual_by_task.ravel())
        by_basis = shares.reshape(len(bases), -1)
        self.shares_ = dict(zip(bases, by_basis.sum(axis=1).tolist(), strict=True))
        models = [
            chain(basis, Linear.of(np.tensordot(parts, [weights for _, weights in own], 1)))
            for basis, own, parts in zip(bases.values(), fits, by_basis, strict=True)
            if parts.any()
        ]
        self.models_ = Sum(tuple(models))
        self.predictor_ = chain(self.space_, self.models_)
        return np.tensordot(shares, held_outputs, 1)

    def with_trends(self, X: Floats) -> Predictor:
        """Return a ranker's blend that does not tie the rows beyond a column's training values.

        It goes on the way that it went over the last quarter of that column's range, with the
        other columns at their medians. Inside the ranges nothing changes.
        """
        space = self.space_
        if not isinstance(space, Scaler) or "ramps" not in self.shares_:
            return self.predictor_
        points = space(X).astype(float)
        least, most = points.min(axis=0), points.max(axis=0)
        columns, ends = np.tile(np.arange(len(least)), 2), np.append(least, most)
        inward = np.append(most - least, least - most) / 4
        wild = space(np.array([space.low, space.high], dtype=float)).ravel()
        kept = (ends - wild) * np.sign(inward) > 1e-3
        if not kept.any():
            return self.predictor_
        columns, ends, inward, wild = (each[kept] for each in (columns, ends, inward, wild))
        rows = np.tile(np.median(points, axis=0), (3, len(columns), 1))
        rows[:, np.arange(len(columns)), columns] = ends + inward, ends, wild
        inside, last, beyond = (self.models_(each)[:, 0] for each in rows)
        room = np.abs(wild - ends)
        wanted, has = TREND_KEPT * (last - inside) * room / np.abs(inward), beyond - last
        gains = np.where(has * wanted < wanted**2, wanted - has, 0)
        is_below = inward > 0  # A ramp below the data stands at 1 inside them.
        line = Linear(np.where(is_below, -gains, gains)[:, None], np.array([gains[is_below].sum()]))
        trends = chain(Ramps(columns, np.minimum(ends, wild), room), line)
        return chain(space, Sum((self.models_, trends)))

    def _bases(self, points: Floats) -> tuple[dict[str, Predictor], list[float]]:
        """Return the bases to try, and the share that each usually deserves."""
        size, width = points.shape
        room = max(MOST_VALUES // size, 64)
        count = self.landmarks or min(max(1024, int(12 * size**0.5)), room)
        is_table = isinstance(self.space_, Scaler)
        kernel = landmarks(points, count, self.random_state, levels_off=is_table)
        if not is_table and count >= size:
            return {"landmarks": kernel}, [1.0]
        bases = {"landmarks": kernel, "lines": lines()}
        if not is_table:
            return bases, [0.8, 0.2]
        each = min(min(MOST_RAMPS, room) // width, MOST_RAMPS_PER_COLUMN)
        if each < 2 or not points.any():
            return bases, [0.6, 0.4]
        return bases | {"ramps": ramps(points, each)}, [0.4, 0.3, 0.3]


def _fits(basis: Predictor, points: Floats, tasks: Sequence[Task]) -> list[tuple[Floats, Floats]]:
    """Return for each task the held-out outputs, and the basis's weights with the biases last."""
    features = Features(basis, points)
    fits = []
    for task in tasks:
        solver = task.solver(features.values)
        penalty, held_outputs = choose_penalty(task, solver)
        solution = solver.solve(penalty)
        weights = features.of_basis(solution[:-1])
        weights[-1] += solution[-1]
        fits.append((held_outputs, weights))
    return fits
