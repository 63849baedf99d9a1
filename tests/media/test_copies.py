import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from PIL import Image, ImageDraw

import crowdfeel
from benchmarks.templates import made_from
from crowdfeel.learning.recipe import Recipe
from crowdfeel.media.copies import are_copies, copy_groups, signatures_of
from crowdfeel.media.thumbnails import stacked, thumbnail_of
from tests.media.fakes import write_video


def scene(seed, size=(320, 240)):
    """Noise with detail at several scales, as a photograph has."""
    rng = np.random.default_rng(seed)
    layers = (rng.integers(256, size=(side, side, 3), dtype=np.uint8) for side in (3, 6, 12, 48))
    mean = np.mean([Image.fromarray(layer).resize(size) for layer in layers], axis=0)
    return Image.fromarray((2 * mean - 128).clip(0, 255).astype(np.uint8))


def copy_of(image, size=0.4, crops=(0.05,) * 4, quality=70):
    left, top, right, bottom = np.multiply(crops, image.size * 2)
    part = image.crop((left, top, image.width - right, image.height - bottom))
    small = part.resize([round(size * side) for side in part.size])
    small.save(file := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(file)


def small(images):
    return stacked([thumbnail_of(image) for image in images])


SCENES = [scene(seed) for seed in range(30)]


@pytest.mark.parametrize("size", [0.4, 1])
@pytest.mark.parametrize("crops", [(0, 0, 0, 0), (0.05, 0.05, 0.05, 0.05), (0.05, 0, 0, 0.05)])
def test_a_copy_is_known_by_its_original_and_the_other_way(size, crops):
    originals, copies = small(SCENES), small(copy_of(image, size, crops) for image in SCENES)
    for new, known in ((copies, originals), (originals, copies)):
        assert are_copies(new, signatures_of(known[:20])).tolist() == [True] * 20 + [False] * 10


@pytest.mark.parametrize(("originals", "each"), [(1, 2), (2, 1), (2, 25), (30, 3)])
def test_groups_do_not_depend_on_how_much_of_a_set_is_copies(originals, each):
    copies = [
        copy_of(image, 0.4 + k / 50, [0.05 * (k % 2)] * 4)
        for image in SCENES[:originals]
        for k in range(each)
    ]
    assert copy_groups(small(copies)).tolist() == np.arange(originals).repeat(each).tolist()


def test_frames_in_which_something_small_has_moved_are_no_copies():
    frames = [scene(0, (640, 480)) for _ in range(10)]
    for step, frame in enumerate(frames):
        ImageDraw.Draw(frame).circle((100 + 40 * step, 200), 20, "black")
    assert len(set(copy_groups(small(frames)))) == 10


@pytest.mark.parametrize("template", ["words", "posts", "memes", "smileys", "charts"])
def test_pictures_from_one_template_are_told_apart_and_keep_their_copies(template):
    images = made_from(template, SCENES[0], 10)
    originals, copies = small(images), small(map(copy_of, images))
    assert copy_groups(np.concatenate([originals, copies])).tolist() == [*range(10)] * 2
    assert are_copies(originals, signatures_of(originals[:5])).tolist() == [True] * 5 + [False] * 5


def test_a_series_of_unseen_changes_does_not_become_one_picture():
    steps = small(Image.blend(*SCENES[:2], share) for share in np.linspace(0, 0.5, 51))
    assert are_copies(steps[1:2], signatures_of(steps[:1])).all()
    assert np.bincount(copy_groups(steps)).max() < 15


def test_fine_print_that_was_shrunk_by_dropping_pixels_is_mostly_known():
    pages = [scene(seed, (400, 300)) for seed in range(10)]
    for page in pages:
        ImageDraw.Draw(page).text((5, 5), "\n".join(["fine print " * 9] * 20), "black")
    rough = small(page.resize((160, 120), Image.Resampling.NEAREST) for page in pages)
    assert are_copies(rough, signatures_of(small(pages))).sum() >= 7


def test_pictures_that_differ_in_colour_alone_are_no_copies():
    grey = np.asarray(SCENES[0].convert("L"))[..., None] * 0.6 + 50
    tints = [(0, 0, 0), (30, -15, 0), (0, -8, 40), (30, 30, 30)]
    tinted = [Image.fromarray((grey + tint).astype(np.uint8)) for tint in tints]
    flat = [Image.new("RGB", (50, 50), (level,) * 3) for level in (0, 100, 101, 255)]
    assert len(set(copy_groups(small(tinted + flat)))) == 8


def votes_for(folder, images, **options):
    folder.mkdir(exist_ok=True)
    names = [f"{row}.png" for row in range(len(images))]
    for name, image in zip(names, images, strict=True):
        image.save(folder / name)
    table = pd.DataFrame({"image": names, "joy": np.arange(len(names)) % 5, "fear": 2})
    table.to_csv(folder / "votes.csv", index=False)
    return crowdfeel.read_votes(folder / "votes.csv", **options)


def test_folds_keep_copies_together_however_the_vectors_came(tmp_path, tiny_encoder, caplog):
    votes = votes_for(tmp_path / "in", [*SCENES[:8], *map(copy_of, SCENES[:8])])
    recipe, expected = Recipe(encoder=tiny_encoder), [*range(8)] * 2
    # Half of the vectors are cached without a thumbnail, and the second time all are with one.
    list(recipe._encoder(votes).embed(votes.pictures[::2]))
    for _ in range(2):
        assert recipe.examples(votes).groups.tolist() == expected

    def groups_from(table):
        table.to_parquet(file := tmp_path / "vectors.parquet")
        stored = crowdfeel.read_votes(tmp_path / "in" / "votes.csv", media=file)
        return Recipe().examples(stored).groups.tolist()

    table = crowdfeel.embed(tmp_path / "in", tiny_encoder)
    assert groups_from(table) == expected
    assert "no thumbnails" not in caplog.text
    near = [vector + 1e-4 for vector in table["embedding"][:8]]
    old = table.drop(columns="thumbnail").assign(embedding=[*table["embedding"][:8], *near])
    assert len(set(groups_from(old))) <= 8
    assert "no thumbnails" in caplog.text
    with pytest.raises(crowdfeel.InputError, match="'thumbnail' in --media"):
        groups_from(table.assign(thumbnail="cat.jpg"))


def test_exact_copies_stay_together_when_all_pictures_are_copies_of_one(tmp_path, tiny_encoder):
    copies = [copy_of(SCENES[0], 0.5 + k / 20) for k in range(6)]
    recipe = Recipe(encoder=tiny_encoder)
    assert recipe.examples(votes_for(tmp_path / "a", copies * 2)).groups.tolist() == [*range(6)] * 2
    with pytest.raises(crowdfeel.InputError, match="one and the same picture"):
        crowdfeel.compare(votes_for(tmp_path / "b", copies[:1] * 6), ["mean"], encoder=tiny_encoder)


def test_vectors_that_are_read_as_features_keep_their_thumbnails(tmp_path, tiny_encoder):
    votes = votes_for(tmp_path, [*SCENES[:8], *map(copy_of, SCENES[:8])])
    table = crowdfeel.embed([p.source for p in votes.pictures], tiny_encoder).assign(y=range(16))
    for cells, expected in ((table["thumbnail"], [*range(8)] * 2), ("cat.jpg", [*range(16)])):
        rows = table.assign(thumbnail=cells)
        read = crowdfeel.read_rankings(rows, item="item", score="y", features=["embedding"])
        assert Recipe().examples(read).groups.tolist() == expected


def test_without_thumbnails_vectors_tell_copies_and_reports_say_so(
    tmp_path, tiny_encoder, monkeypatch
):
    monkeypatch.setattr("crowdfeel.model.sketches.LEAST_BITS", 1)
    votes = votes_for(tmp_path, SCENES[:20], votes="counts")
    table = crowdfeel.embed([p.source for p in votes.pictures], tiny_encoder)
    table = table.drop(columns="thumbnail")
    vectors = np.random.default_rng(0).normal(size=(20, len(table["embedding"][0]))).astype("f4")
    vectors[10:13] = vectors[:3] + 1e-6
    table.assign(embedding=list(vectors)).to_parquet(file := tmp_path / "old.parquet")
    stored = crowdfeel.read_votes(tmp_path / "votes.csv", media=file, votes="counts")
    crowdfeel.train(stored.take(np.arange(10)), "mean").save(tmp_path / "model")
    model = crowdfeel.load(tmp_path / "model")
    found = crowdfeel.evaluate(model, stored.take(np.arange(10, 20)))
    assert found.trained_on == 3
    assert "no thumbnails" in str(found.verdict)
    assert "without thumbnails" in str(crowdfeel.evaluate(model, votes).verdict)
    assert "no thumbnails" in crowdfeel.compare(stored, ["mean"]).standings[0].protocol.caveat


def test_a_model_of_format_1_keeps_its_sketches():
    folder = Path(__file__).parents[1] / "model" / "format_1" / "pictures-tuned"
    arrays = safetensors.numpy.load_file(next(folder.glob("weights-*")))
    model = crowdfeel.load(folder)
    assert np.array_equal(model.seen.sketches.bits, arrays["sketches/bits_"])
    # This encoder's vectors are so short that the release gave its sketches no reach.
    model.seen = replace(model.seen, sketches=replace(model.seen.sketches, reach=0.01))
    middle = arrays["sketches/middle_"]
    signs = 2.0 * np.unpackbits(arrays["sketches/bits_"], axis=1, count=len(middle)) - 1
    vectors, unknown = middle + signs, np.zeros(len(signs), "u8")
    assert model.has_seen(unknown, vectors, stills=True).all()
    assert not model.has_seen(unknown, vectors).any()


def test_evaluate_and_suggest_know_the_same_copies(tmp_path, tiny_encoder):
    trained = crowdfeel.train(votes_for(tmp_path / "old", SCENES[:8]), "mean", encoder=tiny_encoder)
    trained.save(tmp_path / "model")
    model = crowdfeel.load(tmp_path / "model")
    images = [*map(copy_of, SCENES[:3]), *SCENES[10:14], copy_of(SCENES[10])]
    found = crowdfeel.evaluate(model, votes_for(tmp_path / "new", images))
    assert found.dataset.items.tolist() == [f"{row}.png" for row in range(3, 8)]
    picks = crowdfeel.suggest(tmp_path / "new", 8, model)["item"]
    assert sorted(name[-5] for name in picks) == list("3456")
    assert len(crowdfeel.suggest(tmp_path / "new", 8, encoder=tiny_encoder)) == 7


def test_evaluate_keeps_the_new_moments_of_a_training_video(tmp_path, tiny_encoder):
    write_video(tmp_path / "clip.mp4", np.arange(40) / 10)

    def moments(times):
        table = pd.DataFrame({"video": "clip.mp4", "time": times, "joy": 1, "fear": 2})
        return crowdfeel.read_votes(table, media=tmp_path, time="time")

    model = crowdfeel.train(moments(np.arange(10) * 0.4), "mean", encoder=tiny_encoder)
    assert crowdfeel.evaluate(model, moments([0, 0.01, 0.41, 0.5, 2.1])).trained_on == 1
