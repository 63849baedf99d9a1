import numpy as np
import pandas as pd
import pytest

from crowdfeel import read_rankings, read_votes
from crowdfeel.data.tables.table import LIMITS
from crowdfeel.errors import InputError
from crowdfeel.results import write_results

ORIGIN = {"encoder": {"name": "colours"}, "faces": False}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "vectors.parquet"


def write(file, items, origin=ORIGIN, **columns):
    """Each vector begins with the number of its row."""
    vectors = [np.array([row, 1], np.float32) for row in range(len(items))]
    table = pd.DataFrame({"item": items, "status": "ok", "embedding": vectors} | columns)
    table.attrs = origin
    write_results([table[:1], table[1:]], file, overwrite=True)


def votes(file, *names):
    return read_votes(pd.DataFrame({"image": names, "awe": 2, "fear": 1}), media=file)


def rows_of(dataset):
    return [vector[0] for vector in dataset.embeddings.rows["vector"]]


def test_names_are_matched_as_in_a_folder(file):
    write(file, ["photos/a.jpg", "photos\\cats\\1.jpg", "photos/dogs/1.jpg", "/mnt/b.png"])
    dataset = votes(file, "B", "dogs/1.jpg", "photos/a.jpg", "cats/1.JPG")
    assert rows_of(dataset) == [3, 2, 0, 1]
    assert rows_of(dataset.take([2, 0])) == [0, 3]
    assert dataset.embeddings.origin == ORIGIN
    with pytest.raises(InputError, match="could be any of"):
        votes(file, "1.jpg", "a.jpg")


def test_an_item_without_a_vector_says_why(file):
    vectors = [np.ones(2, np.float32), None]
    write(file, ["a.jpg", "b.jpg"], status=["ok", "no_face"], embedding=vectors)
    rows = votes(file, "a.jpg", "b.jpg", "c.jpg").embeddings.rows
    assert rows["status"].tolist() == ["ok", "no_face", "unreadable"]
    assert rows["problem"].iloc[2] == f"not in {file}"


def test_frames_are_matched_by_their_time(file):
    write(file, ["v/a.mp4"] * 3 + ["v/b.mp4"], time=[0, 1 / 3, 2 / 3, 0])
    table = pd.DataFrame({"video": ["b.mp4", "a.mp4", "a.mp4"], "at": [0, 0.667, 0.333]})
    table["fun"] = [1, 2, 3]
    assert rows_of(read_rankings(table, score="fun", time="at", media=file)) == [3, 2, 1]
    with pytest.raises(InputError, match="Say which moments"):
        votes(file, "a.mp4", "b.mp4")


def test_a_name_may_repeat_only_for_the_same_picture(file):
    write(file, ["a.jpg", "a.jpg", "b.jpg"], digest=["x", "x", "x"])
    assert rows_of(votes(file, "a.jpg", "b.jpg")) == [0, 2]
    write(file, ["a.jpg", "a.jpg", "b.jpg"])
    with pytest.raises(InputError, match=r"several pictures called 'a\.jpg'"):
        votes(file, "a.jpg", "b.jpg")


def test_the_record_of_the_encoder_survives_pandas_and_is_needed(file):
    write(file, ["a.jpg", "b.jpg", "c.jpg"])
    pd.read_parquet(file).iloc[1:].to_parquet(file)
    assert rows_of(votes(file, "c.jpg", "b.jpg")) == [2, 1]
    file.unlink()
    write(file, ["a.jpg", "b.jpg"], origin={})
    with pytest.raises(InputError, match="which encoder"):
        votes(file, "a.jpg", "b.jpg")


def test_a_file_of_more_numbers_than_a_table_may_hold_gives_its_judged_rows(file, monkeypatch):
    monkeypatch.setitem(LIMITS, "cells", 100)
    monkeypatch.setattr("crowdfeel.data.embeddings.ROWS_AT_ONCE", 7)
    inner = [np.array([-row], np.float32) for row in range(50)]
    write(file, [f"{n}.jpg" for n in range(50)], ORIGIN | {"inner_views": ["b"]}, b=inner)
    vectors = votes(file, "49.jpg", "7.jpg", "6.jpg").embeddings.rows["vector"]
    assert np.stack(vectors).tolist() == [[49, 1, -49], [7, 1, -7], [6, 1, -6]]


def test_a_missing_or_damaged_file_is_named(file):
    with pytest.raises(InputError, match=r"vectors\.parquet does not exist"):
        votes(file, "a.jpg", "b.jpg")
    file.write_text("item,status")
    with pytest.raises(InputError, match=r"Cannot read .*vectors\.parquet"):
        votes(file, "a.jpg", "b.jpg")
