import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

import crowdfeel
from crowdfeel.analysis.covering import Covered
from crowdfeel.analysis.explain import explain, explanations
from crowdfeel.data.dataset import Votes
from crowdfeel.distribution import AutoDistribution, LinearProbe, MeanDistribution, SAMNet
from crowdfeel.encoders.backbone import load_backbone
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.pinning import describe_encoder
from crowdfeel.errors import InputError
from crowdfeel.learning.record import Training
from crowdfeel.media.picture import Picture, Status
from crowdfeel.model.calibration import fit_familiarity
from crowdfeel.model.contents import Prior, SeenItems
from crowdfeel.model.model import Model
from crowdfeel.predictors import Columns, Weighting, chain
from crowdfeel.ranking import RidgeRanker
from crowdfeel.report.explained import write_explanations
from tests.samples import write_pictures

LABELS = ("anger", "sadness", "awe")
TINTS = np.array([(120, -120, -120), (-120, -120, 120), (-120, 120, -120)])
CORNERS = [(0, 0), (0, 1), (1, 0), (1, 1)]


def planted(label, corner, rng, strength=0.6):
    """Grey noise, with a square of the label's colour in one corner."""
    pixels = rng.integers(110, 146, (64, 64, 3), dtype=np.uint8)
    top, left = 4 + 32 * np.array(corner)
    pixels[top : top + 24, left : left + 24] = 128 + strength * TINTS[label]
    return pixels


def picture(pixels, name="planted.png"):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return Picture(name, file.getvalue())


def model_of(estimator, folder):
    """Fit on colours whose votes grow with their strength. A ranker ranks by red."""
    rng, spec = np.random.default_rng(0), describe_encoder(folder, "float32", size=64)
    labels, strengths = np.arange(48) % 3, rng.random(48)
    pixels = np.stack([planted(labels[n], CORNERS[n % 4], rng, strengths[n]) for n in range(48)])
    with torch.no_grad():
        X = load_backbone(spec)(torch.from_numpy(pixels)).numpy()
    ranks = isinstance(estimator, RidgeRanker)
    y = (labels == 0) * strengths if ranks else np.eye(3)[labels] * 8 * strengths[:, None] + 1
    estimator.fit(X, y)
    return Model(
        estimator=estimator,
        encoder=Encoder(spec),
        labels=None if ranks else LABELS,
        scores=("score",) if ranks else None,
        predictor=estimator.predictor_,
        prior=Prior(np.zeros(1), np.array([[y.min()], [y.max()]])),
        familiarity=fit_familiarity(X[:4], np.arange(4)),
        seen=SeenItems(np.arange(0), np.arange(0), estimator.rounding_),
        training=Training(crowdfeel="0", method=estimator.name, items=len(X)),
    )


def samnet():
    return SAMNet(branches=4, hidden=16, slots=5, epochs=20, validation_share=0, learning_rate=3e-3)


def hottest_corner(heat):
    rows, columns = heat.shape
    quarters = heat.reshape(2, rows // 2, 2, columns // 2).sum(axis=(1, 3))
    return np.unravel_index(quarters.argmax(), (2, 2))


@pytest.fixture(scope="module")
def model(tiny_encoder):
    return model_of(samnet(), tiny_encoder)


@pytest.fixture(scope="module")
def tiny_transformer(tmp_path_factory):
    from transformers import ViTConfig, ViTImageProcessorPil, ViTModel

    folder = tmp_path_factory.mktemp("tiny-transformer")
    shape = {"hidden_size": 24, "intermediate_size": 24, "num_attention_heads": 2}
    config = ViTConfig(**shape, num_hidden_layers=2, image_size=64, patch_size=8)
    network, rng = ViTModel(config, add_pooling_layer=False), np.random.default_rng(5)
    for weight in network.parameters():
        if weight.ndim > 1:  # What torch draws from a seed differs between its releases.
            weight.data[:] = torch.from_numpy(rng.normal(0, 0.02, weight.shape))
    network.save_pretrained(folder)
    ViTImageProcessorPil(size={"height": 64, "width": 64}).save_pretrained(folder)
    return folder


@pytest.mark.parametrize("encoder", ["tiny_encoder", "tiny_transformer"])
@pytest.mark.parametrize(
    "estimator", [samnet(), LinearProbe(), AutoDistribution(), RidgeRanker()], ids=lambda e: e.name
)
@pytest.mark.parametrize("maps", ["cover", "grad-cam"])
def test_evidence_planted_in_a_corner_is_found_there(estimator, encoder, maps, request):
    model, rng = model_of(estimator, request.getfixturevalue(encoder)), np.random.default_rng(1)
    pictures = [picture(planted(0, corner, rng)) for corner in CORNERS]
    for corner, explanation in zip(CORNERS, explain(model, pictures, maps=maps), strict=True):
        assert explanation.overall.vote == ("anger" if model.labels else None)
        assert hottest_corner(explanation.overall.map) == corner
        assert len(explanation.branches) == (4 if estimator.name == "samnet" else 0)
        agreeing = [branch for branch in explanation.branches if branch.vote == "anger"]
        assert len(agreeing) >= len(explanation.branches) / 2
        assert all(hottest_corner(branch.map) == corner for branch in agreeing)


def test_maps_are_equations_14_and_15_under_autograd(model):
    pixels = planted(1, (1, 0), np.random.default_rng(2))
    (explanation,) = explain(model, picture(pixels), maps="grad-cam")
    A, vector = load_backbone(model.encoder.spec).map_and_vectors(torch.from_numpy(pixels)[None])
    head = model.estimator
    weights = {name: torch.from_numpy(value) for name, value in head.weights_.items()}
    shares = head._forward(weights, head._inputs().forward(vector), None)[0].exp()
    for branch, p in zip(explanation.branches, shares, strict=True):
        (gradient,) = torch.autograd.grad(p.max().logit(), A, retain_graph=True)
        heat = sum(gradient[0, k].mean() * A[0, k] for k in range(A.shape[1])).relu().detach()
        np.testing.assert_allclose(branch.map, heat / heat.max(), atol=0.03)
        np.testing.assert_allclose(branch.values, p.detach(), atol=1e-5)
        assert branch.vote == LABELS[p.argmax()]
    np.testing.assert_allclose(explanation.overall.values, shares.detach().mean(0), atol=1e-5)


def test_the_image_is_the_part_that_the_encoder_sees(model):
    wide = np.zeros((64, 128, 3), np.uint8)
    wide[:, 32:96] = centre = planted(2, (0, 1), np.random.default_rng(0))
    np.testing.assert_array_equal(explain(model, picture(wide))[0].image, centre)


def test_a_model_that_ignores_the_picture_has_an_empty_map(tiny_encoder):
    shown = picture(planted(0, (0, 0), np.random.default_rng(0)))
    (explanation,) = explain(model_of(MeanDistribution(), tiny_encoder), shown)
    assert not explanation.overall.map.any()


def test_an_unreadable_file_keeps_its_place(model, tmp_path):
    good = picture(planted(0, (0, 0), np.random.default_rng(0)))
    missing, readable = explain(model, [tmp_path / "gone.jpg", good])
    assert (missing.status, missing.overall) == (Status.UNREADABLE, None)
    assert readable.status is Status.OK


def test_true_shares_are_bound_by_file_and_by_label(model, tmp_path, monkeypatch):
    for name in ("a.png", "b.png"):
        Image.new("RGB", (64, 64)).save(tmp_path / name)
    votes = Votes(
        items=np.array(["a"]),
        pictures=[Picture("a", tmp_path / "a.png")],
        labels=("Awe", "Anger", "Sad"),
        counts=np.array([[1.0, 3, 0]]),
    )
    monkeypatch.chdir(tmp_path)
    unjudged, judged = explain(model, ["b.png", "a.png"], votes)
    assert unjudged.truth is None
    assert judged.truth.tolist() == explain(model, votes)[0].truth.tolist() == [0.75, 0, 0.25]
    with pytest.raises(InputError, match="none of these pictures"):
        explain(model, "b.png", votes)


@pytest.mark.parametrize("shape", [(1, 600, 3), (600, 1, 3), (1, 1, 3)])
@pytest.mark.parametrize("resize", [64, (64, 64)])
def test_a_picture_one_pixel_thin_is_explained_and_drawn(model, shape, resize, tmp_path):
    spec = model.encoder.spec
    spec = replace(spec, preprocessing=replace(spec.preprocessing, resize=resize))
    encoder = Encoder(spec)
    encoder._runtimes[0] = model.encoder.start()
    (found,) = explain(replace(model, encoder=encoder), [picture(np.zeros(shape, np.uint8))])
    assert min(found.image.size) == 1
    assert write_explanations([replace(found, branches=())], tmp_path) == {Status.OK: 1}


def test_every_label_is_mapped_from_one_set_of_passes(model, monkeypatch):
    pixels = planted(0, (0, 0), np.random.default_rng(0))
    pixels[36:60, 36:60] = 128 + 0.6 * TINTS[1]
    passes, embed = [], model.encoder.embed_images
    monkeypatch.setattr(
        model.encoder, "embed_images", lambda images: embed(passes.append(1) or i for i in images)
    )
    (found,) = explain(model, picture(pixels), output="Sad")
    assert len(passes) == 44
    assert (found.overall.output, hottest_corner(found.overall.map)) == ("sadness", (1, 1))
    assert hottest_corner(found.overall.effects[0]) == (0, 0)
    assert found.overall.when_covered < found.overall.values[1] - 0.05
    with pytest.raises(InputError, match=r"no 'joy'\. Choose from 'anger'"):
        explain(model, picture(pixels), output="joy")
    with pytest.raises(InputError, match="cover or grad-cam"):
        explain(model, picture(pixels), maps="heat")


class Sums:
    """An encoder whose numbers are the brightness of two places, so that the truth is known."""

    def __init__(self, spec):
        self.spec = spec

    def embed_images(self, images):
        greys = np.array([np.asarray(image.convert("L")) for image in images]) / 255
        return np.stack([greys[:, 8:24, 30:46], greys[:, 44:60, 6:22]], axis=1).mean(axis=(2, 3))


def test_a_map_finds_the_places_that_count_among_others_that_look_alike(model):
    rng = np.random.default_rng(0)
    pixels = np.where(rng.random((64, 64, 1)) < 0.4, 255, 0).repeat(3, axis=2).astype(np.uint8)
    covered = Covered(Image.fromarray(pixels), Sums(model.encoder.spec))
    (effects,) = covered.effects(covered.rows @ [[2], [-1]])
    for side, centre in ((effects, (16, 38)), (-effects, (52, 14))):
        peak = np.unravel_index(side.argmax(), side.shape)
        np.testing.assert_allclose((np.array(peak) + 0.5) * 64 / 28, centre, atol=5)
    assert effects.sum() == pytest.approx(covered.rows[0] @ [2, -1], abs=0.15)


def test_a_blank_canvas_gets_no_heat_and_nothing_is_cached(model, tmp_path, monkeypatch):
    model.encoder.start()
    monkeypatch.setenv("CROWDFEEL_CACHE", str(tmp_path))
    pixels = np.full((64, 64, 3), 128, np.uint8)
    pixels[:32, 32:] = planted(0, (0, 0), np.random.default_rng(0))[:32, :32]
    heat = explain(model, picture(pixels), output="anger")[0].overall.map
    assert heat[:14, 14:].sum() > 0.95 * heat.sum() > 0
    assert not list(tmp_path.iterdir())


def test_a_scale_s_mean_is_mapped(model):
    scale = replace(model, labels=("1", "2", "3"), points=(1.0, 2.0, 3.0))
    shown = picture(planted(2, (1, 0), np.random.default_rng(0)))
    for maps in ("cover", "grad-cam"):
        (found,) = explain(scale, shown, output="mean", maps=maps)
        *shares, mean, _ = found.overall.values
        assert mean == pytest.approx(np.dot(shares, [1, 2, 3]))
        assert (found.overall.vote, hottest_corner(found.overall.map)) == ("3", (1, 0))
        assert (found.labels, len(found.branches)) == (scale.labels, 4)


def test_a_map_is_tested_by_its_leading_colour(tiny_encoder):
    ranker = model_of(RidgeRanker(), tiny_encoder)
    against_red = replace(ranker, predictor=chain(ranker.predictor, Weighting(-np.ones(1))))
    shown = picture(planted(0, (0, 1), np.random.default_rng(0)))
    overall = explain(against_red, shown)[0].overall
    assert not overall.is_raised
    assert overall.when_covered > overall.values[0] + 0.2


def test_idle_places_are_not_shown_as_the_opposite_of_one_that_counts(model):
    rng = np.random.default_rng(0)
    pixels = np.where(rng.random((64, 64, 1)) < 0.4, 255, 0).repeat(3, axis=2).astype(np.uint8)
    covered = Covered(Image.fromarray(pixels), Sums(model.encoder.spec))
    (effects,) = covered.effects(covered.rows[:, [1]])
    assert -effects.clip(max=0).sum() < 0.2 * effects.clip(0).sum()


def test_a_long_stream_is_not_held(model, monkeypatch):
    monkeypatch.setattr("crowdfeel.vectors.inputs.BYTES_AHEAD", 30_000)
    rng, taken = np.random.default_rng(0), []
    stream = explanations(model, (taken.append(n) or planted(0, (0, 0), rng) for n in range(99)))
    assert next(stream).status is Status.OK
    assert len(taken) < 5


def test_grad_cam_holds_the_rest_of_a_row_fixed_and_says_so(model, caplog):
    encoder = Encoder([model.encoder.spec] * 2)
    width = model.encoder.width
    first = chain(Columns(0, width), Weighting(np.full(width, 2**0.5)), model.predictor)
    rows = np.random.default_rng(0).normal(size=(4, 2 * width))
    wider = replace(
        model, encoder=encoder, predictor=first, familiarity=fit_familiarity(rows, np.arange(4))
    )
    shown = picture(planted(0, (1, 0), np.random.default_rng(0)))
    found, expected = (explain(each, shown, maps="grad-cam")[0] for each in (wider, model))
    np.testing.assert_allclose(found.overall.map, expected.overall.map, atol=0.03)
    assert "Grad-CAM follows only" in caplog.text


def test_the_default_maps_need_no_torch(tiny_encoder, tmp_path):
    votes = crowdfeel.read_votes(write_pictures(tmp_path, 12))
    crowdfeel.train(votes, "linear", encoder=tiny_encoder).save(tmp_path / "m")
    script = (
        "import crowdfeel, sys; crowdfeel.explain(crowdfeel.load('m'), 'images/0-0.png'); "
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize("maps", ["cover", "none"])
def test_a_run_that_reads_nothing_keeps_the_earlier_tables(maps, tiny_encoder, tmp_path, run):
    votes = crowdfeel.read_votes(write_pictures(tmp_path, 12))
    crowdfeel.train(votes, "linear", encoder=tiny_encoder).save(tmp_path / "m")
    run(f"explain images/0-0.png --model m --out why --maps {maps}")
    before = {file: file.stat().st_mtime_ns for file in (tmp_path / "why").iterdir()}
    gone = [f"{number}.png" for number in range(9)]
    printed = run(f"explain --model m --out why --maps {maps}", *gone, code=2).err
    assert printed.count("Cannot read") == 5
    assert {file: file.stat().st_mtime_ns for file in (tmp_path / "why").iterdir()} == before
