import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw

import crowdfeel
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
    assert groups_from(table.drop(columns="thumbnail")) == [*range(16)]
    assert "no thumbnails" in caplog.text
    with pytest.raises(crowdfeel.InputError, match="'thumbnail' in --media"):
        groups_from(table.assign(thumbnail="cat.jpg"))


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
