import hashlib
import pickle
import shutil
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from scipy.stats import zscore

from crowdfeel import InputError
from crowdfeel.encoders import runtime
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.export import image_graph
from crowdfeel.encoders.pinning import describe_encoder
from crowdfeel.encoders.pretrained import ImageTower
from crowdfeel.encoders.spec import SIGLIP_2, EncoderSpec, at_precision, viewed_blocks
from crowdfeel.media.picture import Picture
from crowdfeel.vectors.embedding import listed_encoders, open_encoder
from crowdfeel.views import View
from tests.encoders.test_export import ROUNDING, runner
from tests.media.fakes import write_video


@pytest.fixture(scope="module")
def pictures(blotches):
    def picture(number, image):
        image.save(file := BytesIO(), "PNG")
        return Picture(str(number), file.getvalue())

    return [picture(*each) for each in enumerate(blotches)]


@pytest.fixture(scope="module")
def both(checkpoints):
    return open_encoder([checkpoints["resnet"], checkpoints["clip"]], "float32")


def vectors(encoder, pictures, **options):
    return np.array([row.vector for row in encoder.embed(pictures, **options)])


@pytest.mark.parametrize(
    ("depth", "blocks"),
    [(12, [3, 6, 9, 11]), (24, [6, 12, 18, 23]), (4, [1, 2, 3]), (1, []), (0, [])],
)
def test_the_viewed_blocks(depth, blocks):
    assert viewed_blocks(depth) == blocks


@pytest.mark.parametrize(("kind", "channels"), [("clip", 1), ("resnet", 0)])
def test_an_inner_view_is_the_mean_of_a_blocks_normed_tokens(kind, channels, checkpoints, pictures):
    encoder = open_encoder(checkpoints[kind], "float32")
    model = transformers.AutoModel.from_pretrained(checkpoints[kind])
    tower, outputs = getattr(model, "vision_model", model), []
    first = (tower.encoder.layers if kind == "clip" else tower.encoder.stages)[0]
    first.register_forward_hook(lambda _, __, output: outputs.append(output[0].detach().numpy()))
    steps = encoder.spec.preprocessing
    inputs = (steps.pixels(Image.open(BytesIO(pictures[0].source))) - steps.mean) / steps.std
    tower(torch.tensor(inputs).float().permute(2, 0, 1)[None])
    tokens = np.moveaxis(outputs[0], channels, -1).reshape(-1, outputs[0].shape[channels])
    expected = zscore(tokens, axis=1).mean(0)

    assert encoder.views[1:] == (View("block1", len(expected)),)
    found = vectors(encoder, pictures[:1])[0, encoder.pooled_width :]
    np.testing.assert_allclose(found, expected, atol=2e-3)


def test_a_network_that_hides_its_blocks_has_only_the_pooled_view(
    checkpoints, monkeypatch, tmp_path
):
    def refuse(*_):
        raise ValueError("no hidden states")

    monkeypatch.setenv("CROWDFEEL_CACHE", str(tmp_path))
    monkeypatch.setattr(ImageTower, "with_blocks", refuse)
    assert open_encoder(checkpoints["resnet"], None).views == (View("pooled", 24),)


def test_each_encoder_gives_what_it_gives_alone_and_from_the_same_cache(
    both, pictures, monkeypatch
):
    fresh = vectors(both, pictures)
    first, second = (Encoder(spec, inner_views=True) for spec in both.specs)
    unseen = [vectors(encoder.uncached(), pictures) for encoder in (first, second)]
    monkeypatch.delattr(runtime.CpuRuntime, "views")
    a, b = vectors(first, pictures), vectors(second, pictures)
    np.testing.assert_array_equal(np.hstack([a, b]), np.hstack(unseen))
    pooled = np.hstack([a[:, :24], b[:, :20]]) / 2**0.5
    np.testing.assert_array_equal(fresh, np.hstack([pooled, a[:, 24:], b[:, 20:]]), strict=True)
    np.testing.assert_array_equal(vectors(both.pooled_only(), pictures), pooled)
    np.testing.assert_array_equal(vectors(pickle.loads(pickle.dumps(both)), pictures), fresh)
    assert both.views == (
        *(View("pooled", 24), View("pooled", 20, 1)),
        *(View("block1", 16), View("block1", 32, 1)),
    )
    assert both.pooled_only().start(1) is both.start(1)


def test_decoded_images_give_the_vectors_of_their_files(both, pictures, blotches):
    np.testing.assert_array_equal(both.embed_images(blotches[:4]), vectors(both, pictures[:4]))


def test_a_picture_is_hashed_once_for_all_encoders(both, pictures, monkeypatch):
    hashed, digest = [], hashlib.file_digest
    both.start()
    monkeypatch.setattr(hashlib, "file_digest", lambda *given: hashed.append(1) or digest(*given))
    vectors(both.uncached(), pictures, thumbnails=True)
    assert len(hashed) == len(pictures)


def test_rows_stay_together_among_videos_and_bad_files(both, pictures, tmp_path):
    video = write_video(tmp_path / "clip.mp4", [0, 0.1, 1.5, 2])
    inputs = [
        *(Picture("clip", video), Picture("bad", b"no picture"), Picture("late", video, time=1.7)),
        *(pictures[0], Picture("early", video, time=0.05), Picture("past", video, time=90)),
    ]
    list(Encoder(both.specs[0]).embed(inputs, fps=1))  # So that only some are in the cache.
    alone = [Encoder(spec, cached=False).embed(inputs, fps=2) for spec in both.specs]
    rows = list(zip(both.embed(inputs, fps=2, thumbnails=True), *alone, strict=True))
    assert [row.name for row, _, _ in rows[-5:]] == ["bad", "late", "0", "early", "past"]
    for row, a, b in rows:
        assert (row.name, row.time, row.status) == (b.name, b.time, b.status)
        if row.status == "ok":
            np.testing.assert_array_equal(row.vector[:44], np.r_[a.vector, b.vector] / 2**0.5)


def test_an_encoder_without_a_text_tower_has_zeros_for_a_text(both):
    expected = Encoder(both.specs[1]).embed_text(["awe", "fear"]) / 2**0.5
    found = both.embed_text(["awe", "fear"])
    np.testing.assert_array_equal(found, np.hstack([np.zeros((2, 24)), expected]))
    assert Encoder(both.specs[0]).embed_text(["awe"]) is None


def test_one_graph_gives_all_views_of_both(both, pictures, blotches):
    found = np.vstack(list(map(runner(image_graph(both)), blotches)))
    np.testing.assert_allclose(found, vectors(both, pictures), atol=2e-3 + ROUNDING / 20)


def test_each_encoder_takes_the_precision_that_it_has(both):
    specs = [SIGLIP_2, both.spec]
    assert [spec.precision for spec in at_precision(specs, "int8")] == ["int8", "float32"]
    with pytest.raises(InputError, match="has int8"):
        at_precision(both.specs, "int8")


def test_commas_part_names_but_not_a_folders_name(checkpoints, tmp_path):
    folder = shutil.copytree(checkpoints["resnet"], tmp_path / "a,b")
    assert listed_encoders(str(folder)) == [str(folder)]
    assert listed_encoders("x/a, y/b") == ["x/a", "y/b"]
    with pytest.raises(InputError, match="same weights twice"):
        open_encoder([folder, checkpoints["resnet"]], None)


def test_format_1_shares_the_default_encoders_cache_and_keeps_that_of_others(checkpoints):
    def as_in_format_1(spec):
        return EncoderSpec.from_json({k: v for k, v in spec.to_json().items() if k != "blocks"})

    other = describe_encoder(checkpoints["resnet"])
    assert as_in_format_1(SIGLIP_2) == SIGLIP_2
    assert as_in_format_1(other) == replace(other, blocks=())
    assert as_in_format_1(other).key != other.key
