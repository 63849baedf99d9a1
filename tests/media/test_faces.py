import json
import math
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from crowdfeel.media import faces, reading
from crowdfeel.media.faces import Follower, NoFaceError, centre, crop_face, side, square
from crowdfeel.media.picture import Picture
from crowdfeel.media.reading import Clip, read_picture
from tests.media.fakes import write_video

RED, GREEN = (255, 0, 0), (0, 255, 0)


def scene(*people):
    """Coloured squares on black stand for faces: (colour, centre's x, side) for each."""
    image = Image.new("RGB", (240, 80))
    for colour, x, width in people:
        image.paste(colour, tuple(map(round, square((x, 40), width))))
    return image


def detect_squares(image, near=None):
    blobs, _ = ndimage.label(np.asarray(image).max(axis=2) > 128)
    yield [(x.start, y.start, x.stop, y.stop) for y, x in ndimage.find_objects(blobs)]


def followed(*scenes):
    follower = Follower(detect_squares)
    return [face and centre(face)[0] for face in map(follower.step, scenes)]


def colour_in(crop):
    return tuple(255 * (np.array(crop.getpixel((crop.width // 2, crop.height // 2))) > 128))


def test_a_crop_is_a_square_around_the_landmarks_even_at_the_edge():
    crop = crop_face(Image.new("RGB", (200, 200), RED), (0, 40, 80, 160))
    assert crop.size == (140, 140)
    assert crop.getbbox() == (30, 0, 140, 140)


@pytest.mark.parametrize(
    "face", [None, (5, 5, 5, 5), (300, 0, 340, 40), (0, 0, math.nan, 9), (-1e6, -1e6, 1e6, 1e6)]
)
def test_landmarks_that_bound_nothing_in_the_picture_are_no_face(face):
    with pytest.raises(NoFaceError):
        crop_face(scene(), face)


def test_landmarks_need_no_detector_and_count_only_on_request(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "detect_faces", None)
    scene((RED, 50, 20), (GREEN, 150, 40)).save(tmp_path / "two.png")
    picture = Picture("two", tmp_path / "two.png", face=square((50, 40), 20))
    assert colour_in(read_picture(picture, faces=True, at_least=8)) == RED
    assert read_picture(picture, faces=False).size == (240, 80)


def test_the_largest_face_is_chosen_and_kept_when_another_outgrows_it():
    scenes = [scene((RED, 50 + 10 * n, 30), (GREEN, 180, 20 + 8 * n)) for n in range(5)]
    assert followed(*scenes) == [50, 60, 70, 80, 90]


def test_a_face_that_hides_for_a_moment_is_not_replaced():
    both, other = scene((RED, 50, 30), (GREEN, 180, 24)), scene((GREEN, 180, 24))
    assert followed(both, other, both, other, other, both) == [50, None, 50, None, None, 50]


def test_a_face_that_has_left_is_replaced():
    scenes = [scene((RED, 50, 30)), *[scene((GREEN, 180, 24))] * (faces.PATIENCE + 1)]
    assert followed(scene(), *scenes) == [None, 50, *[None] * faces.PATIENCE, 180]


def test_a_face_of_another_size_in_the_same_place_is_another_face():
    assert followed(scene((RED, 50, 40)), scene((GREEN, 50, 16))) == [50, None]


def test_a_frame_gets_the_same_crop_whichever_others_are_asked_for(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "detect_faces", detect_squares)
    scenes = [scene((RED, 30 + n, 30), (GREEN, 190, 16 + n // 2)) for n in range(80)]
    file = write_video(tmp_path / "two.mp4", np.arange(80) / 10, list(map(np.asarray, scenes)))
    clip = Clip(file, faces=True, at_least=None)
    assert colour_in(clip.at(6, face=square((190, 40), 40))) == GREEN
    crops = {tenth: clip.at(tenth / 10) for tenth in range(0, 80, 3)}
    clip.close()
    assert {colour_in(crop) for crop in crops.values()} == {RED}
    for tenth in (3, 60, 78):
        assert read_picture(Picture("two", file, tenth / 10), faces=True) == crops[tenth]


@pytest.fixture
def detect():
    pytest.importorskip("dlib")
    return reading.detect_faces


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (320, 240)])
def test_the_detector_finds_nothing_in_a_blank_picture_of_any_shape(detect, size):
    assert Follower(detect).find(Image.new("RGB", size, "grey")) is None


def test_the_detector_frames_a_face_as_its_landmarks_do(detect, real_data):
    offsets, sizes = [], []
    for file in sorted((real_data / "afew_va" / "clips").glob("*/*.png")):
        frames = json.loads((file.parent / f"{file.parent.name}.json").read_text())["frames"]
        points = np.array(frames[file.stem]["landmarks"])
        marked = (*points.min(axis=0), *points.max(axis=0))
        if found := Follower(detect).find(Image.open(file).convert("RGB")):
            offsets.append(np.subtract(centre(found), centre(marked)) / side(marked))
            sizes.append(side(found) / side(marked))
    assert len(sizes) >= 10
    across, down = np.median(offsets, axis=0)
    assert abs(across) < 0.2  # These heads are all turned, and the detector centres on the nose.
    assert abs(down) < 0.07
    assert np.median(sizes) == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize("name", ["again.mkv", "bird.mkv", "expressions.mp4"])
def test_the_detector_follows_real_faces(detect, name, real_data):
    clip = Clip(real_data / "videos" / name, faces=True, at_least=None)
    widths = []
    for time in np.arange(10) / 5:
        with suppress(NoFaceError):  # A hand passes in front of one of them.
            widths.append(clip.at(time).width)
    clip.close()
    assert len(widths) >= 7
    assert max(widths) < 1.5 * min(widths)
