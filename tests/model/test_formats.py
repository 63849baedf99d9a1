"""Models that earlier releases saved keep their predictions. Never save these again."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import crowdfeel
from crowdfeel.media.picture import Picture
from tests.samples import feature_scores

FROZEN = sorted(Path(__file__).parent.glob("format_*/*"))

UNALTERED = json.loads(Path(__file__).with_name("unfamiliar_answers.json").read_text())
"""What release 0.1.0's estimators said of the unfamiliar rows, before it altered their answers."""


def waves(rows, columns):
    """Inputs that no library's random generator can change."""
    return np.sin(np.arange(rows * columns) ** 2).reshape(rows, columns)


def predictions_of(model):
    if model.features:
        table = pd.DataFrame(
            waves(3, len(model.features)) * [[0.3], [1], [6]], columns=model.features
        )
        raters = getattr(model.estimator, "rater_names_", [])[:1]
        return model.predict(table, raters=raters, uncertainty=not raters)
    file, pixels = io.BytesIO(), 127 + 127 * waves(64, 3).reshape(8, 8, 3)
    Image.fromarray(pixels.astype(np.uint8)).save(file, "PNG")
    return model.predict(Picture("waves.png", file.getvalue()), uncertainty=True)


@pytest.mark.parametrize("folder", FROZEN, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_a_saved_model_predicts_what_it_did(folder):
    expected = pd.read_csv(folder / "expected.csv", dtype={"item": str})
    model = crowdfeel.load(folder)
    found, marked = predictions_of(model), expected["unfamiliar"]
    assert found["unfamiliar"].tolist() == marked.tolist()
    pd.testing.assert_frame_equal(found[~marked], expected[~marked], check_dtype=False, atol=1e-4)
    answers = found.loc[marked, model.outputs].to_numpy().ravel()
    np.testing.assert_allclose(answers, np.ravel(UNALTERED[folder.name]), atol=1e-4)


@pytest.mark.parametrize("name", ["ranker-raters", "votes-text-prior", "pictures-tuned"])
def test_a_migrated_model_is_saved_in_the_present_format(name, tmp_path):
    model = crowdfeel.load(Path(__file__).with_name("format_1") / name)
    model.save(tmp_path / "again")
    assert json.loads((tmp_path / "again" / "model.json").read_text())["version"] == 2
    again = crowdfeel.load(tmp_path / "again")
    pd.testing.assert_frame_equal(predictions_of(again), predictions_of(model), atol=1e-5)


def test_a_model_of_format_1_knows_its_training_rows():
    model = crowdfeel.load(Path(__file__).with_name("format_1") / "ranker-ridge")
    assert crowdfeel.evaluate(model, feature_scores(30)).trained_on == 24
