"""The default method against the linear probe and ridge, and what it costs on large tables."""

import time

import numpy as np
from scipy.special import softmax

import crowdfeel
from benchmarks.datasets import EXACT, arguments, fold_file, oasis, print_table, votes
from benchmarks.processes import apart, peak_megabytes
from benchmarks.standings import with_margin
from crowdfeel.distribution import AutoDistribution
from crowdfeel.learning.recipe import Recipe
from crowdfeel.methods.prior import prior_parameters
from crowdfeel.ranking import AutoRanker

FEATURE_FILES = ("Painting", "SJAFFE", "emotion6", "Movie")
SIZES = ((30_000, 30), (300_000, 30), (30_000, 768))


def entries(dataset, methods, **options):
    return crowdfeel.compare(dataset, methods, curve=False, **options).standings[0].entries


def p_value(found, rival, metric):
    p = found["auto"].estimates.p_value(found[rival].estimates, metric)
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def images(data):
    sets = [(name, name, votes(data, name)) for name in ("flickr_ldl", "abstract_paintings")]
    sets += [(f"oasis {scale}", "oasis", oasis(data, scale)) for scale in ("valence", "arousal")]
    rows = []
    for title, name, dataset in sets:
        rival, metric = ("ridge", "pearson") if name == "oasis" else ("linear", "kl")
        text = prior_parameters(Recipe(**EXACT).examples(dataset).encoder, dataset)
        methods = {
            rival: (rival, {}),
            "no text": ("auto", {"label_vectors": None}),
            "concepts": (
                "auto",
                {"label_vectors": None, "concept_vectors": text["concept_vectors"]},
            ),
            "auto": ("auto", {}),
        }
        found = entries(dataset, methods, folds=fold_file(data, name), **EXACT)
        figures = (found[method].estimates.values[metric] for method in list(methods)[:-1])
        auto = with_margin(found["auto"], metric)
        rows.append([title, metric, *figures, auto, p_value(found, rival, metric)])
    header = ["`linear` or `ridge`", "`auto`, no text", "`auto`, concepts alone", "`auto`", "p"]
    print_table(["Images", "Metric", *header], rows)


def tables(data):
    rows = []
    for name in FEATURE_FILES:
        found = entries(
            crowdfeel.read_votes(data / "ldl_features" / f"{name}.mat"), ["linear", "auto"]
        )
        figures = (f"{entry.estimates.values['kl']:.4f}" for entry in found.values())
        rows.append([name, "kl", *figures, p_value(found, "linear", "kl")])
    file = data / "afew_va" / "action_units.csv.gz"
    units = crowdfeel.read_rankings(file, score="arousal", features=["AU*"], group="clip")
    found = entries(units, ["ridge", "auto"])
    figures = (found[method].estimates.values["pearson"] for method in ("ridge", "auto"))
    rows.append(["afew_va arousal", "pearson", "", *figures, p_value(found, "ridge", "pearson")])
    print_table(["Table", "Metric", "`mean`", "`linear` or `ridge`", "`auto`", "p"], rows)


def cost_of_fit(task, size, width):
    """Return the processor seconds of one fit on generated rows, and the process's peak in GB."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((size, width), dtype=np.float32)
    signal = X[:, :8] + np.abs(X[:, 8:16]) * X[:, 16:24]
    if task == "votes":
        estimator, y = (
            AutoDistribution(),
            rng.multinomial(10, softmax(signal.astype(float), axis=1)),
        )
    else:
        estimator, y = AutoRanker(), signal.sum(axis=1) + rng.normal(size=size)
    began = time.process_time()
    estimator.fit(X, y)
    return time.process_time() - began, peak_megabytes() / 1000


def costs(data):
    rows = []
    for size, width in SIZES:
        runs = (apart(cost_of_fit, task, size, width) for task in ("votes", "scores"))
        rows.append([f"{size:,} x {width}", *(f"{s:.0f} s, {peak:.1f} GB" for s, peak in runs)])
    print_table(["Rows x columns", "Votes for 8 labels", "Scores"], rows)


def main():
    parts = {part.__name__: part for part in (images, tables, costs)}
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=parts, help="print one of the tables")
    options = parser.parse_args()
    for name in [options.only] if options.only else parts:
        parts[name](options.data)


if __name__ == "__main__":
    main()
