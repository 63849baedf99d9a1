"""Models that earlier releases saved keep their predictions. Never save these again."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import crowdfeel
from crowdfeel.media.picture import Picture

FROZEN = sorted(Path(__file__).parent.glob("format_*/*"))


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
    found = predictions_of(crowdfeel.load(folder))
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-4)
