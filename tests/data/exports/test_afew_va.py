import json

import pytest

from crowdfeel import read_rankings
from crowdfeel.errors import InputError

LANDMARKS = [[10, 20], [30, 25.5], [15, 60]]


def write_clip(folder, arousals, actor="Ada"):
    frames = {
        f"{number:05}": {"arousal": arousal, "valence": -arousal, "landmarks": LANDMARKS}
        for number, arousal in arousals.items()
    }
    folder.mkdir(parents=True, exist_ok=True)
    clip = {"video_id": folder.name, "actor": actor, "frames": frames}
    (folder / f"{folder.name}.json").write_text(json.dumps(clip))


@pytest.fixture
def clips(tmp_path):
    write_clip(tmp_path / "01" / "001", {10: 3, 2: 1})
    write_clip(tmp_path / "02" / "051", {0: 5})
    write_clip(tmp_path / "__MACOSX" / "001", {0: 9})
    (tmp_path / "notes.json").write_text("[]")
    return tmp_path


def test_every_labelled_frame_is_an_item_with_its_face_even_if_its_file_is_missing(clips):
    read = read_rankings(clips, score="Arousal")
    assert list(read.items) == ["01/001/00002.png", "01/001/00010.png", "02/051/00000.png"]
    assert [picture.source for picture in read.pictures] == [clips / name for name in read.items]
    assert (list(read.scores), list(read.times)) == ([1, 3, 5], [2, 10, 0])
    assert (list(read.groups), read.pictures[0].face) == (["001", "001", "051"], (10, 20, 30, 60))


def test_one_clip_or_one_part_is_enough(clips):
    assert [len(read_rankings(clips / part, score="valence")) for part in ("01/001", "02")] == [
        2,
        1,
    ]


def test_actors_may_be_the_groups_and_the_other_rating_may_be_privileged(clips):
    read = read_rankings(clips, score="valence", group="actor", privileged=["*"])
    assert (set(read.groups), list(read.scores)) == ({"Ada"}, [-1, -3, -5])
    assert read.privileged.to_dict("list") == {"arousal": [1, 3, 5]}


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (None, {"score": None}, "(?s)--score arousal.*--score valence"),
        (None, {"group": "film"}, "no column 'film'.*'clip', 'actor'"),
        ('{"frames": {"00001": {"arousal": 1}}}', {"group": "actor"}, "051.*'actor' is empty"),
        ('{"frames": {"00001": {"arousal": "high"}}}', {}, r"051.json, frame 00001.*high"),
        ('{"frames": {"000', {}, r"051.json is not in AFEW-VA's format"),
    ],
)
def test_a_fault_names_the_cause(clips, text, options, cause):
    if text:
        (clips / "02" / "051" / "051.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_rankings(clips, **{"score": "arousal"} | options)


def test_the_release(real_data):
    read = read_rankings(real_data / "afew_va" / "clips", score="arousal")
    assert (len(read), len(set(read.groups))) == (15, 3)
    assert all(picture.source.is_file() and picture.face for picture in read.pictures)
