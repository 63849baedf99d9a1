"""Save a small model of every kind, and its predictions, for all later releases to reproduce.

Run it once for each new version of the format: python -m scripts.freeze_format
"""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

import crowdfeel
from crowdfeel.learning.recipe import Recipe
from crowdfeel.methods.registry import method_names
from crowdfeel.model.storage import MANIFEST, VERSION
from crowdfeel.model.train import build_model
from tests.model.test_formats import predictions_of
from tests.samples import (
    feature_scores,
    feature_table,
    feature_votes,
    write_pictures,
    write_tiny_encoder,
)


def small(dataset, method, **options):
    """Train with few hidden units, where the method has any."""
    estimator = Recipe().learner(method, dataset).estimator
    settings = {"hidden": 4} if "hidden" in estimator.get_params() else {}
    return crowdfeel.train(dataset, method, settings=settings, **options)


def with_text_prior():
    """Unit vectors stand in for the pictures and the phrases, as real ones would take megabytes."""
    vectors = normalize(np.random.default_rng(0).normal(size=(40, 16))).astype(np.float32)
    votes = replace(feature_votes(24), features=pd.DataFrame(vectors[:24]).add_prefix("x"))
    text = {
        "label_vectors": vectors[:3],
        "phrase_vectors": np.split(vectors[:6], 3),
        "concept_vectors": vectors[24:],
    }
    recipe = Recipe()
    return build_model(recipe.learner("auto", votes, text), recipe.examples(votes))


def models(scratch):
    for kind, dataset in (("votes", feature_votes(24)), ("ranker", feature_scores(24))):
        for method in method_names(dataset):
            yield f"{kind}-{method}", small(dataset, method)

    items = feature_table(24)
    rated = pd.concat(items.assign(rater=f"r{k}", rating=items["arousal"] + k) for k in range(4))
    options = {"features": ["x*"], "rater": "rater"}
    yield "ranker-raters", small(crowdfeel.read_rankings(rated, score="rating", **options), "auto")
    voted = rated.assign(choice=np.where(rated["rating"] > 6.5, "high", "low"))
    yield "votes-raters", small(crowdfeel.read_votes(voted, labels=["choice"], **options), "auto")

    votes = crowdfeel.read_votes(write_pictures(scratch / "pictures", 24))
    encoder = write_tiny_encoder(scratch / "encoder")
    tuned = small(votes, "samnet", encoder=encoder, finetune=True)
    tuned.training = replace(tuned.training, encoder=encoder.name)
    yield "pictures-tuned", tuned
    yield "votes-text-prior", with_text_prior()


def main():
    root = Path("tests/model") / f"format_{VERSION}"
    root.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        for name, model in models(Path(scratch)):
            model.save(root / name)
            manifest = root / name / MANIFEST
            manifest.write_text(json.dumps(json.loads(manifest.read_text())))
            predictions_of(model).to_csv(root / name / "expected.csv", index=False)


if __name__ == "__main__":
    main()
