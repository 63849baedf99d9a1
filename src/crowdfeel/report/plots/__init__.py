"""Plots for notebooks and papers. Each draws on the axes it is given, or on new ones, and returns
them. Matplotlib is imported with the first plot.
"""

from crowdfeel.report.plots.comparisons import (
    plot_comparison,
    plot_learning_curve,
    plot_training_shares,
)
from crowdfeel.report.plots.evaluations import (
    plot_calibration,
    plot_item,
    plot_label_errors,
    plot_label_shares,
    plot_metrics,
)
from crowdfeel.report.plots.predictions import plot_distribution, plot_ranking, plot_timeline

__all__ = [
    "plot_calibration",
    "plot_comparison",
    "plot_distribution",
    "plot_item",
    "plot_label_errors",
    "plot_label_shares",
    "plot_learning_curve",
    "plot_metrics",
    "plot_ranking",
    "plot_timeline",
    "plot_training_shares",
]
