import json

import numpy as np

import crowdfeel
from crowdfeel.model.loading import STARTER
from crowdfeel.model.storage import VERSION

MIKELS = ("amusement", "awe", "contentment", "excitement", "anger", "disgust", "fear", "sadness")


def test_it_is_a_small_samnet_over_mikels_emotions():
    model = crowdfeel.load()
    assert (model.training.method, model.training.chosen["branches"], model.labels) == (
        "samnet",
        11,
        MIKELS,
    )
    assert json.loads((STARTER / "model.json").read_text())["version"] == VERSION
    assert sum(file.stat().st_size for file in STARTER.iterdir()) < 5_000_000
    # What a description evokes should be that emotion more than it usually is.
    descriptions = model.predictor.parts[1].parts[1].parts[-1].weights.T
    shares = model.predictor(model.familiarity.scaler.mean + 0.1 * descriptions)
    assert (np.diag(shares) > shares.mean(axis=0)).all()


def test_the_demo_finds_its_photos_pleasant(run, real_data):
    """It downloads the default encoder, so it runs only where the real data is at hand."""
    lines = [line.split() for line in run("demo").out.splitlines() if "%" in line]
    shares = np.array([int(line[1].rstrip("%")) for line in lines]).reshape(2, 8)
    assert [line[0] for line in lines] == [*MIKELS, *MIKELS]
    assert (shares[:, :4].sum(axis=1) > 75).all()
