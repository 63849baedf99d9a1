"""Gradient-boosted trees for any task, grown by LightGBM for as long as held-out rows gain."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.kernels.selection import Slopes, Task
from crowdfeel.predictors import Trees
from crowdfeel.progress import log

LEAST_ROWS = 45
"""Fewer leave too little in a leaf."""

RATE = 0.1
MOST_ROUNDS = 1000
MOST_DEPTH = 8
ROUNDS_AT_ONCE = 5
PATIENCE = 3
LEAST_GAIN = 0.002
"""Growth ends once `PATIENCE` checks of the held-out loss have not lowered it by this share."""


def can_grow(rows: int) -> bool:
    return rows >= LEAST_ROWS and _library_loads()


class Boosting:
    """Finds the number of rounds on the task's splits.

    Args:
        settings: LightGBM's, in place of the usual ones.

    Attributes:
        held_outputs: For the held-out rows, after that many rounds.
    """

    def __init__(self, task: Task, X: Floats, seed: int | None, **settings: Any) -> None:
        import lightgbm

        self._task, self._X = task, np.where(np.isfinite(X), X, np.nan)
        self._settings = _settings(len(X), X.shape[1], task.outputs, seed) | settings
        self._rows = lightgbm.Dataset(self._X, params=self._settings, free_raw_data=False)
        least, self.rounds = np.inf, 0
        paths = zip(*map(self._path, range(len(task.splits))), strict=True)
        waited, bar = 0, np.inf
        for step, outputs in enumerate(map(np.concatenate, paths), 1):
            if (loss := task.loss(outputs)) < least:
                least, self.rounds, self.held_outputs = loss, step * ROUNDS_AT_ONCE, outputs
            waited, bar = (0, loss * (1 - LEAST_GAIN)) if loss < bar else (waited + 1, bar)
            if waited == PATIENCE:
                break

    def trees(self) -> Trees:
        """Grow that many rounds on all the rows."""
        booster = self._booster(self._rows)
        self._grow(booster, self._task.slopes(None), self.rounds)
        known = np.isfinite(self._X)
        means = np.where(known, self._X, 0).sum(axis=0, dtype=float) / known.sum(axis=0).clip(1)
        return as_trees(booster.dump_model()["tree_info"], self._task.outputs, means)

    def _path(self, split: int) -> Iterator[Floats]:
        kept, held = self._task.splits[split]
        booster, slopes = self._booster(self._rows.subset(kept.tolist())), self._task.slopes(split)
        rows, outputs = self._X[held], np.zeros((len(held), self._task.outputs))
        for _ in range(MOST_ROUNDS // ROUNDS_AT_ONCE):
            done = booster.current_iteration()
            self._grow(booster, slopes, ROUNDS_AT_ONCE)
            added = booster.predict(rows, start_iteration=done, raw_score=True, num_threads=1)
            yield (outputs := outputs + np.reshape(added, outputs.shape))

    def _booster(self, rows: Any) -> Any:
        import lightgbm

        return lightgbm.Booster(self._settings, rows)

    def _grow(self, booster: Any, slopes: Slopes, rounds: int) -> None:
        def objective(outputs: Floats, _: object) -> tuple[Floats, Floats]:
            gradient, curvature = slopes(outputs.reshape(len(outputs), -1))
            return gradient.reshape(outputs.shape), curvature.reshape(outputs.shape)

        for _ in range(rounds):
            booster.update(fobj=objective)


def _settings(rows: int, columns: int, outputs: int, seed: int | None) -> dict[str, Any]:
    """More rows carry larger trees, and more columns need fewer tried in each."""
    return {
        "objective": "none",
        "num_class": outputs,
        "learning_rate": RATE,
        "num_leaves": int(np.clip(rows**0.5 / 4, 4, 63)),
        "max_depth": MOST_DEPTH,
        "min_data_in_leaf": min(rows // 15, 10),
        "lambda_l2": 1.0,
        "max_bin": int(np.clip(2 * rows**0.5, 31, 255)),
        "feature_fraction": min(4 / columns**0.5, 1),
        "feature_pre_filter": False,
        "seed": (seed or 0) % 2**31,
        # More threads spin against NumPy's, and on a Mac against torch's copy of OpenMP.
        "num_threads": 1,
        "force_col_wise": True,
        "verbosity": -1,
    }


def as_trees(dumped: list[dict[str, Any]], outputs: int, means: Floats) -> Trees:
    """Number the nodes of LightGBM's trees, so that two children are neighbours.

    Args:
        means: What a missing cell stands for in a column that had none in training.
    """
    nodes, described = [tree["tree_structure"] for tree in dumped], []
    for place, node in enumerate(nodes):  # The list grows on the way.
        if "leaf_value" in node:
            described.append((0, np.inf, place, float(node["leaf_value"])))
            continue
        column, threshold = node["split_feature"], node["threshold"]
        has_met_gaps = node["missing_type"] == "NaN"
        is_high = not node["default_left"] if has_met_gaps else means[column] > threshold
        described.append((2 * column + is_high, threshold, len(nodes), 0.0))
        nodes += [node["left_child"], node["right_child"]]
    columns, thresholds, children, values = map(np.array, zip(*described, strict=True))
    roots = np.arange(len(dumped), dtype=np.int32).reshape(-1, outputs).T
    return Trees(roots, columns.astype(np.int32), thresholds, children.astype(np.int32), values)


@cache
def _library_loads() -> bool:
    try:
        import lightgbm  # noqa: F401
    except OSError:
        log.warning(
            "auto goes without boosted trees, as LightGBM finds no OpenMP library. Install it with "
            "`brew install libomp` on a Mac, or `apt install libgomp1` on Debian and Ubuntu."
        )
        return False
    return True
