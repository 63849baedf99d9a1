from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import PIL
import pytest
import torch
from PIL import Image
from safetensors.numpy import save_file

from crowdfeel import InputError
from crowdfeel.encoders import export, resizing
from crowdfeel.encoders.backbone import load_backbone
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.export import image_graph
from crowdfeel.encoders.pinning import describe_encoder
from crowdfeel.encoders.preprocessing import Preprocessing
from crowdfeel.encoders.spec import EncoderSpec
from crowdfeel.encoders.tuned.calibration import measure_activations
from crowdfeel.encoders.tuned.graph import Graph
from crowdfeel.encoders.tuned.siglip import RECIPES, Recipe
from crowdfeel.media.images import reduction
from crowdfeel.media.picture import Picture

STRETCHED = Preprocessing(size=(24, 32), resize=(24, 32), resample=2, mean=(0,) * 3, std=(1,) * 3)
AT_LEAST = 64
ROUNDING = 0 if int(PIL.__version__.split(".")[0]) >= 13 else 2
"""Earlier versions order their passes, and round their means, in another way."""
SIZES = [(1, 1), (9, 7), (32, 24), (48, 48), (100, 64), (150, 131), (233, 301), (333, 400)]
SIZES += [(777, 500), (90, 5), (20, 91)]


@pytest.fixture(scope="module")
def spec(checkpoints):
    return describe_encoder(checkpoints["clip"], "float32")


def runner(model):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return lambda image: session.run(None, {"image": np.asarray(image)})[0]


def resizer(steps):
    graph = Graph("image", np.uint8, ("height", "width", 3), np.float64)
    pixels = resizing.network_pixels(graph, "image", steps, AT_LEAST)
    graph.model.graph.output.append(onnx.helper.make_empty_tensor_value_info(pixels))
    return runner(graph.model)


def noise(size):
    # Half the range, so that no filter's overshoot is clipped between the passes.
    return Image.fromarray(np.random.default_rng(0).integers(64, 192, (*size[::-1], 3), np.uint8))


@pytest.mark.parametrize("resample", resizing.RADII)
@pytest.mark.parametrize(
    "changes", [{}, {"resize": (29, 37)}, {"resize": 37}, {"resize": 37, "rounds_margins": True}]
)
def test_the_pixels_are_those_of_pillow(resample, changes):
    steps = replace(STRETCHED, resample=resample, **changes)
    resize = resizer(steps)
    for image in map(noise, SIZES):
        expected = steps.pixels(image.reduce(reduction(image.size, AT_LEAST)))
        np.testing.assert_allclose(resize(image).astype(int), expected, atol=ROUNDING, rtol=0)


@pytest.mark.parametrize("size", [(20_000, 1), (1, 20_000), (5, 900)])
def test_only_the_centre_of_a_thin_strip_is_enlarged(size):
    steps, image = replace(STRETCHED, resize=37), noise(size)
    np.testing.assert_allclose(resizer(steps)(image).astype(int), steps.pixels(image), atol=1)


def test_a_filter_that_the_graph_lacks_is_named(monkeypatch):
    monkeypatch.delitem(resizing.RADII, Image.Resampling.BILINEAR)
    with pytest.raises(InputError, match="filter BILINEAR"):
        resizer(STRETCHED)


def assert_follows_the_encoder(spec, images):
    model = image_graph(spec)
    onnx.checker.check_model(model)
    assert [value.name for value in (*model.graph.input, *model.graph.output)] == [
        "image",
        "embedding",
    ]
    vector = runner(model)
    for image in images:
        image.save(file := BytesIO(), "PNG")
        [row] = Encoder(spec, cached=False).embed([Picture("picture", file.getvalue())])
        np.testing.assert_allclose(
            vector(image), row.vector[None], atol=1e-6 + ROUNDING / 100, strict=True
        )


def test_the_graph_gives_the_encoders_vectors(spec, blotches):
    assert_follows_the_encoder(spec, blotches)


def test_a_fine_tuned_encoder_needs_none_of_its_files(checkpoints, blotches, tmp_path):
    spec = describe_encoder(checkpoints["resnet"], "float32", size=40)
    backbone = load_backbone(replace(spec, preprocessing=replace(spec.preprocessing, bgr=True)))
    with torch.no_grad():
        next(backbone.parameters()).neg_()
    assert_follows_the_encoder(backbone.save(tmp_path).at_precision("float32"), blotches)


def test_a_large_jpeg_is_decoded_as_the_metadata_says(spec):
    noise((700, 450)).save(file := BytesIO(), "JPEG")
    [row] = Encoder(spec, cached=False).embed([Picture("picture", file.getvalue())])
    model, image = image_graph(spec), Image.open(file)
    side = int({entry.key: entry.value for entry in model.metadata_props}["draft"])
    image.draft("RGB", (side, side))
    assert image.width < 700
    np.testing.assert_allclose(runner(model)(image)[0], row.vector, atol=1e-6)


def test_the_int8_graph_is_joined_too(checkpoints, blotches, monkeypatch, tmp_path):
    spec = describe_encoder(checkpoints["siglip"], "float32")
    pictures = [spec.preprocessing.pixels(image) for image in blotches]
    save_file(measure_activations(load_backbone(spec), pictures), tmp_path / "statistics")
    recipe = Recipe(blocks=2, heads=4, tokens_from={1: 12}, statistics=tmp_path / "statistics")
    monkeypatch.setitem(RECIPES, spec.revision, recipe)
    monkeypatch.setattr(EncoderSpec, "has_int8", True)
    spec = spec.at_precision("int8")
    assert "MatMulIntegerToFloat" in {node.op_type for node in image_graph(spec).graph.node}
    assert_follows_the_encoder(spec, blotches)


def test_an_encoder_from_a_gpu_is_written_in_float32(spec):
    assert image_graph(replace(spec, precision="float16")) == image_graph(spec)


def test_the_graph_holds_no_path_of_this_computer(spec):
    written = image_graph(spec).SerializeToString()
    for path in (Path(torch.__file__).parents[1], Path(export.__file__).parent, spec.name):
        assert str(path).encode() not in written


def test_an_encoder_too_large_for_one_file_is_refused(spec, monkeypatch):
    with pytest.raises(InputError, match="one ONNX file holds"):
        image_graph(spec, reserved=export.MAX_BYTES)
    monkeypatch.setattr(export, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match=r"one ONNX file holds .* smaller encoder"):
        image_graph(spec)
