import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from io import BytesIO, StringIO

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageSequence

import crowdfeel
from crowdfeel import InputError
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.results import print_csv
from crowdfeel.vectors import batches, inputs
from tests.samples import LABELS, feature_votes, write_pictures

RGBA = np.random.default_rng(0).integers(0, 256, (5, 40, 50, 4), np.uint8)
RGB, GREY = RGBA[..., :3], RGBA[..., 0]


@pytest.fixture(scope="module")
def model(tiny_encoder, tmp_path_factory):
    votes = crowdfeel.read_votes(write_pictures(tmp_path_factory.mktemp("pictures")))
    return crowdfeel.train(votes, "linear", encoder=tiny_encoder)


def saved(stack, folder):
    files = [folder / f"{number}.png" for number in range(len(stack))]
    for pixels, file in zip(stack, files, strict=True):
        Image.fromarray(pixels).save(file)
    return files


@pytest.mark.parametrize("stack", [RGB, RGBA, GREY], ids=["RGB", "RGBA", "grey"])
def test_an_array_gives_what_its_file_does(model, stack, tmp_path):
    expected = model.predict(saved(stack, tmp_path))[LABELS].to_numpy()
    assert len(np.unique(expected, axis=0)) == 5
    with_channels = stack.reshape(5, 40, 50, -1)
    for given in (stack, list(stack), with_channels, stack / 255, [stack[0], with_channels[1:]]):
        found = model.predict(given)
        assert list(found["item"]) == list("12345")
        np.testing.assert_array_equal(found[LABELS], expected)
    np.testing.assert_allclose(model.predict(stack[0])[LABELS], expected[:1], atol=1e-6)


def test_bytes_and_open_files_give_what_the_path_does(model, tmp_path):
    (file,) = saved(RGB[:1], tmp_path)
    (written := BytesIO()).write(content := file.read_bytes())
    with file.open("rb") as opened:
        found = model.predict([file, content, bytearray(content), written, opened, b"no picture"])
    assert list(found["item"]) == [str(file), "2", "3", "4", str(file), "6"]
    assert list(found["status"]) == ["ok"] * 5 + ["unreadable"]
    np.testing.assert_allclose(found[LABELS][:5], found[LABELS].iloc[[0] * 5], atol=1e-6)
    assert list(model.predict(np.array([str(file)]))["item"]) == [str(file)]


def test_an_opened_photo_is_turned_upright_once(model, tmp_path):
    (exif := Image.Exif())[274] = 6
    Image.fromarray(RGB[0]).save(file := tmp_path / "turned.jpg", exif=exif)
    with Image.open(file) as image:
        found = model.predict([file, image, image.transpose(Image.Transpose.ROTATE_270)])
    np.testing.assert_allclose(found[LABELS], found[LABELS].iloc[[0] * 3], atol=1e-6)


def test_embed_explain_and_suggest_take_the_same(model, tiny_encoder, tmp_path):
    (file,) = saved(RGB[:1], tmp_path)

    def given():
        return [RGB[1:3], file.read_bytes(), BytesIO(file.read_bytes())]

    vectors = crowdfeel.embed([*given(), RGB[0]], tiny_encoder)["embedding"]
    np.testing.assert_array_equal(vectors[2], vectors[4])
    explained = crowdfeel.explain(model, given())
    shares = [each.overall.values for each in explained]
    np.testing.assert_allclose(shares, model.predict(given())[LABELS], atol=1e-6)
    assert sorted(crowdfeel.suggest(given(), 4, model)["item"]) == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (RGB[0].transpose(2, 0, 1), r"transpose\(1, 2, 0\)"),
        (RGB.transpose(0, 3, 1, 2), r"shape \(5, 3, 40, 50\)"),
        (RGBA[0, ..., :2], r"shape \(40, 50, 2\)"),
        (RGB[0, 0, 0], r"shape \(3,\)"),
        (RGB[:0], r"shape \(0, 40, 50, 3\)"),
        (RGB.astype(float), "float64, from 0 to 255"),
        (RGB / 127.5 - 1, "from -1 to 1"),
        (RGB * np.nan, "from nan"),
        (RGB.astype(np.int64), "int64"),
        (StringIO("text"), 'mode "rb"'),
        ([[1, 2]], "got a list"),
        ({"image": RGB[0], "label": 1}, "got a dict"),
        ({"bytes": [b"one", b"two"]}, 'a list under "bytes"'),
        (iter([]), "no inputs"),
    ],
)
def test_what_is_no_picture_is_refused_by_name(model, given, message):
    with pytest.raises(InputError, match=message):
        model.predict(given)


def reused_buffer(files):
    buffer = np.empty_like(RGB[0])
    for buffer[:] in RGB:
        yield buffer


def closing_files(files):
    for file in files:
        with file.open("rb") as opened:
            yield opened


def pages_of_a_tiff(files):
    first, *others = map(Image.fromarray, RGB)
    first.save(file := BytesIO(), "TIFF", save_all=True, append_images=others)
    return ImageSequence.Iterator(Image.open(file))


def reused_table(files):
    table = pd.DataFrame({"image": [""]})
    for table.loc[0, "image"] in map(str, files):
        yield table


@pytest.mark.parametrize("stream", [reused_buffer, closing_files, pages_of_a_tiff, reused_table])
def test_each_input_is_taken_as_it_is_when_yielded(model, tiny_encoder, stream, tmp_path):
    files = saved(RGB, tmp_path)
    expected = model.predict(files)[LABELS]
    np.testing.assert_array_equal(model.predict(stream(files))[LABELS], expected)
    explained = [each.overall.values for each in crowdfeel.explain(model, stream(files))]
    np.testing.assert_allclose(explained, expected, atol=1e-6)
    assert crowdfeel.embed(stream(files), tiny_encoder)["digest"].nunique() == 5
    assert len(crowdfeel.suggest(stream(files), 5, model)) == 5


def test_a_reused_table_of_features_is_taken_as_it_is_when_yielded():
    votes = feature_votes(30)
    of_rows = crowdfeel.train(votes, "linear", calibrate=False)

    def rows():
        table = votes.features[:1].copy()
        for table.iloc[0] in votes.features.to_numpy():
            yield table

    found, expected = of_rows.predict(rows()), of_rows.predict(votes.features)
    np.testing.assert_allclose(found[of_rows.outputs], expected[of_rows.outputs], atol=1e-6)


def test_a_long_stream_is_answered_before_its_end(model, monkeypatch):
    monkeypatch.setattr(inputs, "BYTES_AHEAD", 3 * RGB[0].nbytes)
    monkeypatch.setattr(batches, "PICTURES_AT_ONCE", 8)
    frames = (RGB[number % 5] for number in range(3000))
    with closing(model.stream(frames)) as parts:
        first = next(parts)
    assert list(first["item"]) == list("12345678")
    np.testing.assert_allclose(first[LABELS][3:], model.predict(RGB[[3, 4, 0, 1, 2]])[LABELS], 1e-5)
    assert sum(1 for _ in frames) > 1500


def test_a_jpeg_that_is_not_loaded_gives_what_its_path_does(model, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (900, 1000, 3), np.uint8)
    Image.fromarray(pixels).save(file := tmp_path / "large.jpg")

    def shares(given):
        return model.predict(given)[LABELS].to_numpy()

    with Image.open(file) as image:
        np.testing.assert_array_equal(shares(image), shares(file))
        assert np.asarray(image).shape == pixels.shape
        image.paste("red", (0, 0, 500, 500))
        np.testing.assert_array_equal(shares(image), shares(np.asarray(image)))
    with Image.open(file) as image:
        image.draft("L", None)
        np.testing.assert_array_equal(shares(image), shares(np.asarray(image)))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "gif"])
def test_a_closed_pillow_image_is_refused_by_name(model, suffix, tmp_path):
    Image.fromarray(RGB[0]).save(file := tmp_path / f"photo.{suffix}")
    with Image.open(file) as unread, Image.open(file) as loaded:
        loaded.load()
    with pytest.raises(InputError, match=rf"photo\.{suffix} was closed"):
        model.predict(unread)
    assert list(model.predict(loaded)["status"]) == ["ok"]
    loaded.close()
    with pytest.raises(InputError, match=rf"photo\.{suffix} cannot be read"):
        model.predict(loaded)


def test_an_opened_tiff_is_not_compressed_again(model, tmp_path):
    Image.fromarray(RGB[0]).save(file := tmp_path / "lossy.tif", compression="jpeg", quality=95)
    with Image.open(file) as image:
        np.testing.assert_array_equal(model.predict(image)[LABELS], model.predict(file)[LABELS])


def test_a_hugging_face_cell_is_one_picture(model, tmp_path):
    (file,) = saved(RGB[:1], tmp_path)
    cell = {"bytes": file.read_bytes(), "path": "x.png"}
    assert list(model.predict(cell)["item"]) == ["x.png"]
    found = model.predict([file, cell, cell | {"path": None}, {"bytes": None, "path": str(file)}])
    assert list(found["item"]) == [str(file), "x.png", "3", str(file)]
    np.testing.assert_allclose(found[LABELS], found[LABELS].iloc[[0] * 4], atol=1e-6)


def test_a_closed_file_and_an_array_of_features_are_refused(model):
    (closed := BytesIO()).close()
    with pytest.raises(InputError, match="Keep it open"):
        model.predict(closed)
    of_rows = crowdfeel.train(feature_votes(30), "linear", calibrate=False)
    with pytest.raises(InputError, match=r"'x0'.*DataFrame"):
        of_rows.predict(np.full((2, len(of_rows.features)), 7.5))


@pytest.mark.parametrize("name", ['a, "b"\n.png', "=1+1.png", "a\rb.png", " a.png"])
def test_the_command_prints_the_table_of_python(model, name, run, tmp_path):
    model.save(tmp_path / "model")
    saved(RGB[:1], tmp_path)[0].rename(tmp_path / name)
    printed = run("predict --model model --uncertainty", name, "missing.png")
    table = model.predict([name, "missing.png"], uncertainty=True)
    print_csv([table], expected := StringIO())
    assert printed.out == expected.getvalue()
    assert "1 of 2 rows have the status unreadable" in printed.err


@pytest.mark.parametrize("cached", [True, False])
def test_threads_share_one_model(model, cached, tmp_path):
    model.save(tmp_path / "model")
    shared, start = crowdfeel.load(tmp_path / "model"), threading.Barrier(8)
    shared.encoder = Encoder(shared.encoder.spec, cached=cached)
    pictures = np.random.default_rng(cached + 1).integers(0, 256, (12, 20, 20, 3), np.uint8)

    def work(turn):
        start.wait()
        return shared.predict(np.roll(pictures, turn, axis=0), uncertainty=True)

    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(work, range(8)))
    shared.encoder = Encoder(shared.encoder.spec, cached=False)
    for turn, table in enumerate(found):
        alone = shared.predict(np.roll(pictures, turn, axis=0), uncertainty=True)
        pd.testing.assert_frame_equal(table, alone)
