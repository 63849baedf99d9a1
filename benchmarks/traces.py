"""Learn from raw RankTrace exports of a real video, and test on a held-out stretch of its time.

People traced the brightness of this video, so its true signal is known as well.
"""

import numpy as np

import crowdfeel
from benchmarks.datasets import EXACT, arguments, print_table
from crowdfeel.metrics.ranking import kendall, pearson

METHODS = ("auto", "affranknet", "ridge")
LAGS = (0, 1)
STRETCH_SECONDS = 20
GAP_SECONDS = 2
"""Frames this close to a held-out stretch are not trained on, since they resemble it."""


def main():
    folder = arguments(__doc__).parse_args().data / "pagan"
    video = folder / "QA_Visual.mp4"
    exports = sorted(folder.glob("brightness_ranktrace_*.csv"))
    true = crowdfeel.read_rankings(video, traces=folder / "Brightness_values.csv")
    rows = []
    for lag in LAGS:
        traced = crowdfeel.read_rankings(video, traces=exports, lag=lag)
        brightness = true.scores[np.searchsorted(true.times, traced.times)]
        splits = list(stretches(traced.times))
        with_truth = agreement(brightness, traced.scores, splits)
        rows.append([lag, "the annotators", "", "", *with_truth])
        for method in METHODS:
            scores = held_out_scores(traced, method, splits)
            agreements = (
                agreement(target, scores, splits) for target in (traced.scores, brightness)
            )
            rows.append([lag, f"`{method}`", *(figure for pair in agreements for figure in pair)])
    targets = ("the annotators", "the true brightness")
    columns = [f"{metric} with {target}" for target in targets for metric in ("Pearson", "Kendall")]
    print_table(["Lag, s", "Scores of", *columns], rows)


def stretches(times):
    """Yield the training and test rows for each stretch of the video."""
    for start in np.arange(0, times.max(), STRETCH_SECONDS):
        outside = np.abs(times - start - STRETCH_SECONDS / 2) - STRETCH_SECONDS / 2
        yield np.flatnonzero(outside > GAP_SECONDS), np.flatnonzero(outside < 0)


def held_out_scores(traced, method, splits):
    scores = np.empty(len(traced))
    for training, test in splits:
        model = crowdfeel.train(traced.take(training), method, calibrate=False, **EXACT)
        scores[test] = model.predict(traced.take(test))["score"]
    return scores


def agreement(target, scores, splits):
    """Return the mean and the range over the stretches of each correlation inside one."""
    cells = []
    for metric in (pearson, kendall):
        values = [metric(target[test], scores[test]) for _, test in splits]
        cells.append(f"{np.mean(values):.2f} ({min(values):.2f} to {max(values):.2f})")
    return cells


if __name__ == "__main__":
    main()
