import hashlib
import os
import pickle
from dataclasses import replace
from io import BytesIO
from itertools import count, islice

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from crowdfeel.encoders import cache, streams
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.pinning import describe_encoder
from crowdfeel.encoders.runtime import open_runtime
from crowdfeel.errors import InputError
from crowdfeel.media import reading, video
from crowdfeel.media.picture import Picture
from crowdfeel.media.thumbnails import thumbnail_of
from tests.media.fakes import SPEC, ColourRuntime, colour_of, number_on, write_video


@pytest.fixture(autouse=True)
def runtime(monkeypatch, tmp_path):
    runtime = ColourRuntime()
    monkeypatch.setenv("CROWDFEEL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("crowdfeel.encoders.runtime.open_runtime", lambda spec: runtime)
    return runtime


@pytest.fixture
def passes(monkeypatch):
    """Each time that a video is decoded."""
    calls, decoded = [], video._decoded
    monkeypatch.setattr(video, "_decoded", lambda *a, **k: calls.append(a) or decoded(*a, **k))
    return calls


def plain(red, green=0):
    file = BytesIO()
    Image.new("RGB", (12, 9), (red, green, 0)).save(file, "BMP")
    return Picture(f"red {red}", file.getvalue())


def on_disk(picture, path):
    path.write_bytes(picture.source)
    return replace(picture, source=path)


def embed(pictures, fps=1.0, spec=SPEC, faces=False):
    return list(Encoder(spec, faces).embed(pictures, fps))


def grey_video(path, frames=40):
    """Ten frames a second, each six levels brighter than the last."""
    greys = [np.full((16, 16, 3), 6 * number, np.uint8) for number in range(frames)]
    return Picture(path.name, write_video(path, np.arange(frames) / 10, greys))


def frame_of(row):
    return round(colour_of(row)[1] / 6)


def test_rows_come_in_order_and_a_bad_file_is_a_row(tmp_path):
    bad = [Picture("gone", tmp_path / "gone.jpg"), Picture("text", b"text")]
    pictures = [plain(1), *bad, *map(plain, range(2, 50))]
    rows = embed(pictures)
    assert [row.name for row in rows] == [picture.name for picture in pictures]
    assert [(row.status, row.vector) for row in rows[1:3]] == [("unreadable", None)] * 2
    assert rows[1].problem == "no such file"
    assert [colour_of(row)[0] for row in rows if row.status == "ok"] == list(range(1, 50))
    assert rows[0].digest == hashlib.sha256(pictures[0].source).hexdigest()


def test_a_second_run_does_not_start_the_runtime(monkeypatch, tmp_path):
    first = embed([plain(5)])
    monkeypatch.delattr("crowdfeel.encoders.runtime.open_runtime")
    second = embed([on_disk(plain(5), tmp_path / "moved.bmp")])
    np.testing.assert_array_equal(first[0].vector, second[0].vector)


def test_without_the_cache_nothing_is_written(tmp_path):
    (row,) = Encoder(SPEC, cached=False).embed([plain(5)])
    assert colour_of(row) == (5, 0, 0)
    assert list(tmp_path.iterdir()) == []


def test_identical_bytes_are_embedded_once(runtime):
    reds = [1, 1, 2, 1, *range(3, 40), 2, 1]
    assert [colour_of(row)[0] for row in embed(map(plain, reds))] == reds
    assert len(runtime.seen) == len(set(reds))


def test_an_interrupted_run_resumes(runtime):
    pictures = [plain(red) for red in range(60)]
    rows = Encoder(SPEC).embed(pictures)
    assert len(list(islice(rows, 20))) == 20
    rows.close()
    assert len(embed(pictures)) == len(runtime.seen) == 60


def test_an_endless_input_is_read_only_a_little_ahead():
    numbers = count()
    rows = Encoder(SPEC).embed(plain(n % 256, n // 256) for n in numbers)
    assert len(list(islice(rows, 100))) == 100
    assert next(numbers) <= 100 + streams.JOBS_PER_STREAM * ColourRuntime.streams


@pytest.mark.parametrize("settled", [cache.SETTLED_SECONDS, -1])
def test_an_edit_is_seen_even_if_it_keeps_size_and_date(settled, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "SETTLED_SECONDS", settled)
    picture = on_disk(plain(10), tmp_path / "a.bmp")
    before = picture.source.stat()
    embed([picture])
    while picture.source.stat().st_ctime_ns == before.st_ctime_ns:
        on_disk(plain(20), picture.source)
        os.utime(picture.source, ns=(before.st_atime_ns, before.st_mtime_ns))
        if os.name != "posix":
            break
    assert colour_of(embed([picture])[0])[0] == 20


def test_a_file_edited_while_it_is_read_does_not_poison_the_cache(tmp_path, monkeypatch, runtime):
    picture = on_disk(plain(10), tmp_path / "a.bmp")

    def edit_and_start(spec):
        picture.source.write_bytes(plain(20).source + b"longer")
        return runtime

    monkeypatch.setattr("crowdfeel.encoders.runtime.open_runtime", edit_and_start)
    assert colour_of(embed([picture])[0])[0] == 20
    assert colour_of(embed([plain(10)])[0])[0] == 10


def test_all_that_changes_a_vector_is_in_its_key(runtime):
    face = replace(plain(1), face=(3, 3, 6, 6))
    rows = [
        *embed([plain(1), face]),
        *embed([plain(1)], spec=replace(SPEC, name="moved")),
        *embed([plain(1)], spec=replace(SPEC, revision="2")),
        *embed([plain(1)], spec=replace(SPEC, precision="int8")),
        *embed([face, replace(face, face=(4, 3, 7, 6))], faces=True),
    ]
    assert len(runtime.seen) == 5
    assert len({row.digest for row in rows}) == 1


def test_problems_are_found_without_the_runtime(tmp_path, monkeypatch):
    monkeypatch.delattr("crowdfeel.encoders.runtime.open_runtime")
    clip = grey_video(tmp_path / "clip.mp4")
    pictures = [
        plain(1),
        Picture("cut", plain(1).source[:-50]),
        Picture("gone", tmp_path / "gone.png"),
        replace(clip, time=3.9),
        replace(clip, time=9.0),
        Picture("gone", tmp_path / "gone.mp4", time=1.0),
    ]
    problems = Encoder(SPEC).problems(pictures)
    assert list(problems) == [1, 2, 4, 5]
    assert "past the end" in problems[4]


def test_texts_are_cached_one_by_one(monkeypatch):
    asked = []

    def text_vectors(spec, texts):
        asked.extend(texts)
        return np.eye(4)[[len(text) for text in texts]]

    monkeypatch.setattr("crowdfeel.encoders.text.text_vectors", text_vectors)
    Encoder(SPEC).embed_text(["a", "bb", "a"])
    np.testing.assert_array_equal(Encoder(SPEC).embed_text(["ccc", "a"]), np.eye(4)[[3, 1]])
    Encoder(replace(SPEC, precision="int8")).embed_text(["bb"])
    assert asked == ["a", "bb", "ccc"]
    assert Encoder(replace(SPEC, has_text=False)).embed_text(["a"]) is None


def test_a_running_encoder_can_be_sent_to_another_process(runtime):
    runtime.unpicklable = lambda: None
    encoder = Encoder(SPEC)
    list(encoder.embed([plain(1)]))
    assert pickle.loads(pickle.dumps(encoder)).spec == SPEC


@pytest.mark.parametrize("fps", [0, -1, float("nan"), float("inf")])
def test_a_senseless_rate_is_refused(fps):
    with pytest.raises(InputError, match="fps"):
        Encoder(SPEC).embed([], fps)


def test_a_video_gives_a_row_per_sample_and_is_cached(tmp_path, passes, runtime):
    pictures = [plain(1), grey_video(tmp_path / "clip.mkv"), plain(2)]
    for _ in range(2):
        rows = embed(pictures, fps=2)
        assert [row.time for row in rows] == [None, *np.arange(8) / 2, None]
        assert [frame_of(row) for row in rows[1:-1]] == list(range(0, 40, 5))
    assert len({row.digest for row in rows}) == 10
    assert len(embed(pictures, fps=1)) == 6
    assert (len(passes), len(runtime.seen)) == (1, 10)


def test_a_frame_that_stays_on_screen_is_embedded_once(tmp_path, runtime):
    rows = embed([Picture("slides", write_video(tmp_path / "slides.mkv", [0, 5, 9]))])
    assert [row.time for row in rows] == list(range(10))
    assert [colour_of(row) == colour_of(rows[0]) for row in rows] == [True] * 5 + [False] * 5
    assert sorted(number_on(Image.fromarray(pixels)) for pixels in runtime.seen) == [0, 1, 2]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 39)), max_size=30))
def test_moments_in_any_order_take_one_pass_per_video(tmp_path, passes, wanted):
    clips = [grey_video(tmp_path / "a.mp4"), grey_video(tmp_path / "b.mkv")]
    pictures = [
        plain(0, 6 * frame) if clip == 2 else replace(clips[clip], time=frame / 10)
        for clip, frame in wanted
    ]
    passes.clear()
    rows = embed(iter(pictures), spec=replace(SPEC, revision=str(wanted)))
    assert [(row.name, row.time) for row in rows] == [(p.name, p.time) for p in pictures]
    assert [frame_of(row) for row in rows] == [frame for _, frame in wanted]
    assert len(passes) <= 2


def test_a_moment_outside_its_video_spoils_no_other(tmp_path):
    clip = grey_video(tmp_path / "clip.mp4")
    rows = embed([replace(clip, time=time) for time in (60, 2, float("nan"), -1, 4, 1)])
    assert [row.status == "ok" for row in rows] == [False, True, False, False, True, True]
    assert [row.time for row in embed([clip])] == [0, 1, 2, 3]


def test_a_truncated_video_keeps_its_rows_and_ends_unreadable(tmp_path):
    whole = write_video(tmp_path / "whole.mkv", np.arange(200) / 10).read_bytes()
    for _ in range(2):
        *good, last = embed([Picture("cut.mkv", whole[: len(whole) // 2])])
        assert 5 < len(good) < 15
        assert {row.status for row in good} == {"ok"}
        assert (last.status, last.time, last.vector) == ("unreadable", len(good), None)


def test_a_file_that_is_no_video_is_one_row():
    assert [row.status for row in embed([Picture("a.mp4", b"text")])] == ["unreadable"]


def test_no_face_is_a_row_and_is_cached_too(tmp_path, monkeypatch, runtime):
    def detect(image, near):
        yield [(2, 2, 8, 8)] if image.getpixel((0, 0))[1] > 100 else []

    pictures = [plain(0, 0), plain(0, 200), grey_video(tmp_path / "clip.mp4")]
    for detector in (detect, None):
        monkeypatch.setattr("crowdfeel.media.reading.detect_faces", detector)
        rows = embed(pictures, faces=True)
        assert [row.status for row in rows] == ["no_face", "ok", "no_face", "no_face", "ok", "ok"]
        assert [row.vector is None for row in rows] == [row.status != "ok" for row in rows]


def test_a_real_runtime_gives_a_vector_that_no_companion_changes(tiny_encoder, monkeypatch):
    monkeypatch.setattr("crowdfeel.encoders.runtime.open_runtime", open_runtime)
    spec = describe_encoder(tiny_encoder)
    together = embed([plain(red) for red in range(0, 200, 10)], spec=spec)
    monkeypatch.setattr(cache, "FILE_NAME", "another.sqlite")
    (alone,) = embed([plain(100)], spec=spec)
    np.testing.assert_array_equal(alone.vector, together[10].vector)
    assert np.linalg.norm(alone.vector) == pytest.approx(1, abs=1e-5)
    assert not np.array_equal(alone.vector, together[0].vector)


def test_no_failure_of_one_video_ends_the_batch(tmp_path, monkeypatch):
    def fail(*arguments, **options):
        raise NotImplementedError("an odd pixel format")

    clip = grey_video(tmp_path / "odd.mp4")
    for step in ("_in_srgb", "_turn"):
        with monkeypatch.context() as patch:
            patch.setattr(video, step, fail)
            rows = embed([plain(1), clip, plain(2)])
        assert [row.status for row in rows] == ["ok", "unreadable", "ok"]


@pytest.mark.parametrize(
    ("name", "is_served"),
    [("a.jpg", True), ("a.png", True), ("a.tif", False), ("a.heic", False), ("a.mp4", False)],
)
def test_vectors_of_release_0_1_are_served_only_where_the_pixels_are_the_same(
    name, is_served, tmp_path
):
    file = tmp_path / name
    if name == "a.mp4":
        grey_video(file, frames=1)
    else:
        Image.new("RGB", (16, 16)).save(file)
        file = file.rename(tmp_path / "any format.jpg")
    digest = hashlib.sha256(file.read_bytes()).hexdigest() + "@0.000000" * (name == "a.mp4")
    stored = cache.Cache()
    stored.put(f"image {SPEC.key} decoding 1 whole {digest}", cache.packed(np.full(4, 0.5)))
    stored.close()
    (row,) = embed([Picture(name, file)])
    assert (row.vector == 0.5).all() == is_served


@pytest.mark.parametrize("embedded_before", [0, 30, 70])
def test_each_still_gets_its_own_thumbnail_from_one_decoding(embedded_before, monkeypatch):
    pictures = [plain(3 * number) for number in range(70)]
    embed(pictures[:embedded_before])
    expected = [thumbnail_of(reading.read_picture(picture)) for picture in pictures]
    decoded, decode = [], reading.open_image
    monkeypatch.setattr(reading, "open_image", lambda *a: decoded.append(a) or decode(*a))
    for _ in range(2):
        rows = Encoder(SPEC).embed([*pictures, Picture("junk", b""), pictures[0]], thumbnails=True)
        assert [row.thumbnail for row in rows] == [*expected, None, expected[0]]
        assert len(decoded) == len(pictures)
