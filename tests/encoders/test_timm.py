"""timm's models, as it writes them to the hub. All but the first test need the timm extra."""

import json
import sys

import numpy as np
import pytest
import torch

from crowdfeel import InputError
from crowdfeel.encoders.backbone import load_backbone
from crowdfeel.encoders.pinning import describe_encoder
from crowdfeel.encoders.runtime import open_runtime


def test_without_timm_the_message_names_the_extra(tmp_path, monkeypatch):
    config = {"architecture": "resnet18", "num_classes": 2, "pretrained_cfg": {}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    monkeypatch.setitem(sys.modules, "timm", None)
    with pytest.raises(InputError, match=r'^This needs the .timm. extra.*install "\.\[timm\]"'):
        describe_encoder(tmp_path)


@pytest.mark.parametrize(
    ("architecture", "steps", "grid"),
    [
        ("test_resnet", {"crop_pct": 0.935, "interpolation": "bicubic"}, 5),  # A margin of 11.
        ("test_vit", {"crop_pct": 0.9, "interpolation": "bilinear", "crop_mode": "squash"}, 10),
        ("swin_tiny_patch4_window7_224", {}, 7),  # Its channels come last.
    ],
)
def test_vectors_are_timms_own_also_exported_and_saved(
    architecture, steps, grid, blotches, tmp_path
):
    timm = pytest.importorskip("timm")
    model = timm.create_model(architecture, pretrained_cfg_overlay=steps).eval()
    timm.models._hub.save_for_hf(model, tmp_path, safe_serialization=True)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with torch.no_grad():
        features = model.forward_features(torch.stack([*map(transform, blotches[:2])]))
        expected = torch.nn.functional.normalize(model.forward_head(features, pre_logits=True))

    spec = describe_encoder(tmp_path, "float32")
    pixels = torch.from_numpy(np.stack([*map(spec.preprocessing.pixels, blotches[:2])]))
    backbone = load_backbone(spec)
    maps, vectors = backbone.map_and_vectors(pixels)
    torch.testing.assert_close(vectors, expected)
    assert maps.shape[2:] == (grid, grid)
    assert torch.autograd.grad(vectors[0, 0], maps)[0][0].any()
    torch.testing.assert_close(load_backbone(backbone.save(tmp_path / "tuned"))(pixels), expected)
    if architecture.startswith("test"):  # A full-sized network is slow to export.
        vector, *inner = open_runtime(spec).views(pixels[0].numpy())
        np.testing.assert_allclose(vector, expected[0], atol=1e-5)
        _, maps = model.forward_intermediates(transform(blotches[0])[None])
        tokens = maps[spec.blocks[-1][0] - 1][0].flatten(1).detach()
        exact = torch.nn.functional.layer_norm(tokens.T, tokens.shape[:1], eps=1e-6).mean(0)
        np.testing.assert_allclose(inner[-1], exact, atol=0.02)  # A class token counts too.
