"""Models that earlier releases saved keep their predictions. Never save these again."""

import io
import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import get_args, get_type_hints

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import crowdfeel
from crowdfeel.encoders.spec import EncoderSpec
from crowdfeel.kernels.tastes import with_rater
from crowdfeel.media.picture import Picture
from crowdfeel.model.contents import Contents
from crowdfeel.predictors import KINDS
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
        raters = model.rater_names[:1]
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
    if "score_low" in expected:  # The release let intervals pass the judgements of training.
        least, most = model.intervals.ends[:, 0]
        expected["score_low"] = expected["score_low"].clip(np.minimum(least, expected["score"]))
        expected["score_high"] = expected["score_high"].clip(
            None, np.maximum(most, expected["score"])
        )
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


def test_a_ranker_of_format_1_keeps_familiar_intervals_inside_its_training_range():
    model = crowdfeel.load(Path(__file__).with_name("format_1") / "ranker-mean")
    results = model.predict(feature_scores(30), uncertainty=True).query("not unfamiliar")
    assert results["score_low"].min() == pytest.approx(model.prior.range[0])


def test_a_model_of_format_1_knows_its_training_rows():
    model = crowdfeel.load(Path(__file__).with_name("format_1") / "ranker-ridge")
    assert crowdfeel.evaluate(model, feature_scores(30)).trained_on == 24


VARIANTS = Path(__file__).with_name("variants_of_format_1")
ANSWERS = json.loads((VARIANTS / "answers.json").read_text())
"""What release 0.1.0 said, with models of its own whose settings are not the defaults."""


@pytest.mark.parametrize("name", ANSWERS)
def test_other_settings_of_format_1_open_whole(name):
    folder = VARIANTS if (VARIANTS / name).exists() else VARIANTS.with_name("format_1")
    model = crowdfeel.load(folder / name)
    rows = (0.35 * waves(4, len(model.features)) * [[1], [1], [1], [3]]).astype(np.float32)
    found = {"crowd": model.predictor(rows), "oddness": model.familiarity.oddness(rows)}
    if model.raters:
        found["adapted"] = with_rater(model.raters, rows[:2], [0, 1], "ada").only(["ada", "r1"])(
            rows
        )
    assert found.keys() == ANSWERS[name].keys()
    for part, values in found.items():
        np.testing.assert_allclose(values.ravel(), ANSWERS[name][part], atol=1e-5, err_msg=part)


def test_a_model_of_format_1_keeps_its_record_of_training():
    training = crowdfeel.load(Path(__file__).with_name("format_1") / "ranker-raters").training
    assert (training.method, training.items, training.quality) == ("auto", 24, "rating")
    assert (training.layout.group, training.layout.is_group_found) == ("player", True)
    assert training.held_out.metrics["kendall"] == pytest.approx(0.8333, abs=1e-4)
    assert training.blend["lines"] == pytest.approx(0.8164, abs=1e-4)
    assert training.settings == {"landmarks": None, "random_state": 0}


def entries_of(cls, path):
    """Yield the place of each entry that a saved record of this type can have."""
    if cls in KINDS.values() and path != cls.kind:
        return
    for inner in get_args(cls):
        yield from entries_of(inner, path)
    for field in fields(cls) if is_dataclass(cls) else ():
        yield f"{path}/{field.name}"
        yield from entries_of(get_type_hints(cls)[field.name], f"{path}/{field.name}")


def test_no_entry_of_the_format_is_renamed_or_dropped():
    roots = {"model": Contents, "encoders": EncoderSpec} | KINDS
    entries = {entry for path, cls in roots.items() for entry in entries_of(cls, path)}
    assert set(json.loads(Path(__file__).with_name("format_entries.json").read_text())) <= entries
