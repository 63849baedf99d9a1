import os
import sys
from pathlib import Path

import pytest

from crowdfeel.media.finding import find_media, is_video
from crowdfeel.media.picture import Picture


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(*names):
    for name in map(Path, names):
        name.parent.mkdir(parents=True, exist_ok=True)
        name.touch()


def found(*paths):
    return [picture.name.replace(os.sep, "/") for picture in find_media(paths)]


def test_a_folder_gives_its_media_in_order_without_junk():
    media = ["in/a.JPG", "in/b/a.JPG", "in/c.mp4", "in/d.png/e.heic"]
    make(*reversed(media), "in/.DS_Store", "in/._a.JPG", "in/__MACOSX/a.JPG", "in/votes.csv")
    assert found("in") == media


def test_files_are_taken_as_given():
    make("notes.txt", "in/a.png")
    paths = ["./gone.jpg", "notes.txt", "notes.txt"]
    assert found(*paths, "./in/") == [*paths, "./in/a.png"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs links, and names of any bytes")
def test_links_are_followed_but_not_in_circles_and_any_name_is_text():
    make(os.fsdecode(b"in/caf\xe9.jpg"), "other/b.jpg")
    Path("in/loop").symlink_to(".")
    Path("in/more").symlink_to("../other")
    assert found("in") == ["in/caf\\xe9.jpg", "in/more/b.jpg"]
    assert all(picture.source.exists() for picture in find_media(["in"]))


def test_a_video_is_told_by_its_file_or_else_its_name():
    assert is_video(Picture("clip", Path("clip.MOV")))
    assert is_video(Picture("upload.mp4", b"..."))
    assert not is_video(Picture("clip.mp4", Path("clip.mp4/001.png")))
