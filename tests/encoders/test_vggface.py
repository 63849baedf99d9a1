"""The real weights cannot be shipped, so these tests make their own in the same layout."""

from argparse import Namespace

import pytest
import torch
from torch.nn import functional

from crowdfeel import InputError
from crowdfeel.encoders import vggface
from crowdfeel.encoders.backbone import load_backbone
from crowdfeel.encoders.pinning import describe_encoder

LAYERS = (2, 2, 3, 3, 3)
PIXELS = torch.randint(256, (1, 224, 224, 3), generator=torch.Generator().manual_seed(0))


def generated(channels, width):
    generator, shapes, inputs = torch.Generator().manual_seed(0), {}, 3
    for block, outputs in enumerate(channels):
        for layer in range(LAYERS[block]):
            shapes[f"conv{block + 1}_{layer + 1}"] = (outputs, inputs, 3, 3)
            inputs = outputs
    shapes |= {"fc6": (width, inputs * 49), "fc7": (width, width), "fc8": (10, width)}
    state = {}
    for name, shape in shapes.items():
        weight = torch.empty(shape)
        state[f"{name}.weight"] = torch.nn.init.kaiming_uniform_(weight, generator=generator)
        state[f"{name}.bias"] = torch.randn(shape[0], generator=generator)
    return state


def literally(state):
    x = (PIXELS - torch.tensor([129.186, 104.762, 93.594])).permute(0, 3, 1, 2)
    for block, layers in enumerate(LAYERS, 1):
        for name in (f"conv{block}_{layer + 1}" for layer in range(layers)):
            x = functional.conv2d(x, state[f"{name}.weight"], state[f"{name}.bias"], 1, 1).relu()
        x = functional.max_pool2d(x, 2)
    for name in ("fc6", "fc7"):
        x = functional.linear(x.flatten(1), state[f"{name}.weight"], state[f"{name}.bias"]).relu()
    return functional.normalize(x)


@pytest.fixture
def narrow(monkeypatch):
    """The weights of the same network with fewer channels."""
    monkeypatch.setattr(vggface, "BLOCKS", [[6] * layers for layers in LAYERS])
    monkeypatch.setattr(vggface, "WIDTH", 16)
    return generated([6] * 5, 16)


def test_the_papers_network_gives_4096_features(tmp_path):
    state, file = generated([64, 128, 256, 512, 512], 4096), tmp_path / "vgg_face_dag.pth"
    torch.save(state, file, _use_new_zipfile_serialization=False)  # As old as the real file.
    with torch.no_grad():
        inputs = (PIXELS - torch.tensor(vggface.PREPROCESSING.mean)).permute(0, 3, 1, 2)
        features = vggface.VGGFace(file)(inputs)
    file.unlink()
    assert features.shape == (1, 4096)
    torch.testing.assert_close(functional.normalize(features), literally(state))


def test_a_conversion_with_other_names_shapes_and_channel_order_loads(narrow, tmp_path):
    renamed = {f"features.{name}".replace("conv", "conv_"): narrow[name] for name in narrow}
    renamed["features.fc6.weight"] = narrow["fc6.weight"].view(16, 6, 7, 7)
    renamed["features.conv_1_1.weight"] = narrow["conv1_1.weight"][:, [2, 1, 0]]
    torch.save({"state_dict": renamed}, tmp_path / "face.pt")
    backbone = load_backbone(describe_encoder(tmp_path / "face.pt"))
    maps, vectors = backbone.map_and_vectors(PIXELS)
    torch.testing.assert_close(vectors, literally(narrow))
    assert maps.shape == (1, 6, 7, 7)
    torch.testing.assert_close(load_backbone(backbone.save(tmp_path / "tuned"))(PIXELS), vectors)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"features.0.weight": torch.ones(3)}, "does not hold VGG-Face: 'conv1_1.weight'"),
        ([torch.ones(3)], "does not hold VGG-Face"),
        ({"conv1_1.weight": Namespace()}, "more than tensors"),
    ],
)
def test_other_contents_are_refused(content, message, tmp_path):
    torch.save(content, tmp_path / "other.pth")
    with pytest.raises(InputError, match=message):
        describe_encoder(tmp_path / "other.pth")


@pytest.mark.parametrize("name", ["cut.pth", "cut.safetensors"])
@pytest.mark.parametrize("length", [0, 1, 500, 20_000])
def test_a_file_that_was_cut_off_is_refused(narrow, name, length, tmp_path):
    torch.save(narrow, tmp_path / name)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:length])
    with pytest.raises(InputError, match="damaged"):
        describe_encoder(tmp_path / name)
