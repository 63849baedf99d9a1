"""Figures that know how uncertain they are: confidence intervals and paired tests."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import stats

from crowdfeel.arrays import Flags, Floats, Ints
from crowdfeel.data.splits import stretches

BLOCKS = 40
STRETCHES = 10
CONFIDENCE = 0.95

SubsetMeasure = Callable[[Flags], dict[str, Floats]]
"""From flags of shape (subsets, rows) to each metric's value on each subset."""


@dataclass(frozen=True)
class Estimates:
    """Several metrics of one set of predictions.

    Attributes:
        values: Each metric's value.
        replicates: One column per metric. Its rows scatter as a sample of the metric would, so
            that Student's t applies to them: jackknife pseudo-values, or repeated runs.
        grain: The standard error that remains of each metric where the replicates all agree,
            as they often do by chance on a handful of items.
        dependence: How many times the variance of independent items the metrics have. It is above
            1 where each item's model has learned from the others.
    """

    values: dict[str, float]
    replicates: pd.DataFrame
    grain: Mapping[str, float] = field(default_factory=dict)
    dependence: float = 1.0

    @classmethod
    def of_repeats(cls, repeats: Sequence[Mapping[str, float]]) -> "Estimates":
        """Average the metrics of repeated runs."""
        replicates = pd.DataFrame(repeats)
        return cls(replicates.mean().to_dict(), replicates)

    @classmethod
    def averaged(cls, runs: Sequence["Estimates"]) -> "Estimates":
        """Average jackknives of the same items, which steadies a figure but adds no evidence."""
        values = pd.DataFrame([run.values for run in runs]).mean().to_dict()
        replicates = pd.concat(run.replicates for run in runs).groupby(level=0).mean()
        grain = pd.DataFrame([run.grain for run in runs]).mean().to_dict()
        return cls(values, replicates, grain, float(np.mean([run.dependence for run in runs])))

    def margin(self, metric: str) -> float:
        """Return half the width of the metric's 95% confidence interval."""
        error, freedom = self._standard_error(metric)
        return float(error * stats.t.ppf((1 + CONFIDENCE) / 2, freedom))

    def intervals(self) -> dict[str, tuple[float, float]]:
        """Return the ends of each metric's 95% confidence interval."""
        margins = {metric: self.margin(metric) for metric in self.values}
        return {name: (v - margins[name], v + margins[name]) for name, v in self.values.items()}

    def minus(self, other: "Estimates") -> "Estimates":
        """Return the differences from ``other`` on the same items, with their paired intervals."""
        values = {metric: value - other.values[metric] for metric, value in self.values.items()}
        grain, dependence = {**other.grain, **self.grain}, max(self.dependence, other.dependence)
        return Estimates(values, self.replicates - other.replicates, grain, dependence)

    def p_value(self, other: "Estimates", metric: str) -> float:
        """Test, two-sided and paired, whether ``other`` differs on the same items."""
        gaps = self.minus(other)
        error, freedom = gaps._standard_error(metric)
        if error == 0:
            return float(gaps.values[metric] == 0)
        return float(2 * stats.t.sf(abs(gaps.values[metric]) / error, freedom))

    def _standard_error(self, metric: str) -> tuple[float, int]:
        """Return it with its degrees of freedom."""
        sample = self.replicates[metric].dropna()
        error = np.hypot(sample.sem(), self.grain.get(metric, 0)) * self.dependence**0.5
        return error, len(sample) - 1


def jackknife(measure: Callable[[Ints], Mapping[str, float]], groups: Ints) -> Estimates:
    """Measure all rows, then again with each of up to 40 blocks of whole groups left out.

    This delete-a-group jackknife serves means and correlations alike, and does not take the rows
    of one group for independent evidence. A single group is cut into stretches of rows.

    Args:
        measure: Returns the metrics of the rows that it is given.
        groups: Each row's group, numbered from zero.
    """
    return jackknife_at_once(lambda subsets: one_by_one(measure, subsets), groups)


def jackknife_at_once(measure: SubsetMeasure, groups: Ints) -> Estimates:
    """Do as `jackknife` does, with a measure that takes all the subsets of rows in one call."""
    if groups.max() == 0:
        blocks = stretches(len(groups), STRETCHES)
    else:
        blocks = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % BLOCKS
    count = blocks.max() + 1
    left_out = np.arange(-1, count if count > 1 else 0)
    figures = pd.DataFrame(measure(blocks != left_out[:, None]), dtype=float)
    whole, parts = figures.iloc[0], figures[1:].reset_index(drop=True)
    return Estimates(
        {str(name): own for name, own in whole.items()}, count * whole - (count - 1) * parts
    )


def one_by_one(measure: Callable[[Ints], Mapping[str, float]], subsets: Flags) -> dict[str, Floats]:
    """Measure the rows of each subset in turn."""
    each = [measure(np.flatnonzero(kept)) for kept in subsets]
    return {name: np.array([own[name] for own in each]) for name in each[0]}
