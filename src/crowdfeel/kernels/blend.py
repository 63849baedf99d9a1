"""A weighted sum of ridge models on several bases, with every setting chosen on held-out rows."""

from collections.abc import Sequence

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.kernels.bases import Basis, Landmarks, Lines, Ramps
from crowdfeel.kernels.selection import Task, choose_penalty, choose_shares
from crowdfeel.kernels.spaces import VectorSpace, fit_space, in_batches
from crowdfeel.progress import track
from crowdfeel.training.estimator import Estimator, parameters

MOST_VALUES = 64_000_000
"""The size of one basis at the training rows. It bounds both memory and time."""

MOST_RAMPS = 2048


@parameters
class Blend(Estimator):
    """Linear, additive and kernel models, mixed as far as held-out rows bear each one out.

    Parameters:
        concept_vectors: See `VectorSpace`.
        landmarks: The most landmarks of the kernel. By default they grow with the root of the
            number of rows, as far as memory allows.
        random_state: The seed that picks them.

    Attributes:
        shares_: How much was taken of each basis, by its name.
    """

    concept_vectors: Floats | None = None
    landmarks: int | None = None
    random_state: int | None = 0

    def fit_held_out(self, X: Floats, task: Task, helpers: Sequence[Task] = ()) -> Floats:
        """Learn ``task``, and return the outputs for its held-out rows by models that lacked them.

        Models of the ``helpers`` join the blend as far as they are of use to the task.
        """
        self.space_ = fit_space(X, self.concept_vectors)
        points = in_batches(self.space_.transform, X)
        bases, usual = self._bases(points)
        fits = [_fits(basis, points, [task, *helpers]) for basis in track(bases, "Training auto")]
        held_outputs = np.array([outputs for own in fits for outputs, _ in own])
        usual_by_task = np.pad(np.array(usual)[:, None], ((0, 0), (0, len(helpers))))
        shares = choose_shares(task, held_outputs, usual_by_task.ravel())
        self.bases_, self.weights_, self.shares_ = [], [], {}
        for basis, own, parts in zip(bases, fits, shares.reshape(len(bases), -1), strict=True):
            self.shares_[type(basis).__name__.lower()] = float(parts.sum())
            if parts.any():
                self.bases_.append(basis)
                self.weights_.append(np.tensordot(parts, [weights for _, weights in own], 1))
        return np.tensordot(shares, held_outputs, 1)

    def predict(self, X: Floats) -> Floats:
        """Return shape (rows, outputs)."""
        return in_batches(self._outputs, X)

    def _outputs(self, X: Floats) -> Floats:
        points = self.space_.transform(X.astype(float))
        parts = zip(self.bases_, self.weights_, strict=True)
        return np.sum([basis.sums(points, weights) for basis, weights in parts], axis=0)

    def _bases(self, points: Floats) -> tuple[list[Basis], list[float]]:
        """Return the bases to try, and the share that each usually deserves."""
        size, width = points.shape
        room = max(MOST_VALUES // size, 64)
        count = self.landmarks or min(max(1024, int(12 * size**0.5)), room)
        is_table = not isinstance(self.space_, VectorSpace)
        kernel = Landmarks(count=count, levels_off=is_table, random_state=self.random_state)
        if not is_table:
            return ([kernel], [1.0]) if count >= size else ([kernel, Lines()], [0.8, 0.2])
        ramps = min(min(MOST_RAMPS, room) // width, Ramps.count)
        if ramps < 2 or not points.any():
            return [kernel, Lines()], [0.6, 0.4]
        return [kernel, Lines(), Ramps(count=ramps)], [0.4, 0.3, 0.3]


def _fits(basis: Basis, points: Floats, tasks: Sequence[Task]) -> list[tuple[Floats, Floats]]:
    """Return for each task the held-out outputs, and the basis's weights with the biases last."""
    features = basis.fit(points).features(points)
    fits = []
    for task in tasks:
        solver = task.solver(features.values)
        penalty, held_outputs = choose_penalty(task, solver)
        solution = solver.solve(penalty)
        weights = features.of_basis(solution[:-1])
        weights[-1] += solution[-1]
        fits.append((held_outputs, weights))
    return fits
