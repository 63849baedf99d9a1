import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from torch.nn.functional import normalize

from crowdfeel import InputError
from crowdfeel.encoders.backbone import load_backbone
from crowdfeel.encoders.pinning import describe_encoder
from crowdfeel.encoders.text import text_vectors

AS_DOCUMENTED = {
    "clip": lambda model, x: model.get_image_features(x).pooler_output,
    "siglip": lambda model, x: model.get_image_features(x).pooler_output,
    "siglip-classifier": lambda model, x: model.vision_model(x).pooler_output,
    "vit-classifier": lambda model, x: model(x).last_hidden_state[:, 0],
    "dinov2": lambda model, x: model(x).pooler_output,
    "resnet": lambda model, x: model(x).pooler_output.flatten(1),
}
every_kind = pytest.mark.parametrize("kind", AS_DOCUMENTED)


def batch(backbone, images):
    return torch.from_numpy(np.stack([backbone.spec.preprocessing.pixels(x) for x in images]))


@every_kind
def test_vectors_are_those_of_transformers(kind, checkpoints, blotches):
    model = transformers.AutoModel.from_pretrained(checkpoints[kind])
    processor = transformers.AutoImageProcessor.from_pretrained(checkpoints[kind], backend="pil")
    expected = AS_DOCUMENTED[kind](model, processor(blotches, return_tensors="pt").pixel_values)
    backbone = load_backbone(describe_encoder(checkpoints[kind]))
    assert backbone.spec.width == expected.shape[1]
    vectors = backbone(batch(backbone, blotches))
    torch.testing.assert_close(vectors, normalize(expected), atol=1e-4, rtol=0)


@every_kind
@pytest.mark.parametrize("size", [32, 48])
def test_every_place_of_the_last_map_has_a_gradient(kind, size, checkpoints, blotches):
    backbone = load_backbone(describe_encoder(checkpoints[kind], size=size)).requires_grad_(False)
    pixels = batch(backbone, blotches[:3])
    maps, vectors = backbone.map_and_vectors(pixels)
    torch.testing.assert_close(vectors, backbone(pixels))
    assert maps.shape == (3, 24 if kind == "resnet" else 32, size // 8, size // 8)
    (gradient,) = torch.autograd.grad(vectors[:, :5].sum(), maps)
    assert gradient.abs().sum(1).all()


@every_kind
def test_the_map_lies_as_the_picture_does_and_comes_late(kind, checkpoints):
    backbone = load_backbone(describe_encoder(checkpoints[kind]))
    pixels = torch.full((2, 32, 32, 3), 128)
    pixels[1, :8, 24:] = torch.tensor([255, 0, 0])
    maps, _ = backbone.map_and_vectors(pixels)
    change = (maps[1] - maps[0]).norm(dim=0)
    assert change[:2, 3].max() == change.max()
    assert change[1, 2] > 0  # In the first layer, a patch knows nothing of its neighbours.


@every_kind
def test_a_tuned_backbone_is_saved_whole(kind, checkpoints, blotches, tmp_path):
    original = describe_encoder(checkpoints[kind], size=40)
    backbone = load_backbone(original)
    pixels = batch(backbone, blotches)
    backbone(pixels)[:, :5].sum().backward()
    torch.optim.Adam(backbone.parameters(), 1e-2).step()
    spec = backbone.save(tmp_path / "tuned")
    assert describe_encoder(tmp_path / "tuned") == spec
    assert not spec.has_text

    moved = replace(spec, name=str((tmp_path / "tuned").rename(tmp_path / "moved")))
    torch.testing.assert_close(load_backbone(moved)(pixels), backbone(pixels))
    assert not torch.allclose(load_backbone(original)(pixels), backbone(pixels), atol=1e-3)


def test_missing_weights_are_not_made_up(checkpoints, tmp_path):
    folder = shutil.copytree(checkpoints["dinov2"], tmp_path / "encoder")
    weights = load_file(checkpoints["dinov2"] / "model.safetensors")
    del weights["layernorm.weight"]
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(InputError, match=r"lacks the weights 'layernorm\.weight'"):
        describe_encoder(folder)


def test_a_size_that_the_network_cannot_take_is_refused(checkpoints):
    with pytest.raises(InputError, match="4 x 4"):
        load_backbone(describe_encoder(checkpoints["clip"], size=4))


def test_texts_lie_where_the_model_puts_them(checkpoints):
    texts = ["awe", "Joy", "far too long to fit in", *"abcdefg"]
    model = transformers.AutoModel.from_pretrained(checkpoints["clip"])
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoints["clip"])
    vectors = text_vectors(describe_encoder(checkpoints["clip"]), texts)
    for text, vector in zip(texts, vectors, strict=True):
        tokens = tokenizer(text, truncation=True, max_length=12, return_tensors="pt")
        expected = normalize(model.get_text_features(**tokens).pooler_output)[0]
        np.testing.assert_allclose(vector, expected.detach(), atol=1e-5)


@every_kind
def test_text_needs_a_tower_and_a_tokenizer(kind, checkpoints):
    assert describe_encoder(checkpoints[kind]).has_text == (kind == "clip")


def test_devices_such_as_mps_get_no_tensor_with_its_channels_last(checkpoints):
    backbone, layouts = load_backbone(describe_encoder(checkpoints["resnet"])).to("meta"), []
    for module in backbone.modules():
        if isinstance(module, torch.nn.BatchNorm2d | torch.nn.Conv2d):
            module.register_forward_pre_hook(lambda _, x: layouts.append(x[0].is_contiguous()))
    backbone(torch.zeros(2, 32, 32, 3))
    assert set(layouts) == {True}
