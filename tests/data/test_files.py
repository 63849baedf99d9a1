import pytest

from crowdfeel.data.files import NameIndex, stem

NAMES = [
    "door.wav",
    "cats/1.jpg",
    "dogs/1.jpg",
    "dogs/2.jpg",
    "Caf\u00e9.png",
    "007",
    "7",
    "012",
    "v1.5",
]


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("door", ["door.wav"]),
        ("sounds\\DOOR.wav", ["door.wav"]),
        ("door.mp3", []),
        ("1.jpg", ["cats/1.jpg", "dogs/1.jpg"]),
        ("cats/1", ["cats/1.jpg"]),
        ("cats/2.jpg", []),
        ("cafe\u0301", ["Caf\u00e9.png"]),
        ("007", ["007"]),
        ("07", ["007", "7"]),
        ("12.0", ["012"]),
        ("v1", []),
    ],
)
def test_a_name_finds_what_it_stands_for(name, found):
    index = NameIndex((name, place) for place, name in enumerate(NAMES))
    assert [NAMES[place] for place in index.find(name)] == found


def test_a_stem_loses_its_folders_and_a_double_extension():
    assert [stem("logs/P16.csv.gz"), stem("take 1.5")] == ["P16", "take 1.5"]
