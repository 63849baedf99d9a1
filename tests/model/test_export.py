import json
import os
import subprocess
import venv
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image

import crowdfeel
from crowdfeel import InputError
from crowdfeel.encoders.encoder import Encoder
from tests.model.test_formats import waves
from tests.samples import LABELS, feature_table, feature_votes, run_graph, write_pictures

OLDER = Path(__file__).with_name("format_1")

MANUAL = Path(__file__).parents[2] / "docs" / "deployment.md"


def run_the_manual(folder):
    """Run its program in a Python that has nothing but ONNX Runtime, Pillow and NumPy."""
    venv.create(folder / "bare", symlinks=os.name != "nt")
    (site,) = (folder / "bare").rglob("site-packages")
    for package in map(distribution, ("onnxruntime", "pillow", "numpy")):
        for top in {file.parts[0] for file in package.files} - {".."}:
            (site / top).symlink_to(package.locate_file(top))
    program = MANUAL.read_text("utf-8").split("```python")[1].split("```")[0]
    check = "import importlib.util; assert not importlib.util.find_spec('crowdfeel')"
    command = [next((folder / "bare").glob("*/python")), "-I", "-c", check + program]
    quiet = os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
    return json.loads(subprocess.check_output(command, cwd=folder, env=quiet))


def notes(file):
    return {note.key: json.loads(note.value) for note in onnx.load(file).metadata_props}


@pytest.mark.parametrize(
    "name", ["votes-text-prior", "votes-raters", "ranker-auto", "ranker-rankboost", "votes-samnet"]
)
def test_rows_give_what_predict_does(name, tmp_path):
    model, file = crowdfeel.load(OLDER / name), tmp_path / "model.onnx"
    model.export(file)
    onnx.checker.check_model(file, full_check=True)
    assert notes(file) == {"columns": model.outputs, "features": list(model.features)}
    for size in (1, 7):
        rows = waves(size, len(model.features)).astype(np.float32)
        rows[-1, 0] = np.nan
        expected = model.predict_vectors(rows)[0].reshape(size, -1)
        np.testing.assert_allclose(run_graph(file, rows), expected, atol=1e-5)


@pytest.mark.parametrize("kind", ["frozen", "tuned"])
def test_a_picture_of_any_size_needs_only_the_file(kind, tiny_encoder, tmp_path):
    if kind == "tuned":
        model = crowdfeel.load(OLDER / "pictures-tuned")
    else:
        votes = crowdfeel.read_votes(write_pictures(tmp_path / "pictures"))
        model = crowdfeel.train(votes, encoder=tiny_encoder, calibrate=False)
    model.export(file := tmp_path / "my-model.onnx")
    onnx.checker.check_model(file)
    assert str(tmp_path.parent).encode() not in file.read_bytes()
    pixels = (127 + 127 * waves(16, 3).reshape(4, 4, 3) * [1, 0.3, 0.1]).astype(np.uint8)
    (turned := Image.Exif())[274] = 6
    Image.fromarray(pixels).resize((900, 500)).save(picture := tmp_path / "photo.jpg", exif=turned)
    expected = model.predict(picture).loc[0, model.outputs].to_dict()
    assert run_the_manual(tmp_path) == pytest.approx(expected, abs=1e-5)

    session = onnxruntime.InferenceSession(file)
    images = [np.tile(pixels, (size, 9, 1)) for size in range(1, 33)]

    def shares(image):
        return session.run(None, {"image": image})[0]

    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_array_equal(list(pool.map(shares, images)), list(map(shares, images)))


def test_a_model_of_faces_says_that_its_file_finds_none(tmp_path, caplog):
    model = crowdfeel.load(OLDER / "pictures-tuned")
    model.encoder = Encoder(model.encoder.spec, faces=True)
    model.export(tmp_path / "model.onnx")
    assert "finds no faces" in caplog.text
    assert notes(tmp_path / "model.onnx")["faces"] is True


def test_features_that_float32_cannot_hold_come_in_float64(tmp_path, caplog):
    table = feature_table().assign(x0=lambda table: 2e13 + table["x0"])
    model = crowdfeel.train(crowdfeel.read_votes(table, features=["x*"], labels=LABELS), "linear")
    model.export(tmp_path / "model.onnx")
    assert "float64" in caplog.text
    found = run_graph(tmp_path / "model.onnx", table[list(model.features)].to_numpy())
    np.testing.assert_allclose(found, model.predict(table)[LABELS], atol=1e-5)


def test_the_command_replaces_only_its_own_file(run, tmp_path):
    crowdfeel.train(feature_votes(), "linear", calibrate=False).save(tmp_path / "model")
    for _ in range(2):
        assert "'Anger', 'Awe', 'Sad'" in run("export --model model --out model.onnx").err
    (tmp_path / "mine.onnx").write_text("mine")
    assert "--overwrite" in run("export --model model --out mine.onnx", code=2).err
    assert (tmp_path / "mine.onnx").read_text() == "mine"
    run("export --model model --out mine.onnx --overwrite")
    assert (tmp_path / "mine.onnx").read_bytes() == (tmp_path / "model.onnx").read_bytes()
    with pytest.raises(InputError, match=r"must end in \.onnx"):
        crowdfeel.load(tmp_path / "model").export(tmp_path / "model.csv")
