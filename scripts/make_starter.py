"""Distil `auto`, fitted on flickr_ldl and abstract_paintings, into the starter model.

Run from the repository's root: python -m scripts.make_starter DATA_FOLDER
"""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from benchmarks.datasets import EXACT, VOTE_FILES, arguments, fold_file, print_table, votes
from crowdfeel.data.dataset import Votes
from crowdfeel.data.folds import read_folds
from crowdfeel.data.labels import bind
from crowdfeel.data.splits import splits_of
from crowdfeel.learning.held_out import held_out_run
from crowdfeel.learning.learner import Learner
from crowdfeel.learning.recipe import Recipe
from crowdfeel.metrics.scoring import measure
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
    """A student that learns a teacher's answers for the items and for blends of them."""

    teacher: Learner

    def fit(self, examples):
        teacher, encoder = self.teacher.fit(examples)
        rng, vectors = np.random.default_rng(0), examples.vectors
        one, other = vectors[rng.integers(len(vectors), size=(2, BLENDS_PER_ITEM * len(vectors)))]
        blends = one + rng.random((len(one), 1), np.float32) * (other - vectors.mean(axis=0))
        lessons = np.vstack([vectors, blends / np.linalg.norm(blends, axis=1, keepdims=True)])
        student = clone(self.estimator).set_params(label_vectors=teacher.label_vectors)
        return student.fit(lessons, teacher.predict(lessons)), encoder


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


def main():
    dataset, folds, origins = both_sets(arguments(__doc__).parse_args().data)
    recipe = Recipe(**EXACT)
    examples, teacher = recipe.examples(dataset), recipe.learner("auto", dataset)
    starter = Distilled(recipe.learner("samnet", dataset, STUDENT).estimator, teacher=teacher)
    learners = {"mean": recipe.learner("mean", dataset), "teacher": teacher, "starter": starter}
    print_quality(learners, examples, folds, origins)
    model = build_model(starter, examples)
    # Signatures of the pictures would be a part of the data sets, which are not ours to pass on.
    replace(model, seen=replace(model.seen, signatures=None, sketches=None)).save(STARTER)


if __name__ == "__main__":
    main()
