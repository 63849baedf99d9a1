import unicodedata

import pandas as pd
import pytest

from crowdfeel import read_rankings
from crowdfeel.data.tables.reading import read_table
from crowdfeel.errors import InputError


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def items_of(source, **options):
    return read_rankings(read_table(source).with_columns({"rating": 1}), score="rating", **options)


def items_in(folder, names, **options):
    pd.DataFrame({"image": names, "x": 1}).to_csv(folder / "table.csv", index=False)
    return items_of(folder / "table.csv", **options)


@pytest.mark.parametrize(
    ("typed", "file"),
    [
        ("a.jpg", "a.jpg"),
        ("a.jpg", "images/a.jpg"),
        ("images/a.jpg", "images/a.jpg"),
        ("001", "images/001.png"),
        ("1", "images/001.png"),
        ("NA", "NA.jpg"),
        ("a.jpg", "0f1e2d3c-a.jpg"),
        ("v1.2", "v1.2.jpg"),
        ("IMG_1.JPG", "images/img_1.jpg"),
        ("cats\\a.jpg", "images/cats/a.jpg"),
        ("C:\\Users\\me\\a.jpg", "images/a.jpg"),
        ("https://example.org/photos/a%20b.jpg?size=2", "a b.jpg"),
        ("a.jpg", "images/cats/a.jpg"),
        ("café.jpg", unicodedata.normalize("NFD", "café.jpg")),
        (unicodedata.normalize("NFD", "café"), "café.jpg"),
        ("ЛЮДИ", "люди.jpg"),
    ],
)
def test_a_file_is_found_however_its_name_was_typed(tmp_path, typed, file):
    touch(tmp_path, file, f"__MACOSX/{file}", ".DS_Store")
    (picture,) = items_in(tmp_path, [typed]).pictures
    assert picture.name == typed
    assert picture.source.samefile(tmp_path / file)


def test_spellings_of_one_file_are_one_item(tmp_path):
    touch(tmp_path, "a.jpg", "b.jpg")
    table = read_table(pd.DataFrame({"image": ["b", "a.jpg", "B.JPG", "./a.jpg"]}))
    items = read_rankings(table.with_columns({"y": [1, 2, 3, 4]}), score="y", media=tmp_path)
    assert (list(items.items), list(items.scores)) == (["b", "a.jpg"], [2, 3])


def test_a_missing_file_is_not_replaced_by_a_namesake(tmp_path):
    touch(tmp_path, "images/a.jpg", "images/dogs/b.jpg", "other_study/c.jpg")
    pictures = items_in(tmp_path, ["a.jpg", "cats/b.jpg", "c.jpg", "x" * 300]).pictures
    assert [p.source for p in pictures] == [tmp_path / "images" / p.name for p in pictures]


def test_a_photo_of_another_day_is_not_taken_for_an_upload(tmp_path):
    touch(tmp_path, "20240102-001.jpg")
    (picture,) = items_in(tmp_path, ["20240101-001.jpg"]).pictures
    assert not picture.source.exists()


def test_ids_that_differ_in_their_zeros_keep_their_own_files(tmp_path):
    touch(tmp_path, "001.jpg", "1.jpg")
    pictures = items_in(tmp_path, ["1", "001"]).pictures
    assert [picture.source.name for picture in pictures] == ["1.jpg", "001.jpg"]


@pytest.mark.parametrize(
    ("files", "names", "cause"),
    [
        (["cats/a.jpg", "dogs/a.jpg"], ["a.jpg"], "could be any of"),
        (["a.jpg", "a.png"], ["a"], "could be any of"),
        (["a.jpg"], ["cats/a.jpg", "dogs/a.jpg"], "Both"),
        (["001.jpg"], ["001", "1"], "Both"),
        (["a.jpg"], ["a.jpg", ""], "row 3, column 'image' is empty"),
    ],
)
def test_a_doubtful_name_is_refused(tmp_path, files, names, cause):
    touch(tmp_path, *files)
    with pytest.raises(InputError, match=cause):
        items_in(tmp_path, names)


def test_media_names_the_folder(tmp_path):
    touch(tmp_path, "a.jpg", "photos/a.jpg")
    (picture,) = items_in(tmp_path, ["a.jpg"], media=tmp_path / "photos").pictures
    assert picture.source == tmp_path / "photos" / "a.jpg"
    with pytest.raises(InputError, match="not a folder"):
        items_in(tmp_path, ["a.jpg"], media=tmp_path / "nowhere")


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"id": [7], "shown": ["a.jpg"]}, "a.jpg"),
        ({"thumbnail": ["t.jpg"], "File Name": ["a.jpg"]}, "a.jpg"),
        ({"theme": ["sea"], "imageID": [7]}, "7"),
        ({"": [7], "joy": [1]}, "7"),
    ],
)
def test_the_item_column_is_the_one_that_evidently_is(tmp_path, columns, expected):
    items = items_of(pd.DataFrame(columns), media=tmp_path)
    assert list(items.items) == [expected]


@pytest.mark.parametrize("columns", [{"left": ["a.jpg"], "right": ["b.jpg"]}, {"x": [1]}])
def test_an_unclear_item_column_is_asked_for(columns):
    with pytest.raises(InputError, match="--item"):
        items_of(pd.DataFrame(columns))


def test_rows_with_times_are_frames_of_a_video(tmp_path):
    table = read_table(pd.DataFrame({"video": "a.mp4", "t": [0.5, 1.5, 0.5]}))
    pictures = items_of(table, time="t", media=tmp_path).pictures
    assert [(picture.name, picture.time) for picture in pictures] == [
        ("a.mp4", 0.5),
        ("a.mp4", 1.5),
    ]


def test_stored_images_of_one_name_are_told_apart_by_their_bytes():
    cells = [{"bytes": content, "path": "a.jpg"} for content in (b"1", b"2", b"1")]
    items = items_of(pd.DataFrame({"image": cells}))
    assert [picture.source for picture in items.pictures] == [b"1", b"2"]


def test_a_group_typed_in_two_ways_is_one_group():
    table = read_table(pd.DataFrame({"x": [1, 2, 3], "player": ["P1", "p2", "p1 "]}))
    groups = items_of(table, features=["x"], group="player").groups
    assert list(groups) == ["P1", "p2", "P1"]


def test_an_item_in_two_groups_is_refused_unless_groups_stand_alone(tmp_path):
    table = read_table(pd.DataFrame({"image": "a.jpg", "session": ["x", "y"]}))
    with pytest.raises(InputError, match=r"row 2, column 'session'.*another group"):
        items_of(table, group="session", media=tmp_path)
    assert len(items_of(table, group="session", media=tmp_path, within_groups=True)) == 2
