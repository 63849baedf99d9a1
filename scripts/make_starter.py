"""Distil `auto`, fitted on flickr_ldl and abstract_paintings, into the starter model.

Run from the repository's root: python -m scripts.make_starter DATA_FOLDER
"""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

import crowdfeel
from benchmarks.datasets import EXACT, VOTE_FILES, arguments, fold_file, oasis, print_table, votes
from crowdfeel.data.dataset import Votes
from crowdfeel.data.folds import read_folds
from crowdfeel.data.labels import bind
from crowdfeel.data.splits import group_codes, splits_of
from crowdfeel.learning.held_out import held_out_run
from crowdfeel.learning.learner import Learner
from crowdfeel.learning.recipe import Recipe
from crowdfeel.metrics.scoring import estimate, measure
from crowdfeel.model.loading import STARTER
from crowdfeel.model.train import build_model

LABELS = ("amusement", "awe", "contentment", "excitement", "anger", "disgust", "fear", "sadness")
STUDENT = {
    "branches": 11,
    "hidden": 48,
    "epochs": 10,
    "batch_size": 128,
    "input_dropout": 0.2,
    "dropout": 0.0,
    "vote_weight": 0.3,
    "validation_share": 0.0,
}
BLENDS_PER_ITEM = 8


@dataclass(frozen=True, kw_only=True)
class Distilled(Learner):
    """A student that learns a teacher's answers for the items and for blends of them.

    It sees only the pooled vector, which keeps it small.
    """

    teacher: Learner

    def fit(self, examples):
        teacher, encoder = self.teacher.fit(examples)
        rng, vectors = np.random.default_rng(0), examples.vectors
        one, other = vectors[rng.integers(len(vectors), size=(2, BLENDS_PER_ITEM * len(vectors)))]
        blends = one + rng.random((len(one), 1), np.float32) * (other - vectors.mean(axis=0))
        pooled = slice(encoder.pooled_width)
        blends[:, pooled] /= np.linalg.norm(blends[:, pooled], axis=1, keepdims=True)
        lessons = np.vstack([vectors, blends])
        student = clone(self.estimator).set_params(label_vectors=teacher.label_vectors)
        return student.fit(lessons[:, pooled], teacher.predict(lessons)), encoder.pooled_only()


def both_sets(data):
    """Return the two data sets as one, each item's fold, and the set that it is from."""
    sets = {name: bind(votes(data, name), LABELS) for name in VOTE_FILES}
    joined = Votes(
        items=np.concatenate([part.items for part in sets.values()]),
        pictures=[picture for part in sets.values() for picture in part.pictures],
        counts=np.concatenate([part.counts for part in sets.values()]),
        labels=LABELS,
    )
    folds = [read_folds(fold_file(data, name), part.items) for name, part in sets.items()]
    return joined, np.concatenate(folds), np.repeat(list(sets), list(map(len, sets.values())))


def print_quality(learners, examples, folds, origins):
    splits, rows, metrics = splits_of(folds), [], ("kl", "chebyshev", "cosine", "accuracy")
    for title, learner in learners.items():
        held_out = held_out_run(learner, examples, splits)
        for name in VOTE_FILES:
            own = np.flatnonzero(origins == name)
            found = measure(examples.dataset.take(own), held_out.predictions[own])
            rows.append([name, title, *(found[metric] for metric in metrics)])
    print_table(["Data", "Model", *metrics], sorted(rows, key=lambda row: row[0]))


def print_valence(data):
    """Compare the share of the pleasant emotions with ratings that the starter never saw."""
    rated = oasis(data, "valence")
    positive = crowdfeel.load().predict(rated)[list(LABELS[:4])].sum(axis=1).to_numpy()
    found = estimate(rated, positive, group_codes(rated.groups, len(rated)))
    cells = [f"{found.values[m]:.3f} ± {found.margin(m):.3f}" for m in ("pearson", "spearman")]
    print_table(["Data", "Pearson", "Spearman"], [["OASIS valence", *cells]])


def main():
    data = arguments(__doc__).parse_args().data
    dataset, folds, origins = both_sets(data)
    recipe = Recipe(**EXACT)
    examples, teacher = recipe.examples(dataset), recipe.learner("auto", dataset)
    starter = Distilled(recipe.learner("samnet", dataset, STUDENT).estimator, teacher=teacher)
    learners = {"mean": recipe.learner("mean", dataset), "teacher": teacher, "starter": starter}
    print_quality(learners, examples, folds, origins)
    model = build_model(starter, examples)
    # Signatures of the pictures would be a part of the data sets, which are not ours to pass on.
    replace(model, seen=replace(model.seen, signatures=None, sketches=None)).save(STARTER)
    print_valence(data)


if __name__ == "__main__":
    main()
