import shutil
from itertools import combinations

import numpy as np
import pytest
import torch
from huggingface_hub import constants
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from safetensors.numpy import load_file, save_file

from crowdfeel import InputError
from crowdfeel.encoders.backbone import load_backbone
from crowdfeel.encoders.pinning import describe_encoder
from crowdfeel.encoders.runtime import CpuRuntime, open_runtime
from crowdfeel.encoders.tuned import dense
from crowdfeel.encoders.tuned.calibration import measure_activations
from crowdfeel.encoders.tuned.dense import Channels, Dense
from crowdfeel.encoders.tuned.graph import Graph
from crowdfeel.encoders.tuned.merging import Tokens, merged
from crowdfeel.encoders.tuned.siglip import Recipe, write_siglip


@pytest.fixture
def run(tmp_path_factory):
    """Run the operators that ``build(graph)`` adds, with ``x`` as the input ``pixels``."""

    def run(build, x):
        graph = Graph("pixels", np.float32, x.shape)
        file = tmp_path_factory.mktemp("graph") / "graph.onnx"
        build(graph)
        graph.save(file, graph.model.graph.node[-1].output[0])
        return CpuRuntime(file).vector(x[0].astype(np.float32))[None]

    return run


def relative_error(found, expected):
    return np.linalg.norm(found - expected, axis=-1) / np.linalg.norm(expected, axis=-1)


@given(arrays(np.float32, (6, 3), elements=st.floats(-8, 8, width=32)))
def test_rounding_is_to_the_nearest_step_and_no_pair_can_saturate(weight):
    whole, step = dense.rounded(weight)
    assert (np.abs(whole * step - weight) <= 0.501 * step).all()
    assert np.abs(whole[0::2].astype(int) + whole[1::2]).max() <= 128


def test_this_processor_adds_the_largest_products_exactly(run):
    rng = np.random.default_rng(0)
    weight, x = rng.normal(size=(768, 40)), rng.choice([0, 255], (1, 9, 768), p=[0.1, 0.9])
    whole, step = dense.rounded(weight)
    assert np.abs(whole).max() > 100
    found = run(lambda graph: dense.in_int8(graph, "pixels", Dense(weight, np.zeros(40))), x)
    np.testing.assert_allclose(found / step, x @ whole, atol=1)


def test_smoothing_keeps_the_map_and_rescues_it_from_a_loud_channel(run):
    rng = np.random.default_rng(0)
    loudness = np.r_[300, np.ones(63)]
    x = (rng.normal(size=(1, 50, 64)) + 2) * loudness
    layer = Dense(rng.normal(size=(64, 30)) / loudness[:, None], rng.normal(size=30))
    expected = x @ layer.weight + layer.bias
    centre, scale = dense.smoothing(Channels(2 * loudness, 3 * loudness), layer)
    smooth, taking = (x - centre) / scale, layer.taking(centre, scale)
    np.testing.assert_allclose(smooth @ taking.weight + taking.bias, expected)

    plain = run(lambda graph: dense.in_int8(graph, "pixels", layer), x)
    smoothed = run(lambda graph: dense.in_int8(graph, "pixels", taking), smooth)
    assert relative_error(smoothed, expected).max() < 0.02 < relative_error(plain, expected).min()


def test_a_loud_token_does_not_drown_the_others(run):
    rng = np.random.default_rng(0)
    before = rng.normal(size=(1, 5, 64)) * np.array([500, 1, 1, 1, 1])[:, None]
    x = torch.nn.functional.gelu(torch.from_numpy(before), approximate="tanh").numpy()
    weight = rng.normal(size=(64, 30))
    found = run(lambda graph: dense.after_gelu_in_int8(graph, "pixels", 5, weight, np.zeros(64)), x)
    assert relative_error(found, x @ weight).max() < 0.03


@pytest.mark.parametrize("seed", range(5))
def test_one_merge_joins_the_pair_that_adds_least_squared_error(run, seed):
    rng = np.random.default_rng(seed)
    x, sizes = rng.normal(size=(8, 3)), rng.integers(1, 9, 8).astype(float)

    def mean(pair):
        return np.average(x[pair], 0, sizes[pair])

    pairs = map(list, combinations(range(8), 2))
    best = min(pairs, key=lambda pair: sizes[pair] @ ((x[pair] - mean(pair)) ** 2).sum(1))
    expected = np.vstack([np.delete(x, best, 0), mean(best)])

    def build(graph):
        graph("Identity", merged(graph, Tokens("pixels", 8, graph("Identity", [sizes])), 7).values)

    found = run(build, x[None])
    np.testing.assert_allclose(np.sort(found[0], 0), np.sort(expected, 0), atol=1e-5)


def tuned_errors(folder, images, scratch, **changes):
    """Return how far a tiny SigLIP's tuned vectors lie from its exact ones."""
    spec = describe_encoder(folder, "float32")
    backbone, statistics = load_backbone(spec), scratch / "statistics"
    pictures = np.stack([spec.preprocessing.pixels(image) for image in images])
    save_file(measure_activations(backbone, pictures[:3]), statistics)
    recipe = Recipe(blocks=2, heads=4, loud_neurons=4, statistics=statistics, **changes)
    write_siglip(folder / "model.safetensors", spec, recipe, scratch / "graph.onnx")
    tuned = zip(*map(CpuRuntime(scratch / "graph.onnx").views, pictures), strict=True)
    exact = backbone.views(torch.from_numpy(pictures))
    assert len(exact) == 2
    pairs = zip(tuned, exact, strict=True)
    return np.array([relative_error(np.array(a), b.detach().numpy()) for a, b in pairs])


def test_the_tuned_graph_follows_the_original(checkpoints, blotches, tmp_path):
    assert tuned_errors(checkpoints["siglip"], blotches, tmp_path).max() < 0.02


def test_exact_blocks_round_nothing(checkpoints, blotches, tmp_path):
    assert tuned_errors(checkpoints["siglip"], blotches, tmp_path, exact_blocks=2).max() < 1e-4


def test_merging_twins_changes_nothing(checkpoints, tmp_path):
    folder = shutil.copytree(checkpoints["siglip"], tmp_path / "placeless")
    weights = load_file(checkpoints["siglip"] / "model.safetensors")
    weights["vision_model.embeddings.position_embedding.weight"][:] = 0
    save_file(weights, folder / "model.safetensors")
    shares = [[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8], [1, 0, 0]]
    rng = np.random.default_rng(0)
    tiles = [rng.choice(255 * np.eye(3, dtype=np.uint8), (4, 4), p=p) for p in shares]
    images = [Image.fromarray(tile.repeat(8, 0).repeat(8, 1)) for tile in tiles]
    assert tuned_errors(folder, images, tmp_path, tokens_from={0: 5, 1: 3}).max() < 0.02


@pytest.mark.parametrize("name", ["flickr_ldl", "website_ratings"])
def test_siglip_2_stays_close_to_float32(name, real_data, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    spec = describe_encoder(precision="int8")
    try:
        backbone = load_backbone(spec)
    except InputError:
        pytest.skip("SigLIP 2 has not been downloaded")
    files = sorted((real_data / name / "images").iterdir())[:6]
    pictures = np.stack([spec.preprocessing.pixels(Image.open(f).convert("RGB")) for f in files])
    with torch.no_grad():
        exact = backbone(torch.from_numpy(pictures)).numpy()
    tuned = np.stack(list(map(open_runtime(spec).vector, pictures)))
    assert np.vecdot(tuned, exact).mean() > 0.99
