from contextlib import closing

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdfeel.media.picture import Picture
from crowdfeel.media.reading import read_picture
from crowdfeel.media.sources import UnreadableError
from crowdfeel.media.video import Frame, Video, duration
from tests.media.fakes import number_on, numbered, write_video

TENTHS = np.arange(100) / 10
KINDS = [
    ("mp4", "libx264"),
    ("mov", "libx264"),
    ("mkv", "libx264"),
    ("webm", "libvpx"),
    ("ts", "libx264"),
    ("flv", "libx264"),
    ("avi", "mpeg4"),
    ("avi", "libx264"),
    ("wmv", "wmv2"),
]


def numbers_at(source, times):
    with closing(Video(source)) as video:
        return [number_on(video.frame_at(time).image()) for time in times]


def played(source, fps=10):
    """The frames' numbers up to the end, and the damage that ended them, if any."""
    numbers = []
    with closing(Video(source)) as video:
        while True:
            time = len(numbers) / fps
            try:
                frame = video.frame_at(time)
            except UnreadableError as error:
                return numbers, str(error)
            if video.end is not None and time >= video.end:
                return numbers, None
            numbers.append(number_on(frame.image()))


@pytest.mark.parametrize(("suffix", "codec"), KINDS)
def test_every_container_plays_and_seeks_to_the_same_frames(suffix, codec, tmp_path):
    file = write_video(tmp_path / f"clip.{suffix}", TENTHS, codec=codec)
    assert played(file) == (list(range(100)), None)
    assert duration(file) == pytest.approx(10, abs=0.11)
    for number in (59, 60, 61, 75, 99):
        assert numbers_at(file, [number / 10]) == [number]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "flv"])
def test_time_counts_from_the_start_whatever_the_clock_says(suffix, tmp_path):
    file = write_video(tmp_path / f"late.{suffix}", 100 + TENTHS)
    assert played(file) == (list(range(100)), None)
    assert numbers_at(file, [7.25]) == [72]
    assert duration(file) == pytest.approx(10, abs=0.21)


@settings(max_examples=15)
@given(
    st.lists(st.integers(10, 3000), min_size=1, max_size=25),
    st.lists(st.floats(0, 1), min_size=1, max_size=5),
    st.sampled_from(["mp4", "mkv"]),
)
def test_a_variable_rate_gives_the_frame_on_screen(tmp_path_factory, gaps, shares, suffix):
    starts = np.cumsum([0, *gaps]) / 1000
    file = write_video(tmp_path_factory.mktemp("video") / f"clip.{suffix}", starts)
    times = np.round(np.array(shares) * starts[-1], 3) + 0.0002
    assert numbers_at(file, times) == list(np.searchsorted(starts, times + 0.001) - 1)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_sound_that_outlasts_the_pictures_is_no_damage(suffix, tmp_path):
    file = write_video(tmp_path / f"clip.{suffix}", TENTHS[:20], sound=(0, 5))
    assert played(file) == (list(range(20)), None)
    assert duration(file) == pytest.approx(2, abs=0.11)


def test_sound_that_starts_first_sets_the_clock_as_in_a_player(tmp_path):
    file = write_video(tmp_path / "clip.mkv", 3 + TENTHS[:20], sound=(1, 5))
    first, later = numbers_at(file, [0, 3.05])
    assert first == 0
    assert later in (9, 10)


def test_joined_recordings_play_one_after_the_other(tmp_path):
    part = write_video(tmp_path / "part.ts", TENTHS[:30]).read_bytes()
    assert played(part + part) == (2 * list(range(30)), None)


def test_a_recording_that_never_wrote_its_length_has_one(tmp_path):
    file = write_video(tmp_path / "live.webm", TENTHS, codec="libvpx", options={"live": "1"})
    assert duration(file) == pytest.approx(10, abs=0.11)
    assert numbers_at(file, [8]) == [80]


def test_a_wild_jump_of_the_clock_is_not_waited_out(tmp_path):
    file = write_video(tmp_path / "clip.mkv", [0, 0.1, 10**6, 10**6 + 0.1])
    assert played(file) == ([0, 1, 2, 3], None)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
def test_a_rotated_or_mirrored_video_is_upright(degrees, mirrored, tmp_path):
    stored = np.rot90(np.fliplr(numbered(77)) if mirrored else numbered(77), -degrees // 90)
    file = write_video(tmp_path / "phone.mp4", [0], [stored.copy()], turn=(degrees, mirrored))
    image = read_picture(Picture("phone", file))
    assert (image.size, number_on(image)) == ((64, 32), 77)


def test_pixels_are_made_square_and_a_large_frame_is_reduced():
    frame = Frame(0, 1, av.VideoFrame.from_ndarray(numbered(77), "rgb24"), pixel_aspect=1.5)
    assert frame.image().size == frame.image(at_least=17).size == (96, 32)
    assert frame.image(at_least=16).size == (48, 16)
    assert number_on(frame.image(at_least=16)) == 77


def test_colours_follow_the_declared_standard():
    red = av.VideoFrame.from_ndarray(np.full((16, 16, 3), (200, 40, 40), np.uint8), "rgb24")
    stored = red.reformat(format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG")
    assert Frame(0, 1, stored).image().getpixel((8, 8)) == pytest.approx((200, 40, 40), abs=3)


@pytest.mark.parametrize("share", [0.65, 0.72, 0.8])
@pytest.mark.parametrize(("suffix", "codec"), [*KINDS[:4], *KINDS[5:7]])
def test_a_truncated_video_gives_true_frames_and_then_says_so(suffix, codec, share, tmp_path):
    options = {"movflags": "faststart"} if suffix in ("mp4", "mov") else None
    file = write_video(tmp_path / f"clip.{suffix}", TENTHS, codec=codec, options=options)
    numbers, damage = played(file.read_bytes()[: int(share * file.stat().st_size)])
    assert "cut off" in damage
    assert 0 < len(numbers) < 100
    assert numbers == list(range(len(numbers)))


def test_a_title_in_an_old_code_page_is_no_damage(tmp_path):
    file = write_video(tmp_path / "clip.mkv", TENTHS[:3])
    assert b"Lavf" in (data := file.read_bytes())
    assert played(data.replace(b"Lavf", "Café".encode("cp1252"))) == ([0, 1, 2], None)


def test_what_is_no_video_says_so(tmp_path):
    clip = write_video(tmp_path / "clip.mp4", TENTHS)
    playlist = f"ffconcat version 1.0\nfile {clip.name}\n".encode()
    for source in (tmp_path / "gone.mp4", b"", b"text", clip.read_bytes()[:2000], playlist):
        with pytest.raises(UnreadableError):
            duration(source)
        assert played(source)[0] == []


@given(st.sampled_from(["mp4", "mkv"]), st.integers(0, 10**5), st.binary(min_size=1, max_size=16))
def test_any_damage_gives_a_frame_or_a_reason(tmp_path_factory, suffix, place, damage):
    clip = tmp_path_factory.mktemp("video") / f"clip.{suffix}"
    file = bytearray(write_video(clip, TENTHS[:10]).read_bytes())
    place %= len(file)
    file[place : place + len(damage)] = damage
    try:
        assert read_picture(Picture(clip.name, bytes(file), time=0.5)).mode == "RGB"
    except UnreadableError as error:
        assert str(error)


@pytest.mark.parametrize("name", ["again.mkv", "bird.mkv"])
def test_a_frame_count_that_is_too_high_is_no_damage(name, real_data):
    numbers, damage = played(real_data / "videos" / name, fps=5)
    assert damage is None
    assert len(numbers) == pytest.approx(5 * duration(real_data / "videos" / name), abs=1)
